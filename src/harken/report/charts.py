"""Charts as positions in percent. The page draws them, so that they fit any screen and their text stays text."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from harken.core.arrays import Doubles, Ints
from harken.report.words import frequency_unit


class Tick(NamedTuple):
    at: float
    text: str


class Series(NamedTuple):
    name: str
    style: str


class Bar(NamedTuple):
    left: float
    width: float
    hint: str
    parts: list[tuple[str, float, float]]
    """The style, bottom and height of each series in the stack."""


@dataclass(frozen=True, slots=True)
class Axis:
    ticks: list[Tick]
    unit: str = ""
    title: str = ""


@dataclass(frozen=True, slots=True)
class BarChart:
    bars: list[Bar]
    x: Axis
    y: Axis
    series: Sequence[Series]
    gaps: list[Bar] = field(default_factory=list)
    """Stretches with no value, which is not the same as zero."""


def percent(value: float, low: float, high: float) -> float:
    return round(100 * min(max((value - low) / (high - low), 0), 1), 2)


def ticks(low: float, high: float, *, most: int = 5, counts: bool = False) -> list[Tick]:
    """Up to about `most` ticks at round values; whole ones for `counts`."""
    power = 10.0 ** math.floor(math.log10((high - low) / most))
    steps = (power * factor for factor in (1, 2, 2.5, 5, 10))
    step = next((step for step in steps if step * most >= high - low and not (counts and step % 1)), 1)
    values = (step * count for count in range(math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9) + 1))
    return [Tick(percent(value, low, high), f"{value:,.9f}".rstrip("0").rstrip(".")) for value in values]


def time_axis(start_s: float, end_s: float, *, margin: float = 0) -> Axis:
    """With no tick within `margin` percent of either end."""
    units = (("h", 3600, 3 * 3600), ("min", 60, 180), ("s", 1, 1), ("ms", 0.001, 0))
    unit, size_s = next((unit, size_s) for unit, size_s, from_s in units if end_s - start_s >= from_s)
    marks = ticks(start_s / size_s, end_s / size_s, most=5)
    return Axis([tick for tick in marks if margin <= tick.at <= 100 - margin], unit)


def frequency_axis(low_hz: float, high_hz: float) -> Axis:
    unit, size_hz = frequency_unit(high_hz)
    return Axis(ticks(low_hz / size_hz, high_hz / size_hz, most=6), unit)


def bar_chart(counts: Ints, series: Sequence[Series], *, x: Axis, hint: Callable[[int], str]) -> BarChart:
    """Stacked bars from `counts` of shape (series, bins)."""
    tops = counts.cumsum(axis=0)
    highest = max(int(tops.max(initial=0)), 1) * 1.08
    width = 100 / counts.shape[1]
    bars = []
    for column in np.flatnonzero(counts.sum(axis=0)).tolist():
        parts = [
            (one.style, percent(top - count, 0, highest), percent(count, 0, highest))
            for one, count, top in zip(series, counts[:, column].tolist(), tops[:, column].tolist(), strict=True)
            if count
        ]
        bars.append(Bar(round(column * width, 3), round(width, 3), hint(column), parts))
    shown = [one for one, row in zip(series, counts, strict=True) if row.any()]
    return BarChart(bars, x, Axis(ticks(0, highest, counts=True)), shown)


def value_chart(values: Doubles, hints: Sequence[str], *, x: Axis, title: str, style: str, most: float) -> BarChart:
    """One bar for each of `values`, zeros too, on a scale that reaches `most`. NaN leaves a gap."""
    highest, width = (most or 1) * 1.08, 100 / len(values)
    bars, gaps = [], []
    for column, (value, hint) in enumerate(zip(values.tolist(), hints, strict=True)):
        bar = Bar(round(column * width, 3), round(width, 3), hint, [])
        if math.isnan(value):
            gaps.append(bar)
        else:
            bars.append(bar._replace(parts=[(style if value else "zero", 0, percent(value, 0, highest))]))
    y = Axis(ticks(0, highest, counts=not np.nansum(values % 1) and most >= 1), title=title)
    return BarChart(bars, x, y, [], gaps)


def binned(values: Doubles, rows: Ints, *, n_rows: int, n_bins: int) -> Ints:
    """Counts of shape (rows, bins), for `values` between 0 and 1."""
    bins = np.clip((values * n_bins + 1e-9).astype(np.int64), 0, n_bins - 1)
    return np.bincount(rows * n_bins + bins, minlength=n_rows * n_bins).reshape(n_rows, n_bins)
