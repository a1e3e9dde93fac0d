"""Which sounds recur: groups whose members are alike, with the rest left out."""

import numpy as np
from numpy.random import Generator

from harken.core.arrays import Doubles, Floats, Ints
from harken.features.clustering import STRAY, by_size, find_groups
from harken.features.components import principal_components
from harken.features.neighbours import nearest

FEWEST_MEMBERS = 5
_WIDEST_OCTAVES = (1.0, 0.6)
"""Between the quartiles of a group's lengths, and of its pitches."""
_MOST_TRIES = 3
_STRAY_REACH = 1.5


def recurring_groups(vectors: Floats, octaves: Doubles, *, rng: Generator) -> Ints:
    """A group for each sound, the largest first, or `STRAY`. `octaves` has the log2 of its length and its pitch.

    Sounds that are like nothing are all equally far apart, so no valley parts them and they pass for a group.
    Their lengths and pitches give that away. Such a group is looked at alone, since it may hide true ones.
    """
    labels, count = np.full(len(vectors), STRAY), 0
    pending = [(np.arange(len(vectors)), 1)] * (len(vectors) >= FEWEST_MEMBERS)
    while pending:
        rows, n_tries = pending.pop()
        smallest = max(FEWEST_MEMBERS, round(len(vectors) ** 0.5 / 5))
        groups = find_groups(vectors[rows], rng=rng, smallest=smallest, strays=True)
        for members in (rows[groups == group] for group in range(groups.max() + 1)):
            if len(members) < smallest:
                continue
            if (np.ptp(np.quantile(octaves[members], [0.25, 0.75], axis=0), axis=0) <= _WIDEST_OCTAVES).all():
                labels[members], count = count, count + 1
            elif groups.max() and n_tries < _MOST_TRIES:
                pending.append((members, n_tries + 1))
    return by_size(labels)


def assigned(vectors: Floats, labels: Ints) -> Ints:
    """Groups for the rows after those that have `labels`: the nearest one's, if it is as near as its fellows are."""
    points = principal_components(vectors)
    known, new = points[: len(labels)], points[len(labels) :]
    spacings, reaches = nearest(known, known, 2)[1][:, -1], np.zeros(labels.max() + 2)
    for group in range(labels.max() + 1):
        reaches[group] = _STRAY_REACH * np.quantile(spacings[labels == group], 0.95)
    indices, distances = (column[:, 0] for column in nearest(new, known, 1))
    return np.where(distances <= reaches[labels[indices]], labels[indices], STRAY)


def exemplars_of(vectors: Floats, labels: Ints, count: int) -> list[Ints]:
    """For each group, its most central member, and then others spread through its inner two thirds."""
    chosen = []
    for rows in (np.flatnonzero(labels == group) for group in range(labels.max(initial=STRAY) + 1)):
        order = np.argsort(np.linalg.norm(vectors[rows] - vectors[rows].mean(axis=0), axis=1), kind="stable")
        inner = order[: max(2 * len(rows) // 3, count)]
        chosen.append(rows[inner[np.unique(np.linspace(0, len(inner) - 1, count).round().astype(int))]])
    return chosen
