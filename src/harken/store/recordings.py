"""Recordings and the files that hold them. Each function works inside a transaction of its caller."""

import os
from dataclasses import dataclass
from sqlite3 import Connection
from typing import Any, NamedTuple

from harken.core.recordings import Header


class Stamp(NamedTuple):
    """What tells that a file is unchanged without opening it."""

    size_bytes: int
    mtime_ns: int


class Audio(NamedTuple):
    """A recording, whatever its locations."""

    id: int
    content_key: str
    header: Header


class Identified(NamedTuple):
    """A recording's id, and its full hash if that was ever taken."""

    id: int
    full_hash: str | None


@dataclass(frozen=True, slots=True)
class Location:
    """A file as it was last seen: it has either `audio` or a `problem`. `name` is None unless it was added."""

    path: str
    name: str | None
    stamp: Stamp | None
    audio: Audio | None
    problem: str | None


_LOCATIONS = """SELECT path, locations.name, size_bytes, mtime_ns, problem,
    id, content_key, rate_hz, n_samples, n_channels, expansion, flaw
    FROM locations LEFT JOIN recordings ON id = recording_id"""


def location_at(db: Connection, path: str) -> Location | None:
    row = db.execute(f"{_LOCATIONS} WHERE path = ?", [os.fsencode(path)]).fetchone()
    return _location(row) if row else None


def locations_of(db: Connection, recording_id: int) -> list[Location]:
    return [_location(row) for row in db.execute(f"{_LOCATIONS} WHERE recording_id = ? ORDER BY path", [recording_id])]


def added_locations(db: Connection) -> list[Location]:
    """The files of the collection, without those that only served as examples."""
    return [_location(row) for row in db.execute(f"{_LOCATIONS} WHERE locations.name IS NOT NULL ORDER BY path")]


def save_location(
    db: Connection, path: str, *, name: str | None, stamp: Stamp | None, recording_id: int | None, problem: str | None
) -> None:
    """Record what is at `path` now. The recording that was there before stays, with its events."""
    db.execute(
        """INSERT INTO locations VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (path) DO UPDATE SET
        name = coalesce(excluded.name, name), size_bytes = excluded.size_bytes, mtime_ns = excluded.mtime_ns,
        recording_id = excluded.recording_id, problem = excluded.problem""",
        [os.fsencode(path), name, *(stamp or (None, None)), recording_id, problem],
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


def add_recording(db: Connection, identity: str, *, name: str, header: Header, full_hash: str | None = None) -> int:
    cursor = db.execute(
        """INSERT INTO recordings
        (identity, name, content_key, full_hash, rate_hz, n_samples, n_channels, expansion, flaw)
        VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)""",
        [identity, name, identity, full_hash, *_header_values(header)],
    )
    assert cursor.lastrowid is not None
    return cursor.lastrowid


def save_full_hash(db: Connection, recording_id: int, full_hash: str) -> None:
    db.execute("UPDATE recordings SET full_hash = ? WHERE id = ?", [full_hash, recording_id])


def renew_content(db: Connection, recording_id: int, *, header: Header, full_hash: str) -> None:
    """Keep a recording and its events, but trust nothing that was cached for it."""
    db.execute(
        """UPDATE recordings SET content_key = ?, full_hash = ?,
        rate_hz = ?, n_samples = ?, n_channels = ?, expansion = ?, flaw = ? WHERE id = ?""",
        [full_hash, full_hash, *_header_values(header), recording_id],
    )


def _header_values(header: Header) -> tuple[int, int, int, float, str | None]:
    return header.rate_hz, header.n_samples, header.n_channels, header.expansion, header.flaw


def _location(row: tuple[Any, ...]) -> Location:
    path, name, size_bytes, mtime_ns, problem, recording_id, content_key, *header = row
    stamp = None if mtime_ns is None else Stamp(size_bytes, mtime_ns)
    audio = None if recording_id is None else Audio(recording_id, content_key, Header(*header))
    return Location(os.fsdecode(path), name, stamp, audio, problem)
