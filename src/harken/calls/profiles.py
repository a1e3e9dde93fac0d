"""The second fingerprint: in which contexts each dog barks, and how alike two dogs are in that."""

from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from harken.core.arrays import Doubles, Floats, Ints
from harken.stats.classes import share_interval

_REACH = 0.25
"""The cosine distance at which two descriptions are 1/e alike. Unrelated ones lie about 0.8 apart."""
_N_DRAWS, _N_STEPS, _UNSEEN_GROUPS = 500, 10, 2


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
    n_groups = np.array([_effective_count(groups[owners == dog]) for dog in range(len(names))])
    for dog in range(len(names)):
        own = contexts[owners == dog]
        shares[dog] = np.bincount(own, minlength=len(vectors)) / len(own)
        intervals[dog] = [share_interval(own == context, groups[owners == dog]) for context in every]
    low, high = np.ones((2, len(names), len(names)))
    for pair in map(list, combinations(range(len(names)), 2)):
        low[pair, pair[::-1]], high[pair, pair[::-1]] = _interval(shares[pair], n_groups[pair], likeness, rng)
    return Profiles(names, bouts, shares, intervals, _cosines(shares, likeness), low, high)


def _likeness(vectors: Floats) -> Doubles:
    """Of each pair of contexts. One without an embedding is like itself only."""
    with np.errstate(invalid="ignore"):
        directions = vectors.astype(np.float64) / np.linalg.norm(vectors, axis=1, keepdims=True)
    likeness: Doubles = np.nan_to_num(np.exp((directions @ directions.T - 1) / _REACH))
    np.fill_diagonal(likeness, 1)
    return likeness


def _effective_count(groups: NDArray[Any]) -> int:
    """The bouts of one video may have one cause, so only groups count as evidence, and unequal ones as fewer."""
    sizes = np.unique(groups, return_counts=True)[1]
    return int(sizes.sum() ** 2 // (sizes**2).sum())


def _cosines(shares: Doubles, likeness: Doubles) -> Doubles:
    products = shares @ likeness @ shares.swapaxes(-1, -2)
    lengths = np.sqrt(products.diagonal(axis1=-1, axis2=-2))
    return np.asarray((products / lengths[..., :, None] / lengths[..., None, :]).clip(0, 1))


def _interval(shares: Doubles, n_groups: Ints, likeness: Doubles, rng: np.random.Generator) -> tuple[float, float]:
    """Of two dogs' similarity: the middle 95% under a Dirichlet posterior, and all that chance could explain.

    Small samples make like dogs look unlike. So the two are moved towards each other step by step, for as long as
    samples of their sizes would still often look as unlike as these.
    """
    counts = n_groups[:, None] * shares + _UNSEEN_GROUPS / shares.shape[1]
    seen, draws = _cosines(shares, likeness)[0, 1], np.stack([rng.dirichlet(one, _N_DRAWS) for one in counts], axis=1)
    low, high = np.quantile(_cosines(draws, likeness)[:, 0, 1], [0.025, 0.975])
    pooled = counts.sum(axis=0) / counts.sum()
    for step in np.linspace(0, 1, _N_STEPS + 1):
        nearer = (1 - step) * shares + step * pooled
        samples = rng.multinomial(n_groups, nearer, (_N_DRAWS, 2)) / n_groups[:, None]
        least = np.quantile(_cosines(samples, likeness)[:, 0, 1], 0.025)
        if least > seen + 1e-9:
            break
        low, high = min(low, least), max(high, _cosines(nearer, likeness)[0, 1])
    return min(low, seen), max(high, seen)
