"""The bands and the clock that a search works on, chosen from its examples."""

from dataclasses import dataclass, replace

import numpy as np

from harken.bands.bank import Bank
from harken.bands.maps import BandMap
from harken.core.arrays import Doubles
from harken.features.levels import INDEX_KNEE_HZ, index_bank, index_knee_hz, ladder_clock_hz, octave_bands

_FRAMES_PER_EVENT = 16
"""At most this many, and at least half as many, across a short example."""
_FEWEST_INDEX_FRAMES = 2.5
_FINE_FRAMES_PER_EVENT = 12
_MOST_FRAMES_PER_EVENT = 2_048
_LOW_SOUND_HZ = 300
# Narrower bands than these would blur across frames, or need very long blocks of samples.
_KNEE_PER_CLOCK = 4
_KNEE_PER_RATE = 1 / 1_500
_SLOWEST_FINE_CLOCK_HZ = ladder_clock_hz(8)


@dataclass(frozen=True, slots=True)
class Grid:
    knee_hz: float
    bands: BandMap
    clock_hz: float
    fast_clock_hz: float
    """The clock on which what happens within a frame is measured: no slower than `clock_hz`."""

    @property
    def ticks(self) -> int:
        """Of the fast clock, in a frame."""
        return round(self.fast_clock_hz / self.clock_hz)

    def bank(self, rate_hz: int) -> Bank:
        """Where a recording's levels come from: its index if that is fine enough, else its audio."""
        index = index_bank(rate_hz)
        if index_knee_hz(rate_hz) == self.knee_hz and index.clock_hz >= self.fast_clock_hz:
            return index
        return Bank(rate_hz, self.bands, self.fast_clock_hz)

    def below(self, high_hz: float) -> "Grid":
        return replace(self, bands=self.bands.below(max(high_hz, self.bands.edges_hz[1])))


def short_duration(durations: Doubles) -> float:
    """The lower quartile, which sets the time resolution."""
    return float(np.exp(np.quantile(np.log(durations), 0.25)))


def choose_grid(durations_s: Doubles, *, rate_hz: int, high_hz: float | None = None, top_rate_hz: int = 0) -> Grid:
    """The grid for sounds of these durations, under `high_hz`, in recordings from `rate_hz` to `top_rate_hz`."""
    short_s, index_hz = short_duration(durations_s), index_bank(rate_hz).clock_hz
    fastest_hz = min(_MOST_FRAMES_PER_EVENT / durations_s.max(), rate_hz / 8)
    clock_hz, knee_hz = ladder_clock_hz(min(_FRAMES_PER_EVENT / short_s, fastest_hz)), float(INDEX_KNEE_HZ)
    is_low = high_hz is not None and high_hz <= _LOW_SOUND_HZ
    if short_s * index_hz >= _FEWEST_INDEX_FRAMES and index_knee_hz(rate_hz) == knee_hz and not is_low:
        return Grid(knee_hz, octave_bands(knee_hz, rate_hz / 2), min(clock_hz, index_hz), index_hz)
    clock_hz = ladder_clock_hz(min(_FINE_FRAMES_PER_EVENT / short_s, fastest_hz))
    knee_hz = min(knee_hz, (high_hz or rate_hz / 2) / 2)
    knee_hz = max(knee_hz, _KNEE_PER_CLOCK * clock_hz * (1 + is_low), _KNEE_PER_RATE * max(rate_hz, top_rate_hz))
    return Grid(knee_hz, octave_bands(knee_hz, rate_hz / 2), clock_hz, max(clock_hz, _SLOWEST_FINE_CLOCK_HZ))
