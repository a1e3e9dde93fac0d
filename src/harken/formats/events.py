"""The event table: any supported annotation file, a folder of them, or a DataFrame, to the same checked columns."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from harken.formats import birdnet, raven, sources, tables
from harken.formats.checks import ORIGIN_COLUMNS, check_events
from harken.formats.columns import is_birdnet, names_file
from harken.formats.names import NameIndex
from harken.formats.sources import TABLE_SUFFIXES
from harken.formats.tables import Grid

__all__ = ["ORIGIN_COLUMNS", "TABLE_SUFFIXES", "Annotations", "events_from_frame", "read_annotations", "read_events"]

_CHECKED: dict[str, Any] = {"row": "int64", "source_table": object, "file": object, "file_is_stem": bool}


@dataclass(frozen=True, slots=True)
class Annotations:
    events: pd.DataFrame
    checked: pd.DataFrame
    """`row`, `source_table`, `file` and `file_is_stem` of recordings that were looked at without an event."""
    is_per_recording: bool
    """Whether this is a folder of tables, or a table that belongs to one recording."""


def read_annotations(path: Path) -> Annotations:
    """Read a file in any supported format, or a folder of them. docs/tables.md describes the columns.

    A table that names no file is about the recording that it is named after. Its rows have `file_is_stem` true,
    and `file` is the table's own name without its extension: `names.NameIndex` finds the recording from that.
    """
    if path.is_dir():
        return Annotations(*_read_all(list(sources.read_folder(path))), is_per_recording=True)
    stem = sources.stem(path.name)
    events, checked = _read_all([(sources.read_file(path), stem)])
    files = {*events["file"].unique(), *checked["file"]}
    return Annotations(events, checked, is_per_recording=len(files) == 1 and bool(NameIndex(files).find(stem)))


def read_events(path: Path) -> pd.DataFrame:
    return read_annotations(path).events


def events_from_frame(frame: pd.DataFrame, *, source: str = "The table") -> pd.DataFrame:
    """Check a table given in Python. Rows count from 1, and other fields keep their types."""
    table = tables.from_frame(frame, source=source, layout=sources.LAYOUT)
    if set(ORIGIN_COLUMNS) <= set(table.cells):  # It came from read_events, and its rows are still those of a file.
        origin = {name: table.cells[name].to_numpy() for name in ORIGIN_COLUMNS}
        return check_events(replace(table, cells=table.cells.drop(columns=ORIGIN_COLUMNS)), stems=None).assign(**origin)
    return check_events(table, stems=None)


def _read_all(found: Sequence[tuple[Grid, str]]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Tables of one kind are checked as one, since the checks cost milliseconds however few the rows."""
    kinds = defaultdict(list)
    for grid, stem in found:
        kinds[grid.kind() if len(found) > 1 else ()].append((grid, stem))
    places = {grid.source: place for place, (grid, _) in enumerate(found)}
    events, checked = (_joined(parts, places) for parts in zip(*map(_read_kind, kinds.values()), strict=True))
    if repeated := birdnet.repeated_tables(events, list(places)):
        events, checked = (
            frame[~frame["source_table"].isin(repeated)].reset_index(drop=True) for frame in (events, checked)
        )
    return events, checked


def _read_kind(found: Sequence[tuple[Grid, str]]) -> tuple[pd.DataFrame, pd.DataFrame]:
    grids, stems = zip(*found, strict=True)
    events, header = check_events(tables.stack(grids), stems=stems), grids[0].header
    # An empty table with a file column speaks of no recording, unless a tool wrote it for one.
    is_for_one = not names_file(header) or raven.is_raven(header) or is_birdnet(header)
    empty = [(1, grid.source, stem, True) for grid, stem in found if is_for_one and not grid.rows]
    if is_birdnet(header):
        is_no_call = events["label"] == birdnet.NO_CALL
        empty += events.loc[is_no_call, list(_CHECKED)].itertuples(index=False, name=None)
        events = events[~is_no_call].reset_index(drop=True)
    return events, pd.DataFrame(empty, columns=list(_CHECKED)).astype(_CHECKED)


def _joined(parts: Sequence[pd.DataFrame], places: dict[str, int]) -> pd.DataFrame:
    """One frame in the order of the files, with "" for a field that a table lacks."""
    filled = [part for part in parts if len(part)] or parts[:1]
    if len(filled) == 1:
        return filled[0]
    names = list(dict.fromkeys(name for part in filled for name in part.columns))
    joined = pd.concat([part.reindex(columns=names, fill_value="") for part in filled], ignore_index=True)
    return joined.sort_values("source_table", key=lambda column: column.map(places), kind="stable", ignore_index=True)
