"""Pooled log-mel spectra and MFCCs of many sounds at once, with the values of librosa's defaults.

Those are: centred frames padded with zeros, a periodic Hann window, Slaney's mel scale and equal-area triangles
from 0 Hz to the Nyquist frequency, and decibels that stop at -100 and at 80 below the sound's largest.
Thirty-two frames share a transform: two of one sound in each lane, as its real and imaginary parts. Frames of
different sounds never share a lane, so not even rounding passes from one sound to another.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from harken.bands.fourier import POINT, get, put
from harken.bands.lanes import (
    LANES,
    aligned_floats,
    inner,
    kernel,
    larger,
    largest,
    load,
    splat,
    store,
    total,
    transpose,
    whole_lanes,
)
from harken.core.arrays import Doubles, Floats, Ints
from harken.features.transforms import Route, route_for, transform_any

_LEAST_POWER, _RANGE_DB = 1e-10, 80
_DB_PER_NEPER = 10 / np.log(10)
_CACHED_SAMPLES = 1 << 18
_KNEE_HZ, _KNEE_MEL, _MELS_PER_NEPER = 1000, 15, 27 / np.log(6.4)


class Framing(NamedTuple):
    rate_hz: int
    window: int
    hop: int
    bands: int
    """A multiple of LANES."""


class _Triangles(NamedTuple):
    """Band i weighs the bins from `first_bins[i]` on by `weights[bounds[i] : bounds[i + 1]]`."""

    first_bins: Ints
    bounds: Ints
    weights: Floats


def framing_of(*, rate_hz: int, window_s: float, hop_s: float, bands: int) -> Framing:
    return Framing(rate_hz, max(round(window_s * rate_hz), 2), max(round(hop_s * rate_hz), 1), bands)


def pooled_mel(sounds: Sequence[Floats], framing: Framing) -> Floats:
    """(sounds, 4, bands): the mean, standard deviation, minimum and maximum of each band's decibels over time."""
    return _pooled(sounds, framing, np.empty((0, framing.bands), np.float32))


def pooled_mfcc(sounds: Sequence[Floats], framing: Framing, coefficients: int) -> Floats:
    """(sounds, 4, coefficients): the same of the decibels' orthonormal DCT-II."""
    orders, middles = np.arange(coefficients)[:, None], (np.arange(framing.bands) + 0.5) / framing.bands
    cosines = np.cos(np.pi * orders * middles) * np.sqrt(np.where(orders, 2, 1) / framing.bands)
    return _pooled(sounds, framing, cosines.astype(np.float32))


def _pooled(sounds: Sequence[Floats], framing: Framing, basis: Floats) -> Floats:
    pooled = np.empty((len(sounds), 4, len(basis) or framing.bands), np.float32)
    lengths = np.fromiter(map(len, sounds), np.int64, len(sounds))
    frames = 1 + (lengths - framing.window % 2) // framing.hop
    for run in _runs(lengths + framing.window):
        power = _mel_power(sounds[run], lengths[run], frames[run], framing)
        _pool(np.log(power, out=power), frames[run], basis, pooled[run])
    return pooled


def _runs(lengths: Ints) -> Iterator[slice]:
    """Sounds go in runs that stay in the processor's cache."""
    starts = np.flatnonzero(np.diff(np.cumsum(lengths) // _CACHED_SAMPLES, prepend=-1)).tolist()
    return map(slice, starts, [*starts[1:], len(lengths)])


def _mel_power(sounds: Sequence[Floats], lengths: Ints, frames: Ints, framing: Framing) -> Floats:
    """(frames, bands), in which each sound starts on an even row."""
    taper, route, triangles = _plan(framing)
    silence = np.zeros(len(taper) + framing.window, np.float32)
    parts = [silence[: framing.window // 2]] * (2 * len(sounds) + 1)
    parts[0], parts[1::2], parts[-1] = silence, sounds, silence
    starts = _frame_starts(lengths, frames, len(silence), framing.window // 2, framing.hop)
    power = np.empty((starts.size, framing.bands), np.float32)
    work = aligned_floats(POINT * (2 * len(taper) + framing.bands))
    _fill_power(np.concatenate(parts, dtype=np.float32), starts, taper, route, triangles, work, power)
    return power


@lru_cache(maxsize=8)
def _plan(framing: Framing) -> tuple[Floats, Route, _Triangles]:
    taper = np.zeros(whole_lanes(framing.window), np.float32)
    # Half of Hann's window, since parting the two frames of a lane doubles them.
    taper[: framing.window] = np.hanning(framing.window + 1)[:-1] / 2
    return taper, route_for(framing.window), _triangles(framing)


def _triangles(framing: Framing) -> _Triangles:
    bins_hz, corners_hz = np.fft.rfftfreq(framing.window, 1 / framing.rate_hz), _corners_hz(framing)
    firsts, stops = np.searchsorted(bins_hz, corners_hz[:-2]), np.searchsorted(bins_hz, corners_hz[2:])
    weights = [
        np.interp(bins_hz[first:stop], corners_hz[i : i + 3], [0, 2 / (corners_hz[i + 2] - corners_hz[i]), 0])
        for i, (first, stop) in enumerate(zip(firsts, stops, strict=True))
    ]
    return _Triangles(firsts, np.cumsum([0, *map(len, weights)]), np.concatenate(weights, dtype=np.float32))


def _corners_hz(framing: Framing) -> Doubles:
    top = framing.rate_hz / 2 / _KNEE_HZ
    mels = np.linspace(0, _KNEE_MEL * top if top < 1 else _KNEE_MEL + _MELS_PER_NEPER * np.log(top), framing.bands + 2)
    return _KNEE_HZ * np.where(mels < _KNEE_MEL, mels / _KNEE_MEL, np.exp((mels - _KNEE_MEL) / _MELS_PER_NEPER))


@kernel
def _frame_starts(lengths: Ints, frames: Ints, first: int, gap: int, hop: int) -> Ints:
    """(transforms, real or imaginary, lanes). A place without a frame reads the silence at 0."""
    pairs = np.sum((frames + 1) // 2)
    starts, row = np.zeros((-(-pairs // LANES), 2, LANES), np.int64), 0
    for sound in range(len(lengths)):
        for frame in range(frames[sound]):
            starts[row // POINT, row % 2, row % POINT // 2] = first - gap + frame * hop
            row += 1
        row, first = row + row % 2, first + lengths[sound] + gap
    return starts


@kernel
def _fill_power(
    samples: Floats, starts: Ints, taper: Floats, route: Route, triangles: _Triangles, work: Floats, power: Floats
) -> None:
    bands, length = power.shape[1], POINT * len(taper)
    data, spare, mel = work[:length], work[length : 2 * length], work[2 * length :]
    band_starts = POINT * np.arange(bands)
    for group in range(len(starts)):
        _gather(samples, starts[group, 0], starts[group, 1], taper, data)
        transform_any(data, route, spare)
        _part(data, route.places, spare)
        _weigh(spare, triangles, mel)
        for part in range(2):
            for band in range(0, bands, LANES):
                transpose(
                    mel, band_starts[band:], part * LANES, power, (group * POINT + part) * bands + band, 2 * bands
                )


@inner
def _gather(samples: Floats, real_starts: Ints, imaginary_starts: Ints, taper: Floats, data: Floats) -> None:
    for first in range(0, len(taper), LANES):
        transpose(samples, real_starts, first, data, first * POINT, POINT)
        transpose(samples, imaginary_starts, first, data, first * POINT + LANES, POINT)
        for i in range(first, first + LANES):
            point, weight = get(data, i), splat(taper[i])
            put(data, i, (point[0] * weight, point[1] * weight))


@inner
def _part(data: Floats, places: Ints, power: Floats) -> None:
    """The power spectra of the real and of the imaginary signal, times four."""
    for k in range(len(places) // 2 + 1):
        a, b = get(data, places[k]), get(data, places[-k])
        real, imaginary = (a[0] + b[0], a[1] - b[1]), (a[0] - b[0], a[1] + b[1])
        put(
            power, k, (real[0] * real[0] + real[1] * real[1], imaginary[0] * imaginary[0] + imaginary[1] * imaginary[1])
        )


@inner
def _weigh(power: Floats, triangles: _Triangles, mel: Floats) -> None:
    for band, first_bin in enumerate(triangles.first_bins):
        first, sums = triangles.bounds[band], (splat(0), splat(0))
        for i in range(first, triangles.bounds[band + 1]):
            point, weight = get(power, first_bin + i - first), splat(triangles.weights[np.uint64(i)])
            sums = sums[0] + weight * point[0], sums[1] + weight * point[1]
        put(mel, band, (larger(sums[0], splat(_LEAST_POWER)), larger(sums[1], splat(_LEAST_POWER))))


@kernel
def _pool(logs: Floats, frames: Ints, basis: Floats, pooled: Floats) -> None:
    bands, row = logs.shape[1], 0
    projected, sums = np.empty(len(basis), np.float32), np.empty((5, pooled.shape[2]))
    for sound, count in enumerate(frames):
        _to_decibels(logs, row * bands, (row + count) * bands)
        for frame in range(count):
            _project(logs, row + frame, basis, projected)
            _add(projected if len(basis) else logs[row + frame], sums, frame == 0)
        for i in range(pooled.shape[2]):
            mean = sums[1, i] / count
            pooled[sound, 0, i], pooled[sound, 1, i] = sums[0, i] + mean, np.sqrt(max(sums[2, i] / count - mean**2, 0))
            pooled[sound, 2, i], pooled[sound, 3, i] = sums[3, i], sums[4, i]
        row += count + count % 2


@inner
def _to_decibels(logs: Floats, start: int, stop: int) -> None:
    top = load(logs, start)
    for i in range(start, stop, LANES):
        top = larger(top, load(logs, i))
    floor = splat(largest(top) * _DB_PER_NEPER - _RANGE_DB)
    for i in range(start, stop, LANES):
        store(logs, i, larger(load(logs, i) * splat(_DB_PER_NEPER), floor))


@inner
def _project(decibels: Floats, row: int, basis: Floats, projected: Floats) -> None:
    bands = basis.shape[1]
    for i in range(len(basis)):
        products = splat(0)
        for band in range(0, bands, LANES):
            products = products + load(decibels, row * bands + band) * load(basis, i * bands + band)
        projected[i] = total(products)


@inner
def _add(values: Floats, sums: Doubles, is_first: bool) -> None:
    """Keep the first value, the sums of the differences from it and of their squares, the least and the most."""
    if is_first:
        for i, value in enumerate(values):
            sums[0, i], sums[1, i], sums[2, i], sums[3, i], sums[4, i] = value, 0, 0, value, value
    for i, value in enumerate(values):
        sums[1, i] += value - sums[0, i]
        sums[2, i] += (value - sums[0, i]) ** 2
        sums[3, i], sums[4, i] = min(sums[3, i], value), max(sums[4, i], value)
