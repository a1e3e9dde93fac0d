"""A given number of groups, made from those that were found."""

import numpy as np
from numpy.random import Generator

from harken.core.arrays import Floats, Ints
from harken.features.clustering import by_size
from harken.features.kmeans import kmeans
from harken.features.neighbours import nearest_others


def regrouped(points: Floats, labels: Ints, count: int, *, rng: Generator) -> Ints:
    """Join the nearest groups, or halve the widest, one at a time. Identical points are never parted."""
    groups = [np.flatnonzero(labels == label) for label in np.unique(labels)]
    groups = _joined(points, groups, count) if len(groups) > count else _halved(points, groups, count, rng)
    labels = np.empty_like(labels)
    for label, rows in enumerate(groups):
        labels[rows] = label
    return by_size(labels)


def _joined(points: Floats, groups: list[Ints], count: int) -> list[Ints]:
    """Sizes do not count, or a rare type would be lost before two variants of a common one were joined."""
    centres = [points[rows].mean(axis=0) for rows in groups]
    while len(groups) > count:
        indices, distances = nearest_others(np.array(centres), 1)
        first, second = sorted((int(distances.argmin()), int(indices[distances.argmin(), 0])))
        groups[first] = np.concatenate([groups[first], groups.pop(second)])
        centres[first] = points[groups[first]].mean(axis=0)
        del centres[second]
    return groups


def _halved(points: Floats, groups: list[Ints], count: int, rng: Generator) -> list[Ints]:
    cuts = [_cut(points, rows, rng) for rows in groups]
    while len(cuts) < count:
        best = max(range(len(cuts)), key=lambda at: (len(cuts[at][1]), cuts[at][0]))
        if len(cuts[best][1]) < 2:
            break
        cuts += [_cut(points, rows, rng) for rows in cuts.pop(best)[1]]
    return [np.concatenate(halves) for _, halves in cuts]


def _cut(points: Floats, rows: Ints, rng: Generator) -> tuple[float, list[Ints]]:
    """What the best cut in two takes off the sum of squares, and its parts."""
    halves = kmeans(points[rows], 2, rng=rng, starts=3)
    gain = float(points[rows].var(axis=0).sum()) * len(rows) - halves.inertia
    return gain, [rows[halves.labels == half] for half in range(len(halves.centres))]
