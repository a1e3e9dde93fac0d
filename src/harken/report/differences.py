"""Tests between groups as a panel for each measure: the matrix, and each recording as a dot."""

from typing import Any, NamedTuple

import pandas as pd

from harken.report.charts import Axis, percent, ticks
from harken.report.gallery import evenly
from harken.report.words import TESTED, number, p_value

_MOST_DOTS = 200
_GOLDEN = 0.618  # Steps of it spread any number of equal values evenly over a strip's height.


class _Cell(NamedTuple):
    text: str
    is_significant: bool
    hint: str


class _Dot(NamedTuple):
    left: float
    top: int
    hint: str


class _Group(NamedTuple):
    name: str
    cells: list[_Cell | None]
    figures: list[str]
    dots: list[_Dot]
    median_at: float


class Panel(NamedTuple):
    title: str
    groups: list[_Group]
    axis: Axis
    n_significant: int
    most_dots: int | None
    """If a group has more recordings than dots."""


def panels_of(pairs: pd.DataFrame, groups: pd.DataFrame, recordings: pd.DataFrame) -> list[Panel]:
    return [
        _panel(str(measure), pairs[pairs["measure"] == measure], own, recordings.dropna(subset=[measure]))
        for measure, own in groups.groupby("measure", sort=False)
    ]


def _panel(measure: str, pairs: pd.DataFrame, groups: pd.DataFrame, recordings: pd.DataFrame) -> Panel:
    cells = {(pair["group"], pair["other"]): _cell(pair) for pair in pairs.to_dict("records")}
    highest = (recordings[measure].max() or 1) * 1.04
    rows = [
        _Group(
            group["group"],
            [cells.get((group["group"], other)) for other in groups["group"]],
            [number(group[name]) for name in ("recordings", "zeros", "mean", "median")],
            _dots(recordings[recordings["group"] == group["group"]], measure, highest),
            percent(group["median"], 0, highest),
        )
        for group in groups.to_dict("records")
    ]
    most_dots = _MOST_DOTS if groups["recordings"].max() > _MOST_DOTS else None
    return Panel(TESTED[measure], rows, Axis(ticks(0, highest)), int(pairs["significant"].sum()), most_dots)


def _cell(pair: dict[Any, Any]) -> _Cell:
    hint = (
        f"{pair['group']} has more than {pair['other']} in {pair['superiority']:.0%} of pairs of recordings\n"
        f"p {p_value(pair['p'])}{'' if pair['exact'] else ' (approximate)'}, corrected {p_value(pair['p_holm'])}"
    )
    return _Cell(p_value(pair["p_holm"]), pair["significant"], hint)


def _dots(recordings: pd.DataFrame, measure: str, highest: float) -> list[_Dot]:
    shown = recordings.sort_values(measure).iloc[evenly(0, len(recordings), _MOST_DOTS)]
    return [
        _Dot(percent(value, 0, highest), round(15 + 70 * ((0.5 + at * _GOLDEN) % 1)), f"{file}: {number(value)}")
        for at, (file, value) in enumerate(zip(shown["file"], shown[measure], strict=True))
    ]
