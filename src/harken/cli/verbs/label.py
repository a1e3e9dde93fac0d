"""`harken label`."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from dataclasses import asdict
from typing import TYPE_CHECKING

import harken
from harken.cli import shared
from harken.cli.running import arguments_of, as_json, progress_line
from harken.cli.text import plain
from harken.core.words import counted

if TYPE_CHECKING:
    from harken.workflows.label import Labelled

SUMMARY = "Store a table's verdicts. The next search learns from them."


def add_options(verb: ArgumentParser) -> None:
    add = verb.add_argument
    add("table", nargs="+", type=shared.path, metavar="TABLE", help="events with a verdict column: yes, no or unsure")
    add("--author", metavar="NAME", help="whose verdicts they are (default: your login name)")
    add("--withdraw", action="store_true", help="take back the verdicts on these events")
    shared.collection_options(verb)


def run(options: Namespace) -> str:
    with progress_line() as progress:
        labelled = harken.label(**arguments_of(options), progress=progress)
    return as_json(asdict(labelled)) if options.json else "\n".join(label_lines(labelled))


def label_lines(labelled: "Labelled") -> Iterator[str]:
    counts = {"present": labelled.present, "absent": labelled.absent, "unsure": labelled.unsure}
    if labelled.withdrawn:
        yield f"Took back {counted(labelled.withdrawn, 'verdict')}."
    else:
        kinds = ", ".join(f"{count:,} {kind}" for kind, count in counts.items() if count)
        stored = f"Stored {counted(sum(counts.values()), 'verdict')} by {plain(labelled.author)}"
        yield f"{stored}: {kinds}." if kinds else f"{stored}."
    remarks = {"Stored before": labelled.unchanged, "Left blank": labelled.blank}
    remarks["Overruling another person, whose verdict stays in the history"] = labelled.overruled
    yield from (f"{remark}: {count:,}." for remark, count in remarks.items() if count)
    if labelled.present or labelled.absent:
        yield "Run harken review for more, or harken find again to learn from them."
