"""The vote: each instance has the weight distance^-power, and the weighted mean of the classes is the probability."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from harken.bands.forks import Forks
from harken.core.arrays import Bools, Doubles, Floats, Ints
from harken.search.ibl.features import Features, View
from harken.search.ibl.frames import partner
from harken.search.ibl.instances import BACKGROUND, NEGATIVE, POSITIVE, Sample, forks_within
from harken.search.ibl.settings import IblSettings

_NEAREST = np.float32(1e-6)
"""Squared distances under this are rounding errors."""
_LEAST_SPREAD = 0.1
_PAIRS_AT_ONCE = 2**18
_DOUBT_QUANTILE, _MOST_DOUBTED, _DOUBTED_BY_ONE_TAG = 0.5, 0.3, 0.05
_REACH_QUANTILE, _REACH = 0.9, 2.0


def view_of(sample: Sample, forks: Forks, settings: IblSettings, nyquist_hz: float = math.inf) -> View:
    """Of the `forks` on which the sample was read: those in the settings' range that every positive's recording has,
    and that some positive's bounds reach."""
    is_positive = sample.classes == POSITIVE
    own = forks_within(forks.centers_hz, sample.bounds_hz[is_positive])
    first, last = forks_within(forks.centers_hz, np.array([[settings.low_hz, settings.high_hz]]))[0]
    n_held = forks.count_below(min(nyquist_hz, sample.nyquists_hz[is_positive].min()))
    return View(slice(int(max(own.min(), first)), int(min(own.max() + 1, last + 1, n_held))), partner(forks))


def holding(sample: Sample, forks: Forks, view: View) -> Sample:
    """The instances that have all of the view's forks, and whose bounds reach any."""
    own = forks_within(forks.centers_hz, sample.bounds_hz)
    is_within = (own[:, 1] >= view.forks.start) & (own[:, 0] < view.forks.stop)
    return sample.take(is_within & (sample.nyquists_hz > forks.centers_hz[view.forks.stop - 1]))


def masks_of(sample: Sample, centers_hz: Doubles, features: Features) -> tuple[Floats, Ints]:
    """The distinct weightings of the features, each of sum 1, and each instance's.

    Distances compare fairly only over the same bands, so other instances without bounds take the positives' in turn.
    """
    own = forks_within(centers_hz, sample.bounds_hz) @ [len(centers_hz), 1]
    is_open = np.isnan(sample.bounds_hz).all(axis=1) & (sample.classes != POSITIVE)
    own[is_open] = np.resize(own[sample.classes == POSITIVE], is_open.sum())
    distinct, which = np.unique(own, return_inverse=True)
    firsts, lasts = np.divmod(distinct[:, None], len(centers_hz))
    masks = features.weights * ((features.forks[:, 1] >= firsts) & (features.forks[:, 0] <= lasts))
    return masks / masks.sum(axis=1, keepdims=True), which


def _relevance(positives: Floats, others: Floats, focus: float) -> Floats:
    """Large for a feature in which the positives lie close together, and the other instances far from them."""
    apart = ((others - positives.mean(axis=0)) ** 2).mean(axis=0) + _NEAREST
    relevance = (apart / (positives.var(axis=0) + _LEAST_SPREAD * apart)) ** (focus / 2)
    return np.asarray(relevance / np.sqrt(np.mean(relevance**2)))


@dataclass(frozen=True, slots=True)
class Model:
    centres: Floats
    scales: Floats
    masks: Floats
    terms: Floats
    """Instances x terms, such that one product of matrices gives every squared distance."""
    is_positive: Floats
    reach: float
    """The squared distance at which a sound unlike any instance gets a vote of its own."""
    power: float

    @classmethod
    def fit(cls, values: Floats, masks: Floats, which: Ints, classes: Ints, draws: Ints, settings: IblSettings) -> Self:
        centres, ranges = values.mean(axis=0), np.ptp(values, axis=0)
        scales = np.divide(1, ranges, out=np.zeros_like(ranges), where=ranges > 1e-12)
        if settings.focus and (is_positive := classes == POSITIVE).any() and not is_positive.all():
            scales *= _relevance(values[is_positive] * scales, values[~is_positive] * scales, settings.focus)
        points = (values - centres) * scales
        weighted = points * masks[which]
        own_masks = np.eye(len(masks), dtype=np.float32)[which]
        terms = np.column_stack([-2 * weighted, own_masks, (weighted * points).sum(axis=1)])
        model = cls(centres, scales, masks, terms, (classes == POSITIVE).astype(np.float32), math.inf, settings.power)
        if not settings.background:
            return model
        is_kept, reach = model._vetted(model._lifted(values), classes, draws)
        return cls(centres, scales, masks, terms[is_kept], model.is_positive[is_kept], reach, settings.power)

    def probabilities(self, values: Floats, *, are_instances: bool = False) -> Doubles:
        """With `are_instances`, the values are the model's own, and each is left out of its own vote."""
        lifted, step, out = self._lifted(values), max(_PAIRS_AT_ONCE // len(self.terms), 1), np.empty(len(values))
        classes = np.column_stack([self.is_positive, np.ones_like(self.is_positive)])
        for start in range(0, len(values), step):
            squares = lifted[start : start + step] @ self.terms.T
            if are_instances:
                np.fill_diagonal(squares[:, start:], 1e30)
            logs = np.log(np.maximum(squares, _NEAREST, out=squares), out=squares)
            nearest = logs.min(axis=1)
            logs -= nearest[:, None]
            logs *= np.float32(-self.power / 2)
            votes = np.exp(np.maximum(logs, -60, out=logs), out=logs) @ classes
            strangers = np.minimum(np.exp(nearest.astype(float)) / self.reach, 100) ** (self.power / 2) * (
                self.reach < math.inf
            )
            out[start : start + step] = votes[:, 0] / (votes[:, 1] + strangers)
        return out

    def _lifted(self, values: Floats) -> Floats:
        points = (values - self.centres) * self.scales
        return np.column_stack([points, (points * points) @ self.masks.T, np.ones(len(points), np.float32)])

    def _vetted(self, lifted: Floats, classes: Ints, draws: Ints) -> tuple[Bools, float]:
        """Background that is as near to a positive as the positives are to those of other tags may be the sound."""
        is_positive, is_background = classes == POSITIVE, classes == BACKGROUND
        among = lifted[is_positive] @ self.terms[is_positive].T
        among[draws[is_positive, None] == draws[is_positive]] = np.inf
        usual, near = np.sort(among.min(axis=1)), (lifted[is_background] @ self.terms[is_positive].T).min(axis=1)
        is_kept, has_others = np.ones(len(classes), bool), np.isfinite(usual[0])
        if len(near):
            most = np.sort(near)[int(len(near) * (_MOST_DOUBTED if has_others else _DOUBTED_BY_ONE_TAG))]
            doubted = np.flatnonzero(is_background)[
                is_near := near < min(usual[int(len(usual) * _DOUBT_QUANTILE)], most)
            ]
            rivals = (lifted[doubted] @ self.terms[classes == NEGATIVE].T).min(axis=1, initial=np.inf)
            is_kept[doubted[near[is_near] < rivals]] = False
        return is_kept, max(_REACH * float(usual[int(len(usual) * _REACH_QUANTILE)]), 1e-3)
