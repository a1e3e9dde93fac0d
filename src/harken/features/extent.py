"""Where in frequency some events lie, judged from their samples."""

from collections.abc import Sequence

import numpy as np

from harken.core.arrays import Doubles, Floats
from harken.core.sounds import Sound

_FRAMES_PER_EVENT, _MOST_FRAMES = 8, 512
_LEAST_RISE_DB, _DEPTH_DB, _DEEPEST_FLOOR_DB = 12, 35, 12


def sound_bands(sounds: Sequence[Sound], share: float) -> Doubles:
    """For each, the low and high hertz that leave out that `share` of it at either end. A drawn band is kept."""
    drawn = np.array([(one.low_hz, one.high_hz) for one in sounds]).reshape(-1, 2)
    heard = np.array([_band(one, share) for one in sounds]).reshape(-1, 2)
    return np.where(np.isnan(drawn), heard, drawn)


def _band(sound: Sound, share: float) -> tuple[float, float]:
    """Weighted by the decibels over the background, since rumble may hold most of the power."""
    size = int(np.clip(2 ** round(np.log2(max(len(sound.own) / _FRAMES_PER_EVENT, 1))), 64, 2**15))
    own_db, floor_db = _levels_db(sound.own, size), np.quantile(_levels_db(sound.samples, size), 0.3, axis=0)
    # A lossy codec leaves bands empty, and their flicker would tower over a floor of their own.
    floor_db = np.maximum(floor_db, max(np.median(floor_db) - _DEEPEST_FLOOR_DB, own_db.max() - 2 * _DEPTH_DB))
    stands_out = own_db > floor_db + _LEAST_RISE_DB + 4
    # A steady sound with nothing around it is its own background.
    own_db = np.where(stands_out, own_db, -np.inf) if stands_out.any() else own_db
    weights = np.maximum(own_db - (own_db.max() - _DEPTH_DB), 0)
    weights = np.minimum(weights, np.maximum(own_db - floor_db - _LEAST_RISE_DB, 1e-3)).sum(axis=0)
    low, high = np.searchsorted(np.cumsum(weights) / weights.sum(), [share, 1 - share])
    return max(low - 0.5, 0) * sound.rate_hz / size, min(high + 0.5, size / 2) * sound.rate_hz / size


def _levels_db(samples: Floats, size: int) -> Doubles:
    padded = np.pad(samples - samples.mean(), (0, max(size - len(samples), 0)))
    frames = np.lib.stride_tricks.sliding_window_view(padded, size)[:: max(size // 2, len(padded) // _MOST_FRAMES)]
    return np.asarray(10 * np.log10(np.abs(np.fft.rfft(frames * np.hanning(size))) ** 2 + 1e-30))
