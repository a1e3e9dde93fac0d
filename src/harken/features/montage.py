"""Many short sounds end to end, so that one pass of the filter bank serves them all."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from harken.bands.lanes import kernel
from harken.core.arrays import Floats, Ints
from harken.core.sounds import Sound


class Montage(NamedTuple):
    samples: Floats
    frames: Ints
    """For each sound: its first frame, its event's first and last (exclusive), and its own last (exclusive)."""


def montage(sounds: Sequence[Sound], *, hop: int, guard: int) -> Montage:
    """Each at unit power, with its event starting on a frame of `hop` samples, and its ends mirrored.

    The mirror images fade over `guard` samples. As much silence again follows, so that none rings into the next.
    """
    starts, stops, lengths = np.array([(one.start_sample, one.stop_sample, len(one.samples)) for one in sounds]).T
    before, after = -(-(starts + guard) // hop), -(-(lengths - starts + 2 * guard) // hop)
    firsts = np.cumsum(before + after) - after + math.ceil(guard / hop)
    lasts = firsts + np.maximum(np.rint((stops - starts) / hop).astype(np.int64), 1)
    samples = np.zeros((firsts[-1] + after[-1] + 1) * hop, np.float32)
    for one, at in zip(sounds, (firsts * hop - starts).tolist(), strict=True):
        _lay(one.samples, samples, at, guard)
    return Montage(samples, np.column_stack([firsts - starts // hop, firsts, lasts, lasts + (lengths - stops) // hop]))


@kernel
def _lay(samples: Floats, out: Floats, at: int, guard: int) -> None:
    count, total, squares = len(samples), 0.0, 0.0
    for value in samples:
        total += value
    mean = total / count
    for value in samples:
        squares += (value - mean) ** 2
    gain = math.sqrt(count / squares) if squares > 0 else 0.0
    for step in range(count):
        out[at + step] = (samples[step] - mean) * gain
    for step in range(1, min(guard, count)):
        left = 1 - step / min(guard, count)
        fade = left * left * (3 - 2 * left)
        out[at - step] = out[at + step] * fade
        out[at + count - 1 + step] = out[at + count - 1 - step] * fade
