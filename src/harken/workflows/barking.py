"""Splitting bouts into single barks: the segmenter cuts them, and YAMNet hears each sound again on its own."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from harken.calls.bouts import are_barks, lone_leads
from harken.calls.sought import DOG, KIN, sought_among
from harken.core.arrays import Bools, Doubles, Floats
from harken.core.errors import Problem
from harken.core.recordings import Recording
from harken.core.sounds import Sound
from harken.encoders.protocol import Facts
from harken.encoders.yamnet import Yamnet
from harken.features.segmenting import IN_BOUTS
from harken.workflows.calling import calls_table
from harken.workflows.cutting import cut_places
from harken.workflows.encoding import encode_places
from harken.workflows.hearing import PLACE, Places, places_of
from harken.workflows.workspace import Workspace

_VERSION = 2


class Barking(NamedTuple):
    barks: pd.DataFrame
    """The position of each one's `bout`, and its place."""
    is_counted: Bools
    """For each bout, whether all of it could be read."""
    leads: Doubles
    """For each bout, how surely its barks are a dog's."""


@dataclass(frozen=True, slots=True)
class _Judge:
    """An encoder, so that its verdicts are cached and shared out as vectors are."""

    model: Yamnet

    @property
    def facts(self) -> Facts:
        own = self.model.facts
        return Facts(f"barks {_VERSION} {own.version}", KIN + 1, own.band_hz, context=4, window_s=own.window_s)

    def encode(self, sounds: Sequence[Sound]) -> Floats:
        (dog,) = sought_among(self.model.class_names, [DOG])
        return dog.tracks(self.model.lone_scores(sounds))[:, None]


def barks_in(workspace: Workspace, bouts: Places, recordings: Mapping[int, Recording], model: Yamnet) -> Barking:
    cache, pool = workspace.collection.cache, workspace.pool
    cut = cut_places(bouts, recordings, IN_BOUTS, cache=cache, pool=pool)
    sounds = calls_table(cut, bouts).assign(bout=cut.owners)[["bout", *(PLACE.names or ())]]
    heard = encode_places(places_of(sounds), recordings, _Judge(model), cache=cache, pool=pool)
    lost = [Problem(recordings[bouts["recording_id"][one.place]].name, f"Not cut: {one.reason}") for one in cut.lost]
    workspace.problems += dict.fromkeys(lost + heard.problems)
    is_counted = ~np.isin(np.arange(len(bouts)), [*(one.place for one in cut.lost), *cut.owners[~heard.is_read]])
    is_bark = are_barks(heard.values[:, 0]) & is_counted[cut.owners]
    return Barking(sounds[is_bark], is_counted, lone_leads(heard.values[is_bark, 0], cut.owners[is_bark], len(bouts)))
