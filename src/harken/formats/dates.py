"""Dates, times of day and time zones as people type them."""

import datetime as dt
import re
import unicodedata
import zoneinfo
from collections.abc import Iterable
from contextlib import suppress
from functools import cache, lru_cache
from typing import Literal

from harken.core.errors import InputError

DateOrder = Literal["day-first", "month-first"]
Moment = dt.date | dt.datetime
"""A date alone, or one with its time of day."""
Readings = dict[DateOrder, Moment]

ORDERS: tuple[DateOrder, ...] = ("day-first", "month-first")
_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {
    name[:length]: number for number, name in enumerate(_MONTHS.split(), start=1) for length in (3, 4, len(name))
}
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
_DAY, _NAME, _YEAR = r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?", r"(?P<month>[a-z]{3,9})\.?", r"(?P<year>\d{4}|'?\d\d)"
_DATES = [
    re.compile(rf"{_WEEKDAY}{form}(?:(?:t|_|,? (?:at )?)(?P<time>\d.*))?")
    for form in (
        r"(?P<year>\d{4})(?:[-/年]|\. ?)(?P<month>\d\d?|[a-z]{3,9})(?:[-/月]|\. ?)(?P<day>\d\d?)[.日]?",
        rf"(?P<day>\d\d?)(?P<mark>[-/.]) ?(?P<month>\d\d?)(?P=mark) ?{_YEAR}",
        rf"{_DAY}(?:[-/ ]| of )?{_NAME},?[-/ ]?{_YEAR}",
        rf"{_NAME}[-/ ]{_DAY}(?:,? |[-/,]){_YEAR}",
        r"(?P<year>(?:18|19|20)\d\d)(?P<month>\d\d)(?P<day>\d\d)",
    )
]
_TIME = re.compile(
    r"(?P<hour>\d\d?)(?:[:h]?(?P<minute>\d\d)(?::?(?P<second>\d\d)(?:[.,](?P<fraction>\d+))?)?|(?= ?[ap]))"
    r"(?: ?(?P<half>[ap])\.? ?m\.?)?(?: ?(?P<zone>z|utc|gmt|(?:utc|gmt)?[-+][\d:]+))?"
)
_OFFSET = re.compile(r"(?:utc|gmt|z)|(?:utc|gmt)? ?([-+]) ?(\d\d?)(?::?([0-5]\d))?")
_YEARS_AHEAD = 5
_LONGEST = 80


def parse_zone(text: str) -> dt.tzinfo:
    """An IANA name in any case, UTC, or an offset such as UTC-5 or +05:30."""
    folded = _fold(text)
    if (offset := _OFFSET.fullmatch(folded)) and int(offset[2] or 0) <= 14:
        shift = dt.timedelta(hours=int(offset[2] or 0), minutes=int(offset[3] or 0))
        return dt.timezone(-shift if offset[1] == "-" else shift)
    if name := _zone_names().get(folded.replace(" ", "_")):
        return zoneinfo.ZoneInfo(name)
    hint = " Abbreviations mean different zones in different countries." * (folded.isalpha() and len(folded) <= 5)
    raise InputError(
        f"{text!r} is not a time zone.{hint} Write a name such as Europe/Oslo, or an offset such as UTC-5."
    )


def parse_date(text: str) -> dt.date:
    """A date in ISO form, or in any other that can mean only one day."""
    days = sorted({day for day in readings(text).values() if not isinstance(day, dt.datetime)})
    if not days:
        raise InputError(f"{text!r} is not a date. Write it like 2024-05-31.")
    if len(days) > 1:
        raise InputError(f"{text!r} could be {days[0]} or {days[1]}. Write the one that you mean in that form.")
    return days[0]


def readings(text: str) -> Readings:
    """What the text means in each order that makes it a whole date; nothing if it is none."""
    folded = _fold(text) if len(text) <= _LONGEST else ""
    match = next(filter(None, (form.fullmatch(folded) for form in _DATES)), None)
    time = parse_time(match["time"]) if match and match["time"] else None
    if not match or (match["time"] and time is None):
        return {}
    year, day = _year(match["year"]), int(match["day"])
    month = int(match["month"]) if match["month"].isdecimal() else _MONTH_NUMBERS.get(match["month"], 0)
    straight = _moment(year, month, day, time)
    mark = match.groupdict().get("mark")
    swapped = _moment(year, day, month, time) if mark else straight
    return {order: moment for order, moment in zip(ORDERS, (straight, swapped), strict=True) if moment}


def serial_readings(text: str) -> Readings:
    """Excel's count of days, which a date cell shows once it has lost its format. From 1954 to 2118."""
    if not re.fullmatch(r"[2-7]\d{4}(?:[.,]\d+)?", text):
        return {}
    moment = dt.datetime(1899, 12, 30) + dt.timedelta(seconds=round(float(text.replace(",", ".")) * 86_400))
    return dict.fromkeys(ORDERS, moment.date() if text.isdecimal() else moment)


def usual_order(texts: Iterable[str]) -> DateOrder | None:
    """The order that these dates prove, as 31/05/2024 does. Failing that, those who write points put the day first."""
    open_ended = [text for text in texts if _DATES[1].fullmatch(_fold(text))]
    proven = {order for found in map(readings, open_ended) if len(found) == 1 for order in found}
    if not proven and open_ended and all(re.match(r"\D*\d+\.", text) for text in open_ended):
        return "day-first"
    return proven.pop() if len(proven) == 1 else None


@lru_cache(maxsize=4096)
def parse_time(text: str) -> dt.time | None:
    """A time of day such as 18:30, 6:30:15 PM, 1830 or 18:30+02:00."""
    if not (match := _TIME.fullmatch(_fold(text))):
        return None
    hour, minute, second = (int(match[part] or 0) for part in ("hour", "minute", "second"))
    if match["half"] and hour <= 12:
        hour = hour % 12 + 12 * (match["half"] == "p")
    with suppress(ValueError):
        zone = parse_zone(match["zone"]) if match["zone"] else None
        return dt.time(hour, minute, second, int((match["fraction"] or "").ljust(6, "0")[:6]), zone)
    return None


def _moment(year: int, month: int, day: int, time: dt.time | None) -> Moment | None:
    try:
        date = dt.date(year, month, day)
    except ValueError:
        return None
    return date if time is None else dt.datetime.combine(date, time)


def _year(digits: str) -> int:
    """Recordings are from the past, so 62 is 1962; a deployment may be planned to end a little ahead."""
    if len(digits) == 4:
        return int(digits)
    latest = dt.date.today().year + _YEARS_AHEAD
    return latest - (latest - int(digits[-2:])) % 100


def _fold(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).replace("\u2212", "-").lower().split())


@cache
def _zone_names() -> dict[str, str]:
    # The database keeps a few abbreviations such as EST, which ignore summer time where their users expect it.
    return {name.lower(): name for name in zoneinfo.available_timezones() if "/" in name}
