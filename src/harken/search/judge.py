"""What a search learns from its examples and a sample of the collection, and the scores that it gives with that."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from harken.core.arrays import Floats
from harken.search.descriptors import Descriptors
from harken.search.events import Events, compare, events_among, in_company, standards
from harken.search.glimpses import Places
from harken.search.likeness import Likeness
from harken.search.query import Query
from harken.search.ranker import Rankers, probability
from harken.search.scan import Candidates

HIT = np.dtype(
    [
        *[("recording_id", "i8"), ("channel", "i4"), ("start_s", "f8"), ("end_s", "f8")],
        *[("low_hz", "f8"), ("high_hz", "f8"), ("score", "f8"), ("spot", "f4"), ("glance", "f4")],
    ]
)
Hits = NDArray[np.void]

_CUT_LOG_ODDS = -1.1
"""A score of 0.5 falls here, at a probability of a quarter, since F1 peaks when cut at half its own value."""
_NEGATIVE_SHARPNESS, _NEGATIVE_MARGIN = 10, 0.08
_BAND_SHARE = 0.25
"""A hit's band holds whatever comes within this share of its strongest band's salience."""


class Marks(NamedTuple):
    """Sounds as points, for telling positives from negatives."""

    overall: Floats
    log_durations: Floats

    @classmethod
    def of(cls, likeness: Likeness, described: Descriptors) -> "Marks":
        return cls(likeness.space.embed(described).views["overall"], np.log(described.duration))

    def distances(self, others: "Marks") -> Floats:
        """From each of the others to the nearest of these."""
        tempos = (others.log_durations - self.log_durations[:, None]) ** 2
        return np.asarray((1.02 - self.overall @ others.overall.T + np.minimum(tempos, 0.1)).min(axis=0))


@dataclass(frozen=True, slots=True)
class Judge:
    """With this, any stretch can be scored on its own."""

    query: Query
    likeness: Likeness
    negatives: Marks
    facts: dict[str, float]
    """Of the whole search. They move all its scores together."""

    @classmethod
    def of(cls, query: Query, likeness: Likeness, sample: Sequence[Events], negatives: Descriptors) -> Self:
        return cls(query, likeness, Marks.of(likeness, negatives), likeness.facts | standards(sample))

    def second_look(self, events: Events, *, vouch: bool = True) -> dict[str, Floats]:
        return in_company(events, self.query, self.facts["best_15"], vouch=vouch)

    def with_facts(self, events: Events, log_odds: Floats) -> dict[str, Floats]:
        return {"company": log_odds, **events.closeness} | {
            name: np.full_like(log_odds, value) for name, value in self.facts.items()
        }

    def hits(self, events: Events, rankers: Rankers, *, vouch: bool = True) -> Hits:
        """Without `vouch`, the scores are those that the events would get far from any example."""
        in_context = rankers.company.log_odds(self.second_look(events, vouch=vouch))
        log_odds = rankers.calibration.log_odds(self.with_facts(events, in_context))
        scores = probability(log_odds.astype(float) - _CUT_LOG_ODDS)
        if len(self.negatives.overall):
            scores *= self._not_negative(events)
        return as_hits(self.query, events.places, events.strong, scores)[~events.is_example]

    def _not_negative(self, events: Events) -> Floats:
        """Near 1 for an event that is nearer to a positive than to any negative, and near 0 the other way round."""
        frames = np.clip(events.places["stop"] - events.places["start"], *self.query.passages or (0, np.inf))
        found, positives = Marks(events.overall, np.log(frames)), Marks.of(self.likeness, self.query.examples)
        lead = np.log(self.negatives.distances(found) / positives.distances(found))
        return probability(_NEGATIVE_SHARPNESS * (lead + _NEGATIVE_MARGIN))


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
