"""The vote: each instance has the weight distance^-power, and the weighted mean of the classes is the probability."""

import math
from dataclasses import dataclass, replace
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
_FAR, _NOWHERE = np.float32(1e30), -(2**62)
_OWN_FRAMES = 16
_LEAST_SPREAD = 0.1
_PAIRS_AT_ONCE = 2**18
_MOST_COPIES = 0.7
"""Of the background: it may be dropped for lying nearer to a positive than the frames of one tag do to each other."""
_DOUBT, _DOUBT_QUANTILE = 1.5, 0.9
_REACH, _REACH_QUANTILE = 4.0, 0.9
_LEAST_REACH = 2e-4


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


def _whitener(points: Floats, is_positive: Bools, strength: float) -> Floats:
    """Shrinks the directions in which each class varies most, since features that move together would count as many."""
    spreads = [
        centred.T @ centred
        for own in (points[is_positive], points[~is_positive])
        for centred in [own - own.mean(axis=0)]
    ]
    pooled = np.mean([spread / (np.trace(spread) + _NEAREST) for spread in spreads], axis=0)
    factor = np.linalg.cholesky(np.eye(len(pooled)) + strength * len(pooled) * pooled)
    return np.asarray(np.linalg.inv(factor).T, np.float32)


def _scaled(centred: Floats, scales: Floats) -> Floats:
    return centred * scales if scales.ndim == 1 else centred @ scales


@dataclass(frozen=True, slots=True)
class Model:
    centres: Floats
    scales: Floats
    """One for each feature or, with whitening, a matrix."""
    masks: Floats
    terms: Floats
    """Instances x terms, such that one product of matrices gives every squared distance."""
    is_positive: Bools
    places: Ints
    """Of the instances that are background. The others have none."""
    power: float
    reach: float = math.inf
    """The squared distance at which a sound unlike any instance gets a vote of its own."""

    @classmethod
    def fit(cls, values: Floats, masks: Floats, which: Ints, sample: Sample, settings: IblSettings) -> Self:
        is_positive, centres, ranges = sample.classes == POSITIVE, values.mean(axis=0), np.ptp(values, axis=0)
        scales = np.divide(1, ranges, out=np.zeros_like(ranges), where=ranges > 1e-12)
        if settings.focus and not is_positive.all():
            scales *= _relevance(values[is_positive] * scales, values[~is_positive] * scales, settings.focus)
        if settings.whitening and len(masks) == 1 and not is_positive.all():
            scales *= np.sqrt(masks[0])
            scales = scales[:, None] * _whitener((values - centres) * scales, is_positive, settings.whitening)
            masks = np.ones_like(masks)
        points = _scaled(values - centres, scales)
        weighted, own_masks = points * masks[which], np.eye(len(masks), dtype=np.float32)[which]
        terms = np.column_stack([-2 * weighted, own_masks, np.einsum("if,if->i", weighted, points)])
        places = np.where(sample.classes == BACKGROUND, sample.places, _NOWHERE)
        model = cls(centres, scales, masks, terms, is_positive, places, settings.power)
        if not settings.background:
            return model
        kept, reach = model._vetted(model._lifted(values), sample, settings)
        return replace(model, terms=terms[kept], is_positive=is_positive[kept], places=places[kept], reach=reach)

    def probabilities(self, values: Floats, places: Ints | None = None, *, are_instances: bool = False) -> Doubles:
        """Background does not vote on its own surroundings, given their rising `places`: it may be the sound itself.

        With `are_instances`, the values are the model's own, and each is left out of its own vote.
        """
        lifted, step, parts = self._lifted(values), max(_PAIRS_AT_ONCE // len(self.terms), 1), []
        for start in range(0, len(values), step):
            squares = lifted[start : start + step] @ self.terms.T
            if are_instances:
                np.fill_diagonal(squares[:, start:], _FAR)
            if places is not None:
                own = places[start : start + step, None]
                near = np.flatnonzero((self.places >= own[0] - _OWN_FRAMES) & (self.places <= own[-1] + _OWN_FRAMES))
                squares[:, near] = np.where(np.abs(own - self.places[near]) <= _OWN_FRAMES, _FAR, squares[:, near])
            parts.append(self._vote(squares))
        return np.concatenate(parts)

    def _vote(self, squares: Floats) -> Doubles:
        """Weights are taken against the nearest instance's, so that no power overflows. `squares` is used up."""
        logs = np.log(np.maximum(squares, _NEAREST, out=squares), out=squares)
        nearest = logs.min(axis=1)
        logs -= nearest[:, None]
        logs *= np.float32(-self.power / 2)
        weights = np.exp(np.maximum(logs, -60, out=logs), out=logs)
        ayes, noes = (
            (weights @ np.column_stack([self.is_positive, ~self.is_positive]).astype(np.float32)).astype(float).T
        )
        if self.reach < math.inf:
            noes += np.minimum(np.exp(nearest.astype(float)) / self.reach, 100) ** (self.power / 2)
        return np.asarray(ayes / (ayes + noes))

    def _lifted(self, values: Floats) -> Floats:
        points = _scaled(values - self.centres, self.scales)
        return np.column_stack([points, (points * points) @ self.masks.T, np.ones(len(points), np.float32)])

    def _vetted(self, lifted: Floats, sample: Sample, settings: IblSettings) -> tuple[Bools, float]:
        """Which instances to keep, and the reach. Both follow from how far apart the positives lie.

        Background about that near to a positive may be the sound itself, unless a tagged negative is nearer still.
        Left in, it would outvote the examples wherever the sound is common.
        """
        is_positive, background = sample.classes == POSITIVE, np.flatnonzero(sample.classes == BACKGROUND)
        within, across = _nearest_fellows(lifted[is_positive] @ self.terms[is_positive].T, sample.draws[is_positive])
        near = (lifted[background] @ self.terms[is_positive].T).min(axis=1)
        bars = (
            min(_quantile(within, 0.5), _quantile(near, _MOST_COPIES)),
            min(_DOUBT * _quantile(across, _DOUBT_QUANTILE), _quantile(near, settings.doubt)),
        )
        doubted, near = background[near < max(bars)], near[near < max(bars)]
        rivals = (lifted[doubted] @ self.terms[sample.classes == NEGATIVE].T).min(axis=1, initial=np.inf)
        around = sample.rows[doubted[near < rivals], None] + np.arange(-settings.context, settings.context + 1)
        is_kept = (sample.classes != BACKGROUND) | ~np.isin(sample.rows, around)
        return is_kept, _REACH * max(_quantile(across, _REACH_QUANTILE), _quantile(within, 0.5), _LEAST_REACH)


def _nearest_fellows(squares: Floats, draws: Ints) -> tuple[Floats, Floats]:
    """From each positive to the nearest other one of its tag, if there is any, and to the nearest of another tag."""
    np.fill_diagonal(squares, np.inf)
    is_same = draws[:, None] == draws
    within, across = (squares.min(axis=1, where=which, initial=np.inf) for which in (is_same, ~is_same))
    return within[within < np.inf], across


def _quantile(values: Floats, share: float) -> float:
    """With no interpolation, since the values may be infinite."""
    return float(np.sort(values)[int(share * len(values))]) if len(values) else 0.0
