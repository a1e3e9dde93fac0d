"""What a search learns from its examples and a sample of the collection, and the scores that it gives with that."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from harken.core.arrays import Floats
from harken.search.descriptors import Descriptors
from harken.search.events import Events, compare, events_among, in_company, standards
from harken.search.likeness import Likeness
from harken.search.query import Query
from harken.search.ranker import Rankers, probability
from harken.search.scan import Candidates, Places

HIT = np.dtype(
    [
        *[("recording_id", "i8"), ("channel", "i4"), ("start_s", "f8"), ("end_s", "f8")],
        *[("low_hz", "f8"), ("high_hz", "f8"), ("score", "f8"), ("spot", "f4"), ("glance", "f4")],
    ]
)
Hits = NDArray[np.void]

_CUT_LOG_ODDS = -1.1
"""A score of 0.5 falls here, at a probability of a quarter: F1 is greatest when cut at half its own value, about 0.5."""
_BAND_SHARE = 0.35
"""A hit's band holds whatever comes within this share of its strongest band's salience."""


@dataclass(frozen=True, slots=True)
class Judge:
    """With this, any stretch can be scored on its own."""

    query: Query
    likeness: Likeness
    negatives: Floats
    facts: dict[str, float]
    """Of the whole search. They move all its scores together."""

    @classmethod
    def of(cls, query: Query, likeness: Likeness, sample: Sequence[Events], negatives: Descriptors) -> Self:
        return cls(
            query, likeness, likeness.space.embed(negatives).views["overall"], likeness.facts | standards(sample)
        )

    def second_look(self, events: Events) -> dict[str, Floats]:
        examples = self.likeness.examples.views["overall"]
        return in_company(events, self.query, self.negatives, examples, self.facts["best_15"])

    def with_facts(self, log_odds: Floats) -> dict[str, Floats]:
        return {"company": log_odds} | {name: np.full_like(log_odds, value) for name, value in self.facts.items()}

    def hits(self, events: Events, rankers: Rankers) -> Hits:
        log_odds = rankers.calibration.log_odds(self.with_facts(rankers.company.log_odds(self.second_look(events))))
        scores = probability(log_odds.astype(float) - _CUT_LOG_ODDS)
        return as_hits(self.query, events.places, events.strong, scores)[~events.is_example]


def find_events(query: Query, likeness: Likeness, rankers: Rankers, candidates: Candidates) -> Events:
    compared = compare(query, likeness, candidates)
    return events_among(compared, rankers.likeness.log_odds(compared.measures))


def as_hits(query: Query, places: Places, strong: Floats, scores: Floats | float) -> Hits:
    hits, focus, edges_hz = np.empty(len(places), HIT), query.focus, np.array(query.grid.bands.edges_hz)
    for name in ("recording_id", "channel", "spot", "glance"):
        hits[name] = places[name]
    hits["start_s"], hits["end_s"] = places["start"] / query.grid.clock_hz, places["stop"] / query.grid.clock_hz
    strong = strong[:, : focus.stop_band - focus.first_band]
    in_band = strong >= _BAND_SHARE * strong.max(axis=1, keepdims=True)
    hits["low_hz"] = edges_hz[focus.first_band + in_band.argmax(axis=1)]
    hits["high_hz"] = edges_hz[focus.stop_band - in_band[:, ::-1].argmax(axis=1)]
    hits["score"] = scores
    return hits
