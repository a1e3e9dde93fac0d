"""The dog owner's page: totals, each dog, the daily routine, bouts to answer on, and how well the models do."""

import hashlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from harken.core.arrays import Doubles
from harken.core.errors import Problem
from harken.formats.export import TIME_DECIMALS, inert_rows
from harken.report.bout_cards import KEYS, Material, choose_shelves, shown
from harken.report.charts import Axis, BarChart, Tick, percent, value_chart
from harken.report.columns import hour_columns
from harken.report.page import label_style, write_page
from harken.report.problems import by_reason
from harken.report.words import counted, duration, number

MOST_DOGS = 12
_MOST_TYPES = 6
_COLUMNS = ["file", "start_s", "end_s", "label", "low_hz", "high_hz", "channel", "event_id", *KEYS, "as_written"]
_HOURS = hour_columns(np.arange(24), first_hour=0)
_SHARES = Axis([Tick(share, f"{share}%") for share in range(0, 101, 25)])

Facts = Mapping[str, Any]


class Curve(NamedTuple):
    """In percent of the plot."""

    scores: Sequence[Facts]
    places: list[float]
    x: Axis
    line: str
    band: str


def write_barks_report(
    path: Path, facts: Facts, material: Material, *, problems: Sequence[Problem], collection: object
) -> None:
    """`facts` are those of `harken barks --json`. `collection` is as the user named it, if they did."""
    shelves, recorded_s = choose_shelves(material.bouts), np.array(facts["routine"]["recorded_s"])
    on_page = [shelf.bouts for own in shelves.values() for shelf in own]
    write_page(
        path,
        "barks.html",
        **facts,
        collection=collection,
        shown_dogs=[_dog(one, rank, material, recorded_s) for rank, one in enumerate(facts["dogs"][:MOST_DOGS])],
        daily=_routine(facts["routine"]["barks"], recorded_s, "c0"),
        filmed=_filmed(recorded_s),
        shelves={section: [(shelf, shown(material, shelf.bouts)) for shelf in own] for section, own in shelves.items()},
        n_shown=sum(int((bouts["label"] == "dog").sum()) for bouts in on_page),
        names=material.names,
        descriptions=material.descriptions,
        curves={key: _curve(scores) for key, scores in facts["learning"].items() if scores},
        shares=_SHARES,
        table=_table(pd.concat(on_page or [material.bouts[:0]]), f"{path.stem}-answers.csv"),
        problems=by_reason(problems),
    )


def _dog(dog: Facts, rank: int, material: Material, recorded_s: Doubles) -> Facts:
    style = "c7" if dog["dog"] == "cannot tell" else label_style(rank + 1)
    examples = dog["repertoire"]["examples"][:_MOST_TYPES] if dog["repertoire"] else []
    chart = _routine(dog["barks_by_hour"], recorded_s, style)
    return {**dog, "style": style, "chart": chart, "examples": [material.bark_url(row) for row in examples]}


def _routine(barks: Sequence[int], recorded_s: Doubles, style: str) -> BarChart | None:
    """An hour in which nothing was filmed is a gap, and no quiet hour."""
    if not recorded_s.any():
        return None
    rates = np.divide(60 * np.array(barks), recorded_s, out=np.full(24, np.nan), where=recorded_s > 0)
    hints = [
        f"{hour}\n{counted(count, 'bark')} in {duration(seconds)}: {number(rate)} a minute"
        if seconds
        else f"{hour}\nNot recorded"
        for hour, count, seconds, rate in zip(_HOURS.names, barks, recorded_s, rates, strict=True)
    ]
    most = float(np.nanmax(rates))
    return value_chart(rates, hints, x=_HOURS.axis, title="Barks per recorded minute", style=style, most=most)


def _filmed(recorded_s: Doubles) -> BarChart:
    minutes = np.where(recorded_s > 0, recorded_s / 60, np.nan)
    hints = [
        f"{hour}\n{duration(own) if own else 'Not'} recorded"
        for hour, own in zip(_HOURS.names, recorded_s, strict=True)
    ]
    return value_chart(minutes, hints, x=_HOURS.axis, title="Minutes recorded", style="c7", most=recorded_s.max() / 60)


def _curve(scores: Sequence[Facts]) -> Curve:
    """Each doubling of the labels gets the same room."""
    logs = np.log([one["labels"] for one in scores])
    margin = 0.05 * np.ptp(logs) or 1
    places = [percent(value, logs[0] - margin, logs[-1] + margin) for value in logs.tolist()]
    line, lows, highs = (
        [f"{place},{100 - 100 * one[name]:.1f}" for place, one in zip(places, scores, strict=True)]
        for name in ("right", "low", "high")
    )
    ticks = [Tick(place, f"{one['labels']:,}") for place, one in zip(places, scores, strict=True)]
    return Curve(
        scores, places, Axis(ticks, title="Answers learned from"), " ".join(line), " ".join(lows + highs[::-1])
    )


def _table(bouts: pd.DataFrame, name: str) -> Facts:
    """What the page needs to save answers as the table that `harken label` reads."""
    rows = [[str(cell) for cell in row] for row in inert_rows(bouts[_COLUMNS].round(TIME_DECIMALS))]
    # Browsers give all local pages one store. A page made after answers were stored starts afresh.
    state = repr((rows, bouts.filter(like="_revision").to_numpy().tolist()))
    key = f"harken-barks-{hashlib.sha256(state.encode()).hexdigest()[:16]}"
    return {"name": name, "header": _COLUMNS, "rows": dict(zip(bouts["event_id"], rows, strict=True)), "key": key}
