"""Whose voice a bout is: bouts grouped with no labels, and named from the labelled ones, by all their barks."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from harken.calls.classifier import PRIOR, Fitted, Opinions, Recipe
from harken.calls.learning import Score, are_testable, learning_curve
from harken.calls.recipes import choose_recipe, methods_for
from harken.calls.spaces import Space, class_means
from harken.calls.validation import Labelled
from harken.core.arrays import Bools, Doubles, Floats, Ints
from harken.features.clustering import by_size
from harken.features.kmeans import count_by_silhouette, kmeans
from harken.features.neighbours import nearest

MOST_VOICES = 8
FEWEST_BOUTS = 3
"""Of a voice on average, and of a dog that is to be named."""
LEAST_CONFIDENCE = 0.6
TOO_FEW, CHANCE, STRANGER, DOUBT = "too few labels", "no better than chance", "unfamiliar voice", "too close to call"
_METHODS = ("lda", "ls-svm", "cosine", PRIOR)
_MOST_BARKS_PER_BOUT, _LEARNED_BARKS = 8, 1500
_STARTS = 4
_N_ALIKE, _MOST_COMPARED, _DOUBTED_SHARE = 3, 300, 0.1
_SLACK = 0.1
"""In cosine. Where a dog's bouts are all much alike, the least alike of them are no strangers."""


@dataclass(frozen=True)
class Bouts:
    vectors: Floats
    """Of single barks."""
    owners: Ints
    """Each bark's bout: ascending from 0, and none is without a bark."""
    groups: Ints
    """Each bout's recording."""

    @cached_property
    def space(self) -> Space:
        """A bout is nearly always one dog's, so what varies within bouts says little about who barks."""
        return Space.fit(self.vectors, self.owners)

    @cached_property
    def directions(self) -> Floats:
        """Of each bout's mean bark, from the middle of all bouts."""
        points = self.space.place(class_means(self.vectors, self.owners)).whitened
        points = points - points.mean(axis=0)
        return np.asarray(points / np.maximum(np.linalg.norm(points, axis=1, keepdims=True), 1e-12))

    def barks_of(self, bouts: Ints, most: int) -> Ints:
        """Up to `most` of each, spread through it."""
        counts = np.bincount(self.owners)[self.owners]
        ranks = np.arange(len(counts)) - np.searchsorted(self.owners, self.owners)
        return np.flatnonzero(np.isin(self.owners, bouts) & (ranks * most // counts != (ranks - 1) * most // counts))


class Naming(NamedTuple):
    classes: Ints
    confidences: Doubles
    """NaN where nothing could be measured."""
    doubts: "np.typing.NDArray[np.object_]"
    """Why the class cannot be told, or ""."""
    curve: list[Score]

    @classmethod
    def untaught(cls, n_bouts: int) -> "Naming":
        return cls(np.zeros(n_bouts, np.int64), np.full(n_bouts, np.nan), np.full(n_bouts, TOO_FEW, object), [])


def group_voices(bouts: Bouts, *, seed: int) -> Ints:
    """From 0, the commonest first. One dog may get several, which is easier to mend than two dogs in one."""
    most = min(MOST_VOICES, len(bouts.groups) // FEWEST_BOUTS)
    if most < 2:
        return np.zeros(len(bouts.groups), np.int64)
    points, rng = bouts.directions, np.random.default_rng(seed)
    count = count_by_silhouette(points, most, rng=rng, starts=_STARTS)
    return by_size(kmeans(points, count, rng=rng, starts=_STARTS).labels)


def name_dogs(bouts: Bouts, dogs: Ints, *, seed: int) -> Naming:
    """`dogs` count from 0, and are -1 for a bout that nobody named."""
    known, n_bouts = np.flatnonzero(dogs >= 0), len(dogs)
    classes, groups = dogs[known], bouts.groups[known]
    is_nameable = np.zeros(dogs.max(initial=-1) + 1, bool)
    if len(known):
        is_nameable[classes] = are_testable(classes, groups) & (np.bincount(classes)[classes] >= FEWEST_BOUTS)
    if not is_nameable.any():
        return Naming.untaught(n_bouts)
    learner = _Learner(bouts, dogs, seed)
    curve = learning_curve(lambda *rows: learner.held_out(*(known[one] for one in rows)), classes, groups, seed=seed)
    named, confidences, is_stranger = learner.judge(known, np.arange(n_bouts), learner.recipe(known))
    for dog in np.flatnonzero(is_nameable):
        is_stranger |= (named == dog) & _are_unlike(bouts, np.flatnonzero(dogs == dog))
    is_unproven = np.full(n_bouts, bool(curve) and not curve[-1].beats_chance)
    is_promising = bool(curve) and 2 * curve[-1].right > 1 + curve[-1].chance
    reasons = [is_unproven, is_stranger, ~is_nameable[named], confidences < LEAST_CONFIDENCE]
    doubts = np.select(reasons, [TOO_FEW if is_promising else CHANCE, STRANGER, TOO_FEW, DOUBT], "").astype(object)
    return Naming(named, confidences if curve else np.full(n_bouts, np.nan), doubts, curve)


def nearest_barks(bouts: Bouts, is_labelled: Bools) -> Ints:
    """For each bout, the bark of another, labelled bout that is most like one of its own. -1 if there is none."""
    known = bouts.barks_of(np.flatnonzero(is_labelled), _MOST_BARKS_PER_BOUT)
    if not len(known):
        return np.full(len(is_labelled), -1)
    own = bouts.barks_of(np.arange(len(is_labelled)), _MOST_BARKS_PER_BOUT)
    count = min(_MOST_BARKS_PER_BOUT + 1, len(known))
    asked, labelled = (bouts.space.place(bouts.vectors[at]).directions for at in (own, known))
    rows, distances = nearest(asked, labelled, count, metric="cosine")
    owners = np.repeat(bouts.owners[own], count)
    distances = np.where(bouts.owners[known[rows.ravel()]] == owners, np.inf, distances.ravel())
    best = np.lexsort((distances, owners))[np.unique(owners, return_index=True)[1]]
    return np.where(np.isfinite(distances[best]), known[rows.ravel()[best]], -1)


def _are_unlike(bouts: Bouts, own: Ints) -> Bools:
    """Which bouts are less like a dog's `own`, of other recordings, than nearly all of those are.

    A classifier's limits are for single barks, and let most strangers in.
    """
    is_first = np.isin(np.arange(len(own)), np.unique(bouts.groups[own], return_index=True)[1])
    own = own[np.argsort(~is_first, kind="stable")[:_MOST_COMPARED]]
    cosines = np.where(bouts.groups[:, None] == bouts.groups[own], np.nan, bouts.directions @ bouts.directions[own].T)
    likeness = -np.nanmean(np.sort(-cosines, axis=1)[:, :_N_ALIKE], axis=1)
    return np.asarray(likeness < min(np.quantile(likeness[own], _DOUBTED_SHARE), np.median(likeness[own]) - _SLACK))


class _Learner:
    def __init__(self, bouts: Bouts, dogs: Ints, seed: int) -> None:
        self._bouts, self._dogs, self._seed = bouts, dogs, seed
        self._most = int(np.clip(_LEARNED_BARKS // np.sum(dogs >= 0), 1, _MOST_BARKS_PER_BOUT))
        self._recipes: dict[bytes, Recipe] = {}

    def recipe(self, known: Ints) -> Recipe:
        calls = self._calls(known)
        methods = [name for name in methods_for(calls.classes, None) if name in _METHODS]
        methods = methods if np.ptp(calls.classes) else ["lda"]
        return choose_recipe(*calls, methods, rng=np.random.default_rng(self._seed))

    def held_out(self, known: Ints, tested: Ints) -> Ints:
        """The recipe is chosen once for each fold, without it."""
        if (fold := tested.tobytes()) not in self._recipes:
            self._recipes[fold] = self.recipe(np.setdiff1d(np.flatnonzero(self._dogs >= 0), tested))
        return self.judge(known, tested, self._recipes[fold])[0]

    def judge(self, known: Ints, asked: Ints, recipe: Recipe) -> tuple[Ints, Doubles, Bools]:
        calls, rows = self._calls(known), self._bouts.barks_of(asked, _MOST_BARKS_PER_BOUT)
        opinions = Fitted.of(calls.vectors[:, 0], calls.classes, recipe.weights).judge(
            self._bouts.vectors[rows], recipe
        )
        return _pooled(opinions, np.searchsorted(asked, self._bouts.owners[rows]))

    def _calls(self, known: Ints) -> Labelled:
        rows = self._bouts.barks_of(known, self._most)
        owners = self._bouts.owners[rows]
        return Labelled(self._bouts.vectors[rows, None], self._dogs[owners], self._bouts.groups[owners])


def _pooled(opinions: Opinions, owners: Ints) -> tuple[Ints, Doubles, Bools]:
    """A vote of each bout's barks. They are far from independent, so a bout is no surer than its barks are."""
    counts, votes = np.bincount(owners), np.zeros((owners.max() + 1, opinions.classes.max() + 1))
    np.add.at(votes, (owners, opinions.classes), opinions.confidences)
    is_stranger = 2 * np.bincount(owners, opinions.is_stranger) >= counts
    return votes.argmax(axis=1), votes.max(axis=1) / counts, is_stranger
