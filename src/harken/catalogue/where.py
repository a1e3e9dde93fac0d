"""The filter that every verb takes: conditions on fields, all of which must hold. docs/archives.md has its grammar."""

import csv
import math
import operator
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from harken.core.arrays import Bools
from harken.core.errors import InputError
from harken.core.words import some
from harken.formats.cells import as_text
from harken.formats.columns import key
from harken.formats.dates import parse_date

DATE_PARTS = {
    "date": r"^(\d{4}-\d\d-\d\d)(?!\d)",
    "month": r"^(\d{4}-(?:0[1-9]|1[0-2]))(?!\d)",
    "year": r"(?<!\d)([12]\d{3})(?!\d)",
}
"""What can be told from a date as a catalogue gives it, such as "spring 1962"."""
_OPERATOR = r"==|!=|<=|>=|!~|[=<>~]"
_CONDITION = re.compile(rf"\s*(\w[\w .()/-]*?)\s*({_OPERATOR})\s*(.*?)\s*", re.DOTALL)
_OUTSIDE_QUOTES = r"""(?=(?:[^"]*"[^"]*")*[^"]*$)"""
_AND = re.compile(rf"(?:\s+and\s+|\s*(?:[,;]|&&?)\s*)(?=[^\W\d]\w*\s*(?:{_OPERATOR})){_OUTSIDE_QUOTES}", re.IGNORECASE)
_OR = re.compile(rf"(?:\s+or\s+|\s*\|\|?\s*)\w+\s*(?:{_OPERATOR}){_OUTSIDE_QUOTES}", re.IGNORECASE)
_TIME_OF_DAY = re.compile(r"(\d{1,2})(?::(\d\d))?")
_COMPARISONS: dict[str, Callable[[Any, Any], Any]] = {
    "=": operator.eq,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_ALIASES = {"day": "date", "hours": "hour", "dates": "date", "nights": "night"}
_EXAMPLES = "site=north, date>=2024-05-01, hour=20..4 or score>0.8"
_MOST_CHARACTERS = 100_000


@dataclass(frozen=True, slots=True)
class Condition:
    field: str
    operator: str
    value: str

    def __str__(self) -> str:
        return f"{self.field}{self.operator}{self.value}"

    def among(self, fields: Iterable[str]) -> "Condition":
        """With its field spelled as `fields` has it."""
        return replace(self, field=field_among(self.field, fields))

    def is_among(self, fields: Iterable[str]) -> bool:
        return _field_among(self.field, list(fields)) is not None

    def holds(self, values: NDArray[Any]) -> Bools:
        """For each value, which is a number or text."""
        if values.dtype.kind == "O":
            codes, distinct = pd.factorize(values)
            return self._holds(np.asarray(distinct, object))[codes]
        return self._holds(values)

    def is_open_for(self, value: str) -> bool:
        """Whether a date such as 1975 fails only because it is too vague."""
        first, last = _days(value)
        if self.field != "date" or first == last != "" or self.holds(np.array([value], object))[0]:
            return False
        days = (f"{first[:4]}-{month:02}-{day:02}" for month in range(1, 13) for day in range(1, 32))
        return not first or bool(self.holds(np.array([day for day in days if first <= day <= last], object)).any())

    @property
    def minutes(self) -> set[int]:
        """The minutes of the hour at which a condition on the time of day may start or cease to hold."""
        if self.field != "time":
            return set()
        named = [int(minute) for minute in re.findall(r":(\d\d)", self.value)] + [0]
        return {(minute + step) % 60 for minute in named for step in (0, 1)}

    def _holds(self, values: NDArray[Any]) -> Bools:
        if self.operator[0] in "<>":
            return self._compare(values, self.operator, _unquoted(self.value))
        if self.operator.endswith("~"):
            part = _unquoted(self.value).casefold()
            found = np.array([part in str(value).casefold() for value in values], bool)
        else:
            found = self._is_one_of(values)
        return ~found if self.operator.startswith("!") else found

    def _is_one_of(self, values: NDArray[Any]) -> Bools:
        # A value such as "Creeley, Robert" may be meant whole.
        whole = _unquoted(self.value)
        found = np.asarray(values == whole if values.dtype.kind == "O" else np.isnan(values) & (whole == ""), bool)
        for choice in next(csv.reader([" ".join(self.value.splitlines())], skipinitialspace=True)) if whole else []:
            found |= self._is(values, _unquoted(choice))
        return found

    def _is(self, values: NDArray[Any], choice: str) -> Bools:
        is_cyclic = self.field in ("hour", "time") or (self.field == "month" and not re.search(r"\d{4}", choice))
        ends = [end.strip() for end in re.split(r"\.\.|-" if is_cyclic else r"\.\.", choice)]
        if len(ends) != 2 or not all(ends):
            return self._compare(values, "=", choice)
        # A range of times ends at its last moment, and one of hours or dates with its last hour or date.
        after = self._compare(values, ">=", ends[0])
        before = self._compare(values, "<" if self.field == "time" else "<=", ends[1])
        first, last = (self._bound(end) for end in ends)
        if type(first) is type(last) and first > last:
            if not is_cyclic:
                raise InputError(f"The range in --where {self} runs backwards. Write the lower end first.")
            return after | before
        return after & before

    def _compare(self, values: NDArray[Any], sign: str, text: str) -> Bools:
        compare, bound = _COMPARISONS[sign], self._bound(text)
        if values.dtype.kind != "O":
            if isinstance(bound, str):
                raise InputError(f"{self.field} is a number, but --where {self} compares it with {text!r}.")
            return np.asarray(compare(values, bound))
        if sign == "=" and not isinstance(bound, str) and not bound.is_integer():
            return np.asarray(values == text)  # Plots 1.1 and 1.10 are two.
        if not isinstance(bound, str):
            cells = [value[5:7] if self.field == "month" and len(value) == 7 else value for value in values]
            return np.asarray(compare(np.array(list(map(_number, cells))), bound))
        if self.field in ("date", "night", "month"):  # So that date=2024-05 is all of May.
            ends = map(_days, values)
            return np.array([all(day and compare(day[: len(bound)], bound) for day in two) for two in ends], bool)
        return np.array([value != "" and compare(value, bound) for value in values], bool)

    def _bound(self, text: str) -> Any:
        """What a value is compared with: a number, or text that sorts as the field's does."""
        if self.field in ("hour", "time"):
            found = _TIME_OF_DAY.fullmatch(text)
            hour, minute = (int(found[1]), int(found[2] or 0)) if found else (99, 0)
            if hour > 24 or minute > 59 or (self.field == "hour" and found and found[2]):
                raise InputError(f"{text!r} is no {self.field} of day. Write hour=20..4 or time=20:30..04:15.")
            return float(hour) if self.field == "hour" else f"{hour:02}:{minute:02}"
        if self.field in ("date", "night", "month") and re.fullmatch(r"\d{4}(-\d\d)?", text):
            return text
        if self.field in ("date", "night") and math.isnan(_number(text)):
            return parse_date(text).isoformat()
        if self.field == "weekday":
            return text.capitalize()
        return text if math.isnan(_number(text)) else _number(text)


def parse_where(where: str | Sequence[str] | None) -> list[Condition]:
    conditions = []
    for text in [where] if isinstance(where, str) else where or []:
        if len(text) > _MOST_CHARACTERS:
            raise InputError(f"The filter is longer than {_MOST_CHARACTERS:,} characters. Use a sheet for long lists.")
        if _OR.search(text):
            raise InputError(f"--where has no 'or', as in {text!r}. List a field's values, as in site=north,south.")
        for part in _AND.split(text):
            if (found := _CONDITION.fullmatch(part)) is None or (not found[3] and found[2] not in ("=", "==", "!=")):
                raise InputError(
                    f"--where {part!r} is not a condition. Write a field, a sign and a value, such as {_EXAMPLES}, "
                    "in quotation marks if it holds < or >."
                )
            conditions.append(Condition(found[1], found[2].replace("==", "="), as_text(found[3])))
    return conditions


def field_among(name: str, fields: Iterable[str]) -> str:
    """The field that a user means, whatever its case and spacing."""
    fields = list(fields)
    if (found := _field_among(name, fields)) is None:
        raise InputError(
            f"There is no field {name!r}. There are {some(fields, 40)}. More come from a sheet, with --metadata."
        )
    return found


def _field_among(name: str, fields: Sequence[str]) -> str | None:
    by_key = {key(field): field for field in reversed(fields)}
    return name if name in fields else by_key.get(key(name)) or by_key.get(_ALIASES.get(key(name), ""))


def _days(date: str) -> tuple[str, str]:
    """The first and the last day that it could mean, as text that sorts. Both are empty if it has no year."""
    known = next((found[1] for part in DATE_PARTS.values() if (found := re.search(part, date))), "")
    return (known + "-01-01"[len(known) - 4 :], known + "-12-31"[len(known) - 4 :]) if known else ("", "")


def _unquoted(text: str) -> str:
    text = text.strip()
    is_quoted = len(text) > 1 and text[0] == text[-1] and text[0] in "'\"" and text[0] not in text[1:-1]
    return text[1:-1] if is_quoted else text


def _number(text: str) -> float:
    try:
        number = float(text.replace("_", " "))
    except ValueError:
        return math.nan
    # Ids such as 24E1 or one of sixteen digits are text, however much they look like numbers.
    return number if math.isfinite(number) and len(text) < 16 and not re.fullmatch(r"\d+[eE]\d+", text) else math.nan
