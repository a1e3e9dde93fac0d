"""Candidates are compared with the examples, and the best of each overlapping heap becomes an event."""

from dataclasses import dataclass

import numpy as np

from harken.core.arrays import Bools, Floats, Ints
from harken.search.company import company
from harken.search.descriptors import joined
from harken.search.likeness import Likeness
from harken.search.overlaps import strongest
from harken.search.query import Query
from harken.search.ranker import probability
from harken.search.scan import PLACE, Candidates, Places

_CERTAIN = 30.0
_STANDARD_RANKS = (5, 15, 50, 150)
_LEAST_STANDARD = -6.0


@dataclass(frozen=True, slots=True)
class Compared:
    """A row for each example, then for each candidate."""

    places: Places
    n_examples: int
    measures: dict[str, Floats]
    overall: Floats
    strong: Floats


@dataclass(frozen=True, slots=True)
class Events:
    """By stretch and time, with the examples among them."""

    places: Places
    is_example: Bools
    log_odds: Floats
    votes: Floats
    overall: Floats
    strong: Floats


def example_places(query: Query) -> Places:
    places = np.zeros(len(query.channels), PLACE)
    places["recording_id"] = [stretch.recording.id for stretch in query.stretches]
    places["stretch"] = [stretch.own_start for stretch in query.stretches]
    places["channel"], (places["start"], places["stop"]) = query.channels, query.intervals.T
    return places


def compare(query: Query, likeness: Likeness, candidates: Candidates) -> Compared:
    places = np.concatenate([example_places(query), candidates.places], dtype=PLACE)
    described = joined([query.examples, candidates.descriptors])
    measures, overall = likeness.measure(places, described)
    return Compared(places, len(query.channels), measures, overall, described.strong)


def events_among(compared: Compared, log_odds: Floats) -> Events:
    is_example = np.arange(len(log_odds)) < compared.n_examples
    log_odds, places = np.where(is_example, _CERTAIN, log_odds).astype(np.float32), compared.places
    rows, votes = strongest(_stretch_numbers(places), places["start"], places["stop"], log_odds)
    places = places[rows]
    places["start"], places["stop"], weights = votes.T
    views = compared.overall[rows], compared.strong[rows]
    return Events(places, is_example[rows], log_odds[rows], np.log(weights, dtype=np.float32), *views)


def standards(sample: Events) -> dict[str, float]:
    """How good the sample's best events are, which shows how common the sound is and how closely it repeats."""
    ranked = np.sort(np.append(sample.log_odds[~sample.is_example], np.full(_STANDARD_RANKS[-1], _LEAST_STANDARD)))[
        ::-1
    ]
    return {f"best_{count}": float(ranked[:count].mean()) for count in _STANDARD_RANKS}


def in_company(events: Events, query: Query, negatives: Floats, examples: Floats, standard: float) -> dict[str, Floats]:
    """The measures of the second look. `negatives` and `examples` are rows of the overall view."""
    places = events.places
    times = (places["start"] + places["stop"]) / (2 * query.typical)
    votes = {"hit": probability(events.log_odds - standard), "example": events.is_example.astype(np.float32)}
    lead = (negatives @ events.overall.T).max(axis=0, initial=-1) - (examples @ events.overall.T).max(axis=0)
    return {
        "likeness": events.log_odds,
        "votes": events.votes,
        "negative_near": np.maximum(lead + 0.15, 0),
        "negative_nearer": np.maximum(lead, 0),
        **company(_stretch_numbers(places), times, events.overall, votes),
    }


def _stretch_numbers(places: Places) -> Ints:
    return np.asarray(places["recording_id"] * 2**36 + places["stretch"])
