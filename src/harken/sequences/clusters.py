"""Types from vectors by K-means, the ways in which that is varied, and the merging of several encoders' types."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from harken.core.arrays import Bools, Floats, Ints
from harken.features.components import principal_components
from harken.features.kmeans import kmeans
from harken.features.neighbours import nearest
from harken.sequences.continuous import standardised

_STARTS = 3
_MOST_FITTED = 20_000


def pooled_layers(vectors: Floats) -> Floats:
    """From (events, layers, width). Layers count alike by each having unit length, which needs no fitting."""
    return directions(vectors).mean(axis=1) if vectors.shape[1] > 1 else vectors[:, 0]


def points_of(values: Floats, *, has_mixed_units: bool, is_known: Bools | None = None) -> Floats:
    """Scaled and reduced as the known events alone would be."""
    rows = slice(None) if is_known is None else is_known
    values = standardised(values, values[rows]) if has_mixed_units else values
    return principal_components(values, values[rows])


def types_of(
    points: Floats, count: int, *, rng: Generator, is_known: Bools | None = None, starts: int = _STARTS
) -> Ints:
    """The nearest of `count` centres, which are placed among the known events."""
    known = points if is_known is None else points[is_known]
    known = known if len(known) <= _MOST_FITTED else known[rng.choice(len(known), _MOST_FITTED, replace=False)]
    return nearest(points, kmeans(known, min(count, len(known)), rng=rng, starts=starts).centres)[0][:, 0]


def coarsened(points: Floats, types: Ints) -> Ints:
    """Half as many types: the nearest are joined, by Ward's rule on their centres."""
    from scipy.cluster.hierarchy import fcluster, ward

    present, types = np.unique(types, return_inverse=True)
    if len(present) < 4:
        return types
    centres = np.array([points[types == one].mean(axis=0) for one in range(len(present))])
    return np.asarray(fcluster(ward(centres), len(present) // 2, "maxclust")[types] - 1, np.int64)


def consensus(
    typings: Sequence[Ints], count: int, *, rng: Generator, is_known: Bools | None = None, starts: int = _STARTS
) -> Ints:
    """K-means on co-association: two events are as near as the number of typings that put them together."""
    if len(typings) == 1:
        return typings[0]
    marks = np.hstack([np.eye(types.max() + 1, dtype=np.float32)[types] for types in typings])
    return types_of(marks, count, rng=rng, is_known=is_known, starts=starts)


def directions(values: Floats) -> Floats:
    return np.asarray(values / np.maximum(np.linalg.norm(values, axis=-1, keepdims=True), 1e-20))
