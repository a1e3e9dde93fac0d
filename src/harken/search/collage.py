"""The spotted parts of many stretches, set side by side so that they are looked at in one go."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from harken.core.arrays import Doubles, Floats, Ints
from harken.features.sheets import Sheet, rows_of, sheet_of_rows
from harken.search.grid import Grid
from harken.search.stretches import Ground, Stretch


class Cutting(NamedTuple):
    """Some frames of one channel of a stretch. Those past its end are silence, which keeps the next cutting away."""

    stretch: Stretch
    channel: int
    frames: Ints
    spots: Floats
    floors: Floats
    rows: Floats
    fast_rows: Floats

    @classmethod
    def of(cls, stretch: Stretch, channel: int, ground: Ground, spots: Floats, frames: Ints) -> "Cutting":
        rows = fast_rows = rows_of(ground.sheet, frames)
        if (ticks := ground.grid.ticks) > 1:
            fast_rows = rows_of(ground.fast_sheet, (ticks * frames[:, None] + np.arange(ticks)).ravel())
        floors = ground.floor_at(frames.astype(float))
        return cls(stretch, channel, frames + stretch.start, spots.take(frames, mode="clip"), floors, rows, fast_rows)


@dataclass(frozen=True, slots=True)
class Collage:
    grid: Grid
    sheet: Sheet
    fast_sheet: Sheet
    floors: Floats
    spots: Floats
    frames: Ints
    """For each of the collage's frames, its number in its recording."""
    owners: Ints
    """And the number of its cutting."""

    @classmethod
    def of(cls, cuttings: Sequence[Cutting], grid: Grid) -> Self:
        _, _, frames, spots, floors, rows, fast_rows = zip(*cuttings, strict=True)
        sheet = sheet_of_rows(rows, len(grid.bands))
        fast_sheet = sheet_of_rows(fast_rows, len(grid.bands)) if grid.ticks > 1 else sheet
        owners = np.repeat(np.arange(len(cuttings)), [len(part) for part in frames])
        return cls(
            grid, sheet, fast_sheet, np.concatenate(floors), np.concatenate(spots), np.concatenate(frames), owners
        )

    def floor_at(self, frames: Doubles) -> Floats:
        return self.floors[frames.astype(np.int64)]

    def within_seams(self, intervals: Doubles) -> tuple[Doubles, Ints]:
        """The intervals, cut off where the collage jumps to another place, and the frames at their middles."""
        is_seam = (np.diff(self.frames) != 1) | (np.diff(self.owners) != 0)
        seams = np.concatenate([[0], np.flatnonzero(is_seam) + 1, [len(self.frames)]])
        middles = ((intervals[:, 0] + intervals[:, 1]) / 2).astype(np.int64)
        after = np.searchsorted(seams, middles, side="right")
        starts, stops = np.maximum(intervals[:, 0], seams[after - 1]), np.minimum(intervals[:, 1], seams[after])
        return np.column_stack([starts, stops, intervals[:, 2]]), middles
