"""What people say of events, as revisions that are only ever added."""

import json
from collections.abc import Sequence
from itertools import repeat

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
    table = pd.DataFrame(
        [(event_id(number), *rest) for number, *rest in rows],
        columns=["event_id", *PLACE_COLUMNS, "label", "verdict", "author"],
    )
    whole = dict.fromkeys(["recording_id", "start_sample", "stop_sample"], "int64")
    return table.astype(whole | {"channel": "Int64", "low_hz": "float64", "high_hz": "float64"})
