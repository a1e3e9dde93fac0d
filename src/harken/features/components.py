"""The few directions in which vectors differ most."""

import numpy as np

from harken.core.arrays import Floats

_MOST_FITTED = 8_000
_BLOCK = 16_384


def principal_components(vectors: Floats, most: int) -> Floats:
    """Centred coordinates along up to `most` axes, the widest first, in units of the rows' overall spread."""
    fitted = vectors[:: -(-len(vectors) // _MOST_FITTED)].astype(np.float64)
    centre = fitted.mean(axis=0)
    fitted -= centre
    if len(fitted) < fitted.shape[1]:
        axes = np.linalg.svd(fitted, full_matrices=False)[2][:most].T
    else:
        axes = np.linalg.eigh(fitted.T @ fitted)[1][:, ::-1][:, :most]
    # Libraries differ in which way an axis points.
    axes = axes * np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(axes.shape[1])])
    axes /= np.sqrt(np.sum(fitted**2) / len(fitted)) or 1
    blocks = [(vectors[first : first + _BLOCK] - centre) @ axes for first in range(0, len(vectors), _BLOCK)]
    return np.vstack(blocks, dtype=np.float32)
