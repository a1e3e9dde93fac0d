"""A fitted classifier: calibrated chances for each class, the nearest labelled calls, and who is a stranger."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy.special import expit, logit, softmax

from harken.calls.learners import LEARNERS, Arrays
from harken.calls.spaces import Points, Space, class_means, squared_distances
from harken.core.arrays import Bools, Floats, Ints
from harken.features.neighbours import nearest

N_EVIDENCE = 3
PRIOR = "prior"
"""The log of each class's share of the training calls, weighed as a method's scores are."""


@dataclass(frozen=True, slots=True)
class Recipe:
    """All that is chosen by holding groups out."""

    layer: int
    weights: Mapping[str, float]
    """Of each method's scores in the log odds."""
    calibration: tuple[float, float] = (1, 0)
    """The slope and offset that turn the log odds of the likeliest class into those of its being right."""
    most_confidence: float = 0.5
    """No more than the number of calls that it was tried on can show."""
    limits: tuple[float, float] = (np.inf, np.inf)
    """Past either of `Fitted.strangeness`, a call is a stranger's."""


class Opinions(NamedTuple):
    classes: Ints
    confidences: Floats
    is_stranger: Bools
    evidence: Ints
    """The nearest training calls, nearest first. The last repeats where there are too few."""
    similarities: Floats

    @classmethod
    def joined(cls, parts: Iterable[Self], owners: Ints | Bools | None = None) -> Self:
        """One part after another or, given the part that each call is in, in the calls' own order."""
        places = slice(None) if owners is None else np.argsort(np.argsort(owners, kind="stable"))
        return cls(*(np.concatenate(column)[places] for column in zip(*parts, strict=True)))


@dataclass(frozen=True)
class Fitted:
    space: Space
    vectors: Floats
    classes: Ints
    learned: Mapping[str, Arrays]

    @classmethod
    def of(cls, vectors: Floats, classes: Ints, methods: Iterable[str]) -> Self:
        own = np.unique(classes, return_inverse=True)[1]
        learned: dict[str, Arrays] = {}
        fitted = cls(Space.fit(vectors, own), vectors, classes, learned)
        learned |= {name: LEARNERS[name].learn(fitted.points, own) for name in methods if name != PRIOR and own.any()}
        return fitted

    @cached_property
    def points(self) -> Points:
        return self.space.place(self.vectors)

    @cached_property
    def seen(self) -> Ints:
        """The classes that the columns of scores stand for."""
        return np.unique(self.classes)

    def scores(self, method: str, new: Points) -> Floats:
        own = np.searchsorted(self.seen, self.classes)
        if method == PRIOR or len(self.seen) == 1:
            return np.tile(np.log(np.bincount(own) / len(own), dtype=np.float32), (len(new), 1))
        return LEARNERS[method].score(self.learned[method], self.points, own, new)

    @cached_property
    def _means(self) -> Floats:
        return class_means(self.points.whitened, np.searchsorted(self.seen, self.classes))

    def strangeness(self, new: Points) -> tuple[Floats, Ints, Floats]:
        """How little nearer each is to one class than to all, and how far from the nearest call; then such calls."""
        count, logs = min(N_EVIDENCE, len(self.classes)), np.log(squared_distances(new.whitened, self._means) + 1e-6)
        rows, distances = nearest(new.directions, self.points.directions, count, metric="cosine")
        from_class = np.exp(logs.min(axis=1) - logs.mean(axis=1))
        from_call = np.linalg.norm(new.whitened - self.points.whitened[rows[:, 0]], axis=1)
        columns = np.minimum(np.arange(N_EVIDENCE), count - 1)
        return np.column_stack([from_class, from_call]), rows[:, columns], 1 - distances[:, columns]

    def judge(self, vectors: Floats, recipe: Recipe) -> Opinions:
        new = self.space.place(vectors)
        odds = np.sum([weight * self.scores(name, new) for name, weight in recipe.weights.items()], axis=0)
        strangeness, evidence, similarities = self.strangeness(new)
        is_stranger = np.asarray((strangeness > recipe.limits).any(axis=1))
        confidences = np.minimum(expit(np.polyval(recipe.calibration, top_odds(odds))), recipe.most_confidence)
        return Opinions(self.seen[odds.argmax(axis=1)], confidences, is_stranger, evidence, similarities)


def top_odds(odds: Floats) -> Floats:
    """The log odds of each row's likeliest class against all the others."""
    return np.asarray(logit(softmax(odds.astype(np.float64), axis=1).max(axis=1).clip(None, 1 - 1e-6)), np.float32)
