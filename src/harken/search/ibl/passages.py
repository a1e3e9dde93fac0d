"""From a probability for each frame to passages, and from scored passages to those that count."""

import numpy as np

from harken.core.arrays import Doubles
from harken.search.ibl.settings import Cut, IblSettings
from harken.search.judge import HIT, Hits
from harken.search.results import CUT

_WEAKER_LEVELS = 4.0 ** -np.arange(1, 8)
_JUST_UNDER_THE_CUT = 0.999 * CUT


def smoothed(probabilities: Doubles, width: int) -> Doubles:
    """By a Hann window `width` frames wide. At the ends, the weights of the frames that exist sum to 1."""
    half = max(width - 1, 0) // 2
    window = np.cos(np.pi * np.arange(-half, half + 1) / max(width, 1)) ** 2
    sums, weights = (
        np.convolve(row, window)[half : half + len(row)] for row in (probabilities, np.ones_like(probabilities))
    )
    return np.asarray(sums / weights)


def runs_over(curve: Doubles, level: float) -> Doubles:
    """Rows of start, stop and peak. The edges are in frames, where the line between two frames crosses the `level`."""
    flips = np.flatnonzero(np.diff(curve >= level, prepend=False, append=False))
    padded = np.concatenate([[0], curve, [0]])
    edges = flips - 0.5 + (level - padded[flips]) / (padded[flips + 1] - padded[flips])
    edges = np.where((flips == 0) | (flips == len(curve)), flips, edges)
    peaks = np.maximum.reduceat(padded[1:], flips)[::2] if len(flips) else edges
    return np.column_stack([edges.reshape(-1, 2), peaks])


def candidates(curve: Doubles, settings: IblSettings) -> Doubles:
    """The runs over the edge, then lesser ones that hold no run of a higher level, to show what lies under the cut."""
    level = settings.edge * settings.threshold
    parts = [runs_over(curve, level)]
    for lower in level * _WEAKER_LEVELS:
        runs = runs_over(curve, lower)
        parts.append(runs[runs[:, 2] < level])
        level = lower
    return np.concatenate(parts)


def as_scores(values: Doubles, threshold: float) -> Doubles:
    """Stretched so that the `threshold` scores 0.5."""
    return np.asarray(np.interp(values, [0, threshold, 1], [0, CUT, 1]))


def joined(hits: Hits, gap_s: float) -> Hits:
    """Hits that follow each other within `gap_s` become one, with the score and the channel of the best."""
    if not len(hits):
        return np.empty(0, HIT)
    hits = hits[np.lexsort((hits["start_s"], hits["recording_id"]))]
    # Complex numbers are ordered by real part and then imaginary part, so each recording starts afresh.
    reach = np.maximum.accumulate(hits["recording_id"] + 1j * (hits["end_s"] + gap_s))
    is_first = np.append(True, (hits["recording_id"] + 1j * hits["start_s"])[1:] > reach[:-1])
    firsts = np.flatnonzero(is_first)
    merged = hits[np.lexsort((-hits["score"], is_first.cumsum()))[firsts]]
    for name, widest in (("start_s", np.minimum), ("end_s", np.maximum), ("low_hz", np.fmin), ("high_hz", np.fmax)):
        merged[name] = widest.reduceat(hits[name], firsts)
    return merged


def tidied(hits: Hits, cut: Cut) -> Hits:
    """Join the hits that reach the cut across short gaps, and put those that are still too short under it."""
    is_sure = hits["score"] >= CUT
    sure = joined(hits[is_sure], cut.gap_s) if cut.gap_s else hits[is_sure]
    sure["score"][(sure["end_s"] - sure["start_s"] < cut.shortest_s) & (sure["score"] < 1)] *= _JUST_UNDER_THE_CUT
    return np.concatenate([sure, hits[~is_sure]])


def cut_again(hits: Hits, cut: Cut) -> Hits:
    """Hits that were scored for a threshold of 0.5, for another."""
    hits = hits.copy()
    hits["score"] = as_scores(hits["score"], cut.threshold)
    return tidied(hits, cut)
