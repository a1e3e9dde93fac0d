"""Sounds too short or too low for the index are measured on the audio, but only where the index shows something."""

import math

import numpy as np

from harken.features.floors import Floor, noise_floor
from harken.features.levels import index_bank
from harken.features.sheets import BORDER, make_sheet
from harken.search.query import Query
from harken.search.stretches import LevelReader, Stretch

_FEWEST_FRAMES = 200
_NOISE_PEAK_SDS, _NOISE_PEAK_RATIO = 5.5, 2


def is_quiet(reader: LevelReader, stretch: Stretch, query: Query) -> bool:
    """Whether decoding can be spared, since nothing in the focus rises further than steady noise would by chance."""
    header, grid = stretch.recording.header, query.grid
    index = index_bank(header.rate_hz)
    if grid.bank(header.rate_hz) == index or stretch in query.stretches or query.is_texture:
        return False
    ratio = index.clock_hz / grid.clock_hz
    start, stop = (
        math.floor(stretch.start * ratio),
        min(math.ceil(stretch.stop * ratio), index.n_frames(header.n_samples)),
    )
    pooled = max(round(ratio), 1)
    if stop - start < _FEWEST_FRAMES * pooled:
        return False
    edges_hz, focus = np.array(index.bands.edges_hz), query.focus
    low_hz, high_hz = grid.bands.edges_hz[focus.first_band], grid.bands.edges_hz[focus.stop_band]
    bands = np.flatnonzero((edges_hz[1:] > low_hz) & (edges_hz[:-1] < high_hz))
    for levels in reader.levels(stretch.recording, index, start, stop):
        floor = noise_floor(levels, index, hop=levels.n_frames)
        # Against a floor far below the noise, salience is the fourth root of power, which is close to normal.
        sheet = make_sheet(levels, index, Floor(floor.rows - 6, floor.hop), pooled=pooled)
        cells = sheet.salience.reshape(-1, sheet.stride)[BORDER : -BORDER - 1, bands]
        for series in (cells, cells.sum(axis=1, keepdims=True)):
            mean, peak = series.mean(axis=0), series.max(axis=0)
            # Sounds widen the spread above the mean far more than that below it.
            sd = np.sqrt(2 * (np.minimum(series - mean, 0) ** 2).mean(axis=0))
            if ((peak - mean > _NOISE_PEAK_SDS * sd) | (peak > _NOISE_PEAK_RATIO * mean)).any():
                return False
    return True
