"""The profile of some sources' blocks, and of many matched draws."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from harken.core.arrays import Bools, Doubles, Ints
from harken.sequences.blocks import Blocks
from harken.sequences.measures import PROFILE, profile
from harken.sequences.resampling import Estimate, resampled

HALF_SHUFFLES = 10


def of_sources(
    types: Ints,
    blocks: Blocks,
    is_kept: Bools,
    *,
    rng: Generator,
    shuffles: int = HALF_SHUFFLES,
    strata: Ints | None = None,
) -> Doubles:
    """`is_kept` is by event."""
    kept = blocks.take(is_kept[blocks.starts])
    return (
        profile(types, kept, rng=rng, shuffles=shuffles, strata=strata) if len(kept) else np.full(len(PROFILE), np.nan)
    )


def with_intervals(
    values: Doubles,
    types: Ints,
    blocks: Blocks,
    sources: Ints,
    *,
    rng: Generator,
    halves: int,
    shuffles: int = HALF_SHUFFLES,
    strata: Ints | None = None,
) -> list[Estimate]:
    """For the `values` of the blocks' profile."""
    present, sizes = np.unique(sources[blocks.rows], return_counts=True)

    def measured(some: Bools) -> Doubles:
        return of_sources(types, blocks, np.isin(sources, present[some]), rng=rng, shuffles=shuffles, strata=strata)

    return resampled(values, measured, sizes, rng=rng, count=halves)


def over_draws(types: Ints, draws: Sequence[Blocks], *, rng: Generator, shuffles: int) -> Doubles:
    return np.array([profile(types, blocks, rng=rng, shuffles=shuffles) for blocks in draws])
