"""Levels of recordings: from the cached index, which is filled as it is read, or finer ones from the audio."""

import math
from collections.abc import Callable, Iterator
from dataclasses import astuple
from functools import lru_cache, partial
from typing import NamedTuple, Self

from harken.audio.decode import AudioReader
from harken.bands.bank import Bank, Signal
from harken.bands.forks import ForkBank
from harken.core.arrays import Floats
from harken.core.recordings import Recording
from harken.features.levels import Levels, index_bank
from harken.search.batches import content_of
from harken.store.cache import Shelf, cache_key

INDEX_VERSION = 1
_PIECE_FRAMES = 2**13
_FORK_PIECE_S = 32
_PIECES_AT_HAND = 2
_MOST_DECODED_VALUES = 2**23

Index = Callable[[int], Bank | ForkBank]
"""The bank whose levels are kept, for each sample rate."""


class Piece(NamedTuple):
    """Frames of one channel's index: an entry of the cache."""

    key: str
    n_bytes: int
    start_frame: int
    stop_frame: int


def index_pieces(recording: Recording, index: Index = index_bank) -> Iterator[Piece]:
    header, bank = recording.header, index(recording.header.rate_hz)
    n_frames, whole, length = bank.n_frames(header.n_samples), _index_key(recording, bank), _piece_frames(bank)
    for start in range(0, n_frames, length):
        stop = min(start + length, n_frames)
        for key in _piece_keys(whole, start // length, header.n_channels):
            yield Piece(key, Levels.stored_bytes(stop - start, len(bank.centers_hz)), start, stop)


def _piece_frames(bank: Bank | ForkBank) -> int:
    """Forks may have so slow a clock that a piece would take an hour of audio."""
    return _PIECE_FRAMES if isinstance(bank, Bank) else min(_PIECE_FRAMES, math.ceil(_FORK_PIECE_S * bank.clock_hz))


def _index_key(recording: Recording, bank: Bank | ForkBank) -> str:
    bands = len(bank.bands) if isinstance(bank, Bank) else astuple(bank.forks)
    return cache_key(content_of(recording), bands, bank.clock_hz, _piece_frames(bank), INDEX_VERSION)


def _piece_keys(index_key: str, number: int, n_channels: int) -> list[str]:
    """They sort side by side, so a cache that is too small keeps whole recordings."""
    return [f"{index_key}-{number}-{channel}" for channel in range(n_channels)]


class LevelReader:
    """For one thread. It opens the audio only when the cache will not do, and keeps the last file open."""

    def __init__(self, shelf: Shelf, index: Index = index_bank, *, whole_pieces: bool = True) -> None:
        """Without `whole_pieces` it passes the cache by, and decodes no more than it is asked for."""
        self._shelf, self._index, self._whole_pieces = shelf, index, whole_pieces
        self._open: tuple[Recording, AudioReader] | None = None
        # Neighbouring stretches overlap, and every channel is asked for in turn.
        self._piece = lru_cache(_PIECES_AT_HAND)(self._read_piece)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._piece.cache_clear()
        self._close_audio()

    def levels(self, recording: Recording, bank: Bank | ForkBank, start_frame: int, stop_frame: int) -> list[Levels]:
        """Those frames of each channel."""
        if not self._whole_pieces or bank != self._index(recording.header.rate_hz):
            return self._compute(recording, bank, start_frame, stop_frame)
        length = _piece_frames(bank)
        parts = [
            [levels.frames(max(start_frame - first, 0), stop_frame - first) for levels in self._piece(recording, first)]
            for first in range(start_frame - start_frame % length, stop_frame, length)
        ]
        return [Levels.joined(channel) for channel in zip(*parts, strict=True)]

    def compute_index(self, recording: Recording, start_frame: int, stop_frame: int) -> list[Levels]:
        """From the audio, whatever the cache holds."""
        return self._compute(recording, self._index(recording.header.rate_hz), start_frame, stop_frame)

    def _read_piece(self, recording: Recording, first_frame: int) -> list[Levels]:
        header, bank = recording.header, self._index(recording.header.rate_hz)
        keys = _piece_keys(_index_key(recording, bank), first_frame // _piece_frames(bank), header.n_channels)
        entries = [entry for entry in map(self._shelf.get, keys) if entry is not None]
        if len(entries) == len(keys):
            return [Levels.from_bytes(entry) for entry in entries]
        stop_frame = min(first_frame + _piece_frames(bank), bank.n_frames(header.n_samples))
        channels = self.compute_index(recording, first_frame, stop_frame)
        for name, levels in zip(keys, channels, strict=True):
            self._shelf.put(name, levels.to_bytes())
        return channels

    def _compute(self, recording: Recording, bank: Bank | ForkBank, start_frame: int, stop_frame: int) -> list[Levels]:
        header, audio = recording.header, self._audio(recording)
        step = max(int(_MOST_DECODED_VALUES / header.n_channels / header.rate_hz * bank.clock_hz), 1)
        parts = []
        for first in range(start_frame, stop_frame, step):
            # Every channel asks for the same ranges, which are decoded once.
            decoded = lru_cache(None if header.n_channels > 1 else 0)(audio.read)
            signals = [Signal(partial(_channel, decoded, at), header.n_samples) for at in range(header.n_channels)]
            parts.append([Levels.of(bank.power(signal, first, min(first + step, stop_frame))) for signal in signals])
        return [Levels.joined(channel) for channel in zip(*parts, strict=True)]

    def _audio(self, recording: Recording) -> AudioReader:
        if self._open is None or self._open[0] != recording:
            self._close_audio()
            self._open = recording, AudioReader(recording.path, recording.header)
        return self._open[1]

    def _close_audio(self) -> None:
        if self._open is not None:
            self._open[1].close()
            self._open = None


def _channel(read: Callable[[int, int], Floats], channel: int, start_sample: int, stop_sample: int) -> Floats:
    return read(start_sample, stop_sample)[:, channel]
