"""Groups of vectors, found without being told their number.

The graph of neighbours is cut into more pieces than there are groups. Pieces that touch are then joined again, unless
few points lie between them and few neighbours link them. docs/repertoire.md has the method and its limits.
"""

from collections.abc import Iterator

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
_LEVEL, _FALSE_VALLEYS = 0.01, 0.2
_VOTERS = 7
_NEAR_VIEW, _FAR_VIEW = 60, 1_000
_NECK = 0.15
_ROUND_NECK = 1.5
_STRAY_REACH = 2.0


def find_groups(
    vectors: Floats, *, rng: Generator, smallest: int | None = None, strays: bool = False, tries: int = 1
) -> Ints:
    """A group for each row, numbered from 0 by falling size. One group is a possible answer.

    A group has at least `smallest` rows, by default a number that grows slowly with the rows. With `strays`, rows of
    smaller groups and rows far from their group get `STRAY`; otherwise they join the nearest group. Of several `tries`,
    the one most like the others is kept, so that a close call depends less on the seed.
    """
    if len(vectors) < 4:
        return np.zeros(len(vectors), np.int64)
    points = principal_components(vectors)
    sample = points[sample_rows(points, MOST_SAMPLED, rng)]
    graph = neighbour_graph(sample)
    tried = [_merged(graph, communities(graph.weights, resolution=_RESOLUTION, rng=rng)) for _ in range(tries)]
    labels = min(tried, key=lambda one: sum(_pairs_disputed(one, other) for other in tried))
    sizes = np.bincount(labels)[labels]
    least = max(3, round(len(sample) ** 0.5 / 5)) if smallest is None else smallest * min(MOST_SAMPLED / len(points), 1)
    if strays:
        return by_size(_with_strays(points, sample, np.where(sizes >= least, labels, STRAY)))
    is_kept = sizes >= min(least, sizes.max())
    return by_size(_voted(*nearest(points, sample[is_kept], _VOTERS), labels[is_kept]))


def by_size(labels: Ints) -> Ints:
    """Renumbered from 0, the largest group first. Strays stay strays."""
    sizes = np.bincount(labels[labels != STRAY])
    ranks = np.argsort(np.argsort(-sizes, kind="stable"))
    return np.append(ranks, STRAY)[labels]


def _pairs_disputed(one: Ints, other: Ints) -> int:
    """Pairs of rows that are together in only one of two groupings."""
    sizes = (np.bincount(labels) for labels in (one, other, one * (other.max() + 1) + other))
    in_one, in_other, in_both = (int(counts @ counts) for counts in sizes)
    return (in_one + in_other) // 2 - in_both


def _merged(graph: Graph, pieces: Ints) -> Ints:
    """Join pieces, the most strongly linked first, unless their groups are parted where the pieces touch."""
    links, sizes = triu(contracted(graph.weights, pieces), 1).tocoo(), np.bincount(pieces)
    order = np.argsort(-links.data / np.sqrt(sizes[links.row] * sizes[links.col]), kind="stable")
    members = np.split(np.argsort(pieces, kind="stable"), np.cumsum(sizes)[:-1])
    groups, group_sizes, parted = np.arange(len(sizes)), sizes.tolist(), set()
    level = min(_LEVEL, _FALSE_VALLEYS / len(sizes))
    for first, second in zip(links.row[order], links.col[order], strict=True):
        small, large = sorted(groups[[first, second]].tolist(), key=group_sizes.__getitem__)
        # A verdict stands until a group doubles. Tried at every point of contact, it would sooner or later fail.
        state = frozenset((name, group_sizes[name].bit_length()) for name in (small, large))
        if small == large or state in parted:
            continue
        sides = [np.flatnonzero((groups == name)[pieces]) for name in (small, large)]
        views = _views(graph, sides, members[first], members[second])
        if any(_are_parted(graph, one, other, level) for one, other in views):
            parted.add(state)
        else:
            groups[groups == small] = large
            group_sizes[large] += group_sizes[small]
    return groups[pieces]


def _views(graph: Graph, sides: list[Ints], first: Ints, second: Ints) -> Iterator[list[Ints]]:
    """Two groups near where these pieces of them touch, since the whole may have any shape; then further out."""
    links = graph.weights[first][:, second]
    contact = (links.sum(axis=1) @ graph.points[first] + links.sum(axis=0) @ graph.points[second]) / (2 * links.sum())
    ranked = [rows[np.argsort(np.square(graph.points[rows] - np.float32(contact)).sum(axis=1))] for rows in sides]
    count = max(2 * len(first), 2 * len(second), _NEAR_VIEW)
    yield [rows[:count] for rows in ranked]
    if count < min(max(map(len, sides)), _FAR_VIEW):
        yield [rows[:_FAR_VIEW] for rows in ranked]


def _are_parted(graph: Graph, first: Ints, second: Ints, level: float) -> bool:
    """A valley is not enough: a bent continuum shows one on any straight line. It has no narrow neck, though."""
    if valley_p_value(graph.points[first], graph.points[second]) >= level:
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
