"""Named sets of events, and the runs that made them."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from sqlite3 import Connection

import numpy as np
import pandas as pd

from harken.core.recordings import Recording
from harken.store.collection import Collection
from harken.store.events import add_events, event_id, insert_rows


@dataclass(frozen=True, slots=True)
class Run:
    """What it takes to repeat a piece of work. Inputs and parameters are stored as JSON, paths as text."""

    verb: str
    inputs: Mapping[str, object]
    parameters: Mapping[str, object]
    seed: int
    version: str


def save_set(
    collection: Collection, name: str, hits: pd.DataFrame, *, run: Run, searched: Sequence[Recording]
) -> list[str]:
    """Make `hits` the set called `name`, in place of any earlier one, and return each row's event id.

    `hits` has recording_id, channel, start_sample, stop_sample, low_hz, high_hz, label and score.
    """
    with collection.writing() as db:
        run_id = _add_run(db, run, searched)
        set_id, former = _empty_set(db, name, run_id)
        numbers = add_events(db, hits)
        members = hits[["label", "score"]].assign(set_id=set_id, position=np.arange(len(hits)), event_id=numbers)
        insert_rows(db, "members", members)
        _drop_unused_events(db, former.difference(numbers))
    return [event_id(number) for number in numbers]


def _add_run(db: Connection, run: Run, searched: Sequence[Recording]) -> int:
    inputs, parameters = (json.dumps(dict(values), default=str) for values in (run.inputs, run.parameters))
    run_id = db.execute(
        "INSERT INTO runs (verb, inputs, parameters, seed, version) VALUES (?, ?, ?, ?, ?)",
        [run.verb, inputs, parameters, str(run.seed), run.version],
    ).lastrowid
    assert run_id is not None
    db.executemany(
        "INSERT INTO searched VALUES (?, ?, 0, ?)",
        ((run_id, recording.id, recording.header.n_samples) for recording in searched),
    )
    return run_id


def _empty_set(db: Connection, name: str, run_id: int) -> tuple[int, set[int]]:
    """Hand the set, new or emptied, to this run. Returns its id and the events that it held."""
    db.execute("DELETE FROM searched WHERE run_id = (SELECT run_id FROM sets WHERE name = ?)", [name])
    db.execute(
        """INSERT INTO sets (name, run_id) VALUES (?, ?)
        ON CONFLICT (name) DO UPDATE SET run_id = excluded.run_id, removed_at = NULL""",
        [name, run_id],
    )
    (set_id,) = db.execute("SELECT id FROM sets WHERE name = ?", [name]).fetchone()
    former = {number for (number,) in db.execute("SELECT event_id FROM members WHERE set_id = ?", [set_id])}
    db.execute("DELETE FROM members WHERE set_id = ?", [set_id])
    return set_id, former


def _drop_unused_events(db: Connection, numbers: set[int]) -> None:
    db.execute(
        """DELETE FROM events WHERE id IN (SELECT value FROM json_each(?))
        AND NOT EXISTS (SELECT 1 FROM members WHERE event_id = events.id)
        AND NOT EXISTS (SELECT 1 FROM labels WHERE event_id = events.id)""",
        [json.dumps(sorted(numbers))],
    )
