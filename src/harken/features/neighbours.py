"""Exact nearest neighbours.

There is no index. In tens of dimensions and more, trees prune almost nothing, while a scan of one query runs at the
speed of memory and a scan of many at the speed of arithmetic. sketches.py is for many queries that come singly.
"""

from typing import Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from harken.bands.lanes import LANES, Lanes, inner, kernel, larger, largest, load, magnitude, splat, store, total
from harken.core.arrays import Floats, Ints

Metric = Literal["l2", "l1", "cosine"]

_L2, _L1, _COSINE = range(3)
_TILE = 2 * LANES
"""Queries that are compared side by side."""
_FEWEST_TILED = 5
_STREAMS = 4
"""Places in the references that a few queries read by turns, since one stream leaves the memory idle at times."""
_CACHED_FLOATS = 65_536
"""References are taken in blocks that stay in a core's cache while every query passes over them."""


def nearest(queries: ArrayLike, references: ArrayLike, count: int = 1, *, metric: Metric = "l2") -> tuple[Ints, Floats]:
    """For each row of `queries`, the indices of the `count` nearest rows of `references`, and their distances.

    Both have the shape (queries, count), nearest first; `count` is cut to the number of references. Of equally near
    rows the earlier comes first. Values must be finite, and are taken as float32. The cosine distance is 1 less the
    cosine, and is 1 for a row of zeros.
    """
    asked, known = np.ascontiguousarray(queries, np.float32), np.ascontiguousarray(references, np.float32)
    if asked.ndim != 2 or known.ndim != 2 or asked.shape[1] != known.shape[1]:
        raise ValueError(f"Rows of shape {asked.shape} cannot be compared with rows of shape {known.shape}.")
    kind, count = get_args(Metric).index(metric), min(count, len(known))
    if kind == _COSINE:
        asked = asked * inverse_lengths(asked)[:, None]
    indices, distances = _search(asked, known, count, kind)
    return indices, np.sqrt(distances) if kind == _L2 else np.maximum(distances, np.float32(0))


def nearest_others(vectors: Floats, count: int) -> tuple[Ints, Floats]:
    """`nearest` by L2 among the rows themselves, none being its own neighbour."""
    indices, distances = nearest(vectors, vectors, count + 1)
    is_self = indices == np.arange(len(vectors))[:, None]
    is_self[~is_self.any(axis=1), -1] = True  # Earlier copies of a row can crowd it out of its own list.
    shape = len(vectors), indices.shape[1] - 1
    return indices[~is_self].reshape(shape), distances[~is_self].reshape(shape)


def _search(queries: Floats, references: Floats, count: int, kind: int) -> tuple[Ints, Floats]:
    n_queries, width = queries.shape
    indices, distances = np.zeros((n_queries, count), np.int64), np.full((n_queries, count), np.inf, np.float32)
    if not indices.size:
        return indices, distances
    if n_queries < _FEWEST_TILED:
        _scan_singly(queries, references, kind, indices, distances)
        return indices, distances
    step = max(_CACHED_FLOATS // max(width, 1), 4)
    scales = inverse_lengths(references) if kind == _COSINE else np.ones(0, np.float32)
    for first in range(0, n_queries, 32 * _TILE):
        own = slice(first, first + 32 * _TILE)
        tiles = np.pad(queries[own], ((0, -len(queries[own]) % _TILE), (0, 0)))
        tiles = np.ascontiguousarray(tiles.reshape(len(tiles) // _TILE, _TILE, width).transpose(0, 2, 1))
        _scan_tiles(tiles, references, scales, kind, step, indices[own], distances[own])
    return indices, distances


def inverse_lengths(rows: Floats) -> Floats:
    lengths = np.sqrt(np.einsum("ij,ij->i", rows, rows))
    inverses: Floats = np.divide(1, lengths, out=np.zeros_like(lengths), where=lengths > 0)
    return inverses


@inner
def _added(kind: int, so_far: Lanes, a: Lanes, b: Lanes) -> Lanes:
    if kind == _L1:
        return so_far + magnitude(a - b)
    if kind == _L2:
        return so_far + (a - b) * (a - b)
    return so_far + a * b


@inner
def _keep(indices: Ints, distances: Floats, query: int, index: int, distance: float) -> None:
    place = distances.shape[1] - 1
    while place and (distance, index) < (distances[query, place - 1], indices[query, place - 1]):
        indices[query, place], distances[query, place] = indices[query, place - 1], distances[query, place - 1]
        place -= 1
    indices[query, place], distances[query, place] = index, distance


@inner
def _distance(kind: int, queries: Floats, query: int, references: Floats, row: int) -> float:
    width = queries.shape[1]
    whole, sums, squares = width - width % LANES, splat(0), splat(0)
    for column in range(0, whole, LANES):
        values = load(references, row * width + column)
        sums, squares = _added(kind, sums, load(queries, query * width + column), values), squares + values * values
    result, square = total(sums), total(squares)
    for column in range(whole, width):
        a, b = queries[query, column], references[row, column]
        result += abs(a - b) if kind == _L1 else (a - b) * (a - b) if kind == _L2 else a * b
        square += b * b
    if kind == _COSINE:
        result = np.float32(1) - (result / np.sqrt(square) if square else square)
    return result  # type: ignore[no-any-return]


@kernel
def _scan_singly(queries: Floats, references: Floats, kind: int, indices: Ints, distances: Floats) -> None:
    stride, last = -(-len(references) // _STREAMS), distances.shape[1] - 1
    for first in range(stride):
        for row in range(first, len(references), stride):
            for query in range(len(queries)):
                distance = _distance(kind, queries, query, references, row)
                if (distance, row) < (distances[query, last], indices[query, last]):
                    _keep(indices, distances, query, row, distance)


@inner
def _four_rows(kind: int, tiles: Floats, tile: int, references: Floats, row: int, sums: Floats) -> None:
    """The sums of a tile with four references, which keep eight registers busy. The last reference may repeat."""
    last, width = len(references) - 1, references.shape[1]
    second, third, fourth = min(row + 1, last), min(row + 2, last), min(row + 3, last)
    a0 = a1 = b0 = b1 = c0 = c1 = d0 = d1 = splat(0)
    for column in range(width):
        at = (tile * width + column) * _TILE
        low, high = load(tiles, at), load(tiles, at + LANES)
        a, b = splat(references[row, column]), splat(references[second, column])
        c, d = splat(references[third, column]), splat(references[fourth, column])
        a0, a1 = _added(kind, a0, low, a), _added(kind, a1, high, a)
        b0, b1 = _added(kind, b0, low, b), _added(kind, b1, high, b)
        c0, c1 = _added(kind, c0, low, c), _added(kind, c1, high, c)
        d0, d1 = _added(kind, d0, low, d), _added(kind, d1, high, d)
    for place, value in enumerate((a0, a1, b0, b1, c0, c1, d0, d1)):
        store(sums, place * LANES, value)


@kernel
def _scan_tiles(
    tiles: Floats, references: Floats, scales: Floats, kind: int, step: int, indices: Ints, distances: Floats
) -> None:
    sums, bounds = np.empty(4 * _TILE, np.float32), np.full(len(tiles) * _TILE, -np.inf, np.float32)
    bounds[: len(distances)] = np.inf
    for first in range(0, len(references), step):
        stop = min(first + step, len(references))
        for tile in range(len(tiles)):
            at = tile * _TILE
            for row in range(first, stop, 4):
                _four_rows(kind, tiles, tile, references, row, sums)
                for other in range(row, min(row + 4, stop)):
                    own = (other - row) * _TILE
                    if kind == _COSINE:
                        for half in (own, own + LANES):
                            store(sums, half, splat(1) - load(sums, half) * splat(scales[other]))
                    low, high = load(bounds, at) - load(sums, own), load(bounds, at + LANES) - load(sums, own + LANES)
                    if largest(larger(low, high)) > 0:
                        for lane in range(_TILE):
                            if sums[own + lane] < bounds[at + lane]:
                                _keep(indices, distances, at + lane, other, sums[own + lane])
                                bounds[at + lane] = distances[at + lane, distances.shape[1] - 1]
