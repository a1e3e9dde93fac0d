"""Raven selection tables."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from harken.core.errors import InputError
from harken.formats.cells import map_cells, one_line
from harken.formats.columns import Columns, key, stand_in_label
from harken.formats.tables import Table

# Raven may round File Offset to milliseconds while Begin Time keeps nine places.
_OFFSET_ROUNDING_S = 0.00051
_BOOKKEEPING = ("selection", "view", "beginpath", "beginfile", "endpath", "endfile")
_NOT_A_LABEL = re.compile(r"begin|end|delta|note|comment|remark")
_QUOTED_BY_EXCEL = re.compile(r'"(?=.*[,;"].*")((?:[^"]|"")*)"')


def is_raven(header: Sequence[str]) -> bool:
    keys = set(map(key, header))
    return "begintimes" in keys and bool(keys & {"selection", "view", "fileoffsets"})


def raven_columns(columns: Columns) -> Columns:
    """One row per selection and channel, with Raven's file column and the label's found."""
    table, names = columns.table, dict(columns.names)
    own = {key(name): name for name in table.cells.columns if key(name) in _BOOKKEEPING}
    files = [own[name] for name in ("beginpath", "beginfile") if name in own and table.text(own[name]).any()]
    if files:
        names["file"] = files[0]
    if label := names.get("label") or stand_in_label(table) or _only_annotation(table, names | own):
        names["label"] = label
    cells = _one_view(table, own, names).drop(columns=[name for name in own.values() if name not in names.values()])
    if "label" in names:
        cells[names["label"]] = map_cells(cells[names["label"]], _unquote)
    return Columns(replace(table, cells=cells), names)


def raven_numbers(columns: Columns) -> dict[str, NDArray[np.float64]]:
    """`Columns.numbers`, with times counted within each file and channels from 0."""
    table, names, numbers = columns.table, columns.names, columns.numbers()
    begin_s, offset_s = numbers["start_s"], numbers["file_offset_s"]
    moved = np.abs(begin_s - offset_s) > _OFFSET_ROUNDING_S
    if "file" in names:
        files = table.text(names["file"])
        advice = "Its times may run on across files. In Raven, add the measurement File Offset (s) and save again."
        n_files = files.where(files != "").groupby(table.parts).transform("nunique")
        table.refuse(np.isnan(offset_s) & ~np.isnan(begin_s) & (n_files > 1), names["file"], advice)
    elif moved.any():
        advice = "The table spans several files. In Raven, add the measurement Begin File and save again."
        table.refuse(moved, names["file_offset_s"], advice)
    if "channel" in names:
        table.refuse(numbers["channel"] < 1, names["channel"], "Raven counts channels from 1.")
    return numbers | {
        "start_s": np.where(moved, offset_s, begin_s),
        "end_s": np.where(moved, np.round(offset_s + (numbers["end_s"] - begin_s), 9), numbers["end_s"]),
        "channel": numbers["channel"] - 1,
    }


def write_raven(events: pd.DataFrame, path: Path, *, durations_s: Mapping[str, float]) -> None:
    """Times run end to end through all the recordings, as when Raven opens them as one sequence."""
    # A recording without audio counts as lasting until its last event.
    lengths_s = pd.Series(durations_s, dtype=float).fillna(events.groupby("file")["end_s"].max()).fillna(0)
    file_starts_s = lengths_s.cumsum().shift(fill_value=0)
    shift_s = events["file"].map(file_starts_s).astype(float)
    seconds, labels = "{:.9f}".format, map_cells(events["label"], _quote)
    selections: dict[str, pd.Series[Any]] = {
        "Selection": pd.Series(range(1, len(events) + 1), index=events.index),
        "View": pd.Series("Spectrogram 1", index=events.index),
        "Channel": events["channel"].astype("Int64").fillna(0) + 1,
        "Begin Time (s)": (events["start_s"] + shift_s).map(seconds),
        "End Time (s)": (events["end_s"] + shift_s).map(seconds),
        "Low Freq (Hz)": events["low_hz"].fillna(0),
        "High Freq (Hz)": events["high_hz"].fillna(0),
        "Begin File": map_cells(events["file"], lambda name: PurePosixPath(name).name),
        "Begin Path": events["file"],
        "File Offset (s)": events["start_s"].map(seconds),
        # Beside an empty Annotation column, a reader would look for the label among the fields.
        "Annotation" if labels.any() else "Label": labels,
    }
    fields = events.drop(columns=["file", "start_s", "end_s", "label", "low_hz", "high_hz", "channel"])
    written = {"label", *map(key, selections)}
    selections |= {name: fields[name] for name in fields.columns if key(name) not in written}
    cells = [map_cells(column, one_line).tolist() for column in selections.values()]
    with path.open("w", encoding="utf-8", errors="replace", newline="\n") as file:
        file.write("\t".join(map(one_line, selections)) + "\n")
        file.writelines("\t".join(row) + "\n" for row in zip(*cells, strict=True))


def _one_view(table: Table, own: Mapping[str, str], names: Mapping[str, str]) -> pd.DataFrame:
    """A selection stands once per view. The spectrogram's row is kept, as it has the band."""
    if "selection" not in own or table.cells[own["selection"]].is_unique:
        return table.cells
    cells = table.cells.assign(**{"": table.parts})  # Each file numbers its own selections.
    if "view" in own:
        is_other_view = ~table.text(own["view"]).str.lower().str.startswith("spectrogram").to_numpy(bool)
        cells = cells.iloc[np.argsort(is_other_view, kind="stable")]
    same = [names[role] for role in ("file", "channel", "start_s", "end_s", "label") if role in names]
    return cells.drop_duplicates(["", own["selection"], *same]).drop(columns="").sort_index()


def _only_annotation(table: Table, names: Mapping[str, str]) -> str | None:
    """Users name the label's column as they like. Raven's measurements end in a unit, so it is the one left over."""
    left = [
        name
        for name in table.cells.columns
        if name not in names.values() and not name.endswith(")") and not _NOT_A_LABEL.match(key(name))
    ]
    filled = [name for name in left if table.text(name).any()]
    if len(filled) > 1:
        raise InputError(f"{table.source}: any of {', '.join(filled)} could hold the label. Rename that column Label.")
    return filled[0] if filled else None


def _quote(label: object) -> object:
    """Raven has no quoting, but Excel and pandas would take a leading mark for it and swallow the next rows."""
    text = one_line(label)
    return '"' + text.replace('"', '""') + '"' if text.startswith('"') else label


def _unquote(cell: object) -> object:
    quoted = _QUOTED_BY_EXCEL.fullmatch(str(cell))
    return quoted[1].replace('""', '"') if quoted else cell
