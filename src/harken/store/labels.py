"""What people say of events, as revisions that are only ever added."""

import json
from collections.abc import Sequence
from typing import Any

import pandas as pd

from harken.store.collection import Collection
from harken.store.events import PLACE_COLUMNS, PLACE_TYPES, add_events, event_id
from harken.store.sets import Run, add_run


def append_verdicts(collection: Collection, verdicts: pd.DataFrame, *, author: str) -> None:
    """Store a person's verdicts: rows of a place, a `label` and a `verdict` (present, absent or unsure).

    An empty verdict takes back the one before it.
    """
    append_labels(collection, verdicts.assign(key="label", value=verdicts["label"]), by=author)


def append_labels(collection: Collection, labels: pd.DataFrame, *, by: str | Run) -> None:
    """Store rows of a place, `key`, `value` and `verdict`. Those of a run have no author, so they are no person's."""
    with collection.writing() as db:
        source = (None, add_run(db, by)) if isinstance(by, Run) else (by, None)
        rows = zip(
            add_events(db, labels), *(labels[name].tolist() for name in ("key", "value", "verdict")), strict=True
        )
        db.executemany(
            "INSERT INTO labels (event_id, key, value, verdict, author, run_id) VALUES (?, ?, ?, nullif(?, ''), ?, ?)",
            (row + source for row in rows),
        )


def revisions(collection: Collection, keys: Sequence[str], *, of_people: bool) -> pd.DataFrame:
    """All that people, or else models, have said under those keys, oldest first, with what was taken back.

    The columns are the place, `key`, `value`, `verdict` ("" takes back) and `author` ("" for a model).
    """
    with collection.reading() as db:
        rows = db.execute(
            f"""SELECT {", ".join(PLACE_COLUMNS)}, key, value, coalesce(verdict, ''), coalesce(author, '')
            FROM labels JOIN events ON events.id = event_id
            WHERE key IN (SELECT value FROM json_each(?)) AND (author IS NOT NULL) = ? AND start_sample IS NOT NULL
            ORDER BY labels.id""",
            [json.dumps(list(keys)), of_people],
        ).fetchall()
    return pd.DataFrame(rows, columns=[*PLACE_COLUMNS, "key", "value", "verdict", "author"]).astype(PLACE_TYPES)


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
            AND NOT EXISTS (SELECT 1 FROM labels WHERE event_id = own.event_id AND key = 'label' AND value = label)
            AND iif(verb = 'import', coalesce(own.verdict = 'present', score IS NULL), verb = 'find' AND score = 1)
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
    return table.astype(PLACE_TYPES)
