"""`harken export`."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from typing import TYPE_CHECKING

import harken
from harken.cli import shared
from harken.cli.running import arguments_of, as_json, progress_line
from harken.cli.summaries import closing_lines
from harken.cli.text import plain
from harken.core.words import counted

if TYPE_CHECKING:
    from pandas import DataFrame

SUMMARY = "Write events in another tool's format, or as clips."


def add_options(verb: ArgumentParser) -> None:
    add = verb.add_argument
    shared.audio(verb)
    shared.events(verb)
    shared.sets(verb)
    add(
        "--out",
        required=True,
        type=shared.path,
        metavar="FILE",
        help="the extension picks the format; a folder for clips",
    )
    add("--format", help=f"clips, split or index; or {shared.FORMATS}, where the extension leaves it open")
    add("--margin", dest="margin_s", type=float, default=0, metavar="SECONDS", help="added to each end of a clip")
    shared.collection_options(verb)


def run(options: Namespace) -> str:
    with progress_line() as progress:
        events = harken.export(**arguments_of(options), progress=progress)
    return as_json({"events": len(events), **events.attrs}) if options.json else "\n".join(export_lines(events))


def export_lines(events: "DataFrame") -> Iterator[str]:
    noun = "event" if "event_id" in events else "row"
    yield f"{counted(len(events), noun)} of {plain(', '.join(events.attrs['sets']))}."
    yield from closing_lines(events.attrs)
