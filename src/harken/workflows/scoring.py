"""YAMNet's scores for whole recordings: piece by piece, on the pool, and only where the cache lacks them.

Pieces lie on one grid of windows and read on to the end of their last one, so they leave no seams.
"""

import math
import zlib
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from safetensors.numpy import load, save

from harken.audio.decode import AudioReader
from harken.calls.windows import BLOCK_WINDOWS, HOP_FRAMES, UNHEARD, choose_windows
from harken.core.arrays import Bytes, Floats, Ints
from harken.core.errors import UnreadableAudioError
from harken.core.recordings import Header, Recording
from harken.core.sounds import Sound
from harken.core.spans import to_sample
from harken.core.words import duration
from harken.encoders.yamnet import HOP_S, N_CLASSES, WINDOW_S, Yamnet
from harken.jobs.estimates import Estimate
from harken.jobs.runner import Pool
from harken.search.batches import content_of
from harken.store.cache import Cache, cache_key

_VERSION = 3
_MOST_BLOCKS, _MOST_VALUES, _MOST_PIECES = 24, 2**23, 64
_MARGIN_S = 0.04
"""For the resampler to settle. It is a whole number of samples at the usual rates."""
_STEPS, _LOWEST_DB = 256, -140
"""The model's scores are multiples of 1/256, so bytes hold them exactly."""
_BYTES_PER_WINDOW = 100


class Piece(NamedTuple):
    recording: Recording
    first_window: int
    n_windows: int

    @property
    def own(self) -> tuple[int, int]:
        """The samples that it answers for."""
        header, stop = self.recording.header, self.first_window + self.n_windows
        is_last = stop == count_windows(header)
        return self.sample(0), header.n_samples if is_last else self.sample(self.n_windows * HOP_S)

    def follows(self, other: "Piece") -> bool:
        return self.recording.id == other.recording.id and self.first_window == other.first_window + other.n_windows

    def sample(self, time_s: float) -> int:
        header = self.recording.header
        return min(max(to_sample(self.first_window * HOP_S + time_s, rate_hz=header.rate_hz), 0), header.n_samples)


class Scored(NamedTuple):
    scores: Floats
    """A row of classes for each window that the model heard, and then a row of zeros."""
    rows: Ints
    """Channels x windows: the row that stands for each."""
    levels_db: Floats
    """Channels x frames."""


def count_windows(header: Header) -> int:
    return max(math.ceil((header.duration_s - WINDOW_S) / HOP_S - 1e-9), 0) + 1


def pieces_of(recording: Recording) -> list[Piece]:
    header, count = recording.header, count_windows(recording.header)
    n_blocks = int(_MOST_VALUES / (header.n_channels * header.rate_hz * BLOCK_WINDOWS * HOP_S))
    size = BLOCK_WINDOWS * min(max(n_blocks, 1), _MOST_BLOCKS)
    return [Piece(recording, first, min(size, count - first)) for first in range(0, count, size)]


def score_pieces(pieces: Sequence[Piece], model: Yamnet, *, cache: Cache, pool: Pool) -> Iterator[Scored | str]:
    """For each piece its scores for all classes, or why it could not be read."""
    keys = [cache_key(_VERSION, model.digest, content_of(one.recording), *one[1:]) + ".scores" for one in pieces]
    is_held = [cache.get(key) is not None for key in keys]
    lacking = [piece for piece, held in zip(pieces, is_held, strict=True) if not held]
    fresh = _fresh(lacking, model, pool)
    for piece, key, held in zip(pieces, keys, is_held, strict=True):
        # Another command may have evicted an entry since it was seen.
        entry = (cache.get(key) or _score_batch(model, [piece])[0]) if held else next(fresh)
        if not held and isinstance(entry, bytes):
            cache.put(key, entry)
        yield entry if isinstance(entry, str) else _unpacked(entry)
    next(fresh, None)  # The pool lets its workers go when it has no more to give.


def _fresh(pieces: list[Piece], model: Yamnet, pool: Pool) -> Iterator[bytes | str]:
    batches, n_windows = list(_batches(pieces)), sum(one.n_windows for one in pieces)
    n_bytes = _BYTES_PER_WINDOW * sum(one.n_windows * one.recording.header.n_channels for one in pieces)
    estimate = Estimate(len(batches), f"Listening to {duration(n_windows * HOP_S)} of audio", n_bytes)
    for done, entries in enumerate(pool.run(partial(_score_batch, model), batches, title="Listening", reads=_paths), 1):
        estimate.note(done)
        yield from entries


def _batches(pieces: list[Piece]) -> Iterator[list[Piece]]:
    batch, n_windows = [], 0
    for piece in pieces:
        batch.append(piece)
        n_windows += piece.n_windows
        if n_windows >= _MOST_BLOCKS * BLOCK_WINDOWS or len(batch) == _MOST_PIECES:
            yield batch
            batch, n_windows = [], 0
    if batch:
        yield batch


def _paths(batch: list[Piece]) -> list[str]:
    return [str(piece.recording.path) for piece in batch]


def _score_batch(model: Yamnet, batch: list[Piece]) -> list[bytes | str]:
    entries = list[bytes | str]()
    for piece in batch:
        try:
            entries.append(_score_piece(model, piece))
        except UnreadableAudioError as error:
            entries.append(str(error))
    return entries


def _score_piece(model: Yamnet, piece: Piece) -> bytes:
    header, first = piece.recording.header, piece.sample(-_MARGIN_S)
    with AudioReader(piece.recording.path, header) as reader:
        samples = reader.read(first, piece.sample(piece.n_windows * HOP_S + WINDOW_S))
    proxies, levels_db = choose_windows(
        samples[piece.sample(0) - first :], rate_hz=header.rate_hz, n_windows=piece.n_windows
    )
    rows, parts = np.full(proxies.shape, UNHEARD, np.int32), list[Floats]()
    for channel, own in enumerate(proxies):
        heard, rows[channel, own != UNHEARD] = np.unique(own[own != UNHEARD], return_inverse=True)
        rows[channel, own != UNHEARD] += sum(map(len, parts))
        for run in filter(len, np.split(heard, np.flatnonzero(np.diff(heard) > 2) + 1)):
            start, stop = piece.sample(run[0] * HOP_S - _MARGIN_S), piece.sample(run[-1] * HOP_S + WINDOW_S + _MARGIN_S)
            sound = Sound(samples[:, channel], header.rate_hz, start - first, stop - first)
            parts.append(model.raised_scores(sound, (piece.first_window + run) * HOP_S - start / header.rate_hz))
    if piece.own[1] < header.n_samples:
        levels_db = levels_db[:, : piece.n_windows * HOP_FRAMES]
    scores = np.concatenate([*parts, np.zeros((1, N_CLASSES), np.float32)])
    arrays = {"scores": _bytes(scores * _STEPS), "rows": rows, "levels": _bytes(levels_db - _LOWEST_DB)}
    return zlib.compress(save(arrays), 1)  # type: ignore[arg-type]


def _bytes(values: Floats) -> Bytes:
    return np.ascontiguousarray(values.round().clip(0, 255), np.uint8)


def _unpacked(entry: bytes | memoryview) -> Scored:
    arrays = load(zlib.decompress(entry))
    return Scored(arrays["scores"] / np.float32(_STEPS), arrays["rows"], arrays["levels"] + np.float16(_LOWEST_DB))
