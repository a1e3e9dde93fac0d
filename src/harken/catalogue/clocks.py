"""From places in recordings to local time.

A tick is a sample of clock time. It is the file's own sample, unless a triggered recorder left quiet stretches out.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from harken.core.arrays import Bools, Ints
from harken.core.recordings import Clock

SECOND_US = 10**6
HOUR_US = 3600 * SECOND_US
DAY_US = 24 * HOUR_US
_STAMPS_AT_ONCE = 50_000
_EPOCH = datetime(1970, 1, 1)
_MICROSECOND = timedelta(microseconds=1)


class Moments(NamedTuple):
    """Times on the local wall clock, in microseconds from 1970, and how far that clock is ahead of UTC."""

    wall_us: Ints
    offset_us: Ints


def local_start(clock: Clock, zone: tzinfo | None) -> datetime:
    """The start in the user's zone. A time that names no zone is taken to be in it; with none, it stays as written."""
    if zone is None:
        return clock.time
    return clock.time.replace(tzinfo=zone) if clock.time.tzinfo is None else clock.time.astimezone(zone)


@dataclass(frozen=True, slots=True)
class Clocks:
    """Arrays with an entry for each recording. Methods take `rows`, which index them."""

    rates_hz: Ints
    gaps: Mapping[int, Ints]
    """By row, pairs of a sample and the ticks missing before it."""
    sources: "np.typing.NDArray[np.object_]"
    """Empty where there is no clock time."""
    starts_us: Ints
    """In UTC where the zone is known, else as written."""
    zone_codes: Ints
    zones: Sequence[tzinfo | None]
    is_only_utc: Bools
    """Recorders and phones write UTC wherever they stand, so it does not tell the local time."""

    @classmethod
    def of(
        cls, clocks: Sequence[Clock | None], zones: Sequence[tzinfo | None], *, rates_hz: Ints, gaps: Mapping[int, Ints]
    ) -> Self:
        codes: dict[tzinfo | None, int] = {None: 0}
        entries = np.zeros((len(clocks), 3), np.int64)
        for row, (clock, zone) in enumerate(zip(clocks, zones, strict=True)):
            if clock is not None:
                start = local_start(clock, zone)
                offset = start.utcoffset()
                instant = start.replace(tzinfo=None) - _EPOCH - (offset or timedelta())
                is_only_utc = zone is None and offset == timedelta() and clock.source != "sheet"
                entries[row] = instant // _MICROSECOND, codes.setdefault(start.tzinfo, len(codes)), is_only_utc
        sources = np.array([clock.source if clock else "" for clock in clocks], object)
        return cls(rates_hz, gaps, sources, entries[:, 0], entries[:, 1], list(codes), entries[:, 2] > 0)

    @property
    def is_known(self) -> Bools:
        return self.sources.astype(bool)

    def ticks(self, rows: Ints, samples: Ints) -> Ints:
        ticks = np.array(samples, np.int64)
        triggered = np.flatnonzero(np.isin(rows, list(self.gaps)))
        for group in pd.Series(rows[triggered]).groupby(rows[triggered]).indices.values():
            at = triggered[group]
            places, missing = self.gaps[int(rows[at[0]])].T
            ticks[at] += np.concatenate([[0], np.cumsum(missing)])[np.searchsorted(places, ticks[at], side="right")]
        return ticks

    def moments(self, rows: Ints, ticks: Ints) -> Moments:
        instants_us = self.starts_us[rows] + np.rint(ticks * (SECOND_US / self.rates_hz[rows])).astype(np.int64)
        offsets_us, codes = np.zeros_like(instants_us), self.zone_codes[rows]
        for code, zone in enumerate(self.zones):
            if zone is not None and (at := codes == code).any():
                local = pd.DatetimeIndex(instants_us[at].view("M8[us]"), tz=UTC).tz_convert(zone).tz_localize(None)
                offsets_us[at] = local.to_numpy("M8[us]").view(np.int64) - instants_us[at]
        return Moments(instants_us + offsets_us, offsets_us)

    def stamps(self, rows: Ints, ticks: Ints) -> "np.typing.NDArray[np.object_]":
        """ISO 8601 to the millisecond, with the offset where the zone is known, and empty where there is no clock."""
        stamps, known = np.full(len(rows), "", object), np.flatnonzero(self.is_known[rows])
        wall_us, offsets_us = self.moments(rows[known], ticks[known])
        codes, distinct = pd.factorize(offsets_us)
        endings = np.array([*map(_offset_text, distinct.tolist()), ""], object)
        codes, walls = np.where(self.zone_codes[rows[known]] > 0, codes, -1), ((wall_us + 500) // 1000).view("M8[ms]")
        for part in (slice(at, at + _STAMPS_AT_ONCE) for at in range(0, len(known), _STAMPS_AT_ONCE)):
            stamps[known[part]] = np.datetime_as_string(walls[part]).astype(object) + endings[codes[part]]
        return stamps


def _offset_text(offset_us: int) -> str:
    return _EPOCH.replace(tzinfo=timezone(offset_us * _MICROSECOND)).isoformat()[len("1970-01-01T00:00:00") :]
