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

_MOST_CONTEXT, _WHITENING = 6, 0.5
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
        every = [
            "low",
            "high",
            "context",
            "spectrum",
            "level",
            "pitch",
            "volume",
            "focus",
            "power",
            "smoothing",
        ]
        own = ["flutter"] if self.base.ticks >= FEWEST_TICKS else ["damping", "frame_rate", "shape"]
        return [*every, *own, *(["edge", "gap", "shortest"] if self.is_complete else [])]

    @property
    def banks(self) -> list[IblSettings]:
        """What trials are read on. A narrower range is a part of their forks."""
        base = self.base
        high_hz = wider_hz if (wider_hz := base.high_hz * math.sqrt(2)) <= self.top_hz else base.high_hz
        low_hz = max(base.low_hz / 2, min(base.low_hz, 16))
        wide = replace(base, low_hz=low_hz, high_hz=high_hz, bands=count_forks(low_hz, high_hz), context=_MOST_CONTEXT)
        if "flutter" in self.names:
            return [wide]
        return [
            replace(wide, damping=self._damping(one), frame_rate_hz=self._frame_rate_hz(other))
            for one in (0, 1)
            for other in (0, 1)
        ]

    def settings(self, at: Point) -> IblSettings:
        """The ranges are narrow: with the few tags that people have, wider ones find luck more often than merit."""
        chosen: dict[str, Any] = {
            **self._range(at),
            **(self._of_textures(at) if "flutter" in at else self._of_calls(at)),
            "spectrum_weight": _geometric(at["spectrum"], 0.4, 2.5),
            "level_weight": _geometric(at["level"], 0.01, 0.3),
        }
        if self.is_complete:
            chosen |= {"edge": between(at["edge"], 0.4, 0.8), **lengths(at, self.short_s)}
        return replace(self.base, **chosen)

    def _of_textures(self, at: Point) -> dict[str, Any]:
        return {
            "context": round(between(at["context"], 0.51, 2.49)),
            "flutter_weight": _geometric(at["flutter"], 2, 6),
            **{f"{name}_weight": _optional(at[name], 0.005, 0.05) for name in ("pitch", "volume")},
            "focus": between(at["focus"], 1, 2.5),
            "whitening": _WHITENING,
            "power": _geometric(at["power"], 9, 20),
            "smoothing": round(between(at["smoothing"], 3.5, 7.4)),
        }

    def _of_calls(self, at: Point) -> dict[str, Any]:
        return {
            "damping": self._damping(at["damping"]),
            "frame_rate_hz": self._frame_rate_hz(at["frame_rate"]),
            "context": round(between(at["context"], 1, _MOST_CONTEXT)),
            "shape_weight": _geometric(at["shape"], 0.5, 8),
            **{f"{name}_weight": _optional(at[name], 0.01, 0.3) for name in ("pitch", "volume")},
            "focus": between(at["focus"], 0, 2),
            "power": _geometric(at["power"], 7, 28),
            "smoothing": round(between(at["smoothing"], 2, 8)),
        }

    def _damping(self, at: float) -> float:
        return round(self.base.damping * (3 if at > 0.6 else 1), 2)

    def _frame_rate_hz(self, at: float) -> float:
        return self.base.frame_rate_hz * (2 if at > 0.5 else 1)

    def _range(self, at: Point) -> dict[str, Any]:
        """The lower half of the forks and the top few may go."""
        centers_hz = self.banks[0].forks.centers_hz
        first, last = (round(share * (len(centers_hz) - 1)) for share in (at["low"] / 2, 0.85 + 0.15 * at["high"]))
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
