"""`harken review`."""

import json
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

import harken
from harken.cli import shared
from harken.cli.running import arguments_of, as_json, kernel_progress
from harken.cli.summaries import closing_lines, hit_lines
from harken.cli.text import plain
from harken.core.words import counted

if TYPE_CHECKING:
    from pandas import DataFrame

SUMMARY = "Choose the hits to check next, or estimate the cut for a wanted precision."


def add_options(verb: ArgumentParser) -> None:
    add = verb.add_argument
    shared.audio(verb)
    shared.events(verb)
    shared.sets(verb)
    add("--label", action="append", help="review this label (default: each in turn); repeatable")
    add("--top", type=shared.at_least(1), default=20, metavar="N", help="how many hits to check (default: 20)")
    add("--precision", type=float, metavar="SHARE", help="draw across all scores, and estimate the cut that gives this")
    add("--out", type=shared.path, metavar="FILE", help="write the hits, with an empty verdict column")
    add("--format", help="csv, tsv, xlsx or raven, where the extension leaves it open")
    add(
        "--report",
        type=shared.path,
        metavar="FILE.html",
        help="write a page on which to hear the hits and give verdicts",
    )
    shared.seed(verb)
    shared.collection_options(verb)


def run(options: Namespace) -> str:
    with kernel_progress() as progress:
        hits = harken.review(**arguments_of(options), progress=progress)
    return as_json(review_json(hits)) if options.json else "\n".join(review_lines(hits))


def review_json(hits: "DataFrame") -> dict[Any, Any]:
    return {"events": len(hits), "hits": json.loads(hits.to_json(orient="records")), **hits.attrs}


def review_lines(hits: "DataFrame") -> Iterator[str]:
    for threshold in hits.attrs["thresholds"]:
        yield from (*map(plain, _threshold_lines(threshold)), "")
    sets = plain(", ".join(hits.attrs["sets"]))
    if hits.empty:
        yield f"No hit of {sets} is left to review."
    else:
        yield from (f"{counted(len(hits), 'hit')} of {sets} to review.", "", *hit_lines(hits))
    yield from closing_lines(hits.attrs)
    if len(hits) and hits.attrs["written"]:
        yield "Give each a verdict (yes, no or unsure), and store them with: harken label TABLE"
    elif len(hits):
        yield from ("", "Add --report review.html to hear and judge them, or --out review.csv for a table to fill in.")


def _threshold_lines(found: Mapping[str, Any]) -> Iterator[str]:
    label, wanted = found["label"], f"a precision of {found['wanted']:g}"
    if "reason" in found:
        yield f"{label}: judge these hits first, then run this again for the threshold. {found['reason']}"
        return
    precision = f"{found['precision']:.2f} (95% interval {found['precision_low']:.2f} to {found['precision_high']:.2f})"
    basis = f"from {counted(found['n_reviewed'], 'verdict')}"
    if found["threshold"] is None:
        yield f"{label}: no threshold reaches {wanted}, {basis}. The best gives {precision}."
        return
    yield f"{label}: for {wanted}, keep score>={found['threshold']}, {basis}."
    yield f"  That is {counted(found['n_kept'], 'hit')} besides the examples, with a precision of {precision}."
    high = "a score that the verdicts do not show yet" if found["high"] is None else f"{found['high']:g}"
    yield f"  The threshold's own interval runs from {found['low']:g} to {high}."
