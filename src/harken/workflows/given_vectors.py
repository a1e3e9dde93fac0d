"""Vectors that the user computed: columns of the events, or a file."""

import json
import math
from collections.abc import Mapping
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from harken.catalogue.events import Events
from harken.catalogue.plain import Plain
from harken.core.arrays import Bools, Floats, Ints
from harken.core.errors import InputError
from harken.core.words import counted, some
from harken.encoders.protocol import Facts
from harken.formats.vectors import VECTORS, read_vectors

COLUMNS, FILE = "columns:", "vectors:"
PLACE_ARRAYS = ("file", "start_s", "end_s")
_TOLERANCE_S = 1e-4


def is_given(name: str) -> bool:
    return name.startswith((COLUMNS, FILE))


def vector_files(name: str | None) -> list[Path]:
    """Inputs, which no output may replace."""
    return [Path(name.removeprefix(FILE)).expanduser()] if name and name.startswith(FILE) else []


def given_vectors(events: Events, name: str, is_wanted: Bools, version: str | None) -> tuple[Floats, Facts]:
    """Of the wanted events, in the shape (events, layers, width). `version` is that of a saved model."""
    if name.startswith(COLUMNS):
        return column_vectors(events.take(is_wanted), name, version)
    (path,) = vector_files(name)
    arrays = read_vectors(path)
    values = arrays[VECTORS][_rows(events, is_wanted, arrays, path)]
    layers = tuple(map(str, range(values.shape[1])))
    return values, Facts(f"given {values.shape[1:]}", values.shape[2], (0, math.inf), layers)


def column_vectors(events: Events | Plain, name: str, version: str | None) -> tuple[Floats, Facts]:
    # A model takes them in the order that it learned, however this table has them.
    matched = _columns(events, name.removeprefix(COLUMNS))
    columns = tuple(sorted(matched, key=lambda column: (version or "").find(json.dumps(column))))
    values = np.column_stack([_numbers(events, column) for column in columns])[:, None]
    return values, Facts(json.dumps(columns), len(columns), (0, math.inf), has_mixed_units=True, columns=columns)


def _columns(events: Events | Plain, patterns: str) -> tuple[str, ...]:
    """A wildcard reaches only the user's own columns, so that * does not take in times and labels."""
    own, found = [*events.fields, *(events.catalogue.sheet_fields if isinstance(events, Events) else [])], []
    for pattern in (part.strip().casefold() for part in patterns.split(",")):
        named = [name for name in events.names if name.casefold() == pattern]
        if not (matches := named or [name for name in own if fnmatchcase(name.casefold(), pattern)]):
            raise InputError(
                f"No column matches {pattern!r}. The events have {some(own, 30)}. Their length and band are called "
                "duration_s, low_hz and high_hz."
            )
        found += matches
    return tuple(dict.fromkeys(found))


def _numbers(events: Events | Plain, column: str) -> Floats:
    cells = events.values(column)
    with np.errstate(over="ignore"):
        numbers = pd.to_numeric(pd.Series(cells), errors="coerce").to_numpy(np.float32)
    if len(bad := np.flatnonzero(~np.isfinite(numbers))):
        raise InputError(
            f"The column {column} must hold a number for each event, but has {str(cells[bad[0]])!r} for "
            f"{_called(events, bad[0])}."
        )
    return numbers


def _rows(events: Events, is_wanted: Bools, arrays: Mapping[str, NDArray[Any]], path: Path) -> Ints:
    """By place where the file gives places. Event ids would not do: they differ between collections."""
    n_rows = len(arrays[VECTORS])
    if not arrays.keys() >= set(PLACE_ARRAYS):
        if n_rows not in (len(events), is_wanted.sum()):
            raise InputError(
                f"{path} has {counted(n_rows, 'row')} for {counted(len(events), 'event')}. Give one for each, in the "
                "table's order, or a .npz file that also has the arrays file, start_s and end_s."
            )
        return np.flatnonzero(is_wanted) if n_rows == len(events) else np.arange(n_rows)
    if any(
        arrays[name].shape != (n_rows,) or (name != "file" and arrays[name].dtype.kind not in "fiu")
        for name in PLACE_ARRAYS
    ):
        raise InputError(f"{path}: file must be text, and start_s and end_s numbers, with one for each vector.")
    given = pd.DataFrame({"file": arrays["file"].astype(str), "start_s": arrays["start_s"], "end_s": arrays["end_s"]})
    rows = _matches(events := events.take(is_wanted), given)
    if len(missing := np.flatnonzero(rows < 0)):
        raise InputError(
            f"{path} has no vector for {counted(len(missing), 'event')}, such as {_called(events, missing[0])}."
        )
    return rows


def _matches(events: Events, given: pd.DataFrame) -> Ints:
    """The row at each event's place, or -1. Events that share a place, as on two channels, take its rows in order."""
    from scipy.spatial import KDTree

    codes = pd.factorize(np.concatenate([events.values("file"), given["file"].to_numpy(object)]))[0]
    times_s = np.concatenate([table[["start_s", "end_s"]].to_numpy(float) for table in (events.table, given)])
    points = np.column_stack([codes * 1e3, np.nan_to_num(times_s, nan=-1e3)])
    own, (distinct, members) = points[: len(events)], np.unique(points[len(events) :], axis=0, return_inverse=True)
    gaps_s, places = KDTree(distinct).query(own, p=np.inf)
    counts, turns = np.bincount(members), pd.Series(places).groupby(places).cumcount().to_numpy()
    rows = np.argsort(members, kind="stable")[
        (np.cumsum(counts) - counts)[places] + np.minimum(turns, counts[places] - 1)
    ]
    return np.where(gaps_s <= np.maximum(_TOLERANCE_S, 1 / events.catalogue.clocks.rates_hz[events.rows]), rows, -1)


def _called(events: Events | Plain, at: int) -> str:
    if isinstance(events, Plain):
        return f"event {events.fields.index[at] + 1:,}"
    return f"the one at {events.table['start_s'].iloc[at]:g} s in {events.values('file')[at]}"
