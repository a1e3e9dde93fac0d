"""Cutting stretches of recordings into calls: piece by piece, on the pool, and only where the cache lacks them."""

from collections.abc import Iterator, Mapping
from dataclasses import astuple, replace
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from harken.audio.decode import AudioReader
from harken.core.arrays import Ints
from harken.core.errors import UnreadableAudioError
from harken.core.recordings import Header, Recording
from harken.features.adapting import Style
from harken.features.segmenting import CALL, Calls, segment_samples
from harken.jobs.estimates import Estimate
from harken.jobs.remote import edition
from harken.jobs.runner import Pool
from harken.search.batches import content_of
from harken.store.cache import Cache, cache_key
from harken.workflows.hearing import ANY_CHANNEL, Places

PIECE_SAMPLES = 2**22
"""A piece adapts to its own calls: it is 95 s at 44.1 kHz, and 11 s at 384 kHz."""
_MOST_PIECE_VALUES = 2**24
_OVERLAP_SHARE = 1 / 32
_MOST_PIECES = 64
_STORED = np.dtype([("piece", np.int64), ("call", CALL)])


class Piece(NamedTuple):
    """It answers for the calls that reach into `own`, and cuts all of `within`."""

    recording: Recording
    own: tuple[int, int]
    within: tuple[int, int]
    channel: int
    band_hz: tuple[float, float] | None


class Lost(NamedTuple):
    place: int
    own: tuple[int, int]
    reason: str


class Cut(NamedTuple):
    calls: Calls
    owners: Ints
    """For each call, the position of its place."""
    lost: list[Lost]


def cut_places(places: Places, recordings: Mapping[int, Recording], style: Style, *, cache: Cache, pool: Pool) -> Cut:
    """The calls in each place, which is a whole recording or a part of one."""
    owned = [(at, one) for at, row in enumerate(places.tolist()) for one in _pieces(recordings[row[0]], *row[1:])]
    results = _results([piece for _, piece in owned], style, cache, pool)
    parts, owners, lost = list[Calls](), list[int](), list[Lost]()
    for (at, piece), result in zip(owned, results, strict=True):
        if isinstance(result, str):
            lost.append(Lost(at, piece.own, result))
        else:
            is_sequel = bool(owners) and owners[-1] == at
            parts.append(_stitched(parts[-1], result, piece) if is_sequel else result)
            owners.append(at)
    calls = np.frombuffer(b"".join(part.tobytes() for part in parts), CALL)
    is_kept = calls["stop_sample"] > calls["start_sample"]
    return Cut(calls[is_kept], np.repeat(np.array(owners, np.int64), list(map(len, parts)))[is_kept], lost)


def _piece_samples(header: Header) -> int:
    return min(PIECE_SAMPLES, _MOST_PIECE_VALUES // header.n_channels)


def _overlap_samples(header: Header) -> int:
    return int(_piece_samples(header) * _OVERLAP_SHARE)


def _pieces(recording: Recording, channel: int, start: int, stop: int, low_hz: float, high_hz: float) -> list[Piece]:
    count, overlap = max(-((start - stop) // _piece_samples(recording.header)), 1), _overlap_samples(recording.header)
    band_hz = (low_hz, high_hz) if low_hz < high_hz else None
    return [
        Piece(recording, (first, last), (max(first - overlap, start), min(last + overlap, stop)), channel, band_hz)
        for first, last in pairwise(start + (stop - start) * at // count for at in range(count + 1))
    ]


def _stitched(earlier: Calls, later: Calls, piece: Piece) -> Calls:
    """Both pieces saw the calls on their border. Each such call moves to the later one; the earlier copy is emptied."""
    reach = _overlap_samples(piece.recording.header)
    for first in np.flatnonzero(earlier["stop_sample"] > piece.own[0]):
        start, stop = earlier[first]["start_sample"], earlier[first]["stop_sample"]
        shared = np.minimum(later["stop_sample"], stop) - np.maximum(later["start_sample"], start)
        shorter = np.minimum(later["stop_sample"] - later["start_sample"], stop - start)
        if len(twins := np.flatnonzero(2 * shared > np.minimum(shorter, reach))):
            later["start_sample"][twins[0]] = min(later["start_sample"][twins[0]], start)
            earlier["stop_sample"][first] = start
    return later


def _results(pieces: list[Piece], style: Style, cache: Cache, pool: Pool) -> Iterator[Calls | str]:
    """For each piece its calls, or why it could not be read."""
    basis, batches = cache_key(edition(), astuple(style)), list(_batches(pieces))
    keys = [cache_key(basis, [(content_of(one[0]), *one[1:]) for one in batch]) + ".calls" for batch in batches]
    held = [None if found is None else bytes(found) for found in map(cache.get, keys)]
    pending = [batch for batch, entry in zip(batches, held, strict=True) if entry is None]
    estimate = Estimate(len(pending), "Cutting into calls", sum(one.own[1] - one.own[0] for one in pieces) // 100)
    fresh = enumerate(pool.run(partial(_cut_batch, style), pending, title="Segmenting", reads=_paths), 1)
    for key, batch, entry in zip(keys, batches, held, strict=True):
        reasons: dict[int, str] = {}
        if entry is None:
            done, (entry, reasons) = next(fresh)
            estimate.note(done)
            if not reasons:  # A drive or a permission may be back by the next run.
                cache.put(key, entry)
        stored = np.frombuffer(entry, _STORED)
        parts = np.split(stored["call"].copy(), stored["piece"].searchsorted(np.arange(1, len(batch))))
        yield from (reasons.get(at, part) for at, part in enumerate(parts))
    next(fresh, None)  # The pool lets its workers go when it has no more to give.


def _batches(pieces: list[Piece]) -> Iterator[list[Piece]]:
    batch, n_samples = [], 0
    for piece in pieces:
        batch.append(piece)
        n_samples += piece.own[1] - piece.own[0]
        if 2 * n_samples >= PIECE_SAMPLES or len(batch) == _MOST_PIECES:
            yield batch
            batch, n_samples = [], 0
    if batch:
        yield batch


def _paths(batch: list[Piece]) -> list[str]:
    return [str(piece.recording.path) for piece in batch]


def _cut_batch(style: Style, batch: list[Piece]) -> tuple[bytes, dict[int, str]]:
    parts, reasons = [], {}
    for at, piece in enumerate(batch):
        try:
            calls = _cut_piece(piece, style)
        except UnreadableAudioError as error:
            reasons[at] = str(error)
        else:
            stored = np.empty(len(calls), _STORED)
            stored["piece"], stored["call"] = at, calls
            parts.append(stored.tobytes())
    return b"".join(parts), reasons


def _cut_piece(piece: Piece, style: Style) -> Calls:
    header, (start, stop) = piece.recording.header, piece.within
    # A bout may be loud from end to end, so the background is looked for around it.
    context = _overlap_samples(header)
    first = max(min(start, piece.own[0] - context), 0)
    with AudioReader(piece.recording.path, header) as reader:
        samples = reader.read(first, min(max(stop, piece.own[1] + context), header.n_samples))
    samples = samples if piece.channel == ANY_CHANNEL else samples[:, piece.channel]
    style = replace(style, band_hz=style.band_hz or piece.band_hz)
    calls = segment_samples(samples, rate_hz=header.rate_hz, style=style, within=(start - first, stop - first))
    calls["start_sample"] += first
    calls["stop_sample"] += first
    calls["channel"] += max(piece.channel, 0)
    return calls[(calls["stop_sample"] > piece.own[0]) & (calls["start_sample"] < piece.own[1])]
