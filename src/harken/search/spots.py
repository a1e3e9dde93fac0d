"""The coarsest match: a few columns of each example slid along the sheet, to show where a closer look may pay."""

import math
from typing import NamedTuple

import numpy as np

from harken.bands.lanes import LANES, kernel, load, splat, store, total
from harken.core.arrays import Doubles, Floats, Ints
from harken.features.sheets import Sheet
from harken.search.focus import Focus

COLUMNS = 5
"""The thirds of an example, and one more column on either side."""
_FAINT_SALIENCE = 0.25
"""Added to every cell's spread, so that near silence does not correlate well by chance."""


class Stencils(NamedTuple):
    patterns: Floats
    """Examples x cells, with mean 0 and length 1."""
    steps: Ints
    """The widths of column to try, in frames."""


def column_steps(durations: Doubles) -> Ints:
    low, high = np.log2(np.quantile(durations, [0.1, 0.9]) / (COLUMNS - 2))
    count = min(int(high - low + 0.3) + 1, 2)
    return np.unique(
        np.maximum(np.ceil(-0.3 + 2 ** (low + (high - low) * (np.arange(count) + 0.5) / count)), 1).astype(np.int64)
    )


@kernel
def spot(sheet: Sheet, focus: Focus, stencils: Stencils) -> Floats:
    """For each frame, the best correlation of a stencil whose middle lies on it."""
    out, weights, patterns = np.zeros(sheet.n_frames, np.float32), focus.weights, stencils.patterns
    width, running, stride = len(weights), sheet.running, sheet.stride
    size = COLUMNS * width
    for step in stencils.steps:
        # Each column is stored twice, so that the last COLUMNS of them always lie in a row.
        cells, sums, squares = (
            np.zeros(2 * size, np.float32),
            np.zeros(COLUMNS, np.float32),
            np.zeros(COLUMNS, np.float32),
        )
        faint, slot = _FAINT_SALIENCE**2 * step * step * COLUMNS * (weights * weights).sum(), 0
        for start in range(0, sheet.n_frames + 2 * step, step):
            before, after = min(start, sheet.n_frames) * stride, min(start + step, sheet.n_frames) * stride
            plain = square = splat(0)
            for band in range(0, width, LANES):
                at = focus.first_band + band
                value = (load(running, after + at) - load(running, before + at)) * load(weights, band)
                store(cells, slot * width + band, value)
                store(cells, size + slot * width + band, value)
                plain, square = plain + value, square + value * value
            sums[slot], squares[slot] = total(plain), total(square)
            newest, slot = slot, slot + 1 if slot < COLUMNS - 1 else 0
            whole = spread = best = np.float32(0)
            for column in range(COLUMNS):
                whole, spread = whole + sums[column], spread + squares[column]
            # A sound is no quieter than its sides.
            if (sums[slot] + sums[newest]) * COLUMNS > 2 * whole:
                continue
            for example in range(len(patterns)):
                fit = splat(0)
                for band in range(0, width, LANES):
                    at, pattern, part = slot * width + band, example * size + band, splat(0)
                    for column in range(COLUMNS):
                        part = part + load(cells, at + column * width) * load(patterns, pattern + column * width)
                    fit = fit + part
                best = max(best, total(fit))
            best /= math.sqrt(np.float32(abs(spread - whole * whole / size) + faint))
            for frame in range(max(start - 2 * step, 0), min(start - step, sheet.n_frames)):
                out[np.uint64(frame)] = max(out[np.uint64(frame)], best)
    return out


@kernel
def best_within(spots: Floats, intervals: Doubles) -> Floats:
    out = np.zeros(len(intervals), np.float32)
    for row in range(len(intervals)):
        for frame in range(max(int(intervals[row, 0]), 0), min(int(intervals[row, 1]) + 1, len(spots))):
            out[row] = max(out[row], spots[np.uint64(frame)])
    return out


@kernel
def frames_near(spots: Floats, least: float, reach: int) -> Ints:
    """The frames within `reach` of one that is spotted at `least` or more. They may run on past the end."""
    out, count, covered = np.empty(len(spots) + reach, np.int64), 0, 0
    for frame in range(len(spots)):
        if spots[frame] >= least:
            for near in range(max(frame - reach, covered), frame + reach + 1):
                out[count], count, covered = near, count + 1, near + 1
    return out[:count]
