"""Recordings cut into overlapping stretches, each of which has its own noise floor and is searched on its own."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol, Self

import numpy as np

from harken.bands.bank import Bank
from harken.core.arrays import Doubles, Floats, Ints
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


@dataclass(frozen=True, slots=True)
class Stretches:
    """Many stretches as a table, since a collection has millions."""

    recordings: Sequence[Recording]
    rows: Ints
    """The recording's place in `recordings`, then the other fields of a Stretch."""

    @classmethod
    def of(cls, recordings: Sequence[Recording], grid: Grid, longest_s: float) -> Self:
        """Equal stretches, with margins that hold sounds several times as long as the longest example."""
        rates_hz = np.array([one.header.rate_hz for one in recordings], np.int64)
        n_samples = np.array([one.header.n_samples for one in recordings], np.int64)
        n_frames = np.floor((n_samples - 1) * grid.clock_hz / rates_hz).astype(np.int64) + 1
        margin = math.ceil(_MARGIN_DURATIONS * longest_s * grid.clock_hz) + 16
        index_clocks_hz = np.array([index_bank(one.header.rate_hz).clock_hz for one in recordings])
        lengths = np.minimum(_STRETCH_FRAMES, _STRETCH_INDEX_FRAMES * grid.clock_hz / index_clocks_hz)
        counts = np.maximum(np.round(n_frames / np.maximum(lengths, 4 * margin)), 1).astype(np.int64)
        owners = np.repeat(np.arange(len(recordings)), counts)
        parts, n_frames = np.arange(len(owners)) - (counts.cumsum() - counts)[owners], n_frames[owners]
        starts, stops = n_frames * parts // counts[owners], n_frames * (parts + 1) // counts[owners]
        # A long sound may be one that goes on for minutes, and must not become its own floor.
        short_hop = math.ceil(max(_FLOOR_HOP_S, 6 * longest_s) * grid.clock_hz)
        hops = np.where(longest_s < SHORTEST_TEXTURE_S, short_hop, n_frames)
        padded = np.maximum(starts - margin, 0), np.minimum(stops + margin, n_frames)
        return cls(recordings, np.column_stack([owners, *padded, starts, stops, hops]))

    def __len__(self) -> int:
        return len(self.rows)

    def __iter__(self) -> Iterator[Stretch]:
        return (Stretch(self.recordings[owner], *rest) for owner, *rest in self.rows.tolist())

    def take(self, which: slice | Ints) -> "Stretches":
        """Those rows, with only their own recordings."""
        rows = self.rows[which].copy()
        owners, rows[:, 0] = np.unique(rows[:, 0], return_inverse=True)
        return Stretches([self.recordings[owner] for owner in owners.tolist()], rows)

    def without(self, others: Iterable[Stretch]) -> "Stretches":
        places = [(one.recording.id << 36) + one.own_start for one in others]
        own = (self.each(lambda recording: recording.id) << 36) + self.own_starts
        return Stretches(self.recordings, self.rows[~np.isin(own, places)])

    def each(self, value: Callable[[Recording], int]) -> Ints:
        """For each stretch, that value of its recording."""
        return np.fromiter(map(value, self.recordings), np.int64, len(self.recordings))[self.rows[:, 0]]

    @property
    def own_starts(self) -> Ints:
        return self.rows[:, 3]

    @property
    def n_cells(self) -> Ints:
        return (self.rows[:, 2] - self.rows[:, 1]) * self.each(lambda recording: recording.header.n_channels)


def stretches_of(recording: Recording, grid: Grid, longest_s: float) -> list[Stretch]:
    return list(Stretches.of([recording], grid, longest_s))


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
