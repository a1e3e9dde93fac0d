"""Places in recordings, and the one rule that turns seconds into samples."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from harken.core.arrays import Ints
from harken.core.errors import InputError


@dataclass(frozen=True, slots=True)
class Span:
    """Samples `start_sample <= i < stop_sample` of one channel, at the file's own rate."""

    recording_id: int
    start_sample: int
    stop_sample: int
    channel: int = 0

    def __post_init__(self) -> None:
        if not 0 <= self.start_sample <= self.stop_sample:
            raise InputError(f"Samples {self.start_sample} to {self.stop_sample} are not a range in a recording.")


def to_samples(times_s: ArrayLike, *, rate_hz: ArrayLike) -> Ints:
    """The nearest samples: truncating would lose one, as 0.29 * 100 falls just short of 29."""
    return np.floor(np.multiply(times_s, rate_hz) + 0.5).astype(np.int64)


def to_sample(time_s: float, *, rate_hz: float) -> int:
    return int(to_samples(time_s, rate_hz=rate_hz))
