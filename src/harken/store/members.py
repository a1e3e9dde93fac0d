"""Reading a set back, with people's verdicts and what it covered, and amending its rows."""

import json
from collections.abc import Mapping, Sequence
from sqlite3 import Connection, Cursor
from typing import Any

import numpy as np
import pandas as pd

from harken.store.events import PLACE_COLUMNS, PLACE_TYPES
from harken.store.sets import SEARCHED_COLUMNS

_ROWS_AT_ONCE = 20_000
_MEMBER_TYPES = {
    **dict.fromkeys(["position", "event_number"], "int64"),
    **PLACE_TYPES,
    "score": "float64",
    **dict.fromkeys(["label", "verdict", "fields"], "object"),
}


def read_members(
    db: Connection, set_id: int, recording_ids: Sequence[int], *, with_spares: bool = False
) -> pd.DataFrame:
    """The set's rows in those recordings, in order. `verdict` is a person's latest, else the table's own, else ""."""
    cursor = db.execute(
        f"""SELECT position, event_id, {", ".join(PLACE_COLUMNS)}, score, label,
        coalesce(verdicts.verdict, own.verdict, ''), coalesce(fields, '{{}}')
        FROM {"candidates" if with_spares else "members"} AS own LEFT JOIN verdicts USING (event_id, label)
        WHERE set_id = ? AND recording_id IN (SELECT value FROM json_each(?))""",
        [set_id, json.dumps(list(recording_ids))],
    )
    return _frame(cursor, _MEMBER_TYPES).sort_values("position", ignore_index=True).drop(columns="position")


def own_members(db: Connection, set_id: int) -> pd.DataFrame:
    """All of the set's rows as they are stored, with their `position`."""
    cursor = db.execute(
        f"""SELECT position, event_id, {", ".join(PLACE_COLUMNS)}, score, label, coalesce(verdict, ''), fields
        FROM members WHERE set_id = ?""",
        [set_id],
    )
    return _frame(cursor, _MEMBER_TYPES)


def amend_members(db: Connection, set_id: int, members: pd.DataFrame) -> None:
    """Store the `verdict` and `fields` of rows from `own_members`."""
    columns = [members[name].tolist() for name in ("verdict", "fields", "recording_id", "position")]
    db.executemany(
        "UPDATE members SET verdict = nullif(?, ''), fields = ? WHERE recording_id = ? AND position = ? AND set_id = ?",
        ((*row, set_id) for row in zip(*columns, strict=True)),
    )


def known_events(
    db: Connection, *, event_numbers: Sequence[int] = (), recording_ids: Sequence[int] = ()
) -> pd.DataFrame:
    """The events with those numbers or in those recordings that a set holds or a person has labelled."""
    columns = f"event_id, {', '.join(PLACE_COLUMNS)}, label"
    labelled = "(SELECT * FROM verdicts JOIN events ON id = event_id)"
    # A set's rows are stored by set first, so naming the sets spares reading them all.
    wanted = " UNION ALL ".join(
        f"SELECT {columns} FROM {table} WHERE {condition}"
        for table, condition in (
            ("candidates", "set_id IN (SELECT id FROM sets) AND recording_id IN (SELECT value FROM json_each(?2))"),
            ("candidates", "event_id IN (SELECT value FROM json_each(?1))"),
            (
                labelled,
                "event_id IN (SELECT value FROM json_each(?1)) OR recording_id IN (SELECT value FROM json_each(?2))",
            ),
        )
    )
    cursor = db.execute(
        f"""SELECT DISTINCT {columns}, 1.0 * start_sample / rate_hz, 1.0 * stop_sample / rate_hz
        FROM ({wanted}) JOIN recordings ON recordings.id = recording_id""",
        [json.dumps(list(event_numbers)), json.dumps(list(recording_ids))],
    )
    types = {name: _MEMBER_TYPES[name] for name in ("event_number", *PLACE_COLUMNS, "label")}
    return _frame(cursor, types | dict.fromkeys(["start_s", "end_s"], "float64"))


def read_searched(db: Connection, set_id: int) -> pd.DataFrame:
    cursor = db.execute(f"SELECT {', '.join(SEARCHED_COLUMNS)} FROM searched WHERE set_id = ?", [set_id])
    return _frame(cursor, dict(zip(SEARCHED_COLUMNS, ["int64", "object", "int64", "Int64"], strict=True)))


def _frame(cursor: Cursor, types: Mapping[str, Any]) -> pd.DataFrame:
    """In parts, and with each text held once, since a million rows of Python objects would take a gigabyte."""
    parts = []
    texts: dict[str, str] = {}
    while True:
        rows = cursor.fetchmany(_ROWS_AT_ONCE)
        columns = np.array(rows, object).reshape(-1, len(types)).T
        part = {
            name: pd.Series(list(map(texts.setdefault, cells, cells)), dtype=kind)
            if kind == "object"
            else pd.Series(cells.astype("float64" if kind == "Int64" else kind)).astype(kind)
            for (name, kind), cells in zip(types.items(), columns, strict=True)
        }
        parts.append(pd.DataFrame(part))
        if len(rows) < _ROWS_AT_ONCE:
            return pd.concat(parts, ignore_index=True)
