"""Groups that do not differ. `python -m stats.nulls`, run in tests/, prints the table of docs/summaries.md."""

import numpy as np

from harken.stats.rank_tests import ALPHA, pairwise_tests


def applause(size, *, zeros, rng):
    return rng.exponential(20, size).round() * (rng.random(size) > zeros)


def false_positives(count, sizes, *, zeros):
    """The share of tests with a small plain p-value, and the share of families with any significant pair."""
    rng = np.random.default_rng(0)
    draws = ({at: applause(size, zeros=zeros, rng=rng) for at, size in enumerate(sizes)} for _ in range(count))
    rates = [((table["p"] <= ALPHA).mean(), table["significant"].any()) for table in map(pairwise_tests, draws)]
    return np.mean(rates, axis=0)


if __name__ == "__main__":
    for sizes, zeros in (((5, 12, 20), 0.5), ((12,) * 6, 0.3), ((80, 100, 150), 0.1), ((10, 30, 3000), 0.95)):
        print(sizes, zeros, false_positives(4000, sizes, zeros=zeros).round(3))
