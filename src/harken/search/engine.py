"""One label's search from end to end: learn from a sample of the collection, then sweep the rest."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, Protocol, TypeVar

import numpy as np

from harken.core.errors import Problem
from harken.core.recordings import Recording
from harken.search.bars import set_bars
from harken.search.batches import content_of, sample_batches, sweep_batches
from harken.search.descriptors import Descriptors
from harken.search.examples import Example, trimmed
from harken.search.grid import Grid
from harken.search.judge import HIT, Hits, Judge, find_events
from harken.search.likeness import Likeness
from harken.search.planning import choose_sample, plan_search
from harken.search.query import Query, describe_examples, make_query
from harken.search.ranker import Ranker, Rankers, fitted_rankers
from harken.search.results import best_of, example_hits, pooled, settle
from harken.search.scan import OPEN_BARS, Bars, Candidates, scan
from harken.search.stretches import OpenReader, Stretch, Stretches

T = TypeVar("T")
R = TypeVar("R")

SPARE_HITS = 500
"""Kept from under the cut, to be shown and reviewed."""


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
    notes: tuple[str, ...] = ()
    encoders: tuple[str, ...] = ()
    """The versions of those that were used."""


class Sweep(NamedTuple):
    """The long part of a search."""

    function: Callable[[Iterable[Stretch]], tuple[Hits, list[Problem]]]
    batches: list[Stretches]
    basis: str
    """Everything that the function's results depend on, except the code and the batch."""
    sample: list[Stretch]
    """Stretches that have been read already."""


class Workers(Protocol):
    @property
    def open_reader(self) -> OpenReader: ...

    def read(self, function: Callable[[list[Stretch]], R], batches: list[list[Stretch]], title: str) -> Iterable[R]:
        """`function` of each batch, in order."""

    def compute(self, function: Callable[[T], R], tasks: list[T], title: str) -> Iterable[R]:
        """The same for brief tasks that need no audio."""

    def sweep(self, sweep: Sweep) -> Iterable[tuple[Hits, list[Problem]]]:
        """The function of each batch. Those without problems may come out of turn."""


class _Lesson(NamedTuple):
    """What one voice's examples and the sample teach."""

    judge: Judge
    bars: Bars
    hits: Hits
    is_promising: bool
    sample: list[Stretch]
    rest: Stretches
    basis: str
    problems: list[Problem]


def search(request: Request, workers: Workers) -> Found:
    """Ids differ between collections of the same audio, so within a search the recordings are numbered by content."""
    shown = [example.recording for example in (*request.positives, *request.negatives)]
    known = sorted({one.id: one for one in (*shown, *request.recordings)}.values(), key=content_of)
    found = _search(_renumbered(request, known), workers)
    found.hits["recording_id"] = np.array([one.id for one in known])[found.hits["recording_id"]]
    return replace(found, unsearched=[known[one.id] for one in found.unsearched])


def _renumbered(request: Request, known: Sequence[Recording]) -> Request:
    new = {one.id: Recording(at, one.name, one.path, one.fingerprint, one.header) for at, one in enumerate(known)}
    positives, negatives = (
        [replace(example, recording=new[example.recording.id]) for example in examples]
        for examples in (request.positives, request.negatives)
    )
    wanted = {one.id for one in request.recordings}
    recordings = [one for old_id, one in new.items() if old_id in wanted]
    return replace(request, positives=positives, negatives=negatives, recordings=recordings)


def _search(request: Request, workers: Workers) -> Found:
    with workers.open_reader() as reader:
        plan = plan_search(reader, request.positives, request.recordings)
    settled, problems = [np.empty(0, HIT)], []
    for grid, recordings in plan.groups.items():
        lessons = [_learn(replace(request, positives=voice), grid, recordings, workers) for voice in plan.voices]
        query = lessons[0].judge.query
        parts = [example_hits(query, plan.voices[0]), *(lesson.hits for lesson in lessons)]
        problems += lessons[0].problems
        for lesson in [lessons[0], *(lesson for lesson in lessons[1:] if lesson.is_promising)]:
            parts.append(_sweep_rest(lesson, request.top, workers, problems))
        hits = np.concatenate(parts)
        hits = hits[np.isin(hits["recording_id"], [recording.id for recording in recordings])]
        settled.append(settle(hits, request.negatives, join=query.is_texture))
    return Found(best_of(np.concatenate(settled), request.top + SPARE_HITS), list(plan.groups), plan.too_low, problems)


def prepare(request: Request, grid: Grid, open_reader: OpenReader) -> tuple[Query, Descriptors, list[Stretch]]:
    """The query, its negatives, and the stretches of the sample."""
    top_hz = grid.bands.edges_hz[-1] * (1 - 1e-9)
    audible = [example for example in request.negatives if example.recording.header.nyquist_hz >= top_hz]
    with open_reader() as reader:
        query = make_query(reader, request.positives, grid)
        negatives = describe_examples(reader, [trimmed(reader, example) for example in audible], query)
    able = [recording for recording in request.recordings if recording.header.nyquist_hz >= top_hz]
    return query, negatives, choose_sample(query, Stretches.of(able, grid, query.longest_s), seed=request.seed)


def _learn(request: Request, grid: Grid, recordings: Sequence[Recording], workers: Workers) -> _Lesson:
    query, negatives, sample = prepare(request, grid, workers.open_reader)
    rankers, tasks = fitted_rankers(), sample_batches(sample, grid)
    scanned = list(workers.read(partial(_scan, workers.open_reader, query, rankers.glance), tasks, "Sampling"))
    candidates = [part for parts, _ in scanned for part in parts]
    likeness = Likeness.fit(query, [part.descriptors for part in candidates])
    events = list(workers.compute(partial(find_events, query, likeness, rankers), candidates, "Learning"))
    judge = Judge.of(query, likeness, events).taught(negatives, events, rankers)
    hits, far_off = (
        np.concatenate([np.empty(0, HIT), *(judge.hits(part, rankers, vouch=vouch) for part in events)])
        for vouch in (True, False)
    )
    rest = Stretches.of(recordings, grid, query.longest_s).without(sample)
    n_frames = sum(one.n_cells for one in sample)
    n_wanted = math.ceil(request.top * n_frames / (n_frames + int(rest.n_cells.sum()) + 1))
    bars = set_bars(candidates, far_off, n_frames=n_frames, n_wanted=n_wanted)
    problems = [problem for _, troubles in scanned for problem in troubles]
    basis = repr((grid, _inputs(request, sample), problems, judge.facts, bars))
    return _Lesson(judge, bars, hits, len(best_of(far_off, n_wanted)) > 0, sample, rest, basis, problems)


def _inputs(request: Request, sample: Sequence[Stretch]) -> list[object]:
    """What a judge is made from."""
    examples = [
        [(content_of(one.recording), one.start_s, one.end_s, one.channel, one.low_hz, one.high_hz) for one in group]
        for group in (request.positives, request.negatives)
    ]
    return [*examples, [(content_of(one.recording), one.start, one.stop) for one in sample]]


def _sweep_rest(lesson: _Lesson, top: int, workers: Workers, problems: list[Problem]) -> Hits:
    n_kept = 2 * top + SPARE_HITS  # Some will turn out to be the same sound as a better hit.
    function = partial(_sweep, workers.open_reader, lesson.judge, fitted_rankers(), lesson.bars, n_kept)
    batches = sweep_batches(lesson.rest, lesson.judge.query.grid)

    def parts() -> Iterator[Hits]:
        for hits, troubles in workers.sweep(Sweep(function, batches, f"{lesson.basis} {n_kept}", lesson.sample)):
            problems.extend(troubles)
            yield hits

    return pooled(parts(), n_kept)


def _scan(
    open_reader: OpenReader, query: Query, ranker: Ranker, stretches: Sequence[Stretch]
) -> tuple[list[Candidates], list[Problem]]:
    problems: list[Problem] = []
    with open_reader() as reader:
        return list(scan(reader, stretches, query, ranker, OPEN_BARS, problems)), problems


def _sweep(
    open_reader: OpenReader, judge: Judge, rankers: Rankers, bars: Bars, n_kept: int, stretches: Iterable[Stretch]
) -> tuple[Hits, list[Problem]]:
    hits, problems = [np.empty(0, HIT)], list[Problem]()
    with open_reader() as reader:
        for candidates in scan(reader, list(stretches), judge.query, rankers.glance, bars, problems):
            hits.append(judge.hits(find_events(judge.query, judge.likeness, rankers, candidates), rankers))
    return best_of(np.concatenate(hits), n_kept), problems
