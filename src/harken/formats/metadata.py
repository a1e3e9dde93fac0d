"""The user's own sheet about recordings, to checked text. docs/sheets.md describes the columns."""

import datetime as dt
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from harken.core.errors import InputError
from harken.formats import tables
from harken.formats.cells import as_text, map_cells
from harken.formats.columns import key, words
from harken.formats.dates import ORDERS, DateOrder, parse_zone, usual_order
from harken.formats.fields import holds_dates, read_fields
from harken.formats.periods import is_period_name, read_periods
from harken.formats.quantities import is_missing
from harken.formats.tables import Layout, Table

KEYS = ("file", "folder", "device")
OWN_COLUMNS = ("row", *KEYS, "from", "until", "clock_time", "timezone")
"""The columns of every sheet that was read. The rest are fields."""

# Events, summaries and the table of recordings have columns of these names, which would hide the sheet's.
_TAKEN = (
    *OWN_COLUMNS,
    *("label", "verdict", "score", "start_s", "end_s", "duration_s", "low_hz", "high_hz", "channel", "set"),
    *("event_id", "clock_source", "rate_hz", "path", "events", "unsure", "recordings", "present"),
)

# Of several columns that fit, the one named first is taken, and the others stay fields.
_NAMES = {
    "file": "file filepath filename audiofile audiofilename soundfile path recording audio",
    "folder": "folder foldername folderpath subfolder directory dir card cardid sdcard sdcardid",
    "device": "device deviceid serial serialnumber serialno deviceserial recorderid recorderserial recorder aru aruid",
    "timezone": "timezone tz utcoffset",
}
_ROUNDED_BY_EXCEL = re.compile(r"\d(?:[.,]\d+)?e\+\d+", re.IGNORECASE)


def _is_header(header: Sequence[str]) -> bool:
    return sum(map(bool, header)) > 1 and not _find_names(header).keys().isdisjoint(KEYS)


_LAYOUT = Layout(_is_header, "A sheet needs a column named file, folder or device, and at least one more.")


def read_sheet(sheet: Path | pd.DataFrame, *, date_order: DateOrder | None = None) -> pd.DataFrame:
    """`OWN_COLUMNS` and then the fields, in lower snake_case. All but `row` are text, and "" where empty."""
    if date_order not in (None, *ORDERS):
        raise InputError(f"{date_order!r} is not a date order. Choose day-first or month-first.")
    table = _table(sheet)
    names = _find_names(list(table.cells.columns))
    keys = _keys(table, names)
    zones = _zones(table, names.get("timezone"))
    others = [name for name in table.cells.columns if name not in names.values()]
    order = date_order or _order(table, others)
    periods = read_periods(table, others, keys=keys, zones=zones, order=order)
    fields = read_fields(table, [name for name in others if name not in periods.used], order=order, must_settle=True)
    own = {"row": table.rows, **keys, **periods.columns, "timezone": zones}
    return pd.DataFrame(own | _renamed(fields, table.source), index=table.cells.index).reset_index(drop=True)


def _table(sheet: Path | pd.DataFrame) -> Table:
    if isinstance(sheet, pd.DataFrame):
        return tables.from_frame(sheet, source="The sheet", layout=_LAYOUT)
    return tables.stack([tables.read_grid(sheet, layout=_LAYOUT)])


def _find_names(header: Sequence[str]) -> dict[str, str]:
    by_key = {key(name): name for name in reversed(header)}
    found = {role: [by_key[name] for name in names.split() if name in by_key] for role, names in _NAMES.items()}
    return {role: names[0] for role, names in found.items() if names}


def _keys(table: Table, names: dict[str, str]) -> pd.DataFrame:
    keys = pd.DataFrame("", index=table.cells.index, columns=list(KEYS), dtype=object)
    for role in keys.columns.intersection(list(names)):
        keys[role] = map_cells(table.text(names[role]), lambda text: text.replace("\\", "/").rstrip("/"))
        advice = "A spreadsheet took it for a number and rounded it. Format the column as text and type it again."
        table.refuse(map_cells(keys[role], _ROUNDED_BY_EXCEL.fullmatch).notna(), names[role], advice)
    first = next(names[role] for role in KEYS if role in names)
    table.refuse((keys == "").all(axis="columns"), first, "Name a file, folder or device, or delete the row.")
    return keys


def _zones(table: Table, name: str | None) -> "pd.Series[Any]":
    if name is None:
        return pd.Series("", index=table.cells.index, dtype=object)
    texts = table.text(name)

    def zone(text: str) -> str:
        try:
            return "" if is_missing(text) else str(_zone(text))
        except InputError as error:
            raise table.error(texts.tolist().index(text), name, str(error)) from None

    return map_cells(texts, zone)


def _zone(text: str) -> dt.tzinfo:
    """Spreadsheets drop the plus of +2, and people write half hours as 5.5."""
    if hours := re.fullmatch(r"([-+]?)(\d\d?)(?:[.,](0+|50?|75))?", text):
        text = f"{hours[1] or '+'}{hours[2]}:{round(float('0.' + (hours[3] or '0')) * 60):02}"
    return parse_zone(text)


def _order(table: Table, names: Sequence[str]) -> DateOrder | None:
    distinct = {name: [as_text(cell) for cell in table.cells[name].dropna().unique()] for name in names}
    dated = [texts for name, texts in distinct.items() if is_period_name(name) or holds_dates(name, texts)]
    return usual_order(text for texts in dated for text in texts)


def _renamed(fields: dict[str, Any], source: str) -> dict[str, Any]:
    typed: dict[str, str] = {}
    for name in fields:
        plain = "_".join(words(name)) or "field"
        if (first := typed.setdefault(f"{plain}_field" if plain in _TAKEN else plain, name)) != name:
            raise InputError(f"{source}: both {first!r} and {name!r} would be the field {plain}. Rename one.")
    return {plain: fields[name] for plain, name in typed.items()}
