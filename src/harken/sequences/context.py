"""Whether the events further back help to predict the next one, in sources that the model has not met."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from harken.core.arrays import Bools, Doubles, Ints
from harken.sequences.measures import permuted
from harken.sequences.resampling import Estimate, resampled
from harken.stats.classes import group_folds

ORDERS = (1, 2, 3)
N_FOLDS = 5
_SHUFFLES = 4
_STRENGTHS = np.append(2.0 ** np.arange(-2, 11), 1e30)
"""How many events of its own a context needs to weigh as much as the shorter one."""


class Step(NamedTuple):
    """What one more event of context adds, in bits an event."""

    gain: Estimate
    over_shuffles: Estimate
    """In shuffled blocks, too, more events tell more of a source's inventory."""

    @property
    def p_value(self) -> float:
        return float(np.maximum(self.gain.p_above_zero, self.over_shuffles.p_above_zero))


def source_folds(sources: Ints, *, rng: Generator) -> Ints:
    return group_folds(sources, np.zeros_like(sources), N_FOLDS, rng=rng)


def context_steps(
    typings: Sequence[Ints], steps: Ints, sources: Ints, folds: Ints, *, rng: Generator, halves: int
) -> list[Step]:
    """For each of `ORDERS`. `typings` has the types for each fold; they and the rest are of the blocks' events.

    The models are fitted again on each half, since chance in the training is much of the uncertainty.
    """
    sources, blocks = np.unique(sources, return_inverse=True)[1], np.cumsum(steps == 0)

    def measured(is_kept: Bools, shuffles: int = 1) -> Doubles:
        rows = is_kept[sources]
        own, *nulls = (
            mean_gains_bits([types[rows][order] for types in typings], steps[rows], sources[rows], folds[rows])
            for order in (np.arange(rows.sum()), *permuted(np.arange(rows.sum()), blocks[rows], shuffles, rng=rng))
        )
        return np.concatenate([own, own - np.mean(nulls, axis=0)])

    values = measured(np.ones(sources.max() + 1, bool), _SHUFFLES)
    estimates = resampled(values, measured, np.bincount(sources), rng=rng, count=halves)
    return [Step(*pair) for pair in zip(estimates[: len(ORDERS)], estimates[len(ORDERS) :], strict=True)]


def mean_gains_bits(typings: Sequence[Ints], steps: Ints, sources: Ints, folds: Ints) -> Doubles:
    """The held-out log likelihood of each order less that of the one below, on the events that both can predict."""
    sums, counts = np.zeros(len(ORDERS)), np.array([(steps >= order).sum() for order in ORDERS])
    if not np.ptp(folds):
        return sums * np.nan
    for fold in np.unique(folds).tolist():
        sums += _gains_bits(typings[fold], steps, sources, folds != fold) @ (folds == fold)
    return np.asarray(sums / np.where(counts, counts, np.nan))


def _gains_bits(types: Ints, steps: Ints, sources: Ints, is_known: Bools) -> Doubles:
    """Each order's chances are drawn towards the lower one's, as far as suits left-out training sources."""
    units = sources if np.ptp(sources[is_known]) else np.cumsum(steps == 0)
    size, contexts, gains = int(types.max()) + 1, np.zeros(len(types), np.int64), np.zeros((len(ORDERS), len(types)))
    chances = (_elsewhere(types, units, is_known) + 0.5) / (_elsewhere(contexts, units, is_known) + size / 2)
    for order, gain in zip(ORDERS, gains, strict=True):
        contexts, at = contexts * size + np.roll(types, order), np.flatnonzero(steps >= order)
        seen, met = (_elsewhere(keys[at], units[at], is_known[at]) for keys in (contexts * size + types, contexts))
        lifts = np.log2((seen / chances[at] + _STRENGTHS[:, None]) / (met + _STRENGTHS[:, None]), dtype=np.float32)
        gain[at] = lifts[::-1][(lifts @ is_known[at])[::-1].argmax()]
        chances = chances * 2**gain
    return gains


def _elsewhere(keys: Ints, units: Ints, is_known: Bools) -> Doubles:
    """For each event, the known events of other units that have its key."""
    codes = _dense(keys)
    own = _dense(codes * (units.max(initial=0) + 1) + units)
    return np.asarray(np.bincount(codes, is_known)[codes] - np.bincount(own, is_known)[own], np.float64)


def _dense(keys: Ints) -> Ints:
    """Few enough to be counted in a table."""
    return keys if keys.max(initial=0) < 32 * len(keys) else np.unique(keys, return_inverse=True)[1]
