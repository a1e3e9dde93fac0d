"""Exact nearest neighbours for queries that come one at a time, from a copy of the rows at a byte a value.

One query among many rows waits for memory, not for arithmetic. The copy is a quarter of the size, and how far each row
lies from its copy is known, so by the triangle inequality it rules out all but a few rows.
"""

import numpy as np
from numpy.typing import ArrayLike

from harken.bands.lanes import LANES, kernel, load, load_exponents, magnitude, splat, total, whole_lanes
from harken.core.arrays import Bytes, Floats, Ints
from harken.features.neighbours import Metric, inverse_lengths, nearest

_BLOCK = 256
_ROUNDING = 1e-4
"""Far more than float32 can lose, as a share of a distance or of a column's range."""


class Sketch:
    def __init__(self, references: Floats, metric: Metric = "l2") -> None:
        self._references, self._metric, (count, width) = references, metric, references.shape
        self._order = 1 if metric == "l1" else 2
        # Rows outside the sample's range are only copied less well.
        sample = self._compared(references[:: -(-count // 20_000)])
        self._lows, self._ranges = sample.min(axis=0), np.maximum(np.ptp(sample, axis=0), np.float32(1e-20))
        self._codes, self._errors = np.zeros((count, whole_lanes(width)), np.uint8), np.empty(count, np.float32)
        for first in range(0, count, _BLOCK):
            own = slice(first, first + _BLOCK)
            rows = self._compared(references[own]) - self._lows
            codes = np.rint(rows * (256 / self._ranges)).clip(0, 255)
            self._codes[own, :width] = codes
            self._errors[own] = np.linalg.norm(rows - codes * (self._ranges / 256), self._order, axis=1)
            if metric == "cosine":  # A row of zeros has no direction, and so no bound.
                self._errors[own][~references[own].any(axis=1)] = np.inf
        self._errors += _ROUNDING * np.linalg.norm(self._ranges, self._order)

    def nearest(self, query: ArrayLike, count: int = 1) -> tuple[Ints, Floats]:
        """As `neighbours.nearest`, for one query."""
        asked, rough = np.asarray(query, np.float32)[None], np.empty(len(self._codes), np.float32)
        padding, last = (0, self._codes.shape[1] - len(self._lows)), min(count, len(rough)) - 1
        shifted = self._compared(asked)[0] - self._lows + self._ranges
        _measure(self._codes, np.pad(shifted, padding), np.pad(self._ranges, padding), self._order, rough)
        slack = self._errors + np.float32(_ROUNDING) * rough
        bound = np.inf if self._metric == "cosine" and not asked.any() else np.partition(rough + slack, last)[last]
        rows = np.flatnonzero(rough - slack <= bound)
        indices, distances = nearest(asked, self._references[rows], count, metric=self._metric)
        return rows[indices[0]], distances[0]

    def _compared(self, rows: Floats) -> Floats:
        """Cosines rank as L2 distances between directions do."""
        return rows * inverse_lengths(rows)[:, None] if self._metric == "cosine" else rows


@kernel
def _measure(codes: Bytes, query: Floats, ranges: Floats, order: int, distances: Floats) -> None:
    width = codes.shape[1]
    for row in range(len(codes)):
        sums = splat(0)
        for column in range(0, width, LANES):
            values = load_exponents(codes, row * width + column, 127 << 8, 15)  # 1 + code / 256
            gaps = values * load(ranges, column) - load(query, column)
            sums = sums + (magnitude(gaps) if order == 1 else gaps * gaps)
        distances[row] = total(sums) if order == 1 else np.sqrt(total(sums))
