"""When a row of a sheet applies, and when its file was recorded."""

import datetime as dt
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from harken.core.errors import InputError
from harken.formats.cells import map_cells
from harken.formats.columns import key
from harken.formats.dates import DateOrder, Moment, parse_time, parse_zone, serial_readings
from harken.formats.fields import date_reader, read_moments
from harken.formats.quantities import is_missing
from harken.formats.tables import Table

_STEMS = {
    "start": "(?:recording)?(?:start|begin)",
    "from": "from|since|deploy(?:ed|ment)?(?:start)?|installed|setup",
    "until": "to|until|(?:deployment|recording)?end|stop|retriev(?:ed|al)|recover(?:ed|y)|pickup",
    "clock": "(?:recording|recorded|clock|local)?",
}
_NAMES = {
    role: re.compile(rf"(?:date|time|datetime)?(?:{stem})(?:date|time|datetime|timestamp|at|on)?")
    for role, stem in _STEMS.items()
}
_NAMES["clock"] = re.compile(rf"{_STEMS['clock']}(?:date|time|datetime|timestamp)|(?:date|time)?recorded(?:at|on)?")
_DAY = dt.timedelta(days=1)


@dataclass(frozen=True, slots=True)
class Periods:
    """`from`, `until` and `clock_time` as ISO text, and the sheet's columns that went into them."""

    columns: dict[str, list[str]]
    used: set[str]


@dataclass(frozen=True, slots=True)
class _When:
    """A date column, with the time column that belongs to it. `moments` has None for a row without a date."""

    moments: list[Moment | None]
    names: list[str] = field(default_factory=list)

    @property
    def has_times(self) -> bool:
        return any(isinstance(moment, dt.datetime) for moment in self.moments)


def is_period_name(name: str) -> bool:
    return any(pattern.fullmatch(key(name)) for pattern in _NAMES.values())


def read_periods(
    table: Table, names: Sequence[str], *, keys: pd.DataFrame, zones: "pd.Series[Any]", order: DateOrder | None
) -> Periods:
    by_file = (keys["file"] != "").tolist()
    start, since, until, clock = (_when(table, names, role, order, lenient=all(by_file)) for role in _NAMES)
    nothing = _When([None] * len(by_file))
    if all(by_file) and start.has_times and not clock.has_times:  # A file's start is its clock time, not a range.
        start, clock, until = nothing, start, until if since.names else nothing
    since = since if since.names else start
    if not since.names and not until.names and _tells_apart(clock, keys):
        days = [None if named else moment for moment, named in zip(clock.moments, by_file, strict=True)]
        if any(isinstance(day, dt.datetime) for day in days):
            raise InputError(f"{table.source}: {clock.names[0]} could start or end each row. Name it from or to.")
        since = until = _When(days, [] if any(by_file) else clock.names)
    times = [
        moment.isoformat() if named and isinstance(moment, dt.datetime) else ""
        for moment, named in zip(clock.moments, by_file, strict=True)
    ]
    columns = {"from": _bounds(table, since, zones), "until": _bounds(table, until, zones, whole_day=True)}
    if until.names:
        backwards = ["" < last <= first for first, last in zip(*columns.values(), strict=True)]
        table.refuse(backwards, until.names[0], "The range ends before it starts. Are day and month swapped?")
    return Periods(columns | {"clock_time": times}, {*since.names, *until.names, *_spent(table, clock, times)})


def _when(table: Table, names: Sequence[str], role: str, order: DateOrder | None, *, lenient: bool) -> _When:
    """In a catalogue of files, which is `lenient`, "from" may be a town. A lone date may be a year in any sheet."""
    fitting = [name for name in names if _NAMES[role].fullmatch(key(name))]
    dated = [name for name in fitting if any(map(date_reader(name), table.text(name).unique()))]
    timed = [name for name in fitting if name not in dated and "time" in key(name) and "date" not in key(name)]
    if not (lenient or role == "clock"):
        dated = dated or [name for name in fitting if name not in timed]
    dated = dated or [name for name in fitting if key(name).endswith("datetime")]
    if role == "clock" and len(dated) > 1:  # A date-time says more than the date beside it.
        dated = [name for name in dated if "time" in key(name)] or dated[:1]
    if len(dated) > 1 or (dated and len(timed) > 1):
        first, second, *_ = dated if len(dated) > 1 else timed
        raise InputError(f"{table.source}: {first!r} and {second!r} mean the same to Harken. Rename one.")
    if not dated:
        return _start_time(table, names, timed, order) if role == "start" and lenient else _none(table)
    return _combined(table, dated[0], timed, order, is_strict=role != "clock" or "time" in key(dated[0]))


def _start_time(table: Table, names: Sequence[str], timed: Sequence[str], order: DateOrder | None) -> _When:
    """`date` beside `start_time`."""
    dates = [name for name in names if key(name) == "date"]
    return _combined(table, dates[0], timed[:1], order, is_strict=False) if dates and timed else _none(table)


def _none(table: Table) -> _When:
    return _When([None] * len(table.cells))


def _combined(table: Table, name: str, timed: Sequence[str], order: DateOrder | None, *, is_strict: bool) -> _When:
    found = read_moments(table, name, order=order)
    if is_strict:
        is_filled = ~map_cells(table.text(name), is_missing).astype(bool)
        table.refuse(
            is_filled & (found == ""), name, "Write a date like 2024-05-31 or 2024-05-31 18:30, or rename the column."
        )
    moments: list[Moment | None] = [moment or None for moment in found]
    if "time" in key(name) or _When(moments).has_times:  # Among times, a typed cell at midnight is no bare date.
        typed = [isinstance(cell, dt.datetime) or bool(serial_readings(str(cell))) for cell in table.cells[name]]
        moments = [_at(day) if day and is_typed else day for day, is_typed in zip(moments, typed, strict=True)]
    if timed:
        times = _times(table, timed[0])
        moments = [_at(day, time) if day and time else day for day, time in zip(moments, times, strict=True)]
    return _When(moments, [name, *timed])


def _times(table: Table, name: str) -> "pd.Series[Any]":
    times = map_cells(table.text(name), lambda text: "" if is_missing(text) else parse_time(text))
    advice = "Write a time of day like 18:30 or 6:30 PM. If the column holds something else, rename it."
    table.refuse(times.isna(), name, advice)
    return times


def _at(moment: Moment, time: dt.time | None = None) -> dt.datetime:
    if time is None and isinstance(moment, dt.datetime):
        return moment
    return dt.datetime.combine(moment, time or dt.time())


def _tells_apart(when: _When, keys: pd.DataFrame) -> bool:
    rows = keys.assign(moment=pd.Series(when.moments, index=keys.index, dtype=object))[keys["file"] == ""]
    return bool(rows.dropna().drop_duplicates().duplicated(["folder", "device"]).any())


def _bounds(table: Table, when: _When, zones: "pd.Series[Any]", *, whole_day: bool = False) -> list[str]:
    """Local times. With `whole_day`, a bare date reaches to the end of its day."""
    bounds = []
    for position, (moment, zone) in enumerate(zip(when.moments, zones, strict=True)):
        if moment and whole_day and not isinstance(moment, dt.datetime):
            moment = min(moment, dt.date.max - _DAY) + _DAY
        if isinstance(moment, dt.datetime) and moment.tzinfo and zone:
            moment = moment.astimezone(parse_zone(zone))
        elif isinstance(moment, dt.datetime) and moment.tzinfo == dt.UTC:
            raise table.error(position, when.names[-1], "Ranges are in local time. Add a timezone column.")
        bounds.append(_at(moment).replace(tzinfo=None).isoformat() if moment else "")
    return bounds


def _spent(table: Table, clock: _When, times: Sequence[str]) -> list[str]:
    """The clock's columns that say nothing beyond `times`. A date stays a field."""
    return [
        name
        for name in clock.names
        if key(name) != "date" and all(time or not text for time, text in zip(times, table.text(name), strict=True))
    ]
