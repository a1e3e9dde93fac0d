"""The four formulas, fitted in turn: each on what the search gives with the ones before it."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from benchmarks.tuning.fitting import Recipe, Rows, fit
from benchmarks.tuning.rows import Search, labelled
from benchmarks.tuning.tasks import GROUP_WEIGHTS
from harken.jobs.runner import Pool
from harken.search.descriptors import joined
from harken.search.events import Compared, Events, compare, events_among
from harken.search.glance import FEATURES
from harken.search.glimpses import PLACE, glimpses
from harken.search.judge import Judge
from harken.search.likeness import Likeness
from harken.search.ranker import Ranker, probability
from harken.search.scan import OPEN_BARS, Candidates, scan
from harken.search.stretches import OpenReader

RECIPES = {
    "glance": Recipe(hinges=7, decay=3e-4),
    "likeness": Recipe(hinges=16, decay=1e-2, within_searches=True, priors={"cut_short": -4}),
    "company": Recipe(hinges=8, decay=1e-2, within_searches=True, priors={"likeness": 1}),
    "calibration": Recipe(hinges=4, decay=1e-2, priors={"company": 1}),
}
Formula = dict[str, Any]


def fit_glance(searches: Sequence[Search], open_reader: OpenReader) -> Formula:
    rows = Pool().run(partial(_glance_rows, open_reader), searches, title="Glancing")
    return fit(list(rows), GROUP_WEIGHTS, RECIPES["glance"])


def _glance_rows(open_reader: OpenReader, search: Search) -> Rows:
    places, measures = [np.empty(0, PLACE)], [np.empty((len(FEATURES), 0))]
    with open_reader() as reader:
        for glimpse in glimpses(reader, search.sample, search.query, 0, []):
            places.append(glimpse.places)
            measures.append(glimpse.measures)
    table, found = dict(zip(FEATURES, np.concatenate(measures, axis=1), strict=True)), np.concatenate(places)
    intervals, hardness = np.column_stack([found["start"], found["stop"]]), np.exp(4 * table["sketch_best"])
    return labelled(
        search, found["recording_id"], intervals, table, ious=(0.3, 0.7), hardness=hardness, fragment_weight=1
    )


def comparison(open_reader: OpenReader, glance: Ranker, search: Search) -> tuple[Search, Likeness, Compared]:
    with open_reader() as reader:
        parts = list(scan(reader, search.sample, search.query, glance, OPEN_BARS, []))
    likeness = Likeness.fit(search.query, [part.descriptors for part in parts])
    places = np.concatenate([np.empty(0, PLACE), *(part.places for part in parts)])
    described = joined([search.query.examples.take(slice(0)), *(part.descriptors for part in parts)])
    return search, likeness, compare(search.query, likeness, Candidates(places, described, np.empty(0, np.float32)))


def fit_rest(comparisons: Sequence[tuple[Search, Likeness, Compared]]) -> dict[str, Formula]:
    # The first formula also chooses among an event's possible edges, so it is held to a closer fit.
    rows = [
        _rows(search, one.places, one.measures, one.places["glance"], (0.45, 0.8)) for search, _, one in comparisons
    ]
    formulas = {"likeness": fit(rows, GROUP_WEIGHTS, RECIPES["likeness"])}
    searches = [judged(*one, Ranker.from_json(formulas["likeness"])) for one in comparisons]
    rows = [
        _rows(search, events.places, judge.second_look(events), events.log_odds, (0.3, 0.6), fragment_weight=1)
        for search, judge, events in searches
    ]
    formulas["company"] = fit(rows, GROUP_WEIGHTS, RECIPES["company"])
    company, rows = Ranker.from_json(formulas["company"]), []
    for search, judge, events in searches:
        log_odds = company.log_odds(judge.second_look(events))
        rows.append(
            _rows(search, events.places, judge.with_facts(events, log_odds), log_odds, (0.25, 0.35), fragment_weight=1)
        )
    return formulas | {"calibration": fit(rows, GROUP_WEIGHTS, RECIPES["calibration"])}


def judged(search: Search, likeness: Likeness, compared: Compared, ranker: Ranker) -> tuple[Search, Judge, Events]:
    events = events_among(compared, ranker.log_odds(compared.measures))
    return search, Judge.of(search.query, likeness, [events]), events


def _rows(
    search: Search,
    places: np.ndarray,
    measures: dict,
    log_odds: np.ndarray,
    ious: tuple[float, float],
    **options: float,
) -> Rows:
    intervals, hardness = np.column_stack([places["start"], places["stop"]]), probability(log_odds) ** 0.7
    return labelled(search, places["recording_id"], intervals, measures, ious=ious, hardness=hardness, **options)
