"""The few directions in which vectors differ most, and samples of them."""

import numpy as np
from numpy.random import Generator

from harken.core.arrays import Floats, Ints

N_AXES = 48
_FEWEST_DISTINCT = 50
_MOST_FITTED = 8_000
_BLOCK = 16_384


def principal_components(vectors: Floats, known: Floats | None = None) -> Floats:
    """Centred coordinates along up to `N_AXES` axes, the widest first, in units of the rows' overall spread.

    The axes are those of the `known` rows, if given.
    """
    known = vectors if known is None else known
    fitted = known[:: -(-len(known) // _MOST_FITTED)].astype(np.float64)
    centre = fitted.mean(axis=0)
    fitted -= centre
    if len(fitted) < fitted.shape[1]:
        axes = np.linalg.svd(fitted, full_matrices=False)[2][:N_AXES].T
    else:
        axes = np.linalg.eigh(fitted.T @ fitted)[1][:, ::-1][:, :N_AXES]
    # Libraries differ in which way an axis points.
    axes = axes * np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(axes.shape[1])])
    axes /= np.sqrt(np.sum(fitted**2) / len(fitted)) or 1
    blocks = [(vectors[first : first + _BLOCK] - centre) @ axes for first in range(0, len(vectors), _BLOCK)]
    return np.vstack(blocks, dtype=np.float32)


def sample_rows(points: Floats, most: int, rng: Generator) -> Ints:
    """Up to `most` rows at random. Copies of a sound count once, or each would pass for a tight group."""
    _, rows = np.unique(points.astype(np.float64) @ np.sqrt(np.arange(2, points.shape[1] + 2)), return_index=True)
    rows = rows if len(rows) >= _FEWEST_DISTINCT else np.argsort(points[:, 0], kind="stable")
    return rows if len(rows) <= most else rng.choice(rows, most, replace=False)
