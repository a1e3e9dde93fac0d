"""How much of the sounds and of the types is only a matter of their source."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.sparse import csr_array

from harken.core.arrays import Floats, Ints
from harken.sequences.continuous import less_means
from harken.sequences.measures import permuted


class Association(NamedTuple):
    value: float
    chance: float
    """Its mean under the null."""
    p_value: float


def share_between(values: Floats, groups: Ints) -> float:
    """R squared: the share of the sum of squares that lies between the groups. PERMANOVA's, for Euclidean distances."""
    centred, counts = values - values.mean(axis=0), np.bincount(groups)
    sums = csr_array((np.ones(len(groups)), (groups, np.arange(len(groups))))) @ centred
    total = float((centred.astype(np.float64) ** 2).sum())
    return float((sums**2).sum(axis=1) @ (1 / np.maximum(counts, 1)) / total) if total else np.nan


def cramers_v(first: Ints, second: Ints) -> float:
    rows, columns = np.bincount(first), np.bincount(second)
    cells, counts = np.unique(first * len(columns) + second, return_counts=True)
    excess = (counts**2 / (rows[cells // len(columns)] * columns[cells % len(columns)])).sum() - 1
    fewer = min(np.count_nonzero(rows), np.count_nonzero(columns))
    return float(np.sqrt(max(excess, 0) / (fewer - 1))) if fewer > 1 else np.nan


def across_sources(
    statistic: Callable[[Ints], float], sources: Ints, units: Ints, *, rng: Generator, shuffles: int
) -> Association:
    """The null deals whole `units` to the sources anew, since events in a row resemble each other."""
    _, firsts, members = np.unique(units, return_index=True, return_inverse=True)
    return _tested(statistic(sources), [statistic(rng.permutation(sources[firsts])[members]) for _ in range(shuffles)])


def within_sources(values: Floats, types: Ints, sources: Ints, *, rng: Generator, shuffles: int) -> Association:
    """Whether types differ in sound within a source. The null permutes them within each."""
    centred = less_means(values, sources)
    null = [share_between(centred, one) for one in permuted(types, sources, shuffles, rng=rng)]
    return _tested(share_between(centred, types), null)


def _tested(value: float, null: list[float]) -> Association:
    p_value = (np.sum(np.array(null) >= value - 1e-9) + 1) / (len(null) + 1)
    return Association(value, float(np.mean(null)), np.nan if np.isnan(value) else float(p_value))
