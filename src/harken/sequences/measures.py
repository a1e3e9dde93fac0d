"""The measures of order, each against a null that keeps all but the order."""

import zlib
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from harken.bands.lanes import kernel
from harken.core.arrays import Doubles, Ints
from harken.sequences.blocks import Blocks
from harken.sequences.entropy import accumulation, gains_bits
from harken.sequences.lz77 import lz_sizes
from harken.sequences.repair import repair_sizes

ORDER = ("dependence_bits", "repair", "lz", "deflate")
PROFILE = ("beta", "gain_bits", *ORDER)
_EVENTS_AT_ONCE = 2**20


class Excess(NamedTuple):
    """The observed order against a null, for each of `ORDER`."""

    values: Doubles
    """The gain less the null's mean, then each size over the null's mean."""
    p_values: Doubles
    """One-sided: more gain, or a smaller size."""
    gain_bits: float


def profile(types: Ints, blocks: Blocks, *, rng: Generator, shuffles: int, strata: Ints | None = None) -> Doubles:
    """Each of `PROFILE`. `types` is of the whole corpus."""
    excess = against_shuffles(types, blocks, rng=rng, shuffles=shuffles, strata=strata)
    return np.array([accumulation(types[blocks.rows], blocks.lengths, rng=rng), excess.gain_bits, *excess.values])


def against_shuffles(
    types: Ints, blocks: Blocks, *, rng: Generator, shuffles: int, strata: Ints | None = None
) -> Excess:
    """The null permutes types within blocks, since across them animals would pass for syntax; or within `strata`."""
    own, steps = np.ascontiguousarray(types[blocks.rows]), blocks.steps
    if not blocks.count_runs(2):
        return Excess(np.full(len(ORDER), np.nan), np.full(len(ORDER), np.nan), np.nan)
    groups = np.cumsum(steps == 0) if strata is None else strata[blocks.rows]
    observed = _measured(own[None], steps)[0]
    if not shuffles:
        return Excess(np.full(len(ORDER), np.nan), np.full(len(ORDER), np.nan), observed[0])
    counts = np.diff([*range(0, shuffles, max(_EVENTS_AT_ONCE // len(own), 1)), shuffles])
    null = np.concatenate([_measured(permuted(own, groups, count, rng=rng), steps) for count in counts])
    # The observed order is one of the possible orders, so p is never zero.
    as_extreme = ((null - observed) * [1, -1, -1, -1] >= -1e-12).sum(axis=0)
    means = null.mean(axis=0)
    return Excess(
        np.append(observed[0] - means[0], observed[1:] / means[1:]), (as_extreme + 1) / (shuffles + 1), observed[0]
    )


def permuted(values: Ints, groups: Ints, count: int, *, rng: Generator) -> Ints:
    """`count` rows, in each of which the values change places at random within their groups."""
    order = np.argsort(groups, kind="stable")
    return _shuffled(
        values, order, np.searchsorted(groups[order], groups[order]), count, rng.integers(2**63, dtype=np.uint64)
    )


def deflate_sizes(orderings: Ints) -> Ints:
    """In bytes, at zlib's level 6. A type is a byte, or two where there are over 256."""
    rows = orderings.astype(np.uint8 if orderings[0].max() < 256 else "<u2")
    return np.array([len(zlib.compress(row.data, 6, wbits=-15)) for row in rows])


def _measured(orderings: Ints, steps: Ints) -> Doubles:
    sizes = repair_sizes(orderings, steps), lz_sizes(orderings, steps), deflate_sizes(orderings)
    return np.column_stack([gains_bits(orderings, steps), *sizes])


@kernel
def _shuffled(values: Ints, order: Ints, firsts: Ints, count: int, state: np.uint64) -> Ints:
    """Fisher and Yates's, from the inside out. SplitMix64 draws several times as fast as a Generator in here."""
    out = np.empty((count, len(values)), np.int64)
    for row in out:
        for step, at in enumerate(order):
            state += np.uint64(0x9E3779B97F4A7C15)
            bits = (state ^ state >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
            bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
            other = order[firsts[step] + (np.int64(bits >> np.uint64(32)) * (step - firsts[step] + 1) >> 32)]
            row[at] = row[other]
            row[other] = values[at]
    return out
