"""One-sided Mann-Whitney tests that stay right with many zeros and few values, and Holm's correction."""

import math
from collections.abc import Mapping
from functools import lru_cache
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd

from harken.core.arrays import Doubles, Ints

ALPHA = 0.05
_EXACT_SIZE = 3200  # Values above the lowest, times how many the smaller sample can hold. Time grows as its square.


class RankTest(NamedTuple):
    u: float
    """The pairs of values in which the first sample's is higher. A tie counts half."""
    p_greater: float
    p_less: float
    is_exact: bool


def mann_whitney(first: Doubles, second: Doubles) -> RankTest:
    """The null is that every way to deal the pooled values into the two samples is as likely.

    The lowest value, which is zero in most recordings, is dealt exactly however many have it. Only the ranks of the
    others are ever approximated, and only where they are many.
    """
    if len(first) > len(second):
        u, p_less, p_greater, is_exact = mann_whitney(second, first)
        return RankTest(len(first) * len(second) - u, p_greater, p_less, is_exact)
    _, levels, ties = np.unique(np.concatenate([first, second]), return_inverse=True, return_counts=True)
    ranks = 2 * np.cumsum(ties) - ties + 1  # Doubled, so that the mean rank of a tie is whole.
    size, n_lowest, observed = len(first), int(ties[0]), int(ranks[levels[: len(first)]].sum())
    upper = np.repeat(ranks[1:], ties[1:]) - 2 * n_lowest
    dealt = np.arange(max(size - n_lowest, 0), min(size, len(upper)) + 1)
    sums = observed - (size - dealt) * ranks[0] - dealt * 2 * n_lowest
    is_exact = len(upper) * int(dealt[-1]) <= _EXACT_SIZE
    tails = (_exact_tails if is_exact else _normal_tails)(upper, dealt, sums)
    chances = _log_choose(len(upper), dealt) + _log_choose(n_lowest, size - dealt)
    p_greater, p_less = np.average(tails, axis=1, weights=np.exp(chances - chances.max())).clip(max=1).tolist()
    return RankTest((observed - size * (size + 1)) / 2, p_greater, p_less, is_exact)


def holm(p_values: Doubles) -> Doubles:
    """Adjusted so that taking all at or under a level errs anywhere in the family with at most that chance."""
    order, adjusted = np.argsort(p_values), np.empty(len(p_values))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1)).clip(max=1)
    return adjusted


def pairwise_tests(samples: Mapping[str, Doubles]) -> pd.DataFrame:
    """A row for each ordered pair, on whether `group` tends to exceed `other`. All rows are one family."""
    rows = {}
    for one, other in combinations(samples, 2):
        u, p_greater, p_less, is_exact = mann_whitney(samples[one], samples[other])
        n_pairs = len(samples[one]) * len(samples[other])
        rows[one, other] = u, u / n_pairs, is_exact, p_greater
        rows[other, one] = n_pairs - u, 1 - u / n_pairs, is_exact, p_less
    table = pd.DataFrame(
        [(one, other, *rows[one, other]) for one in samples for other in samples if one != other],
        columns=["group", "other", "u", "superiority", "exact", "p"],
    )
    p_holm = holm(table["p"].to_numpy())
    return table.assign(p_holm=p_holm, significant=p_holm <= ALPHA * (1 + 1e-9))


def can_be_significant(size: int, other_size: int, *, n_tests: int) -> bool:
    """At best one deal of all is as extreme, and the other pairs, in one direction each, have left Holm's family."""
    return math.comb(size + other_size, min(size, other_size, 20)) * ALPHA >= n_tests // 2 + 1


def _log_choose(count: int, chosen: Ints) -> Doubles:
    from scipy.special import gammaln

    return np.asarray(gammaln(count + 1) - gammaln(chosen + 1) - gammaln(count - chosen + 1))


def _exact_tails(ranks: Ints, dealt: Ints, sums: Ints) -> Doubles:
    """For each number of the ranks dealt, the chances that they add up to at least and at most its entry of `sums`."""
    ways = _ways(tuple(ranks.tolist()), int(dealt[-1]))[dealt]
    beyond = np.arange(ways.shape[1]) - sums[:, None]
    return np.asarray([ways.sum(axis=1, where=side) for side in (beyond >= 0, beyond <= 0)] / ways.sum(axis=1))


@lru_cache(maxsize=64)
def _ways(rising: tuple[int, ...], most: int) -> Doubles:
    """How many subsets have each size up to `most`, and each sum."""
    ways = np.zeros((most + 1, sum(rising[len(rising) - most :]) + 1))
    ways[0, 0], reach = 1, 0
    for at, rank in enumerate(rising if most else ()):
        n_sizes = min(at + 1, most)
        ways[1 : n_sizes + 1, rank : rank + reach + 1] += ways[:n_sizes, : reach + 1]
        reach += rank - (rising[at + 1 - most] if at + 1 >= most else 0)
    return ways


def _normal_tails(ranks: Ints, dealt: Ints, sums: Ints) -> Doubles:
    from scipy.special import ndtr

    spread = np.sqrt(ranks.var() * dealt * (len(ranks) - dealt) / (len(ranks) - 1)).clip(min=1e-9)
    excess = sums - dealt * ranks.mean()
    # Half a rank corrects for continuity. It is a shade less, so that a certain sum falls on one side of it.
    return np.asarray(ndtr((np.array([-excess, excess]) + 0.999) / spread))
