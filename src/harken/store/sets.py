"""Saving named sets of events, with the runs that made them."""

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import count
from sqlite3 import Connection
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from harken.core.arrays import Ints
from harken.store.events import insert_rows, numbered_places

SEARCHED_COLUMNS = ["recording_id", "label", "start_tick", "stop_tick"]


@dataclass(frozen=True, slots=True)
class Run:
    """What it takes to repeat a piece of work. Inputs and parameters are stored as JSON, paths as text."""

    verb: str
    origin: str
    """What stays the same when the work is repeated: a table's path, or the audio and filter of a search."""
    inputs: Mapping[str, object]
    parameters: Mapping[str, object]
    seed: int
    version: str


class Saved(NamedTuple):
    id: int
    name: str
    event_numbers: Ints


def save_set(db: Connection, family: str, events: pd.DataFrame, *, run: Run, searched: pd.DataFrame) -> Saved:
    """Store a set in place of those of its family that it repeats. It is called `family`, numbered if that is taken.

    `events` has a place, `label` and `score`, and maybe `verdict` and `fields`. `searched` has `SEARCHED_COLUMNS`.
    """
    repeated = _repeated(db, family, run, set(searched["recording_id"].tolist()))
    for table, column in (("members", "set_id"), ("spares", "set_id"), ("searched", "set_id"), ("sets", "id")):
        db.executemany(f"DELETE FROM {table} WHERE {column} = ?", ([set_id] for set_id in repeated))
    taken = {name for (name,) in db.execute("SELECT name FROM sets")}
    free = next(name for n in count(1) if (name := f"{family}-{n}" if n > 1 else family) not in taken)
    name = next(iter(repeated.values()), free)
    (set_id,) = db.execute(
        "INSERT INTO sets (name, family, origin, run_id) VALUES (?, ?, ?, ?) RETURNING id",
        [name, family, run.origin, add_run(db, run)],
    ).fetchone()
    insert_rows(db, "searched", searched[SEARCHED_COLUMNS].assign(set_id=set_id))
    said = {name: events[name].to_numpy() for name in ("label", "score", "verdict", "fields") if name in events}
    members = numbered_places(db, events).assign(set_id=set_id, position=np.arange(len(events)), **said)
    insert_rows(db, "members", members.sort_values("recording_id", kind="stable"))
    return Saved(set_id, name, members["event_id"].to_numpy(np.int64))


def save_spares(db: Connection, saved: Saved, spares: pd.DataFrame) -> None:
    positions = len(saved.event_numbers) + np.arange(len(spares))
    said = {name: spares[name].to_numpy() for name in ("label", "score")}
    insert_rows(db, "spares", numbered_places(db, spares).assign(set_id=saved.id, position=positions, **said))


def _repeated(db: Connection, family: str, run: Run, covered: set[int]) -> dict[int, str]:
    """The names, by id, of the sets that a run makes obsolete. Work on other recordings or tables is never lost."""
    repeated = {}
    for set_id, name, origin, inputs in db.execute(
        """SELECT sets.id, name, origin, inputs FROM sets JOIN runs ON runs.id = run_id
        WHERE family = ? AND verb = ? ORDER BY origin <> ?, name""",
        [family, run.verb, run.origin],
    ).fetchall():
        rows = db.execute(
            """SELECT id, content_key IS NOT NULL FROM recordings
            WHERE id IN (SELECT recording_id FROM searched WHERE set_id = ?)""",
            [set_id],
        ).fetchall()
        earlier, with_audio = {number for number, _ in rows}, {number for number, has_audio in rows if has_audio}
        if origin == run.origin:
            # With nothing in common, another card was put in the same place.
            is_repeated = not with_audio or not with_audio.isdisjoint(covered)
        elif run.verb == "import":
            is_repeated = earlier <= covered and not os.path.exists(origin)  # noqa: PTH110 (never raises)
        else:
            has_same_events = run.inputs.get("sets") in (json.loads(inputs).get("sets"), [name])
            is_repeated = earlier <= covered and has_same_events and not run.parameters.get("where")
        if is_repeated:
            repeated[set_id] = name
    return repeated


def parameters_of_sets(db: Connection, verb: str) -> dict[int, dict[str, Any]]:
    """By id, for the sets that a verb made, with those that are removed and may come back."""
    rows = db.execute("SELECT sets.id, parameters FROM sets JOIN runs ON runs.id = run_id WHERE verb = ?", [verb])
    return {set_id: json.loads(parameters) for set_id, parameters in rows}


def add_run(db: Connection, run: Run) -> int | None:
    inputs, parameters = (json.dumps(dict(values), default=str) for values in (run.inputs, run.parameters))
    return db.execute(
        "INSERT INTO runs (verb, inputs, parameters, seed, version) VALUES (?, ?, ?, ?, ?)",
        [run.verb, inputs, parameters, str(run.seed), run.version],
    ).lastrowid
