"""The context of a bout from several senses, any of which may be missing.

Each sense has a classifier of its own. One that beats chance on held-out groups gets a say, and the says are added as
log odds, with weights and a calibration for each set of senses that a bout can have.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypedDict

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, stdtrit

from harken.calls.classifier import Fitted, top_odds
from harken.calls.recipes import Trial, blend_of, calibration_of, methods_for, sample_by_class
from harken.core.arrays import Bools, Doubles, Floats, Ints
from harken.stats.classes import group_folds, share_interval

Senses = Mapping[str, NDArray[Any]]
"""By name, a row for each bout, with NaN where the bout lacks that sense."""

LEAST_BOUTS, LEAST_GROUPS, LEAST_CONFIDENCE = 10, 4, 0.6
_METHODS = ("lda", "ls-svm")
_N_FOLDS, _MOST_WIDTH, _HARMONICS = 5, 384, 3
_LEVEL, _WIDENING = 0.01, np.sqrt(2)
"""Each pair of groups meets twice, once on either side of a split, which doubles the variance of a held-out score."""


class Judged(NamedTuple):
    classes: NDArray[Any]
    confidences: Floats
    can_tell: Bools


class Row(TypedDict):
    senses: str
    bouts: int
    accuracy: float
    low: float
    high: float
    chance: float
    told: float
    accuracy_told: float | None
    adds: float | None
    """In a row without one sense: the accuracy that it adds to the others."""
    adds_low: float | None
    adds_high: float | None


def time_of_day(hours: NDArray[Any]) -> Floats:
    """Points on circles, so that 23:59 lies beside 00:01, and a context can have two times a day. NaN stays NaN."""
    angles = np.outer(hours, np.arange(1, _HARMONICS + 1)) * (2 * np.pi / 24)
    return np.hstack([np.cos(angles), np.sin(angles)], dtype=np.float32)


class _Sense(NamedTuple):
    fitted: Fitted
    held_out: Floats
    """The scores of the tried bouts, of shape (methods, bouts, classes)."""
    is_there: Bools


@dataclass(frozen=True)
class ContextModel:
    names: NDArray[Any]
    prior: Floats
    tried: Ints
    """The classes of the bouts that were held out."""
    useful: Mapping[str, _Sense]
    """The senses that beat chance."""
    doubt: str | None
    """Why it can tell nothing, if that is so."""
    _fusions: dict[tuple[str, ...], tuple[Doubles, tuple[float, float], int]] = field(default_factory=dict)

    def judge(self, senses: Senses) -> Judged:
        """Where it cannot tell, the class is still its best guess."""
        n_bouts, named = len(next(iter(senses.values()))), [name for name in self.useful if name in senses]
        odds = np.tile(self.prior, (n_bouts, 1))
        confidences = np.full(n_bouts, np.exp(self.prior.max()), np.float32)
        patterns = sum((_is_there(senses[name]) << at for at, name in enumerate(named)), np.zeros(n_bouts, np.int64))
        for pattern in np.unique(patterns[patterns > 0]).tolist():
            present = tuple(name for at, name in enumerate(named) if pattern >> at & 1)
            rows = patterns == pattern
            odds[rows], confidences[rows] = self._fused({name: senses[name][rows] for name in present})
        return Judged(self.names[odds.argmax(axis=1)], confidences, (patterns > 0) & (confidences >= LEAST_CONFIDENCE))

    def _fused(self, senses: Senses) -> tuple[Floats, Floats]:
        weights, line, n_tried = self._fusion(tuple(senses))
        scores = [_scores(self.useful[name].fitted, _narrow(rows), len(self.names)) for name, rows in senses.items()]
        odds = np.tensordot(weights, self._with_prior(scores), 1).astype(np.float32)
        return odds, np.minimum(expit(np.polyval(line, top_odds(odds))), 1 - 1 / (n_tried + 2))

    def _fusion(self, present: tuple[str, ...]) -> tuple[Doubles, tuple[float, float], int]:
        """Senses that say the same share a weight, so each needs a larger one where the other is missing."""
        if present not in self._fusions:
            own = [self.useful[name] for name in present]
            rows = np.any([sense.is_there for sense in own], axis=0)
            scores = self._with_prior([sense.held_out[:, rows] for sense in own])
            trial = Trial(scores, np.ones(scores.shape[1:], bool), self.tried[rows], np.empty(0, np.float32))
            weights, _ = blend_of(trial)
            self._fusions[present] = weights, calibration_of(trial, weights), int(rows.sum())
        return self._fusions[present]

    def _with_prior(self, scores: list[Floats]) -> Floats:
        return np.concatenate([*scores, np.broadcast_to(self.prior - self.prior.mean(), scores[0][:1].shape)])


def fit_contexts(senses: Senses, classes: NDArray[Any], groups: NDArray[Any], *, seed: int) -> ContextModel:
    """From one labelled bout or more. Those of one group, such as a video, are never on both sides of a split."""
    rng = np.random.default_rng([seed, 0])
    names, own, counts = np.unique(classes, return_inverse=True, return_counts=True)
    prior, groups = np.log(counts / len(own), dtype=np.float32), np.unique(groups, return_inverse=True)[1]
    if doubt := _too_few(own, groups):
        return ContextModel(names, prior, own, {}, doubt)
    rows, useful = sample_by_class(own, rng), {}
    for name, vectors in senses.items():
        is_there = _is_there(vectors)
        tried = rows[is_there[rows]]
        if _too_few(own[tried], groups[tried]):
            continue
        scores = np.zeros((len(_METHODS), len(rows), len(names)), np.float32)
        scores[:, is_there[rows]] = held = _held_out(
            _narrow(vectors[tried]), own[tried], groups[tried], len(names), seed
        )
        if _beats_chance(held, own[tried], groups[tried]):
            known = np.flatnonzero(is_there) if "ls-svm" in methods_for(own[is_there], None) else tried
            useful[name] = _Sense(Fitted.of(_narrow(vectors[known]), own[known], _METHODS), scores, is_there[rows])
    doubt = None if useful else "Nothing tells the contexts apart better than chance on held-out groups."
    return ContextModel(names, prior, own[rows], useful, doubt)


def _too_few(classes: Ints, groups: Ints) -> str | None:
    if len(classes) < LEAST_BOUTS or len(np.unique(groups)) < LEAST_GROUPS:
        return f"Telling contexts takes at least {LEAST_BOUTS} labelled bouts from {LEAST_GROUPS} groups."
    if (np.bincount(np.unique([classes, groups], axis=1)[0]) > 1).sum() < 2:
        return "Telling contexts takes two contexts that are each labelled in two groups or more."
    return None


def _is_there(vectors: NDArray[Any]) -> Bools:
    return np.asarray(np.isfinite(vectors).all(axis=1) & (vectors.shape[1] > 0))


def _narrow(vectors: NDArray[Any]) -> Floats:
    """A fit's time grows as the cube of the width, and a fixed random projection keeps distances."""
    own = np.asarray(vectors, np.float32)
    if own.shape[1] <= _MOST_WIDTH:
        return own
    return own @ np.random.default_rng(0).standard_normal((own.shape[1], _MOST_WIDTH), np.float32)


def _scores(fitted: Fitted, vectors: Floats, n_classes: int) -> Floats:
    """About 0, which is also what a class gets that was never met with this sense."""
    scores, points = np.zeros((len(_METHODS), len(vectors), n_classes), np.float32), fitted.space.place(vectors)
    for table, method in zip(scores, _METHODS, strict=True):
        own = fitted.scores(method, points)
        table[:, fitted.seen] = own - own.mean(axis=1, keepdims=True)
    return scores


def _held_out(vectors: Floats, classes: Ints, groups: Ints, n_classes: int, seed: int) -> Floats:
    folds = group_folds(groups, classes, _N_FOLDS, rng=np.random.default_rng([seed, 1]))
    scores = np.zeros((len(_METHODS), len(classes), n_classes), np.float32)
    for is_test in (folds == fold for fold in np.unique(folds)):
        fitted = Fitted.of(vectors[~is_test], classes[~is_test], _METHODS)
        scores[:, is_test] = _scores(fitted, vectors[is_test], n_classes)
    return scores


def _beats_chance(scores: Floats, classes: Ints, groups: Ints) -> bool:
    """Whether a class scores higher on its own bouts than on others: a one-sided t test over the groups."""
    scores = scores - scores.mean(axis=1, keepdims=True)
    both = (scores / (scores.std(axis=(1, 2), keepdims=True) + 1e-6)).sum(axis=0)
    shares = np.bincount(classes, minlength=both.shape[1]) / len(classes)
    leads = both[np.arange(len(classes)), classes] - both @ shares
    members = np.unique(groups, return_inverse=True)[1]
    by_group = np.tanh(np.bincount(members, leads) / np.bincount(members))  # No single group decides.
    error = _WIDENING * by_group.std(ddof=1) / np.sqrt(len(by_group))
    return bool(by_group.mean() > max(stdtrit(len(by_group) - 1, 1 - _LEVEL) * error, 1e-3))


def what_each_adds(senses: Senses, classes: NDArray[Any], groups: NDArray[Any], *, seed: int) -> list[Row]:
    """Each sense alone, on the bouts that have it; all; and all but each. No rows where the labels are too few.

    Which senses count, their weights and the calibration are all chosen without the bouts that they are scored on.
    """
    own, groups = np.unique(classes, return_inverse=True)[1], np.unique(groups, return_inverse=True)[1]
    names = tuple(name for name, vectors in senses.items() if _is_there(vectors).any())
    if not names or _too_few(own, groups):
        return []
    without = {f"all without {name}": tuple(one for one in names if one != name) for name in names if names[1:]}
    sets = {name: (name,) for name in names} | ({"all": names} if without else {}) | without
    is_right, is_told = ({title: np.zeros(len(own), bool) for title in sets} for _ in range(2))
    folds = group_folds(groups, own, _N_FOLDS, rng=np.random.default_rng([seed, 2]))
    for test in (folds == fold for fold in np.unique(folds)):
        model = fit_contexts({name: senses[name][~test] for name in names}, own[~test], groups[~test], seed=seed)
        for title, some in sets.items():
            judged = model.judge({name: senses[name][test] for name in some})
            is_right[title][test], is_told[title][test] = judged.classes == own[test], judged.can_tell
    rows = []
    for title in sets:
        at = _is_there(senses[title]) if title in names else np.ones(len(own), bool)
        rows.append(row := _row(title, is_right[title][at], is_told[title][at], own[at], groups[at]))
        if title in without:
            row["adds"], row["adds_low"], row["adds_high"] = _difference(is_right["all"], is_right[title], groups)
    return rows


def _row(title: str, is_right: Bools, is_told: Bools, classes: Ints, groups: Ints) -> Row:
    low, high = share_interval(is_right, groups)
    return Row(
        senses=title,
        bouts=len(classes),
        accuracy=float(is_right.mean()),
        low=low,
        high=high,
        chance=float(np.bincount(classes).max() / len(classes)),
        told=float(is_told.mean()),
        accuracy_told=float(is_right[is_told].mean()) if is_told.any() else None,
        adds=None,
        adds_low=None,
        adds_high=None,
    )


def _difference(first: Bools, second: Bools, groups: Ints) -> tuple[float, float, float]:
    """Of two accuracies on the same bouts, with a 95% interval from those of the shares won and lost."""
    won, lost = first & ~second, second & ~first
    (won_low, won_high), (lost_low, lost_high) = share_interval(won, groups), share_interval(lost, groups)
    gain = float(won.mean() - lost.mean())
    below = np.hypot(won.mean() - won_low, lost_high - lost.mean())
    above = np.hypot(won_high - won.mean(), lost.mean() - lost_low)
    return gain, max(gain - float(below), -1), min(gain + float(above), 1)
