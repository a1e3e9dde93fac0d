"""Bouts as work for slow models: their keys in the cache, small batches of them, and their pictures."""

from collections import defaultdict
from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from harken.core.recordings import Recording
from harken.search.batches import content_of
from harken.store.cache import cache_key
from harken.workflows.hearing import Places
from harken.workflows.vectors import recordings_of
from harken.workflows.workspace import Workspace

if TYPE_CHECKING:
    from PIL.Image import Image

_MOMENTS = (1 / 6, 1 / 2, 5 / 6)
_LONGEST_SIDE = 512


class Batch(NamedTuple):
    recording: Recording
    rows: list[int]
    places: Places


def keys_of(workspace: Workspace, places: Places, *settings: object) -> list[str]:
    contents = {number: content_of(one) for number, one in recordings_of(workspace, places).items()}
    return [cache_key(settings, contents[number], *where) for number, *where, _, _ in places.tolist()]


def batches_of(workspace: Workspace, places: Places, rows: Iterable[int], most: int) -> list[Batch]:
    by_recording = defaultdict(list)
    for row in rows:
        by_recording[int(places["recording_id"][row])].append(row)
    return [
        Batch(workspace.gathered.recording(number), own[at : at + most], places[own[at : at + most]])
        for number, own in by_recording.items()
        for at in range(0, len(own), most)
    ]


def pictures_at(batch: Batch) -> "list[list[Image]]":
    """For each place, the middle of each of its thirds, as far as the file has pictures there."""
    from harken.audio.pictures import read_pictures

    starts, stops, count = batch.places["start_sample"], batch.places["stop_sample"], len(_MOMENTS)
    times_s = (starts[:, None] + np.outer(stops - starts, _MOMENTS)) / batch.recording.header.rate_hz
    pictures = read_pictures(batch.recording.path, times_s.ravel().tolist(), longest=_LONGEST_SIDE)
    return [list(filter(None, pictures[at : at + count])) for at in range(0, len(pictures), count)]
