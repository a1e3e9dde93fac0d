"""A sound's band envelopes summed up in a fixed number of values. docs/embed.md describes the parts."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from harken.bands.envelopes import band_envelopes
from harken.bands.maps import BandMap
from harken.core.arrays import Floats, Ints
from harken.core.sounds import Sound
from harken.features.montage import montage
from harken.features.ragged import Ragged

N_BANDS, _N_WIDE = 64, 8
_FEWEST_FRAMES, _MOST_FRAMES = 10, 96
"""In an event of the usual length."""
_GUARD_PERIODS = 1.5
_FRAMES_AT_ONCE = 2048
_MOST_FRAMES_IN_ALL = 2**17
"""Of one sound, which is held whole."""
_DEPTH_DB, _CLEAN_DEPTH_DB = 70, 40
_N_SLICES, _N_PARTS, _N_REGIONS, _N_SCALES, _N_PACES = 6, 4, 8, 3, 6
_SHAPE_TERMS, _MEAN_TERMS, _PEAK_TERMS, _N_POOLS = 20, 32, 24, 16
_RIPPLE_DENSITIES, _N_RIPPLE_PLACES, _N_QUARTERS = np.array([0.04, 0.08, 0.16, 0.32]), 16, 4
"""Cycles per band."""

PARTS = {
    "shape": (_N_SLICES * _SHAPE_TERMS, 1.0),
    "length": (2, 1.5),
    "swell": (_N_SLICES, 1.0),
    "spectrum": (_MEAN_TERMS + _PEAK_TERMS + _N_POOLS, 0.8),
    "texture": (_N_SCALES * 4 * (_N_REGIONS + _N_PARTS), 1.0),
    "ripples": ((len(_RIPPLE_DENSITIES) * (1 + 2 * _N_SCALES)) * _N_QUARTERS, 0.05),
    "roughness": (_N_PACES * (_N_WIDE // 2 + 3), 0.05),
}
"""Each part's columns, and its weight in a distance."""
_WEIGHTS = np.concatenate([np.full(count, weight, np.float32) for count, weight in PARTS.values()])
WIDTH = len(_WEIGHTS)


def _pooling(n_bands: int, count: int) -> Floats:
    return np.eye(count, dtype=np.float32).repeat(n_bands // count, axis=0) * (count / n_bands)


# Whatever is linear across the bands is a matrix, which is far quicker than slicing short rows.
_SAME = np.eye(N_BANDS, dtype=np.float32)
_BELOW, _ABOVE = (_SAME[:, np.clip(np.arange(N_BANDS) + step, 0, N_BANDS - 1)] for step in (-1, 1))
_SMOOTHINGS = [np.linalg.matrix_power((_BELOW + 2 * _SAME + _ABOVE) / 4, count) for count in (1, 4, 8)]
_SLOPE = (_ABOVE - _BELOW) / 2
_COSINES = np.cos(np.pi * np.outer(np.arange(N_BANDS) + 0.5, np.arange(_MEAN_TERMS)) / N_BANDS, dtype=np.float32)
_COSINES /= np.linalg.norm(_COSINES, axis=0)
_POOLS, _REGIONS, _PAIRS = _pooling(N_BANDS, _N_POOLS), _pooling(N_BANDS, _N_REGIONS), _pooling(_N_WIDE, _N_WIDE // 2)
_LAGS = np.arange(N_BANDS)[:, None, None] + 0.5 - (np.arange(_N_RIPPLE_PLACES) + 0.5) * N_BANDS / _N_RIPPLE_PLACES
_WINDOWS = np.exp(-0.5 * (2.2 * _RIPPLE_DENSITIES[:, None] * _LAGS) ** 2)
_WINDOWS /= _WINDOWS.sum(axis=0)
_WAVES = _WINDOWS * np.exp(2j * np.pi * _RIPPLE_DENSITIES[:, None] * _LAGS)
_GABORS = (_WAVES - _WINDOWS * _WAVES.sum(axis=0)).reshape(N_BANDS, -1).astype(np.complex64).view(np.float32)
_QUARTERS = _pooling(len(_RIPPLE_DENSITIES) * _N_RIPPLE_PLACES, len(_RIPPLE_DENSITIES) * _N_QUARTERS)


def _grid(span_hz: float, usual_s: float) -> tuple[int, float]:
    """The number of bands, and the frames in a second."""
    # Bands too narrow for so short an event would smear it away, so fewer are then stretched over the same columns.
    n_bands = int(np.clip(3 * math.sqrt(usual_s * span_hz), _N_WIDE, N_BANDS))
    # A band's power changes no faster than it is wide.
    return n_bands, float(np.clip(1.5 * span_hz / n_bands, _FEWEST_FRAMES / usual_s, _MOST_FRAMES / usual_s))


def longest_portrait_s(span_hz: float, usual_s: float) -> float:
    return _MOST_FRAMES_IN_ALL / _grid(span_hz, usual_s)[1]


def portraits(sounds: Sequence[Sound], *, low_hz: float, high_hz: float, usual_s: float) -> Floats:
    """Of sounds that share a sample rate. `usual_s`, the length of a typical event, sets the pace of the frames."""
    rate_hz, span_hz = sounds[0].rate_hz, high_hz - low_hz
    n_bands, clock_hz = _grid(span_hz, usual_s)
    narrow, wide = (BandMap.perceptual(low_hz, high_hz, count, knee_hz=high_hz / 4) for count in (n_bands, _N_WIDE))
    hop, n_ticks = max(round(rate_hz / clock_hz), 1), max(round(span_hz / _N_WIDE / clock_hz), 1)
    laid = montage(sounds, hop=hop, guard=math.ceil(_GUARD_PERIODS * rate_hz / narrow.widths_hz.min()))
    power, fast = (
        band_envelopes(laid.samples, rate_hz=rate_hz, bands=bands, clock_hz=ticks * rate_hz / hop, workers=1).power
        for bands, ticks in ((narrow, 1), (wide, n_ticks))
    )
    # Steady noise exceeds its own quiet moments by more in a narrow band.
    margins = np.exp(3.3 / (1 + (narrow.widths_hz * 10 / clock_hz) ** 2) ** 0.25).astype(np.float32)
    if n_bands < N_BANDS:
        stretch = np.array(
            [np.interp(np.linspace(0, n_bands - 1, N_BANDS), range(n_bands), one) for one in np.eye(n_bands)],
            np.float32,
        )
        power, margins = power @ stretch, margins @ stretch
    durations_s = np.array([one.duration_s for one in sounds], np.float32)
    batches = np.split(np.arange(len(sounds)), np.flatnonzero(np.diff(laid.frames[:, 0] // _FRAMES_AT_ONCE)) + 1)
    parts = [_portray(power, fast, n_ticks, laid.frames[rows], durations_s[rows], margins) for rows in batches]
    return np.asarray(np.concatenate(parts) * _WEIGHTS)


def _portray(power: Floats, fast: Floats, n_ticks: int, frames: Ints, durations_s: Floats, margins: Floats) -> Floats:
    _, starts, stops, _ = frames.T
    own, ticks = Ragged(stops - starts), Ragged((stops - starts) * n_ticks)
    levels = _levels(own, power[own.rows_from(starts)], _DEPTH_DB)
    clean = _levels(own, _without_background(power, frames, margins), _CLEAN_DEPTH_DB)
    loudness = clean.max(axis=1, keepdims=True)
    weights = loudness**2 + 1e-6
    shares = own.shares(weights)
    slices, spectrum = _parts(own, shares, _N_SLICES), own.sums(shares * levels)
    parts = [
        own.means(slices, clean @ _COSINES[:, :_SHAPE_TERMS]),
        np.log([durations_s, durations_s * own.sums(weights)[:, 0] / own.counts]).T,
        own.sums(slices * loudness),
        spectrum @ _COSINES,
        own.peaks(levels) @ _COSINES[:, :_PEAK_TERMS],
        spectrum @ _POOLS,
        *_texture(own, levels, shares),
        *_ripples(own, levels, shares),
        *_roughness(
            ticks, _levels(ticks, fast[ticks.rows_from(starts * n_ticks)], _DEPTH_DB), shares.repeat(n_ticks, 0)
        ),
    ]
    return np.concatenate([part.reshape(len(frames), -1) for part in parts], axis=1, dtype=np.float32)


def _without_background(power: Floats, frames: Ints, margins: Floats) -> Floats:
    """The background is each band's quietest seventh, but well under the peak: a steady sound may fill the stretch."""
    firsts, starts, stops, lasts = frames.T
    around, own = Ragged(lasts - firsts), Ragged(stops - starts)
    smooth = around.smoothed(around.smoothed(power[around.rows_from(firsts)] @ _SMOOTHINGS[0]))
    quiet = np.stack([np.sort(part.T)[:, len(part) // 7] for part in np.split(smooth, around.starts[1:])])
    floors = np.minimum(quiet * margins, around.peaks(smooth).max(axis=1, keepdims=True) / 10)
    smooth = smooth[own.rows_from(around.starts + starts - firsts)]
    return power[own.rows_from(starts)] * np.maximum(1 - own.spread(floors) / np.maximum(smooth, 1e-20), 0)


def _levels(rows: Ragged, power: Floats, depth_db: float) -> Floats:
    """From about 0, `depth_db` under the sound's peak, to 1."""
    gains = 10 ** (depth_db / 10) / np.maximum(rows.peaks(power).max(axis=1, keepdims=True), 1e-20)
    return np.asarray(np.log(1 + power * rows.spread(gains)) * (10 / math.log(10) / depth_db))


def _parts(rows: Ragged, shares: Floats, count: int) -> Floats:
    """Soft parts of each sound that hold equal weight, so that silence within loosely drawn edges takes up none."""
    passed = np.cumsum(shares, axis=0, dtype=np.float64) - shares
    places = (passed - passed[rows.starts].repeat(rows.counts, axis=0) + shares / 2) * count
    return rows.shares((np.exp(-2 * (places - np.arange(0.5, count)) ** 2) * shares + 1e-20).astype(np.float32))


def _texture(rows: Ragged, levels: Floats, shares: Floats) -> Iterator[Floats]:
    """At each scale: ripple across bands, rise, fall and glide; by region of the spectrum, and by part of the sound."""
    maps = []
    for smoothing in _SMOOTHINGS:
        smooth, rise, slope = levels @ smoothing, rows.changes(levels), levels @ _SLOPE
        cells = np.abs(levels - smooth), np.maximum(rise, 0), np.maximum(-rise, 0), rise * slope, rise**2 + slope**2
        maps += [one @ _REGIONS for one in cells]
        levels = rows.smoothed(smooth)
    means = rows.means(np.hstack([shares, _parts(rows, shares, _N_PARTS)]), np.hstack(maps))
    means = means.reshape(len(means), 1 + _N_PARTS, _N_SCALES, -1, _N_REGIONS)
    for table in (means[:, 0], np.moveaxis(means[:, 1:].mean(axis=-1), 1, -1)):
        yield table[:, :, :3]
        yield table[:, :, 3] / (table[:, :, 4] + 1e-4)


def _ripples(rows: Ragged, levels: Floats, weights: Floats) -> Iterator[Floats]:
    """The strength of the spectrum's ripples, such as harmonics: rising and falling at each pace, then steady."""

    def strength(waves: Floats) -> Floats:
        sizes = np.abs(waves.view(np.complex64)) @ _QUARTERS
        return np.asarray(np.log(rows.sums(sizes * rows.shares(weights)) + 1e-3))

    waves = levels @ _GABORS
    for _ in range(_N_SCALES):
        smooth, steps = rows.smoothed(waves), rows.changes(waves)
        steps[:-1] += steps[1:].copy()
        even, odd = waves - smooth, (steps.view(np.complex64) * 0.25j).view(np.float32)
        yield from (strength(even + odd), strength(even - odd))
        rows, kept = rows.halved()
        waves, weights = smooth[kept], weights[kept]
    yield strength(waves)


def _roughness(rows: Ragged, levels: Floats, weights: Floats) -> Iterator[Floats]:
    """At each pace, from a voice's pulses down: how deeply wide bands flutter, how much in step, and how peaked."""
    mean = _pooling(_N_WIDE, 1)
    for _ in range(_N_PACES):
        smooth = rows.smoothed(levels)
        flutter = levels - smooth
        squares = flutter**2
        pairs = np.einsum("ij,ij->i", flutter[:, 1:], flutter[:, :-1])[:, None] / _N_WIDE
        measures = np.abs(flutter) @ _PAIRS, pairs, (flutter @ mean) ** 2, (squares * flutter) @ mean, squares @ mean
        means = rows.sums(np.hstack(measures) * rows.shares(weights))
        yield np.log(means[:, :-4] + 1e-3)
        yield means[:, -4:-1] / (means[:, -1:] + 1e-6) ** np.array([1, 1, 1.5], np.float32)
        rows, kept = rows.halved()
        levels, weights = smooth[kept], weights[kept]
