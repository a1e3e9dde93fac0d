"""A task's searches, and their intervals as labelled rows."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from benchmarks.tuning.fitting import Rows
from benchmarks.tuning.tasks import Task
from harken.core.errors import InputError
from harken.search.descriptors import Descriptors
from harken.search.engine import prepare
from harken.search.planning import plan_search
from harken.search.query import Query
from harken.search.stretches import OpenReader, Stretch

_RECORDING_SPACING_S = 1e5
_FRAGMENT_WEIGHT = 3
"""A piece of a true event that beats the whole costs a miss as well as a false hit."""


@dataclass(frozen=True)
class Search:
    """One voice of a task on one grid."""

    task: Task
    query: Query
    negatives: Descriptors
    sample: list[Stretch]


def searches_of(task: Task, open_reader: OpenReader) -> Iterator[Search]:
    try:
        with open_reader() as reader:
            plan = plan_search(reader, task.request.positives, task.request.recordings)
    except InputError as error:  # The examples drawn are too faint to search with.
        print(f"Left out: {error}")
        return
    searched = set(task.request.recordings)
    for grid in plan.groups:
        for voice in plan.voices:
            query, negatives, sample = prepare(replace(task.request, positives=voice), grid, open_reader)
            yield Search(task, query, negatives, [stretch for stretch in sample if stretch.recording in searched])


def labelled(
    search: Search,
    ids: np.ndarray,
    intervals: np.ndarray,
    measures: Mapping[str, np.ndarray],
    *,
    ious: tuple[float, float],
    hardness: np.ndarray,
    fragment_weight: float = _FRAGMENT_WEIGHT,
) -> Rows:
    """Targets rise from 0 to 1 between the two `ious`. Of the wrong rows, mostly those that look right are kept."""
    task, found = search.task, on_one_line(ids, intervals / search.query.grid.clock_hz)
    true = on_one_line(task.truth["recording_id"].to_numpy(), task.truth[["start_s", "end_s"]].to_numpy())
    given = np.array(
        [(one.recording.id, one.start_s, one.end_s) for one in (*task.request.positives, *task.request.negatives)]
    )
    shown = on_one_line(given[:, 0], given[:, 1:])
    best, which = best_iou(found, true)
    targets = np.interp(best, ious, (0, 1))
    is_right = targets > 0
    emphasis = np.where((best > 0.02) & ~is_right, fragment_weight, 1)
    wrong = 300 / max(len(targets), 1) + 700 * hardness * emphasis / ((hardness * emphasis)[~is_right].sum() + 1e-9)
    chances = np.minimum(np.where(is_right, 400 / max(is_right.sum(), 1), wrong), 1)
    kept = (np.random.default_rng(len(targets)).random(len(targets)) < chances) & (best_iou(found, shown)[0] == 0)
    weights = (emphasis / chances)[kept] / max(len(np.unique(which[best > 0.3])), 15)
    return Rows(
        task.group,
        list(measures),
        np.array([row[kept] for row in measures.values()], np.float32).T,
        targets[kept],
        weights,
    )


def on_one_line(ids: np.ndarray, intervals_s: np.ndarray) -> np.ndarray:
    """With the recordings laid end to end."""
    return ids[:, None] * _RECORDING_SPACING_S + intervals_s


def best_iou(found: np.ndarray, true: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each found interval's greatest overlap with a true one, and which that is."""
    order, best, which = np.argsort(found[:, 0]), np.zeros(len(found)), np.zeros(len(found), int)
    starts, stops = found[order].T
    longest = (stops - starts).max(initial=0)
    for number, (start, stop) in enumerate(true):
        near = slice(*np.searchsorted(starts, [start - longest, stop]))
        shared = np.minimum(stops[near], stop) - np.maximum(starts[near], start)
        ious = shared / (np.maximum(stops[near], stop) - np.minimum(starts[near], start))
        better = ious > best[order[near]]
        best[order[near][better]], which[order[near][better]] = ious[better], number
    return best, which
