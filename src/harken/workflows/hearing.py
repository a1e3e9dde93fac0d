"""Reading the samples of events, in few reads and bounded memory."""

import math
from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from harken.audio.decode import AudioReader
from harken.core.arrays import Ints
from harken.core.errors import UnreadableAudioError
from harken.core.recordings import Recording
from harken.core.sounds import Sound, loudest_channel

PLACE = np.dtype(
    [(name, np.int64) for name in ("recording_id", "channel", "start_sample", "stop_sample")]
    + [("low_hz", np.float64), ("high_hz", np.float64)]
)
Places = NDArray[np.void]
ANY_CHANNEL = -1

_MOST_SAMPLES_PER_READ = 2**21
_MOST_SAMPLES_SKIPPED = 2**15
_MOST_CONTEXT_SAMPLES = 2**20


def places_of(table: pd.DataFrame) -> Places:
    places = np.zeros(len(table), PLACE)
    for name in PLACE.names or ():
        missing = ANY_CHANNEL if name == "channel" else math.nan
        places[name] = table[name].to_numpy(np.float64, na_value=missing) if name in table else missing
    return places


def read_sounds(recording: Recording, places: Places, *, context: float) -> list[Sound]:
    """With `context` times its length on either side of each. One that names no channel is taken from its loudest."""
    starts, stops, n_samples = places["start_sample"], places["stop_sample"], recording.header.n_samples
    margins = np.minimum(np.ceil((stops - starts) * context), _MOST_CONTEXT_SAMPLES).astype(np.int64)
    firsts, lasts = np.maximum(starts - margins, 0), np.minimum(stops + margins, n_samples)
    sounds: dict[int, Sound] = {}
    with AudioReader(recording.path, recording.header) as reader:
        for group in _read_together(firsts, lasts):
            offset = int(firsts[group[0]])
            samples = reader.read(offset, lasts[group].max())
            for at, first, last in zip(group, firsts[group].tolist(), lasts[group].tolist(), strict=True):
                _, channel, start, stop, low_hz, high_hz = places[at].item()
                channel = (
                    loudest_channel(samples[start - offset : stop - offset]) if channel == ANY_CHANNEL else channel
                )
                own = np.ascontiguousarray(samples[first - offset : last - offset, channel])
                sounds[at] = Sound(own, recording.header.rate_hz, start - first, stop - first, low_hz, high_hz)
    return [sounds[at] for at in range(len(places))]


def readable_sounds(places: Places, recordings: Mapping[int, Recording], *, context: float) -> Iterator[Sound]:
    """For a look at a few events. What cannot be read is reported when it is encoded."""
    for number in np.unique(places["recording_id"]).tolist():
        try:
            yield from read_sounds(recordings[number], places[places["recording_id"] == number], context=context)
        except UnreadableAudioError:
            continue


def _read_together(firsts: Ints, lasts: Ints) -> Iterator[list[int]]:
    group, begin, reach = list[int](), 0, 0
    order = np.argsort(firsts, kind="stable")
    for at, first, last in zip(order.tolist(), firsts[order].tolist(), lasts[order].tolist(), strict=True):
        if group and (first - reach > _MOST_SAMPLES_SKIPPED or last - begin > _MOST_SAMPLES_PER_READ):
            yield group
            group = []
        begin, reach = (begin, max(reach, last)) if group else (first, last)
        group.append(at)
    if group:
        yield group
