"""Matching detected intervals to true ones by their overlap in time."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]

_PAIRS_AT_ONCE = 1_000_000


@dataclass(frozen=True, slots=True)
class Intervals:
    """Stretches of time. Only those with the same `group` number, such as one recording's, can overlap."""

    group: Indices
    start_s: Floats
    end_s: Floats

    def __len__(self) -> int:
        return len(self.group)

    def __getitem__(self, which: Indices | NDArray[np.bool_]) -> "Intervals":
        return Intervals(self.group[which], self.start_s[which], self.end_s[which])

    @property
    def duration_s(self) -> Floats:
        return self.end_s - self.start_s


@dataclass(frozen=True, slots=True)
class Overlaps:
    """Pairs of an interval of one list and an interval of another."""

    first: Indices
    second: Indices
    shared_s: Floats
    iou: Floats


def match_intervals(hits: Intervals, truth: Intervals, *, min_iou: float) -> Indices:
    """For each hit, the index of its true event, or -1.

    `hits` come best first. Each in turn takes the free event that it overlaps most, if their intersection
    over union is at least `min_iou`; of equally good events it takes the first.
    """
    matched, taken = np.full(len(hits), -1, dtype=np.intp), bytearray(len(truth))
    for pairs in find_overlaps(hits, truth):
        close = np.flatnonzero(pairs.iou >= min_iou)
        order = close[np.lexsort((pairs.second[close], -pairs.iou[close], pairs.first[close]))]
        settled = -1
        for hit, event in zip(pairs.first[order].tolist(), pairs.second[order].tolist(), strict=True):
            if hit != settled and not taken[event]:
                matched[hit], taken[event], settled = event, True, hit
    return matched


def covered(first: Intervals, second: Intervals, *, min_iou: float, inside: float = 1.0) -> NDArray[np.bool_]:
    """Which of `first` reach `min_iou` with one of `second`, or have more than the share `inside` within one."""
    found, duration_s = np.zeros(len(first), dtype=bool), first.duration_s
    for pairs in find_overlaps(first, second):
        found[pairs.first[(pairs.iou >= min_iou) | (pairs.shared_s > inside * duration_s[pairs.first])]] = True
    return found


def find_overlaps(first: Intervals, second: Intervals) -> Iterator[Overlaps]:
    """Every pair that touches, and a few near misses, in batches that follow the order of `first`."""
    if not len(first) or not len(second):
        return
    ranges = list(_candidate_ranges(first, second))
    work = np.cumsum(np.sum([counts for _, _, counts in ranges], axis=0))
    cuts = np.searchsorted(work, np.arange(_PAIRS_AT_ONCE, work[-1], _PAIRS_AT_ONCE))
    for start, stop in pairwise(np.unique([0, *cuts, len(first)])):
        batch = np.arange(start, stop)
        left = np.concatenate([np.repeat(batch, counts[batch]) for _, _, counts in ranges])
        right = np.concatenate([members[_expand(lows[batch], counts[batch])] for members, lows, counts in ranges])
        yield _measure(first, second, left, right)


def _candidate_ranges(first: Intervals, second: Intervals) -> Iterator[tuple[Indices, Indices, Indices]]:
    """Members of `second` in time order, and for each of `first` where its candidates start and how many they are.

    Candidates start no earlier than their own length before an interval. Lengths are taken a factor of 16
    at a time, or a single hour-long event would make every short one in that hour a candidate.
    """
    sizes = np.frexp(np.maximum(second.duration_s, 1e-6))[1] // 4
    starts, ends = _keys(first.group, first.start_s), _keys(first.group, first.end_s)
    for size in np.unique(sizes):
        members = np.flatnonzero(sizes == size)
        members = members[np.lexsort((second.start_s[members], second.group[members]))]
        keys = _keys(second.group[members], second.start_s[members])
        lows = np.searchsorted(keys, starts - 1j * second.duration_s[members].max())
        yield members, lows, np.searchsorted(keys, ends, side="right") - lows


def _keys(group: Indices, time_s: Floats) -> NDArray[np.complex128]:
    # NumPy orders complex numbers by real part and then imaginary part, so one search covers all groups.
    return np.asarray(group + 1j * time_s, dtype=np.complex128)


def _expand(lows: Indices, counts: Indices) -> Indices:
    return np.asarray(np.arange(counts.sum()) + np.repeat(lows - (np.cumsum(counts) - counts), counts))


def _measure(first: Intervals, second: Intervals, left: Indices, right: Indices) -> Overlaps:
    one, other = first[left], second[right]
    shared_s = np.maximum(np.minimum(one.end_s, other.end_s) - np.maximum(one.start_s, other.start_s), 0)
    union_s = one.duration_s + other.end_s - other.start_s - shared_s
    # Two points have no union, and agree only if they are the same point.
    iou = np.divide(shared_s, union_s, out=(one.start_s == other.start_s).astype(float), where=union_s > 0)
    return Overlaps(left, right, shared_s, iou)
