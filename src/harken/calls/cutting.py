"""Fitting the way in which calls are cut to a few that a person has marked."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np

from harken.core.arrays import Doubles
from harken.core.sounds import Sound
from harken.features.adapting import Focus, Style, first_look, focus_on
from harken.features.contrast import Contrast
from harken.features.extent import sound_bands
from harken.features.segmenting import boxes_of, slowed_for

_LEFT_OUT_SHARE = 0.05
_BAND_SLACK = 1.3
_DIPS_DB, _EDGES_DB, _GAP_SHARES = (7, 20, 40), (10, 15, 21, 28, 45), (0.03, 0.15, 0.5)
_CHANGE_COST = 0.03
"""In mean overlap. Few examples would otherwise move every setting, by chance."""
_SHORTEST_SHARE = 0.35
_FOUND_IOU = 0.5


class Fit(NamedTuple):
    style: Style
    n_found: int
    """How many of the examples it cuts as they were marked."""


class _Scene(NamedTuple):
    contrast: Contrast
    focus: Focus | None
    marked_s: tuple[float, float]


def fit_style(examples: Sequence[Sound], start: Style) -> Fit:
    """Each example comes with the sound around it, which may hold calls that are not marked."""
    durations_s, bands_hz = (
        [one.duration_s for one in examples],
        sound_bands(list(map(_near, examples)), _LEFT_OUT_SHARE),
    )
    band_hz = float(bands_hz[:, 0].min() / _BAND_SLACK), float(bands_hz[:, 1].max() * _BAND_SLACK)
    call_s = float(np.median(durations_s))
    start = replace(start, band_hz=band_hz, call_s=call_s)
    scenes = [_scene(one, start) for one in examples]
    trials = [
        replace(
            start,
            dip_db=dip_db,
            edge_db=edge_db,
            gap_s=gap_s,
            lone_db=lone_db,
            company_db=max(start.company_db, lone_db),
        )
        for lone_db, dip_db, edge_db, gap_s in product(
            (start.lone_db, 40),
            (start.dip_db, *_DIPS_DB),
            (start.edge_db, *_EDGES_DB),
            (None, *(share * call_s for share in _GAP_SHARES)),
        )
    ]
    best = max(trials, key=lambda style: _matches(scenes, style)[:, 0].mean() - _CHANGE_COST * _changes(style, start))
    matches = _matches(scenes, best)
    if len(close := matches[matches[:, 0] > _FOUND_IOU / 2]):
        # People draw wide or tight. The fewer the examples, the less their habit is trusted.
        before_s, after_s = np.median(close[:, 1:], axis=0) * len(close) / (len(close) + 1)
        best = replace(best, margins_s=(float(before_s), float(after_s)))
    best = replace(best, shortest_s=max(_SHORTEST_SHARE * (min(durations_s) - max(sum(best.margins_s), 0)), 0))
    return Fit(best, int((_matches(scenes, best)[:, 0] >= _FOUND_IOU).sum()))


def _near(sound: Sound) -> Sound:
    """With no more around it than tells its background."""
    length = sound.stop_sample - sound.start_sample
    first = max(sound.start_sample - 2 * length, 0)
    samples = sound.samples[first : sound.stop_sample + 2 * length]
    return replace(
        sound, samples=samples, start_sample=sound.start_sample - first, stop_sample=sound.stop_sample - first
    )


def _scene(example: Sound, style: Style) -> _Scene:
    channels, rate_hz = slowed_for(example.samples[None], example.rate_hz, style.band_hz)
    contrast = Contrast.of(channels, rate_hz=rate_hz)
    marked_s = example.start_sample / example.rate_hz, example.stop_sample / example.rate_hz
    return _Scene(contrast, focus_on(contrast, first_look(contrast, style.band_hz), style), marked_s)


def _matches(scenes: Sequence[_Scene], style: Style) -> Doubles:
    """For each example, its overlap with the closest call, and how far it reaches beyond that call's start and end."""
    matches = np.zeros((len(scenes), 3))
    for row, (contrast, focus, (start_s, end_s)) in enumerate(scenes):
        starts_s, ends_s = boxes_of(contrast, focus, style)[:, :2].T
        shared_s = np.minimum(ends_s, end_s) - np.maximum(starts_s, start_s)
        ious = shared_s / (np.maximum(ends_s, end_s) - np.minimum(starts_s, start_s))
        if ious.max(initial=0) > 0:
            matches[row] = ious.max(), starts_s[ious.argmax()] - start_s, end_s - ends_s[ious.argmax()]
    return matches


def _changes(style: Style, start: Style) -> int:
    return sum(getattr(style, name) != getattr(start, name) for name in ("dip_db", "edge_db", "gap_s", "lone_db"))
