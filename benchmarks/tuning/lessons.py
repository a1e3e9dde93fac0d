"""The formula that weighs what negatives teach, fitted on reviews that the labels answer."""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from benchmarks.tuning.fitting import Recipe, Rows, fit
from benchmarks.tuning.rows import Search, best_iou, labelled, on_one_line, searches_of
from benchmarks.tuning.stages import Formula, comparison, judged
from benchmarks.tuning.tasks import GROUP_WEIGHTS, Task
from harken.jobs.runner import Pool
from harken.search.events import Events
from harken.search.examples import Example
from harken.search.judge import Hits, Judge
from harken.search.ranker import Rankers, probability
from harken.search.stretches import OpenReader

RECIPE = Recipe(hinges=4, decay=5e-3, within_searches=True, priors={"untaught": 1, "behind": 3})
_COUNTS = (3, 10, 20, 50, 50, 100)
_SHARE_OF_ONLY_NEGATIVES = 0.25
_RIGHT_IOU = 0.3


def fit_lessons(tasks: Sequence[Task], open_reader: OpenReader, rankers: Rankers) -> Formula:
    rows = Pool().run(partial(_rows, open_reader, rankers), tasks, title="Reviewing")
    return fit([part for parts in rows for part in parts], GROUP_WEIGHTS, RECIPE)


def _rows(open_reader: OpenReader, rankers: Rankers, task: Task) -> list[Rows]:
    first = next(_judges(task, open_reader, rankers), None)
    if first is None:
        return []
    rows = []
    for search, judge, events in _judges(reviewed(task, first[1].hits(first[2], rankers)), open_reader, rankers):
        judge = judge.taught(search.negatives, [events], rankers)
        if judge.lessons is not None:
            log_odds, places = judge.untaught(events, rankers, vouch=True), events.places
            intervals, hardness = np.column_stack([places["start"], places["stop"]]), probability(log_odds) ** 0.7
            measures = judge.after_lessons(events, log_odds)
            options = {"ious": (0.25, 0.35), "hardness": hardness, "fragment_weight": 1}
            rows.append(labelled(search, places["recording_id"], intervals, measures, **options))
    return rows


def _judges(task: Task, open_reader: OpenReader, rankers: Rankers) -> Iterator[tuple[Search, Judge, Events]]:
    for search in searches_of(task, open_reader):
        yield judged(*comparison(open_reader, rankers.glance, search), rankers.likeness)


def reviewed(task: Task, hits: Hits) -> Task:
    """After verdicts on hits from the top, in all the recordings or half; or with only some look-alikes marked."""
    request = task.request
    rng = np.random.default_rng(zlib.crc32(repr((task.label, request.positives[0].start_s)).encode()))
    recordings = {one.id: one for one in request.recordings}
    half = [number for number in recordings if len(recordings) < 4 or rng.random() < 0.5]
    hits = hits[np.isin(hits["recording_id"], half if rng.random() < 0.5 else list(recordings))]
    hits = hits[np.argsort(np.argsort(-hits["score"]).argsort() * rng.lognormal(0, 0.7, len(hits)))][
        : rng.choice(_COUNTS)
    ]
    found = on_one_line(hits["recording_id"], np.column_stack([hits["start_s"], hits["end_s"]]))
    true = on_one_line(task.truth["recording_id"].to_numpy(), task.truth[["start_s", "end_s"]].to_numpy())
    is_right = best_iou(found, true)[0] >= _RIGHT_IOU
    accepted, rejected = (
        [
            Example(recordings[number], max(start_s, 0), min(end_s, recordings[number].header.duration_s), "", *rest)
            for number, start_s, end_s, *rest in part[
                ["recording_id", "start_s", "end_s", "channel", "low_hz", "high_hz"]
            ].tolist()
        ]
        for part in (hits[is_right], hits[~is_right])
    )
    accepted = [] if rng.random() < _SHARE_OF_ONLY_NEGATIVES else accepted
    return replace(task, request=replace(request, positives=[*request.positives, *accepted], negatives=rejected))
