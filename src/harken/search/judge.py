"""What a search learns from its examples and a sample of the collection, and the scores that it gives with that."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from harken.core.arrays import Doubles, Floats
from harken.search.descriptors import Descriptors
from harken.search.events import Events, compare, events_among, groups_and_times, in_company, standards
from harken.search.glimpses import Places
from harken.search.lessons import Lessons, Marks, taught_log_odds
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
_UNHEARD = -30
"""The log odds of an example as a neighbour: its support has been counted already."""
_BAND_SHARE = 0.25
"""A hit's band holds whatever comes within this share of its strongest band's salience."""


@dataclass(frozen=True, slots=True)
class Judge:
    """With this, any stretch can be scored on its own."""

    query: Query
    likeness: Likeness
    facts: dict[str, float]
    """Of the whole search. They move all its scores together."""
    lessons: Lessons | None = None
    """There are some if there are negatives."""

    @classmethod
    def of(cls, query: Query, likeness: Likeness, sample: Sequence[Events]) -> Self:
        return cls(query, likeness, likeness.facts | standards(sample))

    def taught(self, negatives: Descriptors, sample: Sequence[Events], rankers: Rankers) -> Self:
        if not len(negatives.duration):
            return self
        positives, rejected = (Marks.of(self.likeness.space, part) for part in (self.query.examples, negatives))
        others = Marks.joined(positives.take(slice(0)), *(self._marks(events) for events in sample))
        log_odds = [np.where(one.is_example, _UNHEARD, self.untaught(one, rankers, vouch=True)) for one in sample]
        return replace(
            self, lessons=Lessons.of(positives, rejected, others, np.concatenate([[], *log_odds], dtype=np.float32))
        )

    def second_look(self, events: Events, *, vouch: bool = True) -> dict[str, Floats]:
        return in_company(events, self.query, self.facts["best_15"], vouch=vouch)

    def with_facts(self, events: Events, log_odds: Floats) -> dict[str, Floats]:
        return {"company": log_odds, **events.closeness} | {
            name: np.full_like(log_odds, value) for name, value in self.facts.items()
        }

    def untaught(self, events: Events, rankers: Rankers, *, vouch: bool) -> Floats:
        """The log odds before any negatives."""
        in_context = rankers.company.log_odds(self.second_look(events, vouch=vouch))
        return rankers.calibration.log_odds(self.with_facts(events, in_context))

    def after_lessons(self, events: Events, log_odds: Floats) -> dict[str, Floats]:
        assert self.lessons is not None
        known = np.where(events.is_example, np.float32(_UNHEARD), log_odds)
        return self.lessons.measure(self._marks(events), known, *groups_and_times(events, self.query))

    def hits(self, events: Events, rankers: Rankers, *, vouch: bool = True) -> Hits:
        """Without `vouch`, the scores are those that the events would get far from any example."""
        log_odds = self.untaught(events, rankers, vouch=vouch)
        if self.lessons is not None:
            log_odds = taught_log_odds(self.after_lessons(events, log_odds), rankers.lessons)
        return as_hits(self.query, events.places, events.strong, scores_of(log_odds))[~events.is_example]

    def _marks(self, events: Events) -> Marks:
        frames = np.clip(events.places["stop"] - events.places["start"], *self.query.passages or (0, np.inf))
        return Marks(events.overall, np.log(frames, dtype=np.float32))


def scores_of(log_odds: Floats) -> Floats:
    return probability(log_odds.astype(float) - _CUT_LOG_ODDS)


def log_odds_of(scores: Doubles) -> Floats:
    scores = np.clip(scores, 1e-7, 1 - 1e-4)
    return (np.log(scores / (1 - scores)) + _CUT_LOG_ODDS).astype(np.float32)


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
