"""From passages that may hold a dog to bouts and barks: the segmenter cuts them, and YAMNet hears each sound alone."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from harken.calls.barks import judge_sounds
from harken.calls.sought import DOG, N_TRACKS, sought_among
from harken.core.arrays import Bools, Floats
from harken.core.errors import Problem
from harken.core.recordings import Recording
from harken.core.sounds import Sound
from harken.encoders.protocol import Facts
from harken.encoders.yamnet import HOP_S, WINDOW_S, Yamnet
from harken.features.segmenting import IN_BOUTS
from harken.workflows.calling import calls_table
from harken.workflows.cutting import cut_places
from harken.workflows.encoding import encode_places
from harken.workflows.hearing import PLACE, Places, places_of
from harken.workflows.workspace import Workspace

_VERSION, _SKETCH_WIDTH = 3, 192
Place = tuple[int, int, int, int, float, float]


class Bout(NamedTuple):
    place: Place
    label: str
    score: float
    barks: Places | None = None
    """None where they were not counted."""


class Passage(NamedTuple):
    """Windows that were joined."""

    bout: Bout
    """With the edges that its levels give."""
    surroundings: Place
    """Where its barks are looked for."""
    first_sample: int
    scores: Floats
    """Of each window from that sample on."""
    are_sure: Bools


@dataclass(frozen=True, slots=True)
class _Judge:
    """An encoder, so that its verdicts are cached and shared out as vectors are."""

    model: Yamnet

    @property
    def facts(self) -> Facts:
        version, band_hz = f"barks {_VERSION} {self.model.digest}", self.model.facts.band_hz
        return Facts(version, N_TRACKS + _SKETCH_WIDTH, band_hz, context=4, window_s=WINDOW_S)

    def encode(self, sounds: Sequence[Sound]) -> Floats:
        (dog,), (vectors, scores) = sought_among(self.model.class_names, [DOG]), self.model.hear_alone(sounds)
        # One at a time, since the rounding of a matrix product depends on the other rows.
        sketches = np.array([vector @ _sketching(len(vector)) for vector in vectors])
        sketches /= np.linalg.norm(sketches, axis=1, keepdims=True).clip(1e-12)
        return np.hstack([dog.tracks(scores), sketches])[:, None]


@cache
def _sketching(width: int) -> Floats:
    """A random projection keeps cosines, in a fifth of the memory."""
    return np.random.default_rng(0).choice(np.array([-1, 1], np.float32), (width, _SKETCH_WIDTH))


def dog_bouts(
    workspace: Workspace, passages: Sequence[Passage], recordings: Mapping[int, Recording], model: Yamnet
) -> Iterator[Bout]:
    """A passage that surely holds a dog is a bout even if no bark can be cut from it, as with a growl."""
    cache, pool = workspace.collection.cache, workspace.pool
    places = np.array([one.surroundings for one in passages], PLACE)
    cut = cut_places(places, recordings, IN_BOUTS, cache=cache, pool=pool)
    sounds = places_of(calls_table(cut, places))
    heard = encode_places(sounds, recordings, _Judge(model), cache=cache, pool=pool)
    lost = [Problem(recordings[places["recording_id"][one.place]].name, f"Not cut: {one.reason}") for one in cut.lost]
    workspace.problems += dict.fromkeys(lost + heard.problems)
    uncounted = {*(one.place for one in cut.lost), *cut.owners[~heard.is_read].tolist()}
    ends = cut.owners.searchsorted(np.arange(len(passages) + 1))
    for at, passage in enumerate(passages):
        own, rate_hz = slice(*ends[at : at + 2]), recordings[passage.surroundings[0]].header.rate_hz
        is_cut = at not in uncounted and own.stop > own.start
        bouts = list(_bouts_among(sounds[own], heard.values[own, 0], passage, rate_hz)) if is_cut else []
        if not bouts and passage.are_sure.any():
            yield passage.bout._replace(barks=None if at in uncounted else sounds[:0])
        yield from bouts


def _bouts_among(sounds: Places, lone: Floats, passage: Passage, rate_hz: int) -> Iterator[Bout]:
    """Each runs from its first bark to its last, and spans their band."""
    times_s = (np.column_stack([sounds["start_sample"], sounds["stop_sample"]]) - passage.first_sample) / rate_hz
    windows = np.floor(times_s.mean(axis=1) / HOP_S).astype(int)[:, None] - [0, 1]
    scores, are_sure = (np.pad(one, 1)[(windows + 1).clip(0, len(one) + 1)].max(axis=1) for one in passage[-2:])
    numbers, leads = judge_sounds(lone, are_sure, times_s)
    rows = np.flatnonzero(numbers >= 0)
    for own in filter(len, np.split(rows, np.flatnonzero(np.diff(numbers[rows])) + 1)):
        barks = sounds[own]
        ends = barks["start_sample"].min(), barks["stop_sample"].max(), barks["low_hz"].min(), barks["high_hz"].max()
        place = passage.surroundings[0], int(np.bincount(barks["channel"]).argmax()), *ends
        yield Bout(place, DOG, float(max(scores[own].max(), leads[own].max())), barks)
