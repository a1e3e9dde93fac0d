"""`harken remove`."""

from argparse import ArgumentParser, Namespace
from dataclasses import asdict
from typing import TYPE_CHECKING

import harken
from harken.cli import shared
from harken.cli.running import arguments_of, as_json
from harken.core.words import counted

if TYPE_CHECKING:
    from harken.workflows.remove import Removed

SUMMARY = "Take recordings, sets or sheets out of the collection. No file is deleted."


def add_options(verb: ArgumentParser) -> None:
    add = verb.add_argument
    add("audio", nargs="*", type=shared.path, metavar="AUDIO", help="files or folders, which need not exist any more")
    add("--set", action="append", metavar="NAME", help="remove this set of events; repeatable")
    add("--metadata", action="append", type=shared.path, metavar="SHEET", help="remove this sheet; repeatable")
    add("--undo", action="store_true", help="bring back what the last removal took out")
    shared.where(verb)
    shared.collection(verb)


def run(options: Namespace) -> str:
    removed = harken.remove(**arguments_of(options))
    return as_json(asdict(removed)) if options.json else removed_line(removed)


def removed_line(removed: "Removed") -> str:
    counts = {"file": removed.files, "set": removed.sets, "sheet": removed.sheets}
    what = " and ".join(counted(count, noun) for noun, count in counts.items() if count)
    if removed.is_undone:
        return f"Brought back {what}."
    return f"Took {what} out of the collection. Nothing was deleted, and harken remove --undo reverses it."
