"""Noticing a table that was sorted, whose order of rows is then no order in time."""

from typing import NamedTuple

import numpy as np
from scipy.special import bdtr

from harken.core.arrays import Doubles
from harken.sequences.blocks import Layout

_LEVEL, _LEAST_RATIO, _LEAST_TREND = 1e-4, 3, 0.3


class Drift(NamedTuple):
    n_up: int
    n_down: int


def drift_of(values: Doubles, layout: Layout) -> Drift | None:
    """If the values step one way far more often than the other, and end up elsewhere: a song that cycles does not."""
    steps = np.diff(values)[np.diff(layout.sequences) == 0]
    drift = Drift(int((steps > 0).sum()), int((steps < 0).sum()))
    if max(drift) < _LEAST_RATIO * min(drift) or not bdtr(min(drift), sum(drift), 0.5) < _LEVEL:
        return None
    is_known = ~np.isnan(values)
    ranks, sequences = np.searchsorted(np.sort(values[is_known]), values[is_known]), layout.sequences[is_known]
    centred = ranks - (np.bincount(sequences, ranks) / np.maximum(np.bincount(sequences), 1))[sequences]
    return drift if abs(np.corrcoef(centred, layout.positions[is_known])[0, 1]) > _LEAST_TREND else None


def repeats_nothing(types: Doubles, layout: Layout) -> bool:
    """Whether each type stands in one run in its sequence, where chance would have broken many up."""
    is_new = np.diff(layout.sequences, prepend=-1) | (np.diff(types, prepend=-1) != 0)
    counts = np.unique(np.column_stack([layout.sequences, types]), axis=0, return_counts=True)
    shares = counts[1] / np.bincount(layout.sequences)[counts[0][:, 0].astype(np.int64)]
    expected_breaks = ((counts[1] - 1) * (1 - shares)).sum()
    return bool(np.count_nonzero(is_new) == len(shares) and expected_breaks > 20)
