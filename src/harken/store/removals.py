"""Taking things out of the collection, by a mark that can be lifted."""

import os
from collections.abc import Iterable
from sqlite3 import Connection
from typing import NamedTuple


class Removal(NamedTuple):
    """How many of each kind one removal holds. `recordings` are those that no file holds."""

    locations: int
    recordings: int
    sets: int
    sheets: int


def remove(
    db: Connection, *, paths: Iterable[str], recording_ids: Iterable[int], set_ids: Iterable[int], sheets: Iterable[str]
) -> Removal:
    removal_id = db.execute("INSERT INTO removals DEFAULT VALUES").lastrowid
    marked = (("path", map(os.fsencode, paths)), ("id", recording_ids), ("id", set_ids), ("source", sheets))
    counts = [
        db.executemany(
            f"UPDATE {table} SET removal_id = ? WHERE {column} = ? AND removal_id IS NULL",
            ((removal_id, key) for key in keys),
        ).rowcount
        for table, (column, keys) in zip(Removal._fields, marked, strict=True)
    ]
    return Removal(*counts)


def undo_removal(db: Connection) -> Removal | None:
    """Bring back what the latest removal that still holds anything took out."""
    marks = " UNION ALL ".join(f"SELECT removal_id FROM {table}" for table in Removal._fields)
    (removal_id,) = db.execute(f"SELECT max(removal_id) FROM ({marks})").fetchone()
    if removal_id is None:
        return None
    lift = "UPDATE {} SET removal_id = NULL WHERE removal_id = ?".format
    return Removal(*(db.execute(lift(table), [removal_id]).rowcount for table in Removal._fields))


def restore_locations(db: Connection, paths: Iterable[str]) -> None:
    db.executemany("UPDATE locations SET removal_id = NULL WHERE path = ?", ([os.fsencode(path)] for path in paths))
