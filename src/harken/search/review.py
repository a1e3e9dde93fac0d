"""Which hits a person should check next: those in doubt after the verdicts so far, unlike each other, far apart."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from harken.core.arrays import Bools, Doubles, Floats, Ints
from harken.search.descriptors import Descriptors, joined
from harken.search.examples import Example
from harken.search.focus import curves, running_curves
from harken.search.judge import log_odds_of
from harken.search.lessons import Lessons, Marks, taught_log_odds
from harken.search.likeness import Space
from harken.search.planning import plan_search
from harken.search.query import Query, make_query
from harken.search.ranker import fitted_rankers, probability
from harken.search.stretches import LevelReader, Stretch, read_ground, stretches_of

_CONTEXT_S, _CONTEXT_DURATIONS = 4, 8
_SAME_RECORDING = 0.7
"""What is left of a hit's worth for each other one of the round in its recording."""
_ALIKE_POWER = 4


def mark_sounds(reader: LevelReader, examples: Sequence[Example], sounds: Sequence[Example]) -> Marks:
    """The sounds as points, in terms of the examples and in a space in which they spread evenly."""
    recordings = list({one.recording.id: one.recording for one in sounds}.values())
    plan = plan_search(reader, examples, recordings)
    grid = min(plan.groups, key=lambda grid: grid.bands.edges_hz[-1])
    grid = grid.below(min(one.header.nyquist_hz for one in recordings))
    query = make_query(reader, plan.voices[0], grid)
    described = _describe(reader, sounds, query)
    return Marks.of(Space.fit(joined([query.examples, described]), len(examples)), described)


def chances(marks: Marks, sounds: Sequence[Example], scores: Doubles, verdicts: Doubles) -> Floats:
    """That each sound is right, given its score and the verdicts on the others: 1, 0 or NaN."""
    log_odds, is_open = log_odds_of(scores), np.isnan(verdicts)
    positives, negatives, others = (
        marks.take(np.flatnonzero(rows)) for rows in (verdicts == 1, verdicts == 0, is_open)
    )
    if is_open.all() or not (verdicts[scores < 1] >= 0).any():
        return probability(log_odds)
    ids, starts_s, ends_s = np.array([(one.recording.id, one.start_s, one.end_s) for one in sounds]).T
    order, typical_s = np.lexsort((starts_s + ends_s, ids)), np.median(ends_s - starts_s) + 1e-6
    # A verdict is a neighbour's support, or the lack of it.
    known = np.where(is_open, log_odds, np.where(verdicts == 1, 3, -10)).astype(np.float32)
    measures = Lessons.of(positives, negatives, others, log_odds[is_open]).measure(
        marks.take(order), known[order], ids[order].astype(np.int64), (starts_s + ends_s)[order] / (2 * typical_s)
    )
    return probability(taught_log_odds(measures, fitted_rankers().lessons))[np.argsort(order)]


def pick(chances: Floats, marks: Marks, recording_ids: Ints, is_seen: Bools, count: int) -> Ints:
    """Each in turn is the most doubtful, less so the more it is like one already picked or shares their recording."""
    worth, picked = np.where(is_seen, -1, chances * (1 - chances) + 1e-12), list[int]()
    for _ in range(min(count, int((~is_seen).sum()))):
        picked.append(best := int(worth.argmax()))
        alike = np.clip(marks.overall @ marks.overall[best], 0, 0.99) ** _ALIKE_POWER
        worth *= (1 - alike) * np.where(recording_ids == recording_ids[best], _SAME_RECORDING, 1)
        worth[best] = -1
    return np.array(picked, np.int64)


def _describe(reader: LevelReader, sounds: Sequence[Example], query: Query) -> Descriptors:
    clock_hz, by_stretch = query.grid.clock_hz, defaultdict(list)
    intervals = np.array([(one.start_s, max(one.end_s, one.start_s + 1 / clock_hz)) for one in sounds]) * clock_hz
    stretches: dict[int, list[Stretch]] = {}
    for number, (sound, middle) in enumerate(zip(sounds, intervals.mean(axis=1), strict=True)):
        if sound.recording.id not in stretches:
            stretches[sound.recording.id] = stretches_of(sound.recording, query.grid, query.longest_s)
        own = stretches[sound.recording.id]
        by_stretch[next((one for one in own if middle < one.own_stop), own[-1]), sound.channel or 0].append(number)
    parts = []
    for (stretch, channel), numbers in by_stretch.items():
        stretch = stretch if query.is_texture else _around(stretch, intervals[numbers], query)
        ground = read_ground(reader, stretch, query.grid)[channel]
        running = running_curves(curves(ground.sheet, query.focus))
        parts.append(query.describe(ground, running, intervals[numbers] - stretch.start))
    return joined(parts).take(np.argsort(np.concatenate(list(by_stretch.values()))))


def _around(stretch: Stretch, intervals: Doubles, query: Query) -> Stretch:
    """Only so much of it need be read."""
    context = _CONTEXT_S * query.grid.clock_hz + _CONTEXT_DURATIONS * query.typical
    start, stop = int(intervals.min() - context), int(intervals.max() + context)
    return replace(stretch, start=max(start, stretch.start), stop=min(stop, stretch.stop))
