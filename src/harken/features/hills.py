"""Cutting a level through time into hills, and measuring each."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from harken.bands.lanes import inner, kernel
from harken.core.arrays import Doubles, Floats, Ints
from harken.features.contrast import Trace

Hills = NDArray[np.void]
HILL = np.dtype(
    [("start", np.int64), ("stop", np.int64), ("peak_db", np.float64), ("mean_db", np.float64), ("tone", np.float64)]
)
"""Frames, levels over the trace's unit, and the share of the power that is tonal."""

_LEAST_PEAK_UNITS = 40
_LEAST_EDGE_DB = 10
_RINGING_FRAMES, _RINGING_SHARE = 3, 0.2


class Shears(NamedTuple):
    click_frames: float
    """What is shorter is levelled."""
    gap_frames: float
    """A dip that is shorter is filled."""
    dip_db: float
    """A dip that lies so far under the hills on both sides parts them."""
    edge_db: float
    """A hill ends so far under its peak."""
    gate_db: float = 0
    """Or at this level, unless that is close to its peak."""


def cut(trace: Trace, shears: Shears) -> Hills:
    levels_db = 10 * np.log10(1 + trace.level / np.float32(trace.unit))
    clicks, gaps = int(shears.click_frames / 2), int(shears.gap_frames / 2)
    levels_db = -_widened(-_widened(-_widened(-levels_db, clicks), clicks + gaps), gaps)
    hills = np.empty(len(levels_db), HILL)
    limits_db = float(shears.dip_db), float(shears.edge_db), float(shears.gate_db)
    count = _walk(levels_db, trace.level, trace.tonal, trace.whole, _LEAST_PEAK_UNITS * trace.unit, limits_db, hills)
    return hills[:count].copy()


def lengths(hills: Hills) -> Ints:
    return np.asarray(hills["stop"] - hills["start"])


@kernel
def _widened(values: Floats, reach: int) -> Floats:
    """The largest within `reach`, by doubling: importing SciPy's filter takes longer than most recordings do."""
    out, other, done = values.copy(), np.empty_like(values), 0
    while done < min(reach, len(values)):
        step = min(done + 1, reach - done, len(values))
        kept = len(values) - step
        other[:] = out
        for target, source in ((other[step:], out[:kept]), (other[:kept], out[step:])):
            for at in range(kept):
                target[at] = max(target[at], source[at])
        out, other, done = other, out, done + step
    return out


@kernel
def _walk(
    levels_db: Floats,
    level: Floats,
    tonal: Floats,
    whole: Floats,
    least_peak: float,
    limits_db: tuple[float, float, float],
    hills: Hills,
) -> int:
    (dip_db, edge_db, gate_db), count, frame = limits_db, 0, 0
    while frame < len(levels_db):
        if levels_db[frame] <= 0:
            frame += 1
            continue
        start = frame
        frame, peak_db = _hill_end(levels_db, start, dip_db)
        stop, foot_db = frame, max(peak_db - edge_db, min(gate_db, peak_db - _LEAST_EDGE_DB))
        # In the echo of the hill before, the lowest point is a matter of chance. The rise is not.
        rise_db = levels_db[start] + dip_db / 3 if start and levels_db[start - 1] > 0 else 0.0
        while levels_db[start] < max(foot_db, min(rise_db, peak_db)):
            start += 1
        while levels_db[stop - 1] < foot_db:
            stop -= 1
        top, sum_db, tone, power = 0.0, 0.0, 0.0, 1e-9
        for at in range(start, stop):
            top, sum_db, tone, power = max(top, level[at]), sum_db + levels_db[at], tone + tonal[at], power + whole[at]
        if top > least_peak:
            hill, count = hills[count], count + 1
            hill["start"], hill["stop"], hill["peak_db"] = start, stop, peak_db
            hill["mean_db"], hill["tone"] = sum_db / (stop - start), tone / power
    return count


@inner
def _hill_end(levels_db: Floats, start: int, dip_db: float) -> tuple[int, float]:
    """Where the background or the bottom of a deep dip comes, and the peak before it."""
    peak_db, valley, frame = levels_db[start], start, start
    while frame < len(levels_db) and levels_db[frame] > 0:
        if levels_db[valley] <= min(peak_db, levels_db[frame]) - dip_db:
            return valley, peak_db
        if levels_db[frame] > peak_db or levels_db[frame] < levels_db[valley]:
            peak_db, valley = max(peak_db, levels_db[frame]), frame
        frame += 1
    return frame, peak_db


@kernel
def mean_excess(ratios: Floats, n_bands: int, starts: Ints, stops: Ints) -> Doubles:
    """Hills x bands: the mean power over the background, less what chance would give."""
    out = np.zeros((len(starts), n_bands))
    for row in range(len(starts)):
        for frame in range(starts[row], stops[row]):
            for band in range(n_bands):
                out[row, band] += ratios[frame, band]
        count = stops[row] - starts[row]
        for band in range(n_bands):
            out[row, band] = max(out[row, band] / count - 1 - 2 / math.sqrt(count), 1e-12)
    return out


@kernel
def sharp_edges(ratios: Floats, starts: Ints, stops: Ints, spectra: Doubles, reach: int) -> Doubles:
    """Hills x 2, in fractions of frames. Averaging over `reach` frames and the filters have pushed the edges out."""
    out = np.empty((len(starts), 2))
    amplitudes = np.empty(reach + _RINGING_FRAMES + 1)
    for row in range(len(starts)):
        looked = amplitudes[: max((stops[row] - starts[row] + 1) // 2, 1)]
        out[row, 0] = starts[row] + _rise(ratios, starts[row], 1, spectra[row], looked)
        out[row, 1] = stops[row] - _rise(ratios, stops[row] - 1, -1, spectra[row], looked)
    return out


@inner
def _rise(ratios: Floats, first: int, step: int, spectrum: Doubles, amplitudes: Doubles) -> float:
    """How far in the unaveraged sound reaches half of what it has a moment later, as a filtered step does."""
    loudest = 0.0
    for at in range(len(amplitudes)):
        power = 0.0
        for band in range(len(spectrum)):
            power += spectrum[band] * max(ratios[first + at * step, band] - 1, 0)
        amplitudes[at] = math.sqrt(power)
        loudest = max(loudest, amplitudes[at])
    for at in range(len(amplitudes)):
        foot = max(amplitudes[min(at + 1, len(amplitudes) - 1)] / 2, loudest * _RINGING_SHARE)
        if amplitudes[at] >= foot:
            rise = amplitudes[at] - amplitudes[at - 1]
            return float(at + 0.5 - min((amplitudes[at] - foot) / rise, 1)) if at and rise > 0 else float(at)
    return 0.0
