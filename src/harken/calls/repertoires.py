"""One individual's call types, how well they recur in resamples of its recordings, and calls that stand for them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from numpy.random import Generator

from harken.core.arrays import Doubles, Floats, Ints
from harken.features.clustering import MOST_SAMPLED, by_size, find_groups
from harken.features.components import principal_components
from harken.features.kmeans import count_by_silhouette, kmeans
from harken.features.neighbours import nearest
from harken.features.projection import neighbour_map
from harken.features.regrouping import regrouped

Method = Literal["valleys", "kmeans"]

FEWEST_RECORDINGS = 5
"""With fewer, stretches of successive calls are resampled instead."""
N_EXEMPLARS = 5
_TRIES = 5
_N_STRETCHES = 20
_MOST_KMEANS_TYPES = 20
_KMEANS_STARTS = 4


@dataclass(frozen=True, slots=True)
class Recipe:
    method: Method = "valleys"
    count: int | None = None
    seed: int = 0


@dataclass(frozen=True, slots=True)
class Calls:
    points: Floats
    blocks: Ints
    """What is resampled whole, numbered from 0."""
    n_recordings: int


class Sorting(NamedTuple):
    types: Ints
    """From 0, the commonest first."""
    places: Floats
    exemplars: list[Ints]
    """For each type: its most central call, then calls from its different parts."""


class Resample(NamedTuple):
    rows: Ints
    types: Ints


def calls_of(vectors: Floats, recordings: Ints, starts: Ints, method: Method) -> Calls:
    """`recordings` and `starts` put the calls in order."""
    distinct, blocks = np.unique(recordings, return_inverse=True)
    if len(distinct) < FEWEST_RECORDINGS:
        blocks = np.argsort(np.lexsort((starts, recordings))) * min(_N_STRETCHES, len(blocks)) // len(blocks)
    return Calls(vectors if method == "kmeans" else principal_components(vectors), blocks, len(distinct))


def sort_calls(recipe: Recipe, calls: Calls) -> Sorting:
    rng = np.random.default_rng([recipe.seed, 0])
    types = _types(recipe, calls.points, rng, tries=_TRIES)
    members = np.split(np.argsort(types, kind="stable"), np.cumsum(np.bincount(types))[:-1])
    exemplars = [rows[_exemplars(calls.points[rows], rng)] for rows in members]
    return Sorting(types, neighbour_map(calls.points, rng=rng), exemplars)


def resample(recipe: Recipe, task: tuple[Calls, int]) -> Resample:
    """Sort afresh the calls of a bootstrap sample of the blocks. One drawn twice counts once: copies would cluster."""
    calls, number = task
    rng, n_blocks = np.random.default_rng([recipe.seed, 1, number]), calls.blocks.max() + 1
    rows = rng.permutation(np.flatnonzero(np.isin(calls.blocks, rng.integers(n_blocks, size=n_blocks))))[:MOST_SAMPLED]
    return Resample(rows, _types(recipe, calls.points[rows], rng, tries=1))


def stabilities(types: Ints, resamples: Sequence[Resample]) -> Doubles:
    """Each type's Jaccard overlap with its best match, averaged over the resamples that hold any of it (Hennig's)."""
    sums, counts = np.zeros((2, types.max() + 1))
    for rows, found in resamples:
        shared = np.zeros((len(sums), found.max() + 1))
        np.add.at(shared, (types[rows], found), 1)
        sums += (shared / (shared.sum(axis=0) + shared.sum(axis=1, keepdims=True) - shared)).max(axis=1)
        counts += shared.any(axis=1)
    return np.where(counts > 0, sums / np.maximum(counts, 1), np.nan)


def count_interval(count: int, counts: Sequence[int]) -> tuple[int, int]:
    """The middle 90% of the resamples' numbers of types, widened if need be to hold the number found in all calls."""
    ranked, left_out = sorted(counts), len(counts) // 20
    return min(ranked[left_out], count), max(ranked[-1 - left_out], count)


def _types(recipe: Recipe, points: Floats, rng: Generator, *, tries: int) -> Ints:
    if recipe.method == "kmeans":
        count = recipe.count or count_by_silhouette(points, _MOST_KMEANS_TYPES, rng=rng, starts=_KMEANS_STARTS)
        return by_size(kmeans(points, count, rng=rng, starts=_KMEANS_STARTS).labels)
    types = find_groups(points, rng=rng, tries=tries)
    return types if recipe.count is None else regrouped(points, types, recipe.count, rng=rng)


def _exemplars(points: Floats, rng: Generator) -> Ints:
    parts = kmeans(points, N_EXEMPLARS - 1, rng=rng)
    centres = np.vstack([np.median(points, axis=0), parts.centres[np.argsort(-np.bincount(parts.labels))]])
    chosen: list[int] = []
    for candidates in nearest(centres, points, N_EXEMPLARS)[0].tolist():
        chosen += [row for row in candidates if row not in chosen][:1]
    return np.array(chosen)
