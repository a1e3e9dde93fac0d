"""The event table: any supported annotation file, or a DataFrame, to the same checked columns."""

import re
import unicodedata
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from harken.core.errors import InputError
from harken.formats import audacity, raven, tables
from harken.formats.cells import as_text, map_cells
from harken.formats.columns import Columns, find_columns, names_times, stand_in_label
from harken.formats.tables import Layout, Table

TABLE_SUFFIXES = (".csv", ".tsv", ".txt", *tables.WORKBOOK_SUFFIXES)
ORIGIN_COLUMNS = ["row", "source_table", "file_is_stem"]
"""Where an event was read, as opposed to what it is."""

_LAYOUT = Layout(
    is_header=names_times,
    advice="An event table needs the columns file, start_s and end_s. Raven tables and Audacity labels also work.",
    is_unquoted=raven.is_raven,
)
_TOOL_SUFFIX = re.compile(r"(?:\.Table\.\d+)?\.(?:selections|audacity|labels)$", re.IGNORECASE)
_TOTAL = re.compile(r"(?:(?:grand )?totals?|sum|mean|average):?", re.IGNORECASE)
_VERDICTS = {
    word: verdict
    for verdict, words in {
        "present": "present yes y true 1 positive pos correct confirmed accepted",
        "absent": "absent no n false 0 negative neg wrong incorrect rejected",
        "unsure": "unsure uncertain maybe unknown unk ?",
    }.items()
    for word in words.split()
} | dict.fromkeys(["", "na", "n/a"], "")
_MAX_CHANNEL = 65_535


def read_events(path: Path) -> pd.DataFrame:
    """Read a CSV, TSV, XLSX, Raven or Audacity file, or a folder of them. docs/tables.md describes the columns.

    A table that names no file is about the recording that it is named after. Its rows have `file_is_stem` true,
    and `file` is the table's own name without its extension: `names.NameIndex` finds the recording from that.
    """
    if not path.is_dir():
        return _events(_read_table(path), stem=_stem(Path(path.name)))
    found = [
        file
        for file in sorted(path.rglob("*"))
        if file.suffix.lower() in TABLE_SUFFIXES and not file.name.startswith(("._", "~$")) and not file.is_dir()
    ]
    if not found:
        raise InputError(f"{path} holds no tables ({', '.join(TABLE_SUFFIXES)}).")
    # A search leaves an empty label file for most recordings, and each table read costs milliseconds.
    filled = [file for file in found if file.suffix != ".txt" or not file.exists() or file.stat().st_size] or found[:1]
    parts = [_events(_read_table(file), stem=_stem(file.relative_to(path))) for file in filled]
    events = pd.concat(parts, ignore_index=True)
    return events.fillna({name: "" for name in events.columns if events[name].dtype == object})


def events_from_frame(frame: pd.DataFrame, *, source: str = "The table") -> pd.DataFrame:
    """Check a table given in Python. Rows count from 1, and other fields keep their types."""
    header = [as_text(name) for name in frame.columns]
    if not names_times(header):
        raise InputError(f"{source} has the columns {', '.join(header) or '(none)'}. {_LAYOUT.advice}")
    cells = tables.named_columns(frame, header, source=source).set_axis(range(1, len(frame) + 1))
    if set(ORIGIN_COLUMNS) <= set(header):  # It came from read_events, and its rows are still those of a file.
        origin = {name: cells[name].to_numpy() for name in ORIGIN_COLUMNS}
        return _events(Table(source, cells.drop(columns=ORIGIN_COLUMNS)), stem=None).assign(**origin)
    return _events(Table(source, cells), stem=None)


def _read_table(path: Path) -> Table:
    if path.suffix.lower() in tables.WORKBOOK_SUFFIXES:
        return tables.read_workbook(path, layout=_LAYOUT)
    text = tables.read_text(path)
    if path.suffix.lower() == ".txt" and audacity.is_audacity(text):
        return audacity.parse_audacity(text, source=str(path))
    return tables.parse_text(text, source=str(path), layout=_LAYOUT)


def _stem(table_name: Path) -> str:
    return as_text(_TOOL_SUFFIX.sub("", table_name.with_suffix("").as_posix()))


def _events(table: Table, *, stem: str | None) -> pd.DataFrame:
    """`stem` is None for a table that was not read from a file."""
    columns = find_columns(table)
    if raven.is_raven(list(table.cells.columns)):
        columns = raven.raven_columns(columns)
        numbers = raven.raven_numbers(columns)
    else:
        numbers = columns.numbers()
        columns.names.pop("file_offset_s", None)
    _check_times(columns, numbers)
    table, names = columns.table, columns.names
    label = names.get("label") or stand_in_label(table)
    events = {
        "row": table.cells.index.to_numpy(dtype=int),
        "file": _files(columns, stem),
        "start_s": numbers["start_s"],
        "end_s": numbers["end_s"],
        "label": table.text(label) if label else "",
        **_band(columns, numbers),
        "channel": _channels(columns, numbers["channel"]),
        "score": numbers["score"],
        "verdict": _verdicts(columns),
        "source_table": table.source,
        "file_is_stem": "file" not in names,
    }
    events |= _fields(columns, as_found=stem is None)
    return pd.DataFrame(events, index=table.cells.index).reset_index(drop=True)


def _check_times(columns: Columns, numbers: Mapping[str, NDArray[np.float64]]) -> None:
    table, start, end = columns.table, columns.names["start_s"], columns.names["end_s"]
    for role, name in (("start_s", start), ("end_s", end)):
        table.refuse(np.isnan(numbers[role]), name, "Fill in the time, or delete the row if it is not an event.")
    table.refuse(numbers["start_s"] < 0, start, "Times count from the start of the recording, so from 0.")
    advice = f"The event ends before it starts. Give the time of its end, no less than {start}."
    table.refuse(numbers["end_s"] < numbers["start_s"], end, advice)


def _files(columns: Columns, stem: str | None) -> Any:
    table, name = columns.table, columns.names.get("file")
    if name is None:
        if stem is None:
            raise InputError(f"{table.source} has no column named file. Add one with each event's recording.")
        return stem
    files = map_cells(table.cells[name], lambda cell: as_text(cell).replace("\\", "/"))
    table.refuse(files == "", name, "Name the recording in every row, or delete the row if it is not an event.")
    if len(files) and _TOTAL.fullmatch(files.iloc[-1]):
        raise table.error(len(files) - 1, name, "That is a row of totals, not an event. Delete it.")
    return files


def _band(columns: Columns, numbers: Mapping[str, NDArray[np.float64]]) -> dict[str, NDArray[np.float64]]:
    low_hz, high_hz = numbers["low_hz"], numbers["high_hz"]
    # Tools write 0 for "no upper bound", and a click on a spectrogram gives one frequency, which is no band.
    high_hz = np.where(high_hz == 0, np.nan, high_hz)
    no_band = (low_hz == high_hz) | ((low_hz == 0) & np.isnan(high_hz))
    for role, wrong, advice in (
        ("low_hz", low_hz < 0, "A frequency cannot be negative. Leave the cell empty if it is not known."),
        ("high_hz", high_hz < 0, "A frequency cannot be negative. Leave the cell empty if it is not known."),
        ("high_hz", high_hz < low_hz, "That is below the low frequency. Are the two swapped?"),
    ):
        columns.table.refuse(wrong, columns.names.get(role, role), advice)
    return {"low_hz": np.where(no_band, np.nan, low_hz), "high_hz": np.where(no_band, np.nan, high_hz)}


def _channels(columns: Columns, channels: NDArray[np.float64]) -> Any:
    wrong = (channels < 0) | (channels > _MAX_CHANNEL) | (channels % 1 > 0)
    columns.table.refuse(wrong, columns.names.get("channel", ""), "Channels are whole numbers that count from 0.")
    return pd.Series(channels, index=columns.table.cells.index).astype("Int64")


def _verdicts(columns: Columns) -> Any:
    if (name := columns.names.get("verdict")) is None:
        return ""
    verdicts = map_cells(
        columns.table.text(name), lambda word: _VERDICTS.get(unicodedata.normalize("NFKC", word).lower().rstrip("."))
    )
    columns.table.refuse(verdicts.isna(), name, "Write present, absent or unsure (or yes or no), or leave it empty.")
    return verdicts


def _fields(columns: Columns, *, as_found: bool) -> dict[str, Any]:
    table, roles = columns.table, {name: role for role, name in columns.names.items()}
    renamed = {name: f"{name}_field" for name in ORIGIN_COLUMNS} | roles
    return {
        renamed.get(name, name): table.cells[name] if as_found else table.text(name)
        for name in table.cells.columns
        if roles.get(name, "event_id") == "event_id"
    }
