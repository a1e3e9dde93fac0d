"""One label's search by instance-based learning: read the instances, then slide them along every recording."""

import hashlib
import math
import pickle
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import groupby
from typing import Protocol, Self, TypeVar

import numpy as np

from harken.bands.maps import BandMap
from harken.core.arrays import Doubles, Ints
from harken.core.errors import InputError, Problem, UnreadableAudioError
from harken.core.recordings import Recording
from harken.search.batches import content_of, sweep_batches
from harken.search.engine import SPARE_HITS, Found, Request, Sweep
from harken.search.examples import Example
from harken.search.grid import Grid
from harken.search.ibl.defaults import is_long
from harken.search.ibl.features import View, describe, margin
from harken.search.ibl.frames import Frames, Reader, count_frames, read_frames
from harken.search.ibl.instances import (
    POSITIVE,
    Draw,
    OpenReader,
    Sample,
    can_hold,
    places_of,
    plan_draws,
    read_draws,
    sample_of,
)
from harken.search.ibl.model import Model, holding, masks_of, view_of
from harken.search.ibl.passages import as_scores, candidates, joined, rises, smoothed, snapped, tidied
from harken.search.ibl.settings import IblSettings
from harken.search.judge import HIT, Hits
from harken.search.results import EXAMPLE_SCORE, best_of, pooled, settle
from harken.search.stretches import Stretch, Stretches

R = TypeVar("R")

_STRETCH_S, _STRETCH_FRAMES = 128, 8_192
_ROWS_AT_ONCE = 512
_DRAWS_A_TASK = 32
_SEAM_S = 1e-7
_UNFINISHED = 1
"""In a hit's `spot`: it reaches the end of its stretch, and may go on in the next."""


class Workers(Protocol):
    """As for the default search, but their reader keeps the forks' levels."""

    @property
    def open_reader(self) -> OpenReader: ...

    def read(self, function: Callable[[list[Draw]], R], batches: list[list[Draw]], title: str) -> Iterable[R]: ...

    def sweep(self, sweep: Sweep) -> Iterable[tuple[Hits, list[Problem]]]: ...


@dataclass(frozen=True, slots=True)
class Matcher:
    """With this, any stretch can be scored on its own."""

    settings: IblSettings
    view: View
    model: Model

    @classmethod
    def of(cls, sample: Sample, view: View, settings: IblSettings) -> Self:
        sample = holding(sample, settings.forks, view)
        if (sample.classes == POSITIVE).all():
            raise InputError(
                "Instance-based matching needs examples of something else too, in the same frequency range. "
                "Tag some with another label, or set background above 0 so that untagged audio stands for them."
            )
        features = describe(sample.frames, sample.rows, view, settings)
        masks, which = masks_of(sample, settings.forks.centers_hz[view.forks], features)
        return cls(settings, view, Model.fit(features.values, masks, which, sample, settings))

    def curve(self, frames: Frames, places: Ints) -> Doubles:
        """The smoothed probability at the `places`: those of all the frames but the margins."""
        reach, parts = margin(self.settings), []
        for start in range(0, len(frames.level_db) - 2 * reach, _ROWS_AT_ONCE):
            near = frames.take(slice(start, start + _ROWS_AT_ONCE + 2 * reach))
            rows = np.arange(reach, len(near.level_db) - reach)
            values = describe(near, rows, self.view, self.settings).values
            parts.append(self.model.probabilities(values, places[start : start + _ROWS_AT_ONCE]))
        return smoothed(np.concatenate(parts), self.settings.smoothing)


def search(request: Request, settings: IblSettings, workers: Workers, only: Sequence[Example] | None = None) -> Found:
    """With `only`, the stretches far from all of those places are passed over."""
    draws = plan_draws(request.positives, request.negatives, request.recordings, settings, request.seed)
    sample, channels = read_sample(draws, settings, workers)
    groups, too_low = _by_view(sample, settings, request.recordings)
    parts, problems = [_example_hits(request, draws, channels, settings)], list[Problem]()
    for view, recordings in groups:
        matcher = Matcher.of(sample, view, settings)
        parts.append(_sweep_all(matcher, _stretches(recordings, settings, only), request.top, workers, problems))
    hits = np.concatenate(parts)
    hits = hits[~np.isin(hits["recording_id"], [one.id for one in too_low])]
    hits = settle(hits, request.negatives, join=is_long(request.positives))
    return Found(best_of(hits, request.top + SPARE_HITS), [_grid(settings)], too_low, problems)


def read_sample(draws: Sequence[Draw], settings: IblSettings, workers: Workers) -> tuple[Sample, list[int]]:
    """With each draw's channel."""
    runs = [list(run) for _, run in groupby(draws, key=lambda draw: draw.recording.id)]
    tasks = [run[at : at + _DRAWS_A_TASK] for run in runs for at in range(0, len(run), _DRAWS_A_TASK)]
    batches = workers.read(partial(read_draws, workers.open_reader, settings), tasks, "Learning")
    parts = [part for batch in batches for part in batch]
    return sample_of(draws, parts), [part[2] if part else 0 for part in parts]


def _by_view(
    sample: Sample, settings: IblSettings, recordings: Sequence[Recording]
) -> tuple[list[tuple[View, list[Recording]]], list[Recording]]:
    """The recordings by the forks that they share with the examples, and those that lack most of them."""
    whole, by_stop, too_low = view_of(sample, settings.forks, settings), defaultdict(list), []
    count_below = cache(settings.forks.count_below)
    for one in sorted(recordings, key=content_of):
        stop = min(count_below(one.header.nyquist_hz), whole.forks.stop)
        if can_hold(one, settings) and 2 * stop > whole.forks.start + whole.forks.stop:
            by_stop[stop].append(one)
        else:
            too_low.append(one)
    return [(whole._replace(forks=slice(whole.forks.start, stop)), own) for stop, own in by_stop.items()], too_low


def _grid(settings: IblSettings) -> Grid:
    bands = BandMap.geometric(settings.low_hz, settings.high_hz, settings.bands)
    return Grid(0, bands, settings.frame_rate_hz, settings.frame_rate_hz * settings.ticks)


def _example_hits(request: Request, draws: Sequence[Draw], channels: Sequence[int], settings: IblSettings) -> Hits:
    searched, rows = {one.id for one in request.recordings}, []
    for (tag, _, classes), channel in zip(draws, channels, strict=True):
        if POSITIVE in classes and tag.recording.id in searched:
            own_hz, top_hz = [tag.low_hz, tag.high_hz], min(settings.high_hz, tag.recording.header.nyquist_hz)
            band_hz = np.where(np.isnan(own_hz), [settings.low_hz, top_hz], own_hz)
            rows.append((tag.recording.id, channel, tag.start_s, tag.end_s, *band_hz, EXAMPLE_SCORE, 0, 0))
    return np.array(rows, HIT)


def _stretches(recordings: Sequence[Recording], settings: IblSettings, only: Sequence[Example] | None) -> Stretches:
    length = min(_STRETCH_FRAMES, math.ceil(_STRETCH_S * settings.frame_rate_hz))
    n_frames = np.array([count_frames(one, settings) for one in recordings])
    counts = -(-n_frames // length)
    owners = np.repeat(np.arange(len(recordings)), counts)
    starts, ends = (np.arange(len(owners)) - (counts.cumsum() - counts)[owners]) * length, n_frames[owners]
    stops, reach = np.minimum(starts + length, ends), settings.smoothing + 2 * math.ceil(settings.snap) + 4
    rows = np.column_stack(
        [owners, np.maximum(starts - reach, 0), np.minimum(stops + reach, ends), starts, stops, ends]
    )
    if only is None:
        return Stretches(recordings, rows)
    ids, is_near = np.array([one.id for one in recordings])[owners], np.zeros(len(rows), bool)
    for tag in only:
        start, stop = tag.start_s * settings.frame_rate_hz, tag.end_s * settings.frame_rate_hz
        is_near |= (ids == tag.recording.id) & (starts < stop + length / 8) & (stops > start - length / 8)
    return Stretches(recordings, rows[is_near])


def _sweep_all(matcher: Matcher, stretches: Stretches, top: int, workers: Workers, problems: list[Problem]) -> Hits:
    n_kept, unfinished = 2 * top + SPARE_HITS, [np.empty(0, HIT)]
    function = partial(_sweep, workers.open_reader, matcher, n_kept)
    basis = f"{hashlib.blake2b(pickle.dumps(matcher)).hexdigest()} {n_kept}"
    batches, trial = sweep_batches(stretches, _grid(matcher.settings)), list(stretches.take(slice(0, 2)))

    def finished() -> Iterator[Hits]:
        for hits, troubles in workers.sweep(Sweep(function, batches, basis, trial)):
            problems.extend(troubles)
            unfinished.append(hits[hits["spot"] == _UNFINISHED])
            yield hits[hits["spot"] != _UNFINISHED]

    return tidied(
        np.concatenate([pooled(finished(), n_kept), joined(np.concatenate(unfinished), _SEAM_S)]), matcher.settings
    )


def _sweep(
    open_reader: OpenReader, matcher: Matcher, n_kept: int, stretches: Iterable[Stretch]
) -> tuple[Hits, list[Problem]]:
    parts, problems = [np.empty(0, HIT)], []
    with open_reader() as reader:
        for stretch in stretches:
            try:
                parts.append(_hits_in(reader, stretch, matcher))
            except UnreadableAudioError as error:
                problems.append(Problem(stretch.recording.name, str(error)))
    hits = np.concatenate(parts)
    is_unfinished = hits["spot"] == _UNFINISHED
    return np.concatenate([hits[is_unfinished], best_of(hits[~is_unfinished], n_kept)]), problems


def _hits_in(reader: Reader, stretch: Stretch, matcher: Matcher) -> Hits:
    """A passage is on the channel where it is likeliest."""
    settings, recording, reach = matcher.settings, stretch.recording, margin(matcher.settings)
    channels = read_frames(reader, recording, settings, np.arange(stretch.start - reach, stretch.stop + reach))
    places = places_of(recording, np.arange(stretch.start, stretch.stop))
    curves = np.array([matcher.curve(frames, places) for frames in channels])
    parts_db = np.array([frames.parts_db[reach:-reach, :, matcher.view.forks] for frames in channels])
    runs = snapped(candidates(curves.max(axis=0), settings), rises(parts_db), parts_db.shape[2], settings.snap)
    edges = np.clip(runs[:, :2] + stretch.start, stretch.own_start, stretch.own_stop)
    is_own = (edges[:, 1] > edges[:, 0]) & (edges[:, 0] < recording.header.duration_s * settings.frame_rate_hz)
    runs, edges, hits = runs[is_own], edges[is_own], np.zeros(is_own.sum(), HIT)
    running = np.pad(curves.cumsum(axis=1), ((0, 0), (1, 0)))
    hits["channel"] = (running[:, np.ceil(runs[:, 1]).astype(int)] - running[:, runs[:, 0].astype(int)]).argmax(axis=0)
    hits["start_s"], hits["end_s"] = np.minimum(edges.T / settings.frame_rate_hz, recording.header.duration_s)
    hits["low_hz"], hits["high_hz"] = settings.forks.centers_hz[[matcher.view.forks.start, matcher.view.forks.stop - 1]]
    hits["recording_id"], hits["score"] = recording.id, as_scores(runs[:, 2], settings.threshold)
    seams = [edge for edge in (stretch.own_start, stretch.own_stop) if stretch.start < edge < stretch.stop]
    hits["spot"] = np.isin(edges, seams).any(axis=1) * _UNFINISHED
    return hits
