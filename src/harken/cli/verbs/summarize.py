"""`harken summarize`."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from datetime import date, timedelta
from typing import TYPE_CHECKING

import harken
from harken.cli import shared
from harken.cli.running import arguments_of, as_json, progress_line
from harken.cli.summaries import cell, closing_lines, more_line
from harken.cli.text import columns, plain
from harken.core.words import counted, duration

if TYPE_CHECKING:
    from harken.workflows.summarize import Summary

SUMMARY = "Count events by any field, hour or night, per recorded hour."
_ROWS_SHOWN = 40
_NIGHTS_SHOWN = 70
_DAY_OR_NONE = r"(\d{4}-\d\d-\d\d)?"
_MARKS = {"1": "1", "0": "0", "unsure": "?", "not searched": "-", "not recorded": "."}


def add_options(verb: ArgumentParser) -> None:
    add = verb.add_argument
    shared.audio(verb)
    shared.events(verb)
    shared.sets(verb)
    add(
        "--by",
        action="append",
        metavar="FIELD",
        help="a field, or hour, date, night, month or year; repeatable (default: label)",
    )
    add("--test", action="store_true", help="test which groups have more of the sound than which")
    add(
        "--format",
        choices=["presence", "matrix"],
        help="the site-by-night table, or the p-values of --test as a matrix",
    )
    add("--out", type=shared.path, metavar="FILE", help="write the table as CSV, TSV or XLSX")
    add("--report", type=shared.path, metavar="FILE.html", help="write a page with plots")
    shared.collection_options(verb)


def run(options: Namespace) -> str:
    with progress_line() as progress:
        summary = harken.summarize(**arguments_of(options), progress=progress)
    return as_json(summary.as_json()) if options.json else "\n".join(summary_lines(summary))


def summary_lines(summary: "Summary") -> Iterator[str]:
    effort = counted(summary.recordings, "recording") + f" ({duration(summary.hours * 3600)})" * bool(summary.hours)
    yield f"{counted(summary.events, 'event')} of {plain(', '.join(summary.sets))} in {effort}."
    is_nightly = summary.is_nightly and summary.table[summary.by[-1]].str.fullmatch(_DAY_OR_NONE).all()
    is_nightly = is_nightly and summary.table[summary.by[-1]].any()
    yield from ("", *(_presence_lines(summary) if is_nightly else _count_lines(summary)))
    if summary.tests:
        yield from ("", *map(plain, summary.tests.lines()))
    yield from closing_lines(summary.facts())


def _count_lines(summary: "Summary") -> Iterator[str]:
    table = summary.table.dropna(subset="events").dropna(axis="columns", how="all")
    table = table if "unsure" not in table or table["unsure"].any() else table.drop(columns="unsure")
    if len(table):
        rows = [[cell(value) for value in row] for row in table.head(_ROWS_SHOWN).to_numpy(object)]
        yield from columns(list(table.columns), rows, text_columns=len(summary.by))
    yield from more_line(len(table), "--out FILE.csv has them all", _ROWS_SHOWN)


def _presence_lines(summary: "Summary") -> Iterator[str]:
    places = summary.presence_fields
    nights = _busiest_run(summary)
    rows = [
        [*(cell(row[name]) for name in places), "".join(_MARKS.get(row[night], ".") for night in nights)]
        for row in summary.presence.head(_ROWS_SHOWN).to_dict("records")
    ]
    header = [*places, f"{summary.by[-1]}s from {nights[0]} to {nights[-1]}"]
    yield from columns(header, rows, text_columns=len(header))
    yield from more_line(len(summary.presence), "--out FILE.csv has them all", _ROWS_SHOWN)
    yield from ("", "1 present   0 absent   ? unsure   - not searched   . not recorded")
    if len(nights) < summary.presence.shape[1] - len(places):
        first, last = summary.presence.columns[[len(places), -1]]
        yield f"The {summary.by[-1]}s run from {first} to {last}. --out FILE.csv has them all."


def _busiest_run(summary: "Summary") -> list[str]:
    """Nights that follow one another, since marks have no dates. A stray clock must not crowd out the survey."""
    table = summary.presence.iloc[:, len(summary.presence_fields) :]
    sizes = (table != "not recorded").sum()
    used = {date.fromisoformat(str(night)): size for night, size in sizes.items() if size}
    steps = [timedelta(days=n) for n in range(_NIGHTS_SHOWN)]
    first = max(used, key=lambda night: sum(used.get(night + step, 0) for step in steps))
    last = max(night for night in used if night <= first + steps[-1])
    return [str(first + step) for step in steps if first + step <= last]
