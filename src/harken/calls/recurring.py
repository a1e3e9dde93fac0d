"""Which sounds recur: groups whose members are alike, with the rest left out."""

import numpy as np
from numpy.random import Generator
from scipy.sparse import csr_array

from harken.core.arrays import Doubles, Floats, Ints
from harken.features.clustering import STRAY, by_size, find_groups
from harken.features.components import principal_components
from harken.features.graphs import communities
from harken.features.neighbours import nearest, nearest_others

FEWEST_MEMBERS = 5
_WIDEST_LENGTH_OCTAVES, _WIDEST_PITCH_OCTAVES = 1.0, 0.6
"""Between the quartiles of a group's lengths, and of its pitches."""
_KNOT_NEIGHBOURS, _KNOT_RESOLUTION, _KNOT_SHARE = 6, 4, 0.7
_STRAY_REACH = 1.5


def recurring_groups(vectors: Floats, octaves: Doubles, *, rng: Generator) -> Ints:
    """A group for each sound, the largest first, or `STRAY`. `octaves` has log2 of its length and band edges.

    Sounds that are like nothing are all equally far apart, so no valley parts them and they pass for a group.
    Their lengths and pitches give that away. Among them may still be knots of sounds that are one another's nearest.
    """
    if len(vectors) < FEWEST_MEMBERS:
        return np.full(len(vectors), STRAY)
    smallest = max(FEWEST_MEMBERS, round(len(vectors) ** 0.5 / 5))
    labels = _coherent(find_groups(vectors, rng=rng, smallest=smallest, strays=True), octaves, smallest)
    if len(rest := np.flatnonzero(labels == STRAY)) >= smallest:
        knots = _coherent(_knots(principal_components(vectors), rest, rng), octaves, smallest)
        labels = np.where(knots == STRAY, labels, knots + labels.max() + 1)
    return by_size(labels)


def _coherent(labels: Ints, octaves: Doubles, smallest: int) -> Ints:
    kept = np.full(len(labels), STRAY)
    for group in np.flatnonzero(np.bincount(labels[labels != STRAY]) >= smallest):
        length, low, high = np.ptp(np.quantile(octaves[labels == group], [0.25, 0.75], axis=0), axis=0)
        # One steady edge will do, since overtones and rumble come and go with distance.
        if length <= _WIDEST_LENGTH_OCTAVES and min(low, high) <= _WIDEST_PITCH_OCTAVES:
            kept[labels == group] = group
    return kept


def _knots(points: Floats, rows: Ints, rng: Generator) -> Ints:
    """Communities of mutual neighbours among those rows, which hold most of their members' very nearest."""
    indices, labels = nearest_others(points, _KNOT_NEIGHBOURS)[0], np.full(len(points), STRAY)
    ends = np.repeat(np.arange(len(points)), indices.shape[1]), indices.ravel()
    links = csr_array((np.ones(indices.size), ends), shape=(len(points), len(points)))
    mutual = csr_array(links.multiply(links.T))[rows][:, rows]
    if mutual.nnz:
        labels[rows] = knots = communities(mutual, resolution=_KNOT_RESOLUTION, rng=rng)
        inside = (labels[indices[rows, : FEWEST_MEMBERS - 1]] == knots[:, None]).mean(axis=1)
        labels[rows[(np.bincount(knots, inside) < _KNOT_SHARE * np.bincount(knots))[knots]]] = STRAY
    return labels


def assigned(vectors: Floats, labels: Ints) -> Ints:
    """Groups for the rows after those that have `labels`: the nearest one's, if it is as near as its fellows are."""
    points = principal_components(vectors)
    known, new = points[: len(labels)], points[len(labels) :]
    spacings, reaches = nearest_others(known, 1)[1][:, 0], np.zeros(labels.max() + 2)
    for group in range(labels.max() + 1):
        reaches[group] = _STRAY_REACH * np.quantile(spacings[labels == group], 0.95)
    indices, distances = nearest(new, known, 1)
    groups = labels[indices[:, 0]]
    return np.where(distances[:, 0] <= reaches[groups], groups, STRAY)


def exemplars_of(vectors: Floats, labels: Ints, count: int) -> list[Ints]:
    """For each group, its most central member, and then others spread through its inner two thirds."""
    chosen = []
    for rows in (np.flatnonzero(labels == group) for group in range(labels.max(initial=STRAY) + 1)):
        order = np.argsort(np.linalg.norm(vectors[rows] - vectors[rows].mean(axis=0), axis=1), kind="stable")
        inner = order[: max(2 * len(rows) // 3, count)]
        chosen.append(rows[inner[np.unique(np.linspace(0, len(inner) - 1, count).round().astype(int))]])
    return chosen
