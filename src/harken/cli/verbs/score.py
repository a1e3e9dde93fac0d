"""`harken score`."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from typing import TYPE_CHECKING

import harken
from harken.cli import shared
from harken.cli.running import arguments_of, as_json
from harken.cli.summaries import measure, written_lines
from harken.cli.text import columns
from harken.core.errors import InputError

if TYPE_CHECKING:
    from harken.workflows.score import Scores

SUMMARY = "Measure hits against true events: precision, recall and AP."
_MEASURES = ["label", "truth", "found", "false", "missed", "precision", "recall", "f1", "ap", "tight_ap"]


def add_options(verb: ArgumentParser) -> None:
    add = verb.add_argument
    add("hits", type=shared.path, metavar="HITS", help="a table of hits")
    add("--truth", required=True, type=shared.path, metavar="TABLE", help="a table of all the true events")
    add("--examples", action="append", type=shared.path, metavar="TABLE", help="the search's examples, to leave out")
    add("--label", action="append", help="score this label (default: those of the hits); repeatable")
    add("--min-iou", type=float, default=0.3, metavar="SHARE", help="the overlap that makes a hit right (default: 0.3)")
    add("--threshold", type=float, default=0.5, metavar="SCORE", help="the cut for precision and recall (default: 0.5)")
    add("--out", type=shared.path, metavar="FILE", help="write the measures as CSV, TSV or XLSX")
    add("--report", type=shared.path, metavar="FILE.html", help="write a page with the curves")
    shared.where(verb)
    shared.collection(verb)


def run(options: Namespace) -> str:
    examples, *others = options.examples or [None]
    if others:
        raise InputError("score takes --examples once. Put the tables in one folder, and name that.")
    scores = harken.score(**arguments_of(options) | {"examples": examples})
    written = [str(path) for path in (options.out, options.report) if path]
    if options.json:
        return as_json(scores.as_json() | {"written": written})
    return "\n".join([*score_lines(scores), *written_lines(written)])


def score_lines(scores: "Scores") -> Iterator[str]:
    yield f"Matched at IoU {scores.min_iou:g}. All but AP count the hits that score {scores.threshold:g} or more."
    table = scores.table if len(scores.table) > 2 else scores.table.head(1)  # One label's mean would repeat it.
    rows = [[measure(value) for value in row] for row in table[_MEASURES].itertuples(index=False)]
    yield from ("", *columns(_MEASURES, rows, text_columns=1))
