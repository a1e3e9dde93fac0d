"""The one table reader: a file as people save it, to named columns of cells that know their row numbers."""

import csv
import io
import zipfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from harken.core.arrays import Ints
from harken.core.errors import InputError
from harken.formats.cells import as_text, map_cells
from harken.formats.files import NotATableError, check_size, lines_of, read_bytes, read_text

MAX_CELLS = 40_000_000
HEADER_SEARCH_ROWS = 100
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm")
_ROW_BITS = 32


@dataclass(frozen=True, slots=True)
class Grid:
    """One file's cells, row after row, and each row's number as the user's editor shows it.

    These are plain lists, since a DataFrame for each of 30,000 small files would cost minutes.
    """

    source: str
    header: tuple[str, ...]
    separator: str = ""
    cells: list[Any] = field(default_factory=list)
    rows: list[int] = field(default_factory=list)

    def add(self, number: int, row: Iterable[Any]) -> None:
        self.rows.append(number)
        self.cells.extend(row)

    def kind(self) -> tuple[object, ...]:
        """Grids of one kind read alike when stacked: the same columns are filled, and the same hold commas."""
        width = len(self.header)
        texts = ["".join(map(str, self.cells[column::width])) for column in range(width)]
        return self.header, self.separator, *((bool(text.strip()), "," in text) for text in texts)


@dataclass(frozen=True, slots=True)
class Table:
    """Cells as found, from one or more `sources`. The index holds both a row's source and its number there."""

    sources: Sequence[str]
    cells: pd.DataFrame
    separator: str = ""

    @property
    def source(self) -> str:
        """The name to use in a message about the header."""
        return self.sources[0]

    @property
    def parts(self) -> Ints:
        """Each row's place in `sources`."""
        return self.cells.index.to_numpy(dtype=np.int64) >> _ROW_BITS

    @property
    def rows(self) -> Ints:
        return self.cells.index.to_numpy(dtype=np.int64) % np.int64(2**_ROW_BITS)

    def text(self, column: str) -> "pd.Series[Any]":
        return map_cells(self.cells[column], as_text)

    def error(self, position: int, column: str, problem: str) -> InputError:
        value = self.cells[column].iloc[position]
        shown = "" if pd.isna(value) else as_text(value)[:80]
        found = f"is {shown!r}" if shown else "is empty"
        return InputError(
            f"{self.sources[self.parts[position]]}, row {self.rows[position]}: {column} {found}. {problem}"
        )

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


def read_grid(path: Path, *, layout: Layout) -> Grid:
    """The table in a workbook or in delimited text."""
    if path.suffix.lower() in WORKBOOK_SUFFIXES:
        return _read_workbook(path, layout=layout)
    return parse_text(read_text(path), source=str(path), layout=layout)


def stack(grids: Sequence[Grid]) -> Table:
    """One table of grids that share a header, without the columns that have no name."""
    first, counts = grids[0], [len(grid.rows) for grid in grids]
    rows = np.fromiter(chain.from_iterable(grid.rows for grid in grids), dtype=np.int64)
    index = rows + (np.repeat(np.arange(len(grids), dtype=np.int64), counts) << _ROW_BITS)
    cells = np.fromiter(chain.from_iterable(grid.cells for grid in grids), object, len(rows) * len(first.header))
    frame = pd.DataFrame(cells.reshape(-1, len(first.header)), index=index, dtype=object, copy=False)
    return Table([grid.source for grid in grids], _named(frame, first.header, first.source), first.separator)


def from_frame(frame: pd.DataFrame, *, source: str, layout: Layout) -> Table:
    """A table given in Python. Its rows count from 1."""
    header = [as_text(name) for name in frame.columns]
    if not layout.is_header(header):
        raise InputError(f"{source} has the columns {', '.join(header) or '(none)'}. {layout.advice}")
    return Table([source], _named(frame, header, source).set_axis(range(1, len(frame) + 1)))


def parse_text(text: bytes, *, source: str, layout: Layout) -> Grid:
    """The table in delimited text. The separator is the one under which a header appears."""
    lines, head = lines_of(text), []
    for number, line in enumerate(islice(lines, HEADER_SEARCH_ROWS), start=1):
        head.append(line[: csv.field_size_limit()])
        if found_header := _header_in(head[-1], layout):
            header, separator, quoted = found_header
            if text.count(b"\n") * len(header) > MAX_CELLS:
                raise _too_many_cells(source)
            rows = _split(lines, separator, quoted=quoted, source=source, first_row=number + 1)
            return gather_rows(Grid(source, header, separator), rows, first_row=number + 1)
    first = next((line.strip() for line in head if line.strip()), "")
    found = f"has no header row that Harken knows: it starts with {first[:120]!r}" if first else "is empty"
    if b"\0" in text[:200]:
        found = "is not a text table. Save it as CSV UTF-8 or as .xlsx"
    raise NotATableError(f"{source} {found}. {layout.advice}")


def gather_rows(grid: Grid, rows: Iterable[list[Any]], *, first_row: int) -> Grid:
    """Fill the grid with the rows that hold anything."""
    width, cells, numbers = len(grid.header), grid.cells, grid.rows
    for number, row in enumerate(rows, start=first_row):
        if number * width > MAX_CELLS:
            raise _too_many_cells(grid.source)
        if row and (str(row[0]).strip() or any(map(str.strip, map(str, row)))):
            cells += row if len(row) == width else _fit(row, width, where=f"{grid.source}, row {number}")
            numbers.append(number)
    return grid


@lru_cache(maxsize=64)
def _header_in(line: str, layout: Layout) -> tuple[tuple[str, ...], str, bool] | None:
    """The names, the separator and whether cells may be quoted, if this line is a header."""
    for separator in ",;\t|":
        header = tuple(map(as_text, next(csv.reader([line], delimiter=separator, skipinitialspace=True))))
        if layout.is_header(header):
            return header, separator, separator != "\t" or '"' in line or not layout.is_unquoted(header)
    return None


def _read_workbook(path: Path, *, layout: Layout) -> Grid:
    """The table on the one visible sheet that has such a header."""
    grids = {}
    for title, rows in _sheets(path):
        for number, row in enumerate(islice(rows, HEADER_SEARCH_ROWS), start=1):
            header = tuple(map(as_text, row))
            if layout.is_header(header):
                below = (cells[: len(header)] for cells in rows)
                grids[title] = gather_rows(Grid(str(path), header), below, first_row=number + 1)
                break
    if not grids:
        raise NotATableError(f"{path} has no sheet with a header row that Harken knows. {layout.advice}")
    if len(grids) > 1:
        raise InputError(f"{path} has a table on several sheets ({', '.join(grids)}). Hide or delete all but one.")
    return grids.popitem()[1]


def _named(cells: pd.DataFrame, header: Sequence[str], source: str) -> pd.DataFrame:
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


def _too_many_cells(source: str) -> InputError:
    return InputError(f"{source} has more than {MAX_CELLS:,} cells, the limit for one table. Split it.")


def _sheets(path: Path) -> Iterator[tuple[str, Iterator[list[Any]]]]:
    from harken.formats import workbooks

    packed = io.BytesIO(read_bytes(path))
    with workbooks.damage_reported(path), zipfile.ZipFile(packed) as archive:
        check_size(path, sum(member.file_size for member in archive.infolist()))
    return workbooks.visible_sheets(packed, path)
