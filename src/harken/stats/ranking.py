"""Precision and recall along a ranked list. `wanted` counts what there was to find, listed or not."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, slots=True)
class Curve:
    """What each distinct score gives as a threshold, from the highest down."""

    score: NDArray[np.float64]
    precision: NDArray[np.float64]
    recall: NDArray[np.float64]
    f1: NDArray[np.float64]


def average_precision(right: NDArray[np.bool_], *, wanted: int) -> float:
    """The mean over the wanted items of the precision at their rank, taken as 0 for one that is not listed."""
    ranks = np.flatnonzero(right) + 1
    return float(np.sum(np.arange(1, len(ranks) + 1) / ranks) / wanted) if wanted else math.nan


def precision_recall_curve(scores: NDArray[np.float64], right: NDArray[np.bool_], *, wanted: int) -> Curve:
    """`scores` fall. No threshold can part equal scores, so they make one point."""
    last = np.flatnonzero(np.diff(scores, append=-np.inf) < 0)
    found, kept = np.cumsum(right)[last], last + 1
    recall = found / wanted if wanted else np.full(len(last), np.nan)
    return Curve(scores[last], found / kept, recall, 2 * found / (kept + wanted))
