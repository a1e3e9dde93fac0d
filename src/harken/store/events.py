"""Events: places in recordings, under ids that depend on nothing but the audio and the place."""

import re
from hashlib import blake2b
from sqlite3 import Connection

import numpy as np
import pandas as pd

PLACE_COLUMNS = ["recording_id", "channel", "start_sample", "stop_sample", "low_hz", "high_hz"]
EVENT_ID = re.compile(r"e[0-9a-f]{16}")
_ROWS_PER_STATEMENT = 500


def add_events(db: Connection, events: pd.DataFrame) -> list[int]:
    """Store the rows' places (`PLACE_COLUMNS`) where they are new, and return each row's event number."""
    places = events[PLACE_COLUMNS].astype("float64")  # Exact for any sample; SQLite stores NaN as NULL.
    numbers = _event_numbers(db, places)
    in_key_order = places.assign(id=numbers).sort_values("id", kind="stable")
    insert_rows(db, "events", in_key_order, ending="ON CONFLICT (id) DO NOTHING")
    return numbers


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


def _event_numbers(db: Connection, places: pd.DataFrame) -> list[int]:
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
    numbers: list[int] = (np.frombuffer(digests, ">u8") >> 1).tolist()
    return numbers
