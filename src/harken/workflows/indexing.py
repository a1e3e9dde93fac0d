"""Levels of recordings: from the cached index, which is filled as it is read, or finer ones from the audio."""

from collections.abc import Callable
from functools import lru_cache, partial
from typing import Self

from harken.audio.decode import AudioReader
from harken.bands.bank import Bank, Signal
from harken.core.arrays import Floats
from harken.core.recordings import Recording
from harken.features.levels import Levels, index_bank
from harken.store.cache import Cache, cache_key

INDEX_VERSION = 1
_PIECE_FRAMES = 2**13
_PIECES_AT_HAND = 2
_MOST_DECODED_VALUES = 2**23


class LevelReader:
    """For one thread. It opens the audio only when the cache will not do, and keeps the last file open."""

    def __init__(self, cache: Cache) -> None:
        self._cache = cache
        self._open: tuple[Recording, AudioReader] | None = None
        # Neighbouring stretches overlap, and every channel is asked for in turn.
        self._piece = lru_cache(_PIECES_AT_HAND)(self._read_piece)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._piece.cache_clear()
        self._close_audio()

    def levels(self, recording: Recording, bank: Bank, start_frame: int, stop_frame: int) -> list[Levels]:
        """Those frames of each channel."""
        if bank != index_bank(recording.header.rate_hz):
            return self._compute(recording, bank, start_frame, stop_frame)
        parts = [
            [levels.frames(max(start_frame - first, 0), stop_frame - first) for levels in self._piece(recording, first)]
            for first in range(start_frame - start_frame % _PIECE_FRAMES, stop_frame, _PIECE_FRAMES)
        ]
        return [Levels.joined(channel) for channel in zip(*parts, strict=True)]

    def _read_piece(self, recording: Recording, first_frame: int) -> list[Levels]:
        header, bank = recording.header, index_bank(recording.header.rate_hz)
        settings = ["index", len(bank.bands), bank.clock_hz, _PIECE_FRAMES]
        key = partial(cache_key, recording.fingerprint, expansion=header.expansion, settings=settings)
        keys = [key(channel=channel, version=INDEX_VERSION, piece=first_frame) for channel in range(header.n_channels)]
        entries = [entry for entry in map(self._cache.get, keys) if entry is not None]
        if len(entries) == len(keys):
            return [Levels.from_bytes(entry) for entry in entries]
        stop_frame = min(first_frame + _PIECE_FRAMES, bank.n_frames(header.n_samples))
        channels = self._compute(recording, bank, first_frame, stop_frame)
        for name, levels in zip(keys, channels, strict=True):
            self._cache.put(name, levels.to_bytes())
        return channels

    def _compute(self, recording: Recording, bank: Bank, start_frame: int, stop_frame: int) -> list[Levels]:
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
