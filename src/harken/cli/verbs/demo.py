"""`harken demo`."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from typing import TYPE_CHECKING

import harken
from harken.cli import shared
from harken.cli.running import arguments_of, as_json, kernel_progress
from harken.cli.text import plain
from harken.cli.verbs.find import find_json, find_lines
from harken.cli.verbs.score import score_lines

if TYPE_CHECKING:
    from harken.workflows.demo import DemoResult

SUMMARY = "Search a generated soundscape, and score the search against its known truth."


def add_options(verb: ArgumentParser) -> None:
    verb.add_argument(
        "folder", nargs="?", type=shared.path, default="harken-demo", metavar="FOLDER", help="default: ./harken-demo"
    )
    shared.seed(verb)
    shared.workers(verb)


def run(options: Namespace) -> str:
    with kernel_progress() as progress:
        demo = harken.demo(**arguments_of(options), progress=progress)
    if options.json:
        places = {"folder": str(demo.folder), "report": str(demo.report)}
        return as_json({"generated": True, **places, **find_json(demo.hits), "scores": demo.scores.as_json()})
    return "\n".join(demo_lines(demo))


def demo_lines(demo: "DemoResult") -> Iterator[str]:
    yield f"The audio in {plain(str(demo.folder))} is generated, so every true event is known."
    yield from (*find_lines(demo.hits), "", *score_lines(demo.scores), "")
    yield f"Open {plain(str(demo.report))} to see and hear the hits."
