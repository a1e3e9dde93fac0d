"""The order of a corpus's events, and the short runs of it that are measured."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.random import Generator

from harken.core.arrays import Bools, Doubles, Ints
from harken.features.ragged import Ragged

BLOCK_EVENTS = 16


@dataclass(frozen=True)
class Blocks:
    """Runs of successive events, each within one sequence."""

    starts: Ints
    lengths: Ints

    def __len__(self) -> int:
        return len(self.starts)

    @cached_property
    def steps(self) -> Ints:
        """For each of `rows`, how many events of its block come before it."""
        return Ragged(self.lengths).steps

    @cached_property
    def rows(self) -> Ints:
        """The events, block after block."""
        return self.starts.repeat(self.lengths) + self.steps

    def count_runs(self, length: int) -> int:
        """Of pairs, triples and so on."""
        return int(np.maximum(self.lengths - length + 1, 0).sum())

    def take(self, which: Bools | Ints) -> Self:
        return type(self)(self.starts[which], self.lengths[which])

    def matched(self, lengths: Ints, *, rng: Generator) -> Self:
        """Spans of exactly those lengths, at most one from each block, in the corpus's order."""
        longest_first = np.argsort(-self.lengths, kind="stable")
        is_free, chosen, wanted = np.ones(len(self), bool), [], np.sort(lengths)[::-1]
        for length in np.unique(wanted)[::-1]:
            able = longest_first[is_free[longest_first] & (self.lengths[longest_first] >= length)]
            chosen.append(rng.choice(able, (wanted == length).sum(), replace=False))
            is_free[chosen[-1]] = False
        hosts = np.concatenate(chosen)
        starts = self.starts[hosts] + rng.integers(self.lengths[hosts] - wanted + 1)
        return type(self)(np.sort(starts), wanted[np.argsort(starts)])


@dataclass(frozen=True)
class Layout:
    """For events in order: those of a sequence follow one another, and no sequence has two sources."""

    sequences: Ints
    sources: Ints
    uncut: "tuple[Layout, Bools] | None" = None
    """What this was cut from, and which of its events were kept."""

    def __len__(self) -> int:
        return len(self.sequences)

    @cached_property
    def whole(self) -> Blocks:
        """A run for each sequence."""
        starts = np.flatnonzero(np.diff(self.sequences, prepend=-1))
        return Blocks(starts, np.diff(starts, append=len(self)))

    @cached_property
    def blocks(self) -> Blocks:
        starts = np.flatnonzero(self.whole.steps % BLOCK_EVENTS == 0)
        return Blocks(starts, np.diff(starts, append=len(self)))

    @cached_property
    def positions(self) -> Doubles:
        """From 0 to 1 through each sequence as it was made. Counted from each gap, a template would pass for order."""
        if self.uncut:
            return self.uncut[0].positions[self.uncut[1]]
        return (self.whole.steps + 0.5) / self.whole.lengths.repeat(self.whole.lengths)

    @property
    def origins(self) -> Ints:
        """The sequences before gaps cut them up."""
        return self.uncut[0].origins[self.uncut[1]] if self.uncut else self.sequences

    def strata(self, n_bins: int) -> Ints:
        """A number for each source and part of a sequence."""
        return self.sources * n_bins + (self.positions * n_bins).astype(np.int64)


def common_lengths(corpora: Sequence[Blocks], most_events: int) -> Ints:
    """The longest blocks that every corpus can match. They are the smallest one's own if the others are rich enough."""
    count = min(map(len, corpora))
    lengths = np.min([np.sort(one.lengths)[::-1][:count] for one in corpora], axis=0)
    kept = min(count, math.ceil(count * most_events / lengths.sum()) + 1)
    lengths = lengths[(2 * np.arange(kept) + 1) * count // (2 * kept)]
    lengths = np.diff(np.minimum(np.cumsum(lengths), most_events), prepend=0)
    return np.asarray(lengths[lengths > 0])
