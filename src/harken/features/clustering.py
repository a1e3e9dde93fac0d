"""Groups of vectors, found without being told their number."""

import numpy as np
from numpy.random import Generator
from scipy.sparse import triu

from harken.core.arrays import Floats, Ints
from harken.features.components import principal_components, sample_rows
from harken.features.graphs import Graph, closeness, communities, contracted, neighbour_graph
from harken.features.neighbours import nearest
from harken.features.valleys import valley_p_value

STRAY = -1
MOST_SAMPLED = 12_000
_RESOLUTION = 2.0
_LEVEL = 0.01
_VOTERS = 7
_FEWEST_IN_VIEW = 60
_VIEW = 2
_NECK = 0.15
_ROUND_NECK = 1.5
_STRAY_REACH = 2.0


def find_groups(vectors: Floats, *, rng: Generator, smallest: int | None = None, strays: bool = False) -> Ints:
    """A group for each row, numbered from 0 by falling size. One group is a possible answer.

    A group has at least `smallest` rows, by default a number that grows slowly with the rows. With `strays`, rows of
    smaller groups and rows far from their group get `STRAY`; otherwise they join the nearest group.
    """
    if len(vectors) < 4:
        return np.zeros(len(vectors), np.int64)
    points = principal_components(vectors)
    sample = points[sample_rows(points, MOST_SAMPLED, rng)]
    graph = neighbour_graph(sample)
    labels = _merged(graph, communities(graph.weights, resolution=_RESOLUTION, rng=rng))
    sizes = np.bincount(labels)
    least = max(3, round(len(sample) ** 0.5 / 5)) if smallest is None else smallest * min(MOST_SAMPLED / len(points), 1)
    is_kept = sizes[labels] >= min(least, sizes.max())
    if strays:
        return by_size(_with_strays(points, sample, np.where(sizes[labels] >= least, labels, STRAY)))
    return by_size(_voted(*nearest(points, sample[is_kept], _VOTERS), labels[is_kept]))


def by_size(labels: Ints) -> Ints:
    """Renumbered from 0, the largest group first. Strays stay strays."""
    sizes = np.bincount(labels[labels != STRAY])
    ranks = np.argsort(np.argsort(-sizes, kind="stable"))
    return np.append(ranks, STRAY)[labels]


def _merged(graph: Graph, pieces: Ints) -> Ints:
    """Join pieces, the most strongly linked first, unless their groups are parted where the pieces touch."""
    links, sizes = triu(contracted(graph.weights, pieces), 1).tocoo(), np.bincount(pieces)
    order = np.argsort(-links.data / np.sqrt(sizes[links.row] * sizes[links.col]), kind="stable")
    members = np.split(np.argsort(pieces, kind="stable"), np.cumsum(sizes)[:-1])
    groups, group_sizes, parted = np.arange(len(sizes)), sizes.copy(), set()
    for first, second in zip(links.row[order], links.col[order], strict=True):
        one, other = sorted(groups[[first, second]])
        state = one, other, group_sizes[one], group_sizes[other]
        if one == other or state in parted:
            continue
        contact = _contact(graph, members[first], members[second])
        count = max(_VIEW * max(sizes[first], sizes[second]), _FEWEST_IN_VIEW)
        views = (_closest(graph, np.flatnonzero((groups == name)[pieces]), contact, count) for name in (one, other))
        if _are_parted(graph, *views):
            parted.add(state)
        else:
            groups[groups == other] = one
            group_sizes[one] += group_sizes[other]
    return groups[pieces]


def _are_parted(graph: Graph, first: Ints, second: Ints) -> bool:
    """A valley is not enough: a bent continuum shows one on any straight line. It has no narrow neck, though."""
    if valley_p_value(graph.points[first], graph.points[second]) >= _LEVEL:
        return False
    if not (neck := graph.mutual[first][:, second].sum()):
        return True
    waists, links = np.transpose([_waist(graph, first), _waist(graph, second)])
    # A round group has a wide waist for its size. It cannot be bent, so its valleys need less of a neck.
    return bool(neck < np.sqrt(waists.prod()) * max(_NECK, _ROUND_NECK * (waists / links).min()))


def _waist(graph: Graph, rows: Ints) -> tuple[float, float]:
    """The mutual links that cross the middle of the rows' longest axis, and all those among the rows."""
    ranked, half = rows[np.argsort(principal_components(graph.points[rows])[:, 0])], len(rows) // 2
    links = graph.mutual[ranked][:, ranked]
    return links[:half, half:].sum() + 2, links.sum() / 2 + 2


def _contact(graph: Graph, first: Ints, second: Ints) -> Floats:
    """The mean of the middles of the links between two pieces."""
    links = graph.weights[first][:, second]
    sums = links.sum(axis=1) @ graph.points[first] + links.sum(axis=0) @ graph.points[second]
    return np.asarray(sums / (2 * links.sum()), np.float32)


def _closest(graph: Graph, rows: Ints, place: Floats, count: int) -> Ints:
    """Only a group's near end is looked at, since the whole may have any shape."""
    if len(rows) <= count:
        return rows
    return rows[np.argpartition(np.square(graph.points[rows] - place).sum(axis=1), count)[:count]]


def _voted(indices: Ints, distances: Floats, labels: Ints) -> Ints:
    votes, weights = labels[indices], closeness(distances)
    support = np.stack([(weights * (votes == one[:, None])).sum(axis=1) for one in votes.T], axis=1)
    return np.take_along_axis(votes, support.argmax(axis=1, keepdims=True), 1)[:, 0]


def _with_strays(points: Floats, sample: Floats, labels: Ints) -> Ints:
    """A row strays if its neighbours do, or if they are much further from it than is usual in their group."""
    indices, distances = nearest(points, sample, _VOTERS)
    groups, reaches = _voted(indices, distances, labels), distances[:, min(2, len(sample) - 1)]
    for group in np.unique(groups[groups != STRAY]):
        is_own = groups == group
        groups[is_own & (reaches > _STRAY_REACH * np.quantile(reaches[is_own], 0.75))] = STRAY
    return groups
