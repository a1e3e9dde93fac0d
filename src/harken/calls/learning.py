"""Whether a model beats chance on recordings that it never met, and how that changes as labels are added."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv

from harken.core.arrays import Bools, Ints
from harken.stats.classes import group_folds

_N_FOLDS, _N_SIZES = 4, 5
_DRAWN_LABELS = 120
"""Few labels give a ragged curve and are quick to fit, so they are drawn more often."""

Predict = Callable[[Ints, Ints], Ints]
"""From the rows to learn from and the rows to judge, the classes of the latter."""


class Score(NamedTuple):
    """The share that is right, averaged over the classes, so that always naming the commonest is only chance."""

    labels: int
    right: float
    low: float
    high: float
    """With `low`, the 90% interval."""
    chance: float

    @property
    def beats_chance(self) -> bool:
        return self.low > self.chance


def are_testable(classes: Ints, groups: Ints) -> Bools:
    """A class that only one group has cannot be both learned and held out."""
    return np.asarray(np.bincount(np.unique([classes, groups], axis=1)[0])[classes] > 1)


def score_of(rights: "np.typing.ArrayLike", classes: Ints, groups: Ints, *, labels: int) -> Score:
    """All of a class's rows in one group count as one trial, since they share a room and a moment."""
    cells, members = np.unique([classes, groups], axis=1, return_inverse=True)
    shares = np.bincount(members, np.asarray(rights, float)) / np.bincount(members)
    own = np.unique(cells[0], return_inverse=True)[1]
    n_trials = np.bincount(own)
    right = float(np.mean(np.bincount(own, shares) / n_trials))
    # Clopper and Pearson's, at the number of trials that the mean over unequal classes is worth.
    count = len(n_trials) ** 2 / np.sum(1 / n_trials)
    low = betaincinv(count * right, count * (1 - right) + 1, 0.05) if right > 0 else 0
    high = betaincinv(count * right + 1, count * (1 - right), 0.95) if right < 1 else 1
    return Score(labels, right, float(low), float(high), 1 / len(n_trials))


def learning_curve(
    predict: Predict, classes: Ints, groups: Ints, *, seed: int, fewest: int = 0, most_draws: int = 3
) -> list[Score]:
    """Scores on the same held-out groups, from more and more of the other labels. It needs two testable classes."""
    is_tested = are_testable(classes, groups) if len(classes) else np.zeros(0, bool)
    if len(np.unique(classes[is_tested])) < 2:
        return []
    n_classes, n_folds = len(np.unique(classes)), min(_N_FOLDS, len(np.unique(groups)))
    most = round(len(classes) * (1 - 1 / n_folds))
    sizes = np.unique(np.geomspace(min(max(2 * n_classes, fewest), most), most, _N_SIZES).round()).astype(int).tolist()
    rng, rights = np.random.default_rng(seed), np.zeros((len(sizes), len(classes)))
    folds, n_draws = group_folds(groups, classes, n_folds, rng=rng), min(_DRAWN_LABELS // len(classes) + 1, most_draws)
    for fold in range(n_folds):
        known, tested = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
        for right, size in zip(rights, sizes, strict=True):
            draws = [known] if size == most else [_shuffled(known, classes, rng)[:size] for _ in range(n_draws)]
            right[tested] = np.mean([predict(rows, tested) == classes[tested] for rows in draws], axis=0)
    return [
        score_of(right[is_tested], classes[is_tested], groups[is_tested], labels=size)
        for right, size in zip(rights, sizes, strict=True)
    ]


def _shuffled(rows: Ints, classes: Ints, rng: np.random.Generator) -> Ints:
    """With one of each class first."""
    rows = rng.permutation(rows)
    is_first = np.isin(np.arange(len(rows)), np.unique(classes[rows], return_index=True)[1])
    return np.concatenate([rows[is_first], rows[~is_first]])
