"""How fast new types appear, and how much one event tells of the next."""

import math

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from harken.bands.lanes import inner, kernel
from harken.core.arrays import Doubles, Ints

MOST_TYPES = 4096
_ORDERS = 100


def accumulation(types: Ints, lengths: Ints, *, rng: Generator) -> float:
    """Beta: the slope of log types seen on log events seen at the ends of blocks, over random orders of the blocks."""
    if len(lengths) < 3:
        return math.nan
    orders = rng.permuted(np.tile(np.arange(len(lengths)), (_ORDERS, 1)), axis=1)
    events = np.log(np.cumsum(lengths[orders], axis=1))
    events -= events.mean(axis=1, keepdims=True)
    seen = np.log(_types_seen(types, np.cumsum(lengths) - lengths, lengths, orders))
    return float(np.mean((events * seen).sum(axis=1) / (events**2).sum(axis=1)))


@kernel
def _types_seen(types: Ints, starts: Ints, lengths: Ints, orders: Ints) -> Ints:
    out, met_in = np.empty(orders.shape, np.int64), np.full(types.max() + 1, -1)
    for turn in range(len(orders)):
        count = 0
        for step, block in enumerate(orders[turn]):
            for at in range(starts[block], starts[block] + lengths[block] if count < len(met_in) else 0):
                count += met_in[types[at]] != turn
                met_in[types[at]] = turn
            out[turn, step] = count
    return out


def gains_bits(orderings: Ints, steps: Ints) -> Doubles:
    """For each row of types: H(next) - H(next | current) inside blocks, with Miller and Madow's terms."""
    if not len(seconds := np.flatnonzero(steps)):
        return np.full(len(orderings), np.nan)
    counts = np.arange(len(seconds) + 1)
    # Each occupied cell adds its part of the entropy and of the correction.
    worths = (0.5 * (counts > 0) - counts * np.log(np.maximum(counts, 1))) / len(seconds)
    return (
        _worth_sums(orderings, seconds.astype(np.uint32), worths) + math.log(len(seconds)) - 0.5 / len(seconds)
    ) / math.log(2)


@kernel
def _worth_sums(orderings: Ints, seconds: NDArray[np.uint32], worths: Doubles) -> Doubles:
    """Over the cells of the current and the next type, less over those of the pairs."""
    size, out = orderings[0].max() + 1, np.zeros(len(orderings))
    cells, margins = np.zeros((size, size), np.uint32), np.zeros((2, size), np.uint32)
    for row, types in enumerate(orderings):
        total = 0.0
        for at in seconds:  # Unsigned, an index needs no check for a count from the end.
            cells[np.uint32(types[np.uint32(at - 1)]), np.uint32(types[at])] += 1
        if cells.size < len(seconds):
            for current in range(size):
                total -= _take_row(cells[current], margins, current, worths)
        else:
            for at in seconds:
                count, cells[types[at - 1], types[at]] = cells[types[at - 1], types[at]], 0
                margins[0, types[at - 1]] += count
                margins[1, types[at]] += count
                total -= worths[count]
        for one in range(size):
            total += worths[margins[0, one]] + worths[margins[1, one]]
        out[row], margins[:] = total, 0
    return out


@inner
def _take_row(cells: NDArray[np.uint32], margins: NDArray[np.uint32], current: int, worths: Doubles) -> float:
    """Empty one type's cells into the margins. Returns their worth."""
    total, n_pairs = 0.0, 0
    for following in range(len(cells)):
        total, n_pairs = total + worths[cells[following]], n_pairs + cells[following]
        margins[1, following] += cells[following]
        cells[following] = 0
    margins[0, current] = n_pairs
    return total
