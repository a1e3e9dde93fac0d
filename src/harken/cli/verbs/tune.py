"""`harken tune`."""

from argparse import ArgumentParser, Namespace

import harken
from harken.cli import shared
from harken.cli.running import arguments_of, as_json, kernel_progress
from harken.cli.text import plain

SUMMARY = "Find the best settings of a method for your tags, with recordings held out."


def add_options(verb: ArgumentParser) -> None:
    add = verb.add_argument
    shared.audio(verb)
    shared.events(verb)
    shared.sets(verb)
    add("--examples", action="append", type=shared.path, metavar="TABLE", help="the tags, as for find; repeatable")
    add("--label", help="the label to find; the other tags are negatives")
    add("--method", choices=shared.METHODS, help="the method to tune")
    add("--group", metavar="FIELD", help="leave out whole groups of this field (default: the recording)")
    add("--tags", choices=["complete", "sparse"], help="whether every such sound is tagged (default: judged)")
    add("--trials", type=shared.at_least(1), default=100, metavar="N", help="settings to try (default: 100)")
    add("--out", type=shared.path, metavar="FILE.json", help="save the settings, for find --settings")
    add("--report", type=shared.path, metavar="FILE.html", help="write a page with the scores")
    shared.seed(verb)
    shared.collection_options(verb)


def run(options: Namespace) -> str:
    with kernel_progress() as progress:
        tuned = harken.tune(**arguments_of(options), progress=progress)
    return as_json(tuned.as_json()) if options.json else "\n".join(map(plain, tuned.lines()))
