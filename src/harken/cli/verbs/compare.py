"""`harken compare`."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Mapping
from typing import Any

import harken
from harken.cli import shared
from harken.cli.running import arguments_of, as_json, kernel_progress
from harken.cli.summaries import closing_lines
from harken.cli.text import columns
from harken.cli.verbs.structure import add_corpus_options, add_output_options
from harken.core.words import counted

SUMMARY = "Compare the structure of several corpora, on matched draws."
_SHOWN = ("beta", "dependence_bits", "repair", "lz", "deflate", "order_2_bits", "coverage")
_RANKED = ("accumulation", "dependence", "recurrence")


def add_options(verb: ArgumentParser) -> None:
    add = verb.add_argument
    add("study", nargs="*", type=shared.path, metavar="STUDY.toml", help="the study; or with --by, the AUDIO")
    add("--by", metavar="FIELD", help="each value is a corpus; the study is written to study-FIELD.toml")
    add_corpus_options(verb)
    add("--encoder", action="append", metavar="NAME", help="cluster this encoder's vectors into types; repeatable")
    add_output_options(verb)
    add("--seed", type=shared.at_least(0), metavar="N", help="seeds random choices (default: the study's, or 0)")
    shared.collection_options(verb)


def run(options: Namespace) -> str:
    with kernel_progress() as progress:
        facts = harken.compare(**arguments_of(options), progress=progress).as_json()
    return as_json(facts) if options.json else "\n".join([*_lines(facts), *closing_lines(facts)])


def _lines(facts: Mapping[str, Any]) -> Iterator[str]:
    first, names = facts["corpora"][0], [one["corpus"] for one in facts["corpora"]]
    yield (
        f"Each of {len(names)} corpora was measured on {counted(first['events'], 'event')} in "
        f"{counted(first['blocks'], 'block')}."
    )
    found = {(one["measure"], one["corpus"]): one for one in reversed(facts["findings"])}
    rows = [[measure, *(_estimate(found.get((measure, name))) for name in names)] for measure in _SHOWN]
    yield from ("", *columns(["95% intervals", *names], [row for row in rows if set(row[1:]) != {"-"}], text_columns=1))
    ranks = {
        (one["measure"], one["corpus"]): f"{one['rank']:g} ({one['share_same_rank']:.0%})"
        for one in reversed(facts["stability"])
    }
    rows = [[measure, *(ranks.get((measure, name), "-") for name in names)] for measure in _RANKED]
    yield from ("", *columns(["rank (cells that agree)", *names], rows, text_columns=1))
    yield from ("", "There is no overall winner. --report has the tests, the differences and the checks.")


def _estimate(finding: Mapping[str, Any] | None) -> str:
    if finding is None or finding["value"] is None:
        return "-"
    return f"{finding['value']:z.3f}" + (
        f" +-{finding['high'] - finding['value']:.3f}" if finding["high"] is not None else ""
    )
