"""Recordings cut into overlapping stretches, each of which has its own noise floor and is searched on its own."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Protocol

import numpy as np

from harken.bands.bank import Bank
from harken.core.arrays import Doubles, Floats
from harken.core.recordings import Recording
from harken.features.floors import Floor, noise_floor
from harken.features.levels import Levels, index_bank
from harken.features.sheets import Sheet, make_sheet
from harken.search.grid import Grid

SHORTEST_TEXTURE_S = 0.7
_FLOOR_HOP_S = 2
_STRETCH_FRAMES = 2**14
_STRETCH_INDEX_FRAMES = 2**16
_MARGIN_DURATIONS = 3


class LevelReader(Protocol):
    def levels(self, recording: Recording, bank: Bank, start_frame: int, stop_frame: int) -> list[Levels]:
        """Those frames of each channel. Raises UnreadableAudioError."""


OpenReader = Callable[[], AbstractContextManager[LevelReader]]


@dataclass(frozen=True, slots=True)
class Stretch:
    """Frames `start` to `stop` of a grid. Sounds centred from `own_start` to `own_stop` are this stretch's to find."""

    recording: Recording
    start: int
    stop: int
    own_start: int
    own_stop: int
    floor_hop: int

    @property
    def n_cells(self) -> int:
        """Frames times channels: a measure of the work."""
        return (self.stop - self.start) * self.recording.header.n_channels


@dataclass(frozen=True)
class Ground:
    """One channel of a stretch, against a floor."""

    levels: Levels
    bank: Bank
    grid: Grid
    floor: Floor

    @cached_property
    def sheet(self) -> Sheet:
        return make_sheet(self.levels, self.bank, self.floor, pooled=round(self.bank.clock_hz / self.grid.clock_hz))

    @cached_property
    def fast_sheet(self) -> Sheet:
        if self.grid.ticks == 1:
            return self.sheet
        return make_sheet(
            self.levels, self.bank, self.floor, pooled=round(self.bank.clock_hz / self.grid.fast_clock_hz)
        )

    def floor_at(self, frames: Doubles) -> Floats:
        rows = frames * (self.bank.clock_hz / self.grid.clock_hz / self.floor.hop)
        return self.floor.rows[np.minimum(rows.astype(np.int64), len(self.floor.rows) - 1)]

    def lowered_to(self, ceiling: Floats) -> "Ground":
        return replace(self, floor=self.floor.lowered_to(ceiling))


def stretches_of(recording: Recording, grid: Grid, longest_s: float) -> list[Stretch]:
    """Equal stretches, with margins that hold sounds several times as long as the longest example."""
    header = recording.header
    n_frames = math.floor((header.n_samples - 1) * grid.clock_hz / header.rate_hz) + 1
    margin = math.ceil(_MARGIN_DURATIONS * longest_s * grid.clock_hz) + 16
    index_frames = _STRETCH_INDEX_FRAMES * grid.clock_hz / index_bank(header.rate_hz).clock_hz
    count = max(round(n_frames / max(min(_STRETCH_FRAMES, index_frames), 4 * margin)), 1)
    # A long sound may be one that goes on for minutes, and must not become its own floor.
    hop = math.ceil(max(_FLOOR_HOP_S, 6 * longest_s) * grid.clock_hz) if longest_s < SHORTEST_TEXTURE_S else n_frames
    cuts = [n_frames * part // count for part in range(count + 1)]
    return [
        Stretch(recording, max(start - margin, 0), min(stop + margin, n_frames), start, stop, hop)
        for start, stop in pairwise(cuts)
    ]


def read_ground(reader: LevelReader, stretch: Stretch, grid: Grid) -> list[Ground]:
    """Each channel of the stretch."""
    header = stretch.recording.header
    source = grid.bank(header.rate_hz)
    pooled = round(source.clock_hz / grid.clock_hz)
    stop = min(stretch.stop * pooled, source.n_frames(header.n_samples))
    bank = Bank(header.rate_hz, grid.bands, source.clock_hz)
    channels = reader.levels(stretch.recording, source, stretch.start * pooled, stop)
    return [
        Ground(levels, bank, grid, noise_floor(levels, bank, hop=stretch.floor_hop * pooled)) for levels in channels
    ]


def batches(stretches: Iterable[Stretch], weigh: Callable[[Stretch], float]) -> Iterator[Sequence[Stretch]]:
    """Runs of stretches whose weights add up to about 1. They do not depend on the number of workers."""
    batch: list[Stretch] = []
    weight = 0.0
    for stretch in stretches:
        batch.append(stretch)
        weight += weigh(stretch)
        if weight >= 1:
            yield batch
            batch, weight = [], 0.0
    if batch:
        yield batch
