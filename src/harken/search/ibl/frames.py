"""What each fork does in each frame: how loud it is, and how its envelope flutters."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol, Self

import numpy as np

from harken.bands.bank import Bank
from harken.bands.forks import ForkBank, Forks
from harken.core.arrays import Floats, Ints
from harken.core.recordings import Recording
from harken.features.levels import Levels
from harken.search.ibl.settings import IblSettings

FEWEST_TICKS = 16
"""With fewer in a frame, flutter cannot be measured."""
_STEADY_DB2 = np.float32(0.05)
"""The variance that rounding to the levels' steps leaves."""
_PARTS = 8
_CELLS_AT_ONCE = 2**17


class Reader(Protocol):
    def levels(
        self, recording: Recording, bank: Bank | ForkBank, start_frame: int, stop_frame: int
    ) -> list[Levels]: ...


class Frames(NamedTuple):
    level_db: Floats
    """Frames x forks. Forks that the recording lacks hold zeros, and must not be used."""
    flutter: Floats
    """Frames x measures x forks. The last two measures relate a fork to the one `partner` above it."""
    parts_db: Floats
    """Frames x parts x forks: the level on a finer clock, for placing edges."""

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        return cls(*(np.concatenate(column) for column in zip(*parts, strict=True)))

    def take(self, rows: Ints | slice) -> "Frames":
        return Frames(*(column[rows] for column in self))


def count_frames(recording: Recording, settings: IblSettings) -> int:
    """A last frame counts if half of it is there."""
    n_ticks = settings.bank(recording.header.rate_hz).n_frames(recording.header.n_samples)
    return max((n_ticks + settings.ticks // 2) // settings.ticks, 1)


def partner(forks: Forks) -> int:
    """How many forks make an octave, or half the bank if that is less."""
    octaves = np.log2(forks.high_hz / forks.low_hz)
    return max(round((forks.count - 1) / max(float(octaves), 2)), 1)


def read_frames(reader: Reader, recording: Recording, settings: IblSettings, wanted: Ints) -> list[Frames]:
    """The `wanted` frames, which rise, of each channel. Past either end of the recording the end frame is repeated."""
    bank, ticks = settings.bank(recording.header.rate_hz), settings.ticks
    inside, rows = np.unique(np.clip(wanted, 0, count_frames(recording, settings) - 1), return_inverse=True)
    n_ticks, step, parts = (
        bank.n_frames(recording.header.n_samples),
        max(_CELLS_AT_ONCE // ticks // settings.bands, 1),
        [],
    )
    for run in np.split(inside, np.flatnonzero(np.diff(inside) > 1) + 1):
        for start in range(run[0], run[-1] + 1, step):
            stop = min(start + step, run[-1] + 1)
            channels = reader.levels(recording, bank, start * ticks, min(int(stop) * ticks, n_ticks))
            parts.append([_measure(levels.decibels(), settings) for levels in channels])
    return [Frames.joined(channel).take(rows) for channel in zip(*parts, strict=True)]


def _measure(ticks_db: Floats, settings: IblSettings) -> Frames:
    n_forks, n_missing = ticks_db.shape[1], -len(ticks_db) % settings.ticks
    whole = np.pad(ticks_db, ((0, n_missing), (0, 0)), mode="symmetric") if n_missing else ticks_db
    cells = whole.reshape(-1, settings.ticks, n_forks)
    level_db = 20 * np.log10(np.exp(cells * np.float32(np.log(10) / 20)).mean(axis=1))
    flutter = _flutter(cells, partner(settings.forks)) if settings.ticks >= FEWEST_TICKS else cells[:, :0]
    measures = level_db, flutter, cells.reshape(len(cells), min(_PARTS, settings.ticks), -1, n_forks).mean(axis=2)
    if n_absent := settings.bands - n_forks:
        return Frames(*(np.pad(one, [(0, 0)] * (one.ndim - 1) + [(0, n_absent)]) for one in measures))
    return Frames(*measures)


def _flutter(cells: Floats, step: int) -> Floats:
    """The depth of modulation at each octave of speed, how spiky and how lopsided it is, and how far forks agree."""
    changes, coarser = [], cells
    while coarser.shape[1] >= 4:
        changes.append(np.diff(coarser, axis=1))
        coarser = (coarser[:, ::2] + coarser[:, 1::2]) / 2
    variances = [_mean_product(change, change) + _STEADY_DB2 for change in changes]
    depths = [np.log(variance) for variance in variances]
    spikes = _skew(cells - cells.mean(axis=1, keepdims=True))
    agreements = [_agreement(changes[at], variances[at], step) for at in (0, 2)]
    return np.stack([*depths, spikes, _skew(changes[0]), _skew(changes[1]), *agreements], axis=1)


def _mean_product(first: Floats, second: Floats) -> Floats:
    return np.asarray(np.einsum("ftb,ftb->fb", first, second) / first.shape[1])


def _skew(centred: Floats) -> Floats:
    """Compressed, since one click would else set the feature's range."""
    variance = _mean_product(centred, centred) + _STEADY_DB2
    return np.asarray(np.arcsinh(_mean_product(centred * centred, centred) / variance**1.5))


def _agreement(changes: Floats, variances: Floats, step: int) -> Floats:
    out = np.zeros_like(variances)
    spreads = np.sqrt(variances[:, :-step] * variances[:, step:])
    out[:, :-step] = _mean_product(changes[..., :-step], changes[..., step:]) / spreads
    return out
