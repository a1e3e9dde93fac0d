"""Candidates are compared with the examples, and the best of each overlapping heap becomes an event."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from harken.core.arrays import Bools, Doubles, Floats, Ints
from harken.search.company import company
from harken.search.glimpses import PLACE, Places
from harken.search.likeness import Likeness
from harken.search.overlaps import strongest
from harken.search.query import Query
from harken.search.ranker import probability
from harken.search.scan import Candidates

_CERTAIN = 30.0
_STANDARD_RANKS = (5, 15, 50)
_CLOSENESS = ("plain_picture_distance", "spectrum_distance", "absolute_apart", "fast_grain_apart")
_CLOSE_DISTANCE = math.log(1.02 - 0.8)
"""Of a picture that correlates 0.8 with an example's."""
_UPPER_RANGE = 9
_ROWS_AT_ONCE = 768
_LEAST_STANDARD = -6.0


@dataclass(frozen=True, slots=True)
class Compared:
    """A row for each example, then for each candidate."""

    places: Places
    n_examples: int
    is_texture: bool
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
    closeness: dict[str, Floats]
    """The measures that mean the same in any collection."""
    overall: Floats
    strong: Floats


def example_places(query: Query) -> Places:
    places = np.zeros(len(query.channels), PLACE)
    places["recording_id"] = [stretch.recording.id for stretch in query.stretches]
    places["stretch"] = [stretch.own_start for stretch in query.stretches]
    places["channel"], (places["start"], places["stop"]) = query.channels, query.intervals.T
    return places


def compare(query: Query, likeness: Likeness, candidates: Candidates) -> Compared:
    # A few hundred at a time stay in the processor's cache.
    blocks = [slice(start, start + _ROWS_AT_ONCE) for start in range(0, len(candidates.places), _ROWS_AT_ONCE)]
    parts = [
        likeness.of_examples,
        *(likeness.measure(candidates.places[rows], candidates.descriptors.take(rows)) for rows in blocks),
    ]
    return Compared(
        places=np.concatenate([example_places(query), candidates.places], dtype=PLACE),
        n_examples=len(query.channels),
        is_texture=query.is_texture,
        measures={name: np.concatenate([measures[name] for measures, _ in parts]) for name in parts[0][0]},
        overall=np.concatenate([overall for _, overall in parts]),
        strong=np.concatenate([query.examples.strong, candidates.descriptors.strong]),
    )


def events_among(compared: Compared, log_odds: Floats) -> Events:
    is_example = np.arange(len(log_odds)) < compared.n_examples
    # An excerpt of a texture gives way to the whole passage.
    certain = -_CERTAIN if compared.is_texture else _CERTAIN
    log_odds, places = np.where(is_example, certain, log_odds).astype(np.float32), compared.places
    rows, votes = strongest(_stretch_numbers(places), places["start"], places["stop"], log_odds)
    places = places[rows]
    places["start"], places["stop"], weights = votes.T
    closeness = {name: compared.measures[name][rows] for name in _CLOSENESS}
    views = compared.overall[rows], compared.strong[rows]
    return Events(places, is_example[rows], log_odds[rows], np.log(weights, dtype=np.float32), closeness, *views)


def standards(sample: Sequence[Events]) -> dict[str, float]:
    """How many events the sample holds, how good the best are, and whether the good ones stand apart from the rest."""
    found = [events.log_odds[~events.is_example] for events in sample]
    ranked = np.sort(np.concatenate([*found, np.full(_STANDARD_RANKS[-1], _LEAST_STANDARD)]))[::-1]
    facts = {f"best_{count}": float(ranked[:count].mean()) for count in _STANDARD_RANKS}
    lowest = facts["best_5"] - _UPPER_RANGE
    upper = np.append(ranked[ranked > lowest], [lowest, lowest])
    # Otsu's split: the one that explains most of the variance.
    above, sums = np.arange(1, len(upper)), np.cumsum(upper - upper.mean())[:-1]
    explained = sums**2 / (above * (len(upper) - above) * upper.var())
    split = int(explained.argmax())
    facts |= {"split": float(upper[split]), "separation": float(explained[split])}
    # Many events mean many chances of a false hit, unless most of them are the sound itself.
    n_close = sum(int((events.closeness["plain_picture_distance"] < _CLOSE_DISTANCE).sum()) for events in sample)
    unlike = min(max(2 * (len(ranked) - n_close), _STANDARD_RANKS[-1]) / len(ranked), 1)
    return facts | {"log_above_split": math.log(split * unlike + 1), "log_events": math.log(len(ranked) * unlike)}


def in_company(events: Events, query: Query, standard: float, *, vouch: bool) -> dict[str, Floats]:
    """The measures of the second look. With `vouch`, the examples support their neighbours."""
    near_example = events.is_example.astype(np.float32) * vouch
    votes = {
        "hit": np.where(events.is_example, near_example, probability(events.log_odds - standard)),
        "example": near_example,
    }
    return {
        "likeness": events.log_odds,
        "votes": events.votes,
        **company(*groups_and_times(events, query), events.overall, votes),
    }


def groups_and_times(events: Events, query: Query) -> tuple[Ints, Doubles]:
    """As `company` takes them."""
    places = events.places
    return _stretch_numbers(places), (places["start"] + places["stop"]) / (2 * query.typical)


def _stretch_numbers(places: Places) -> Ints:
    return np.asarray(places["recording_id"] * 2**36 + places["stretch"])
