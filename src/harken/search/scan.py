"""From stretches of recordings to candidates: proposed, glanced at, and the promising ones described."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from harken.core.arrays import Doubles, Floats
from harken.core.errors import Problem, UnreadableAudioError
from harken.features.floors import DB
from harken.features.sheets import Sheet
from harken.search.descriptors import Descriptors, joined
from harken.search.focus import curves, running_curves
from harken.search.glance import glance
from harken.search.lookout import is_quiet
from harken.search.proposals import propose
from harken.search.query import Query
from harken.search.ranker import Ranker
from harken.search.spots import best_within, frames_near, spot
from harken.search.stretches import Ground, LevelReader, Stretch, read_ground

PLACE = np.dtype(
    [
        *[("recording_id", "i8"), ("stretch", "i8"), ("channel", "i4"), ("start", "f8"), ("stop", "f8")],
        *[("spot", "f4"), ("glance", "f4"), ("is_window", "f4")],
    ]
)
"""`stretch` is the stretch's own start; all times are in frames of the grid, from the recording's start."""
Places = NDArray[np.void]

_FRAMES_PER_CANDIDATE = 3
_FEWEST_CANDIDATES = 40
_CANDIDATES_AT_ONCE = 1_024
_FILLED_RISE_DB, _FILLED_SHAPE_DB = 10, 4
_SPOT_REACH_DURATIONS = 2.5


class Bars(NamedTuple):
    """What a proposal must reach to be described in full."""

    spot: float
    glance: float


OPEN_BARS = Bars(spot=0.0, glance=-7.5)


@dataclass(frozen=True, slots=True)
class Candidates:
    places: Places
    descriptors: Descriptors
    spots: Floats
    """Of frames at even steps."""


@dataclass(frozen=True, slots=True)
class Glimpse:
    """The proposals that are one channel of a stretch's to find, with the glance's measures of them."""

    stretch: Stretch
    channel: int
    ground: Ground
    spots: Floats
    running: Doubles
    intervals: Doubles
    measures: Floats


def glimpses(reader: LevelReader, stretch: Stretch, query: Query, least_spot: float = 0.0) -> Iterator[Glimpse]:
    if is_quiet(reader, stretch, query):
        return
    for channel, plain in enumerate(read_ground(reader, stretch, query.grid)):
        ground = _under_texture(plain, query) if query.is_texture else plain
        spots = spot(ground.sheet, query.focus, query.stencils)
        running, intervals = _proposals(ground.sheet, query, spots, 0.0 if query.is_texture else least_spot)
        own_start, own_stop = stretch.own_start - stretch.start, stretch.own_stop - stretch.start
        if own_stop - own_start < ground.sheet.n_frames:
            # A passage may outrun the margins, so each stretch reports its part and the parts are joined later.
            starts, stops = intervals.T[:2] if query.is_texture else [(intervals[:, 0] + intervals[:, 1]) / 2] * 2
            intervals = intervals[(stops >= own_start) & (starts < own_stop)]
        if len(intervals):
            measures = glance(ground.sheet, running, query.focus, query.sketches, intervals)
            yield Glimpse(stretch, channel, ground, spots, running, intervals, measures)


def _proposals(sheet: Sheet, query: Query, spots: Floats, least_spot: float) -> tuple[Doubles, Doubles]:
    """The running sums of the curves, and the intervals on good spots. Only the frames near those are looked at."""
    frames = frames_near(spots, least_spot, int(_SPOT_REACH_DURATIONS * query.longest_s * query.grid.clock_hz) + 4)
    if not len(frames):
        return np.empty((3, 0)), np.empty((0, 3))
    levels = curves(sheet, query.focus, frames)
    running = running_curves(levels)
    intervals = propose(levels, running, query.extents, faintest=query.faintest)
    if len(frames) == sheet.n_frames and not least_spot:
        return running, intervals
    ends = np.minimum(intervals[:, :2].astype(np.int64), len(frames) - 1)
    shifts = frames[ends] - ends
    intervals[:, :2] += shifts
    spread = np.zeros((2, sheet.n_frames), np.float32)
    spread[0, frames], spread[1, frames] = levels[:2]
    intervals = intervals[shifts[:, 0] == shifts[:, 1]]
    return running_curves(spread), intervals[best_within(spots, intervals) >= least_spot]


def _under_texture(ground: Ground, query: Query) -> Ground:
    """A texture that fills a stretch has become its floor. It shows against the examples' background."""
    bands = query.focus.first_band + np.flatnonzero(query.focus.weights >= 1)
    floor = ground.floor.rows[0, bands]
    is_alike = (floor - query.examples.absolute[:, bands]).std(axis=1).min() < _FILLED_SHAPE_DB * DB
    is_loud = (floor - query.floor[bands]).mean() > _FILLED_RISE_DB * DB
    if is_alike and is_loud and np.quantile(curves(ground.sheet, query.focus)[0], 0.9) < 0.6 * query.faintest[0]:
        return ground.lowered_to(query.floor)
    return ground


def scan(
    reader: LevelReader, stretches: Sequence[Stretch], query: Query, ranker: Ranker, bars: Bars, problems: list[Problem]
) -> Iterator[Candidates]:
    """The proposals that clear the bars, up to a fixed density, a few whole stretches at a time.

    A stretch that cannot be read is added to `problems`.
    """
    parts: list[Candidates] = []
    for number, stretch in enumerate(stretches, 1):
        try:
            parts += [
                _promising(one, query, ranker, bars.glance) for one in glimpses(reader, stretch, query, bars.spot)
            ]
        except UnreadableAudioError as error:
            start_s, stop_s = stretch.own_start / query.grid.clock_hz, stretch.own_stop / query.grid.clock_hz
            problems.append(
                Problem(stretch.recording.name, f"Not searched from {start_s:.0f} to {stop_s:.0f} s. {error}")
            )
        if parts and (number == len(stretches) or sum(len(part.places) for part in parts) >= _CANDIDATES_AT_ONCE):
            places, spots = np.concatenate([part.places for part in parts], dtype=PLACE), [part.spots for part in parts]
            yield Candidates(places, joined([part.descriptors for part in parts]), np.concatenate(spots))
            parts = []


def _promising(glimpse: Glimpse, query: Query, ranker: Ranker, least: float) -> Candidates:
    log_odds, stretch = ranker.of_rows(glimpse.measures), glimpse.stretch
    rows = np.flatnonzero(log_odds >= least)
    if len(rows) > (most := glimpse.ground.sheet.n_frames // _FRAMES_PER_CANDIDATE + _FEWEST_CANDIDATES):
        rows = rows[np.sort(np.argsort(-log_odds[rows])[:most])]
    intervals, places = glimpse.intervals[rows], np.empty(len(rows), PLACE)
    places["recording_id"], places["stretch"] = stretch.recording.id, stretch.own_start
    places["start"], places["stop"] = intervals[:, 0] + stretch.start, intervals[:, 1] + stretch.start
    places["channel"], places["is_window"] = glimpse.channel, intervals[:, 2]
    places["spot"], places["glance"] = best_within(glimpse.spots, intervals), log_odds[rows]
    described = query.describe(glimpse.ground, glimpse.running, intervals) if len(rows) else query.examples.take(rows)
    return Candidates(places, described, glimpse.spots[::16].copy())
