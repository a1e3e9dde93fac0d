"""A map of vectors in two dimensions, on which neighbours stay together and groups stand apart."""

import numpy as np
from numpy.random import Generator

from harken.bands.lanes import inner, kernel
from harken.core.arrays import Doubles, Floats, Ints
from harken.features.components import principal_components, sample_rows
from harken.features.graphs import closeness, neighbour_graph
from harken.features.neighbours import nearest

_MOST_LAID_OUT = 12_000
_EPOCHS = 200
_MOST_STRANGERS = 2**16
_PUSHES = 5
_LONGEST_STEP = 4.0
_FIRST_SPREAD = 5
_ANCHORS = 5


def neighbour_map(vectors: Floats, *, rng: Generator) -> Floats:
    """Coordinates from 0 to 1, on one scale for both axes. Distances between groups mean little.

    Neighbours pull each other and random pairs push, as in UMAP and LargeVis. Past `_MOST_LAID_OUT` rows, a sample is
    laid out and the others are put beside their neighbours in it.
    """
    points = principal_components(vectors)
    places = np.pad(points[:, :2], ((0, 0), (0, max(2 - points.shape[1], 0))))
    if len(points) > 3 and places.any():
        rows = sample_rows(points, _MOST_LAID_OUT, rng)
        laid_out = _laid_out(points[rows], places[rows], rng)
        places = _beside(points, points[rows], laid_out) if len(rows) < len(points) else places
        places[rows] = laid_out
    low, high = places.min(axis=0), places.max(axis=0)
    return np.asarray(0.5 + (places - (low + high) / 2) / ((high - low).max() or 1), np.float32)


def _laid_out(points: Floats, start: Floats, rng: Generator) -> Doubles:
    edges = neighbour_graph(points).weights.tocoo()
    places = _FIRST_SPREAD * start.astype(np.float64) / (start.std() or 1) + rng.normal(0, 0.01, start.shape)
    ends = np.column_stack([edges.row, edges.col]).astype(np.int64)
    strangers, phases = rng.integers(len(points), size=_MOST_STRANGERS + _PUSHES), rng.random(len(ends))
    for epoch in range(_EPOCHS):
        # An edge of weight 0.25 takes its turn in every fourth epoch.
        phases += edges.data
        due = np.flatnonzero(phases >= 1)
        phases[due] -= 1
        _step(places, ends, due, strangers, int(rng.integers(_MOST_STRANGERS)), 1 - epoch / _EPOCHS)
    return places


def _beside(points: Floats, anchors: Floats, places: Doubles) -> Floats:
    """The weighted mean of the neighbours' places, but for those far from the nearest: no point lands in a gap."""
    indices, distances = nearest(points, anchors, _ANCHORS)
    around = places[indices]
    weights = closeness(distances) / (1 + np.square(around - around[:, :1]).sum(axis=2)) ** 2
    return np.asarray(np.einsum("ij,ijk->ik", weights / weights.sum(axis=1, keepdims=True), around), np.float32)


@inner
def _limited(move: float) -> float:
    return min(max(move, -_LONGEST_STEP), _LONGEST_STEP)


@kernel
def _step(places: Doubles, ends: Ints, due: Ints, strangers: Ints, at: int, rate: float) -> None:
    """Descend on the cross-entropy between being neighbours and 1 / (1 + squared distance)."""
    for edge in due:
        head, tail, at = ends[edge, 0], ends[edge, 1], (at + _PUSHES) % _MOST_STRANGERS
        across, up = places[head, 0] - places[tail, 0], places[head, 1] - places[tail, 1]
        pull = 2 * rate / (1 + across * across + up * up)
        x, y = places[head, 0] - pull * across, places[head, 1] - pull * up
        places[tail, 0] += pull * across
        places[tail, 1] += pull * up
        move_x = move_y = 0.0
        for stranger in strangers[at : at + _PUSHES]:
            across, up = x - places[stranger, 0], y - places[stranger, 1]
            square = across * across + up * up
            push = 2 * (stranger != head) / ((0.001 + square) * (1 + square))
            move_x, move_y = move_x + _limited(push * across), move_y + _limited(push * up)
        places[head, 0], places[head, 1] = x + rate * move_x, y + rate * move_y
