"""The threshold that gives a wanted precision, from verdicts on some of the hits. docs/precision.md has the method."""

import heapq
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from harken.core.arrays import Bools, Doubles, Ints
from harken.core.errors import InputError
from harken.core.words import counted

FEWEST_VERDICTS = 20
_WIDEST_GAP = 1 / 3
_PRIOR = 0.5  # Jeffreys': half a verdict each way, so that a run of right ones proves no more than it can.
_CAUTION = 0.4  # Standard deviations.
_MOST_CUTS = 150
_DRAWS = 2000
_ROUNDING = 1e-9


@dataclass(frozen=True, slots=True)
class Threshold:
    """Keep the hits that score `threshold` or more. Intervals are of 95%."""

    threshold: float | None
    """None if no cut is estimated to reach the wanted precision. `precision` is then that of the best cut."""
    low: float | None
    """The lowest cut that may reach it, or None if none may."""
    high: float | None
    """The lowest cut that is shown to reach it, or None if the review shows that of none."""
    precision: float
    precision_low: float
    precision_high: float
    n_kept: int
    n_reviewed: int


class _Cuts(NamedTuple):
    """For each distinct score, from the highest down, the hits that score as much or more."""

    score: Doubles
    n_kept: Ints
    n_right: Ints
    n_unseen: Ints
    right_for: Doubles
    """With `wrong_for`, the beta distribution of the share of the unseen hits that is right."""
    wrong_for: Doubles

    @property
    def precision(self) -> Doubles:
        """The lowest cut that passes is often one that was lucky, so the unseen hits' share is marked down."""
        weight = self.right_for + self.wrong_for
        share = self.right_for / weight
        share = np.maximum(share - _CAUTION * np.sqrt(share * (1 - share) / (weight + 1)), 0)
        # The prior must not credit hits among which no verdict found a right one.
        share = np.minimum(share, (self.right_for - _PRIOR) / np.maximum(weight - 2 * _PRIOR, _ROUNDING))
        return np.asarray((self.n_right + self.n_unseen * share) / self.n_kept)

    def bounds(self, at: Ints, rng: Generator) -> Doubles:
        """Of shape (2, cuts). Only the unseen hits are uncertain, so a cut with none is exact."""
        shares = rng.beta(self.right_for[at], self.wrong_for[at], (_DRAWS, len(at)))
        n_right = np.quantile(rng.binomial(self.n_unseen[at], shares), [0.025, 0.975], axis=0, method="nearest")
        # Where the verdicts all agree, the unseen hits may all do so too.
        n_right[0] = np.where(self.right_for[at] < _PRIOR + _ROUNDING, 0, n_right[0])
        n_right[1] = np.where(self.wrong_for[at] < _PRIOR + _ROUNDING, self.n_unseen[at], n_right[1])
        return np.asarray((self.n_right[at] + n_right) / self.n_kept[at])


def audit_sample(scores: Doubles, is_reviewed: Bools, count: int, *, rng: Generator) -> Ints:
    """Up to `count` unreviewed hits, in random order. Each falls in the widest gap that the reviewed ones leave."""
    if not len(scores):
        return np.empty(0, np.int64)
    shuffled = rng.permutation(len(scores))
    order = shuffled[np.argsort(-scores[shuffled], kind="stable")]
    places = np.concatenate([[0], _places(scores[order]), [1]])
    edges = [0, *(np.flatnonzero(is_reviewed[order]) + 1).tolist(), len(order) + 1]
    gaps = [(places[above] - places[below], above, below) for above, below in pairwise(edges) if below > above + 1]
    heapq.heapify(gaps)
    chosen: list[int] = []
    while gaps and len(chosen) < count:
        _, above, below = heapq.heappop(gaps)
        place = places[above] + rng.uniform(0.35, 0.65) * (places[below] - places[above])
        middle = min(max(int(np.searchsorted(places, place)), above + 1), below - 1)
        chosen.append(middle - 1)
        for first, last in ((above, middle), (middle, below)):
            if last > first + 1:
                heapq.heappush(gaps, (places[first] - places[last], first, last))
    return rng.permutation(order[chosen])


def threshold_for(scores: Doubles, verdicts: Doubles, wanted: float, *, rng: Generator) -> Threshold:
    """The lowest cut whose estimated precision is `wanted`. `verdicts` are 1 (right), 0 (wrong) or NaN (unseen).

    Which hits were reviewed may depend on their scores, but on nothing else that tells right from wrong.
    """
    if not 0 < wanted <= 1:
        raise InputError(f"A precision is above 0 and at most 1, such as 0.9, so it cannot be {wanted:g}.")
    n_reviewed, needed = int(np.isfinite(verdicts).sum()), max(min(FEWEST_VERDICTS, len(scores)), 1)
    if n_reviewed < needed:
        raise InputError(
            f"A threshold needs verdicts on at least {counted(needed, 'hit')}, but there are {n_reviewed}. "
            "Review more, across the range of scores."
        )
    cuts = _cuts(scores, verdicts)
    precision, wanted = cuts.precision, wanted - _ROUNDING
    passing = np.flatnonzero(precision >= wanted)
    chosen = int(passing[-1]) if len(passing) else len(precision) - 1 - int(precision[::-1].argmax())
    at = _tried(cuts, chosen)
    lows, highs = cuts.bounds(at, rng)
    lows, highs = np.minimum(lows, precision[at]), np.maximum(highs, precision[at])
    # Between two cuts that were tried, the interval takes the wider choice.
    may, shown = np.append(at[1:] - 1, at[-1])[highs >= wanted], at[lows >= wanted]
    threshold, low, high = (float(cuts.score[some[-1]]) if len(some) else None for some in (passing, may, shown))
    interval = (float(bounds[at == chosen][0]) for bounds in (lows, highs))
    n_kept = int(cuts.n_kept[chosen]) if len(passing) else 0
    return Threshold(threshold, low, high, float(precision[chosen]), next(interval), next(interval), n_kept, n_reviewed)


def _places(falling: Doubles) -> Doubles:
    """Rising within 0..1. Even steps of rank alone would pass over a few good hits atop a million poor ones."""
    ranks = np.arange(1, len(falling) + 1)
    by_score = (falling[0] - falling) / (np.ptp(falling) or 1)
    return np.asarray(0.5 * ranks / (len(ranks) + 1) + 0.3 * np.log(ranks) / np.log(len(ranks) + 1) + 0.2 * by_score)


def _cuts(scores: Doubles, verdicts: Doubles) -> _Cuts:
    """An unseen hit is stood for by the reviewed ones nearest in rank, so a verdict weighs more where they are few."""
    negated, levels, sizes = np.unique(-scores, return_inverse=True, return_counts=True)
    seen, right = (np.bincount(levels[which], minlength=len(sizes)) for which in (np.isfinite(verdicts), verdicts == 1))
    n_kept, unseen, reviewed = np.cumsum(sizes), sizes - seen, np.flatnonzero(seen)
    _check_spread(-negated, n_kept, reviewed)
    ranks = n_kept - sizes / 2
    nearest = reviewed[np.searchsorted((ranks[reviewed][1:] + ranks[reviewed][:-1]) / 2, ranks)]
    n_unseen = np.cumsum(unseen)
    stood_for = (n_unseen - (n_unseen - unseen)[np.searchsorted(nearest, nearest)]).astype(float)
    squared_weights = np.cumsum((stood_for**2 - (stood_for - unseen) ** 2) / seen[nearest])
    # Kish's effective sample size: as many verdicts of equal weight would tell as much.
    n_effective = np.divide(n_unseen**2.0, squared_weights, out=np.zeros(len(sizes)), where=n_unseen > 0)
    share = np.cumsum(unseen * right[nearest] / seen[nearest]) / np.maximum(n_unseen, 1)
    evidence = _PRIOR + n_effective * share, _PRIOR + n_effective * (1 - share)
    return _Cuts(-negated, n_kept, np.cumsum(right), n_unseen, *evidence)


def _check_spread(falling: Doubles, n_kept: Ints, reviewed: Ints) -> None:
    firsts, stops = np.append(0, reviewed + 1), np.append(reviewed, len(falling))
    above = np.append(0, n_kept)
    widest = int((sizes := above[stops] - above[firsts]).argmax())
    if sizes[widest] > _WIDEST_GAP * n_kept[-1]:
        raise InputError(
            f"The review does not span the scores: none of the {sizes[widest]:,} hits from "
            f"{falling[stops[widest] - 1]:.3g} to {falling[firsts[widest]]:.3g} has a verdict, of {n_kept[-1]:,} in "
            "all. Review some of those."
        )


def _tried(cuts: _Cuts, chosen: int) -> Ints:
    """The cuts that get an interval: all if they are few, and otherwise a spread, with the chosen and the next."""
    places, last = _places(cuts.score), len(cuts.score) - 1
    if last < _MOST_CUTS:
        return np.arange(last + 1)
    spread = np.searchsorted(places, np.linspace(0, 1, _MOST_CUTS))
    return np.unique(np.minimum([*spread, chosen, chosen + 1], last))
