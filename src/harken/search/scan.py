"""From stretches of recordings to candidates: proposed, glanced at, and the promising ones described."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from harken.core.arrays import Doubles, Floats
from harken.core.errors import Problem, UnreadableAudioError
from harken.features.floors import DB
from harken.search.descriptors import Descriptors, joined
from harken.search.focus import curves, running_curves
from harken.search.glance import glance
from harken.search.lookout import is_quiet
from harken.search.proposals import propose
from harken.search.query import Query
from harken.search.ranker import Ranker
from harken.search.stretches import Ground, LevelReader, Stretch, read_ground

PLACE = np.dtype(
    [("recording_id", "i8"), ("stretch", "i8"), ("channel", "i4"), ("start", "f8"), ("stop", "f8")]
    + [("glance", "f4"), ("is_window", "f4")]
)
"""`stretch` is the stretch's own start; all times are in frames of the grid, from the recording's start."""
Places = NDArray[np.void]

_FRAMES_PER_CANDIDATE = 3
_FEWEST_CANDIDATES = 40
_FILLED_RISE_DB = 10


@dataclass(frozen=True, slots=True)
class Candidates:
    places: Places
    descriptors: Descriptors
    problems: list[Problem]


@dataclass(frozen=True, slots=True)
class Glimpse:
    """The proposals that are one channel of a stretch's to find, with the glance's measures of them."""

    stretch: Stretch
    channel: int
    ground: Ground
    running: Doubles
    intervals: Doubles
    measures: Floats


def glimpses(reader: LevelReader, stretch: Stretch, query: Query) -> Iterator[Glimpse]:
    if is_quiet(reader, stretch, query):
        return
    for channel, ground in enumerate(read_ground(reader, stretch, query.grid)):
        ground, levels = _with_curves(ground, query)
        running = running_curves(levels)
        intervals = propose(levels, running, query.extents, faintest=query.faintest, least_level=0.0)
        own_start, own_stop = stretch.own_start - stretch.start, stretch.own_stop - stretch.start
        if own_stop - own_start < ground.sheet.n_frames:
            # A passage may outrun the margins, so each stretch reports its part and the parts are joined later.
            starts, stops = intervals.T[:2] if query.is_texture else [intervals[:, :2].mean(axis=1)] * 2
            intervals = intervals[(stops >= own_start) & (starts < own_stop)]
        measures = glance(ground.sheet, running, query.focus, query.sketches, intervals)
        yield Glimpse(stretch, channel, ground, running, intervals, measures)


def _with_curves(ground: Ground, query: Query) -> tuple[Ground, Floats]:
    levels = curves(ground.sheet, query.focus)
    if query.is_texture and np.quantile(levels[0], 0.9) < 0.6 * query.faintest[0]:
        # A texture that fills the stretch has become its floor. It shows against the examples' background.
        bands = slice(query.focus.first_band, query.focus.stop_band)
        if (ground.floor - query.floor)[bands].mean() > _FILLED_RISE_DB * DB:
            ground = ground.lowered_to(query.floor)
            levels = curves(ground.sheet, query.focus)
    return ground, levels


def scan(reader: LevelReader, stretches: Sequence[Stretch], query: Query, ranker: Ranker, least: float) -> Candidates:
    """The proposals whose log odds at a glance are at least `least`, up to a fixed density."""
    parts = [Candidates(np.empty(0, PLACE), query.examples.take(np.empty(0, np.int64)), [])]
    for stretch in stretches:
        try:
            parts += [_promising(glimpse, query, ranker, least) for glimpse in glimpses(reader, stretch, query)]
        except UnreadableAudioError as error:
            start_s, stop_s = stretch.own_start / query.grid.clock_hz, stretch.own_stop / query.grid.clock_hz
            reason = f"Not searched from {start_s:.0f} to {stop_s:.0f} s. {error}"
            parts[0].problems.append(Problem(stretch.recording.name, reason))
    return pooled(parts)


def _promising(glimpse: Glimpse, query: Query, ranker: Ranker, least: float) -> Candidates:
    log_odds, stretch = ranker.of_rows(glimpse.measures), glimpse.stretch
    rows = np.flatnonzero(log_odds >= least)
    if len(rows) > (most := glimpse.ground.sheet.n_frames // _FRAMES_PER_CANDIDATE + _FEWEST_CANDIDATES):
        rows = rows[np.sort(np.argsort(-log_odds[rows])[:most])]
    intervals, places = glimpse.intervals[rows], np.empty(len(rows), PLACE)
    places["recording_id"], places["stretch"], places["channel"] = (
        stretch.recording.id,
        stretch.own_start,
        glimpse.channel,
    )
    places["start"], places["stop"] = intervals[:, 0] + stretch.start, intervals[:, 1] + stretch.start
    places["glance"], places["is_window"] = log_odds[rows], intervals[:, 2]
    return Candidates(places, query.describe(glimpse.ground, glimpse.running, intervals), [])


def pooled(parts: Sequence[Candidates]) -> Candidates:
    return Candidates(
        np.concatenate([part.places for part in parts], dtype=PLACE),
        joined([part.descriptors for part in parts]),
        [problem for part in parts for problem in part.problems],
    )
