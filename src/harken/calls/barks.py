"""Which sounds of a passage are barks, and which of those make a bout.

YAMNet is unsure of many a bark that it hears alone. But a dog repeats itself, so like sounds vouch for each other.
"""

from typing import NamedTuple

import numpy as np

from harken.calls.sought import KIN, N_TRACKS, RIVAL, SCORE, SURE
from harken.core.arrays import Bools, Doubles, Floats, Ints

_LEAST_SCORE, _LEAST_HINT, _MOST_AGAINST = 0.1, 0.04, 0.25
_TWIN_COSINE, _TWIN_REACH = 0.82, 24
_LONE_LEAD, _REPEATED_LEAD = 0.5, 0.15
_MOST_PAUSE_S = 2


class Judged(NamedTuple):
    bouts: Ints
    """For each sound the number of its bout, or -1 if it is no bark."""
    leads: Doubles
    """How far a dog is ahead of its rivals in the sound and its twins."""


def judge_sounds(lone: Floats, is_in_sure_window: Bools, times_s: Doubles) -> Judged:
    """`lone` has for each sound, heard alone, the dog's tracks and a unit vector. `times_s` has its start and end."""
    tracks, twins = lone[:, :N_TRACKS], _twins(lone[:, N_TRACKS:])
    is_twin, margins = twins >= 0, tracks[:, SCORE] - tracks[:, RIVAL]
    hints, margins_of_twins, leads = (
        _better_half(np.where(is_twin, values[twins], np.nan))
        for values in (tracks[:, SCORE], margins, tracks[:, SURE] - tracks[:, RIVAL])
    )
    is_likely = np.maximum(margins, tracks[:, KIN]) >= _LEAST_SCORE
    has_likely_twin, has_sure_twin = ((is_twin & are[twins]).any(axis=1) for are in (is_likely, is_in_sure_window))
    is_bark = is_likely | (has_likely_twin & (tracks[:, KIN] > -_MOST_AGAINST))
    is_bark |= has_sure_twin & (hints >= _LEAST_HINT) & (margins_of_twins > -_MOST_AGAINST)
    # Chance explains less of a mean, the more sounds it is taken over.
    least = _REPEATED_LEAD + (_LONE_LEAD - _REPEATED_LEAD) / is_twin.sum(axis=1)
    is_sure = (is_likely & (has_sure_twin | (leads >= least))) | (is_bark & is_in_sure_window)
    bouts = np.full(len(lone), -1)
    bouts[is_bark] = _bouts(times_s[is_bark])
    return Judged(np.where(np.isin(bouts, bouts[is_sure]), bouts, -1), leads)


def _twins(vectors: Floats) -> Ints:
    """For each sound, the positions of itself and its neighbours, or -1 where one is unlike it."""
    own = np.arange(len(vectors))
    reach = min(_TWIN_REACH, len(own) - 1)
    twins = np.full((len(own), 2 * reach + 1), -1)
    twins[:, 0] = own
    for step in range(1, reach + 1):
        alike = np.flatnonzero(np.einsum("ij,ij->i", vectors[:-step], vectors[step:]) >= _TWIN_COSINE)
        twins[alike, step], twins[alike + step, -step] = alike + step, alike
    return twins


def _better_half(values: Floats) -> Doubles:
    """The mean of each row's higher numbers."""
    counts, totals = (np.isfinite(values).sum(axis=1) + 1) // 2, -np.sort(-values, axis=1).cumsum(axis=1)
    return np.asarray(totals[np.arange(len(values)), counts - 1] / counts)


def _bouts(times_s: Doubles) -> Ints:
    ends_s = np.append(times_s[:1, 0], np.maximum.accumulate(times_s[:-1, 1]))
    return np.cumsum(times_s[:, 0] - ends_s > _MOST_PAUSE_S)
