"""Splitting bouts into single barks: the segmenter cuts them, and YAMNet hears each sound again on its own."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from harken.calls.bouts import are_barks, bark_evidence
from harken.core.arrays import Floats, Ints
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

_VERSION = 1


@dataclass(frozen=True, slots=True)
class _Judge:
    """An encoder, so that its verdicts are cached and shared out as vectors are."""

    model: Yamnet

    @property
    def facts(self) -> Facts:
        own = self.model.facts
        return Facts(f"barks {_VERSION} {own.version}", 3, own.band_hz, context=4, window_s=own.window_s)

    def encode(self, sounds: Sequence[Sound]) -> Floats:
        return bark_evidence(self.model.lone_scores(sounds), self.model.class_names)[:, None]


def barks_in(
    workspace: Workspace, bouts: Places, recordings: Mapping[int, Recording], model: Yamnet
) -> tuple[pd.DataFrame, Ints]:
    """The barks, each with the position of its `bout`; and the bouts that could not be counted."""
    cache, pool = workspace.collection.cache, workspace.pool
    cut = cut_places(bouts, recordings, IN_BOUTS, cache=cache, pool=pool)
    sounds = calls_table(cut, bouts).assign(bout=cut.owners)[["bout", *(PLACE.names or ())]]
    heard = encode_places(places_of(sounds), recordings, _Judge(model), cache=cache, pool=pool)
    lost = [Problem(recordings[bouts["recording_id"][one.place]].name, f"Not cut: {one.reason}") for one in cut.lost]
    workspace.problems += dict.fromkeys(lost + heard.problems)
    uncounted = np.union1d(np.array([one.place for one in cut.lost], np.int64), cut.owners[~heard.is_read])
    return sounds[are_barks(heard.values[:, 0]) & ~np.isin(cut.owners, uncounted)], uncounted
