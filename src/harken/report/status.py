"""The report of a collection: what was recorded where and when, and what is known of it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from harken.core.arrays import Doubles, Ints
from harken.core.errors import Problem
from harken.report.charts import BarChart, Series, value_chart
from harken.report.columns import Columns, Days, calendar_columns
from harken.report.grids import Cell, Grid, Row, cells, shades
from harken.report.page import write_page
from harken.report.problems import by_reason
from harken.report.words import counted, days_between, duration, in_order

_MOST_PLACES = 400
_MOST_ROWS = 200


@dataclass(frozen=True, slots=True)
class _Coverage:
    chart: BarChart
    grid: Grid
    n_places: int
    n_days: int
    dates: str
    n_with_gaps: int
    is_sparse: bool
    """Mostly gaps, as an archive of readings is: they are then no alarm, and would drown what is there."""


def write_status_report(
    path: Path,
    *,
    collection: str,
    recordings: int,
    hours: float,
    events: int,
    coverage: pd.DataFrame,
    place_field: str,
    undated_hours: float,
    sets: pd.DataFrame,
    fields: pd.DataFrame,
    problems: Sequence[Problem],
    notes: Sequence[str],
) -> None:
    """Write the page. `coverage` has the `hours` recorded at each `place` on each ISO `date`."""
    coverage = coverage[coverage["hours"] > 0]
    write_page(
        path,
        "status.html",
        collection=collection,
        n_recordings=recordings,
        hours=hours,
        n_events=events,
        coverage=_coverage(coverage, place_field) if len(coverage) else None,
        place_field=place_field,
        undated_hours=undated_hours,
        sets=sets.head(_MOST_ROWS).to_dict("records"),
        n_sets=len(sets),
        fields=fields.head(_MOST_ROWS).to_dict("records"),
        n_fields=len(fields),
        problems=by_reason(problems),
        notes=notes,
    )


def _coverage(coverage: pd.DataFrame, field: str) -> _Coverage:
    rows, names = _places(coverage, field)
    codes, dates = pd.factorize(coverage["date"])
    days = np.array(dates, "datetime64[D]")[codes]
    columns = calendar_columns(days, field="date", n_rows=len(names))
    recorded_h = columns.sums(coverage["hours"].to_numpy(float), rows, len(names))
    drawn = columns.places >= 0
    n_days, n_missed = _count_days(days[drawn], rows[drawn], len(names))
    styles, legend = shades(recorded_h)
    lines = [
        Row(name, _cells(hours, style, columns), [duration(hours.sum() * 3600), f"{recorded:,}", f"{missed:,}"])
        for name, hours, style, recorded, missed in zip(names, recorded_h, styles, n_days, n_missed, strict=True)
    ]
    n_gaps = sum(cell.span for line in lines for cell in line.cells if cell.style == "gap")
    if n_gaps:
        legend.append(Series("gap: nothing recorded", "gap"))
    unit = f"Hours recorded per {columns.period}"
    grid = Grid(lines, columns, legend, field, unit, ["Recorded", "Days with audio", "Days in gaps"])
    named = set(coverage["place"].unique()) - {""}
    return _Coverage(
        _total_chart(recorded_h.sum(axis=0), columns, unit),
        grid,
        n_places=len(named),
        n_days=len(dates),
        dates=days_between(days[drawn].min(), days[drawn].max()),
        n_with_gaps=sum(missed > 0 for name, missed in zip(names, n_missed, strict=True) if name in named),
        is_sparse=bool(n_gaps > np.count_nonzero(recorded_h)),
    )


def _places(coverage: pd.DataFrame, field: str) -> tuple[Ints, list[str]]:
    """The row of each line of `coverage`, and the rows' names. Past the limit, the least recorded share a row."""
    totals = coverage.groupby("place", observed=True)["hours"].sum()
    places = in_order(totals.nlargest(_MOST_PLACES).index)
    rows = pd.Index(places).get_indexer(pd.Index(coverage["place"]))
    names = [place or f"no {field}" for place in places]
    if len(totals) > len(places):
        names.append(counted(len(totals) - len(places), f"other {field}"))
    return np.where(rows < 0, len(places), rows), names


def _count_days(days: Days, rows: Ints, n_rows: int) -> tuple[list[int], list[int]]:
    """For each row, the days with audio, and those without between its first and last."""
    by_row = pd.Series(days.astype(np.int64)).groupby(rows)
    n_days = by_row.nunique().reindex(range(n_rows), fill_value=0)
    n_missed = (by_row.max() - by_row.min() + 1 - n_days).fillna(0).astype(int)
    return n_days.tolist(), n_missed.tolist()


def _cells(hours: Doubles, styles: list[str], columns: Columns) -> list[Cell]:
    """An empty period is a gap only between a place's first recording and its last."""
    inside = (hours.cumsum() > 0) & (hours[::-1].cumsum()[::-1] > 0)
    marks = np.where(hours > 0, styles, np.where(inside, "gap", "")).tolist()
    return cells(marks, columns.names, lambda column: _recorded(hours[column]))


def _total_chart(hours: Doubles, columns: Columns, title: str) -> BarChart:
    hints = [f"{name}: {_recorded(value)}" for name, value in zip(columns.names, hours, strict=True)]
    values = np.where(hours > 0, hours, np.nan)
    return value_chart(values, hints, x=columns.axis, title=title, style="c0", most=hours.max())


def _recorded(hours: float) -> str:
    return f"{duration(hours * 3600)} recorded" if hours else "nothing recorded"
