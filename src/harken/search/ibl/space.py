"""The settings that tuning may try, as points in a cube around those that the examples suggest."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from harken.search.ibl.defaults import count_forks
from harken.search.ibl.frames import FEWEST_TICKS
from harken.search.ibl.settings import IblSettings

Point = Mapping[str, float]
"""Each coordinate runs from 0 to 1."""

_MOST_CONTEXT = 6
_OFF = 0.3
"""Under this, a coordinate turns its feature off."""


def between(at: float, low: float, high: float) -> float:
    return round(low + at * (high - low), 2)


def rounded(value: float) -> float:
    return float(f"{value:.2g}")


def _geometric(at: float, low: float, high: float) -> float:
    return rounded(low * (high / low) ** at)


def _optional(at: float, low: float, high: float) -> float:
    return _geometric((at - _OFF) / (1 - _OFF), low, high) if at > _OFF else 0.0


@dataclass(frozen=True, slots=True)
class Space:
    base: IblSettings
    short_s: float
    """The duration of a short tag of the sound."""
    top_hz: float
    is_complete: bool
    """Excerpts say nothing of edges, gaps and lengths, so those are tuned only on complete tags."""

    @property
    def names(self) -> list[str]:
        every = ["damping", "low", "high", "context", "spectrum", "shape", "level", "pitch", "volume", "focus", "power"]
        own = ["flutter" if self.base.ticks >= FEWEST_TICKS else "frame_rate", "smoothing"]
        return [*every, *own, *(["edge", "gap", "shortest"] if self.is_complete else [])]

    @property
    def banks(self) -> list[IblSettings]:
        """What trials are read on. A narrower range is a part of their forks."""
        base = self.base
        high_hz = wider_hz if (wider_hz := base.high_hz * math.sqrt(2)) <= self.top_hz else base.high_hz
        low_hz = max(base.low_hz / 2, min(base.low_hz, 16))
        wide = replace(base, low_hz=low_hz, high_hz=high_hz, bands=count_forks(low_hz, high_hz), context=_MOST_CONTEXT)
        return [
            replace(wide, damping=self._damping(damping), frame_rate_hz=self._frame_rate_hz(frame_rate))
            for damping in (0, 1)
            for frame_rate in ((0, 1) if "frame_rate" in self.names else (0,))
        ]

    def settings(self, at: Point) -> IblSettings:
        chosen: dict[str, Any] = {
            **self._range(at),
            "damping": self._damping(at["damping"]),
            "frame_rate_hz": self._frame_rate_hz(at.get("frame_rate", 0)),
            "context": round(between(at["context"], 0.5, 3.4 if "flutter" in at else _MOST_CONTEXT)),
            "spectrum_weight": _geometric(at["spectrum"], 0.3, 3),
            "shape_weight": _optional(at["shape"], *((0.05, 1) if "flutter" in at else (0.5, 8))),
            "flutter_weight": _geometric(at["flutter"], 1, 8) if "flutter" in at else 0.0,
            "level_weight": _geometric(at["level"], 0.01, 0.4),
            "pitch_weight": _optional(at["pitch"], 0.01, 0.3),
            "volume_weight": _optional(at["volume"], 0.01, 0.3),
            "focus": between(at["focus"], 0, 3),
            "power": _geometric(at["power"], 7, 28),
            "smoothing": round(between(at["smoothing"], 2, 8)),
        }
        if self.is_complete:
            chosen |= {"edge": between(at["edge"], 0.3, 1), **lengths(at, self.short_s)}
        return replace(self.base, **chosen)

    def _damping(self, at: float) -> float:
        return round(self.base.damping * (3 if at > 0.6 else 1), 2)

    def _frame_rate_hz(self, at: float) -> float:
        return self.base.frame_rate_hz * (2 if at > 0.5 else 1)

    def _range(self, at: Point) -> dict[str, Any]:
        """The lower half of the forks and the upper quarter may go."""
        centers_hz = self.banks[0].forks.centers_hz
        first, last = (round(share * (len(centers_hz) - 1)) for share in (at["low"] / 2, 0.75 + at["high"] / 4))
        first = min(first, last - 1)
        return {
            "low_hz": round(float(centers_hz[first]), 2),
            "high_hz": round(float(centers_hz[last]), 2),
            "bands": last + 1 - first,
        }


def lengths(at: Point, short_s: float) -> dict[str, float]:
    return {
        "gap_s": _optional(at["gap"], 0.02 * short_s, 0.5 * short_s),
        "shortest_s": rounded(at["shortest"] * 0.7 * short_s),
    }
