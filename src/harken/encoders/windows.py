"""Sounds at a model's rate, cut into the windows that it takes."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice

import numpy as np
import soxr

from harken.core.arrays import Floats
from harken.core.sounds import Sound


def resampled(sound: Sound, *, rate_hz: int, limit_hz: float) -> Floats:
    """The event's own samples, at least one, at `rate_hz` and with nothing above `limit_hz`."""
    samples, now_hz = np.ascontiguousarray(sound.own, np.float32), float(sound.rate_hz)
    # Passing through the limit's own rate treats the sound as its recorder would have at that rate.
    for next_hz in (min(now_hz, rate_hz, 2 * limit_hz), rate_hz):
        if next_hz != now_hz and len(samples):
            samples, now_hz = soxr.resample(samples, now_hz, next_hz), next_hz
    return samples if len(samples) else np.zeros(1, np.float32)


def at_rate(sounds: Sequence[Sound], rate_hz: int) -> list[Floats]:
    """Each event's own samples, untouched where they are at that rate already."""
    return [
        sound.own if sound.rate_hz == rate_hz else resampled(sound, rate_hz=rate_hz, limit_hz=rate_hz / 2)
        for sound in sounds
    ]


def padded(samples: Floats, least: int) -> Floats:
    """With zeros on the right, where there are fewer than `least`."""
    return samples if len(samples) >= least else np.pad(samples, (0, least - len(samples)))


def pieces(samples: Floats, most: int) -> list[Floats]:
    """As few pieces of up to `most` samples as cover a sound. The last ends with it, overlapping the one before."""
    starts = [*range(0, len(samples) - most, most), max(len(samples) - most, 0)]
    return [samples[start : start + most] for start in starts]


def probing_noise(count: int) -> Floats:
    """What a model is tried on before it is trusted."""
    return np.random.default_rng(0).normal(0, 0.1, count).astype(np.float32)


def finite(vectors: Floats) -> Floats:
    """A model that divides by the level, or takes its logarithm, has no answer for digital silence. Ours is 0."""
    return np.nan_to_num(vectors, posinf=0, neginf=0)


def pooled_windows(
    sounds: Sequence[Sound],
    model: Callable[[Floats], Floats],
    *,
    rate_hz: int,
    limit_hz: float,
    window: int,
    batch: int = 1,
) -> Floats:
    """Each sound's mean output over its windows. `model` takes (at most `batch`, `window`) and gives a row for each."""

    def windows() -> Iterator[tuple[int, float, Floats]]:
        for row, sound in enumerate(sounds):
            cut = pieces(resampled(sound, rate_hz=rate_hz, limit_hz=limit_hz), window)
            yield from ((row, 1 / len(cut), padded(piece, window)) for piece in cut)

    means: dict[int, Floats] = {}
    waiting = windows()
    while some := list(islice(waiting, batch)):
        outputs = model(np.stack([samples for _, _, samples in some]))
        for (row, share, _), output in zip(some, outputs, strict=True):
            means[row] = means.get(row, 0) + share * output
    return np.array(list(means.values()), np.float32)
