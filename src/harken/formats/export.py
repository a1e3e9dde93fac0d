"""Writing tables for people and for other tools."""

from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from harken.core.errors import InputError
from harken.core.output import check_output, whole_file
from harken.formats import audacity, raven
from harken.formats.cells import inert, map_cells
from harken.formats.events import ORIGIN_COLUMNS

_TABLE_FORMATS = {".csv": "csv", ".tsv": "tsv", ".xlsx": "xlsx"}
_FORMATS = _TABLE_FORMATS | {".audacity.txt": "audacity", ".labels.txt": "audacity", ".txt": "raven"}
_TIME_DECIMALS = 7  # A twentieth of a sample at 500 kHz.


def output_format(path: Path, format: str | None = None) -> str:
    """One of csv, tsv, xlsx, raven and audacity. `format` says which kind a .txt file is."""
    implied = next((name for ending, name in _FORMATS.items() if path.name.lower().endswith(ending)), None)
    if format is None:
        if implied is None:
            raise InputError(
                f"The extension of {path} names no format. "
                "Use .csv, .tsv, .xlsx, .selections.txt (Raven) or .labels.txt (Audacity)."
            )
        return implied
    wanted = format.lower()
    if wanted not in _FORMATS.values():
        raise InputError(f"{format!r} is not a format. Choose csv, tsv, xlsx, raven or audacity.")
    extension = f".{wanted}" if wanted in _TABLE_FORMATS.values() else ".txt"
    if path.suffix.lower() != extension:
        raise InputError(f"{path} has the wrong extension for the format {wanted}. End its name with {extension}.")
    return wanted


def check_export(path: Path, format: str | None, inputs: Iterable[Path]) -> None:
    """Refuse, before any work is done, an output that `write_events` could not or must not write."""
    inputs = list(inputs)
    check_output(path, inputs)
    if output_format(path, format) == "audacity":
        audacity.check_label_folder(_label_folder(path), inputs)


def write_events(
    events: pd.DataFrame, path: Path, *, format: str | None = None, durations_s: Mapping[str, float]
) -> list[Path]:
    """Write events, and return the files written. `durations_s` has every recording searched, by name, in order."""
    format = output_format(path, format)
    events = events.drop(columns=ORIGIN_COLUMNS, errors="ignore").reset_index(drop=True)
    if format in _TABLE_FORMATS.values():
        write_table(events.round({"start_s": _TIME_DECIMALS, "end_s": _TIME_DECIMALS}), path)
        return [path]
    if unknown := set(events["file"].unique()) - set(durations_s):
        raise InputError(f"{min(unknown)} has events, but is not among the recordings whose durations were given.")
    events = events.assign(**{name: np.nan for name in ("label", "low_hz", "high_hz", "channel") if name not in events})
    if format == "audacity" and "verdict" in events:
        events = events[events["verdict"] != "absent"]  # Labels have no verdict, so these would pass for present.
    if format == "audacity" and len(durations_s) > 1:
        return audacity.write_label_folder(events, _label_folder(path), names=durations_s)
    with whole_file(path) as partial:
        if format == "raven":
            raven.write_raven(events, partial, durations_s=durations_s)
        else:
            audacity.write_labels(events, partial)
    return [path]


def table_format(path: Path) -> str:
    if path.suffix.lower() not in _TABLE_FORMATS:
        raise InputError(f"The extension of {path} names no table format. Use .csv, .tsv or .xlsx.")
    return _TABLE_FORMATS[path.suffix.lower()]


def write_table(frame: pd.DataFrame, path: Path) -> None:
    """Write any table as CSV, TSV or XLSX, by the extension."""
    format = table_format(path)
    with whole_file(path) as partial:
        if format == "xlsx":
            from harken.formats.workbooks import write_workbook

            write_workbook(frame, partial)
        else:
            texts = {name: map_cells(frame[name], inert) for name in frame.columns if frame[name].dtype.kind == "O"}
            safe = frame.assign(**texts).set_axis([inert(name) for name in frame.columns], axis="columns")
            safe.to_csv(
                partial, sep="," if format == "csv" else "\t", index=False, lineterminator="\n", errors="replace"
            )


def _label_folder(path: Path) -> Path:
    """hits.labels.txt gives hits.labels; hits.txt gives hits.labels too, as plain hits may well be the audio."""
    folder = path.with_suffix("")
    return folder if folder.suffix.lower() in (".labels", ".audacity") else path.with_suffix(".labels")
