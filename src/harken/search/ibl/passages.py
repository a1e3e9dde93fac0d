"""From a probability for each frame to passages, and from scored passages to those that count."""

import numpy as np

from harken.core.arrays import Doubles, Floats
from harken.search.ibl.settings import Cut, IblSettings
from harken.search.judge import HIT, Hits
from harken.search.results import CUT

_WEAKER_LEVELS = np.exp(-(np.arange(1, 25) ** 2) / 20)
_CLEAR_STEP_DB = 3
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


def rises(parts_db: Floats) -> Doubles:
    """From channels x frames x parts x forks: by how much the level rises where each part starts, in decibels."""
    level_db, side = parts_db.mean(axis=3).max(axis=0).ravel(), max(parts_db.shape[2] // 2, 1)
    running = np.cumsum(np.pad(level_db, (side + 1, side), mode="edge"), dtype=float)
    return np.asarray((running[2 * side :] - 2 * running[side:-side] + running[: -2 * side])[:-1] / side)


def snapped(runs: Doubles, rises_db: Doubles, n_parts: int, reach: float) -> Doubles:
    """Each edge moves to the steepest clear rise or fall within `reach` frames, but not past its run's middle."""
    if not reach or not len(runs):
        return runs
    offsets = np.arange(-round(reach * n_parts), round(reach * n_parts) + 1)
    places = np.clip(np.rint(runs[:, :2, None] * n_parts).astype(int) + offsets, 0, len(rises_db) - 1)
    signs, middles = np.array([[1], [-1]]), runs[:, :2].mean(axis=1)[:, None, None] * n_parts
    nearness = 1 - (offsets / (reach * n_parts + 1)) ** 2 / 2
    steps_db = signs * rises_db[places] * nearness * (signs * (middles - places) > 0)
    best = np.take_along_axis(places, steps_db.argmax(axis=2, keepdims=True), axis=2)[..., 0] / n_parts
    return np.column_stack([np.where(steps_db.max(axis=2) >= _CLEAR_STEP_DB, best, runs[:, :2]), runs[:, 2]])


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
