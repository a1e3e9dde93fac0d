"""The sets of a collection and their sizes, without reading their events."""

import json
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


def has_scores(db: Connection, set_id: int) -> bool:
    """Whether the set is a search's or another tool's hits, as opposed to a person's marks."""
    return db.execute("SELECT 1 FROM members WHERE set_id = ? AND score NOT NULL", [set_id]).fetchone() is not None


def tally(db: Connection, set_id: int, recording_ids: Container[int]) -> Tally:
    """The size of a set within some recordings."""
    rows = db.execute("SELECT DISTINCT recording_id FROM searched WHERE set_id = ?", [set_id])
    covered = [recording_id for (recording_id,) in rows]
    # Asking for all but a few is far quicker than asking for each.
    others = json.dumps([recording_id for recording_id in covered if recording_id not in recording_ids])
    n_rows, n_rejected = db.execute(
        """WITH others AS (SELECT value FROM json_each(?2)) SELECT
        (SELECT count(*) FROM members WHERE set_id = ?1)
        - (SELECT count(*) FROM members WHERE set_id = ?1 AND recording_id IN others),
        (SELECT count(*) FROM members INDEXED BY members_rejected
            WHERE set_id = ?1 AND verdict = 'absent' AND recording_id NOT IN others)
        + (SELECT total((verdicts.verdict = 'absent') - (members.verdict IS 'absent'))
            FROM verdicts CROSS JOIN members INDEXED BY members_by_event USING (event_id, label)
            WHERE set_id = ?1 AND verdicts.verdict IS NOT NULL AND recording_id NOT IN others)""",
        [set_id, others],
    ).fetchone()
    return Tally(n_rows - int(n_rejected), int(n_rejected), sum(map(recording_ids.__contains__, covered)))
