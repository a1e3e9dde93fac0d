"""What people say of events, as revisions that are only ever added."""

import json
from collections.abc import Sequence
from itertools import repeat
from typing import Any

import pandas as pd

from harken.store.collection import Collection
from harken.store.events import PLACE_COLUMNS, add_events, event_id


def append_verdicts(collection: Collection, verdicts: pd.DataFrame, *, author: str) -> None:
    """Store a person's verdicts: rows of a place, a `label` and a `verdict` (present, absent or unsure).

    An empty verdict takes back the one before it.
    """
    with collection.writing() as db:
        numbers = add_events(db, verdicts)
        db.executemany(
            "INSERT INTO labels (event_id, key, value, verdict, author) VALUES (?, 'label', ?, nullif(?, ''), ?)",
            zip(numbers, verdicts["label"].tolist(), verdicts["verdict"].tolist(), repeat(author)),
        )


def current_verdicts(collection: Collection, labels: Sequence[str]) -> pd.DataFrame:
    """The latest word of any person on each event and label: event_id, the place, label, verdict and author."""
    with collection.reading() as db:
        rows = db.execute(
            f"""SELECT event_id, {", ".join(PLACE_COLUMNS)}, label, verdict, author
            FROM verdicts JOIN events ON events.id = event_id
            WHERE verdict IS NOT NULL AND start_sample IS NOT NULL AND label IN (SELECT value FROM json_each(?))
            ORDER BY event_id, label""",
            [json.dumps(list(labels), ensure_ascii=False)],
        ).fetchall()
    return _as_table(rows)


def stored_examples(collection: Collection, labels: Sequence[str]) -> pd.DataFrame:
    """What people have marked with those labels: imported events with no score, searches' examples, accepted hits."""
    with collection.reading() as db:
        rows = db.execute(
            f"""SELECT event_id, {", ".join(PLACE_COLUMNS)}, label, 'present', NULL FROM members AS own
            JOIN sets ON sets.id = set_id JOIN runs ON runs.id = run_id
            WHERE label IN (SELECT value FROM json_each(?1)) AND removal_id IS NULL
            AND NOT EXISTS (SELECT 1 FROM labels WHERE event_id = own.event_id AND value = label)
            AND iif(verb = 'import', coalesce(own.verdict = 'present', score IS NULL), score = 1)
            UNION SELECT event_id, {", ".join(PLACE_COLUMNS)}, label, verdict, NULL
            FROM verdicts JOIN events ON events.id = event_id
            WHERE verdict = 'present' AND label IN (SELECT value FROM json_each(?1)) ORDER BY 1""",
            [json.dumps(list(labels), ensure_ascii=False)],
        ).fetchall()
    return _as_table(rows)


def _as_table(rows: Sequence[tuple[Any, ...]]) -> pd.DataFrame:
    table = pd.DataFrame(
        [(event_id(number), *rest) for number, *rest in rows],
        columns=["event_id", *PLACE_COLUMNS, "label", "verdict", "author"],
    )
    whole = dict.fromkeys(["recording_id", "start_sample", "stop_sample"], "int64")
    return table.astype(whole | {"channel": "Int64", "low_hz": "float64", "high_hz": "float64"})
