"""`harken discover`."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from typing import TYPE_CHECKING

import harken
from harken.cli import shared
from harken.cli.running import arguments_of, as_json, kernel_progress
from harken.cli.summaries import amount_of_audio, cell, closing_lines, more_line
from harken.cli.text import columns, plain
from harken.core.words import counted

if TYPE_CHECKING:
    from pandas import DataFrame

SUMMARY = "Find the sounds that recur, with no examples."
_SHOWN = 20


def add_options(verb: ArgumentParser) -> None:
    add = verb.add_argument
    shared.audio(verb)
    add("--encoder", metavar="NAME", help="bands (the default), mfcc80, mel, descriptors, yamnet, birdnet or a model")
    add("--out", type=shared.path, metavar="FILE", help="write the calls, with their groups as labels")
    add("--format", help=f"{shared.FORMATS}, where the extension leaves it open")
    add("--exemplars", type=shared.path, metavar="FILE", help="write five calls of each group, for find --examples")
    add("--report", type=shared.path, metavar="FILE.html", help="write a page on which the groups play")
    shared.seed(verb)
    shared.collection_options(verb)


def run(options: Namespace) -> str:
    with kernel_progress() as progress:
        calls = harken.discover(**arguments_of(options), progress=progress)
    return as_json({"events": len(calls), **calls.attrs}) if options.json else "\n".join(_lines(calls))


def _lines(calls: "DataFrame") -> Iterator[str]:
    facts, groups = calls.attrs, calls.attrs["groups"]
    place = amount_of_audio(facts["recordings"], facts["hours"])
    found = f"{counted(len(groups), 'recurring sound')} among {counted(len(calls), 'call')}"
    yield f"{found} in {place}, saved as the set {plain(facts['set'])}."
    if groups:
        rows = [
            [
                *(cell(group[name]) for name in ("label", "calls", "recordings")),
                f"{1000 * group['duration_s']:,.1f}",
                *(f"{group[name]:,.0f}" for name in ("low_hz", "high_hz")),
            ]
            for group in groups[:_SHOWN]
        ]
        yield from ("", *columns(["label", "calls", "recordings", "ms", "low_hz", "high_hz"], rows, text_columns=1))
        yield from more_line(len(groups), "--json lists them all", _SHOWN)
        yield from ("", f"Left ungrouped: {counted(facts['ungrouped'], 'call')}.")
        yield "To search for a group: --exemplars groups.csv, then harken find --examples groups.csv --label group-01"
    yield from closing_lines(facts)
