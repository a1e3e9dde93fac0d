"""An event's samples, as an encoder gets them."""

import math
from dataclasses import dataclass

from harken.core.arrays import Floats


@dataclass(frozen=True, slots=True)
class Sound:
    """One channel at the recording's real-world rate. The event is `start_sample <= i < stop_sample`, never empty."""

    samples: Floats
    """The event, with as much of the context that was asked for as the recording has."""
    rate_hz: int
    start_sample: int
    stop_sample: int
    low_hz: float = math.nan
    high_hz: float = math.nan

    @property
    def own(self) -> Floats:
        return self.samples[self.start_sample : self.stop_sample]

    @property
    def duration_s(self) -> float:
        return (self.stop_sample - self.start_sample) / self.rate_hz


def loudest_channel(samples: Floats) -> int:
    """Where an event that names no channel is heard. `samples` has the shape (samples, channels)."""
    return int(samples.var(axis=0).argmax()) if samples.shape[1] > 1 and len(samples) else 0
