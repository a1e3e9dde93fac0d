"""A table of events with no times: any columns, and a row for each event."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from harken.core.errors import InputError
from harken.formats import sources, tables
from harken.formats.columns import key, names_times
from harken.formats.dates import DateOrder
from harken.formats.fields import read_fields
from harken.formats.files import NotATableError

ROW = "row"


def is_plain(table: Path | pd.DataFrame) -> bool:
    """Whether it is a single table that gives no start and end."""
    if isinstance(table, pd.DataFrame):
        return not names_times([str(name) for name in table.columns])
    if not table.is_file():
        return False
    try:
        sources.read_file(table)
    except NotATableError:
        return True
    return False


def read_plain(table: Path | pd.DataFrame, wanted: Sequence[str], date_order: DateOrder | None) -> pd.DataFrame:
    """Each column as text, and `ROW`, counting events from 1. The header is the first row with a `wanted` pattern."""
    advice = f"It needs a header with the column {wanted[0]}."
    layout = tables.Layout(partial(_is_header, tuple(wanted)), advice)
    if isinstance(table, pd.DataFrame):
        cells = tables.from_frame(table, source="The table", layout=layout)
    else:
        cells = tables.stack([tables.read_grid(table, layout=layout)])
    if cells.cells.empty:
        raise InputError(f"{cells.source} has a header but no events.")
    fields = pd.DataFrame(read_fields(cells, list(cells.cells.columns), order=date_order)).reset_index(drop=True)
    if fields.shape[1] == 1:  # An empty line is then an empty cell, and its neighbours are no pair.
        places = np.cumsum(np.minimum(np.diff(cells.rows, prepend=cells.rows[0] - 1), 2)) - 1
        fields = fields.set_axis(places).reindex(range(places[-1] + 1), fill_value="")
    return fields if ROW in map(key, fields.columns) else fields.assign(row=[str(at + 1) for at in fields.index])


def _is_header(wanted: Sequence[str], header: Sequence[str]) -> bool:
    """A whole line in one cell is the header under the wrong separator."""
    if len(header) == 1 and any(separator in header[0] for separator in ",;\t|"):
        return False
    return any(
        key(name) == key(one) or fnmatchcase(name.casefold(), one.casefold()) for name in header for one in wanted
    )
