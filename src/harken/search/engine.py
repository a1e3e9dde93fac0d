"""One label's search from end to end: learn from a sample of the collection, then sweep the rest."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple, Protocol

import numpy as np

from harken.core.errors import Problem
from harken.core.recordings import Recording
from harken.search.bars import set_bars
from harken.search.descriptors import Descriptors
from harken.search.grid import Grid
from harken.search.judge import HIT, Hits, Judge, find_events
from harken.search.likeness import Likeness
from harken.search.planning import choose_sample, plan_search
from harken.search.query import Example, Query, describe_examples, make_query
from harken.search.ranker import Ranker, Rankers, fitted_rankers
from harken.search.results import best_of, example_hits, settle
from harken.search.scan import OPEN_BARS, Bars, Candidates, scan
from harken.search.stretches import OpenReader, Stretch, batches, stretches_of

_SAMPLE_BATCH_CELLS, _BATCH_CELLS = 2**14, 2**17
_BATCH_SAMPLES = 2**26
_BATCH_STRETCHES = 64
_MOST_PARTS = 256
_SPARE_HITS = 200
"""Kept from under the cut, to show what lies there."""


class Run(Protocol):
    def __call__(self, function: Callable[[Any], Any], tasks: Sequence[Any], /, *, title: str) -> Iterator[Any]:
        """`function` of each task, in order."""


@dataclass(frozen=True, slots=True)
class Request:
    positives: Sequence[Example]
    negatives: Sequence[Example]
    recordings: Sequence[Recording]
    top: int
    """The best this many are wanted even if they score under the cut."""
    seed: int


@dataclass(frozen=True, slots=True)
class Found:
    hits: Hits
    """Best first, with the examples that lie in the recordings."""
    grids: list[Grid]
    unsearched: list[Recording]
    problems: list[Problem]


class _Voice(NamedTuple):
    query: Query
    hits: Hits
    problems: list[Problem]


def search(request: Request, *, open_reader: OpenReader, run: Run) -> Found:
    with open_reader() as reader:
        plan = plan_search(reader, request.positives, request.recordings)
    parts, problems = [np.empty(0, HIT)], []
    for grid, recordings in plan.groups.items():
        voices = [
            _search_voice(replace(request, positives=voice), grid, recordings, open_reader, run)
            for voice in plan.voices
        ]
        query = voices[0].query
        examples = example_hits(query, request.positives)
        hits = np.concatenate([examples, *(voice.hits for voice in voices)])
        hits = hits[np.isin(hits["recording_id"], [recording.id for recording in recordings])]
        parts.append(settle(hits, request.negatives, join=query.is_texture))
        problems += voices[0].problems
    return Found(best_of(np.concatenate(parts), request.top + _SPARE_HITS), list(plan.groups), plan.too_low, problems)


def prepare(request: Request, grid: Grid, open_reader: OpenReader) -> tuple[Query, Descriptors, list[Stretch]]:
    """The query, its negatives, and the stretches of the sample."""
    top_hz = grid.bands.edges_hz[-1] * (1 - 1e-9)
    audible = [example for example in request.negatives if example.recording.header.nyquist_hz >= top_hz]
    with open_reader() as reader:
        query = make_query(reader, request.positives, grid)
        negatives = describe_examples(reader, audible, query)
    able = [recording for recording in request.recordings if recording.header.nyquist_hz >= top_hz]
    return query, negatives, choose_sample(query, able, rng=np.random.default_rng(request.seed))


def _search_voice(
    request: Request, grid: Grid, recordings: Sequence[Recording], open_reader: OpenReader, run: Run
) -> _Voice:
    query, negatives, sample = prepare(request, grid, open_reader)
    rankers, tasks = fitted_rankers(), list(batches(sample, partial(_weigh, grid, _SAMPLE_BATCH_CELLS)))
    scanned = list(run(partial(_scan, open_reader, query, rankers.glance), tasks, title="Sampling"))
    candidates = [part for parts, _ in scanned for part in parts]
    likeness = Likeness.fit(query, [part.descriptors for part in candidates])
    events = list(run(partial(find_events, query, likeness, rankers), candidates, title="Learning"))
    judge = Judge.of(query, likeness, events, negatives)
    parts = [np.concatenate([np.empty(0, HIT), *(judge.hits(part, rankers) for part in events)])]
    problems, seen = [problem for _, troubles in scanned for problem in troubles], set(sample)
    rest = [
        one for recording in recordings for one in stretches_of(recording, grid, query.longest_s) if one not in seen
    ]
    n_frames = sum(one.n_cells for one in sample)
    n_wanted = math.ceil(request.top * n_frames / (n_frames + sum(one.n_cells for one in rest) + 1))
    # Some will turn out to be the same sound as a better hit.
    n_kept = 2 * request.top + _SPARE_HITS
    bars = set_bars(candidates, parts[0], n_frames=n_frames, n_wanted=n_wanted)
    sweep = partial(_sweep, open_reader, judge, rankers, bars, n_kept)
    del scanned, candidates, events
    for found, troubles in run(sweep, list(batches(rest, partial(_weigh, grid, _BATCH_CELLS))), title="Searching"):
        parts.append(found)
        problems += troubles
        if len(parts) > _MOST_PARTS:
            parts = [best_of(np.concatenate(parts), n_kept)]
    return _Voice(query, np.concatenate(parts), problems)


def _weigh(grid: Grid, most_cells: int, stretch: Stretch) -> float:
    n_samples = stretch.n_cells * stretch.recording.header.rate_hz / grid.clock_hz
    return max(stretch.n_cells / most_cells, n_samples / _BATCH_SAMPLES, 1 / _BATCH_STRETCHES)


def _scan(
    open_reader: OpenReader, query: Query, ranker: Ranker, stretches: Sequence[Stretch]
) -> tuple[list[Candidates], list[Problem]]:
    problems: list[Problem] = []
    with open_reader() as reader:
        return list(scan(reader, stretches, query, ranker, OPEN_BARS, problems)), problems


def _sweep(
    open_reader: OpenReader, judge: Judge, rankers: Rankers, bars: Bars, n_kept: int, stretches: Sequence[Stretch]
) -> tuple[Hits, list[Problem]]:
    hits, problems = [np.empty(0, HIT)], list[Problem]()
    with open_reader() as reader:
        for candidates in scan(reader, stretches, judge.query, rankers.glance, bars, problems):
            hits.append(judge.hits(find_events(judge.query, judge.likeness, rankers, candidates), rankers))
    return best_of(np.concatenate(hits), n_kept), problems
