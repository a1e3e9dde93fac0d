"""Events: places in recordings, under ids that depend on nothing but the audio and the place."""

import re
from hashlib import blake2b
from sqlite3 import Connection

import numpy as np
import pandas as pd

from harken.core.arrays import Ints

PLACE_COLUMNS = ["recording_id", "channel", "start_sample", "stop_sample", "low_hz", "high_hz"]
PLACE_TYPES = dict(zip(PLACE_COLUMNS, ["int64", "Int64", "int64", "int64", "float64", "float64"], strict=True))
EVENT_ID = re.compile(r"e[0-9a-f]{16}")
_ROWS_PER_STATEMENT = 500
_ROWS_AT_ONCE = 100_000


def add_events(db: Connection, events: pd.DataFrame) -> list[int]:
    """Store the rows' places (`PLACE_COLUMNS`) where they are new, and return each row's event number."""
    places = numbered_places(db, events)
    insert_rows(db, "events", places.rename(columns={"event_id": "id"}), ending="ON CONFLICT (id) DO NOTHING")
    return places["event_id"].tolist()


def numbered_places(db: Connection, events: pd.DataFrame) -> pd.DataFrame:
    """`PLACE_COLUMNS` as they are stored, and the event's number as `event_id`."""
    places = events[PLACE_COLUMNS].astype("float64")  # Exact for any sample; SQLite stores NaN as NULL.
    parts = [_event_numbers(db, places.iloc[at : at + _ROWS_AT_ONCE]) for at in range(0, len(places), _ROWS_AT_ONCE)]
    return places.assign(event_id=np.concatenate([np.empty(0, np.int64), *parts]))


def event_id(number: int) -> str:
    """The id that tables show. The letter keeps a spreadsheet from reading it as a number."""
    return f"e{number:016x}"


def insert_rows(db: Connection, table: str, rows: pd.DataFrame, *, ending: str = "") -> None:
    """Insert many rows to a statement, which is much faster than `executemany`."""
    columns, marks = [rows[name].to_numpy() for name in rows.columns], f"({', '.join('?' * rows.shape[1])})"
    for start in range(0, len(rows), _ROWS_PER_STATEMENT):
        part = np.array([column[start : start + _ROWS_PER_STATEMENT] for column in columns], dtype=object).T
        db.execute(
            f"INSERT INTO {table} ({', '.join(rows.columns)}) VALUES {', '.join([marks] * len(part))} {ending}",
            part.ravel().tolist(),
        )


def _event_numbers(db: Connection, places: pd.DataFrame) -> Ints:
    # Whole numbers only, so that a band's last decimals do not make another event.
    recording_ids, *columns = np.rint(places.fillna(-1).to_numpy()).astype(np.int64).T.tolist()
    identities = {
        number: db.execute("SELECT identity FROM recordings WHERE id = ?", [number]).fetchone()[0]
        for number in set(recording_ids)
    }
    digests = b"".join(
        blake2b(f"{identities[number]} {channel} {start} {stop} {low} {high}".encode(), digest_size=8).digest()
        for number, channel, start, stop, low, high in zip(recording_ids, *columns, strict=True)
    )
    return np.array(np.frombuffer(digests, ">u8") >> 1, np.int64)
