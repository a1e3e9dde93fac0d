"""The plots that suit a grouping: ranked bars, profiles through time, or heat maps."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd

from harken.core.arrays import Ints
from harken.report.charts import BarChart, percent, value_chart
from harken.report.columns import Columns, calendar_columns, hour_columns, named_columns
from harken.report.grids import Grid
from harken.report.tallies import COUNT, Measure, Tally, measures
from harken.report.words import counted, in_order, number

_MOST_BARS = 25
_MOST_MULTIPLES = 6
_MOST_ROWS = 30
_MOST_COLUMNS = 12
_TIME_FORMATS = {"date": "%Y-%m-%d", "night": "%Y-%m-%d", "month": "%Y-%m", "year": "%Y", "hour": "%H"}


class Panel(NamedTuple):
    """One measure, as a chart for each group or as one heat map."""

    measure: Measure
    charts: list[tuple[str, BarChart]]
    grid: Grid | None


class Ranked(NamedTuple):
    name: str
    hint: str
    bars: list[tuple[float, str]]
    """The length in percent and the value of each measure."""


@dataclass(frozen=True, slots=True)
class Breakdown:
    measures: list[Measure]
    notes: list[str]
    ranking: list[Ranked] = field(default_factory=list)
    panels: list[Panel] = field(default_factory=list)


def breakdown(table: pd.DataFrame, by: Sequence[str]) -> Breakdown:
    time = next((name for name in _TIME_FORMATS if name in by and _holds_times(table[name], name)), None)
    if time:
        return _through_time(table, time, [name for name in by if name != time])
    return _ranking(table, by[0]) if len(by) == 1 else _crossed(table, by)


def group_names(table: pd.DataFrame, fields: Sequence[str]) -> "pd.Series[str]":
    names = pd.Series("", index=table.index, dtype=str)
    for place, name in enumerate(fields):
        values = table[name].astype(str)
        if name == "hour":
            values = values.mask(values.str.isdigit(), values.str.zfill(2) + ":00")
        names += (" \N{MIDDLE DOT} " if place else "") + values.mask(values == "", f"no {name}")
    return names


def _holds_times(values: "pd.Series[str]", name: str) -> bool:
    """A catalogue's own `year` or `date` may hold "c. 1965", and is then a field like any other."""
    known = pd.Series(values[values != ""].unique(), dtype=str)
    times = pd.to_datetime(known, format=_TIME_FORMATS[name], errors="coerce")
    is_iso = name == "hour" or known.str.fullmatch(r"\d{4}(-\d\d)*").all()
    return bool(len(known) and is_iso and times.notna().all())


def _ranking(table: pd.DataFrame, name: str) -> Breakdown:
    shown = measures(table)
    notes = _basis(table, shown)
    top = table.sort_values(shown[0].column, ascending=False, kind="stable").head(_MOST_BARS)
    if len(table) > len(top):
        notes.append(f"The highest {len(top)} of {len(table):,}, by {shown[0].title.lower()}.")
    elif pd.to_numeric(table[name][table[name] != ""], errors="coerce").notna().all():
        top = table  # Numbers such as a temperature or a depth have an order of their own.
    values = top[[measure.column for measure in shown]].to_numpy(float)
    lengths = np.nan_to_num(values)
    most = [value or 1 for value in lengths.max(axis=0)]
    ranking = [
        Ranked(
            group,
            f"{counted(int(n_events), 'event')}, {int(n_unsure):,} unsure",
            [(percent(lengths[row, at], 0, most[at]), number(values[row, at])) for at in range(len(shown))],
        )
        for row, (group, n_events, n_unsure) in enumerate(
            zip(group_names(top, [name]), top["events"], top["unsure"], strict=True)
        )
    ]
    return Breakdown(shown, notes, ranking=ranking)


def _through_time(table: pd.DataFrame, time: str, others: list[str]) -> Breakdown:
    n_timeless = int(table["events"][table[time] == ""].sum())
    table = table[table[time] != ""]
    shown = measures(table)
    rows, names, note = _fullest(table, others, _MOST_ROWS)
    if time == "hour":
        columns = _hours(table, shown[0])
    else:
        days = np.array(table[time], "datetime64").astype("datetime64[D]")
        columns = calendar_columns(days, field=time, n_rows=len(names) * len(shown))
    tally = Tally.of(table, rows, names, columns)
    panels = [
        Panel(measure, _charts(tally, measure), None)
        if len(names) <= _MOST_MULTIPLES
        else Panel(measure, [], tally.heat_map(measure, " and ".join(others)))
        for measure in shown
    ]
    timeless = f"Not drawn: {counted(n_timeless, 'event')} with no {time}." if n_timeless else ""
    return Breakdown(shown, [*_basis(table, shown), columns.note, note, timeless], panels=panels)


def _crossed(table: pd.DataFrame, by: Sequence[str]) -> Breakdown:
    across = min(reversed(by), key=lambda name: table[name].nunique())
    others = [name for name in by if name != across]
    rows, names, row_note = _fullest(table, others, _MOST_ROWS)
    places, headings, column_note = _fullest(table, [across], _MOST_COLUMNS)
    tally = Tally.of(table, rows, names, named_columns(places, headings, title=across))
    shown = measures(table)
    panels = [Panel(measure, [], tally.heat_map(measure, " and ".join(others))) for measure in shown]
    return Breakdown(shown, [*_basis(table, shown), row_note, column_note], panels=panels)


def _fullest(table: pd.DataFrame, fields: Sequence[str], most: int) -> tuple[Ints, list[str], str]:
    """Each row's place among the groups with most events (or -1), their names, and a note if some are left out."""
    groups = group_names(table, fields)
    totals = table["events"].groupby(groups, sort=False).sum()
    names = in_order(totals.nlargest(most).index)
    note = f"Of {len(totals):,} values of {' and '.join(fields)}, the {most} with most events are drawn."
    return pd.Index(names).get_indexer(pd.Index(groups)), names, note if len(totals) > most else ""


def _hours(table: pd.DataFrame, measure: Measure) -> Columns:
    """From noon to noon if most of the activity is at night, so that it is not cut in two."""
    hours, values = table["hour"].to_numpy().astype(np.int64), table[measure.column]
    is_nocturnal = values[(hours >= 18) | (hours < 6)].sum() > values.sum() / 2
    return hour_columns(hours, first_hour=12 if is_nocturnal else 0)


def _charts(tally: Tally, measure: Measure) -> list[tuple[str, BarChart]]:
    """One for each row, all on one scale."""
    values, columns = tally.values(measure), tally.columns
    most = float(np.nan_to_num(values).max())
    charts = []
    for row, name in enumerate(tally.names):
        hints = [f"{when}: {tally.say(measure, values[row, at], row, at)}" for at, when in enumerate(columns.names)]
        chart = value_chart(values[row], hints, x=columns.axis, title=measure.title, style=measure.style, most=most)
        charts.append((name, chart))
    return charts


def _basis(table: pd.DataFrame, shown: list[Measure]) -> list[str]:
    if COUNT not in shown:
        return []
    lacking = "Some groups have" if (table["recorded_h"] > 0).any() else "These events have"
    return [f"{lacking} no audio, so the plots show counts, which also rise and fall with how much was recorded."]
