"""Numbers as people read them."""

import math
import re
from collections.abc import Iterable

import numpy as np

TESTED = {"duration_s": "Seconds in a recording", "seconds_per_minute": "Seconds per minute"}
_FINEST_DECIMALS = 6
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def duration(seconds: float) -> str:
    """In the unit that suits it, from milliseconds to hours."""
    for unit, size_s, from_s in (("h", 3600, 5400), ("min", 60, 120), ("s", 1, 0.9995)):
        if seconds >= from_s:
            return f"{number(seconds / size_s)} {unit}"
    return f"{number(round(seconds * 1000, 1 if seconds >= 1e-4 else 3))} ms"


def clock(seconds: float, *, step_s: float = 1) -> str:
    """A place in a recording as `m:ss` or `h:mm:ss`, with the decimals that `step_s` needs."""
    decimals = min(max(math.ceil(-math.log10(step_s) - 1e-9), 0), _FINEST_DECIMALS)
    whole, fraction = divmod(round(seconds * 10**decimals), 10**decimals)
    hours, rest = divmod(whole, 3600)
    text = f"{hours}:{rest // 60:02}:{rest % 60:02}" if hours else f"{rest // 60}:{rest % 60:02}"
    return f"{text}.{fraction:0{decimals}}" if decimals else text


def score(value: float) -> str:
    """Rounded down, so that 0.499 does not seem to reach a cut of 0.5."""
    return f"{math.floor(value * 100 + 1e-4) / 100:.2f}"


def band(low_hz: float, high_hz: float) -> str:
    unit, size_hz = frequency_unit(high_hz)
    return f"{round(low_hz / size_hz, 1):g}\N{EN DASH}{round(high_hz / size_hz, 1):g} {unit}"


def frequency_unit(high_hz: float) -> tuple[str, int]:
    return ("kHz", 1000) if high_hz >= 1500 else ("Hz", 1)


def number(value: float) -> str:
    """To three figures, or whole, and never with an exponent."""
    if math.isnan(value):
        return "\N{EN DASH}"
    if value >= 100:
        return f"{value:,.0f}"
    return np.format_float_positional(value, precision=3, fractional=False, trim="-")


def p_value(value: float) -> str:
    """Rounded up, so that 0.0504 does not seem to reach 0.05."""
    if math.isnan(value):
        return "-"
    return "<0.001" if value < 0.001 else f"{math.ceil(value * 1000 - 1e-6) / 1000:.3f}"


def day(date: np.datetime64) -> str:
    year, month, of_month = map(int, str(date).split("-"))
    return f"{of_month} {_MONTHS[month - 1]} {year}"


def days_between(first: np.datetime64, last: np.datetime64) -> str:
    return day(first) if first == last else f"{day(first)} to {day(last)}"


def in_order(names: Iterable[str]) -> list[str]:
    """Site 2 before Site 10, whatever the case, and the empty name last."""
    return sorted(names, key=lambda name: (not name, re.sub(r"\d+", lambda run: run[0].zfill(20), name.casefold())))
