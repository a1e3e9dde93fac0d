"""Grids of shaded cells: a row for each site, hour or other group, and a column for each period or value."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

import numpy as np

from harken.core.arrays import Doubles
from harken.report.charts import Series
from harken.report.columns import Columns
from harken.report.words import number

_SHADES = 6
_RUNS = ("none", "gap", "unsearched", "")
"""Styles that hold no value, so that neighbours become one cell. The last is not drawn."""


class Cell(NamedTuple):
    column: int
    span: int
    style: str
    hint: str
    text: str


class Row(NamedTuple):
    name: str
    cells: list[Cell]
    totals: Sequence[str] = ()


@dataclass(frozen=True, slots=True)
class Grid:
    rows: list[Row]
    columns: Columns
    legend: list[Series]
    row_title: str
    unit: str = ""
    headings: Sequence[str] = ()
    """Of each row's totals."""


def cells(
    styles: Sequence[str], names: Sequence[str], say: Callable[[int], str], texts: Sequence[str] = ()
) -> list[Cell]:
    """One row. `say` tells what a column holds, and `texts` stand in the cells."""
    made = []
    for style, group in groupby(range(len(styles)), styles.__getitem__):
        run = list(group)
        if style not in _RUNS:
            made += [Cell(at, 1, style, f"{names[at]}: {say(at)}", texts[at] if texts else "") for at in run]
        elif style:
            when = names[run[0]] if len(run) == 1 else f"{names[run[0]]} \N{EN DASH} {names[run[-1]]}"
            made.append(Cell(run[0], len(run), style, f"{when}: {say(run[0])}", ""))
    return made


def shades(values: Doubles) -> tuple[list[list[str]], list[Series]]:
    """The style of each of `values` (rows, columns), and the legend of those above zero. NaN is "none"."""
    bounds = _bounds(values[values > 0])
    levels = np.linspace(_SHADES, 1, len(bounds)).round().astype(int)[::-1] if len(bounds) > 1 else [_SHADES - 2]
    styles = [f"s{level}" for level in levels]
    # Sums of minutes come to 24.000000001 hours.
    steps = np.searchsorted(bounds, values * (1 - 1e-6))
    places = np.where(np.isnan(values), -1, np.where(values > 0, steps, -2))
    legend = [Series(f"\N{LESS-THAN OR EQUAL TO} {number(bound)}", styles[at]) for at, bound in enumerate(bounds)]
    return np.array([*styles, "nil", "none"])[places].tolist(), legend


def _bounds(values: Doubles) -> list[float]:
    """Round upper bounds of the shades: even steps, or growing ones where a few values tower over the rest."""
    if not values.size:
        return []
    highest = float(values.max()) * (1 - 1e-6)
    if np.ptp(values) <= highest * 1e-6:
        return [float(values.max())]
    power = math.floor(math.log10(highest))
    if highest > 8 * np.median(values):
        bounds = [factor * 10.0**exponent for exponent in range(power - 3, power + 2) for factor in (1, 3)]
        bounds = bounds[: np.searchsorted(bounds, highest) + 1][-_SHADES:]
    else:
        steps = (factor * 10.0**exponent for exponent in (power - 1, power) for factor in (1, 2, 4, 5))
        step = next(step for step in steps if step * _SHADES >= highest)
        bounds = [step * count for count in range(1, math.ceil(highest / step) + 1)]
    return [bound for bound in bounds if bound >= min(1, highest) or (values % 1).any()]
