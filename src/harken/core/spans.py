"""The one rule that turns seconds into samples."""

import numpy as np
from numpy.typing import ArrayLike

from harken.core.arrays import Ints


def to_samples(times_s: ArrayLike, *, rate_hz: ArrayLike) -> Ints:
    """The nearest samples: truncating would lose one, as 0.29 * 100 falls just short of 29."""
    return np.floor(np.multiply(times_s, rate_hz) + 0.5).astype(np.int64)


def to_sample(time_s: float, *, rate_hz: float) -> int:
    return int(to_samples(time_s, rate_hz=rate_hz))
