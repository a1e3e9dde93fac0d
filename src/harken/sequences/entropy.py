"""How fast new types appear, and how much one event tells of the next."""

import math

import numpy as np
from numpy.random import Generator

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
    return (_worth_sums(orderings, seconds, worths) + math.log(len(seconds)) - 0.5 / len(seconds)) / math.log(2)


@kernel
def _worth_sums(orderings: Ints, seconds: Ints, worths: Doubles) -> Doubles:
    """Over the cells of the current and the next type, less over those of the pairs."""
    size, out = orderings[0].max() + 1, np.zeros(len(orderings))
    cells, currents, nexts = np.zeros(size * size, np.int32), np.zeros(size, np.int32), np.zeros(size, np.int32)
    for row, types in enumerate(orderings):
        for at in seconds:
            cells[types[at - 1] * size + types[at]] += 1
        if size * size < len(seconds):
            for current in range(size):
                for following in range(size):
                    out[row] -= worths[_take(cells, currents, nexts, current, following)]
        else:
            for at in seconds:
                out[row] -= worths[_take(cells, currents, nexts, types[at - 1], types[at])]
        for one in range(size):
            out[row] += worths[currents[one]] + worths[nexts[one]]
            currents[one] = nexts[one] = 0
    return out


@inner
def _take(cells: Ints, currents: Ints, nexts: Ints, current: int, following: int) -> int:
    """Empty a cell into the margins."""
    count: int = cells[current * len(nexts) + following]
    cells[current * len(nexts) + following] = 0
    currents[current] += count
    nexts[following] += count
    return count
