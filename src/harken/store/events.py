"""Events: places in recordings, under ids that depend on nothing but the audio and the place."""

from hashlib import blake2b
from sqlite3 import Connection

import pandas as pd

PLACE_COLUMNS = ["recording_id", "channel", "start_sample", "stop_sample", "low_hz", "high_hz"]


def add_events(db: Connection, events: pd.DataFrame) -> list[int]:
    """Store the rows' places (`PLACE_COLUMNS`) where they are new, and return each row's event number."""
    places = list(zip(*(_sql_values(events[column]) for column in PLACE_COLUMNS), strict=True))
    identities = {
        recording_id: db.execute("SELECT identity FROM recordings WHERE id = ?", [recording_id]).fetchone()[0]
        for recording_id in {place[0] for place in places}
    }
    numbers = [_event_number(identities[place[0]], *place[1:]) for place in places]
    by_number = dict(zip(numbers, places, strict=True))
    db.executemany(
        f"INSERT INTO events (id, {', '.join(PLACE_COLUMNS)}) VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT (id) DO NOTHING",
        ((number, *by_number[number]) for number in sorted(by_number)),  # In key order, pages fill one by one.
    )
    return numbers


def event_id(number: int) -> str:
    """The id that tables show. The letter keeps a spreadsheet from reading it as a number."""
    return f"e{number:016x}"


def _event_number(identity: str, *place: float | None) -> int:
    # Whole numbers only, so that a band's last decimals do not make another event.
    text = " ".join([identity, *["" if value is None else str(round(value)) for value in place]])
    return int.from_bytes(blake2b(text.encode(), digest_size=8).digest()) >> 1


def _sql_values(column: "pd.Series[float]") -> list[float | None]:
    return [None if missing else value for value, missing in zip(column.tolist(), column.isna().tolist(), strict=True)]
