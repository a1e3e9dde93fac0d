"""`harken structure`."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Mapping
from typing import Any

import harken
from harken.cli import shared
from harken.cli.running import arguments_of, as_json, kernel_progress
from harken.cli.summaries import closing_lines
from harken.cli.text import plain
from harken.core.words import counted

SUMMARY = "Measure how call types accumulate and follow one another."


def add_options(verb: ArgumentParser) -> None:
    add = verb.add_argument
    shared.audio(verb)
    add_corpus_options(verb)
    add("--encoder", metavar="NAME", help="cluster this encoder's vectors into types, such as bands or 'columns:ICI*'")
    add("--k", type=shared.at_least(2), metavar="N", help="the number of clusters (default: 24)")
    add("--check", action="append", metavar="FIELD", help="hold the clusters against it (default: label, duration_s)")
    add("--descriptors", default="descriptors", metavar="NAME", help="such as descriptors:band=20000-120000, for bats")
    add_output_options(verb)
    shared.seed(verb)
    shared.collection_options(verb)


def add_corpus_options(verb: ArgumentParser) -> None:
    add = verb.add_argument
    shared.events(verb)
    shared.sets(verb)
    add("--type", metavar="FIELD", help="the field that holds the types (default: label)")
    add("--source", action="append", metavar="FIELD[,FIELD]", help="the animal or day (default: the sequence)")
    add("--sequence", action="append", metavar="FIELD[,FIELD]", help="what events follow each other in (default: file)")
    add("--order", metavar="FIELD", help="a number or time to order them by (default: the start, else the rows)")


def add_output_options(verb: ArgumentParser) -> None:
    add = verb.add_argument
    add("--out", type=shared.path, metavar="FILE", help="write the findings as CSV, TSV or XLSX")
    add("--tables", type=shared.path, metavar="DIR", help="write every table as CSV")
    add("--report", type=shared.path, metavar="FILE.html", help="write a page with the figures and a methods paragraph")


def run(options: Namespace) -> str:
    with kernel_progress() as progress:
        facts = harken.structure(**arguments_of(options), progress=progress).as_json()
    return as_json(facts) if options.json else "\n".join([*_lines(facts), *closing_lines(facts)])


def _lines(facts: Mapping[str, Any]) -> Iterator[str]:
    sizes = ", ".join(counted(facts[f"{name}s"], name) for name in ("block", "pair", "triple"))
    yield (
        f"{counted(facts['events'], 'event')} of {counted(facts['types'], 'type')} from "
        f"{counted(facts['sources'], 'source')}: {sizes}."
    )
    for analysis in dict.fromkeys(one["analysis"] for one in facts["findings"]):
        if not analysis.endswith((" 4 bins", " 16 bins")):
            sentences = dict.fromkeys(one["sentence"] for one in facts["findings"] if one["analysis"] == analysis)
            yield from ("", analysis.capitalize(), *(f"  {plain(sentence)}" for sentence in sentences))
