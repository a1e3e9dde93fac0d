"""`harken status`."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from typing import TYPE_CHECKING

import harken
from harken.cli import shared
from harken.cli.running import arguments_of, as_json, progress_line
from harken.cli.summaries import cell, closing_lines, more_line
from harken.cli.text import columns, plain
from harken.cli.verbs import add
from harken.core.words import counted

if TYPE_CHECKING:
    from harken.workflows.status import Status

SUMMARY = "Show the collection's recordings, sets and problems."


def add_options(verb: ArgumentParser) -> None:
    shared.sets(verb)
    add.add_options(verb)


def run(options: Namespace) -> str:
    with progress_line() as progress:
        status = harken.status(**arguments_of(options), progress=progress)
    return as_json(status.as_json()) if options.json else "\n".join(status_lines(status))


def status_lines(status: "Status") -> Iterator[str]:
    yield f"{add.holdings(status)} and {counted(status.events, 'event')} in {plain(str(status.collection))}."
    if not status.recordings and not status.problems:
        yield "Add some with: harken add FOLDER"
    if status.first_recordings:
        rows = [[cell(value) for value in one.values()] for one in status.first_recordings]
        yield from ("", *columns(list(status.first_recordings[0]), rows, text_columns=1))
        yield from more_line(status.recordings, "--out FILE.csv has them all, with their fields", len(rows))
    yield from add.set_lines(status)
    if status.sheets:
        yield from ("", *(f"Fields come from {plain(sheet)}" for sheet in status.sheets))
    yield from closing_lines(status.as_json())
