"""Matching each example within its own bands, where a louder sound in other bands does not get in the way."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from harken.core.arrays import Floats
from harken.search.descriptors import Descriptors
from harken.search.focus import blurred
from harken.search.query import Query

_MOST_TEMPLATES = 64
_DURATION_COST = 0.25
"""Correlation given up for a duration that is out by a factor of e."""


@dataclass(frozen=True, slots=True)
class Templates:
    masks: Floats
    """Examples x bands, adding up to 1."""
    patterns: Floats
    """Examples x cells: the masked log picture, less its mean."""
    changes: Floats
    """The same, less each band's own mean."""
    log_durations: Floats

    @classmethod
    def of(cls, query: Query) -> Self:
        rows = np.arange(0, len(query.spectra), len(query.spectra) // _MOST_TEMPLATES + 1)
        pictures, focus = np.log(1 + query.examples.picture[rows]), query.focus
        spread = blurred(blurred(query.spectra[rows] ** 2, 2), 1)[:, focus.first_band : focus.stop_band] + 1e-9
        masks = np.zeros((len(rows), pictures.shape[2]), np.float32)
        masks[:, : spread.shape[1]] = np.minimum(3 * spread / spread.max(axis=1, keepdims=True), 1)
        masks /= masks.sum(axis=1, keepdims=True)
        band_means = pictures.mean(axis=1, keepdims=True)
        means = (band_means * masks[:, None]).sum(axis=2, keepdims=True)
        weighed = [_weighed(pictures - mean, masks[:, None]) for mean in (means, band_means)]
        return cls(masks, weighed[0], weighed[1], np.log(query.examples.duration[rows]))

    def measure(self, described: Descriptors) -> dict[str, Floats]:
        pictures = np.log(1 + described.picture)
        count, n_columns, width = pictures.shape
        sums, flat = np.einsum("ncb->nb", pictures), pictures.reshape(count, n_columns * width)
        squares, totals = self.masks @ np.einsum("ncb,ncb->nb", pictures, pictures).T, self.masks @ sums.T
        # The small constant keeps the flicker of near silence from correlating well by chance.
        pattern = self.patterns @ flat.T / np.sqrt(np.maximum(squares - totals**2 / n_columns, 0) + 0.05)
        change = self.changes @ flat.T / np.sqrt(np.maximum(squares - self.masks @ (sums**2).T / n_columns, 0) + 0.05)
        joint = (pattern + change) / 2 - _DURATION_COST * np.abs(
            np.log(described.duration) - self.log_durations[:, None]
        )
        best = joint.argmax(axis=0), np.arange(count)
        before, after = (self.masks @ pictures[:, 0].T)[best], (self.masks @ pictures[:, -1].T)[best]
        level = np.maximum(totals[best] - before - after, 0) / (n_columns - 2) + 0.02
        return {
            "template_best": joint[best],
            "template_mean": joint.mean(axis=0),
            "pattern_best": pattern.max(axis=0),
            "change_best": change.max(axis=0),
            "change_mean": change.mean(axis=0),
            "own_level": np.log(level),
            "own_before": np.minimum(before / level, 1.5),
            "own_after": np.minimum(after / level, 1.5),
        }


def _weighed(deviations: Floats, masks: Floats) -> Floats:
    norms = np.sqrt((deviations**2 * masks).sum(axis=(1, 2), keepdims=True)) + 1e-6
    return np.asarray((deviations * masks / norms).reshape(len(masks), -1), np.float32)
