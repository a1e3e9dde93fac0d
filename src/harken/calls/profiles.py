"""The second fingerprint: in which contexts each dog barks, and how alike two dogs are in that."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from harken.core.arrays import Doubles, Floats, Ints
from harken.stats.classes import share_interval

_REACH = 0.25
"""The cosine distance at which two descriptions are 1/e alike. Unrelated ones lie about 0.8 apart."""
_N_DRAWS, _UNSEEN_GROUPS = 1000, 2


class Profiles(NamedTuple):
    dogs: NDArray[Any]
    """Sorted. They are the rows of all that follows."""
    bouts: Ints
    shares: Doubles
    """Of shape (dogs, contexts)."""
    share_intervals: Doubles
    """Of shape (dogs, contexts, 2), at 95%."""
    similarity: Doubles
    """Of shape (dogs, dogs), from 0 to 1."""
    low: Doubles
    high: Doubles


def context_profiles(
    dogs: NDArray[Any], contexts: Ints, vectors: Floats, groups: NDArray[Any], *, seed: int
) -> Profiles:
    """`dogs`, `contexts` and `groups` are by bout. A context is a row of `vectors`, the embedding of its description.

    Dogs that bark at "the doorbell" and at "a knock on the door" come out alike, though they share no context.
    """
    names, owners, bouts = np.unique(dogs, return_inverse=True, return_counts=True)
    rng, likeness, every = np.random.default_rng(seed), _likeness(vectors), range(len(vectors))
    shares, intervals = np.zeros((len(names), len(vectors))), np.zeros((len(names), len(vectors), 2))
    draws = np.zeros((_N_DRAWS, *shares.shape))
    for dog in range(len(names)):
        own, own_groups = contexts[owners == dog], groups[owners == dog]
        shares[dog] = np.bincount(own, minlength=len(vectors)) / len(own)
        intervals[dog] = [share_interval(own == context, own_groups) for context in every]
        draws[:, dog] = _plausible(shares[dog], own_groups, rng)
    similarity = _cosines(shares, likeness)
    return Profiles(names, bouts, shares, intervals, similarity, *_interval(similarity, _cosines(draws, likeness)))


def _likeness(vectors: Floats) -> Doubles:
    """Of each pair of contexts. One without an embedding is like itself only."""
    with np.errstate(invalid="ignore"):
        directions = vectors.astype(np.float64) / np.linalg.norm(vectors, axis=1, keepdims=True)
    likeness: Doubles = np.nan_to_num(np.exp((directions @ directions.T - 1) / _REACH))
    np.fill_diagonal(likeness, 1)
    return likeness


def _plausible(shares: Doubles, groups: NDArray[Any], rng: np.random.Generator) -> Doubles:
    """Shares that could have given these. The bouts of one video have one cause, so only groups count as evidence."""
    sizes = np.unique(groups, return_counts=True)[1]
    n_groups = sizes.sum() ** 2 / (sizes**2).sum()
    return rng.dirichlet(n_groups * shares + _UNSEEN_GROUPS / len(shares), _N_DRAWS)


def _cosines(shares: Doubles, likeness: Doubles) -> Doubles:
    products = shares @ likeness @ shares.swapaxes(-1, -2)
    lengths = np.sqrt(products.diagonal(axis1=-1, axis2=-2))
    return np.asarray((products / lengths[..., :, None] / lengths[..., None, :]).clip(0, 1))


def _interval(similarity: Doubles, draws: Doubles) -> tuple[Doubles, Doubles]:
    """Noise makes like dogs look unlike, once in the sample and again in the draws. The ends allow for both."""
    low, high = np.quantile(draws, [0.025, 0.975], axis=0)
    shift = similarity - draws.mean(axis=0)
    low, high = low + np.minimum(shift, 0), high + 2 * np.maximum(shift, 0)
    return np.minimum(low, similarity).clip(0, 1), np.maximum(high, similarity).clip(0, 1)
