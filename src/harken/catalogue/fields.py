"""The fields of recordings, from their files, their names and users' sheets, and of moments in them."""

import os
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta, tzinfo
from functools import cached_property
from typing import Any, NamedTuple, Protocol, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from harken.audio.clocks import clock_in_name, device_in_name
from harken.catalogue.clocks import DAY_US, HOUR_US, SECOND_US, Clocks, local_start
from harken.catalogue.joining import Remark, Sheet, Subject, clock_of, join_sheets, zone_named
from harken.catalogue.where import DATE_PARTS
from harken.core.arrays import Ints
from harken.core.errors import InputError
from harken.core.recordings import Clock
from harken.core.words import counted

Texts = NDArray[np.object_]

_MINUTE_US = 60 * SECOND_US
WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")


def _iso_day(day: int) -> str:
    return str(np.datetime64(day, "D"))


_CALENDAR: dict[str, tuple[Callable[[Ints], Ints], Callable[[int], str]]] = {
    "year": (lambda wall_us: wall_us // DAY_US, lambda day: _iso_day(day)[:4]),
    "month": (lambda wall_us: wall_us // DAY_US, lambda day: _iso_day(day)[:7]),
    "date": (lambda wall_us: wall_us // DAY_US, _iso_day),
    "night": (lambda wall_us: (wall_us - DAY_US // 2) // DAY_US, _iso_day),
    "weekday": (lambda wall_us: (wall_us // DAY_US + 3) % 7, WEEKDAYS.__getitem__),  # 1970 began on a Thursday.
    "hour": (lambda wall_us: wall_us // HOUR_US % 24, str),
    "time": (lambda wall_us: wall_us % DAY_US // _MINUTE_US, lambda minute: f"{minute // 60:02}:{minute % 60:02}"),
}
"""How each is counted from the wall clock, and how that count is spelled."""
TIME_FIELDS = tuple(_CALENDAR)


class Held(NamedTuple):
    """A recording under the name that results give it. One with no audio has no samples."""

    id: int
    name: str
    path: str
    rate_hz: int
    n_samples: int


class Described(Protocol):
    @property
    def first_path(self) -> str: ...
    @property
    def timezone(self) -> str | None: ...
    @property
    def clock_time(self) -> str | None: ...
    @property
    def clock_source(self) -> str | None: ...
    @property
    def fields(self) -> Mapping[str, str]: ...
    @property
    def gaps(self) -> Sequence[Sequence[int]]: ...


@dataclass(frozen=True)
class Catalogue:
    """Arrays with an entry for each recording. Methods take `rows`, which index them."""

    ids: Ints
    paths: Texts
    n_samples: Ints
    fields: dict[str, Texts]
    """Text, empty where it is not known. `file` and `folder` are always there."""
    sheet_fields: list[str]
    clocks: Clocks
    remarks: list[Remark]

    @classmethod
    def of(cls, held: Sequence[Held], described: Sequence[Described], sheets: Sequence[Sheet]) -> Self:
        subjects = [_subject(*pair) for pair in zip(held, described, strict=True)]
        joined = join_sheets(sheets, subjects)
        stated, zones = joined.values.pop("clock_time", {}), joined.values.pop("timezone", {})
        local_zones = [_zone(zones.get(at) or subject.timezone) for at, subject in enumerate(subjects)]
        clocks = [clock_of(subject, stated.get(at)) for at, subject in enumerate(subjects)]
        for at, day in joined.values.get("date", {}).items():
            clocks[at] = _unless_contradicted(clocks[at], local_zones[at], day)
        ids, names, paths, rates_hz, n_samples = np.array(held, object).reshape(-1, len(Held._fields)).T
        gaps = {at: np.array(one.gaps, np.int64) for at, one in enumerate(described) if one.gaps}
        fields = {"file": names, "folder": _folders(names, paths)} | _columns(subjects, described, joined.values)
        times = Clocks.of(clocks, local_zones, rates_hz=rates_hz.astype(np.int64), gaps=gaps)
        return cls(
            ids.astype(np.int64), paths, n_samples.astype(np.int64), fields, list(joined.values), times, joined.remarks
        )

    @property
    def names(self) -> list[str]:
        """Of all fields that a recording or a moment in it has."""
        return list(dict.fromkeys([*self.fields, *TIME_FIELDS]))

    @cached_property
    def n_ticks(self) -> Ints:
        """How long each recorder listened."""
        return self.clocks.ticks(np.arange(len(self.ids)), self.n_samples)

    def rows_of(self, recording_ids: ArrayLike) -> Ints:
        """-1 for a recording that is not here."""
        return np.asarray(self._index.get_indexer(pd.Index(np.asarray(recording_ids))), np.int64)

    def values(self, name: str, rows: Ints, ticks: Ints, *, needs_zone: bool = True) -> Texts:
        """A field at those moments. A time field is empty where there is no clock, unless a sheet gives it."""
        values = self._given(name)[rows]
        if name in TIME_FIELDS:
            at = np.flatnonzero(self.clocks.is_known[rows] & (values == ""))
            if needs_zone:
                self._check_zones(name, rows[at])
            count, spell = _CALENDAR[name]
            codes, counts = pd.factorize(count(self.clocks.moments(rows[at], ticks[at]).wall_us))
            values[at] = np.array(list(map(spell, counts.tolist())), object)[codes]
        return values

    @cached_property
    def _index(self) -> "pd.Index[int]":
        return pd.Index(self.ids)

    def _given(self, name: str) -> Texts:
        given = self.fields.get(name, np.full(len(self.ids), "", object))
        if "date" in self.sheet_fields and name in DATE_PARTS and name not in self.sheet_fields:
            parts = pd.Series(self.fields["date"]).str.extract(DATE_PARTS[name])[0].fillna("").to_numpy(object)
            given = np.where(parts != "", parts, given)
        # A clock that stands agrees with the sheet's date, and also tells when midnight passes.
        is_sheets_own = name in self.sheet_fields and name != "date"
        return given if is_sheets_own or name not in TIME_FIELDS else np.where(self.clocks.is_known, "", given)

    def _check_zones(self, name: str, rows: Ints) -> None:
        if len(unzoned := np.unique(rows[self.clocks.is_only_utc[rows]])):
            raise InputError(
                f"The local {name} is not known for {counted(len(unzoned), 'recording')} whose clock is in UTC, such "
                f"as {self.fields['file'][unzoned[0]]}. Say where they were made, as with --timezone America/Lima, "
                "or with a timezone column in a sheet. --timezone UTC keeps the times as they are."
            )


def _subject(held: Held, described: Described) -> Subject:
    name = held.path.rpartition(os.sep)[2]
    if described.clock_time:
        clock: Clock | None = Clock(datetime.fromisoformat(described.clock_time), described.clock_source or "")
    else:
        clock = clock_in_name(name) or clock_in_name(described.first_path.rpartition(os.sep)[2])
    paths = (held.path,) if described.first_path == held.path else (held.path, described.first_path)
    device = described.fields.get("device") or device_in_name(name) or ""
    return Subject(held.name, paths, clock, described.timezone, device)


def _zone(name: str | None) -> tzinfo | None:
    return zone_named(name) if name else None


def _unless_contradicted(clock: Clock | None, zone: tzinfo | None, day: str) -> Clock | None:
    """A sheet's date outranks a file's own clock, which may be unset or tell when a tape was copied."""
    if clock is None or clock.source == "sheet" or not day[:4].isdecimal():
        return clock
    start = local_start(clock, zone)
    is_agreed = any((start - timedelta(hours=hours)).isoformat().startswith(day[:10]) for hours in (0, 12))
    return clock if is_agreed else None


def _folders(names: Texts, paths: Texts) -> Texts:
    """The folder within AUDIO, or the name of that folder itself."""
    folders = [
        name.rpartition("/")[0] or path.rpartition(os.sep)[0].rpartition(os.sep)[2]
        for name, path in zip(names, paths, strict=True)
    ]
    return np.array(folders, object)


def _columns(
    subjects: Sequence[Subject], described: Sequence[Described], given: Mapping[str, Mapping[int, str]]
) -> dict[str, Texts]:
    columns: dict[str, Any] = defaultdict(lambda: np.full(len(subjects), "", object))
    for at, (subject, one) in enumerate(zip(subjects, described, strict=True)):
        for name, value in one.fields.items():
            columns[name][at] = value
        if subject.device:
            columns["device"][at] = subject.device
    for name, values in given.items():
        columns[name][list(values)] = list(values.values())
    return dict(columns)
