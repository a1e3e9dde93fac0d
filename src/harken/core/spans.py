"""Places in recordings, and the one rule that turns seconds into samples."""

import math
from dataclasses import dataclass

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


def to_sample(time_s: float, *, rate_hz: float) -> int:
    """The nearest sample: truncating would lose one, as 0.29 * 100 falls just short of 29."""
    return math.floor(time_s * rate_hz + 0.5)
