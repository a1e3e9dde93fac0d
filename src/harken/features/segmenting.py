"""Samples in, the edges of their calls out."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from harken.core.arrays import Doubles, Floats, Ints
from harken.core.spans import to_samples
from harken.features.adapting import Focus, Style, calls_among, first_look, focus_on
from harken.features.contrast import Contrast, count_bands
from harken.features.hills import Hills, mean_excess, sharp_edges
from harken.stats.matching import Intervals, covered

Calls = NDArray[np.void]
CALL = np.dtype(
    [(name, np.int64) for name in ("start_sample", "stop_sample", "channel")]
    + [(name, np.float64) for name in ("low_hz", "high_hz", "tone")]
)
"""`tone` is the share of a call's power that lies in narrow peaks."""

PLAIN = Style()
IN_BOUTS = Style(dip_db=9, edge_db=30, lone_db=14, company_db=28)
"""A bout is known to hold calls, and they may follow one another before the room has gone quiet."""

_NO_BOXES = np.empty((0, 6))
_ZOOM = 8
_LOWEST_RATE_HZ = 50
_FEWEST_FRAMES = 8
_DEEP_SHARE = 0.6
_BAND_DEPTH, _LEAST_EXCESS, _LEFT_OUT_SHARE = 1e-3, 2, 0.03
_SAME_CALL_IOU, _LEAST_OWN_TONE = 0.5, 0.3


def segment_samples(
    samples: Floats, *, rate_hz: int, style: Style = PLAIN, within: tuple[int, int] | None = None
) -> Calls:
    """The calls in samples of shape (samples,) or (samples, channels), in time order.

    With `within`, a range of samples such as a bout, only that is cut, and the rest tells what the background is.
    """
    channels = np.ascontiguousarray(np.atleast_2d(samples.T), np.float32)
    start, stop = within or (0, len(samples))
    if stop <= start:
        return np.empty(0, CALL)
    channels, slow_hz = slowed_for(channels, rate_hz, style.band_hz)
    boxes = _boxes(channels, slow_hz, style, (start / rate_hz, stop / rate_hz))
    boxes = boxes[np.argsort(boxes[:, 0], kind="stable")]
    calls = np.rec.fromarrays([*to_samples(boxes[:, :2].T, rate_hz=rate_hz).clip(start, stop), *boxes[:, 2:].T], CALL)
    return np.asarray(calls[calls["stop_sample"] > calls["start_sample"]])


def slowed_for(channels: Floats, rate_hz: float, band_hz: tuple[float, float] | None) -> tuple[Floats, float]:
    """The samples at a rate whose bands can tell apart what lies in that band, and that rate."""
    while band_hz and band_hz[1] < rate_hz / count_bands(rate_hz) and _can_slow(channels, rate_hz):
        channels, rate_hz = _slowed(channels), rate_hz / _ZOOM
    return channels, rate_hz


def boxes_of(contrast: Contrast, focus: Focus | None, style: Style) -> Doubles:
    """A row for each call: start and end in seconds, then the other fields of `CALL`."""
    if focus is None:
        return _NO_BOXES
    boxes = _measured(contrast, focus, calls_among(contrast, focus, style))
    boxes = boxes[boxes[:, 1] - boxes[:, 0] >= style.shortest_s]
    middles = np.concatenate([[-np.inf], (boxes[:-1, 1] + boxes[1:, 0]) / 2, [np.inf]])[: len(boxes) + 1]
    slack = (boxes[:, 1] - boxes[:, 0]) / 3  # Negative margins leave some of the call.
    boxes[:, 0] = np.maximum(boxes[:, 0] - np.maximum(style.margins_s[0], -slack), middles[:-1])
    boxes[:, 1] = np.minimum(boxes[:, 1] + np.maximum(style.margins_s[1], -slack), middles[1:])
    return boxes


def _boxes(channels: Floats, rate_hz: float, style: Style, within_s: tuple[float, float]) -> Doubles:
    """Where the lowest band holds most of the sound, that is cut again through narrower bands."""
    contrast = Contrast.of(channels, rate_hz=rate_hz)
    first_frame = math.floor(within_s[0] * contrast.clock_hz)
    first_frame = min(first_frame, len(contrast.ratios[0]) - 1)
    contrast = contrast.frames(first_frame, math.ceil(within_s[1] * contrast.clock_hz))
    first, deep = first_look(contrast, style.band_hz), _NO_BOXES
    low_hz, high_hz = style.band_hz or (0, math.inf)
    if first.spectra[0, 0] > _DEEP_SHARE * first.spectra[0].sum() and _can_slow(channels, rate_hz):
        deep = _boxes(_slowed(channels), rate_hz / _ZOOM, style, within_s)
    if len(deep):
        style = replace(style, band_hz=(max(low_hz, 0.9 * rate_hz / _ZOOM / 2), high_hz))
        first = first_look(contrast, style.band_hz)
    boxes = boxes_of(contrast, focus_on(contrast, first, style), style)
    boxes[:, :2] += first_frame / contrast.clock_hz
    return _joined(deep, boxes) if len(deep) else boxes


def _can_slow(channels: Floats, rate_hz: float) -> bool:
    slow_hz = rate_hz / _ZOOM
    return slow_hz >= _LOWEST_RATE_HZ and channels.shape[1] >= _ZOOM * _FEWEST_FRAMES * count_bands(slow_hz)


def _slowed(channels: Floats) -> Floats:
    import soxr

    # The resampler takes the ends for steps from silence; mirrored, a hum makes no click there.
    margin = 64 * _ZOOM
    slow = [soxr.resample(np.pad(samples, margin, "reflect"), _ZOOM, 1, "LQ") for samples in channels]
    return np.array(slow)[:, margin // _ZOOM : -margin // _ZOOM]


def _joined(deep: Doubles, high: Doubles) -> Doubles:
    """A deep call's overtones and clicks are no calls. A whistle during a rumble is one."""
    lower, upper = (Intervals(np.zeros(len(one), np.intp), one[:, 0], one[:, 1]) for one in (deep, high))
    is_same = covered(upper, lower, min_iou=_SAME_CALL_IOU)
    is_part = covered(upper, lower, min_iou=1e-9) & (high[:, -1] < _LEAST_OWN_TONE)
    return np.concatenate([deep, high[~is_same & ~is_part]])


def _measured(contrast: Contrast, focus: Focus, hills: Hills) -> Doubles:
    starts, stops = hills["start"].copy(), hills["stop"].copy()
    spectra = np.array([mean_excess(ratios, contrast.n_bands, starts, stops) for ratios in contrast.ratios]) * np.sqrt(
        focus.weights
    )
    channels, edges = spectra.sum(axis=2).argmax(axis=0), np.empty((len(hills), 2))
    spectra = spectra[channels, np.arange(len(hills))]
    for channel, ratios in enumerate(contrast.ratios):
        own = channels == channel
        edges[own] = sharp_edges(ratios, starts[own], stops[own], spectra[own] ** 0.25, focus.reach)
    bands_hz = _band_edges(spectra) * contrast.clock_hz / 2
    return np.column_stack([edges / contrast.clock_hz, channels, bands_hz, hills["tone"]])


def _band_edges(spectra: Doubles) -> Ints:
    """The first band and the one after the last. What is hardly over the background would widen a faint call's."""
    peaks = spectra.max(axis=1, keepdims=True)
    least = np.maximum(_BAND_DEPTH * peaks, np.minimum(_LEAST_EXCESS, peaks / 2))
    totals = np.sqrt(np.maximum(spectra - least, 0)).cumsum(axis=1)
    shares = totals / totals[:, -1:]
    return np.column_stack([(shares < _LEFT_OUT_SHARE).sum(axis=1), (shares < 1 - _LEFT_OUT_SHARE).sum(axis=1) + 1])
