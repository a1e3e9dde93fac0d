"""Numbers as people type them: decimal commas, grouped thousands, units, and clock-style times."""

import datetime as dt
import math
import re
import unicodedata
from collections.abc import Iterable, Mapping
from contextlib import suppress
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from harken.formats.tables import Table

SECONDS = {"s": 1.0, "sec": 1.0, "secs": 1.0, "seconds": 1.0, "ms": 1e-3, "msec": 1e-3, "min": 60.0, "minutes": 60.0}
HERTZ = {"hz": 1.0, "khz": 1e3}

_MISSING = {"", "-", "na", "n/a", "#n/a", "nan", "none", "null"}
_SPELLING = {
    mark: re.compile(rf"[-+]?(?=.*\d)(?:[1-9]\d{{0,2}}(?:[{group} '\u2019]\d{{3}})+|\d*)(?:[{mark}]\d*)?(?:e[-+]?\d+)?")
    for mark, group in (".,", ",.")
}
_CLOCK = re.compile(r"(?:(\d+):(?=[0-5]?\d:))?(\d+):([0-5]?\d(?:[.,]\d+)?)")
_LONGEST_NUMBER = 60


def read_numbers(table: Table, column: str, *, units: Mapping[str, float], unit: str, mark: str) -> NDArray[np.float64]:
    """A column in the base unit of `units`, NaN where empty. `unit` is the header's; `mark` is `decimal_mark`'s."""
    cells, scale = table.cells[column], units.get(unit, 1.0)
    if cells.dtype.kind in "iuf" or (mark and cells.dtype.kind == "O"):
        with suppress(ValueError, TypeError):  # Plain numbers, the usual case, need no parsing of their own.
            return _plain_numbers(cells, mark) * scale
    codes, distinct = pd.factorize(cells)
    values = np.full(len(distinct) + 1, np.nan)
    for code, cell in enumerate(distinct.tolist()):
        try:
            values[code] = _number(cell, units=units, scale=scale, mark=mark)
        except ValueError as error:
            raise table.error(int(np.argmax(codes == code)), column, str(error)) from None
    return values[codes]


def decimal_mark(table: Table, columns: Iterable[str]) -> str:
    """The mark that settles 1,234 and 1.234, going by the table's other numbers; "" if they do not settle it."""
    texts = texts_of(table, columns)
    if "," not in "".join(texts):
        return "."
    marks = marks_in(texts)
    if not marks and table.separator == ";":  # Excel separates with semicolons where the comma is the decimal mark.
        return ","
    return marks.pop() if len(marks) == 1 else ""


def texts_of(table: Table, columns: Iterable[str]) -> list[str]:
    return [cell for column in columns for cell in table.cells[column].tolist() if isinstance(cell, str)]


def marks_in(texts: Iterable[str]) -> set[str]:
    """The decimal marks that these numbers prove, as 0,5 does and 1,234 does not."""
    marks: set[str] = set()
    for text in texts:
        if ("," in text and "," not in marks) or ("." in text and "." not in marks):
            readings = _readings(_digits_and_unit(text)[0].rpartition(":")[2])
            marks |= set(readings) if len(readings) == 1 else set()
    return marks


def respelled(text: str, mark: str) -> str | None:
    """The same digits with a decimal point and no grouping, if the text is a number with this decimal mark."""
    digits = unicodedata.normalize("NFKC", text).replace("\u2212", "-")
    if not mark or len(digits) > _LONGEST_NUMBER or not _SPELLING[mark].fullmatch(digits.lower()):
        return None
    return re.sub(rf"[^-+\deE{mark}]", "", digits).replace(",", ".")


def is_missing(text: str) -> bool:
    return text.strip().lower() in _MISSING


def _plain_numbers(cells: "pd.Series[Any]", mark: str) -> NDArray[np.float64]:
    if mark == ",":  # A point then groups thousands, and is made to fail.
        cells = cells.map(lambda cell: cell.replace(".", "?").replace(",", ".") if isinstance(cell, str) else cell)
    values: NDArray[np.float64] = cells.where(cells != "").to_numpy(dtype=float, na_value=np.nan)
    if np.isinf(values).any():
        raise ValueError("not finite")
    return values


def _number(cell: object, *, units: Mapping[str, float], scale: float, mark: str) -> float:
    if isinstance(cell, dt.timedelta) and units is SECONDS:
        return cell.total_seconds()
    if isinstance(cell, Real) and math.isfinite(cell):
        return float(cell) * scale
    if is_missing(str(cell)):
        return math.nan
    digits, unit = _digits_and_unit(str(cell))
    if units is SECONDS and not unit and (clock := _CLOCK.fullmatch(digits)):
        return int(clock[1] or 0) * 3600 + int(clock[2]) * 60 + float(clock[3].replace(",", "."))
    readings = _readings(digits)
    if not readings or (unit and unit not in units):
        example = "seconds (62.5) or minutes and seconds (1:02.5)" if units is SECONDS else "a plain number"
        raise ValueError(f"Write {example}, or delete the row if it is a note or a total.")
    if len(distinct := sorted(set(readings.values()))) > 1 and not mark:
        raise ValueError(
            f"That could be {distinct[0]:g} or {distinct[1]:g}. Write {distinct[0]:.4f} or {distinct[1]:g}."
        )
    return readings.get(mark, distinct[0]) * units.get(unit, scale)


def _digits_and_unit(text: str) -> tuple[str, str]:
    text = unicodedata.normalize("NFKC", text).strip().lower()
    digits = text.rstrip("abcdefghijklmnopqrstuvwxyz")
    return digits.strip() if len(digits) <= _LONGEST_NUMBER else "", text[len(digits) :]


def _readings(digits: str) -> dict[str, float]:
    """The value under each decimal mark that the spelling allows."""
    values = {mark: float(plain) for mark in _SPELLING if (plain := respelled(digits, mark))}
    return {mark: value for mark, value in values.items() if math.isfinite(value)}
