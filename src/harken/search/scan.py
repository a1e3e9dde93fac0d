"""The promising proposals become candidates, described in full."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from harken.core.arrays import Floats
from harken.core.errors import Problem
from harken.search.descriptors import Descriptors, joined
from harken.search.glimpses import PLACE, Glimpse, Places, glimpses
from harken.search.query import Query
from harken.search.ranker import Ranker
from harken.search.spots import best_within
from harken.search.stretches import LevelReader, Stretch

_FRAMES_PER_CANDIDATE = 3
_FEWEST_CANDIDATES = 40
_CANDIDATES_AT_ONCE = 1_024


class Bars(NamedTuple):
    """What a proposal must reach to be described in full."""

    spot: float
    glance: float


OPEN_BARS = Bars(spot=0.0, glance=-7.5)


@dataclass(frozen=True, slots=True)
class Candidates:
    places: Places
    descriptors: Descriptors
    spots: Floats
    """Of frames at even steps."""


def scan(
    reader: LevelReader, stretches: Sequence[Stretch], query: Query, ranker: Ranker, bars: Bars, problems: list[Problem]
) -> Iterator[Candidates]:
    """The proposals that clear the bars, up to a fixed density, about a thousand at a time."""
    parts: list[Candidates] = []
    for glimpse in glimpses(reader, stretches, query, bars.spot, problems):
        parts.append(_promising(glimpse, query, ranker, bars.glance))
        if sum(len(part.places) for part in parts) >= _CANDIDATES_AT_ONCE:
            yield _pooled(parts)
            parts = []
    if parts:
        yield _pooled(parts)


def _promising(glimpse: Glimpse, query: Query, ranker: Ranker, least: float) -> Candidates:
    log_odds = ranker.of_rows(glimpse.measures)
    rows = np.flatnonzero(log_odds >= least)
    if len(rows) > (most := glimpse.ground.sheet.n_frames // _FRAMES_PER_CANDIDATE + _FEWEST_CANDIDATES):
        rows = rows[np.sort(np.argsort(-log_odds[rows])[:most])]
    intervals, places = glimpse.intervals[rows], glimpse.places[rows]
    places["spot"], places["glance"] = best_within(glimpse.spots, intervals), log_odds[rows]
    described = query.describe(glimpse.ground, glimpse.running, intervals) if len(rows) else query.examples.take(rows)
    return Candidates(places, described, glimpse.spots[::16].copy())


def _pooled(parts: Sequence[Candidates]) -> Candidates:
    places = np.concatenate([part.places for part in parts], dtype=PLACE)
    return Candidates(
        places, joined([part.descriptors for part in parts]), np.concatenate([part.spots for part in parts])
    )
