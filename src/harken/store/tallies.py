"""The sets of a collection and their sizes, without reading their events."""

from collections import Counter
from collections.abc import Container, Sequence
from pathlib import PurePath
from sqlite3 import Connection
from typing import NamedTuple

from harken.core.errors import InputError
from harken.core.words import some


class StoredSet(NamedTuple):
    id: int
    name: str
    verb: str
    created_at: str
    origin: str


class Tally(NamedTuple):
    events: int
    """Those that are not rejected."""
    rejected: int
    recordings: int
    """Those that the set covers, with or without events."""


def stored_sets(db: Connection) -> list[StoredSet]:
    rows = db.execute(
        """SELECT sets.id, name, verb, created_at, origin FROM sets JOIN runs ON runs.id = run_id
        WHERE removal_id IS NULL ORDER BY name"""
    )
    return [StoredSet(*row) for row in rows]


def sets_called(db: Connection, names: Sequence[str]) -> list[StoredSet]:
    """A set also answers to its table's file name, or to the label that it was a search for, if no other does."""
    sets, found = stored_sets(db), []
    for name in names:
        fitting = [one for one in sets if one.name == name] or [
            one for one in sets if one.name == f"{one.verb}:{name}" or PurePath(one.origin).name == name
        ]
        if len(fitting) != 1:
            raise InputError(f"No one set is called {name!r}. The sets are {some((one.name for one in sets), 30)}.")
        found += fitting
    return list(dict.fromkeys(found))


def tally(db: Connection, set_id: int, recording_ids: Container[int]) -> Tally:
    """The size of a set within some recordings."""
    counts = Counter[str]()
    for recording_id, n_rows, n_absent in db.execute(
        """SELECT recording_id, count(*), count(*) FILTER (WHERE verdict = 'absent')
        FROM members WHERE set_id = ? GROUP BY recording_id""",
        [set_id],
    ):
        if recording_id in recording_ids:
            counts["rows"] += n_rows
            counts["rejected"] += n_absent
    for recording_id, change in db.execute(
        """SELECT recording_id, (verdicts.verdict = 'absent') - (members.verdict IS 'absent')
        FROM verdicts CROSS JOIN members INDEXED BY members_by_event USING (event_id, label)
        WHERE set_id = ? AND verdicts.verdict IS NOT NULL""",
        [set_id],
    ):
        counts["rejected"] += change * (recording_id in recording_ids)
    covered = db.execute("SELECT DISTINCT recording_id FROM searched WHERE set_id = ?", [set_id])
    n_covered = sum(recording_id in recording_ids for (recording_id,) in covered)
    return Tally(counts["rows"] - counts["rejected"], counts["rejected"], n_covered)
