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
from harken.search.examples import Example, trimmed
from harken.search.grid import Grid
from harken.search.judge import HIT, Hits, Judge, find_events
from harken.search.likeness import Likeness
from harken.search.planning import choose_sample, plan_search
from harken.search.query import Query, describe_examples, make_query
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


class _Lesson(NamedTuple):
    """What one voice's examples and the sample teach."""

    judge: Judge
    bars: Bars
    hits: Hits
    is_promising: bool
    rest: list[Stretch]
    problems: list[Problem]


def search(request: Request, *, open_reader: OpenReader, run: Run) -> Found:
    with open_reader() as reader:
        plan = plan_search(reader, request.positives, request.recordings)
    settled, problems = [np.empty(0, HIT)], []
    for grid, recordings in plan.groups.items():
        lessons = [
            _learn(replace(request, positives=voice), grid, recordings, open_reader, run) for voice in plan.voices
        ]
        query = lessons[0].judge.query
        parts = [example_hits(query, plan.voices[0]), *(lesson.hits for lesson in lessons)]
        problems += lessons[0].problems
        for lesson in [lessons[0], *(lesson for lesson in lessons[1:] if lesson.is_promising)]:
            parts.append(_sweep_rest(lesson, request.top, open_reader, run, problems))
        hits = np.concatenate(parts)
        hits = hits[np.isin(hits["recording_id"], [recording.id for recording in recordings])]
        settled.append(settle(hits, request.negatives, join=query.is_texture))
    return Found(best_of(np.concatenate(settled), request.top + _SPARE_HITS), list(plan.groups), plan.too_low, problems)


def prepare(request: Request, grid: Grid, open_reader: OpenReader) -> tuple[Query, Descriptors, list[Stretch]]:
    """The query, its negatives, and the stretches of the sample."""
    top_hz = grid.bands.edges_hz[-1] * (1 - 1e-9)
    audible = [example for example in request.negatives if example.recording.header.nyquist_hz >= top_hz]
    with open_reader() as reader:
        query = make_query(reader, request.positives, grid)
        negatives = describe_examples(reader, [trimmed(reader, example) for example in audible], query)
    able = [recording for recording in request.recordings if recording.header.nyquist_hz >= top_hz]
    return query, negatives, choose_sample(query, able, rng=np.random.default_rng(request.seed))


def _learn(request: Request, grid: Grid, recordings: Sequence[Recording], open_reader: OpenReader, run: Run) -> _Lesson:
    query, negatives, sample = prepare(request, grid, open_reader)
    rankers, tasks = fitted_rankers(), list(batches(sample, partial(_weigh, grid, _SAMPLE_BATCH_CELLS)))
    scanned = list(run(partial(_scan, open_reader, query, rankers.glance), tasks, title="Sampling"))
    candidates = [part for parts, _ in scanned for part in parts]
    likeness = Likeness.fit(query, [part.descriptors for part in candidates])
    events = list(run(partial(find_events, query, likeness, rankers), candidates, title="Learning"))
    judge, seen = Judge.of(query, likeness, events, negatives), set(sample)
    hits, far_off = (
        np.concatenate([np.empty(0, HIT), *(judge.hits(part, rankers, vouch=vouch) for part in events)])
        for vouch in (True, False)
    )
    every = (one for recording in recordings for one in stretches_of(recording, grid, query.longest_s))
    rest, n_frames = [one for one in every if one not in seen], sum(one.n_cells for one in sample)
    n_wanted = math.ceil(request.top * n_frames / (n_frames + sum(one.n_cells for one in rest) + 1))
    bars = set_bars(candidates, far_off, n_frames=n_frames, n_wanted=n_wanted)
    problems = [problem for _, troubles in scanned for problem in troubles]
    return _Lesson(judge, bars, hits, len(best_of(far_off, n_wanted)) > 0, rest, problems)


def _sweep_rest(lesson: _Lesson, top: int, open_reader: OpenReader, run: Run, problems: list[Problem]) -> Hits:
    # Some will turn out to be the same sound as a better hit.
    n_kept, parts = 2 * top + _SPARE_HITS, [np.empty(0, HIT)]
    sweep = partial(_sweep, open_reader, lesson.judge, fitted_rankers(), lesson.bars, n_kept)
    tasks = list(batches(lesson.rest, partial(_weigh, lesson.judge.query.grid, _BATCH_CELLS)))
    for hits, troubles in run(sweep, tasks, title="Searching"):
        parts.append(hits)
        problems += troubles
        if len(parts) > _MOST_PARTS:
            parts = [best_of(np.concatenate(parts), n_kept)]
    return np.concatenate(parts)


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
