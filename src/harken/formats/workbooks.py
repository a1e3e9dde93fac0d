"""Excel workbooks. Importing this module imports openpyxl, which is slow."""

import datetime as dt
import warnings
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import openpyxl
import pandas as pd
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell

from harken.core.errors import InputError
from harken.formats.cells import kept_as_typed

MAX_SHEET_ROWS = 1_048_576
# What the zip and XML readers under openpyxl raise for a broken file; openpyxl has no error of its own for it.
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    LookupError,
    OSError,
    RuntimeError,
    SyntaxError,
    TypeError,
    ValueError,
)


@contextmanager
def damage_reported(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except _DAMAGE as error:
        raise InputError(
            f"{path} is damaged, locked with a password or not an Excel workbook. Save it again as .xlsx or CSV."
        ) from error


def visible_sheets(packed: IO[bytes], path: Path) -> Iterator[tuple[str, Iterator[list[Any]]]]:
    """Each sheet's title and rows. Numbers stay numbers, and an empty cell is ""."""
    with damage_reported(path), warnings.catch_warnings(action="ignore"):  # They concern styles, which are not read.
        book = openpyxl.load_workbook(packed, read_only=True, data_only=True)
    for sheet in book.worksheets:
        if sheet.sheet_state == "visible":
            yield sheet.title, _rows(sheet, path)


def write_workbook(frame: pd.DataFrame, path: Path) -> None:
    if len(frame) >= MAX_SHEET_ROWS:
        raise InputError(f"{len(frame):,} rows do not fit on an Excel sheet. Write a .csv file instead.")
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet("Harken")
    sheet.append([_cell(sheet, name) for name in frame.columns])
    for row in frame.itertuples(index=False):
        sheet.append([_cell(sheet, value) for value in row])
    book.save(path)


def _rows(sheet: Any, path: Path) -> Iterator[list[Any]]:
    sheet.reset_dimensions()  # Some programs store a wrong size, which would cut the table short.
    with damage_reported(path):
        for row in sheet.iter_rows():
            yield [_value(cell) for cell in row]


def _value(cell: Any) -> Any:
    value = cell.value
    if isinstance(value, dt.time):
        # Excel takes a typed 1:02 for an hour and two minutes. What it shows, and saves in a CSV, is still 1:02.
        return value.isoformat("auto" if "s" in cell.number_format.lower() else "minutes")
    if isinstance(value, dt.datetime) and value.time() == dt.time() and "h" not in cell.number_format.lower():
        return value.date()
    if isinstance(value, int) and set(cell.number_format) == {"0"}:
        return str(value).zfill(len(cell.number_format))
    return "" if value is None else value


def _cell(sheet: Any, value: Any) -> Any:
    if isinstance(value, dt.datetime) and value.tzinfo:
        value = value.isoformat()  # Excel has no time zones.
    if not isinstance(value, str):
        return None if pd.isna(value) else value
    value = kept_as_typed(value)
    cell = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub(" ", value.encode(errors="replace").decode()))
    cell.data_type = "s"  # openpyxl would store text that starts with "=" as a formula.
    return cell
