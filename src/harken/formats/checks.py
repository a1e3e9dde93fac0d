"""A table's cells to checked events, whichever format they came from."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from harken.core.errors import InputError
from harken.formats import birdnet, dcase, raven
from harken.formats.cells import as_text, map_cells
from harken.formats.columns import Columns, find_columns, is_birdnet, key, stand_in_label
from harken.formats.fields import read_fields
from harken.formats.tables import Table

ORIGIN_COLUMNS = ["row", "source_table", "file_is_stem"]
"""Where an event was read, as opposed to what it is."""

_TOTAL = re.compile(r"(?:(?:grand )?totals?|sum|mean|average):?", re.IGNORECASE)
_VERDICTS = {
    word: verdict
    for verdict, words in {
        "present": "present yes y true 1 positive pos correct confirmed accept accepted right",
        "absent": "absent no n false 0 negative neg wrong incorrect reject rejected",
        "unsure": "unsure uncertain maybe unknown unk ?",
    }.items()
    for word in words.split()
} | dict.fromkeys(["", "na", "n/a"], "")
_MAX_CHANNEL = 65_535


def check_events(table: Table, *, stems: Sequence[str] | None) -> pd.DataFrame:
    """`stems` has the recording that each source is named after, and is None for a table that is not from a file."""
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
    classes = (
        []
        if label
        else dcase.class_columns(table, [name for name in table.cells.columns if name not in names.values()])
    )
    events = {
        "row": table.rows,
        "file": _files(columns, stems),
        "start_s": numbers["start_s"],
        "end_s": numbers["end_s"],
        "label": map_cells(table.cells[label], _label) if label else "",
        **_band(columns, numbers),
        "channel": _channels(columns, numbers["channel"]),
        "score": numbers["score"],
        "verdict": _verdicts(columns),
        "source_table": np.array(table.sources, dtype=object)[table.parts],
        "file_is_stem": "file" not in names,
    }
    frame = pd.DataFrame(events | _fields(columns, label, as_found=stems is None), index=table.cells.index)
    return (dcase.by_class(frame, classes) if classes else frame).reset_index(drop=True)


def _label(cell: object) -> str:
    return as_text(cell).replace("\u00a0", " ")  # Names pasted from the web have no-break spaces.


def _check_times(columns: Columns, numbers: Mapping[str, NDArray[np.float64]]) -> None:
    table, start, end = columns.table, columns.names["start_s"], columns.names["end_s"]
    for role, name in (("start_s", start), ("end_s", end)):
        table.refuse(np.isnan(numbers[role]), name, "Fill in the time, or delete the row if it is not an event.")
    table.refuse(numbers["start_s"] < 0, start, "Times count from the start of the recording, so from 0.")
    advice = f"The event ends before it starts. Give the time of its end, no less than {start}."
    table.refuse(numbers["end_s"] < numbers["start_s"], end, advice)


def _files(columns: Columns, stems: Sequence[str] | None) -> Any:
    table, name = columns.table, columns.names.get("file")
    if name is None:
        if stems is None:
            raise InputError(f"{table.source} has no column named file. Add one with each event's recording.")
        return np.array(stems, dtype=object)[table.parts]
    files = map_cells(table.cells[name], lambda cell: as_text(cell).replace("\\", "/"))
    table.refuse(files == "", name, "Name the recording in every row, or delete the row if it is not an event.")
    for last in np.flatnonzero(np.diff(table.parts, append=-1)).tolist():
        if _TOTAL.fullmatch(files.iat[last]):
            raise table.error(last, name, "That is a row of totals, not an event. Delete it.")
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


def _fields(columns: Columns, label: str | None, *, as_found: bool) -> dict[str, Any]:
    table, roles = columns.table, {name: role for role, name in columns.names.items()}
    renamed = {name: f"{name}_field" for name in ORIGIN_COLUMNS} | roles
    names = [name for name in table.cells.columns if roles.get(name, "event_id") == "event_id"]
    if as_found:
        return {renamed.get(name, name): table.cells[name] for name in names}
    if is_birdnet(table.cells.columns):
        names = [name for name in names if name != label]
        renamed |= {name: birdnet.FIELD_NAMES[key(name)] for name in names if key(name) in birdnet.FIELD_NAMES}
    typed = [name for name in names if name in roles or name == label]
    fields = read_fields(table, [name for name in names if name not in typed], mark=columns.proven_mark)
    return {renamed.get(name, name): table.text(name) if name in typed else fields[name] for name in names}
