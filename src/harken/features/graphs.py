"""The graph of near neighbours, and its tightly knit pieces."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy.sparse import coo_array, csr_array

from harken.bands.lanes import kernel
from harken.core.arrays import Doubles, Floats, Ints
from harken.features.neighbours import nearest_others

_NEIGHBOURS = 15
_MOST_SWEEPS = 12


@dataclass(frozen=True, slots=True)
class Graph:
    points: Floats
    weights: csr_array
    """Symmetric, from 0 to 1. A point's own weights do not depend on how dense its surroundings are."""
    mutual: csr_array
    """1 where each of two points is among the other's neighbours."""


def neighbour_graph(points: Floats) -> Graph:
    # A handful of points get fewer neighbours, or every group would reach into the others.
    indices, distances = nearest_others(points, min(max(len(points) // 4, 2), _NEIGHBOURS))
    ends, shape = (np.repeat(np.arange(len(points)), indices.shape[1]), indices.ravel()), (len(points),) * 2
    near, listed = (csr_array((one.ravel(), ends), shape) for one in (closeness(distances), np.ones(indices.shape)))
    return Graph(points, csr_array(near + near.T - near.multiply(near.T)), csr_array(listed.multiply(listed.T)))


def closeness(distances: Floats) -> Doubles:
    """Weights that fall from 1 for the nearest, at a rate that makes k of them sum to log2(k + 1), as in UMAP.

    Only the excess over the nearest counts, since noise in many dimensions adds much the same to every distance.
    """
    excess = distances - distances[:, :1]
    excess /= excess[:, -1:] + np.float32(1e-30)
    log_rates = np.zeros((len(excess), 1), np.float32)
    for step in 4 / 2 ** np.arange(10, dtype=np.float32):
        sums = np.exp(-excess * np.exp(log_rates)).sum(axis=1, keepdims=True)
        log_rates += np.where(sums > np.log2(excess.shape[1] + 1), step, -step)
    return np.asarray(np.exp(-excess * np.exp(log_rates)), np.float64)


def communities(graph: csr_array, *, resolution: float, rng: Generator) -> Ints:
    """Louvain's method: nodes join the neighbours that raise modularity most, then each community becomes a node."""
    labels = np.arange(graph.shape[0])
    while True:
        starts, others = graph.indptr.astype(np.int64), graph.indices.astype(np.int64)
        order, degrees = rng.permutation(graph.shape[0]), graph.sum(axis=1)
        moved = np.arange(len(order))
        _move(starts, others, graph.data, degrees, order, resolution / degrees.sum(), moved)
        kept, moved = np.unique(moved, return_inverse=True)
        if len(kept) == len(order):
            return labels
        labels, graph = moved[labels], contracted(graph, moved)


def contracted(graph: csr_array, labels: Ints) -> csr_array:
    """The total weight between each pair of labels."""
    edges, count = graph.tocoo(), labels.max() + 1
    return coo_array((edges.data, (labels[edges.row], labels[edges.col])), shape=(count, count)).tocsr()


@kernel
def _move(
    starts: Ints, others: Ints, weights: Doubles, degrees: Doubles, order: Ints, cost: float, homes: Ints
) -> None:
    volumes, pulls = degrees.copy(), np.zeros(len(order))
    for _ in range(_MOST_SWEEPS):
        n_moved = 0
        for node in order:
            for edge in range(starts[node], starts[node + 1]):
                pulls[homes[others[edge]]] += weights[edge] * (others[edge] != node)
            best = homes[node]
            volumes[best] -= degrees[node]
            best_gain = pulls[best] - cost * degrees[node] * volumes[best]
            for edge in range(starts[node], starts[node + 1]):
                home = homes[others[edge]]
                gain = pulls[home] - cost * degrees[node] * volumes[home]
                if gain > best_gain + 1e-9:
                    best, best_gain = home, gain
            for edge in range(starts[node], starts[node + 1]):
                pulls[homes[others[edge]]] = 0
            volumes[best] += degrees[node]
            n_moved += best != homes[node]
            homes[node] = best
        if not n_moved:
            return
