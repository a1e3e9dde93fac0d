"""The graph of near neighbours, and its tightly knit pieces."""

import numpy as np
from numpy.random import Generator
from scipy.sparse import coo_array, csr_array

from harken.bands.lanes import kernel
from harken.core.arrays import Doubles, Floats, Ints
from harken.features.neighbours import nearest_others

_MOST_SWEEPS = 12


def neighbour_graph(points: Floats, count: int) -> csr_array:
    """Symmetric weights from 0 to 1. A row's own weights do not depend on how dense its surroundings are."""
    indices, distances = nearest_others(points, count)
    rows = np.repeat(np.arange(len(points)), indices.shape[1])
    one_way = coo_array((closeness(distances).ravel(), (rows, indices.ravel())), shape=(len(points),) * 2).tocsr()
    return csr_array(one_way + one_way.T - one_way.multiply(one_way.T))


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
    return np.exp(-excess * np.exp(log_rates), dtype=np.float64)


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
def _move(starts: Ints, others: Ints, weights: Doubles, degrees: Doubles, order: Ints, cost: float, homes: Ints) -> None:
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
