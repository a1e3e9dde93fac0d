"""The tables that the filter bank works from. docs/filter-bank.md defines the filters."""

import math
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from harken.bands.fourier import SIZES, bin_places, twiddles
from harken.bands.lanes import LANES
from harken.bands.maps import BandMap
from harken.core.arrays import Doubles, Floats, Ints
from harken.core.errors import InputError

_SMOOTHING_SD_FRAMES = 0.5
# Where each filter is cut off: far enough out that a cell 60 dB under the peak moves by much less than 0.1 dB.
_SMOOTHING_REACH_FRAMES = 2.9
_RESPONSE_REACH_WIDTHS = 1.2
_RINGING_REACH_PERIODS = 4.6
# A band's power beats at up to twice the response's reach; sampled this fast, no alias passes the smoothing.
_POWER_RATE_WIDTHS, _POWER_RATE_CLOCKS = 2.09, 0.9
_BAND_SIZES = SIZES[SIZES % 3 == 0]
_MAX_BLOCK_SAMPLES = 2**21
_CACHED_BLOCK_SAMPLES = 2**14
_BAND_POINT_COST = 1.5
"""Of a point of a band's transform, against a sample of the block's."""


class Plan(NamedTuple):
    """How one block of samples becomes `block_frames` frames. Each band is cut from the block's spectrum."""

    block_samples: int
    block_frames: int
    lead_samples: int
    """How far a block starts before its first frame does."""
    places: Ints
    half_twiddles: Floats
    whole_twiddles: Floats
    bands: Ints
    """Per band: first row of `bins`, number of bins, row of `rungs`."""
    bins: Ints
    gains: Floats
    """Per bin, for the real and the imaginary part: they differ in sign where the spectrum is mirrored."""
    rungs: Ints
    """Per length of a band's transform: that length, taps per frame, and offsets into the tables below."""
    rung_twiddles: Floats
    rung_times: Ints
    first_taps: Ints
    weights: Floats


def _reach_samples(rate_hz: int, bands: BandMap, clock_hz: float) -> int:
    ringing_s = _RINGING_REACH_PERIODS / float(bands.widths_hz.min())
    return math.ceil(rate_hz * (ringing_s + (_SMOOTHING_REACH_FRAMES - 0.5) / clock_hz)) + 1


@lru_cache(maxsize=64)
def _block_choices(rate_hz: int, bands: BandMap, clock_hz: float) -> tuple[Ints, Ints, Doubles]:
    """Each size of block that will do, the frames that it gives, and its relative cost."""
    sizes = 2 * SIZES[SIZES <= _MAX_BLOCK_SAMPLES // 2]
    frames = ((sizes - 2 * _reach_samples(rate_hz, bands, clock_hz)) * clock_hz / rate_hz).astype(np.int64)
    if frames[-1] < 1:
        raise InputError(
            f"A band {bands.widths_hz.min():g} Hz wide on a {clock_hz:g} Hz clock needs blocks of more than "
            f"{_MAX_BLOCK_SAMPLES:,} samples at {rate_hz:,} Hz. Give wider bands or a faster clock, or resample."
        )
    sizes, frames = sizes[frames > 0], frames[frames > 0]
    # Blocks that start on whole samples need no phase ramp, which is worth a few frames.
    whole = frames - frames % min((Fraction(rate_hz) / Fraction(clock_hz)).denominator, _MAX_BLOCK_SAMPLES)
    frames = np.where(whole >= 0.94 * frames, whole, frames)
    widths_hz, counts = np.unique(bands.widths_hz.round(6), return_counts=True)
    points = np.array([_lengths(widths_hz, clock_hz, size / rate_hz) @ counts for size in sizes])
    return sizes, frames, (sizes + _BAND_POINT_COST * points) * np.maximum(sizes / _CACHED_BLOCK_SAMPLES, 1) ** 0.15


def _lengths(widths_hz: Doubles, clock_hz: float, block_s: float) -> Ints:
    """Of each band's transform."""
    rates_hz = np.maximum(
        _POWER_RATE_WIDTHS * widths_hz + _POWER_RATE_CLOCKS * clock_hz,
        2 * _RESPONSE_REACH_WIDTHS * widths_hz + 1 / block_s,
    )
    return np.asarray(_BAND_SIZES[np.searchsorted(_BAND_SIZES, rates_hz * block_s)])


@lru_cache(maxsize=8)
def plan_for(rate_hz: int, bands: BandMap, clock_hz: float, n_frames: int) -> Plan:
    """The cheapest plan: long blocks overlap less, short ones stay in cache and leave no lane idle."""
    sizes, frames, costs = _block_choices(rate_hz, bands, clock_hz)
    batches = -(-n_frames // (frames * LANES))
    best = np.argmin(batches * costs)
    return _plan(rate_hz, bands, clock_hz, int(sizes[best]), int(frames[best]))


@lru_cache(maxsize=24)
def _plan(rate_hz: int, bands: BandMap, clock_hz: float, size: int, n_frames: int) -> Plan:
    block_s, lead_samples = size / rate_hz, _reach_samples(rate_hz, bands, clock_hz)
    places = bin_places(size // 2)
    counts, bins, gains = _responses(bands, block_s, places)
    lengths, rung_of_band = np.unique(_lengths(bands.widths_hz, clock_hz, block_s), return_inverse=True)
    centers = lead_samples * clock_hz / rate_hz + 0.5 + np.arange(n_frames, dtype=np.float64)
    first_taps, weights = zip(*(_smoothing(centers, length / (block_s * clock_hz)) for length in lengths), strict=True)
    taps = np.array([table.shape[1] for table in weights])
    return Plan(
        block_samples=size,
        block_frames=n_frames,
        lead_samples=lead_samples,
        places=places,
        half_twiddles=twiddles(size // 2),
        whole_twiddles=twiddles(size),
        bands=np.column_stack([_offsets(counts), counts, rung_of_band]),
        bins=bins,
        gains=gains,
        rungs=np.column_stack([lengths, taps, _offsets(lengths), _offsets(taps * n_frames)]),
        rung_twiddles=np.concatenate([twiddles(length) for length in lengths]),
        # A forward transform stands in for the inverse, which reverses time.
        rung_times=np.concatenate([-np.argsort(bin_places(length)) % length for length in lengths]),
        first_taps=np.array(first_taps),
        weights=np.concatenate([table.ravel() for table in weights]),
    )


def _offsets(counts: Ints) -> Ints:
    return np.cumsum(counts) - counts


def _responses(bands: BandMap, block_s: float, places: Ints) -> tuple[Ints, Ints, Floats]:
    """Each band's number of bins; and for all those bins in a row, their points in the spectrum and their gains."""
    size = 2 * len(places)
    centers, widths = bands.centers_hz * block_s, bands.widths_hz * block_s
    firsts = np.ceil(centers - _RESPONSE_REACH_WIDTHS * widths).astype(np.int64)
    counts = np.floor(centers + _RESPONSE_REACH_WIDTHS * widths).astype(np.int64) + 1 - firsts
    bins = np.arange(counts.sum()) + np.repeat(firsts - _offsets(counts), counts)
    response = np.exp2(-8 * np.square(np.square((bins - np.repeat(centers, counts)) / np.repeat(widths, counts))))
    # The root of 2 makes a unit sine read 0.5; the spectrum arrives doubled.
    gains = response * math.sqrt(2) / (2 * size)
    mirrored = bins % size > size // 2
    points = np.append(places, size // 2)[np.where(mirrored, -bins, bins) % size]
    return counts, points, np.column_stack([gains, np.where(mirrored, -gains, gains)]).astype(np.float32)


def _smoothing(centers: Doubles, per_frame: float) -> tuple[Ints, Floats]:
    """The first tap and the weights of each frame, on power that is sampled `per_frame` times a frame."""
    taps = math.ceil(2 * _SMOOTHING_REACH_FRAMES * per_frame)
    firsts = np.ceil((centers - _SMOOTHING_REACH_FRAMES) * per_frame).astype(np.int64)
    lags = (firsts[:, None] + np.arange(taps)) / per_frame - centers[:, None]
    scale = _SMOOTHING_SD_FRAMES * math.sqrt(2 * math.pi) * per_frame
    return firsts, (np.exp(-0.5 * (lags / _SMOOTHING_SD_FRAMES) ** 2) / scale).astype(np.float32)
