"""The one table reader: a file as people save it, to named columns of cells that know their row numbers."""

import csv
import io
import math
import zipfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from harken.core.errors import InputError
from harken.formats.cells import as_text, map_cells

MAX_BYTES = 256_000_000
MAX_CELLS = 40_000_000
HEADER_SEARCH_ROWS = 100
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm")
# Five rows are too little text to tell a hundred encodings apart, so only those that Excel and Notepad write compete.
# On a tie the first wins.
_ENCODINGS = ["utf_8", "utf_16", "cp1252", "cp1251", "cp932", "gb18030"]


@dataclass(frozen=True, slots=True)
class Table:
    """Cells as found, indexed by the row number that the user's editor shows. `source` names it in messages."""

    source: str
    cells: pd.DataFrame
    separator: str = ""

    def text(self, column: str) -> "pd.Series[Any]":
        return map_cells(self.cells[column], as_text)

    def error(self, position: int, column: str, problem: str) -> InputError:
        value = self.cells[column].iloc[position]
        shown = "" if pd.isna(value) else as_text(value)[:80]
        found = f"is {shown!r}" if shown else "is empty"
        return InputError(f"{self.source}, row {self.cells.index[position]}: {column} {found}. {problem}")

    def refuse(self, wrong: ArrayLike, column: str, problem: str) -> None:
        """Raise for the first row where `wrong` holds."""
        if len(positions := np.flatnonzero(wrong)):
            others = f" {len(positions):,} rows have this problem." if len(positions) > 1 else ""
            raise self.error(int(positions[0]), column, problem + others)


@dataclass(frozen=True, slots=True)
class Layout:
    """How to know a kind of table by its header row."""

    is_header: Callable[[Sequence[str]], bool]
    advice: str
    """What to tell a user whose file has no such row."""
    is_unquoted: Callable[[Sequence[str]], bool] = lambda _: False
    """Whether this header is from a tab-separated format in which a quotation mark is an ordinary character."""


def read_text(path: Path) -> bytes:
    """A text file's content, as UTF-8."""
    from charset_normalizer import from_bytes

    matches = from_bytes(_read_bytes(path), cp_isolation=_ENCODINGS, threshold=math.inf, preemptive_behaviour=False)
    if not matches:
        raise InputError(f"{path} is not a text table. Save it as CSV UTF-8 or as .xlsx.")
    # The library's own ranking asks for prose, which a table is not. Valid UTF-8 is never an accident.
    best = min(matches, key=lambda match: (match.encoding != "utf_8", match.chaos, _ENCODINGS.index(match.encoding)))
    return str(best).encode()


def lines_of(text: bytes) -> Iterator[str]:
    return io.TextIOWrapper(io.BytesIO(text), encoding="utf-8", newline="")


def parse_text(text: bytes, *, source: str, layout: Layout) -> Table:
    """The table in delimited text. The separator is the one under which a header appears."""
    head = [line[: csv.field_size_limit()] for line in islice(lines_of(text), HEADER_SEARCH_ROWS)]
    for skipped, line in enumerate(head):
        for separator in ",;\t|":
            header = [as_text(cell) for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]
            if layout.is_header(header):
                if text.count(b"\n") * len(header) > MAX_CELLS:
                    raise _too_many_cells(source)
                quoted = separator != "\t" or '"' in line or not layout.is_unquoted(header)
                lines = islice(lines_of(text), skipped + 1, None)
                rows = _split(lines, separator, quoted=quoted, source=source, first_row=skipped + 2)
                return Table(source, gather_rows(header, rows, source=source, first_row=skipped + 2), separator)
    first = next((line.strip() for line in head if line.strip()), "")
    found = f"has no header row that Harken knows: it starts with {first[:120]!r}" if first else "is empty"
    if b"\0" in text[:200]:
        found = "is not a text table. Save it as CSV UTF-8 or as .xlsx"
    raise InputError(f"{source} {found}. {layout.advice}")


def read_workbook(path: Path, *, layout: Layout) -> Table:
    """The table on the one visible sheet that has such a header."""
    tables = {}
    for title, rows in _sheets(path):
        for number, row in enumerate(islice(rows, HEADER_SEARCH_ROWS), start=1):
            header = [as_text(cell) for cell in row]
            if layout.is_header(header):
                below = (cells[: len(header)] for cells in rows)
                tables[title] = gather_rows(header, below, source=str(path), first_row=number + 1)
                break
    if not tables:
        raise InputError(f"{path} has no sheet with a header row that Harken knows. {layout.advice}")
    if len(tables) > 1:
        raise InputError(f"{path} has a table on several sheets ({', '.join(tables)}). Hide or delete all but one.")
    return Table(str(path), tables.popitem()[1])


def gather_rows(header: Sequence[str], rows: Iterable[list[Any]], *, source: str, first_row: int) -> pd.DataFrame:
    """The rows that hold anything, under the columns that have a name."""
    width, flat, numbers = len(header), list[Any](), []
    for number, row in enumerate(rows, start=first_row):
        if number * width > MAX_CELLS:
            raise _too_many_cells(source)
        if not any(map(str.strip, map(str, row))):
            continue
        if len(row) != width:
            row = _fit(row, width, where=f"{source}, row {number}")
        flat += row
        numbers.append(number)
    cells = np.array(flat, dtype=object).reshape(-1, width)
    return named_columns(pd.DataFrame(cells, index=numbers, dtype=object, copy=False), header, source=source)


def named_columns(cells: pd.DataFrame, header: Sequence[str], *, source: str) -> pd.DataFrame:
    if repeated := [name for name, count in Counter(header).items() if name and count > 1]:
        raise InputError(f"{source} has several columns named {repeated[0]!r}. Rename or delete all but one.")
    return cells.set_axis(list(header), axis="columns").drop(columns="", errors="ignore")


def _fit(row: list[Any], width: int, *, where: str) -> list[Any]:
    if extra := "".join(row[width:]).strip():
        raise InputError(
            f"{where} has more cells than the header, with {extra[:80]!r} left over. "
            "Put quotation marks around a value that holds the separator, or name the extra column."
        )
    return row[:width] + [""] * (width - len(row))


def _split(lines: Iterable[str], separator: str, *, quoted: bool, source: str, first_row: int) -> Iterator[list[str]]:
    # Strict, because a quotation mark left open would silently swallow the rows below it.
    quotechar = '"' if quoted else None
    number = first_row
    try:
        for row in csv.reader(lines, delimiter=separator, quotechar=quotechar, skipinitialspace=True, strict=True):
            yield row
            number += 1
    except csv.Error as error:
        raise InputError(
            f"{source}, row {number} cannot be split into cells ({error}). Check its quotation marks."
        ) from error


def _read_bytes(path: Path) -> bytes:
    try:
        _check_size(path, path.stat().st_size)
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)  # A pipe has no size until it is read.
    except FileNotFoundError as error:
        raise InputError(f"{path} does not exist. Check the name and the current folder.") from error
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from error
    _check_size(path, len(data))
    return data


def _check_size(path: Path, n_bytes: int) -> None:
    if n_bytes > MAX_BYTES:
        raise InputError(f"{path} holds more than {MAX_BYTES / 1e6:g} MB, the limit for one table. Split it.")


def _too_many_cells(source: str) -> InputError:
    return InputError(f"{source} has more than {MAX_CELLS:,} cells, the limit for one table. Split it.")


def _sheets(path: Path) -> Iterator[tuple[str, Iterator[list[Any]]]]:
    from harken.formats import workbooks

    packed = io.BytesIO(_read_bytes(path))
    with workbooks.damage_reported(path), zipfile.ZipFile(packed) as archive:
        _check_size(path, sum(member.file_size for member in archive.infolist()))
    return workbooks.visible_sheets(packed, path)
