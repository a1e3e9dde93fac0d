"""How far a stretch of sound stands out from its background: in each band, and as one level through time."""

import math
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple, Self

import numpy as np

from harken.bands.bank import Bank, Signal
from harken.bands.lanes import LANES, inner, kernel, larger, load, root, splat, store, total, whole_lanes
from harken.bands.maps import BandMap
from harken.core.arrays import Doubles, Floats
from harken.features.floors import noise_floor
from harken.features.levels import Levels

FLOOR_FRAMES = 4096
"""The background is judged anew after so many frames, from twice as many."""
_FEWEST_BANDS = 16
_NOISE_NATS = 4
_LEAST_THRESHOLD = 3.0
"""Real backgrounds swell and fade by a few decibels, however long they are averaged."""
_TONE_RATIO = 5
_GUARD_BANDS, _FLANK_BANDS = 1, 5
_RUMBLE_BANDS = 2
_IDLE_WEIGHT = 0.1
_OVER_RUSTLE = 2
_END_FRAMES = 8
_COARSEST_STEP = 2**-7
_MOST_RUMBLE_SPREAD = 20
_WEIGHT, _IS_HEARD, _MAY_BE_TONE, _IDLE_SHARE, _LOWER_FLANK, _UPPER_FLANK = range(6)


@dataclass(frozen=True, slots=True)
class Contrast:
    """Even bands from 0 Hz to the Nyquist frequency, on a clock of twice their width."""

    ratios: list[Floats]
    """For each channel, frames x bands of power over the band's background. Zeros fill the rows to whole lanes."""
    n_bands: int
    clock_hz: float

    @classmethod
    def of(cls, channels: Floats, *, rate_hz: float) -> Self:
        """`channels` has shape (channels, samples)."""
        bank = _bank(count_bands(rate_hz))
        return cls([_ratios(samples, bank) for samples in channels], len(bank.bands), rate_hz / len(bank.bands))

    @property
    def centers_hz(self) -> Doubles:
        return (np.arange(self.n_bands) + 0.5) * self.clock_hz / 2

    def frames(self, start: int, stop: int) -> Self:
        return replace(self, ratios=[ratios[start:stop] for ratios in self.ratios])


class Trace(NamedTuple):
    """Power over the threshold, summed over bands, for each frame of the channel that has most."""

    level: Floats
    """With broadband sound weighted by band."""
    tonal: Floats
    """The part that also stands over the bands on both sides of it."""
    whole: Floats
    unit: float
    """About what noise gives when it passes the threshold."""
    spectra: Doubles
    """Where the whole and the tonal part lie: two rows of bands. Loudness counts in decibels, so no one sound rules."""


def count_bands(rate_hz: float) -> int:
    """Bands widen more slowly than the rate rises: 500 Hz and 1 ms at 32 kHz, 2 kHz and 0.25 ms at 250 kHz."""
    return max(round(math.cbrt(rate_hz)), _FEWEST_BANDS)


def trace(contrast: Contrast, *, reach: int, weights: Floats) -> Trace:
    """Each frame is averaged with `reach` on either side. A band of weight 0 is not heard at all."""
    threshold, unit = _threshold(reach)
    n_frames, width = contrast.ratios[0].shape
    curves, spectra, table = np.zeros((3, n_frames), np.float32), np.zeros((2, width), np.float32), _table(weights)
    for ratios in contrast.ratios:
        _add_channel(ratios, reach, threshold, table, curves, spectra)
    return Trace(curves[0], curves[1], curves[2], unit, spectra[:, : contrast.n_bands].astype(float))


def _table(weights: Floats) -> Floats:
    """What the kernel needs to know of each band."""
    bands, is_idle = np.arange(len(weights)), weights < _IDLE_WEIGHT
    n_flanking = (bands - _GUARD_BANDS).clip(1, _FLANK_BANDS - _GUARD_BANDS)
    table = np.zeros((6, whole_lanes(len(weights))), np.float32)
    table[:, bands] = (
        *(weights, weights > 0, (weights > 0) & (bands >= _RUMBLE_BANDS), is_idle / max(is_idle.sum(), 1)),
        *(_TONE_RATIO / n_flanking, _TONE_RATIO / n_flanking[::-1]),
    )
    return table


@lru_cache(maxsize=32)
def _bank(n_bands: int) -> Bank:
    """In units of a frame, so that one bank serves any rate, whole or not."""
    return Bank(n_bands, BandMap.linear(0, n_bands / 2, n_bands), 1)


def _ratios(samples: Floats, bank: Bank) -> Floats:
    offset, n_bands = samples[::7].mean(), len(bank.bands)  # An offset would be the lowest band's whole background.
    signal = Signal(lambda start, stop: samples[start:stop] - offset, len(samples))
    power = bank.power(signal, 0, bank.n_frames(len(samples)))
    floor = noise_floor(Levels.of(power), bank, hop=FLOOR_FRAMES)
    # In all but digital silence, the last bit flickers.
    floors = np.maximum(np.exp(floor.rows) * bank.bands.widths_hz, _finest_step(samples) ** 2 / 4 / n_bands)
    ratios, cuts = np.zeros((len(power), whole_lanes(n_bands)), np.float32), np.arange(1, len(floors)) * floor.hop
    for part, out, own in zip(np.split(power, cuts), np.split(ratios, cuts), floors, strict=True):
        # Rumble fills so little of its band that it swings far more widely than other noise does.
        own[0] *= np.clip(np.sort(part[::8, 0])[len(part) // 16] / own[0], 1, _MOST_RUMBLE_SPREAD) ** 2
        np.multiply(part, (1 / own).astype(np.float32), out=out[:, :n_bands])
    if len(ratios) > 4 * _END_FRAMES:  # Where a hum meets its mirror image, it clicks.
        for end in (ratios, ratios[::-1]):
            np.minimum(end[:_END_FRAMES], 3 * end[_END_FRAMES] + 1, out=end[:_END_FRAMES])
    return ratios


@kernel
def _finest_step(samples: Floats) -> float:
    """The least change between neighbours, among the first thousands of changes."""
    step, n_changes = _COARSEST_STEP, 0
    for at in range(1, len(samples)):
        if samples[at] != samples[at - 1]:
            step, n_changes = min(step, abs(samples[at] - samples[at - 1])), n_changes + 1
            if n_changes > 4096:
                break
    return step


@lru_cache(maxsize=256)
def _threshold(reach: int) -> tuple[float, float]:
    """The ratio that averaged noise, which follows a gamma law, passes with about the same chance at any reach."""
    shape, threshold = reach + 1.15, 2.0
    for _ in range(30):
        threshold = 1 + _NOISE_NATS / shape + math.log(threshold)
    return max(threshold, _LEAST_THRESHOLD), max(1 / (shape * (1 - 1 / threshold)), _LEAST_THRESHOLD / 20)


@kernel
def _add_channel(ratios: Floats, reach: int, threshold: float, table: Floats, curves: Floats, spectra: Floats) -> None:
    (n_frames, width), zero = ratios.shape, splat(0)
    means = np.zeros(width + 2 * LANES, np.float32)  # With a lane of silence on either side.
    for frame in range(n_frames):
        first, stop, over = max(frame - reach, 0), min(frame + reach + 1, n_frames), zero
        for band in range(0, width, LANES):
            mean = zero
            for other in range(first, stop):
                mean = mean + load(ratios, other * width + band)
            mean = mean * splat(1 / (2 * reach + 1))
            store(means, LANES + band, mean)
            over = over + larger(mean - splat(threshold), zero) * load(table, _IS_HEARD * width + band)
        whole = total(over)
        if whole > 0:
            level, tonal = _weigh_frame(means, threshold, table, math.log1p(whole) ** 2 / whole, spectra)
            if level >= curves[0, frame]:
                curves[0, frame], curves[1, frame], curves[2, frame] = level, tonal, whole


@inner
def _weigh_frame(means: Floats, threshold: float, table: Floats, scale: float, spectra: Floats) -> tuple[float, float]:
    """Its level and the tonal part of that. Its excess is added to `spectra`, times `scale`."""
    width, zero, least = table.shape[1], splat(0), splat(threshold)
    idle = broad = tonal = zero
    for band in range(0, width, LANES):
        idle = idle + root(root(load(means, LANES + band))) * load(table, _IDLE_SHARE * width + band)
    # Bands that the calls leave alone tell how much rustle there is in the others.
    rustle = splat(max(threshold, _OVER_RUSTLE * total(idle) ** 4))
    for band in range(0, width, LANES):
        mean, lower, upper = load(means, LANES + band), zero, zero
        for step in range(_GUARD_BANDS + 1, _FLANK_BANDS + 1):
            lower, upper = lower + load(means, LANES + band - step), upper + load(means, LANES + band + step)
        flank = larger(
            lower * load(table, _LOWER_FLANK * width + band), upper * load(table, _UPPER_FLANK * width + band)
        )
        tone = larger(mean - larger(least, flank), zero) * load(table, _MAY_BE_TONE * width + band)
        excess = larger(mean - least, zero) * load(table, _IS_HEARD * width + band)
        tonal, broad = tonal + tone, broad + larger((mean - tone) * load(table, _WEIGHT * width + band) - rustle, zero)
        store(spectra, band, load(spectra, band) + excess * splat(scale))
        store(spectra, width + band, load(spectra, width + band) + tone * splat(scale))
    return total(broad + tonal), total(tonal)
