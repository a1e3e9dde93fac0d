"""What is known about recordings besides their audio: their own metadata, users' sheets and time zones."""

import json
import os
from collections.abc import Iterable, Sequence
from sqlite3 import Connection
from typing import Any, NamedTuple

from harken.store.recordings import under


class Described(NamedTuple):
    """A recording's first path, the user's zone for it, and what its file says."""

    first_path: str
    timezone: str | None
    clock_time: str | None
    clock_source: str | None
    fields: dict[str, str]
    gaps: list[list[int]]


class StoredSheet(NamedTuple):
    source: str
    folders: list[str]
    cells: dict[str, list[Any]]


def descriptions(db: Connection, recording_ids: Sequence[int]) -> list[Described]:
    rows = db.execute(
        """SELECT recordings.path, timezone, clock_time, clock_source, fields, gaps
        FROM json_each(?) AS wanted JOIN recordings ON recordings.id = wanted.value ORDER BY wanted.key""",
        [json.dumps(list(recording_ids))],
    )
    return [
        Described(os.fsdecode(path), zone, time, source, json.loads(fields or "{}"), json.loads(gaps) if gaps else [])
        for path, zone, time, source, fields, gaps in rows
    ]


def save_sheet(db: Connection, sheet: StoredSheet) -> None:
    """In place of an earlier one from the same source, and as the newest."""
    db.execute(
        "INSERT OR REPLACE INTO sheets (source, folders, cells) VALUES (?, ?, ?)",
        [sheet.source, json.dumps(sheet.folders), json.dumps(sheet.cells)],
    )


def with_earlier_folders(db: Connection, sheet: StoredSheet) -> StoredSheet:
    """One sheet may be given with one card after another."""
    earlier = db.execute("SELECT folders FROM sheets WHERE source = ?", [sheet.source]).fetchone()
    return sheet._replace(folders=sorted({*sheet.folders, *(json.loads(earlier[0]) if earlier else [])}))


def stored_sheets(db: Connection) -> list[StoredSheet]:
    """Oldest first."""
    rows = db.execute("SELECT source, folders, cells FROM sheets WHERE removal_id IS NULL ORDER BY id")
    return [StoredSheet(source, json.loads(folders), json.loads(cells)) for source, folders, cells in rows]


def sheet_sources(db: Connection) -> list[str]:
    return [source for (source,) in db.execute("SELECT source FROM sheets WHERE removal_id IS NULL ORDER BY id")]


def added_folders(db: Connection) -> dict[str, str | None]:
    """The zone of each folder that was named as AUDIO, outer ones first."""
    return {os.fsdecode(path): zone for path, zone in db.execute("SELECT path, timezone FROM folders ORDER BY path")}


def save_folder(db: Connection, folder: str) -> None:
    db.execute("INSERT INTO folders (path) VALUES (?) ON CONFLICT DO NOTHING", [os.fsencode(folder)])


def timezones(db: Connection) -> list[str]:
    return [zone for (zone,) in db.execute("SELECT DISTINCT timezone FROM recordings WHERE timezone > '' ORDER BY 1")]


def save_timezone(db: Connection, zone: str, *, recording_ids: Iterable[int], folders: Iterable[str]) -> None:
    db.execute(
        "UPDATE recordings SET timezone = ? WHERE id IN (SELECT value FROM json_each(?))",
        [zone, json.dumps(list(recording_ids))],
    )
    db.executemany(
        "UPDATE folders SET timezone = ? WHERE path = ? OR (path > ? AND path < ?)",
        [(zone, os.fsencode(folder), *under(folder)) for folder in folders],
    )


def inherit_timezones(db: Connection) -> None:
    """Give each recording that has no zone that of the innermost folder around it that has one."""
    for folder, zone in reversed(added_folders(db).items()):
        if zone is not None:
            db.execute(
                """UPDATE recordings SET timezone = ? WHERE timezone IS NULL
                AND id IN (SELECT recording_id FROM locations WHERE path > ? AND path < ?)""",
                [zone, *under(folder)],
            )
