"""Settings that suit the examples, for whatever the user left open."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from harken.core.errors import InputError, UnreadableAudioError
from harken.features.levels import index_bank
from harken.search.examples import Example, durations_s
from harken.search.grid import short_duration
from harken.search.ibl.frames import FEWEST_TICKS
from harken.search.ibl.settings import IblSettings
from harken.search.stretches import LevelReader

LONG_S = 1.0
"""A sound this long is taken for a texture, of which an example may be an excerpt."""
_FORKS_PER_OCTAVE = 6
_FRAMES_PER_SOUND = 6
_SLOWEST_HZ, _FASTEST_HZ, _TICK_RATE_HZ = 2, 4_096, 256
_SURVEYED, _SURVEYED_S = 16, 5.0
_SHARE_OUTSIDE = 0.03
_USABLE_SHARE_OF_RATE = 0.45
_LEAST_DAMPING, _LONGEST_RING_S = 0.04, 10
_FOCUS, _WHITENING, _FEWEST_TO_FOCUS = 1.5, 0.5, 10
"""A few examples agree in many features by chance."""
_ALWAYS: dict[str, Any] = {"log": True, "power": 10.0, "instances": 1_000, "background": 500, "snap": 1.5}
_LONG = {
    "context": 2,
    "smoothing": 4,
    "edge": 0.6,
    "doubt": 0.15,
    "spectrum_weight": 1.5,
    "flutter_weight": 2.0,
    "level_weight": 0.05,
}
_SHORT = {"context": 3, "smoothing": 3, "threshold": 0.7, "edge": 0.5, "doubt": 0.04} | {
    "spectrum_weight": 0.6,
    "shape_weight": 1.0,
    "volume_weight": 0.1,
    "pitch_weight": 0.03,
}


def settings_for(reader: LevelReader, positives: Sequence[Example], given: Mapping[str, Any]) -> IblSettings:
    """Everything is rounded to octaves or half octaves, so that an example more seldom calls for a new index."""
    short_s, rate_hz = short_duration(durations_s(positives)), min(one.recording.header.rate_hz for one in positives)
    frame_rate_hz = 2.0 ** round(math.log2(_FRAMES_PER_SOUND / short_s))
    frame_rate_hz = given.get(
        "frame_rate_hz", min(max(frame_rate_hz, _SLOWEST_HZ), _FASTEST_HZ, _whole_octave(rate_hz / 8))
    )
    low_hz, high_hz = _range_hz(reader, positives, given)
    ticks = _whole_octave(min(_TICK_RATE_HZ, high_hz / 8) / frame_rate_hz)
    chosen = {
        **_ALWAYS,
        **(_LONG if is_long(positives) else _SHORT),
        "low_hz": low_hz,
        "high_hz": high_hz,
        "bands": count_forks(low_hz, high_hz),
        "frame_rate_hz": frame_rate_hz,
        "focus": _FOCUS if len(positives) >= _FEWEST_TO_FOCUS else 0.0,
        "whitening": _WHITENING if len(positives) >= _FEWEST_TO_FOCUS and is_long(positives) else 0.0,
        # A fork should have rung out within a frame.
        "damping": round(min(max(frame_rate_hz / (2 * math.pi * math.sqrt(low_hz * high_hz)), _LEAST_DAMPING), 0.3), 2),
        "ticks": int(min(ticks, 256)) if ticks >= FEWEST_TICKS else 1,
    }
    settings = IblSettings(**chosen | dict(given))
    if 2 * math.pi * settings.low_hz * settings.damping * _LONGEST_RING_S < 1:
        raise InputError(f"The lowest fork would ring for over {_LONGEST_RING_S} s. Raise low_hz or damping.")
    return settings


def count_forks(low_hz: float, high_hz: float) -> int:
    return min(max(round(_FORKS_PER_OCTAVE * math.log2(high_hz / low_hz)) + 1, 2), 256)


def is_long(positives: Sequence[Example]) -> bool:
    return short_duration(durations_s(positives)) >= LONG_S


def _whole_octave(value: float) -> float:
    return 2.0 ** math.floor(math.log2(value))


def _range_hz(reader: LevelReader, positives: Sequence[Example], given: Mapping[str, Any]) -> tuple[float, float]:
    if "low_hz" in given and "high_hz" in given:
        return given["low_hz"], given["high_hz"]
    low_hz, high_hz = reach_hz(reader, positives)
    low_hz, high_hz = given.get("low_hz", low_hz), given.get("high_hz", high_hz)
    if low_hz < high_hz:
        return low_hz, high_hz
    return (low_hz, 2 * low_hz) if "low_hz" in given else (high_hz / 2, high_hz)


def reach_hz(reader: LevelReader, examples: Sequence[Example]) -> tuple[float, float]:
    """The examples' bounds or, for those with none, where their sound lies and some way beyond."""
    surveyed = examples[:: -(-len(examples) // _SURVEYED)]
    bounds = np.array([(one.low_hz, one.high_hz) for one in examples])
    heard = [_heard_hz(reader, one) for one in surveyed if math.isnan(one.low_hz + one.high_hz)]
    if heard:
        lows, highs = np.transpose(heard)
        bounds = np.vstack([bounds, [np.quantile(lows, 0.25) / math.sqrt(2), np.quantile(highs, 0.75) * math.sqrt(2)]])
    top_hz = _USABLE_SHARE_OF_RATE * min(one.recording.header.rate_hz for one in examples)
    high = min(math.ceil(_half_octaves(np.nanmax(bounds[:, 1], initial=2))), math.floor(_half_octaves(top_hz)))
    if np.nanmax(bounds[:, 0], initial=0) >= 1_000 * 2 ** (high / 2):  # A sound just under the Nyquist frequency.
        high += 1
    low = max(min(math.floor(_half_octaves(max(np.nanmin(bounds[:, 0], initial=top_hz), 2))), high - 2), high - 16)
    return round(1_000 * 2 ** (low / 2), 2), round(1_000 * 2 ** (high / 2), 2)


def _half_octaves(frequency_hz: float) -> float:
    return 2 * math.log2(frequency_hz / 1_000)


def _heard_hz(reader: LevelReader, example: Example) -> tuple[float, float]:
    """The range of what the example adds to the quieter of its sides, or of all of it if it is an excerpt."""
    header, bank = example.recording.header, index_bank(example.recording.header.rate_hz)
    length_s, n_frames = min(example.end_s - example.start_s, _SURVEYED_S), bank.n_frames(header.n_samples)
    marks = ((example.start_s + np.array([-1, 0, 1, 2]) * length_s) * bank.clock_hz).astype(int) + np.array(
        [0, 0, 1, 1]
    )
    first, start, stop, last = np.clip(marks, 0, [n_frames - 1, n_frames - 1, n_frames, n_frames]).tolist()
    try:
        channels = reader.levels(example.recording, bank, first, last)
    except UnreadableAudioError as error:
        raise InputError(f"{example.origin}: {example.recording.name} cannot be read. {error}") from error
    heard = channels if example.channel is None else [channels[example.channel]]
    before, inside, after = np.split(sum(10 ** (one.decibels() / 10) for one in heard), [start - first, stop - first])
    sides = [np.median(side, axis=0) for side in (before, after) if len(side)] or [0 * inside[0]]
    own = np.maximum(inside.mean(axis=0) - 2 * np.min(sides, axis=0), 1e-4 * inside.mean(axis=0))
    shares = np.cumsum(np.sqrt(own))
    low, high = np.searchsorted(shares, np.array([_SHARE_OUTSIDE, 1 - _SHARE_OUTSIDE]) * shares[-1])
    return float(bank.centers_hz[low]), float(bank.centers_hz[high])
