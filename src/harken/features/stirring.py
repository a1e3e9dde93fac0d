"""Where a recording departs from its steady background, at a small part of the cost of a model's spectrogram.

The limits are set by the spread of noise. They do not adapt to the sound, so endless barking never becomes background.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy import fft

from harken.bands.lanes import kernel
from harken.core.arrays import Bools, Doubles, Floats, Ints
from harken.core.spans import to_samples

FRAME_S = 0.02
CELL_FRAMES = 4
BLOCK_CELLS = 72
"""A background is the median of that many cells: 5.76 s."""

_RATE_HZ, _BAND_HZ, _N_BANDS = 16_000, (125, 7_500), 20
_BINS_PER_DEGREE = 1.4
"""The taper makes neighbouring bins alike."""
_LEAST_SPREAD = 0.1
"""1.3 dB: real rooms waver more than Gaussian noise does."""
_POOLED_BANDS = 4
_RISE_SPREADS, _FALL_SPREADS = 5, 8
_DIP_RATIO = 0.5
"""9 dB. A sound that is on more than half the time is the median, and shows by its pauses."""
_LEAST_POWER, _LEAST_POWER_SHARE = 1e-12, 1e-7


class Stirring(NamedTuple):
    """Of one channel. Powers are kept as cube roots, which for noise are close to normal (Wilson and Hilferty)."""

    is_stirred: Bools
    """For each cell."""
    ratios: Floats
    """Cells x groups of bands, over the background."""
    backgrounds: Floats
    """Blocks x bands."""
    levels_db: Floats
    """For each frame."""


def stirring(samples: Floats, *, rate_hz: int, n_cells: int) -> Stirring:
    """Cells past the end of the samples are silent. The last block takes its background from the last 5.76 s."""
    step, taper, weights, n_bins = _plan(rate_hz)
    starts = to_samples(np.arange(n_cells * CELL_FRAMES) * FRAME_S, rate_hz=rate_hz)
    parts = np.split(starts, range(512, len(starts), 512))  # Each fits the processor's cache.
    powers = np.concatenate(
        [np.square(fft.rfft(_frames(samples, part, step, taper)).view(np.float32)) @ weights for part in parts]
    )
    cells = powers.reshape(n_cells, CELL_FRAMES, -1).sum(axis=1)
    roots = np.cbrt(cells + np.float32(max(_LEAST_POWER, _LEAST_POWER_SHARE * np.median(cells.max(axis=1)))))
    firsts = np.minimum(np.arange(0, n_cells, BLOCK_CELLS), max(n_cells - BLOCK_CELLS, 0))
    blocks = np.sort(roots[firsts[:, None] + np.arange(min(BLOCK_CELLS, n_cells))], axis=1)
    backgrounds = blocks[:, blocks.shape[1] // 2]
    spreads = np.sqrt(_BINS_PER_DEGREE / (9 * CELL_FRAMES * n_bins) + _LEAST_SPREAD**2)
    is_stirred, ratios = _departures(roots, backgrounds, spreads)
    own = np.repeat(backgrounds, BLOCK_CELLS, axis=0)[:n_cells]
    is_stirred |= roots[np.arange(n_cells), own.argmax(axis=1)] < _DIP_RATIO * own.max(axis=1)
    return Stirring(is_stirred, ratios, backgrounds, 10 * np.log10(powers.sum(axis=1) + np.float32(_LEAST_POWER)))


@lru_cache(maxsize=8)
def _plan(rate_hz: int) -> tuple[int, Floats, Floats, Ints]:
    """The samples that are summed into one, the taper, weights from squared parts of bins to bands, and their bins."""
    step = max(round(rate_hz / _RATE_HZ), 1)
    size = fft.next_fast_len(max(round(FRAME_S * rate_hz / step), 8), real=True)
    edge = np.minimum(np.arange(size) + 0.5, size - 0.5 - np.arange(size)) / (size / 4)
    taper = np.sin(np.pi / 2 * np.minimum(edge, 1)) ** 2 / (size * step)
    bins_hz = fft.rfftfreq(size, step / rate_hz)
    mels = np.log1p(np.divide(_BAND_HZ, 700))
    bands = np.floor((np.log1p(bins_hz / 700) - mels[0]) / (mels[1] - mels[0]) * _N_BANDS)
    is_in = bands[:, None] == np.arange(_N_BANDS)
    is_in = is_in[:, is_in.any(axis=0)] if is_in.any() else bins_hz[:, None] > 0
    undone = np.maximum(2 * np.sin(np.pi * np.arange(len(bins_hz)) / size), 1e-3) ** -2.0
    weights = np.repeat(is_in * undone[:, None], 2, axis=0)
    return step, taper.astype(np.float32), weights.astype(np.float32), is_in.sum(axis=0)


@kernel
def _frames(samples: Floats, starts: Ints, step: int, taper: Floats) -> Floats:
    """Summing lets some of the treble fold down, which is harmless here. Differences keep rumble from leaking."""
    size = len(taper)
    frames, sums = np.zeros((len(starts), size), np.float32), np.empty(size + 1, np.float32)
    for row, start in enumerate(starts):
        part = samples[start : start + (size + 1) * step]
        count = len(part) // step
        sums[:] = 0
        for offset in range(step):
            for at in range(count):
                sums[at] += part[np.uint64(at * step + offset)]
        for at in range(count - 1):
            frames[row, at] = (sums[at + 1] - sums[at]) * taper[at]
    return frames


@kernel
def _departures(roots: Floats, backgrounds: Floats, spreads: Doubles) -> tuple[Bools, Floats]:
    """A narrow, short sound shows in one cell, and a faint, wide one in the sum of neighbouring bands and cells."""
    n_cells, n_bands = roots.shape
    width = min(_POOLED_BANDS, n_bands)
    is_stirred, ratios = np.zeros(n_cells, np.bool_), np.zeros((n_cells, (n_bands - 1) // width + 1), np.float32)
    now, before = np.zeros(n_bands), np.zeros(n_bands)
    for cell in range(n_cells):
        pooled = 0.0
        for band in range(n_bands):
            ratio = roots[cell, band] / backgrounds[cell // BLOCK_CELLS, band]
            ratios[cell, band // width] += ratio / width
            now[band] = (ratio - 1) / spreads[band]
            pooled += now[band] + before[band] - (now[band - width] + before[band - width] if band >= width else 0)
            if now[band] > _RISE_SPREADS or not -_FALL_SPREADS < pooled / np.sqrt(2 * width) < _RISE_SPREADS:
                is_stirred[cell] = True
        now, before = before, now
    return is_stirred, ratios
