"""The steady background of each band."""

import math

import numpy as np

from harken.bands.bank import Bank
from harken.bands.lanes import LANES, kernel, splat, store, whole_lanes
from harken.core.arrays import Bools, Bytes, Doubles, Floats
from harken.features.levels import Levels, power_sum

DB = math.log(10) / 10
"""One decibel as a step of natural log power, the unit of floors."""

_BLOCK_FRAMES = 8
_MOST_BLOCKS = 256
_QUIET_SHARE, _QUIET_SHARE_SDS = 0.15, 1.04
_DEEPEST_UNDER_MEDIAN_DB = 12
_DEEPEST_UNDER_PEAK_DB = 70


def noise_sd(bank: Bank, n_frames: int) -> Doubles:
    """How much the log power of steady noise varies in each band, when averaged over that many frames."""
    cycles = bank.bands.widths_hz * max(1.77, n_frames + 0.6) / bank.clock_hz
    return 1.1 / (1 + cycles**2) ** 0.25


def noise_floor(levels: Levels, bank: Bank) -> Doubles:
    """The log of each band's mean noise power per hertz, judged from its quietest moments.

    `bank` holds the lowest bands of `levels`, or all of them.
    """
    n_bands = len(bank.bands)
    length = min(_BLOCK_FRAMES, max(levels.n_frames // 16, 1))
    blocks = np.empty((min(levels.n_frames // length, _MOST_BLOCKS), whole_lanes(n_bands)), np.float32)
    _block_means(levels.codes, levels.n_bands, levels.bias, levels.n_frames, length, blocks)
    ranked = np.sort(blocks.T[:n_bands].copy())
    skipped = _n_dropped_out(blocks[:, :n_bands].max(axis=1) <= levels.least_power)
    quiet = ranked[:, skipped + int(_QUIET_SHARE * (len(blocks) - skipped))]
    widths_hz = bank.bands.widths_hz
    floor = np.log(quiet / widths_hz) + _QUIET_SHARE_SDS * noise_sd(bank, length)
    # A lossy codec leaves bands empty, and their flicker would tower over a floor of their own.
    under_median = np.sort(floor)[n_bands // 2] - _DEEPEST_UNDER_MEDIAN_DB * DB
    under_peak = math.log((ranked[:, -1] / widths_hz).max()) - _DEEPEST_UNDER_PEAK_DB * DB
    return np.asarray(np.maximum(floor, max(under_median, under_peak)))


def _n_dropped_out(is_silent: Bools) -> int:
    """Padding or a dropout is not what the sounds beside it stand out from. Silence between all of them is."""
    n_silent = int(np.count_nonzero(is_silent))
    return n_silent if 0 < n_silent < 0.6 * len(is_silent) and np.diff(is_silent).sum() <= 2 else 0


@kernel
def _block_means(codes: Bytes, n_bands: int, bias: int, n_frames: int, length: int, out: Floats) -> None:
    for block in range(len(out)):
        start = block * (n_frames - length) // max(len(out) - 1, 1)
        for band in range(0, out.shape[1], LANES):
            mean = power_sum(codes, n_bands, bias, start, start + length, band) * splat(1 / length)
            store(out, block * out.shape[1] + band, mean)
