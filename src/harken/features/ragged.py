"""The frames of many sounds in one array, so that NumPy works on them all at once."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from harken.core.arrays import Floats, Ints


@dataclass(frozen=True)
class Ragged:
    """Which rows belong to which sound. Each has at least one."""

    counts: Ints

    @cached_property
    def starts(self) -> Ints:
        return np.cumsum(self.counts) - self.counts

    @cached_property
    def steps(self) -> Ints:
        """Each row's place within its sound."""
        return np.arange(self.counts.sum()) - self.starts.repeat(self.counts)

    def rows_from(self, firsts: Ints) -> Ints:
        """The rows in another array, in which each sound begins at its one of `firsts`."""
        return self.steps + firsts.repeat(self.counts)

    def spread(self, per_sound: Floats) -> Floats:
        return per_sound.repeat(self.counts, axis=0)

    def sums(self, values: Floats) -> Floats:
        return np.add.reduceat(values, self.starts)

    def peaks(self, values: Floats) -> Floats:
        return np.maximum.reduceat(values, self.starts)

    def shares(self, weights: Floats) -> Floats:
        return weights / self.spread(self.sums(weights))

    def means(self, weights: Floats, values: Floats) -> Floats:
        """Of shape (sounds, weightings, columns). Each column of `weights` adds up to 1 within a sound."""
        edges = zip(self.starts.tolist(), (self.starts + self.counts).tolist(), strict=True)
        return np.stack([weights[start:stop].T @ values[start:stop] for start, stop in edges])

    def changes(self, values: Floats) -> Floats:
        """From the row before, and 0 in a sound's first."""
        changes = np.empty_like(values)
        np.subtract(values[1:], values[:-1], out=changes[1:])
        changes[self.starts] = 0
        return changes

    def smoothed(self, values: Floats) -> Floats:
        """Over each sound's rows, by 1, 2, 1."""
        quarters = self.changes(values) * 0.25
        smooth = values - quarters
        smooth[:-1] += quarters[1:]
        return smooth

    def halved(self) -> tuple[Self, Ints]:
        """Every other row of each sound, and which those are."""
        return type(self)((self.counts + 1) // 2), np.flatnonzero(self.steps % 2 == 0)
