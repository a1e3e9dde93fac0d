"""Folds of whole groups, and how well detections agree with tags in them."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from harken.core.arrays import Bools, Doubles, Ints
from harken.stats.matching import Intervals, find_overlaps, match_intervals

MIN_IOU = 0.3
_MOSTLY = 0.5


def assign_folds(has_class: Bools, n_folds: int, *, rng: np.random.Generator) -> Ints:
    """The fold of each group. Those that have the class are dealt out first, so that every fold gets its share."""
    if n_folds >= len(has_class):
        return np.arange(len(has_class))
    return np.asarray(np.lexsort((rng.random(len(has_class)), ~has_class)).argsort() % n_folds)


class Tally(NamedTuple):
    """Seconds that were scored, wrongly claimed, wrongly left and rightly claimed; then events."""

    scored_s: float
    false_s: float
    missed_s: float
    found_s: float
    false: int
    missed: int
    found: int

    @classmethod
    def total(cls, parts: Iterable[Self]) -> Self:
        return cls(*map(sum, zip(*parts, strict=True)))

    @property
    def accuracy(self) -> float:
        return 1 - _share(self.false_s + self.missed_s, self.scored_s)

    @property
    def larger_class(self) -> float:
        """The accuracy of always giving the same answer."""
        share = _share(self.found_s + self.missed_s, self.scored_s)
        return max(share, 1 - share)

    @property
    def frame_f1(self) -> float:
        return _share(2 * self.found_s, 2 * self.found_s + self.false_s + self.missed_s)

    @property
    def f1(self) -> float:
        return _share(2 * self.found, 2 * self.found + self.false + self.missed)

    @property
    def precision(self) -> float:
        return _share(self.found, self.found + self.false)

    @property
    def recall(self) -> float:
        return _share(self.found, self.found + self.missed)


def _share(part: float, whole: float) -> float:
    return part / whole if whole else math.nan


class Cover:
    """The time that some intervals cover, each moment once."""

    def __init__(self, intervals: Intervals) -> None:
        # Complex numbers are ordered by real part and then imaginary part, so one sort serves all groups.
        starts, ends = (intervals.group + 1j * times_s for times_s in (intervals.start_s, intervals.end_s))
        order = np.argsort(starts)
        starts, reach = np.append(-1, starts[order]), np.maximum.accumulate(np.append(-1, ends[order]))
        firsts = np.flatnonzero(np.append(True, starts[1:] > reach[:-1]))
        self._starts, self._ends = starts[firsts], reach[np.append(firsts[1:] - 1, -1)]
        self._running_s = np.cumsum(self._ends.imag - self._starts.imag)

    @property
    def intervals(self) -> Intervals:
        return Intervals(self._starts.real[1:].astype(np.intp), self._starts.imag[1:], self._ends.imag[1:])

    @property
    def total_s(self) -> float:
        return float(self._running_s[-1])

    def within_s(self, intervals: Intervals) -> Doubles:
        """How much of each is covered."""
        return self._until_s(intervals.group, intervals.end_s) - self._until_s(intervals.group, intervals.start_s)

    def _until_s(self, groups: Ints, times_s: Doubles) -> Doubles:
        last = np.searchsorted(self._starts, groups + 1j * times_s, side="right") - 1
        to_come_s = np.maximum(self._ends.imag[last] - times_s, 0) * (self._ends.real[last] == groups)
        return np.asarray(self._running_s[last] - to_come_s)


def stacked(parts: Iterable[Intervals]) -> Intervals:
    return Intervals(*map(np.concatenate, zip(*((one.group, one.start_s, one.end_s) for one in parts), strict=True)))


def clipped(intervals: Intervals, windows: Intervals) -> Intervals:
    """The parts that lie in the windows."""
    parts = [intervals[np.empty(0, np.intp)]]
    for pairs in find_overlaps(intervals, windows):
        own, frame = intervals[pairs.first[pairs.shared_s > 0]], windows[pairs.second[pairs.shared_s > 0]]
        parts.append(Intervals(own.group, np.maximum(own.start_s, frame.start_s), np.minimum(own.end_s, frame.end_s)))
    return stacked(parts)


@dataclass(frozen=True)
class Truth:
    """Only `present` and `absent` time is scored. If the tags are complete, `absent` is all the rest that is known."""

    present: Intervals
    absent: Intervals
    is_complete: bool

    def within(self, windows: Intervals) -> "Truth":
        return Truth(clipped(self.present, windows), clipped(self.absent, windows), self.is_complete)

    @cached_property
    def _covers(self) -> tuple[Cover, Cover]:
        return Cover(self.present), Cover(stacked([self.present, self.absent]))

    def tally(self, hits: Intervals) -> Tally:
        """`hits` come best first. Time is counted exactly, as if frames were infinitely short."""
        (present, scored), claimed = self._covers, Cover(hits)
        found_s, claimed_s = (float(cover.within_s(claimed.intervals).sum()) for cover in (present, scored))
        if self.is_complete:
            is_right = match_intervals(hits, self.present, min_iou=MIN_IOU) >= 0
            found, false = is_right.sum(), (~is_right & (scored.within_s(hits) >= _MOSTLY * hits.duration_s)).sum()
        else:  # A tag may be an excerpt, so each is one event, and is claimed if most of it is.
            clear = self.absent[present.within_s(self.absent) < _MOSTLY * self.absent.duration_s]
            found, false = (
                (claimed.within_s(tags) >= _MOSTLY * tags.duration_s).sum() for tags in (self.present, clear)
            )
        seconds = scored.total_s, claimed_s - found_s, present.total_s - found_s, found_s
        return Tally(*seconds, int(false), len(self.present) - int(found), int(found))
