"""Groups of vectors, found without being told their number."""

import numpy as np
from numpy.random import Generator
from scipy.sparse import csr_array

from harken.core.arrays import Doubles, Floats, Ints
from harken.features.components import principal_components
from harken.features.graphs import closeness, communities, contracted, neighbour_graph
from harken.features.neighbours import nearest
from harken.features.valleys import valley_p_value

STRAY = -1
N_AXES = 48
MOST_SAMPLED = 12_000
_NEIGHBOURS = 15
_RESOLUTION = 2.0
_LEVEL = 0.01
_VOTERS = 7
_FEWEST_IN_VIEW = 60
_VIEW = 2
_FEWEST_DISTINCT = 50
_STRAY_REACH = 2.0


def find_groups(vectors: Floats, *, rng: Generator, smallest: int | None = None, strays: bool = False) -> Ints:
    """A group for each row, numbered from 0 by falling size. One group is a possible answer.

    A group has at least `smallest` rows, by default a number that grows slowly with the rows. With `strays`, rows of
    smaller groups and rows far from their group get `STRAY`; otherwise they join the nearest group.
    """
    if len(vectors) < 4:
        return np.zeros(len(vectors), np.int64)
    points = principal_components(vectors, N_AXES)
    sample = points[sample_rows(points, MOST_SAMPLED, rng)]
    graph = neighbour_graph(sample, int(np.clip(len(sample) // 4, 2, _NEIGHBOURS)))
    labels = _merged(sample, graph, communities(graph, resolution=_RESOLUTION, rng=rng))
    sizes = np.bincount(labels)
    least = max(3, round(len(sample) ** 0.5 / 5)) if smallest is None else smallest * min(MOST_SAMPLED / len(points), 1)
    is_kept = sizes[labels] >= min(least, sizes.max())
    if strays:
        return by_size(_with_strays(points, sample, np.where(sizes[labels] >= least, labels, STRAY)))
    return by_size(_voted(*nearest(points, sample[is_kept], _VOTERS), labels[is_kept]))


def sample_rows(points: Floats, most: int, rng: Generator) -> Ints:
    """Up to `most` rows at random. Copies of a sound count once, or each would pass for a tight group."""
    _, rows = np.unique(points.astype(np.float64) @ np.sqrt(np.arange(2, points.shape[1] + 2)), return_index=True)
    rows = rows if len(rows) >= _FEWEST_DISTINCT else np.argsort(points[:, 0], kind="stable")
    return rows if len(rows) <= most else rng.choice(rows, most, replace=False)


def by_size(labels: Ints) -> Ints:
    """Renumbered from 0, the largest group first. Strays stay strays."""
    sizes = np.bincount(labels[labels != STRAY])
    ranks = np.argsort(np.argsort(-sizes, kind="stable"))
    return np.append(ranks, STRAY)[labels]


def _merged(points: Floats, graph: csr_array, pieces: Ints) -> Ints:
    """Join pieces, the most strongly linked first, unless a valley lies between their groups where they touch."""
    links, sizes = contracted(graph, pieces).tocoo(), np.bincount(pieces)
    is_pair = links.row < links.col
    firsts, seconds = links.row[is_pair], links.col[is_pair]
    order = np.argsort(-links.data[is_pair] / np.sqrt(sizes[firsts] * sizes[seconds]), kind="stable")
    members, groups = [np.flatnonzero(pieces == piece) for piece in range(len(sizes))], pieces.copy()
    parted = set()
    for first, second in zip(firsts[order], seconds[order], strict=True):
        names = groups[members[first][0]], groups[members[second][0]]
        sides = [np.flatnonzero(groups == name) for name in names]
        state = frozenset(zip(names, map(len, sides), strict=True))
        if names[0] == names[1] or state in parted:
            continue
        contact = _contact(points, graph, members[first], members[second])
        count = max(_VIEW * max(sizes[first], sizes[second]), _FEWEST_IN_VIEW)
        if valley_p_value(*(_closest(points[side], contact, count) for side in sides)) < _LEVEL:
            parted.add(state)
        else:
            groups[sides[1]] = names[0]
    return groups


def _contact(points: Floats, graph: csr_array, first: Ints, second: Ints) -> Doubles:
    """The mean of the middles of the links between two pieces."""
    links = graph[first][:, second]
    middle: Doubles = (links.sum(axis=1) @ points[first] + links.sum(axis=0) @ points[second]) / (2 * links.sum())
    return middle


def _closest(points: Floats, place: Doubles, count: int) -> Floats:
    if len(points) <= count:
        return points
    return points[np.argpartition(np.square(points - place.astype(np.float32)).sum(axis=1), count)[:count]]


def _voted(indices: Ints, distances: Floats, labels: Ints) -> Ints:
    votes, weights = labels[indices], closeness(distances)
    support = np.stack([(weights * (votes == one[:, None])).sum(axis=1) for one in votes.T], axis=1)
    return votes[np.arange(len(votes)), support.argmax(axis=1)]


def _with_strays(points: Floats, sample: Floats, labels: Ints) -> Ints:
    """A row strays if its neighbours do, or if they are much further from it than is usual in their group."""
    indices, distances = nearest(points, sample, _VOTERS)
    groups, reaches = _voted(indices, distances, labels), distances[:, min(2, len(sample) - 1)]
    for group in np.unique(groups[groups != STRAY]):
        is_own = groups == group
        groups[is_own & (reaches > _STRAY_REACH * np.quantile(reaches[is_own], 0.75))] = STRAY
    return groups
