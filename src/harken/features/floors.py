"""The background of each band, as it drifts through time."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from harken.bands.bank import Bank
from harken.bands.lanes import LANES, Lanes, inner, kernel, larger, largest, load, smaller, splat, store, whole_lanes
from harken.core.arrays import Bytes, Floats
from harken.features.levels import Levels, power_sum

DB = math.log(10) / 10
"""One decibel as a step of natural log power."""

_BLOCK_FRAMES = 8
_MOST_BLOCKS = 256
_QUIET_SHARE, _QUIET_SHARE_SDS = 0.15, 1.04
_DEEPEST_UNDER_MEDIAN_DB = 12
_DEEPEST_UNDER_PEAK_DB = 70


class Floor(NamedTuple):
    """The log of the mean noise power per hertz. Each row of bands holds for `hop` frames, the last to the end."""

    rows: Floats
    hop: int

    def lowered_to(self, ceiling: Floats) -> "Floor":
        return Floor(np.minimum(self.rows, ceiling).astype(np.float32), self.hop)


@lru_cache(maxsize=64)
def noise_sd(bank: Bank, n_frames: int) -> Floats:
    """How much the log power of steady noise varies in each band, when averaged over that many frames."""
    cycles = bank.bands.widths_hz * (max(1.77, n_frames + 0.6) / bank.clock_hz)
    return (1.1 / (1 + cycles**2) ** 0.25).astype(np.float32)


def noise_floor(levels: Levels, bank: Bank, *, hop: int) -> Floor:
    """Judged from the quietest moments of the 2 * `hop` frames around. `bank` holds the lowest bands of `levels`."""
    n_bands, widths_hz = len(bank.bands), bank.bands.widths_hz.astype(np.float32)
    length = min(_BLOCK_FRAMES, max(min(levels.n_frames, 2 * hop) // 16, 1))
    out = np.zeros((max(round(levels.n_frames / hop), 1) + 1, whole_lanes(n_bands)), np.float32)
    _quiet_powers(levels.codes, levels.n_bands, levels.bias, levels.n_frames, levels.least_power, hop, length, out)
    densities = np.log(out[:, :n_bands] / widths_hz)
    rows, peak = densities[:-1] + _QUIET_SHARE_SDS * noise_sd(bank, length), densities[-1].max()
    # A lossy codec leaves bands empty, and their flicker would tower over a floor of their own.
    under_median = np.sort(rows)[:, n_bands // 2, None] - _DEEPEST_UNDER_MEDIAN_DB * DB
    return Floor(np.maximum(rows, np.maximum(under_median, peak - _DEEPEST_UNDER_PEAK_DB * DB)), hop)


@kernel
def _quiet_powers(
    codes: Bytes, n_bands: int, bias: int, n_frames: int, silence: float, hop: int, length: int, out: Floats
) -> None:
    """A row for each hop, then one of each band's loudest block."""
    span, width = min(2 * hop, n_frames), out.shape[1]
    n_blocks, peaks = min(span // length, _MOST_BLOCKS), (len(out) - 1) * width
    blocks, quietest = np.empty(n_blocks * width, np.float32), np.empty(n_blocks * LANES, np.float32)
    for row in range(len(out) - 1):
        first, step = min(max(row * hop - hop // 2, 0), n_frames - span), (span - length) / max(n_blocks - 1, 1)
        n_silent, n_changes, was_silent = 0, 0, False
        for block in range(n_blocks):
            start, top = first + int(block * step), splat(0)
            for band in range(0, width, LANES):
                mean = power_sum(codes, n_bands, bias, start, start + length, band) * splat(1 / length)
                store(blocks, block * width + band, mean)
                store(out, peaks + band, larger(load(out, peaks + band), mean))
                top = larger(top, mean)
            is_silent = largest(top) <= silence
            n_silent, n_changes, was_silent = (
                n_silent + is_silent,
                n_changes + (block > 0 and is_silent != was_silent),
                is_silent,
            )
        # Padding or a dropout is not what the sounds beside it stand out from. Silence between all of them is.
        skipped = n_silent if n_silent < 0.6 * n_blocks and n_changes <= 2 else 0
        for band in range(0, width, LANES):
            rank = skipped + int(_QUIET_SHARE * (n_blocks - skipped))
            store(out, row * width + band, _ranked(blocks, band, width, n_blocks, rank, quietest))


@inner
def _ranked(values: Floats, first: int, stride: int, count: int, rank: int, smallest: Floats) -> Lanes:
    """In each lane, the value that `rank` others lie under."""
    for place in range(rank + 1):
        store(smallest, place * LANES, splat(np.inf))
    for row in range(count):
        value = load(values, first + row * stride)
        for place in range(rank + 1):
            held = load(smallest, place * LANES)
            store(smallest, place * LANES, smaller(held, value))
            value = larger(held, value)
    return load(smallest, rank * LANES)
