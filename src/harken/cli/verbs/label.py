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

SUMMARY = "Store a table's verdicts, or your answers on barks. The next run learns from them."


def add_options(verb: ArgumentParser) -> None:
    add = verb.add_argument
    add("table", nargs="+", type=shared.path, metavar="TABLE", help="events with verdicts, or a table from barks")
    add("--author", metavar="NAME", help="whose verdicts they are (default: your login name)")
    add("--withdraw", action="store_true", help="take back the verdicts on these events")
    shared.collection_options(verb)


def run(options: Namespace) -> str:
    with progress_line() as progress:
        labelled = harken.label(**arguments_of(options), progress=progress)
    return as_json(asdict(labelled)) if options.json else "\n".join(_lines(labelled))


def _lines(labelled: "Labelled") -> Iterator[str]:
    return _answer_lines(labelled) if labelled.answers else label_lines(labelled)


def _answer_lines(labelled: "Labelled") -> Iterator[str]:
    n_stored, n_answers = labelled.present + labelled.absent + labelled.unsure, sum(labelled.answers.values())
    counts = {f"on the {key}": count for key, count in labelled.answers.items()}
    counts["on whether it is a bark"] = n_stored - n_answers
    kinds = ", ".join(f"{count:,} {kind}" for kind, count in counts.items() if count)
    yield f"Stored {counted(n_stored, 'answer')} by {plain(labelled.author)}" + (f": {kinds}." if kinds else ".")
    remarks = {"Taken back": labelled.withdrawn, "Stored before": labelled.unchanged}
    remarks["Rows left as Harken wrote them, and so not stored"] = labelled.blank
    remarks["Overruling another person, whose answer stays in the history"] = labelled.overruled
    yield from (f"{remark}: {count:,}." for remark, count in remarks.items() if count)
    if n_stored or labelled.withdrawn:
        yield "Run harken barks again to learn from them."
    elif labelled.unchanged:
        yield "If you have saved newer answers, look among your downloads for a file with a number added to its name."
    else:
        yield "Change a dog, context or action, or write yes in the column confirmed."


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
