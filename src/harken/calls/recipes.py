"""Choosing the layer, the methods and their calibration, by holding out groups of the training calls."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, ndtri

from harken.calls.classifier import PRIOR, Fitted, Recipe, top_odds
from harken.calls.learners import LEARNERS
from harken.core.arrays import Bools, Doubles, Floats, Ints
from harken.stats.classes import group_folds

_N_FOLDS = 4
_MOST_EVENTS, _MOST_SVM_WORK = 3000, 20_000
_FALSE_STRANGERS = (0.04, 0.01)
_LEAST_SHARE = 0.1
"""Of the heaviest method's weight. A lighter one is not worth running."""
_CAUTION = 0.5


class Trial(NamedTuple):
    """Of the held-out calls whose class was among those trained on."""

    scores: Floats
    """Of shape (methods, calls, classes)."""
    is_seen: Bools
    classes: Ints
    strangeness: Floats


def methods_for(classes: Ints, method: str | None) -> list[str]:
    """The one that was named, or all that are quick enough for these calls."""
    is_slow = {"svm": len(classes) * (classes.max() + 1) > _MOST_SVM_WORK, "ls-svm": len(classes) > _MOST_EVENTS}
    return [method] if method else [*(name for name in LEARNERS if not is_slow.get(name)), PRIOR]


def choose_recipe(
    vectors: Floats, classes: Ints, groups: Ints, methods: Sequence[str], *, rng: np.random.Generator
) -> Recipe:
    """`vectors` has the shape (calls, layers, width). Several `methods` end with `PRIOR`, and are blended."""
    rows = sample_by_class(classes, rng)
    vectors, classes, folds = vectors[rows], classes[rows], _folds(groups[rows], classes[rows], rng)
    layers = range(vectors.shape[1])
    layer = (
        min(layers, key=lambda at: blend_of(_trial(vectors[:, at], classes, folds, ["lda"]))[1]) if layers[1:] else 0
    )
    trial = _trial(vectors[:, layer], classes, folds, methods)
    if not len(trial.classes):  # No class has two calls: nothing can be known of how sure to be.
        return Recipe(layer, {methods[0]: 1e-3})
    weights, _ = blend_of(trial)
    if len(methods) > 1:
        sizes = (weights * _spreads(trial))[:-1]
        kept = np.append(sizes > _LEAST_SHARE * sizes.max(), True)
        methods, trial = np.array(methods)[kept].tolist(), trial._replace(scores=trial.scores[kept])
        weights, _ = blend_of(trial)
    named = dict(zip(methods, weights.tolist(), strict=True))
    return Recipe(
        layer, named, calibration_of(trial, weights), 1 - 1 / (len(trial.classes) + 2), _limits(trial.strangeness)
    )


def sample_by_class(classes: Ints, rng: np.random.Generator) -> Ints:
    """In proportion, but with some of every class."""
    order = rng.permutation(len(classes))
    order = order[np.argsort(classes[order], kind="stable")]
    counts, ranks = np.bincount(classes), np.arange(len(order)) - np.searchsorted(classes[order], classes[order])
    return np.sort(order[ranks < np.maximum(counts * _MOST_EVENTS / len(classes), 8)[classes[order]]])


def _folds(groups: Ints, classes: Ints, rng: np.random.Generator) -> Ints:
    """Of single calls where whole groups leave nothing to test on."""
    folds = group_folds(groups, classes, _N_FOLDS, rng=rng)
    n_folds_of_class = np.bincount(np.unique(classes * _N_FOLDS + folds) // _N_FOLDS)
    return (
        folds if (n_folds_of_class > 1).sum() > 1 else group_folds(np.arange(len(classes)), classes, _N_FOLDS, rng=rng)
    )


def _trial(vectors: Floats, classes: Ints, folds: Ints, methods: Sequence[str]) -> Trial:
    scores = np.zeros((len(methods), len(classes), classes.max() + 1), np.float32)
    is_seen, strangeness = np.zeros(scores.shape[1:], bool), np.zeros((len(classes), 2), np.float32)
    for is_test in (folds == fold for fold in np.unique(folds) if np.ptp(folds)):
        fitted = Fitted.of(vectors[~is_test], classes[~is_test], methods)
        new, cells = fitted.space.place(vectors[is_test]), np.ix_(is_test, fitted.seen)
        is_seen[cells], strangeness[is_test] = True, fitted.strangeness(new)[0]
        for table, name in zip(scores, methods, strict=True):
            own = fitted.scores(name, new)
            table[cells] = own - own.mean(axis=1, keepdims=True)
    is_fair = is_seen[np.arange(len(classes)), classes]
    return Trial(scores[:, is_fair], is_seen[is_fair], classes[is_fair], strangeness[is_fair])


def _spreads(trial: Trial) -> Doubles:
    """With a least one, or scores that happened not to vary would get weights without bound."""
    spreads = np.sqrt((trial.scores**2).sum(axis=(1, 2)) / max(trial.is_seen.sum(), 1))
    return np.asarray(np.maximum(spreads, 1 / (1 + len(trial.classes))), np.float64)


def blend_of(trial: Trial) -> tuple[Doubles, float]:
    """The weights, none negative, that make the true classes likeliest; and their loss.

    A small penalty keeps them finite where no call was mistaken, so that a few calls never yield certainty.
    """
    spreads, rows = _spreads(trial), np.arange(len(trial.classes))
    scores, barred = trial.scores / spreads[:, None, None], np.where(trial.is_seen, 0, -1e30)
    true = scores[:, rows, trial.classes].sum(axis=1)

    def loss(weights: Doubles) -> tuple[float, Doubles]:
        logs = log_softmax(np.tensordot(weights, scores, 1) + barred, axis=1)
        slope = np.tensordot(scores, np.exp(logs), 2) - true
        return _CAUTION * weights @ weights / 2 - logs[rows, trial.classes].sum(), _CAUTION * weights + slope

    best = minimize(loss, np.full(len(scores), 0.3), jac=True, bounds=[(1e-3, None)] * len(scores))
    return best.x / spreads, float(best.fun)


def calibration_of(trial: Trial, weights: Doubles) -> tuple[float, float]:
    """Platt's, drawn towards leaving the odds as they are."""
    odds = np.where(trial.is_seen, np.tensordot(weights, trial.scores, 1), -np.inf)
    tops, signs = top_odds(odds).astype(np.float64), np.where(odds.argmax(axis=1) == trial.classes, 1, -1)

    def loss(line: Doubles) -> float:
        return float(np.logaddexp(0, -signs * np.polyval(line, tops)).sum() + 2 * ((line - (1, 0)) ** 2).sum())

    slope, offset = minimize(loss, (1, 0), bounds=[(0.1, None), (None, None)]).x.tolist()
    return slope, offset


def _limits(strangeness: Floats) -> tuple[float, float]:
    """What few held-out calls of known classes exceed. A tail is extrapolated, as a small sample holds none of it."""
    shares = 1 - np.array(_FALSE_STRANGERS)
    seen = np.quantile(strangeness, shares, axis=0, method="higher").diagonal()
    logs = np.log(strangeness + 1e-6)
    expected = np.exp(logs.mean(axis=0) + logs.std(axis=0) * ndtri(shares) * (1 + 4 / len(logs)))
    first, second = np.where(len(logs) * (1 - shares) < 2, np.maximum(seen, expected), seen).tolist()
    return first, second
