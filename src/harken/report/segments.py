"""The report of `segment`: the counts, and the cuts drawn on the sound so that they can be checked by eye."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from harken.core.arrays import Doubles
from harken.core.errors import Problem
from harken.core.recordings import Recording
from harken.report.cards import Band, Card, Event, make_card
from harken.report.charts import Axis, BarChart, Series, Tick, bar_chart, binned, percent
from harken.report.gallery import evenly, events_of, usual_band
from harken.report.page import label_style, write_page
from harken.report.problems import by_reason
from harken.report.words import counted, duration

_N_PASSAGES, _PASSAGE_CALLS = 8, 7
_LONGEST_PASSAGE_SAMPLES = 700_000
_N_CARDS = 5
_LONGEST_SOUND_S = 5
_DURATION_BARS = 48
_MOST_ROWS = 200
_EDGES = ["start_s", "end_s", "low_hz", "high_hz"]

Box = tuple[float, float, float, float]


class _Passage(NamedTuple):
    card: Card
    boxes: list[Box]


def write_segment_report(
    path: Path,
    *,
    calls: pd.DataFrame,
    counts: pd.DataFrame,
    searched: Sequence[Recording],
    hours: float,
    problems: Sequence[Problem],
    notes: Sequence[str],
    settings: Mapping[str, str],
) -> None:
    """`counts` has a row for each recording or, if the calls have a `bout`, for each of those."""
    recordings, durations_s = {one.name: one for one in searched}, (calls["end_s"] - calls["start_s"]).to_numpy(float)
    usual, order = usual_band([calls]), np.argsort(durations_s, kind="stable")
    middle = max((len(calls) - _N_CARDS) // 2, 0)
    picks = {"Typical": order[middle:], "Shortest": order, "Longest": order[::-1]}
    shelves = {
        title: cards_of(calls.iloc[rows[:_N_CARDS]], recordings, usual=usual, longest_sound_s=_LONGEST_SOUND_S)
        for title, rows in list(picks.items())[: 3 if len(calls) >= 3 * _N_CARDS else min(len(calls), 1)]
    }
    write_page(
        path,
        "segments.html",
        n_calls=len(calls),
        is_of_bouts="bout" in calls,
        n_rows=len(counts),
        rows=counts.dropna(subset="calls")
        .sort_values("calls", ascending=False, kind="stable")[:_MOST_ROWS]
        .to_dict("records"),
        n_with_calls=int((counts["calls"] > 0).sum()),
        hours=hours,
        median_s=np.median(durations_s) if len(calls) else None,
        durations=_duration_chart(durations_s) if len(calls) else None,
        passages=_passages(calls, recordings, usual) if len(calls) else [],
        shelves=shelves,
        notes=notes,
        problems=by_reason(problems),
        settings=settings,
    )


def cards_of(
    table: pd.DataFrame, recordings: Mapping[str, Recording], *, usual: Band | None, longest_sound_s: float
) -> list[Card]:
    return [make_card(event, usual=usual, longest_sound_s=longest_sound_s) for event in events_of(table, recordings)]


def _duration_chart(durations_s: Doubles) -> BarChart:
    powers = np.log10(durations_s)
    low, high = math.floor(powers.min()), math.floor(powers.max()) + 1
    counts = binned((powers - low) / (high - low), np.zeros(len(powers), np.int64), n_rows=1, n_bins=_DURATION_BARS)
    edges_s = np.logspace(low, high, _DURATION_BARS + 1)
    axis = Axis([Tick(percent(power, low, high), duration(10.0**power)) for power in range(low, high + 1)])

    def hint(bar: int) -> str:
        return f"{duration(edges_s[bar])} to {duration(edges_s[bar + 1])}: {counted(int(counts[0, bar]), 'call')}"

    return bar_chart(counts, [Series("calls", label_style(0))], x=axis, hint=hint)


def _passages(calls: pd.DataFrame, recordings: Mapping[str, Recording], usual: Band | None) -> list[_Passage]:
    """Around calls that are evenly spaced through all, so that they are a fair sample."""
    count = min(_N_PASSAGES, math.ceil(len(calls) / _PASSAGE_CALLS))
    span_s = _PASSAGE_CALLS * float((calls["end_s"] - calls["start_s"]).median())
    passages = []
    for event in events_of(calls.iloc[evenly(0, len(calls), 2 * count + 1)[1::2] or [0]], recordings):
        header = event.recording.header
        own_s = min(span_s, _LONGEST_PASSAGE_SAMPLES / header.rate_hz)
        start_s = max((event.start_s + event.end_s - own_s) / 2, 0)
        view = Event(event.recording, event.channel, start_s, min(start_s + own_s, header.duration_s), usual, "")
        card = make_card(view, usual=event.band, longest_sound_s=_LONGEST_SOUND_S)
        passages.append(_Passage(card, _boxes(card, calls[calls["file"] == event.recording.name])))
    return passages


def _boxes(card: Card, calls: pd.DataFrame) -> list[Box]:
    if card.clip is None:
        return []
    seen_s, seen_hz = card.clip.seen_s, card.clip.seen_hz
    seen = calls.loc[(calls["end_s"] > seen_s[0]) & (calls["start_s"] < seen_s[1]), _EDGES].to_numpy().tolist()
    return [
        (percent(start_s, *seen_s), percent(end_s, *seen_s), percent(low_hz, *seen_hz), percent(high_hz, *seen_hz))
        for start_s, end_s, low_hz, high_hz in seen
    ]
