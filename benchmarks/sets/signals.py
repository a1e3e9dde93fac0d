"""Noises, spectra and fades from which every generated sound is made."""

from typing import NamedTuple, cast

import numpy as np
from numpy.random import Generator
from scipy import fft

from harken.workflows.soundscape import Samples


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(low * (high / low) ** rng.random())


def unit_power(samples: Samples) -> Samples:
    return samples / float(np.sqrt(np.mean(samples**2)))


def amplitude(level_db: float) -> float:
    return float(10 ** (level_db / 20))


class Colour(NamedTuple):
    """A spectrum: flat up to a knee, a slope above it, and bumps of (centre in Hz, width in octaves, gain in dB)."""

    knee_hz: float
    slope_db_per_octave: float
    bumps: tuple[tuple[float, float, float], ...] = ()

    def gain(self, frequencies_hz: Samples) -> Samples:
        octaves = np.log2(frequencies_hz / self.knee_hz + 1e-6)
        level_db = self.slope_db_per_octave * np.log2(1 + frequencies_hz / self.knee_hz)
        for centre_hz, width, gain_db in self.bumps:
            level_db += gain_db * np.exp(-0.5 * ((octaves - float(np.log2(centre_hz / self.knee_hz))) / width) ** 2)
        return np.asarray(10 ** (level_db / 20))

    def scaled(self, factor: float) -> "Colour":
        bumps = tuple((centre_hz * factor, width, gain_db) for centre_hz, width, gain_db in self.bumps)
        return Colour(self.knee_hz * factor, self.slope_db_per_octave, bumps)

    def filter(self, samples: Samples, *, rate_hz: int) -> Samples:
        size = fft.next_fast_len(len(samples), real=True)
        gain = self.gain(fft.rfftfreq(size, 1 / rate_hz).astype(np.float32))
        return np.asarray(fft.irfft(fft.rfft(samples, size) * gain, size)[: len(samples)])

    def noise(self, rng: Generator, n_samples: int, *, rate_hz: int) -> Samples:
        """Noise whose power density is that of unit white noise times the squared gain."""
        white = rng.standard_normal(n_samples, dtype=np.float32)  # Single precision halves the work.
        return self.filter(cast(Samples, white), rate_hz=rate_hz)


def random_colour(rng: Generator, *, centre_hz: float, bumps_db: tuple[float, float]) -> Colour:
    bumps = tuple(
        (centre_hz * log_uniform(rng, 0.5, 2.5), log_uniform(rng, 0.15, 0.7), rng.uniform(*bumps_db)) for _ in range(3)
    )
    return Colour(centre_hz * log_uniform(rng, 0.15, 0.6), rng.uniform(-6, -1), bumps)


def wander(rng: Generator, n_samples: int, *, n_turns: float, depth: float) -> Samples:
    """A factor that drifts about 1."""
    knots = rng.lognormal(0, depth, int(n_turns) + 2)
    return np.interp(np.arange(n_samples), np.linspace(0, n_samples, len(knots)), knots)


def fade(n_samples: int, *, rise: float, fall: float) -> Samples:
    """A window whose ramps last the given numbers of samples."""
    index = np.arange(n_samples) + 0.5
    return np.asarray(np.sin(np.pi / 2 * np.minimum(np.minimum(index / rise, index[::-1] / fall), 1)))


def impacts(rng: Generator, n_samples: int, *, count: int, decay_samples: float) -> Samples:
    """Short bursts of white noise of uneven strength at random times."""
    index = np.arange(int(5 * decay_samples) + 2)
    bursts = rng.standard_normal((count, len(index))) * np.exp(-index / decay_samples)
    places = rng.integers(n_samples, size=(count, 1)) + index
    weights = bursts * rng.lognormal(0, 0.5, (count, 1))
    return np.asarray(np.bincount(places.ravel(), weights.ravel(), n_samples)[:n_samples], float)
