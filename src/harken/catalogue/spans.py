"""Stretches of clock time in recordings: what was recorded, what a filter keeps, and what a search covered."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from harken.catalogue.clocks import HOUR_US, SECOND_US
from harken.catalogue.fields import TIME_FIELDS, Catalogue, Texts
from harken.catalogue.where import Condition
from harken.core.arrays import Bools, Doubles, Ints


class Spans(NamedTuple):
    """Half-open ranges of ticks in the catalogue's `rows`. A recording with no audio has one of no length."""

    rows: Ints
    starts: Ints
    stops: Ints

    @classmethod
    def whole(cls, catalogue: Catalogue, rows: Ints) -> Self:
        return cls(rows, np.zeros_like(rows), catalogue.n_ticks[rows])

    @classmethod
    def joined(cls, parts: Sequence["Spans"]) -> Self:
        return cls(*np.concatenate([np.empty((3, 0), np.int64), *map(np.array, parts)], axis=1))

    def take(self, which: Bools | Ints) -> "Spans":
        return Spans(self.rows[which], self.starts[which], self.stops[which])

    def durations_s(self, catalogue: Catalogue) -> Doubles:
        return (self.stops - self.starts) / catalogue.clocks.rates_hz[self.rows]

    def as_searched(self, catalogue: Catalogue, label: str) -> pd.DataFrame:
        """As a set stores them: one that runs to the end has no stop."""
        ends = pd.Series(self.stops, dtype=object).mask(self.stops == catalogue.n_ticks[self.rows], None)
        ids = catalogue.ids[self.rows]
        return pd.DataFrame({"recording_id": ids, "start_tick": self.starts, "stop_tick": ends, "label": label})

    def values(self, catalogue: Catalogue, name: str, *, needs_zone: bool = True) -> Texts:
        """A field of each span, which must be one within which it does not change."""
        return catalogue.values(name, self.rows, (self.starts + self.stops) // 2, needs_zone=needs_zone)

    def merged(self, catalogue: Catalogue) -> "Spans":
        """Sorted, with those that overlap or touch as one."""
        origins = _origins(catalogue)
        spans = self.take(np.lexsort((self.starts, self.rows)))
        reach = np.maximum.accumulate(origins[spans.rows] + spans.stops)
        firsts = np.flatnonzero(origins[spans.rows] + spans.starts > np.concatenate([[-1], reach[:-1]]))
        rows, lasts = spans.rows[firsts], np.append(firsts[1:], len(reach))[: len(firsts)] - 1
        return Spans(rows, spans.starts[firsts], reach[lasts] - origins[rows])

    def hold(self, catalogue: Catalogue, rows: Ints, ticks: Ints) -> Bools:
        """Whether each moment lies in one of these spans, which are merged."""
        if not len(self.rows):
            return np.zeros(len(rows), bool)
        origins = _origins(catalogue)
        before = np.searchsorted(origins[self.rows] + self.starts, origins[rows] + ticks, side="right") - 1
        return np.asarray((before >= 0) & (self.rows[before] == rows) & (ticks < self.stops[before]))

    def cut(self, catalogue: Catalogue, minutes: Iterable[int] = ()) -> "Spans":
        """Cut wherever the local clock shows a full hour, or one of those minutes past it."""
        marks_us = np.array(sorted({0, *minutes})) * 60 * SECOND_US
        ticks_per_us = catalogue.clocks.rates_hz[self.rows] / SECOND_US
        first_us = catalogue.clocks.moments(self.rows, self.starts).wall_us
        last_us = first_us + np.rint((self.stops - self.starts) / ticks_per_us).astype(np.int64) - 1
        first, last = (
            at_us // HOUR_US * len(marks_us) + np.searchsorted(marks_us, at_us % HOUR_US, side="right")
            for at_us in (first_us, last_us)
        )
        counts = np.where(catalogue.clocks.is_known[self.rows], np.maximum(last - first, 0) + 1, 1)
        owners = np.repeat(np.arange(len(counts)), counts)
        place = np.arange(len(owners)) - np.repeat(np.cumsum(counts) - counts, counts)
        hours, mark = np.divmod(first[owners] + place, len(marks_us))
        ahead_us = hours * HOUR_US + marks_us[mark] - first_us[owners]
        stops = self.starts[owners] + np.ceil(np.round(ahead_us * ticks_per_us[owners], 6)).astype(np.int64)
        stops = np.where(place == counts[owners] - 1, self.stops[owners], stops)
        return Spans(self.rows[owners], np.where(place == 0, self.starts[owners], np.roll(stops, 1)), stops)

    def where(self, catalogue: Catalogue, conditions: Sequence[Condition]) -> "Spans":
        """The parts in which all the conditions hold."""
        spans = self
        # Time comes last, so that only the recordings that are left need a zone.
        for condition in sorted(conditions, key=lambda condition: condition.field in TIME_FIELDS):
            if condition.field in TIME_FIELDS:
                spans = spans.cut(catalogue, condition.minutes)
            spans = spans.take(satisfied(condition, spans.values(catalogue, condition.field)))
        return spans


def satisfied(condition: Condition, values: "np.typing.NDArray[np.generic]") -> Bools:
    """An unknown time is neither inside a range nor outside it."""
    holds = condition.holds(values)
    return holds & (values != "") if condition.field in TIME_FIELDS and condition.value else holds


def _origins(catalogue: Catalogue) -> Ints:
    """Where each recording starts if all are laid end to end, a tick apart."""
    return np.cumsum(catalogue.n_ticks + 1) - catalogue.n_ticks - 1
