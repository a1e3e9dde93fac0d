"""The columns of a plot: hours of the day, periods of the calendar, or the values of a field."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from harken.core.arrays import Bools, Doubles, Ints
from harken.report.charts import Axis, Tick, percent
from harken.report.words import counted, day, days_between

Days = NDArray[np.datetime64]
MOST_CELLS = 30_000
"""Of one grid, at about 100 bytes each."""
_MOST_PERIODS = 370
_MOST_TICKS = 9
_FAR_DAYS = 5 * 365


@dataclass(frozen=True, slots=True)
class Columns:
    places: Ints
    """The column of each row of the data, or -1 if it is not drawn."""
    names: list[str]
    axis: Axis
    period: str = ""
    note: str = ""

    def sums(self, values: Doubles, rows: Ints, n_rows: int) -> Doubles:
        """Of shape (rows, columns). Values whose row or column is -1 are left out."""
        drawn, n_columns = (self.places >= 0) & (rows >= 0), len(self.names)
        cells = rows[drawn] * n_columns + self.places[drawn]
        return np.bincount(cells, values[drawn], n_rows * n_columns).astype(float).reshape(n_rows, n_columns)


class _Period(NamedTuple):
    """A run of `size` of NumPy's `unit`, one of which starts `lead` units before 1970."""

    name: str
    unit: str
    size: int = 1
    lead: int = 0

    def numbers(self, days: Days) -> Ints:
        return (days.astype(f"datetime64[{self.unit}]").astype(np.int64) + self.lead) // self.size

    def starts(self, numbers: Ints) -> Days:
        return (numbers * self.size - self.lead).astype(f"datetime64[{self.unit}]").astype("datetime64[D]")


_PERIODS = [
    _Period("day", "D"),
    _Period("week", "D", 7, 3),
    _Period("month", "M"),
    _Period("year", "Y"),
    _Period("decade", "Y", 10, 1970),
]
_TICK_STEPS = [
    *(_Period("day", "D", size, 3) for size in (1, 2, 7, 14)),
    *(_Period("month", "M", size) for size in (1, 2, 3, 6)),
    *(_Period("year", "Y", size, 1970) for size in (1, 2, 5, 10, 20, 50, 100, 200, 500, 2000)),
]


def hour_columns(hours: Ints, *, first_hour: int) -> Columns:
    order = [(first_hour + step) % 24 for step in range(24)]
    marks = [Tick(percent(step, 0, 24), f"{(first_hour + step) % 24:02}:00") for step in range(0, 25, 3)]
    names = [f"{hour:02}:00\N{EN DASH}{hour + 1:02}:00" for hour in order]
    return Columns((hours - first_hour) % 24, names, Axis(marks, title="Hour of the day"), "hour")


def calendar_columns(days: Days, *, field: str, n_rows: int = 1) -> Columns:
    """The shortest periods that fit. `field` is date, night, month or year, and says how exact `days` are."""
    near = _near_the_rest(days)
    ends = np.array([days[near].min(), days[near].max()])
    most = min(_MOST_PERIODS, MOST_CELLS // n_rows)
    periods = _PERIODS[{"month": 2, "year": 3}.get(field, 0) :]
    period = next((one for one in periods if np.ptp(one.numbers(ends)) < most), periods[-1])
    first, last = period.numbers(ends)
    starts = period.starts(np.arange(first, last + 1))
    noun = "night" if field == "night" else periods[0].name
    name = noun if period is periods[0] else period.name
    notes = [f"{noun.capitalize()}s are pooled into {name}s."] if name != noun else []
    if not near.all():
        far = np.unique(days[~near])
        notes.append(
            f"Left out, years from the rest: {counted(len(far), 'date')} ({days_between(far[0], far[-1])}). "
            "A recorder's clock may not have been set."
        )
    title = f"{name.capitalize()}, {_name(ends[0], periods[0].name)}"
    title += f" to {_name(ends[1], periods[0].name)}" if ends[0] < ends[1] else ""
    names = [_name(start, period.name) for start in starts]
    axis = Axis(_calendar_ticks(starts, period), title=title)
    return Columns(np.where(near, period.numbers(days) - first, -1), names, axis, name, " ".join(notes))


def named_columns(places: Ints, names: Sequence[str], *, title: str) -> Columns:
    marks = [Tick(percent(place + 0.5, 0, len(names)), name) for place, name in enumerate(names)]
    return Columns(places, list(names), Axis(marks, title=title))


def _near_the_rest(days: Days) -> Bools:
    """A recorder whose clock was lost writes 1970 or 2000, which would squeeze a season into one column."""
    numbers = days.astype(np.int64)
    low, high = np.quantile(np.unique(numbers), [0.05, 0.95], method="nearest")
    reach = max(_FAR_DAYS, 5 * (high - low))
    return np.asarray((low - reach <= numbers) & (numbers <= high + reach))


def _name(start: np.datetime64, period: str) -> str:
    text = day(start)
    _, month, year = text.split()
    return {"day": text, "week": f"Week of {text}", "month": f"{month} {year}", "year": year}.get(period, f"{year}s")


def _calendar_ticks(starts: Days, period: _Period) -> list[Tick]:
    """At the middle of each column that opens a round span of time."""
    steps = [step for step in _TICK_STEPS if "DMY".index(step.unit) >= "DMY".index(period.unit)]
    # A week belongs to the month and year of its Thursday.
    middles = starts + np.timedelta64(3 if period.name == "week" else 0, "D")
    before = period.starts(period.numbers(starts[:1]) - 1) + (middles[0] - starts[0])
    for step in steps:
        opening = np.flatnonzero(np.diff(step.numbers(np.append(before, middles))))
        if len(opening) <= _MOST_TICKS:
            break
    marks = []
    for column in opening.tolist():
        text = day(starts[column]).rpartition(" ")[0] if step.unit == "D" else _name(middles[column], step.name)
        marks.append(Tick(percent(column + 0.5, 0, len(starts)), text))
    return marks
