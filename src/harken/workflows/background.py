"""For a control: a quiet stretch beside each event, which holds the recording but not the call."""

from collections.abc import Mapping
from functools import partial

import numpy as np

from harken.core.arrays import Bools, Ints
from harken.core.errors import UnreadableAudioError
from harken.core.recordings import Recording
from harken.core.sounds import Sound
from harken.jobs.runner import Pool
from harken.workflows.hearing import Places, read_sounds

_LENGTH_SHARE = 0.25
"""Of the usual event: short enough for the gaps in a song, and one length for all, which then tells nothing."""
_REACH = 2
_STEPS = 8
_EVENTS_AT_ONCE = 64

Task = tuple[Recording, Places, Places]


def backgrounds(places: Places, known: Places, recordings: Mapping[int, Recording], pool: Pool) -> tuple[Places, Bools]:
    """The quietest stretch near each place, outside the `known` events if there is room; and whether there was."""
    rates_hz = np.array([recordings[number].header.rate_hz for number in places["recording_id"].tolist()])
    length_s = _LENGTH_SHARE * float(np.median((places["stop_sample"] - places["start_sample"]) / rates_hz))
    known, order = np.sort(known, order="recording_id"), np.argsort(places["recording_id"], kind="stable")
    tasks = []
    for rows in np.split(order, np.flatnonzero(np.diff(places["recording_id"][order])) + 1):
        number = int(places["recording_id"][rows[0]])
        others = known[slice(*np.searchsorted(known["recording_id"], [number, number + 1]))]
        tasks += [
            (recordings[number], places[part], others)
            for part in np.split(rows, range(0, len(rows), _EVENTS_AT_ONCE)[1:])
        ]
    found = pool.run(
        partial(_quiet_places, length_s), tasks, title="Finding background", reads=lambda task: [task[0].path]
    )
    quiet, is_outside = (np.concatenate(parts)[order.argsort()] for parts in zip(*found, strict=True))
    return quiet, is_outside


def _quiet_places(length_s: float, task: Task) -> tuple[Places, Bools]:
    recording, places, known = task
    quiet, is_outside = places.copy(), np.zeros(len(places), bool)
    quiet["low_hz"] = quiet["high_hz"] = np.nan
    try:
        sounds = read_sounds(recording, places, context=_REACH)
    except UnreadableAudioError:
        return quiet, is_outside  # Encoding meets the same fault, and reports it.
    step = max(round(length_s * recording.header.rate_hz / _STEPS), 1)
    for at, sound in enumerate(sounds):
        offset = places["start_sample"][at] - sound.start_sample
        start, is_outside[at] = _quietest(sound, step, known["start_sample"] - offset, known["stop_sample"] - offset)
        stop = min(offset + start + _STEPS * step, recording.header.n_samples)
        quiet["start_sample"][at], quiet["stop_sample"][at] = offset + start, stop
    return quiet, is_outside


def _quietest(sound: Sound, step: int, starts: Ints, stops: Ints) -> tuple[int, bool]:
    if (count := len(sound.samples) // step) < _STEPS:
        return 0, False
    # Differences, since rumble would otherwise decide.
    energies = (np.diff(sound.samples, prepend=sound.samples[0])[: count * step].reshape(count, step) ** 2).sum(axis=1)
    is_taken, is_near = np.zeros(count), (stops > 0) & (starts < count * step)
    for start, stop in zip(np.maximum(starts[is_near], 0) // step, -(-stops[is_near] // step), strict=True):
        is_taken[start:stop] = 1
    energy, taken = (np.convolve(values, np.ones(_STEPS), "valid") for values in (energies, is_taken))
    best = int(np.lexsort((energy, taken > 0))[0])
    return best * step, not taken[best]
