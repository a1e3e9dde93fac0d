"""Physical descriptors of one sound within a band, in four families. docs/encoders.md defines each."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
import scipy.fft
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from harken.core.arrays import Doubles, Floats
from harken.core.sounds import Sound

BINS = 256
"""Spectra have this many bins up to the top of the band. Windows then last as long at every sample rate."""

_LEAST_POWER = 1e-12
_SPECTRUM_RANGE = 1e-10
_ENVELOPE_CYCLES = 16
_ROLLOFF_SHARE = 0.85
_CLIPPED = 0.99
_NOISE_BLOCKS_PER_EVENT, _NOISE_QUANTILE = 8, 0.1
_FRAMES_AT_ONCE = 256


@dataclass
class _Heard:
    """A sound within a band. What several families need is worked out once, and only if asked for."""

    sound: Sound
    low_hz: float
    high_hz: float

    @cached_property
    def analytic(self) -> NDArray[np.complex64]:
        return self.within_band(self.sound.own)

    @cached_property
    def power(self) -> Doubles:
        return _power_of(self.analytic)

    @cached_property
    def spectrum(self) -> tuple[Doubles, Doubles]:
        """The band's frequencies, and the share of the power at each."""
        step_hz = self.high_hz / BINS
        first = max(int(np.ceil(self.low_hz / step_hz)), 1)
        # The bin at the top is left out: where that is the Nyquist frequency, it is unlike the others.
        power = _mean_spectrum(self.sound.own, round(self.sound.rate_hz / step_hz))[first:BINS]
        power = np.maximum(power, _SPECTRUM_RANGE * power.max() or 1)
        return step_hz * np.arange(first, BINS, dtype=np.float64), power / power.sum()

    def within_band(self, samples: Floats) -> NDArray[np.complex64]:
        """The analytic signal of what lies in the band: its real part is that sound, its modulus the envelope."""
        size = scipy.fft.next_fast_len(len(samples) + round(BINS * self.sound.rate_hz / self.high_hz), real=True)
        spectrum = scipy.fft.rfft(samples - samples.mean(), size)
        first, stop = (int(np.ceil(hz * size / self.sound.rate_hz)) for hz in (self.low_hz, self.high_hz))
        spectrum[:first], spectrum[stop:] = 0, 0
        return np.asarray(scipy.fft.ifft(2 * spectrum, size)[: len(samples)], np.complex64)


def _power_of(analytic: NDArray[np.complex64]) -> Doubles:
    return np.square(np.abs(analytic), dtype=np.float64) / 2


@lru_cache(maxsize=8)
def _hann(size: int) -> Floats:
    return np.hanning(size + 1)[:-1].astype(np.float32)


def _mean_spectrum(samples: Floats, window: int) -> Doubles:
    """Of centred Hann windows a quarter apart, up to a factor."""
    margin = np.zeros(window // 2, np.float32)
    whole = np.concatenate([margin, samples - samples.mean(), margin], dtype=np.float32)
    frames, power = sliding_window_view(whole, window)[:: window // 4], np.zeros(BINS)
    for first in range(0, len(frames), _FRAMES_AT_ONCE):
        spectra = scipy.fft.rfft(frames[first : first + _FRAMES_AT_ONCE] * _hann(window))[:, :BINS]
        power += np.square(np.abs(spectra), dtype=np.float64).sum(axis=0)
    return power


def _block_means(values: Doubles, count: float) -> Doubles:
    """Of about `count` blocks of equal length."""
    blocks = min(max(round(count), 1), len(values))
    bounds = np.arange(blocks + 1) * len(values) // blocks
    return np.asarray(np.add.reduceat(values, bounds[:-1]) / (bounds[1:] - bounds[:-1]))


def _centre_and_spread(places: Doubles, weights: Doubles) -> tuple[float, float]:
    whole = weights.sum() or 1
    centre = float(places @ weights / whole)
    return centre, float((places - centre) ** 2 @ weights / whole) ** 0.5


def _decibels(power: float) -> float:
    return float(10 * np.log10(max(power, _LEAST_POWER)))


def _temporal(heard: _Heard) -> tuple[float, ...]:
    duration_s, times_s = heard.sound.duration_s, (np.arange(len(heard.power)) + 0.5) / heard.sound.rate_hz
    envelope = np.sqrt(_block_means(heard.power, duration_s * heard.high_hz / _ENVELOPE_CYCLES))
    swing = envelope - envelope.mean()
    modulation = np.abs(scipy.fft.rfft(swing)) ** 2
    rate_hz, _ = _centre_and_spread(np.arange(len(modulation)) / duration_s, modulation)
    depth = np.sqrt(2 * np.mean(swing**2)) / (envelope.mean() or 1)
    return duration_s, *_centre_and_spread(times_s, heard.power), rate_hz, depth


def _location(heard: _Heard) -> tuple[float, ...]:
    bins_hz, shares = heard.spectrum
    rolloff_hz = bins_hz[np.searchsorted(np.cumsum(shares), _ROLLOFF_SHARE)]
    return bins_hz[shares.argmax()], *_centre_and_spread(bins_hz, shares), rolloff_hz


def _shape(heard: _Heard) -> tuple[float, ...]:
    bins_hz, shares = heard.spectrum
    octaves, logs = np.log2(bins_hz), np.log2(shares)
    octaves -= octaves.mean()
    slope_db = 10 * np.log10(2) * (octaves @ logs) / (octaves @ octaves)
    return slope_db, 2 ** logs.mean() * len(shares), -(shares @ logs) / np.log2(len(shares))


def _level(heard: _Heard) -> tuple[float, ...]:
    sound, rms_db = heard.sound, _decibels(heard.power.mean())
    around = heard.power if len(sound.samples) == len(heard.power) else _power_of(heard.within_band(sound.samples))
    block = min(len(heard.power) / _NOISE_BLOCKS_PER_EVENT, BINS * sound.rate_hz / heard.high_hz)
    blocks = np.sort(_block_means(around, len(around) / block))
    noise_db = _decibels(blocks[int(_NOISE_QUANTILE * len(blocks))])
    peak_db = _decibels(float(np.abs(heard.analytic.real).max()) ** 2)
    return rms_db, peak_db, np.count_nonzero(np.abs(sound.own) >= _CLIPPED) / len(sound.own), rms_db - noise_db


@dataclass(frozen=True, slots=True)
class Family:
    columns: tuple[str, ...]
    measure: Callable[[_Heard], tuple[float, ...]]


FAMILIES = {
    "temporal": Family(("duration_s", "centroid_s", "spread_s", "modulation_hz", "modulation_depth"), _temporal),
    "location": Family(("peak_hz", "centroid_hz", "bandwidth_hz", "rolloff_hz"), _location),
    "shape": Family(("slope_db_per_octave", "flatness", "entropy"), _shape),
    "level": Family(("rms_db", "peak_db", "clipped_share", "snr_db"), _level),
}


def describe(sound: Sound, families: Sequence[str], *, low_hz: float, high_hz: float) -> list[float]:
    """The families' columns in order. `high_hz` is at most the sound's Nyquist frequency."""
    heard = _Heard(sound, low_hz, high_hz)
    return [value for family in families for value in FAMILIES[family].measure(heard)]
