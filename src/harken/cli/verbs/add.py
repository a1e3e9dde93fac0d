"""`harken add`."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from typing import TYPE_CHECKING

import harken
from harken.cli import shared
from harken.cli.running import arguments_of, as_json, progress_line
from harken.cli.summaries import amount_of_audio, cell, closing_lines
from harken.cli.text import columns

if TYPE_CHECKING:
    from harken.workflows.status import Status

SUMMARY = "Add recordings, tables of events or sheets. With none, scan the added folders again."


def add_options(verb: ArgumentParser) -> None:
    shared.audio(verb)
    shared.events(verb)
    verb.add_argument(
        "--out", type=shared.path, metavar="FILE", help="write the recordings and their fields as a table"
    )
    verb.add_argument(
        "--report", type=shared.path, metavar="FILE.html", help="write a page with the time recorded each day"
    )
    shared.collection_options(verb)


def run(options: Namespace) -> str:
    with progress_line() as progress:
        status = harken.add(**arguments_of(options), progress=progress)
    return as_json(status.as_json()) if options.json else "\n".join(add_lines(status))


def add_lines(status: "Status") -> Iterator[str]:
    yield f"{holdings(status)}, {status.new:,} of them new."
    yield from (*set_lines(status), *closing_lines(status.as_json()))


def holdings(status: "Status") -> str:
    return amount_of_audio(status.recordings, status.hours)


def set_lines(status: "Status") -> Iterator[str]:
    if status.sets:
        rows = [
            [cell(one[name]) for name in ("name", "verb", "events", "rejected", "recordings")] for one in status.sets
        ]
        yield from ("", *columns(["set", "from", "events", "rejected", "recordings"], rows, text_columns=2))
