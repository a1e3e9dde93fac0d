"""Which events get a card. Their number is bounded, so the size of a report does not follow the number of hits."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from harken.core.arrays import Doubles
from harken.core.recordings import Recording
from harken.report.cards import Band, Card, Event, make_card

MOST_LABELS = 10
_SOUND_BUDGET_S = 200
LONGEST_SOUND_S = 8

Kind = Literal["examples", "best", "spread", "weaker", "negatives"]


class _Quota(NamedTuple):
    examples: int
    best: int
    spread: int
    weaker: int


_QUOTAS = {1: _Quota(10, 10, 15, 10), 2: _Quota(5, 10, 10, 5), 5: _Quota(5, 5, 5, 5), MOST_LABELS: _Quota(2, 3, 3, 2)}
"""Cards per label, by the most labels that the quota serves."""


class _Pick(NamedTuple):
    kind: Kind
    table: pd.DataFrame
    positions: Sequence[int]

    @property
    def chosen(self) -> pd.DataFrame:
        return self.table.iloc[list(self.positions)]


@dataclass(frozen=True, slots=True)
class Shelf:
    kind: Kind
    cards: list[Card]
    total: int


def galleries(
    labels: Sequence[str],
    *,
    hits: pd.DataFrame,
    weaker: pd.DataFrame,
    examples: pd.DataFrame,
    recordings: Mapping[str, Recording],
) -> tuple[dict[str, list[Shelf]], Shelf]:
    """The shelves of cards for each of the first labels, and a shelf of negative examples."""
    labels = labels[:MOST_LABELS]
    quota = next(quota for most, quota in _QUOTAS.items() if len(labels) <= most)
    is_negative = examples["negative"].astype(bool)
    tables = examples[~is_negative], hits, weaker
    picks = {label: _picks(*(table[table["label"] == label] for table in tables), quota=quota) for label in labels}
    negatives = _Pick("negatives", examples[is_negative], evenly(0, int(is_negative.sum()), max(quota.examples, 5)))
    n_cards = len(negatives.positions) + sum(len(pick.positions) for own in picks.values() for pick in own)
    longest_sound_s = min(_SOUND_BUDGET_S / max(n_cards, 1), LONGEST_SOUND_S)

    def shelf(pick: _Pick, usual: Band | None) -> Shelf:
        cards = [make_card(event, usual=usual, longest_sound_s=longest_sound_s) for event in _events(pick, recordings)]
        return Shelf(pick.kind, cards, len(pick.table))

    usual = {label: usual_band([pick.chosen for pick in own]) for label, own in picks.items()}
    shelves = {label: [shelf(pick, usual[label]) for pick in own if pick.positions] for label, own in picks.items()}
    return shelves, shelf(negatives, usual[labels[0]] if len(labels) == 1 else None)


def _picks(examples: pd.DataFrame, hits: pd.DataFrame, weaker: pd.DataFrame, *, quota: _Quota) -> list[_Pick]:
    first = int((hits["score"] >= 1).sum())  # Only the examples score 1, and they have their own shelf.
    fits = len(hits) - first <= quota.best + quota.spread
    stop = len(hits) if fits else first + quota.best
    return [
        _Pick("examples", examples, evenly(0, len(examples), quota.examples)),
        _Pick("best", hits, range(first, stop)),
        _Pick("spread", hits, [] if fits else evenly(stop - 1, len(hits), quota.spread + 1)[1:]),
        _Pick("weaker", weaker, range(min(len(weaker), quota.weaker))),
    ]


def evenly(start: int, stop: int, most: int) -> list[int]:
    """Up to `most` positions, the first and the last among them."""
    return [round(position) for position in np.linspace(start, stop - 1, min(most, stop - start)).tolist()]


def usual_band(tables: Sequence[pd.DataFrame]) -> Band | None:
    edges_hz = np.concatenate([_edges_hz(table) for table in tables])
    known_hz = edges_hz[np.isfinite(edges_hz).all(axis=1)]
    if not len(known_hz):
        return None
    return float(np.percentile(known_hz[:, 0], 10)), float(np.percentile(known_hz[:, 1], 90))


def events_of(table: pd.DataFrame, recordings: Mapping[str, Recording]) -> Iterator[Event]:
    """Without score or rank."""
    for row, edges_hz in zip(table.to_dict("records"), _edges_hz(table), strict=True):
        recording = recordings[row["file"]]
        low_hz, high_hz = np.where(np.isnan(edges_hz), (0, recording.header.nyquist_hz), edges_hz).tolist()
        yield Event(
            recording,
            channel=None if pd.isna(row["channel"]) else int(row["channel"]),
            start_s=row["start_s"],
            end_s=row["end_s"],
            band=None if np.isnan(edges_hz).all() else (low_hz, high_hz),
            label=row["label"],
        )


def _edges_hz(table: pd.DataFrame) -> Doubles:
    return table[["low_hz", "high_hz"]].astype(float).to_numpy()


def _events(pick: _Pick, recordings: Mapping[str, Recording]) -> Iterator[Event]:
    is_hit = pick.kind in ("best", "spread")
    for position, event in zip(pick.positions, events_of(pick.chosen, recordings), strict=True):
        score = pick.table["score"].iloc[position] if is_hit or pick.kind == "weaker" else None
        yield replace(event, score=score, rank=position + 1 if is_hit else None)
