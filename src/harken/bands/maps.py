"""Where the bands lie, in hertz, whatever the sample rate."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from harken.core.arrays import Doubles
from harken.core.errors import InputError

MAX_BANDS = 20_000
_SHARK_WIDTH_HZ = 250


@dataclass(frozen=True)
class BandMap:
    """Contiguous bands: band k is at half power at `edges_hz[k]` and `edges_hz[k + 1]`."""

    edges_hz: tuple[float, ...]

    def __post_init__(self) -> None:
        edges_hz = np.asarray(self.edges_hz, float)
        _check_count(edges_hz.size - 1)
        if not (np.isfinite(edges_hz).all() and edges_hz[0] >= 0 and (np.diff(edges_hz) > 0).all()):
            raise InputError("Band edges must rise, starting from 0 Hz or above.")
        object.__setattr__(self, "edges_hz", tuple(edges_hz.tolist()))

    @classmethod
    def shark(cls, high_hz: float) -> Self:
        """SHARK's 250 Hz bands, from 0 Hz to at least `high_hz`."""
        count = math.ceil(high_hz / _SHARK_WIDTH_HZ)
        return cls.linear(0, count * _SHARK_WIDTH_HZ, count)

    @classmethod
    def linear(cls, low_hz: float, high_hz: float, count: int) -> Self:
        """Bands of equal width."""
        _check_count(count)
        return cls(tuple(np.linspace(low_hz, high_hz, count + 1)))

    @classmethod
    def geometric(cls, low_hz: float, high_hz: float, count: int) -> Self:
        """Bands whose width is proportional to their frequency."""
        return cls.perceptual(low_hz, high_hz, count, knee_hz=0)

    @classmethod
    def perceptual(cls, low_hz: float, high_hz: float, count: int, *, knee_hz: float = 700) -> Self:
        """Bands that are linear well below `knee_hz` and geometric well above it; 700 Hz gives the mel scale."""
        _check_count(count)
        if min(low_hz, high_hz) + knee_hz <= 0:
            raise InputError("Geometric bands must lie above 0 Hz.")
        inside_hz = np.geomspace(low_hz + knee_hz, high_hz + knee_hz, count + 1)[1:-1] - knee_hz
        return cls((low_hz, *inside_hz, high_hz))

    def __len__(self) -> int:
        return len(self.edges_hz) - 1

    @property
    def centers_hz(self) -> Doubles:
        return np.asarray(np.add(self.edges_hz[:-1], self.widths_hz / 2))

    @cached_property
    def widths_hz(self) -> Doubles:
        widths_hz = np.diff(self.edges_hz)
        widths_hz.flags.writeable = False
        return widths_hz

    def below(self, nyquist_hz: float) -> "BandMap":
        """The bands that a recording holds whole. The others are absent, not quiet."""
        edges_hz = tuple(edge_hz for edge_hz in self.edges_hz if edge_hz <= nyquist_hz * (1 + 1e-12))
        if len(edges_hz) < 2:
            raise InputError(
                f"The audio holds nothing above {nyquist_hz:g} Hz, but the lowest band reaches "
                f"{self.edges_hz[1]:g} Hz. Give lower or narrower bands."
            )
        return BandMap(edges_hz)


def _check_count(count: int) -> None:
    if not 1 <= count <= MAX_BANDS:
        raise InputError(f"A band map holds 1 to {MAX_BANDS:,} bands, not {count:,}.")
