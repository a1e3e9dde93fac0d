"""The scalings in which calls are compared. Each is learned from training calls alone."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.linalg import cholesky, lapack

from harken.core.arrays import Floats, Ints

_SHRINKAGE = 0.3
_LEAST_SPREAD = 1e-5
"""Of a column's size. Less is rounding error, which standardising would blow up."""


@dataclass(frozen=True)
class Space:
    means: Floats
    gains: Floats
    whitening: Floats
    """Shrinks the directions in which calls of one class differ."""

    @classmethod
    def fit(cls, vectors: Floats, classes: Ints) -> Self:
        means, spreads = vectors.mean(axis=0, dtype=np.float64), vectors.std(axis=0, dtype=np.float64)
        gains = np.divide(1, spreads, out=np.zeros_like(spreads), where=spreads > _LEAST_SPREAD * np.abs(means))
        scaled = ((vectors - means.astype(np.float32)) * gains).astype(np.float32)
        within = scaled - class_means(scaled, classes)[classes]
        covariance = within.T @ within / len(within)
        covariance += np.eye(len(gains), dtype=np.float32) * (_SHRINKAGE * covariance.diagonal().mean() + 1e-3)
        whitening = lapack.strtri(cholesky(covariance, check_finite=False))[0]
        return cls(means.astype(np.float32), gains.astype(np.float32), np.ascontiguousarray(whitening))

    def place(self, vectors: Floats) -> "Points":
        return Points((vectors - self.means) * self.gains, self.whitening)


@dataclass(frozen=True)
class Points:
    scaled: Floats
    """Each column standardised."""
    whitening: Floats

    def __len__(self) -> int:
        return len(self.scaled)

    @cached_property
    def whitened(self) -> Floats:
        return self.scaled @ self.whitening

    @cached_property
    def directions(self) -> Floats:
        """The whitened points, at unit length."""
        return np.asarray(self.whitened / np.maximum(np.linalg.norm(self.whitened, axis=1, keepdims=True), 1e-12))


def class_means(values: Floats, classes: Ints) -> Floats:
    """`classes` count from 0, and none is empty."""
    counts = np.bincount(classes)
    sums = np.add.reduceat(values[np.argsort(classes, kind="stable")], np.cumsum(counts) - counts)
    return np.asarray(sums / counts[:, None], np.float32)


def squared_distances(new: Floats, known: Floats) -> Floats:
    squares: Floats = new @ known.T
    squares *= -2
    squares += (new**2).sum(axis=1)[:, None]
    squares += (known**2).sum(axis=1)
    return np.maximum(squares, 0, out=squares)
