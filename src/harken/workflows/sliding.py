"""Sliding an encoder's window over the audio around candidates, on the pool. The vectors are cached in pieces."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np

from harken.audio.decode import AudioReader
from harken.core.arrays import Floats, Ints
from harken.core.errors import InputError, Problem, UnreadableAudioError
from harken.core.recordings import Recording
from harken.core.sounds import Sound
from harken.core.spans import to_sample, to_samples
from harken.core.words import duration
from harken.encoders.protocol import Encoder
from harken.jobs.estimates import Estimate
from harken.jobs.runner import Pool
from harken.search.batches import content_of
from harken.search.ear import COLUMNS, Ear, Heard, condensed, steadied
from harken.search.judge import Hits
from harken.search.tracks import CELLS_PER_WINDOW, Track, cell_keys, cells_of, parts_of
from harken.store.cache import Cache, Shelf, cache_key

R = TypeVar("R")

_SUFFIX, _VERSION = ".windows", 1
_PIECE_S, _PIECES_PER_TASK = 12, 8
_SAMPLE_WINDOWS = 2_000
_EXAMPLE_CELLS = (CELLS_PER_WINDOW, 64)
_STORED = np.float16


class Piece(NamedTuple):
    """Cells of one channel, whose vectors are one entry of the cache."""

    recording: Recording
    channel: int
    first_cell: int
    n_cells: int
    key: str

    @property
    def cell_keys(self) -> Ints:
        cells = np.arange(self.first_cell, self.first_cell + self.n_cells)
        return cell_keys(np.array(self.recording.id), np.array(self.channel), cells)


@dataclass
class Slider:
    encoder: Encoder
    recordings: Mapping[int, Recording]
    cache: Cache
    pool: Pool
    is_steadied: bool
    """Whether windows are blended with their neighbours, which would blur the edges of sounds longer than one."""
    problems: list[Problem] = field(default_factory=list)

    @property
    def cell_s(self) -> float:
        return _cell_s(self.encoder)

    def pieces(self, places: Hits, margin_cells: int = 0) -> list[Piece]:
        """Those that the places touch, in order."""
        size, version, pieces = math.ceil(_PIECE_S / self.cell_s), self.encoder.facts.version, []
        starts, stops = cells_of(places, self.cell_s)
        ids, channels, firsts = parts_of(starts)
        lows, highs = np.maximum(firsts - margin_cells, 0) // size, (firsts + stops - starts + margin_cells - 1) // size
        counts = highs - lows + 1
        steps = np.arange(counts.sum()) - np.repeat(counts.cumsum() - counts, counts)
        wanted = np.unique(np.repeat(cell_keys(ids, channels, lows), counts) + steps)
        for number, channel, at in np.column_stack(parts_of(wanted)).tolist():
            recording = self.recordings[number]
            if (left := math.ceil(recording.header.duration_s / self.cell_s) - at * size) > 0:
                key = cache_key(_VERSION, version, self.cell_s, content_of(recording), channel, at) + _SUFFIX
                pieces.append(Piece(recording, channel, at * size, min(left, size), key))
        return pieces

    def hear(self, places: Hits) -> Heard:
        """For each place that can be read, the mean of the windows that hold it. Of a long one, its middle's."""
        places, times_s = places.copy(), (places["start_s"] + places["end_s"]) / 2
        halves_s = np.clip(places["end_s"] - times_s, *np.multiply(_EXAMPLE_CELLS, self.cell_s / 2))
        places["start_s"], places["end_s"] = np.maximum(times_s - halves_s, 0), times_s + halves_s
        starts, stops = cells_of(places, self.cell_s)
        sums, counts = np.zeros((len(places), self.encoder.facts.width), np.float32), np.zeros(len(places), np.float32)
        for keys, heard in self._run(_as_it_is, self.pieces(places), "Encoding the examples"):
            is_within = (keys >= starts[:, None]) & (keys < stops[:, None])
            rows = np.flatnonzero(is_within.any(axis=1))
            sums[rows] += is_within[rows] @ heard.vectors
            counts += is_within.sum(axis=1)
        means = np.asarray(sums / np.maximum(counts, 1)[:, None], np.float32)
        return Heard(means, places["recording_id"], times_s).take(np.flatnonzero(counts))

    def sample(self, pieces: Sequence[Piece], *, seed: int) -> list[Heard]:
        """Drawn by a hash of the audio, so that neither names nor ids matter."""
        drawn = sorted(pieces, key=lambda piece: cache_key(seed, piece.key))
        count = int(np.searchsorted(np.cumsum([piece.n_cells for piece in drawn]), _SAMPLE_WINDOWS)) + 1
        return [heard for _, heard in self._run(_as_it_is, _by_content(drawn[:count]), "Encoding a sample")]

    def track(self, pieces: Sequence[Piece], ear: Ear) -> Track:
        """Only the ear's few columns come back from the workers."""
        nothing = np.empty(0, np.int64), np.empty((0, len(COLUMNS)), np.float32)
        parts = self._run(ear.listen, _by_content(pieces), "Encoding")
        keys, values = map(np.concatenate, zip(nothing, *parts, strict=True))
        return Track(self.cell_s, np.sort(keys), values[np.argsort(keys)])

    def _run(self, then: Callable[[Heard], R], pieces: Sequence[Piece], title: str) -> Iterator[tuple[Ints, R]]:
        """For each task, the keys of the cells that could be read, and what `then` makes of their vectors."""
        cell_bytes = self.encoder.facts.width * np.dtype(_STORED).itemsize
        sizes = {piece.key: piece.n_cells * cell_bytes for piece in pieces}
        shelf, lacking = self.cache.lend(sizes)
        n_bytes = sum(sizes[key] for key in lacking)
        tasks = [pieces[at : at + _PIECES_PER_TASK] for at in range(0, len(pieces), _PIECES_PER_TASK)]
        estimate = Estimate(len(tasks), f"Encoding {duration(n_bytes / cell_bytes * self.cell_s)} of audio", n_bytes)
        results = self.pool.run(
            partial(_work, self.encoder, shelf, self.is_steadied, then), tasks, title=title, reads=self._files
        )
        for done, (keys, result, problems) in enumerate(results, 1):
            self.problems += problems
            if len(keys):
                yield keys, result
            if n_bytes:
                estimate.note(done)

    def _files(self, task: Sequence[Piece]) -> list[Path]:
        return [*{piece.recording.path for piece in task}, self.cache.folder]


def _cell_s(encoder: Encoder) -> float:
    assert encoder.facts.window_s
    return encoder.facts.window_s / CELLS_PER_WINDOW


def _as_it_is(heard: Heard) -> Heard:
    return heard


def _by_content(pieces: Sequence[Piece]) -> list[Piece]:
    """Sums round differently in another order, and ids differ between collections of the same audio."""
    return sorted(pieces, key=lambda piece: (piece.recording.fingerprint, piece.first_cell, piece.channel))


def _work(
    encoder: Encoder, shelf: Shelf, is_steadied: bool, then: Callable[[Heard], R], pieces: Sequence[Piece]
) -> tuple[Ints, R, list[Problem]]:
    keys, vectors, problems = [np.empty(0, np.int64)], [np.empty((0, encoder.facts.width), np.float32)], []
    for recording, group in groupby(pieces, key=lambda piece: piece.recording):
        own = list(group)
        try:
            vectors += [steadied(one) if is_steadied else one for one in _vectors(encoder, shelf, own)]
            keys += [piece.cell_keys for piece in own]
        except UnreadableAudioError as error:
            problems.append(Problem(recording.name, f"The encoder could not hear part of it. {error}"))
    ids, _, cells = parts_of(joined := np.concatenate(keys))
    return joined, then(Heard(np.concatenate(vectors), ids, (cells + 0.5) * _cell_s(encoder))), problems


def _vectors(encoder: Encoder, shelf: Shelf, pieces: Sequence[Piece]) -> list[Floats]:
    """For pieces of one recording, which is opened only if the cache lacks one."""
    entries = [shelf.get(piece.key) for piece in pieces]
    if lacking := [at for at, entry in enumerate(entries) if entry is None]:
        with AudioReader(pieces[0].recording.path, pieces[0].recording.header) as reader:
            for at in lacking:
                entries[at] = entry = memoryview(_encoded(encoder, reader, pieces[at]).astype(_STORED).tobytes())
                shelf.put(pieces[at].key, entry)
    return [np.frombuffer(held or b"", _STORED).reshape(-1, encoder.facts.width).astype(np.float32) for held in entries]


def _encoded(encoder: Encoder, reader: AudioReader, piece: Piece) -> Floats:
    """Zeros stand in for what lies beyond the recording's ends."""
    cell_s, header = _cell_s(encoder), reader.header
    start = to_sample((piece.first_cell - (CELLS_PER_WINDOW - 1) / 2) * cell_s, rate_hz=header.rate_hz)
    starts_s = np.arange(piece.n_cells) * cell_s
    starts, length = (
        to_samples(starts_s, rate_hz=header.rate_hz),
        max(to_sample(CELLS_PER_WINDOW * cell_s, rate_hz=header.rate_hz), 1),
    )
    stop = start + int(starts[-1]) + length
    samples = reader.read(max(start, 0), min(stop, header.n_samples))[:, piece.channel]
    samples = np.pad(samples, (max(-start, 0), max(stop - header.n_samples, 0)))
    if slide := getattr(encoder, "slide", None):
        values = slide(Sound(samples, header.rate_hz, 0, len(samples)), starts_s)[:, None]
    else:
        values = np.asarray(encoder.encode([Sound(samples, header.rate_hz, at, at + length) for at in starts.tolist()]))
    if values.shape[::2] != (piece.n_cells, encoder.facts.width) or not np.isfinite(values).all():
        raise InputError(f"The encoder gave NaN, infinity or the wrong shape for {piece.recording.name}.")
    return condensed(values)
