"""Tell which recording each file holds, opening only the files that are new or changed."""

import os
import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from sqlite3 import Connection

from harken.audio.fingerprint import full_hash
from harken.audio.probe import probe_file
from harken.core.errors import UnreadableAudioError
from harken.core.recordings import Header, Metadata
from harken.core.words import printable
from harken.jobs.estimates import Estimate
from harken.jobs.runner import Pool
from harken.store import recordings as store
from harken.store.collection import Collection
from harken.store.recordings import Location, Stamp

_FILES_PER_TASK = 250
_TASKS_PER_COMMIT = 8
_COMMIT_INTERVAL_S = 2
_STORED_BYTES_PER_FILE = 600


@dataclass(frozen=True, slots=True)
class _Readable:
    path: str
    stamp: Stamp
    fingerprint: str
    header: Header
    metadata: Metadata


@dataclass(frozen=True, slots=True)
class _Unreadable:
    path: str
    stamp: Stamp | None
    reason: str


class _FullHashes(dict[str, str]):
    """By path; one that was not taken ahead is taken when it is needed."""

    def __missing__(self, path: str) -> str:
        self[path] = full_hash(Path(path))
        return self[path]


def register_files(
    collection: Collection, names: Mapping[str, str | None], pool: Pool | None = None
) -> dict[str, Location]:
    """What each absolute path holds now. A path that comes with a name is added to the collection under it."""
    pool = pool or Pool(1)
    known = _look_up(collection, list(names))
    changed = [path for path in names if path not in known or not is_unchanged(known[path])]
    for batch in _probed(changed, pool):
        hashes = _hash_ahead(collection, batch, pool)
        with collection.writing() as db:
            for probe in batch:
                _save(db, probe, name=names[probe.path], hashes=hashes)
    known |= _look_up(collection, changed)
    if unnamed := {path: name for path, name in names.items() if name and known[path].name is None}:
        with collection.writing() as db:
            for path, name in unnamed.items():
                store.name_location(db, path, name)
    return known


def is_unchanged(location: Location) -> bool:
    return location.stamp == _stamp(location.path)


def _look_up(collection: Collection, paths: Sequence[str]) -> dict[str, Location]:
    with collection.reading() as db:
        return store.locations_at(db, paths)


def _probed(paths: Sequence[str], pool: Pool) -> Iterator[list[_Readable | _Unreadable]]:
    """Batches to be saved, small enough that a kill loses seconds and another writer waits for less."""
    tasks = [paths[start : start + _FILES_PER_TASK] for start in range(0, len(paths), _FILES_PER_TASK)]
    batch: list[_Readable | _Unreadable] = []
    estimate = Estimate(len(tasks), f"Reading {len(paths):,} new or changed files", len(paths) * _STORED_BYTES_PER_FILE)
    saved_s = time.monotonic()
    for done, probes in enumerate(pool.run(_probe_all, tasks, title="Reading headers"), start=1):
        batch += probes
        if done % _TASKS_PER_COMMIT == 0 or done == len(tasks) or time.monotonic() > saved_s + _COMMIT_INTERVAL_S:
            yield batch
            batch, saved_s = [], time.monotonic()
        estimate.note(done)


def _stamp(path: str) -> Stamp | None:
    try:
        status = os.stat(path)  # noqa: PTH116 (building a Path would take longer than the call)
    except OSError:
        return None
    return Stamp(status.st_size, status.st_mtime_ns)


def _probe_all(paths: Sequence[str]) -> list[_Readable | _Unreadable]:
    return [_probe(path) for path in paths]


def _probe(path: str) -> _Readable | _Unreadable:
    # The stamp is taken first, so that a file that is still being written is looked at again next time.
    stamp = _stamp(path)
    try:
        found = probe_file(path)
    except UnreadableAudioError as error:
        # A permission or a drive can come back with no change of stamp.
        return _Unreadable(path, None if isinstance(error.__cause__, OSError) else stamp, str(error))
    if stamp is None:
        return _Unreadable(path, None, "The file appeared while its folder was being read.")
    return _Readable(path, stamp, *found)


def _hash_ahead(collection: Collection, batch: Sequence[_Readable | _Unreadable], pool: Pool) -> _FullHashes:
    """Take the full hashes that saving the batch will need: in parallel, and before other writers are made to wait."""
    with collection.reading() as db:
        paths = sorted(set(_in_doubt(db, [probe for probe in batch if isinstance(probe, _Readable)])))
    hashes = pool.run(_try_full_hash, paths, title="Comparing copies")
    return _FullHashes({path: digest for path, digest in zip(paths, hashes, strict=True) if digest})


def _in_doubt(db: Connection, probes: Sequence[_Readable]) -> Iterator[str]:
    counts = Counter(probe.fingerprint for probe in probes)
    for probe in probes:
        first = store.recording_with(db, probe.fingerprint)
        earlier = store.locations_of(db, first.id) if first and not first.full_hash else []
        yield from (location.path for location in earlier if location.path != probe.path and is_unchanged(location))
        if counts[probe.fingerprint] > 1 or (first and not any(_is_same_file(old, probe) for old in earlier)):
            yield probe.path


def _try_full_hash(path: str) -> str | None:
    with suppress(UnreadableAudioError):
        return full_hash(Path(path))
    return None


def _save(db: Connection, probe: _Readable | _Unreadable, *, name: str | None, hashes: _FullHashes) -> None:
    if isinstance(probe, _Readable):
        try:
            recording_id = _identify(db, probe, name=name or printable(Path(probe.path).name), hashes=hashes)
        except UnreadableAudioError as error:
            _save(db, _Unreadable(probe.path, None, str(error)), name=name, hashes=hashes)
        else:
            store.save_location(db, probe.path, name=name, stamp=probe.stamp, recording_id=recording_id, problem=None)
    else:
        store.save_location(db, probe.path, name=name, stamp=probe.stamp, recording_id=None, problem=probe.reason)


def _identify(db: Connection, probe: _Readable, *, name: str, hashes: _FullHashes) -> int:
    """The recording that a file holds. A fingerprint samples the file, so a match needs confirming."""
    add = partial(store.add_recording, db, name=name, path=probe.path, header=probe.header, metadata=probe.metadata)
    first = store.recording_with(db, probe.fingerprint)
    if first is None:
        return add(probe.fingerprint)
    first_hash = first.full_hash or _hash_of_only_copy(db, first.id, probe, hashes)
    if first_hash is None or first_hash == hashes[probe.path]:
        return first.id
    identity = f"{probe.fingerprint}-{hashes[probe.path]}"
    if twin := store.recording_with(db, identity):
        return twin.id
    return add(identity, full_hash=hashes[probe.path])


def _hash_of_only_copy(db: Connection, recording_id: int, probe: _Readable, hashes: _FullHashes) -> str | None:
    """Hash the one file that a recording has had so far; or, if `probe` takes that file's place, return None."""
    earlier = next(iter(store.locations_of(db, recording_id)), None)
    if earlier is None or not _is_same_file(earlier, probe):
        if earlier and is_unchanged(earlier):
            with suppress(UnreadableAudioError):
                store.save_full_hash(db, recording_id, hashes[earlier.path])
                return hashes[earlier.path]
        # Nothing is left to compare with. Most likely it was copied or touched, so its labels stay;
        # but it may have been edited between the sampled blocks, so its cache entries do not.
        store.renew_content(
            db, recording_id, header=probe.header, metadata=probe.metadata, full_hash=hashes[probe.path]
        )
    if earlier:
        store.move_location(db, earlier.path, probe.path)
    return None


def _is_same_file(earlier: Location, probe: _Readable) -> bool:
    """Whether the file was only moved, or has just been registered by another command."""
    if earlier.stamp != probe.stamp or Path(earlier.path).name != Path(probe.path).name:
        return False
    return earlier.path == probe.path or not is_unchanged(earlier)
