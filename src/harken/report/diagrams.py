"""Figures for sequences, as positions in percent: estimates with intervals, curves, and transitions between types."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from harken.report.charts import Axis, Tick, percent, ticks

MOST_NODES, LEAST_SHARE = 16, 0.1
_RING, _NODE = 36, 4.4


class Mark(NamedTuple):
    corpus: str
    style: str
    value: float | None
    at: float
    ends: tuple[float, float] | None
    sentence: str


class Forest(NamedTuple):
    title: str
    marks: list[Mark]
    x: Axis
    null_at: float | None


class Curves(NamedTuple):
    lines: list[tuple[str, str, str]]
    """Each one's name, style and points."""
    x: Axis
    y: Axis


class Node(NamedTuple):
    name: str
    x: float
    y: float
    pairs: int


class Arrow(NamedTuple):
    path: str
    share: float
    hint: str


class Diagram(NamedTuple):
    nodes: list[Node]
    arrows: list[Arrow]
    n_types: int


def forest(title: str, findings: pd.DataFrame, null: float | None, styles: Mapping[str, str]) -> Forest:
    numbers = np.append(findings[["value", "low", "high"]].to_numpy(float), null or 0)
    low, high = np.nanmin(numbers), np.nanmax(numbers)
    low, high = low - 0.06 * (high - low or 1), high + 0.06 * (high - low or 1)
    marks = [
        Mark(
            row["corpus"],
            styles[row["corpus"]],
            None if math.isnan(row["value"]) else row["value"],
            percent(np.nan_to_num(row["value"]), low, high),
            None if math.isnan(row["low"]) else (percent(row["low"], low, high), percent(row["high"], low, high)),
            row["sentence"],
        )
        for row in findings.to_dict("records")
    ]
    return Forest(title, marks, Axis(ticks(low, high, most=4)), None if null is None else percent(null, low, high))


def curves(table: pd.DataFrame, x: str, y: str, styles: Mapping[str, str], *, x_title: str, y_title: str) -> Curves:
    """With `x` on a logarithmic scale."""
    low, high, top = math.log10(table[x].min()), math.log10(table[x].max()) + 1e-6, 1.08 * table[y].max() or 1
    steps = (1,) if high - low > 2.5 else (1, 2, 5)
    marks = [step * 10**power for power in range(math.ceil(high) + 1) for step in steps]
    axis = [Tick(percent(math.log10(one), low, high), f"{one:,}") for one in marks if low <= math.log10(one) <= high]
    lines = [
        (
            str(name),
            styles[str(name)],
            " ".join(
                f"{percent(math.log10(a), low, high)},{100 - percent(b, 0, top):.2f}"
                for a, b in zip(own[x], own[y], strict=True)
            ),
        )
        for name, own in table.groupby("corpus", sort=False)
    ]
    return Curves(lines, Axis(axis, title=x_title), Axis(ticks(0, top), title=y_title))


def diagram(transitions: pd.DataFrame) -> Diagram:
    """The commonest types on a ring, each followed by its likeliest successor so that a song runs round it."""
    totals = transitions.groupby("current")["pairs"].sum()
    sizes = totals.add(transitions.groupby("next")["pairs"].sum(), fill_value=0).sort_values(
        ascending=False, kind="stable"
    )
    left, ring = sizes.index[:MOST_NODES].tolist(), list[str]()
    counts = {
        (row["current"], row["next"]): row
        for row in transitions[transitions["current"].isin(left) & transitions["next"].isin(left)].to_dict("records")
    }
    while left:
        ring.append(max(left, key=lambda name: counts.get((ring[-1], name), {}).get("pairs", 0)) if ring else left[0])
        left.remove(ring[-1])
    places = {name: _RING * np.exp(2j * np.pi * (at / len(ring) - 0.25)) for at, name in enumerate(ring)}
    arrows = [
        Arrow(
            _path(places[current], places[following]),
            row["share"],
            f"{current} to {following}: {row['share']:.0%}, {row['pairs']:,} times",
        )
        for (current, following), row in counts.items()
        if row["share"] >= LEAST_SHARE
    ]
    return Diagram(
        [Node(name, round(at.real, 2), round(at.imag, 2), int(totals.get(name, 0))) for name, at in places.items()],
        arrows,
        len(sizes),
    )


def _path(start: complex, end: complex) -> str:
    if start == end:
        outward, turn = start / abs(start), np.exp(0.55j)
        points, command = (
            [
                start + outward * size * side
                for size, side in ((_NODE, 1 / turn), (14, 1 / turn), (14, turn), (_NODE + 1.6, turn))
            ],
            "C",
        )
    else:
        bend = (start + end) / 2 + 0.16j * (end - start)
        first, last = (at + (bend - at) / abs(bend - at) * gap for at, gap in ((start, _NODE), (end, _NODE + 1.6)))
        points, command = [first, bend, last], "Q"
    first_text, *others = (f"{one.real:.2f},{one.imag:.2f}" for one in points)
    return f"M{first_text}{command}{' '.join(others)}"
