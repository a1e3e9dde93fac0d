"""Which hills are calls. The band, pace and level of a stretch's own calls set every limit; see docs/segment.md."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from harken.core.arrays import Bools, Doubles, Floats
from harken.features.contrast import Contrast, Trace, trace
from harken.features.hills import Hills, Shears, cut, lengths, mean_excess

_FIRST_REACH = 2
_TONE_WORTH = 10
_FULL_WEIGHT_SHARE, _LEAST_WEIGHT = 0.25, 0.01
_AUDIBLE_HZ, _ULTRASONIC_NYQUIST_HZ, _AUDIBLE_WORTH = 20_000, 60_000, 0.03
_FEWEST_GAP_CYCLES = 10
_SMOOTHING_SHARE, _MOST_SMOOTHING_FRAMES = 1 / 14, 24
_CLICK_SHARE, _MOST_CLICK_FRAMES = 0.12, 15
_TRIAL_GAP_SHARE, _GAP_SHARE = 0.08, 0.2
_ECHO_S, _GATE_DB = 0.03, 4
_FEW_HILLS = 12
_AMPLE_FRAMES = 64
_TONE_BONUS_DB = 22
_BOUT_GAP_CALLS, _FEWEST_IN_BOUT = 5, 3
_TWIN_LIKENESS, _TWIN_STRETCH, _MOST_MODELS = 0.95, 1.4, 256


@dataclass(frozen=True, slots=True)
class Style:
    """How calls are cut. What is None is taken from the sound; labelled calls can set it instead."""

    dip_db: float = 12
    edge_db: float = 35
    """Under the call's own peak; and, nearly, under that of the typical call."""
    lone_db: float = 10
    """How much weaker than the typical call a lone broadband sound may be, if it is like no stronger one."""
    company_db: float = 32
    """The same within a bout."""
    band_hz: tuple[float, float] | None = None
    call_s: float | None = None
    gap_s: float | None = None
    shortest_s: float = 0
    margins_s: tuple[float, float] = (0, 0)
    """Added before and after each call."""


class Focus(NamedTuple):
    weights: Floats
    least_gap_frames: float
    """In a shorter gap than some cycles of the sound, its level only follows its own waveform or pitch pulses."""
    reach: int
    call_frames: float
    trace: Trace


def first_look(contrast: Contrast, band_hz: tuple[float, float] | None) -> Trace:
    return trace(contrast, reach=_FIRST_REACH, weights=_heard(contrast, band_hz))


def focus_on(contrast: Contrast, first: Trace, style: Style) -> Focus | None:
    """The calls' bands and pace, and the level as it is heard through them. None if nothing stands out."""
    profile, centers_hz = first.spectra[0] + _TONE_WORTH * first.spectra[1], contrast.centers_hz
    if not profile.any():
        return None
    if centers_hz[-1] > _ULTRASONIC_NYQUIST_HZ:  # Such rates are chosen for what lies above hearing.
        profile = profile * np.where(centers_hz < _AUDIBLE_HZ, _AUDIBLE_WORTH, 1)
    least_gap = _FEWEST_GAP_CYCLES * contrast.clock_hz / _median(centers_hz, profile)
    hills = cut(first, Shears(0, least_gap, style.dip_db, style.edge_db))
    if style.call_s is None and not len(hills):
        return None
    call_frames = _typical(hills)[0] if style.call_s is None else style.call_s * contrast.clock_hz
    profile = np.convolve(profile, [1, 2, 3, 2, 1], "same")
    weights = np.clip((profile / profile.max() / _FULL_WEIGHT_SHARE) ** 3, _LEAST_WEIGHT, 1).astype(np.float32)
    weights *= _heard(contrast, style.band_hz)
    reach = int(max(min(call_frames * _SMOOTHING_SHARE, _MOST_SMOOTHING_FRAMES), least_gap / 2) / 2)
    return Focus(weights, least_gap, reach, call_frames, trace(contrast, reach=reach, weights=weights))


def calls_among(contrast: Contrast, focus: Focus, style: Style) -> Hills:
    """A trial cut gives the typical call and the typical pause, and those give the final one."""
    gap = max(focus.least_gap_frames, _TRIAL_GAP_SHARE * focus.call_frames)
    hills = cut(focus.trace, Shears(_click_frames(focus.call_frames), gap, style.dip_db, style.edge_db))
    if not len(hills):
        return hills
    call_frames, top_db = _typical(hills)
    call_frames = call_frames if style.call_s is None else focus.call_frames
    calls = hills[_are_calls(contrast, hills, call_frames, top_db, style)]
    pause = np.median(calls["start"][1:] - calls["stop"][:-1]) if len(calls) > 2 else math.inf
    gap = _GAP_SHARE * min(call_frames, pause) if style.gap_s is None else style.gap_s * contrast.clock_hz
    # Faint echoes outlast a call of a few milliseconds, so its edges are drawn higher up.
    echo_db = np.clip(10 * math.log10(_ECHO_S * contrast.clock_hz / call_frames), 0, style.edge_db / 3)
    gap, edge_db = max(gap, focus.least_gap_frames), style.edge_db - echo_db
    hills = cut(
        focus.trace, Shears(_click_frames(call_frames), gap, style.dip_db, edge_db, top_db - edge_db + _GATE_DB)
    )
    return hills[_are_calls(contrast, hills, call_frames, top_db, style)]


def _heard(contrast: Contrast, band_hz: tuple[float, float] | None) -> Floats:
    (low_hz, high_hz), half_hz = band_hz or (0, math.inf), contrast.clock_hz / 4
    return ((contrast.centers_hz + half_hz > low_hz) & (contrast.centers_hz - half_hz < high_hz)).astype(np.float32)


def _click_frames(call_frames: float) -> float:
    return min(_CLICK_SHARE * call_frames, _MOST_CLICK_FRAMES)


def _typical(hills: Hills) -> tuple[float, float]:
    """The length and the peak of the hills that hold most of the sound. One gust cannot outvote many calls."""
    weights = lengths(hills) * hills["mean_db"] ** 2
    if len(hills) > _FEW_HILLS:
        weights = np.minimum(weights, np.sort(weights)[-2])
    return _median(lengths(hills).astype(float), weights), _median(hills["peak_db"], weights)


def _median(values: Doubles, weights: Doubles) -> float:
    order = values.argsort()
    totals = weights[order].cumsum()
    return float(values[order[totals.searchsorted(totals[-1] / 2)]])


def _are_calls(contrast: Contrast, hills: Hills, call_frames: float, top_db: float, style: Style) -> Bools:
    """Knocks and rustles are weak, brief, broadband and alone. A call may be some of those, but seldom all."""
    brevity_db = 30 * np.log10(np.minimum(lengths(hills) / min(call_frames, _AMPLE_FRAMES), 1))
    short_db = top_db - hills["peak_db"] - _TONE_BONUS_DB * hills["tone"] - brevity_db
    is_sure = short_db < style.lone_db
    if is_sure.all() or not is_sure.any():
        return np.asarray(is_sure)
    is_sure |= _have_twins(contrast, hills, is_sure)
    rows = np.flatnonzero(is_sure | (short_db < style.company_db))
    gaps = hills["start"][rows[1:]] - hills["stop"][rows[:-1]]
    bouts = np.append(0, np.cumsum(gaps > _BOUT_GAP_CALLS * call_frames))
    is_sure[rows] |= np.bincount(bouts, is_sure[rows])[bouts] >= _FEWEST_IN_BOUT
    return np.asarray(is_sure)


def _have_twins(contrast: Contrast, hills: Hills, is_model: Bools) -> Bools:
    """A faint sound with the spectrum and length of clear calls is the same call from further away."""
    starts, stops = hills["start"].copy(), hills["stop"].copy()
    spectra = np.sum([mean_excess(ratios, contrast.n_bands, starts, stops) for ratios in contrast.ratios], axis=0)
    shapes, models = np.sqrt(spectra / spectra.sum(axis=1, keepdims=True)), np.flatnonzero(is_model)
    models, sizes = models[:: len(models) // _MOST_MODELS + 1], np.log(stops - starts)
    is_alike = shapes @ shapes[models].T > _TWIN_LIKENESS
    is_as_long = np.abs(sizes[:, None] - sizes[models]) < math.log(_TWIN_STRETCH)
    return np.asarray((is_alike & is_as_long).sum(axis=1) >= min(len(models), 2))
