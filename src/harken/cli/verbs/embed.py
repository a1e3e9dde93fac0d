"""`harken embed`."""

from argparse import ArgumentParser, Namespace

import harken
from harken.cli import shared
from harken.cli.running import arguments_of, as_json, kernel_progress
from harken.cli.summaries import closing_lines
from harken.cli.text import plain
from harken.core.words import counted

SUMMARY = "Turn each event into a vector."


def add_options(verb: ArgumentParser) -> None:
    shared.audio(verb)
    shared.events(verb)
    shared.sets(verb)
    shared.encoder(verb)
    verb.add_argument("--out", type=shared.path, metavar="FILE", help="write the vectors as .npz, .npy, .csv or .tsv")
    shared.collection_options(verb)


def run(options: Namespace) -> str:
    with kernel_progress() as progress:
        facts = harken.embed(**arguments_of(options), progress=progress).as_json()
    if options.json:
        return as_json(facts)
    size = counted(facts["width"], "number") + f" in each of {len(facts['layers'])} layers" * bool(facts["layers"][1:])
    lines = [f"Encoded {counted(facts['events'], 'event')} as {size}, with {plain(facts['encoder'])}."]
    return "\n".join([*lines, *["Add --out vectors.npz to write them."] * (not options.out), *closing_lines(facts)])
