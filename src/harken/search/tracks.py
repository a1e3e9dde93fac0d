"""An encoder's opinion along time. Recordings are cut into cells, and one window is centred on each cell."""

from dataclasses import dataclass

import numpy as np

from harken.core.arrays import Doubles, Floats, Ints
from harken.search.judge import Hits

CELLS_PER_WINDOW = 3
LINE_SPACING_S = 2.0**22
_CELL_BITS, _CHANNEL_BITS = 28, 10
_RUN_HEIGHTS = (0.25, 0.45, 0.65)
"""Where the track is cut, as shares of the height that a true hit is expected to reach."""
_MOST_BRIDGED_CELLS = 6


def cell_keys(recording_ids: Ints, channels: Ints, cells: Ints) -> Ints:
    """Numbers that sort by recording, channel and time."""
    return np.asarray((((recording_ids << _CHANNEL_BITS) + channels) << _CELL_BITS) + cells)


def parts_of(keys: Ints) -> tuple[Ints, Ints, Ints]:
    lanes, cells = np.divmod(keys, 1 << _CELL_BITS)
    recording_ids, channels = np.divmod(lanes, 1 << _CHANNEL_BITS)
    return recording_ids, channels, cells


def cells_of(places: Hits, cell_s: float) -> tuple[Ints, Ints]:
    """The keys of the first cell that each mostly covers, or has its middle in, and of the one after its last."""
    middles = np.floor((places["start_s"] + places["end_s"]) / (2 * cell_s))
    firsts = np.minimum(np.round(places["start_s"] / cell_s), middles).astype(np.int64)
    stops = np.maximum(np.round(places["end_s"] / cell_s), middles + 1).astype(np.int64)
    starts = cell_keys(places["recording_id"], places["channel"], firsts)
    return starts, starts + stops - firsts


@dataclass(frozen=True, slots=True)
class Track:
    cell_s: float
    keys: Ints
    """Rising. Cells far from any candidate are left out."""
    values: Floats
    """Cells x columns."""

    def means(self, starts: Ints, stops: Ints) -> Floats:
        """Over the cells that there are between those keys; 0 if there are none."""
        firsts, lasts = np.searchsorted(self.keys, starts), np.searchsorted(self.keys, stops)
        means = np.empty((len(firsts), self.values.shape[1]), np.float32)
        for at, column in enumerate(self.values.T):
            sums = np.concatenate([[0], np.cumsum(column, dtype=float)])
            means[:, at] = (sums[lasts] - sums[firsts]) / np.maximum(lasts - firsts, 1)
        return means

    def runs(self, height: float, examples: Hits) -> tuple[Ints, Ints]:
        """Keys between which the first column stays high, but for pauses such as the examples have."""
        found = []
        for share in _RUN_HEIGHTS:
            high = self.keys[self.values[:, 0] >= share * height]
            bridged = min(_longest_pause(high, *cells_of(examples, self.cell_s)) + 1, _MOST_BRIDGED_CELLS)
            for pause in {0, bridged // 2, bridged} if len(high) else ():
                breaks = np.flatnonzero(np.diff(high) > pause + 1)
                found.append(np.column_stack([high[np.append(0, breaks + 1)], high[np.append(breaks, -1)] + 1]))
        starts, stops = np.unique(np.concatenate([np.empty((0, 2), np.int64), *found]), axis=0).T
        return starts, stops


def _longest_pause(high: Ints, starts: Ints, stops: Ints) -> int:
    spans = zip(np.searchsorted(high, starts), np.searchsorted(high, stops), strict=True)
    return max((int(np.diff(high[first:last]).max(initial=1)) - 1 for first, last in spans), default=0)


def on_one_line(places: Hits, times_s: Doubles) -> Doubles:
    """Times, with the recordings laid far apart in order."""
    return np.asarray(places["recording_id"] * LINE_SPACING_S + times_s)
