"""From stretches of recordings to proposals that have been glanced at."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from harken.core.arrays import Doubles, Floats, Ints
from harken.core.errors import Problem, UnreadableAudioError
from harken.features.floors import DB
from harken.features.sheets import Sheet
from harken.search.collage import Collage, Cutting
from harken.search.focus import curves, running_curves
from harken.search.glance import glance
from harken.search.lookout import is_quiet
from harken.search.proposals import propose
from harken.search.query import Query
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

_FILLED_RISE_DB, _FILLED_SHAPE_DB = 10, 4
_REACH_LONGEST, _REACH_TYPICAL = 2, 3
"""How much around a spot is kept, in durations of the examples."""
_COLLAGE_FRAMES = 2**13


@dataclass(frozen=True, slots=True)
class Glimpse:
    """Proposals on a sheet, with their places in the recordings and the glance's measures of them."""

    ground: Ground | Collage
    spots: Floats
    running: Doubles
    intervals: Doubles
    places: Places
    measures: Floats


def glimpses(
    reader: LevelReader, stretches: Sequence[Stretch], query: Query, least_spot: float, problems: list[Problem]
) -> Iterator[Glimpse]:
    """A stretch that cannot be read is added to `problems`."""
    cuttings = []
    reach = int(max(_REACH_LONGEST * query.longest_s * query.grid.clock_hz, _REACH_TYPICAL * query.typical)) + 4
    for stretch in stretches:
        for channel, ground in enumerate(_grounds(reader, stretch, query, problems)):
            spots = spot(ground.sheet, query.focus, query.stencils)
            if query.is_texture or not least_spot:
                yield _glimpse_whole(stretch, channel, ground, spots, query)
            elif len(frames := frames_near(spots, least_spot, reach)):
                cuttings.append(Cutting.of(stretch, channel, ground, spots, frames))
        if cuttings and (stretch is stretches[-1] or sum(len(one.frames) for one in cuttings) >= _COLLAGE_FRAMES):
            yield _glimpse_spotted(cuttings, query, least_spot)
            cuttings = []


def _grounds(reader: LevelReader, stretch: Stretch, query: Query, problems: list[Problem]) -> list[Ground]:
    try:
        grounds = [] if is_quiet(reader, stretch, query) else read_ground(reader, stretch, query.grid)
    except UnreadableAudioError as error:
        start_s, stop_s = stretch.own_start / query.grid.clock_hz, stretch.own_stop / query.grid.clock_hz
        problems.append(Problem(stretch.recording.name, f"Not searched from {start_s:.0f} to {stop_s:.0f} s. {error}"))
        return []
    return [_under_texture(ground, query) for ground in grounds] if query.is_texture else grounds


def _proposals(sheet: Sheet, query: Query) -> tuple[Doubles, Doubles]:
    levels = curves(sheet, query.focus)
    running = running_curves(levels)
    return running, propose(levels, running, query.extents, faintest=query.faintest)


def _glimpse_whole(stretch: Stretch, channel: int, ground: Ground, spots: Floats, query: Query) -> Glimpse:
    running, intervals = _proposals(ground.sheet, query)
    # A passage may outrun the margins, so each stretch reports its part and the parts are joined later.
    starts, stops = intervals.T[:2] if query.is_texture else [(intervals[:, 0] + intervals[:, 1]) / 2] * 2
    intervals = intervals[(stops >= stretch.own_start - stretch.start) & (starts < stretch.own_stop - stretch.start)]
    return _glimpse(
        ground, spots, running, intervals, query, (stretch.recording.id, stretch.own_start, channel, stretch.start)
    )


def _glimpse_spotted(cuttings: Sequence[Cutting], query: Query, least_spot: float) -> Glimpse:
    collage = Collage.of(cuttings, query.grid)
    running, intervals = _proposals(collage.sheet, query)
    intervals, middles = collage.within_seams(intervals[best_within(collage.spots, intervals) >= least_spot])
    owners = [(one.stretch.recording.id, one.channel, one.stretch.own_start, one.stretch.own_stop) for one in cuttings]
    ids, channels, own_starts, own_stops = np.array(owners)[collage.owners[middles]].T
    frames = collage.frames[middles]
    own = (own_starts <= frames) & (frames < own_stops)
    origin = ids[own], own_starts[own], channels[own], (frames - middles)[own]
    return _glimpse(collage, collage.spots, running, intervals[own], query, origin)


def _glimpse(
    ground: Ground | Collage,
    spots: Floats,
    running: Doubles,
    intervals: Doubles,
    query: Query,
    origin: tuple[int | Ints, ...],
) -> Glimpse:
    """`origin` is the recording's id, the stretch, the channel, and the shift to the recording's own frames."""
    places = np.empty(len(intervals), PLACE)
    places["recording_id"], places["stretch"], places["channel"], shift = origin
    places["start"], places["stop"], places["is_window"] = (
        intervals[:, 0] + shift,
        intervals[:, 1] + shift,
        intervals[:, 2],
    )
    return Glimpse(
        ground, spots, running, intervals, places, glance(ground.sheet, running, query.focus, query.sketches, intervals)
    )


def _under_texture(ground: Ground, query: Query) -> Ground:
    """A texture that fills a stretch has become its floor. It shows against the examples' background."""
    bands = query.focus.first_band + np.flatnonzero(query.focus.weights >= 1)
    floor = ground.floor.rows[0, bands]
    is_alike = (floor - query.examples.absolute[:, bands]).std(axis=1).min() < _FILLED_SHAPE_DB * DB
    is_loud = (floor - query.floor[bands]).mean() > _FILLED_RISE_DB * DB
    if is_alike and is_loud and np.quantile(curves(ground.sheet, query.focus)[0], 0.9) < 0.6 * query.faintest[0]:
        return ground.lowered_to(query.floor)
    return ground
