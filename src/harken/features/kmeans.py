"""Seeded K-means, and the choice of K by silhouette."""

import math
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from harken.bands.lanes import kernel
from harken.core.arrays import Doubles, Floats, Ints
from harken.features.neighbours import nearest

_MOST_STEPS = 100
_TOLERANCE = 1e-4
_SEEDED_PER_CENTRE = 100
_MOST_COMPARED = 2_000


class Partition(NamedTuple):
    labels: Ints
    centres: Floats
    inertia: float
    """The sum of squared distances to the centres."""


def kmeans(vectors: Floats, count: int, *, rng: Generator, starts: int = 1) -> Partition:
    """The best of `starts` runs of Lloyd's algorithm, each from greedy k-means++ on a sample.

    Every label is used, so there are fewer than `count` where there are fewer distinct rows.
    """
    vectors = np.ascontiguousarray(vectors, np.float32)
    runs = (_lloyd(vectors, _first_centres(vectors, count, rng)) for _ in range(starts))
    return min(runs, key=lambda run: run.inertia)


def count_by_silhouette(vectors: Floats, most: int, *, rng: Generator, starts: int) -> int:
    """The K, from 2 to `most`, whose K-means has the best mean silhouette on a sample. 1 only if no K can be tried."""
    sample = vectors[rng.permutation(len(vectors))[:_MOST_COMPARED]]
    centred = sample - sample.mean(axis=0)
    products = centred @ centred.T
    distances = np.sqrt(np.maximum(products.diagonal() + products.diagonal()[:, None] - 2 * products, 0))
    counts = range(2, min(most, len(sample) - 1, len(np.unique(sample, axis=0))) + 1)
    return max(counts, key=lambda k: silhouette(distances, kmeans(sample, k, rng=rng, starts=starts).labels), default=1)


def silhouette(distances: Floats, labels: Ints) -> float:
    """Rousseeuw's, from the distances between all rows. A row alone in its group scores 0."""
    sizes, own = np.bincount(labels), (np.arange(len(labels)), labels)
    sums = distances @ np.eye(len(sizes), dtype=np.float32)[labels]
    within, means = sums[own] / np.maximum(sizes[labels] - 1, 1), sums / sizes
    means[own] = np.inf
    beside = means.min(axis=1)
    return float(np.mean((sizes[labels] > 1) * (beside - within) / np.maximum(np.maximum(beside, within), 1e-30)))


def _first_centres(vectors: Floats, count: int, rng: Generator) -> Floats:
    size = max(_SEEDED_PER_CENTRE * count, 4_000)
    sample = vectors if len(vectors) <= size else vectors[rng.choice(len(vectors), size, replace=False)]
    centred, chosen = sample - sample.mean(axis=0), [int(rng.integers(len(sample)))]
    lengths = np.einsum("ij,ij->i", centred, centred)
    costs = np.square(centred - centred[chosen[0]]).sum(axis=1)
    while len(chosen) < count and costs.any():
        shares = np.cumsum(costs, dtype=np.float64)
        tried = np.searchsorted(shares, rng.random(2 + int(math.log(count))) * shares[-1], side="right")
        lowered = np.clip(lengths + lengths[tried, None] - 2 * centred[tried] @ centred.T, 0, costs)
        best = lowered.sum(axis=1).argmin()
        costs = lowered[best]
        chosen.append(int(tried[best]))
    return sample[chosen]


def _lloyd(vectors: Floats, centres: Floats) -> Partition:
    last = math.inf
    for _ in range(_MOST_STEPS):
        indices, distances = nearest(vectors, centres)
        labels, inertia = indices[:, 0].copy(), float(np.square(distances, dtype=np.float64).sum())
        sizes, sums, assigned = np.bincount(labels, minlength=len(centres)), np.zeros(centres.shape), centres
        if inertia >= last * (1 - _TOLERANCE):
            break
        _add_rows(vectors, labels, sums)
        centres, last = (sums / np.maximum(sizes, 1)[:, None]).astype(np.float32), inertia
        if n_empty := int((sizes == 0).sum()):
            centres[sizes == 0] = vectors[np.argsort(-distances[:, 0], kind="stable")[:n_empty]]
    return Partition((np.cumsum(sizes > 0) - 1)[labels], assigned[sizes > 0], inertia)


@kernel
def _add_rows(vectors: Floats, labels: Ints, sums: Doubles) -> None:
    for row in range(len(vectors)):
        own = sums[labels[row]]
        for column in range(vectors.shape[1]):
            own[column] += vectors[row, column]
