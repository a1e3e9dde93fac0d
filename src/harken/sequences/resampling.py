"""Uncertainty from resampling whole sources, since the events of one animal or day are not independent."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.special import stdtr, stdtrit

from harken.core.arrays import Bools, Doubles, Ints

FEWEST_SOURCES = 3


class Estimate(NamedTuple):
    value: float
    error: float = math.nan
    """The standard error; NaN where there are too few sources."""
    freedom: float = math.nan

    def interval(self, n_together: int = 1) -> tuple[float, float]:
        """At 95%, for that many intervals at once (Bonferroni's)."""
        reach = float(stdtrit(self.freedom, 1 - 0.025 / n_together)) * self.error
        return self.value - reach, self.value + reach

    @property
    def p_above_zero(self) -> float:
        if self.error == 0:  # Sources that agree exactly are as telling as that many coin tosses.
            return 0.5 ** (self.freedom + 1) if self.value > 0 else 1.0
        return float(stdtr(self.freedom, -self.value / self.error))

    @property
    def p_not_zero(self) -> float:
        return float(np.minimum(2 * self._replace(value=abs(self.value)).p_above_zero, 1))

    def less(self, other: "Estimate") -> "Estimate":
        """The difference of independent estimates, with Welch's degrees of freedom."""
        variance, parts = self.error**2 + other.error**2, sum(one.error**4 / one.freedom for one in (self, other))
        freedom = variance**2 / parts if parts else min(self.freedom, other.freedom)
        return Estimate(self.value - other.value, math.sqrt(variance), freedom)


def half_of(n_sources: int, *, rng: Generator) -> Bools:
    """The source bootstrap draws halves without replacement: a source that stood twice would look like repetition."""
    return rng.permutation(n_sources) < (n_sources + 1) // 2


def errors_from(halves: Doubles, n_sources: int) -> Doubles:
    """The standard errors of statistics of all the sources, from their values on halves (the first axis)."""
    is_known, kept = ~np.isnan(halves), (n_sources + 1) // 2
    counts = is_known.sum(axis=0)
    with np.errstate(invalid="ignore", divide="ignore"):
        variances = np.nansum((halves - np.nansum(halves, axis=0) / counts) ** 2, axis=0) / (counts - 1)
        errors = np.sqrt(variances * kept / np.float64(n_sources - kept))
    return np.where((counts > 0.8 * len(halves)) & (n_sources >= FEWEST_SOURCES), errors, np.nan)


def freedom_of(sizes: Ints | Doubles) -> float:
    """One less than the number of equal sources that these amount to."""
    return max(float(sizes.sum() ** 2 / (sizes.astype(float) ** 2).sum()) - 1, 1) if sizes.any() else math.nan


def resampled(
    values: Doubles, statistic: Callable[[Bools], Doubles], sizes: Ints | Doubles, *, rng: Generator, count: int
) -> list[Estimate]:
    """`statistic` gives the `values` again for some of the sources, which have those `sizes`."""
    if len(sizes) < FEWEST_SOURCES or not count:
        return [Estimate(value) for value in values.tolist()]
    errors = errors_from(np.array([statistic(half_of(len(sizes), rng=rng)) for _ in range(count)]), len(sizes))
    return [
        Estimate(value, error, freedom_of(sizes)) for value, error in zip(values.tolist(), errors.tolist(), strict=True)
    ]


def ratio_of(sums: Doubles, weights: Doubles, *, rng: Generator) -> Estimate:
    """The sum over the sources, divided by that of their weights."""
    sums, weights = sums[weights > 0], weights[weights > 0]
    if not len(sums):
        return Estimate(math.nan)
    whole = np.array([sums.sum() / weights.sum()])
    return resampled(
        whole, lambda some: np.array([sums[some].sum() / weights[some].sum()]), weights, rng=rng, count=400
    )[0]
