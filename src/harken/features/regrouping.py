"""A given number of groups, made from those that were found."""

import numpy as np
from numpy.random import Generator

from harken.core.arrays import Floats, Ints
from harken.features.clustering import by_size
from harken.features.kmeans import kmeans


def regrouped(points: Floats, labels: Ints, count: int, *, rng: Generator) -> Ints:
    """Join or halve groups, one at a time, for the least sum of squares. Identical points are never parted."""
    groups = [np.flatnonzero(labels == label) for label in np.unique(labels)]
    groups = _joined(points, groups, count) if len(groups) > count else _halved(points, groups, count, rng)
    labels = np.empty_like(labels)
    for label, rows in enumerate(groups):
        labels[rows] = label
    return by_size(labels)


def _joined(points: Floats, groups: list[Ints], count: int) -> list[Ints]:
    """By Ward's criterion."""
    centres = [points[rows].mean(axis=0) for rows in groups]
    while len(groups) > count:
        sizes, places = np.array([len(rows) for rows in groups]), np.array(centres)
        costs = np.square(places - places[:, None]).sum(axis=2) / (1 / sizes + 1 / sizes[:, None])
        np.fill_diagonal(costs, np.inf)
        first, second = sorted(divmod(int(costs.argmin()), len(groups)))
        groups[first] = np.concatenate([groups[first], groups.pop(second)])
        centres[first] = np.average([centres[first], centres.pop(second)], axis=0, weights=sizes[[first, second]])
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
