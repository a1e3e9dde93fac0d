"""Recordings and the files that hold them. Each function works inside a transaction of its caller."""

import json
import os
import sys
from collections.abc import Collection, Iterable, Iterator
from sqlite3 import Connection
from typing import Any, NamedTuple

from harken.core.recordings import Header, Metadata

NO_AUDIO_RATE_HZ = 10**9
"""Events in a recording that has no audio are counted in nanoseconds."""

_HEADER_COLUMNS = "rate_hz, n_samples, n_channels, expansion, flaw"
_LOCATIONS = f"""SELECT locations.path, locations.name, size_bytes, mtime_ns, problem, locations.removal_id,
    id, content_key, {_HEADER_COLUMNS} FROM locations LEFT JOIN recordings ON id = recording_id"""
_PATHS_PER_QUERY = 500


class Stamp(NamedTuple):
    """What tells that a file is unchanged without opening it."""

    size_bytes: int
    mtime_ns: int


class Identified(NamedTuple):
    """A recording's id, and its full hash if that was ever taken."""

    id: int
    full_hash: str | None


class Location(NamedTuple):
    """A file as it was last seen: it has either a recording or a `problem`. `name` is None unless it was added.

    One flat tuple, because a command reads hundreds of thousands.
    """

    path: str
    name: str | None
    size_bytes: int | None
    mtime_ns: int | None
    problem: str | None
    removal_id: int | None
    recording_id: int | None
    content_key: str | None
    rate_hz: int
    n_samples: int
    n_channels: int
    expansion: float
    flaw: str | None

    @property
    def stamp(self) -> tuple[int | None, int | None]:
        return self.size_bytes, self.mtime_ns

    @property
    def is_stray(self) -> bool:
        """Whether this stands for a recording that no file holds."""
        return self.recording_id is not None and self.mtime_ns is None

    @property
    def header(self) -> Header:
        return Header(self.rate_hz, self.n_samples, self.n_channels, self.expansion, self.flaw)


def locations_at(db: Connection, paths: Collection[str]) -> dict[str, Location]:
    encoded, found = list(map(os.fsencode, paths)), dict[str, Location]()
    for start in range(0, len(encoded), _PATHS_PER_QUERY):
        part = encoded[start : start + _PATHS_PER_QUERY]
        rows = db.execute(f"{_LOCATIONS} WHERE locations.path IN ({', '.join('?' * len(part))})", part)
        found |= {location.path: location for location in _locations(rows)}
    return found


def locations_of(db: Connection, recording_id: int) -> list[Location]:
    return list(_locations(db.execute(f"{_LOCATIONS} WHERE recording_id = ? ORDER BY 1", [recording_id])))


def added_locations(db: Connection) -> list[Location]:
    """The files of the collection, removed ones too, without those that only served as examples."""
    return list(_locations(db.execute(f"{_LOCATIONS} WHERE locations.name IS NOT NULL ORDER BY 1")))


def added_paths_under(db: Connection, folder: str) -> list[str]:
    rows = db.execute("SELECT path FROM locations WHERE path > ? AND path < ? AND name IS NOT NULL", under(folder))
    return [os.fsdecode(path) for (path,) in rows]


def under(folder: str) -> tuple[bytes, bytes]:
    """Bounds between which lie the paths in a folder."""
    bare = os.fsencode(folder.rstrip(os.sep))
    return bare + os.sep.encode(), bare + bytes([ord(os.sep) + 1])


def stray_recordings(db: Connection) -> list[Location]:
    """Those that a set covers although no added file holds them: they have no audio, or other audio took their path."""
    rows = db.execute(
        """SELECT path, name, NULL, NULL, NULL, removal_id, id, content_key,
        rate_hz, coalesce(n_samples, 0), coalesce(n_channels, 0), coalesce(expansion, 1), NULL FROM recordings
        WHERE NOT EXISTS (SELECT 1 FROM locations WHERE recording_id = id AND locations.name IS NOT NULL)
        AND EXISTS (
            SELECT 1 FROM searched WHERE recording_id = recordings.id
            AND set_id IN (SELECT id FROM sets WHERE removal_id IS NULL)
        ) ORDER BY id"""
    )
    return list(_locations(rows))


def save_location(
    db: Connection, path: str, *, name: str | None, stamp: Stamp | None, recording_id: int | None, problem: str | None
) -> None:
    """Record what is at `path` now. The recording that was there before stays, with its events."""
    key = os.fsencode(path)
    db.execute(
        """UPDATE recordings SET removal_id = (SELECT removal_id FROM locations WHERE path = ?1) WHERE id = (
            SELECT recording_id FROM locations WHERE path = ?1 AND removal_id AND recording_id IS NOT ?2
        )""",
        [key, recording_id],
    )
    db.execute(
        """INSERT INTO locations VALUES (?, ?, ?, ?, ?, ?, NULL) ON CONFLICT (path) DO UPDATE SET
        name = coalesce(excluded.name, name), size_bytes = excluded.size_bytes, mtime_ns = excluded.mtime_ns,
        recording_id = excluded.recording_id, problem = excluded.problem,
        removal_id = iif(recording_id IS excluded.recording_id, removal_id, NULL)""",
        [key, name, *(stamp or (None, None)), recording_id, problem],
    )


def name_location(db: Connection, path: str, name: str) -> None:
    db.execute("UPDATE locations SET name = ? WHERE path = ?", [name, os.fsencode(path)])


def move_location(db: Connection, old_path: str, new_path: str) -> None:
    db.execute(
        "UPDATE OR REPLACE locations SET path = ? WHERE path = ?", [os.fsencode(new_path), os.fsencode(old_path)]
    )


def recording_with(db: Connection, identity: str) -> Identified | None:
    row = db.execute("SELECT id, full_hash FROM recordings WHERE identity = ?", [identity]).fetchone()
    return Identified(*row) if row else None


def add_recording(
    db: Connection,
    identity: str,
    *,
    name: str,
    path: str,
    header: Header,
    metadata: Metadata,
    full_hash: str | None = None,
) -> int:
    cursor = db.execute(
        f"""INSERT INTO recordings (identity, name, path, content_key, full_hash, {_HEADER_COLUMNS},
        clock_time, clock_source, fields, gaps) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)""",
        [identity, name, os.fsencode(path), identity, full_hash, *_audio_values(header, metadata)],
    )
    assert cursor.lastrowid is not None
    return cursor.lastrowid


def recording_without_audio(db: Connection, name: str) -> int:
    """The recording that tables call `name`, which is added if it is new."""
    (recording_id,) = db.execute(
        """INSERT INTO recordings (identity, name, path, rate_hz) VALUES ('no audio: ' || ?1, ?1, ?2, ?3)
        ON CONFLICT (identity) DO UPDATE SET removal_id = NULL RETURNING id""",
        [name, os.fsencode(name), NO_AUDIO_RATE_HZ],
    ).fetchone()
    return int(recording_id)


def save_full_hash(db: Connection, recording_id: int, full_hash: str) -> None:
    db.execute("UPDATE recordings SET full_hash = ? WHERE id = ?", [full_hash, recording_id])


def renew_content(db: Connection, recording_id: int, *, header: Header, metadata: Metadata, full_hash: str) -> None:
    """Keep a recording and its events, but trust nothing that was cached for it."""
    db.execute(
        f"""UPDATE recordings SET (content_key, full_hash, {_HEADER_COLUMNS}, clock_time, clock_source, fields, gaps)
        = (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) WHERE id = ?""",
        [full_hash, full_hash, *_audio_values(header, metadata), recording_id],
    )


def last_recording_id(db: Connection) -> int:
    return int(db.execute("SELECT coalesce(max(id), 0) FROM recordings").fetchone()[0])


def _audio_values(header: Header, metadata: Metadata) -> list[object]:
    clock = metadata.clock
    return [
        *(header.rate_hz, header.n_samples, header.n_channels, header.expansion, header.flaw),
        *((clock.time.isoformat(), clock.source) if clock else (None, None)),
        json.dumps(dict(metadata.fields)) if metadata.fields else None,
        json.dumps(metadata.gaps) if metadata.gaps else None,
    ]


def _locations(rows: Iterable[tuple[Any, ...]]) -> Iterator[Location]:
    encoding, errors = sys.getfilesystemencoding(), sys.getfilesystemencodeerrors()
    return (tuple.__new__(Location, (row[0].decode(encoding, errors), *row[1:])) for row in rows)
