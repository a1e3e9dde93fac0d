"""The report of events counted by field or by time."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from harken.core.errors import Problem
from harken.report.breakdown import breakdown, group_names
from harken.report.differences import Panel
from harken.report.nights import activity_grid, presence_grid
from harken.report.page import write_page
from harken.report.problems import by_reason
from harken.report.tallies import NO_EFFORT, RATE, measures
from harken.report.words import number

_MOST_ROWS = 500
_HEADINGS = {
    "events": "Events",
    "duration_s": "Duration (s)",
    "unsure": "Unsure",
    "recordings": "Recordings",
    "recorded_h": "Recorded (h)",
    "events_per_hour": "Events per hour",
    "seconds_per_minute": "Seconds per minute",
}


class _Peak(NamedTuple):
    name: str
    n_tied: int
    events: int
    rate: float | None
    recorded_h: float
    is_of_all: bool


def write_summary_report(
    path: Path,
    *,
    by: Sequence[str],
    table: pd.DataFrame,
    presence: pd.DataFrame | None,
    activity: pd.DataFrame | None,
    settings: Mapping[str, str],
    problems: Sequence[Problem],
    notes: Sequence[str],
    tests: Sequence[Panel] = (),
    test_notes: Sequence[str] = (),
) -> None:
    """Write the page. `table` has the `by` columns as text and then the measures, with a row for each group.

    A group that was searched needs its row even if it has no events: one that is missing is drawn as not recorded.
    """
    table = table.reset_index(drop=True).astype(dict.fromkeys(by, str) | dict.fromkeys(_HEADINGS, float))
    headings = {name: heading for name, heading in _HEADINGS.items() if table[name].notna().any()}
    listed = table.head(_MOST_ROWS)
    write_page(
        path,
        "summary.html",
        by=by,
        n_events=int(table["events"].sum()),
        n_unsure=int(table["unsure"].sum()),
        duration_s=table["duration_s"].sum(),
        n_groups=len(table),
        n_with_events=int((table["events"] > 0).sum()),
        peak=None if tests else _peak(table, by),  # An untested winner must not stand above the tests.
        plots=breakdown(table, by) if by and len(table) else None,
        no_effort=NO_EFFORT,
        presence=None if presence is None else presence_grid(presence),
        n_presence_rows=0 if presence is None else len(presence),
        activity=None if activity is None else activity_grid(activity),
        headings=headings.values(),
        rows=list(zip(listed[list(by)].to_numpy(), listed[list(headings)].map(number).to_numpy(), strict=True)),
        settings=settings,
        problems=by_reason(problems),
        notes=notes,
        tests=tests,
        test_notes=test_notes,
    )


def _peak(table: pd.DataFrame, by: Sequence[str]) -> _Peak | None:
    """The busiest of the groups whose every field is known."""
    known = table[(table[list(by)] != "").all(axis=1)]
    if len(known) < 2 or not known["events"].any():
        return None
    measure = measures(known)[0]
    best = known[known[measure.column] == known[measure.column].max()]
    first = best.iloc[0]
    rate = first[RATE.column] if measure is RATE else None
    name = group_names(best.head(1), by).iloc[0]
    return _Peak(name, len(best) - 1, int(first["events"]), rate, first["recorded_h"], len(known) == len(table))
