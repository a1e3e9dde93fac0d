"""Intervals that might be a sound: rises of a curve at several heights, and windows louder than their sides."""

import math
from typing import NamedTuple

import numpy as np

from harken.bands.lanes import inner, inner_call, kernel
from harken.core.arrays import Bools, Doubles, Floats, Ints
from harken.search.focus import running_at
from harken.search.grid import short_duration

_HEIGHTS = (0.7, 0.5, 0.33, 0.2, 0.1)
"""Where a peak is cut, as shares of its rise over the noise."""
_DURATION_RANGE = 3
_LOG_DURATION_STEP = 0.2
_PLACES_PER_DURATION = 5


class Extents(NamedTuple):
    """The sizes of interval to look for, in frames."""

    shortest: float
    longest: float
    smoothing: Floats
    gaps: Ints
    """Widths of the dips to bridge, for a sound of several notes."""
    windows: Doubles


def extents_for(durations: Doubles, *, shortest_passage: float | None) -> Extents:
    """`shortest_passage` is given for a texture, which may go on for any time."""
    short, typical = short_duration(durations), math.exp(np.log(durations).mean())
    sd = max(0.5, short / 16)
    smoothing = np.exp(-0.5 * (np.arange(-round(2.5 * sd), round(2.5 * sd) + 1) / sd) ** 2)
    gaps = (2 * int(max(short / 6, 1)) + 1) * 3 ** np.arange(8)
    low, high = max(durations.min(), typical / 2), min(durations.max(), typical * 2)
    return Extents(
        shortest=max(min(durations.min() / _DURATION_RANGE, shortest_passage or math.inf), 0.5),
        longest=1e6 if shortest_passage else durations.max() * _DURATION_RANGE + 2,
        smoothing=(smoothing / smoothing.sum()).astype(np.float32),
        gaps=gaps[gaps < durations.max() / 1.5],
        windows=np.maximum(np.exp(np.arange(math.log(low), math.log(high) + 0.2, 0.4)), 1),
    )


class _Found(NamedTuple):
    rows: Doubles
    seen: Bools
    """By duration and place, coarsely, so that near copies are kept once."""
    shortest: float


def propose(curves: Floats, running: Doubles, extents: Extents, *, faintest: Floats) -> Doubles:
    """Rows of start, stop (in frames) and 1 for a window or 0 for a rise.

    `faintest` bounds the level that counts as noise in each of the first two curves.
    """
    n_frames = curves.shape[1]
    curves, faintest = curves[1:], np.append(faintest[1], np.repeat(faintest[0], len(curves) - 2))
    noise = np.minimum(1.5 * np.sort(curves[:, :: n_frames // 512 + 1])[:, min(n_frames, 256) // 4], faintest) + 0.02
    n_durations = int(math.log(max(min(extents.longest, n_frames) / extents.shortest, 1) * 2) / _LOG_DURATION_STEP) + 1
    seen = np.zeros((n_durations, 2 * n_frames + 2), bool)
    found = _Found(np.empty((5 * n_frames + 64, 3)), seen, extents.shortest)
    return found.rows[: _propose(curves, running, extents, noise, found)]


@kernel
def _propose(curves: Floats, running: Doubles, extents: Extents, noise: Floats, found: _Found) -> int:
    count = 0
    for row in range(len(curves)):
        curve = _smoothed(curves[row], extents.smoothing)
        for step in range(len(extents.gaps) + 1):
            gap = extents.gaps[step - 1] if step else 0
            closed = -_dilated(-_dilated(curve, gap), gap) if step else curve
            shortest = max(extents.shortest, 1.5 * gap)
            count = _rises(closed, noise[row], shortest, extents.longest, found, count)
    for window in extents.windows:
        count = _windows(running, window, found, count)
    return count


@inner_call
def _smoothed(curve: Floats, weights: Floats) -> Floats:
    """With a zero before and after, so that every rise ends."""
    out, reach = np.zeros(len(curve) + 2, np.float32), len(weights) // 2
    for tap in range(len(weights)):
        source, target, weight = curve[max(tap - reach, 0) :], out[1 + max(reach - tap, 0) : -1], weights[tap]
        for at in range(min(len(source), len(target))):
            target[at] += weight * source[at]
    return out


@inner_call
def _dilated(curve: Floats, width: int) -> Floats:
    """The maximum over `width` frames around each, by steps that triple the width covered."""
    covered, out = 1, curve
    while covered < width and 2 * covered < len(curve):
        step, wider = min(covered, (width - covered) // 2), out.copy()
        step = max(step, 1)
        before, middle, after, target = out, out[step:], out[2 * step :], wider[step:]
        for at in range(len(after)):
            target[at] = max(before[at], middle[at], after[at])
        covered, out = covered + 2 * step, wider
    return out


@inner
def _rises(
    curve: Floats,
    noise: float,
    shortest: float,
    longest: float,
    found: _Found,
    count: int,
) -> int:
    base, last = 0.7 * noise, len(curve) - 1
    for peak in range(1, last):
        top = curve[peak]
        if not ((top > noise) & (top > curve[peak - 1]) & (top >= curve[peak + 1])):
            continue
        left, right, previous = peak, peak, 0.0
        for height in _HEIGHTS:
            cut = base + (top - base) * height
            while left > 1 and cut < curve[left - 1] < top:
                left -= 1
            while right < last - 1 and cut < curve[right + 1] <= top:
                right += 1
            # From here down the interval belongs to a higher peak.
            if curve[left - 1] > cut or curve[right + 1] > cut or right - left > longest:
                break
            start = max(left - 0.5 - (curve[left] - cut) / (curve[left] - curve[left - 1]), 0.0)
            stop = min(right - 0.5 + (curve[right] - cut) / (curve[right] - curve[right + 1]), last - 1.0)
            if stop - start >= max(shortest, 1.25 * previous):
                previous = stop - start
                count = _add(found, count, start, stop, 0.0)
    return count


@inner_call
def _windows(running: Doubles, window: float, found: _Found, count: int) -> int:
    parts = 8 if window >= 6 else 4
    step, side = window / parts, parts * 3 // 8
    n_steps = int((running.shape[1] - 2 - window) / step) + 1
    sums = np.empty(max(n_steps, 0) + parts + 2 * side)
    for at in range(len(sums)):
        sums[at] = running_at(running, 1, (at - side) * step)
    contrast = np.empty(max(n_steps, 0), np.float32)
    first, start, stop, end = sums, sums[side:], sums[side + parts :], sums[2 * side + parts :]
    for at in range(n_steps):
        contrast[at] = (
            (stop[at] - start[at]) / parts - 0.4 / side * (start[at] - first[at] + end[at] - stop[at])
        ) / step
    best = _dilated(contrast, 2 * side + 1)
    for at in range(n_steps):
        if (contrast[at] >= best[at]) & (contrast[at] > 0.02):
            count = _add(found, count, at * step, at * step + window, 1.0)
    return count


@inner
def _add(found: _Found, count: int, start: float, stop: float, kind: float) -> int:
    size = min(max(int(math.log((stop - start) / found.shortest) / _LOG_DURATION_STEP), 0), len(found.seen) - 1)
    spacing = max(found.shortest * math.exp(size * _LOG_DURATION_STEP) / _PLACES_PER_DURATION, 0.5)
    place = int((start + stop) / 2 / spacing)
    if found.seen[size, place] or count == len(found.rows):
        return count
    found.seen[size, place] = True
    found.rows[count, 0], found.rows[count, 1], found.rows[count, 2] = start, stop, kind
    return count + 1
