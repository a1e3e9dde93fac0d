"""Running an encoder over events: in batches, on the pool, and only for those that the cache lacks."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from harken.core.arrays import Bools, Floats, Ints
from harken.core.errors import InputError, Problem, UnreadableAudioError
from harken.core.recordings import Recording
from harken.core.words import counted
from harken.encoders.protocol import Encoder
from harken.jobs.estimates import Estimate
from harken.jobs.runner import Pool
from harken.search.batches import content_of
from harken.store.cache import Cache, cache_key
from harken.workflows.hearing import PLACE, Places, read_sounds

MOST_VALUES = 2**31
MOST_EVENT_SAMPLES = 2**25
_ENTRY_SAMPLES = 2**21
"""Events that start in one such stretch of a recording share an entry of the cache."""
_BATCH_SAMPLES, _BATCH_EVENTS, _MODEL_BATCH_EVENTS = 2**21, 1024, 32
_KEY = np.dtype((np.void, PLACE.itemsize))

Batch = list[tuple[Recording, Places]]


class Encoded(NamedTuple):
    values: Floats
    """Of shape (events, layers, width); zeros where the event was not read."""
    is_read: Bools
    problems: list[Problem]


def encode_places(
    places: Places,
    recordings: Mapping[int, Recording],
    encoder: Encoder,
    *,
    cache: Cache,
    pool: Pool,
    is_isolated: bool = False,
) -> Encoded:
    """If `is_isolated`, the encoder hears nothing around the events."""
    facts, context = encoder.facts, 0 if is_isolated else encoder.facts.context
    values = _room_for(len(places), len(facts.layers), facts.width)
    is_read, problems = _usable(places, recordings, facts.longest_s)
    row_type = np.dtype([("place", _KEY), ("vector", np.float32, values.shape[1:])])
    keys, entries = _keys(places), []
    for rows in _by_entry(places, np.flatnonzero(is_read)):
        recording, start = recordings[int(places["recording_id"][rows[0]])], int(places["start_sample"][rows[0]])
        key = cache_key(facts.version, context, content_of(recording), start // _ENTRY_SAMPLES) + ".vectors"
        held = np.frombuffer(cache.get(key) or b"", row_type)
        if len(lacking := _fill(values, rows, keys[rows], held)):
            entries.append((key, recording, lacking))
    batches = list(_batches(entries, places, _MODEL_BATCH_EVENTS if facts.window_s else _BATCH_EVENTS))
    tasks = [[(recording, places[rows]) for _, recording, rows in batch] for batch in batches]
    n_lacking = sum(len(rows) for _, _, rows in entries)
    estimate = Estimate(len(tasks), f"Encoding {counted(n_lacking, 'event')}", n_lacking * row_type.itemsize)
    results = pool.run(partial(_encode, encoder, context), tasks, title="Encoding", reads=_paths)
    for done, (batch, parts) in enumerate(zip(batches, results, strict=True), 1):
        for (key, _, rows), part in zip(batch, parts, strict=True):
            if isinstance(part, Problem):
                is_read[rows] = False
                problems.append(part)
            else:
                values[rows] = part
                new = np.rec.fromarrays([keys[rows], part], dtype=row_type)
                cache.put(key, bytes(cache.get(key) or b"") + new.tobytes())
        estimate.note(done)
    return Encoded(values, is_read, list(dict.fromkeys(problems)))


def _room_for(n_events: int, n_layers: int, width: int) -> Floats:
    if n_events * n_layers * width > MOST_VALUES:
        raise InputError(
            f"This encoder gives {n_layers * width:,} numbers for each of {counted(n_events, 'event')}, and Harken "
            f"holds up to {MOST_VALUES:,}. Take fewer events with --where, or a smaller encoder."
        )
    return np.zeros((n_events, n_layers, width), np.float32)


def _usable(places: Places, recordings: Mapping[int, Recording], longest_s: float) -> tuple[Bools, list[Problem]]:
    ids, lengths = places["recording_id"], places["stop_sample"] - places["start_sample"]
    numbers, members = np.unique(ids, return_inverse=True)
    silent = [number for number in numbers.tolist() if not recordings[number].has_audio]
    rates_hz = np.array([recordings[number].header.rate_hz for number in numbers.tolist()])[members]
    is_too_slow = (lengths / rates_hz > longest_s) & (lengths <= MOST_EVENT_SAMPLES)
    reasons = {
        "it has no audio": np.isin(ids, silent),
        "they have no length": (lengths <= 0) & ~np.isin(ids, silent),
        f"they are longer than {MOST_EVENT_SAMPLES:,} samples. harken segment cuts them up": lengths
        > MOST_EVENT_SAMPLES,
        f"they last over {longest_s:,.0f} s, far longer than the usual one. Run them apart": is_too_slow,
    }
    problems = [
        Problem(recordings[number].name, f"Events were left out: {reason}.")
        for reason, applies in reasons.items()
        for number in np.unique(ids[applies]).tolist()
    ]
    return ~np.any(list(reasons.values()), axis=0), problems


def _keys(places: Places) -> NDArray[np.void]:
    """Each place as bytes, without what differs between collections, or between one NaN and another."""
    plain = places.astype(PLACE)
    plain["recording_id"] = 0
    for name in ("low_hz", "high_hz"):
        plain[name] = np.nan_to_num(plain[name], nan=-1)
    return plain.view(_KEY)


def _by_entry(places: Places, rows: Ints) -> list[Ints]:
    rows = rows[np.lexsort((places["start_sample"][rows], places["recording_id"][rows]))]
    is_new = np.diff(places["recording_id"][rows]) | np.diff(places["start_sample"][rows] // _ENTRY_SAMPLES)
    return np.split(rows, np.flatnonzero(is_new) + 1) if len(rows) else []


def _fill(values: Floats, rows: Ints, keys: NDArray[np.void], held: NDArray[np.void]) -> Ints:
    """Copy what an entry holds. Returns the rows that it lacks."""
    known = {key: at for at, key in enumerate(held["place"].tolist())}
    found = np.array([known.get(key, -1) for key in keys.tolist()])
    values[rows[found >= 0]] = held["vector"][found[found >= 0]]
    return rows[found < 0]


def _batches(
    entries: list[tuple[str, Recording, Ints]], places: Places, most_events: int
) -> Iterator[list[tuple[str, Recording, Ints]]]:
    costs = np.maximum((places["stop_sample"] - places["start_sample"]) / _BATCH_SAMPLES, 1 / most_events)
    batch, load = [], 0.0
    for key, recording, rows in entries:
        whole_batches = np.floor(load + np.cumsum(costs[rows]) - costs[rows])
        for part in np.split(rows, np.flatnonzero(np.diff(whole_batches)) + 1):
            batch.append((key, recording, part))
            if (load := load + costs[part].sum()) >= 1:
                yield batch
                batch, load = [], 0.0
    if batch:
        yield batch


def _paths(batch: Batch) -> list[str]:
    return [str(recording.path) for recording, _ in batch]


def _encode(encoder: Encoder, context: float, batch: Batch) -> list[Floats | Problem]:
    sounds, parts = [], list[slice | Problem]()
    for recording, places in batch:
        try:
            sounds += read_sounds(recording, places, context=context)
            parts.append(slice(len(sounds) - len(places), len(sounds)))
        except UnreadableAudioError as error:
            parts.append(Problem(recording.name, f"Events were left out. {error}"))
    shape = len(sounds), len(encoder.facts.layers), encoder.facts.width
    values = np.asarray(encoder.encode(sounds) if sounds else np.empty(shape), np.float32)
    if values.shape != shape or not np.isfinite(values).all():
        raise InputError(f"The encoder should give finite values of shape {shape}, but gave {_fault(values, shape)}.")
    return [part if isinstance(part, Problem) else values[part] for part in parts]


def _fault(values: Floats, shape: tuple[int, ...]) -> str:
    return "NaN or infinity" if values.shape == shape else f"the shape {values.shape}"
