"""`harken segment`."""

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

SUMMARY = "Cut recordings into calls, and count them."
_SHOWN = 10


def add_options(verb: ArgumentParser) -> None:
    add = verb.add_argument
    shared.audio(verb)
    add("--examples", action="append", type=shared.path, metavar="TABLE", help="fit to these marked calls; repeatable")
    add("--label", help="what to label the calls (default: call)")
    add("--events", action="append", type=shared.path, metavar="TABLE", help="cut only these bouts; repeatable")
    add("--set", action="append", metavar="NAME", help="cut only this set's events; repeatable")
    add("--out", type=shared.path, metavar="FILE", help="write the calls; the extension picks the format")
    add("--format", help=f"{shared.FORMATS}, where the extension leaves it open")
    add("--counts", type=shared.path, metavar="FILE", help="write a table of the calls in each recording or bout")
    add("--report", type=shared.path, metavar="FILE.html", help="write a page on which to check the cuts")
    shared.collection_options(verb)


def run(options: Namespace) -> str:
    with kernel_progress() as progress:
        calls = harken.segment(**arguments_of(options), progress=progress)
    return as_json({"events": len(calls), **calls.attrs}) if options.json else "\n".join(_lines(calls))


def _lines(calls: "DataFrame") -> Iterator[str]:
    facts, counts = calls.attrs, calls.attrs["counts"]
    place = amount_of_audio(facts["recordings"], facts["hours"])
    if "bout" in calls:
        place, names = f"{counted(len(counts), 'bout')} of {place}", ["file", "label", "start_s", "end_s", "calls"]
    else:
        names = ["file", "calls", "recorded_s", "calls_per_hour"]
    yield f"{counted(len(calls), 'call')} in {place}, saved as the set {plain(facts['set'])}."
    if len(calls):
        typical_ms = 1000 * (calls["end_s"] - calls["start_s"]).median()
        rate = f"That is {cell(facts['calls_per_hour'])} an hour. " if facts["calls_per_hour"] else ""
        yield from (f"{rate}The median call lasts {typical_ms:,.1f} ms.", "")
        rows = [["-" if row[name] is None else cell(row[name]) for name in names] for row in counts[:_SHOWN]]
        yield from columns(names, rows, text_columns=1 + ("bout" in calls))
        yield from more_line(len(counts), "--counts FILE.csv has them all")
    yield from closing_lines(facts)
