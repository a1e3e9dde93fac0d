"""The user's own columns, as text in one spelling: numbers with a decimal point, dates in ISO form."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import pandas as pd

from harken.formats.cells import map_cells
from harken.formats.columns import words
from harken.formats.dates import ORDERS, DateOrder, Moment, Readings, readings, serial_readings, usual_order
from harken.formats.quantities import is_missing, marks_in, respelled
from harken.formats.tables import Table

_DATE_WORDS = {"date", "day", "night", "datetime", "timestamp", "recorded", "startdate", "enddate"}
# In a column that does not say that it holds dates, these are ids and version numbers.
_CODE = re.compile(r"\d+|\d+_\d+|(?=.*\b\d\b)\d\d?[-.]\d\d?[-.]\d\d")
# Signs that a number is not spelled plainly.
_LOCAL = re.compile(r"\d[,' \u00a0\u202f\u2019]\d|\u2212|(?<![\d.])[1-9]\d{0,2}\.\d{3}(?!\d)")


def read_fields(
    table: Table,
    names: Sequence[str],
    *,
    mark: Callable[[], str] = str,
    order: DateOrder | None = None,
    must_settle: bool = False,
) -> dict[str, "pd.Series[Any]"]:
    """`order`, and what `mark` gives if it is needed, are what is known of the table already.

    A column whose dates could be day-first or month-first stays as typed, or is refused if they `must_settle`.
    """
    fields = {name: table.text(name) for name in names}
    distinct = {name: column.unique().tolist() for name, column in fields.items()}
    dated = {name: texts for name, texts in distinct.items() if holds_dates(name, texts)}
    order = order or usual_order(text for texts in dated.values() for text in texts)
    for name, texts in dated.items():
        if must_settle or order or all(len(set(readings(text).values())) < 2 for text in texts):
            moments = read_moments(table, name, order=order)
            fields[name] = fields[name].where(moments == "", map_cells(moments, _iso))
    undated = {name: texts for name, texts in distinct.items() if name not in dated}
    if numeric := [name for name, texts in undated.items() if _LOCAL.search("\n".join(texts)) and _are_numbers(texts)]:
        numbers = (text for texts in undated.values() if _are_numbers(texts) for text in texts)
        decimal = mark() or _likely_mark(list(numbers), table.separator)
        fields |= {name: _plain(table.cells[name], fields[name], decimal) for name in numeric}
    return fields


def holds_dates(name: str, texts: Iterable[str]) -> bool:
    if _is_date_name(name):
        return any(map(date_reader(name), texts))
    filled = [text for text in texts if not is_missing(text)]
    return bool(filled) and all(readings(text) and not _CODE.fullmatch(text) for text in filled)


def date_reader(name: str) -> Callable[[str], Readings]:
    """Only under a name that says so is a bare number a date."""
    return (lambda text: readings(text) or serial_readings(text)) if _is_date_name(name) else readings


def read_moments(table: Table, name: str, *, order: DateOrder | None) -> "pd.Series[Any]":
    """Each cell's date or date and time, and "" where it is neither."""
    texts, read = table.text(name), date_reader(name)

    def moment(text: str) -> Moment | str:
        found = read(text)
        if order in found:
            return found[order]
        if len(set(found.values())) > 1:
            options = " or ".join(f"{found[each]:%Y-%m-%d} (--date-order {each})" for each in ORDERS)
            raise table.error(texts.tolist().index(text), name, f"That could be {options}. Give that option.")
        if found and order:
            raise table.error(texts.tolist().index(text), name, f"That is no {order} date. Write it like 2024-05-31.")
        return next(iter(found.values()), "")

    return map_cells(texts, moment)


def _is_date_name(name: str) -> bool:
    return not _DATE_WORDS.isdisjoint(words(name))


def _iso(moment: Moment | str) -> str:
    return moment if isinstance(moment, str) else moment.isoformat()


def _are_numbers(texts: Sequence[str]) -> bool:
    return all(is_missing(text) or respelled(text, ".") or respelled(text, ",") for text in texts)


def _plain(cells: "pd.Series[Any]", texts: "pd.Series[Any]", mark: str) -> "pd.Series[Any]":
    """The column with decimal points, or as typed if it does not follow the table's decimal mark throughout."""
    is_spelled = cells.map(lambda cell: isinstance(cell, str)).astype(
        bool
    )  # A workbook's own numbers have no spelling.
    plain = map_cells(texts.where(is_spelled, ""), lambda text: text if is_missing(text) else respelled(text, mark))
    return texts if plain.isna().any() else plain.where(is_spelled, texts)


def _likely_mark(texts: Sequence[str], separator: str) -> str:
    marks = marks_in(texts)
    if len(marks) == 1:
        return marks.pop()
    has_comma = any("," in text for text in texts)
    return "," if has_comma and separator == ";" else "" if has_comma else "."
