"""Coverage and prediction from the events' own measurements, with no clusters in between."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from harken.core.arrays import Doubles, Floats, Ints
from harken.features.neighbours import nearest
from harken.sequences.blocks import Blocks
from harken.sequences.measures import permuted
from harken.sequences.resampling import Estimate, ratio_of

_N_HELD_OUT, _SIZES = 250, np.array([25, 50, 100, 200, 400, 800, 1200])
FEWEST_COVERED = 75
_RIDGE = 10


class Prediction(NamedTuple):
    r2: float
    over_null: Estimate
    p_value: float


def standardised(values: Floats, known: Floats) -> Floats:
    """By the means and spreads of the `known` rows. A column that does not vary becomes 0."""
    means, spreads = known.mean(axis=0, dtype=np.float64), known.std(axis=0, dtype=np.float64)
    return np.asarray((values - means) / np.where(spreads > 1e-6 * np.abs(means), spreads, np.inf), np.float32)


def less_means(values: Floats, groups: Ints) -> Floats:
    counts = np.maximum(np.bincount(groups), 1)
    means = np.column_stack([np.bincount(groups, column) / counts for column in values.T])
    return np.asarray(values - means[groups], np.float32)


def coverage_sizes(n_events: int) -> tuple[int, Ints]:
    """How many events are held out, and the sizes of the reference sets, where the smallest corpus has `n_events`."""
    n_held = min(_N_HELD_OUT, n_events // 3)
    return n_held, np.unique(np.minimum(_SIZES, n_events - n_held))


def coverage_curve(values: Floats, n_held: int, sizes: Ints, *, rng: Generator, draws: int) -> Doubles:
    """For each size, the mean distance per dimension from a held-out event to its nearest in a reference set."""
    gaps = np.zeros(len(sizes))
    for _ in range(draws):
        drawn = values[rng.choice(len(values), n_held + sizes[-1], replace=False)]
        gaps += [nearest(drawn[:n_held], drawn[n_held : n_held + size])[1].mean() for size in sizes]
    return np.asarray(gaps / draws / np.sqrt(values.shape[1]))


def area_under(curve: Doubles, sizes: Ints) -> float:
    """Against the log of the size, over that log's range."""
    return float(np.trapezoid(curve, np.log(sizes)) / np.log(sizes[-1] / sizes[0]))


def predict_next(
    values: Floats, blocks: Blocks, sources: Ints, folds: Ints, strata: Ints, *, rng: Generator, shuffles: int
) -> Prediction:
    """Ridge regression from one event's values to the next's, against events permuted within `strata`.

    All are given for the blocks' events. The scaling and the regression come from the sources of other folds.
    """
    seconds = np.flatnonzero(blocks.steps)
    orders = [np.arange(len(values)), *permuted(np.arange(len(values)), strata, shuffles, rng=rng)]
    errors, totals = np.zeros((2, len(orders), sources.max() + 1))
    for fold in np.unique(folds[seconds]):
        scaled = np.column_stack([standardised(values, values[folds != fold]), np.ones(len(values))])
        train, test = seconds[folds[seconds] != fold], seconds[folds[seconds] == fold]
        for order, error, total in zip(orders, errors, totals, strict=True):
            given, wanted = scaled[order[train - 1]], scaled[order[test], :-1]
            weights = np.linalg.solve(
                given.T @ given + _RIDGE * np.eye(given.shape[1]), given.T @ scaled[order[train], :-1]
            )
            error += np.bincount(
                sources[test], ((wanted - scaled[order[test - 1]] @ weights) ** 2).sum(axis=1), len(error)
            )
            total += np.bincount(sources[test], (wanted**2).sum(axis=1), len(total))
    if not totals.sum(axis=1).all():
        return Prediction(np.nan, Estimate(np.nan), np.nan)
    scores, explained = 1 - errors.sum(axis=1) / totals.sum(axis=1), totals - errors
    null = (explained[1:] / totals[1:].sum(axis=1, keepdims=True)).mean(axis=0) * totals[0].sum()
    return Prediction(
        scores[0], ratio_of(explained[0] - null, totals[0], rng=rng), float(np.mean(scores >= scores[0] - 1e-12))
    )
