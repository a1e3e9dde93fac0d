"""Sounds for the tests of encoders."""

import numpy as np

from harken.core.sounds import Sound


def whole(samples, rate_hz):
    return Sound(np.asarray(samples, np.float32), rate_hz, 0, len(samples))


def noise(count, seed=0):
    return np.random.default_rng(seed).normal(0, 0.1, count).astype(np.float32)


def tone(hz, *, rate_hz, duration_s=0.5):
    return np.sin(2 * np.pi * hz * np.arange(round(duration_s * rate_hz)) / rate_hz)
