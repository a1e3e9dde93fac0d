"""A few cheap measures of each proposal, by which most are dropped before they are described in full."""

import math
from typing import NamedTuple

import numpy as np

from harken.bands.lanes import LANES, kernel, load, splat, store, total
from harken.core.arrays import Doubles, Floats
from harken.features.sheets import Sheet, running_row
from harken.search.focus import Focus, mean_level

FEATURES = (
    *("level", "level_gain", "fit_share", "before", "after", "far_before", "far_after", "crest"),
    *("duration", "duration_gap", "spectrum_best", "spectrum_mean", "sketch_best", "sketch_mean", "is_window"),
)
THIRDS = 3
QUIET_LEVEL = 0.02


class Sketches(NamedTuple):
    """What the glance knows of a few unlike examples."""

    spectra: Floats
    sketches: Floats
    """The spectrum of each third of an example. Like `spectra`, with mean 0 and length 1."""
    log_durations: Doubles
    longest: float
    """Longer intervals count as this long."""
    log_level: float


@kernel
def glance(sheet: Sheet, running: Doubles, focus: Focus, known: Sketches, intervals: Doubles) -> Floats:
    """FEATURES x intervals."""
    out = np.empty((len(FEATURES), len(intervals)), np.float32)
    weights, spectra, sketches, durations = focus.weights, known.spectra, known.sketches, known.log_durations
    width, typical, sums, stride = len(weights), durations.mean(), sheet.running, sheet.stride
    cells = np.empty((THIRDS + 1) * width, np.float32)
    for row in range(len(intervals)):
        start, stop = intervals[row, 0], intervals[row, 1]
        length = min(stop - start, known.longest)
        level, side = mean_level(running, 1, start, stop) + QUIET_LEVEL, max(length / 4, 1.0)
        log_level, log_length, scale = math.log(np.float32(level)), math.log(np.float32(length)), 1 / level
        out[0, row], out[1, row] = log_level, log_level - known.log_level
        out[2, row] = mean_level(running, 0, start, stop) * scale
        out[3, row] = min(mean_level(running, 1, start - side, start) * scale, 1.5)
        out[4, row] = min(mean_level(running, 1, stop, stop + side) * scale, 1.5)
        out[5, row] = min(mean_level(running, 1, start - length, start) * scale, 1.5)
        out[6, row] = min(mean_level(running, 1, stop, stop + length) * scale, 1.5)
        out[7, row] = math.sqrt(max(mean_level(running, 2, start, stop) * scale * scale - 1, 0.0))
        gap = 9.0
        for duration in durations:
            gap = min(gap, abs(log_length - duration))
        out[8, row], out[9, row], out[14, row] = log_length - typical, gap, intervals[row, 2]

        plain = squares = whole_squares = splat(0)
        for band in range(0, width, LANES):
            before = running_row(sums, stride, sheet.n_frames, start, focus.first_band + band)
            whole = splat(0)
            for third in range(THIRDS):
                time = start + (stop - start) * ((third + 1) * (1 / THIRDS))
                after = running_row(sums, stride, sheet.n_frames, time, focus.first_band + band)
                value = (after - before) * load(weights, band)
                store(cells, third * width + band, value)
                whole, squares, before = whole + value, squares + value * value, after
            store(cells, THIRDS * width + band, whole)
            plain, whole_squares = plain + whole, whole_squares + whole * whole
        offset = total(plain) ** 2 / width
        to_spectrum = 1 / math.sqrt(max(total(whole_squares) - offset, 1e-9))
        to_sketch = 1 / math.sqrt(max(total(squares) - offset / THIRDS, 1e-9))
        spectrum_best = sketch_best = np.float32(-1e30)
        spectrum_sum = sketch_sum = np.float32(0)
        for example in range(len(spectra)):
            spectrum = sketch = splat(0)
            for band in range(0, width, LANES):
                spectrum = spectrum + load(cells, THIRDS * width + band) * load(spectra, example * width + band)
            for cell in range(0, THIRDS * width, LANES):
                sketch = sketch + load(cells, cell) * load(sketches, example * THIRDS * width + cell)
            spectrum_fit, sketch_fit = total(spectrum), total(sketch)
            spectrum_best, sketch_best = max(spectrum_best, spectrum_fit), max(sketch_best, sketch_fit)
            spectrum_sum, sketch_sum = spectrum_sum + spectrum_fit, sketch_sum + sketch_fit
        out[10, row], out[11, row] = spectrum_best * to_spectrum, spectrum_sum * to_spectrum / len(spectra)
        out[12, row], out[13, row] = sketch_best * to_sketch, sketch_sum * to_sketch / len(spectra)
    return out
