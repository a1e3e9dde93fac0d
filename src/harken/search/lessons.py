"""What accepted and rejected sounds teach together: Gaussian-process regressions, which a fitted formula weighs."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from harken.core.arrays import Doubles, Floats, Ints
from harken.search.company import company
from harken.search.descriptors import Descriptors
from harken.search.likeness import Space, view_of
from harken.search.ranker import Ranker, probability

_TARGETS, _NOISES = (1.0, -0.4, -0.7), (0.25, 1.0, 3.0)
"""Of a positive, a negative, and an unreviewed sound with a low score, which is only probably wrong."""
_BACKGROUND_COUNT, _BACKGROUND_STEP = 100, 12
_ROWS_AT_ONCE = 1_024
_ROUGH_WEIGHT, _STANDARD_RANKS = 3.2, 15
_PLAINLY_NEARER, _VETO = math.log(1.6), 15
"""A sound this much nearer to a negative than to any positive is that negative again, whatever else speaks for it."""


class Marks(NamedTuple):
    """Sounds as points."""

    overall: Floats
    log_durations: Floats

    @classmethod
    def of(cls, space: Space, described: Descriptors) -> "Marks":
        return cls(space.embed(described).views["overall"], np.log(described.duration))

    @classmethod
    def joined(cls, *parts: "Marks") -> "Marks":
        return cls(*(np.concatenate(column, dtype=np.float32) for column in zip(*parts, strict=True)))

    def take(self, rows: Ints | slice) -> "Marks":
        return Marks(self.overall[rows], self.log_durations[rows])

    def distances(self, others: "Marks") -> Floats:
        """These x the others."""
        tempos = (others.log_durations - self.log_durations[:, None]) ** 2
        return np.asarray(1.02 - self.overall @ others.overall.T + np.minimum(tempos, 0.1))


@dataclass(frozen=True, slots=True)
class Lessons:
    anchors: Marks
    """The positives, the negatives, then the background."""
    n_positives: int
    n_negatives: int
    weights: dict[str, Floats]
    """Of the anchors, for each kernel."""
    standard: float = 0
    """How good the best unreviewed sounds are, which their neighbours' support is measured against."""

    @classmethod
    def of(cls, positives: Marks, negatives: Marks, others: Marks, log_odds: Floats) -> Self:
        """`others` are unreviewed sounds with their `log_odds`. The best of the unlikely ones serve as background."""
        unlikely = np.flatnonzero(log_odds < 0)
        background = unlikely[np.argsort(-log_odds[unlikely], kind="stable")][::_BACKGROUND_STEP][:_BACKGROUND_COUNT]
        anchors = Marks.joined(positives, negatives, others.take(background))
        counts = len(positives.overall), len(negatives.overall), len(background)
        # The 1 stands for an unknown mean.
        noise, targets = np.diag(np.repeat(_NOISES, counts)) + 1, np.repeat(_TARGETS, counts)
        weights = {
            name: np.linalg.solve(kernel + noise, targets).astype(np.float32)
            for name, kernel in _kernels(anchors, anchors).items()
        }
        lessons = cls(anchors, counts[0], counts[1], weights)
        best = np.argsort(-log_odds, kind="stable")[:_ROWS_AT_ONCE]
        rough = log_odds[best] + _ROUGH_WEIGHT * lessons._pulls(others.take(best))["broad"]
        return replace(lessons, standard=float(np.sort(rough)[-_STANDARD_RANKS:].mean()) if len(best) else 0)

    def measure(self, marks: Marks, log_odds: Floats, groups: Ints, times: Doubles) -> dict[str, Floats]:
        """For sounds in order of group and time, which is counted in typical durations."""
        starts = range(0, max(len(log_odds), 1), _ROWS_AT_ONCE)
        parts = [self._pulls(marks.take(slice(start, start + _ROWS_AT_ONCE))) for start in starts]
        measures = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        # A verdict on one sound of a bout tells of the rest of it.
        votes = {"taught": probability(log_odds + _ROUGH_WEIGHT * measures["broad"] - self.standard - 1)}
        counts = {"positives": self.n_positives, "negatives": self.n_negatives}
        facts = {f"log_{name}": np.full_like(log_odds, math.log(count + 1)) for name, count in counts.items()}
        return {"untaught": log_odds, **measures, **company(groups, times, marks.overall, votes), **facts}

    def _pulls(self, marks: Marks) -> dict[str, Floats]:
        pulls = {name: self.weights[name] @ kernel for name, kernel in _kernels(self.anchors, marks).items()}
        distances = self.anchors.take(slice(self.n_positives + self.n_negatives)).distances(marks)
        positive, negative = (np.log(part.min(axis=0, initial=1.1)) for part in np.split(distances, [self.n_positives]))
        return pulls | {"to_positive": positive, "to_negative": negative, "behind": np.minimum(negative - positive, 0)}


def taught_log_odds(measures: dict[str, Floats], ranker: Ranker) -> Floats:
    return np.asarray(ranker.log_odds(measures) + _VETO * np.minimum(measures["behind"] + _PLAINLY_NEARER, 0))


def _kernels(anchors: Marks, marks: Marks) -> dict[str, Floats]:
    overall = anchors.overall @ marks.overall.T - np.float32(1)
    grain = view_of(anchors.overall, "grain") @ view_of(marks.overall, "grain").T - np.float32(1)
    return {"broad": 2.5 * np.exp(overall) + np.exp(2.5 * grain), "sharp": 2 * np.exp(4 * overall)}
