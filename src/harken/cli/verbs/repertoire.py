"""`harken repertoire`."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

import harken
from harken.cli import shared
from harken.cli.running import arguments_of, as_json, kernel_progress
from harken.cli.summaries import closing_lines, more_line
from harken.cli.text import columns, plain
from harken.core.words import counted

if TYPE_CHECKING:
    from pandas import DataFrame

SUMMARY = "Sort each individual's calls into types."
_DETAILED = 4
_ROWS_SHOWN = 30


def add_options(verb: ArgumentParser) -> None:
    add = verb.add_argument
    shared.audio(verb)
    shared.events(verb)
    shared.sets(verb)
    add("--by", metavar="FIELD", help="each value of this field, such as an animal, gets its own types")
    shared.encoder(verb)
    add("--types", type=shared.at_least(1), metavar="N", help="the number of types (default: it is found)")
    add(
        "--method",
        choices=["valleys", "kmeans"],
        default="valleys",
        help="part calls where few lie between (the default), or K-means with K by silhouette",
    )
    add(
        "--resamples",
        type=shared.at_least(0),
        metavar="N",
        help="of the recordings, to measure stability (default: 20, or 10 past 20,000 calls)",
    )
    add("--out", type=shared.path, metavar="FILE", help="write the events with their types and places on the map")
    add("--format", help=f"{shared.FORMATS}, where the extension leaves it open")
    add("--report", type=shared.path, metavar="FILE.html", help="write a page with maps and calls that play")
    shared.seed(verb)
    shared.collection_options(verb)


def run(options: Namespace) -> str:
    with kernel_progress() as progress:
        calls = harken.repertoire(**arguments_of(options), progress=progress)
    return as_json({"events": len(calls)} | calls.attrs) if options.json else "\n".join(repertoire_lines(calls))


def repertoire_lines(calls: "DataFrame") -> Iterator[str]:
    found = calls.attrs["repertoires"]
    total = counted(sum(one["n_types"] for one in found), "type")
    yield f"{total} in {counted(len(calls), 'call')}, saved as the set {plain(calls.attrs['set'])}."
    if len(found) <= _DETAILED:
        for one in found:
            yield from ("", plain(_headline(one)), *_type_lines(one))
    else:
        yield from ("", *(plain(_headline(one)) for one in found[:_ROWS_SHOWN]))
        yield from more_line(len(found), "--json lists them all", _ROWS_SHOWN)
    yield from closing_lines(calls.attrs)


def _headline(one: Mapping[str, Any]) -> str:
    line = f"{one['individual'] or 'All calls'}: {counted(one['n_types'], 'type')} in {counted(one['calls'], 'call')}"
    if one["interval"]:
        line += f" ({' to '.join(map(str, dict.fromkeys(one['interval'])))} in resamples)"
    if one["ami"] is not None:
        line += f"; adjusted mutual information with the {one['n_labels']:,} labels {one['ami']:.3f}"
    return line + "."


def _type_lines(one: Mapping[str, Any]) -> Iterator[str]:
    has_labels = one["ami"] is not None
    rows = [
        [
            kind["type"],
            *[f"{kind['label']} ({kind['label_share']:.0%})" if kind["label"] else "-"] * has_labels,
            f"{kind['calls']:,}",
            f"{kind['recordings']:,}",
            f"{kind['duration_s']:.3f}",
            "-" if kind["stability"] is None else f"{kind['stability']:.2f}",
        ]
        for kind in one["types"][:_ROWS_SHOWN]
    ]
    header = ["type", *["commonest label"] * has_labels, "calls", "recordings", "duration_s", "stability"]
    yield from columns(header, rows, text_columns=1 + has_labels)
    yield from more_line(one["n_types"], "--json lists them all", _ROWS_SHOWN)
