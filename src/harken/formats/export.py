"""Writing tables for people and for other tools."""

import csv
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from harken.core.errors import InputError
from harken.core.output import PathName, check_output, check_report, table_format, whole_file
from harken.formats import audacity, birdnet, raven, textgrid
from harken.formats.cells import inert, map_cells
from harken.formats.checks import ORIGIN_COLUMNS
from harken.formats.folders import check_label_folder, write_label_folder

FORMATS = {
    "csv": ".csv",
    "tsv": ".tsv",
    "xlsx": ".xlsx",
    "raven": ".txt",
    "audacity": ".txt",
    "textgrid": ".TextGrid",
    "birdnet": ".csv",
}
"""The formats for events, each with its extension."""

_TABLE_FORMATS = {".csv": "csv", ".tsv": "tsv", ".xlsx": "xlsx"}
_ENDINGS = {
    **dict.fromkeys([".birdnet.csv", ".birdnet.results.csv"], "birdnet"),
    **dict.fromkeys([".audacity.txt", ".labels.txt"], "audacity"),
    **_TABLE_FORMATS,
    ".txt": "raven",
    ".textgrid": "textgrid",
}
_FOLDER_SUFFIXES = {"audacity": ".labels", "textgrid": ".textgrids"}
_ROWS_AT_ONCE = 50_000
TIME_DECIMALS = dict.fromkeys(["start_s", "end_s", "duration_s"], 7)  # A twentieth of a sample at 500 kHz.


def output_format(path: Path, format: str | None = None) -> str:
    """One of `FORMATS`. `format` says which kind a .txt or .csv file is."""
    implied = next((name for ending, name in _ENDINGS.items() if path.name.lower().endswith(ending)), None)
    if format is None:
        if implied is None:
            raise InputError(
                f"The extension of {path} names no format. Use .csv, .tsv, .xlsx, .selections.txt (Raven), "
                ".labels.txt (Audacity), .TextGrid or .BirdNET.results.csv."
            )
        return implied
    wanted = format.lower()
    if wanted not in FORMATS:
        raise InputError(f"{format!r} is not a format. Choose one of {', '.join(FORMATS)}.")
    if path.suffix.lower() != (extension := FORMATS[wanted]).lower():
        raise InputError(f"{path} has the wrong extension for the format {wanted}. End its name with {extension}.")
    return wanted


def check_export(path: Path, format: str | None, inputs: Iterable[Path]) -> None:
    """Refuse, before any work is done, an output that `write_events` could not or must not write."""
    inputs = list(inputs)
    check_output(path, inputs)
    if (format := output_format(path, format)) in _FOLDER_SUFFIXES:
        check_label_folder(_label_folder(path, format), inputs)


def check_event_outputs(
    out: PathName | None, format: str | None, report: PathName | None, inputs: Sequence[Path]
) -> None:
    """For a verb that can write events and a page."""
    if out is None and format is not None:
        raise InputError("A format was given but no file to write. Add --out.")
    if out is not None:
        check_export(Path(out), format, inputs)
    if report is not None:
        check_report(Path(report), inputs)


def write_events(
    events: pd.DataFrame, path: Path, *, format: str | None = None, durations_s: Mapping[str, float]
) -> list[Path]:
    """Write events, and return the files written.

    `durations_s` has every recording searched, by name and in order, with NaN for one that has no audio.
    """
    format = output_format(path, format)
    events = events.drop(columns=ORIGIN_COLUMNS, errors="ignore").reset_index(drop=True)
    if format in ("audacity", "textgrid", "birdnet") and "verdict" in events:
        events = events[events["verdict"] != "absent"]  # These have no verdict, so the rows would pass for present.
    if FORMATS[format] in _TABLE_FORMATS:
        events = events.round(TIME_DECIMALS)
        write_table(birdnet.as_results(events) if format == "birdnet" else events, path)
        return [path]
    if unknown := set(events["file"].unique()) - set(durations_s):
        raise InputError(f"{min(unknown)} has events, but is not among the recordings whose durations were given.")
    events = events.assign(**{name: np.nan for name in ("label", "low_hz", "high_hz", "channel") if name not in events})
    if format in _FOLDER_SUFFIXES:
        return _write_per_recording(events, path, format, durations_s or {"": np.nan})
    with whole_file(path) as partial:
        raven.write_raven(events, partial, durations_s=durations_s)
    return [path]


def write_table(frame: pd.DataFrame, path: Path) -> None:
    """Write any table as CSV, TSV or XLSX, by the extension."""
    format = table_format(path)
    with whole_file(path) as partial:
        if format == "xlsx":
            from harken.formats.workbooks import write_workbook

            write_workbook(frame, partial)
        else:
            _write_delimited(frame, partial, separator="," if format == "csv" else "\t")


def inert_rows(frame: pd.DataFrame) -> Iterator[tuple[Any, ...]]:
    """The cells as a delimited table holds them."""
    for start in range(0, len(frame), _ROWS_AT_ONCE):
        columns = (column for _, column in frame.iloc[start : start + _ROWS_AT_ONCE].items())
        cells = [
            (map_cells(column, inert) if column.dtype.kind == "O" else column).to_numpy(object, na_value="").tolist()
            for column in columns
        ]
        yield from zip(*cells, strict=True)


def _write_delimited(frame: pd.DataFrame, path: Path, *, separator: str) -> None:
    with path.open("w", encoding="utf-8", errors="replace", newline="") as file:
        writer = csv.writer(file, delimiter=separator, lineterminator="\n")
        writer.writerow(map(inert, frame.columns))
        writer.writerows(inert_rows(frame))


def _write_per_recording(events: pd.DataFrame, path: Path, format: str, durations_s: Mapping[str, float]) -> list[Path]:
    table = events.reindex(columns=audacity.COLUMNS if format == "audacity" else textgrid.COLUMNS)
    columns = [
        map_cells(table[name], str) if name in ("label", "tier") else table[name].astype(float) for name in table
    ]
    rows: dict[str, list[Any]] = {name: [] for name in durations_s}
    for name, *row in zip(events["file"].tolist(), *(column.tolist() for column in columns), strict=True):
        rows[name].append(row)
    contents = {
        name: audacity.encode_labels(own) if format == "audacity" else textgrid.encode_textgrid(own, durations_s[name])
        for name, own in rows.items()
    }
    if len(contents) > 1:
        return write_label_folder(_label_folder(path, format), contents, suffix=FORMATS[format])
    with whole_file(path) as partial:
        partial.write_bytes(contents.popitem()[1])
    return [path]


def _label_folder(path: Path, format: str) -> Path:
    """hits.labels.txt gives hits.labels; hits.txt gives hits.labels too, as plain hits may well be the audio."""
    folder = path.with_suffix("")
    is_named = format == "audacity" and folder.suffix.lower() in (".labels", ".audacity")
    return folder if is_named else path.with_suffix(_FOLDER_SUFFIXES[format])
