"""What can be set in either method, with its limits."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from functools import lru_cache
from numbers import Real
from typing import Any

from harken.bands.forks import ForkBank, Forks
from harken.core.errors import InputError
from harken.core.words import some

WEIGHTS = ("spectrum_weight", "shape_weight", "flutter_weight", "level_weight", "pitch_weight", "volume_weight")
_HIGHEST_HZ = 1_000_000


def _within(low: float, high: float, default: float) -> Any:
    return field(default=default, metadata={"limits": (low, high)})


@dataclass(frozen=True)
class Cut:
    """How scores become hits. docs/ibl.md and docs/tuning.md describe every setting."""

    threshold: float = _within(0.01, 0.99, 0.5)
    gap_s: float = _within(0, 600, 0.0)
    shortest_s: float = _within(0, 600, 0.0)


@dataclass(frozen=True)
class LikenessSettings(Cut):
    low_hz: float = _within(0, _HIGHEST_HZ, 0.0)
    high_hz: float = _within(1, _HIGHEST_HZ, _HIGHEST_HZ)
    negatives: bool = True


@dataclass(frozen=True)
class IblSettings(Cut):
    """The defaults are those of the ARLO paper's applause study."""

    low_hz: float = _within(1, _HIGHEST_HZ, 600.0)
    high_hz: float = _within(1, _HIGHEST_HZ, 5_000.0)
    bands: int = _within(2, 256, 64)
    damping: float = _within(0.005, 0.99, 0.5)
    frame_rate_hz: float = _within(0.1, 8_192, 2.0)
    ticks: int = _within(1, 256, 1)
    log: bool = False
    context: int = _within(0, 32, 0)
    spectrum_weight: float = _within(0, 100, 1.0)
    shape_weight: float = _within(0, 100, 0.0)
    flutter_weight: float = _within(0, 100, 0.0)
    level_weight: float = _within(0, 100, 0.0)
    pitch_weight: float = _within(0, 100, 0.0)
    volume_weight: float = _within(0, 100, 0.0)
    focus: float = _within(0, 4, 0.0)
    whitening: float = _within(0, 10, 0.0)
    power: float = _within(0, 100, 0.8)
    instances: int = _within(10, 10_000, 4_000)
    background: int = _within(0, 10_000, 0)
    doubt: float = _within(0, 0.9, 0.0)
    smoothing: int = _within(0, 1_000, 14)
    edge: float = _within(0.01, 1, 1.0)
    snap: float = _within(0, 32, 0.0)

    def bank(self, rate_hz: int) -> ForkBank:
        return _bank(rate_hz, self.forks, self.frame_rate_hz * self.ticks)

    @property
    def forks(self) -> Forks:
        return Forks(self.low_hz, self.high_hz, self.bands, self.damping)


_bank = lru_cache(256)(ForkBank)


def checked(kind: type[Cut], given: Mapping[str, object]) -> dict[str, Any]:
    """Some of the settings of a `kind`, each in its own type."""
    known = {one.name: one for one in fields(kind)}
    if unknown := [name for name in given if name not in known]:
        raise InputError(f"There is no setting {unknown[0]!r} of this method. There are {some(known, 30)}.")
    values = {
        name: _value(name, value, known[name].type, *known[name].metadata.get("limits", (0, 1)))
        for name, value in given.items()
    }
    if values.get("low_hz", 0) >= values.get("high_hz", math.inf):
        raise InputError(f"low_hz must be under high_hz, but they are {values['low_hz']:g} and {values['high_hz']:g}.")
    if values.get("ticks", 1).bit_count() != 1:
        raise InputError(f"ticks must be a power of two, such as 1 or 64, not {values['ticks']}.")
    return values


def _value(name: str, value: Any, kind: Any, low: float, high: float) -> Any:
    if kind is bool:
        if not isinstance(value, bool):
            raise InputError(f"{name} must be true or false, not {value!r:.40}.")
        return value
    number: Any = value if isinstance(value, Real) and not isinstance(value, bool) else math.nan
    if not low <= number <= high or (kind is int and number % 1):
        raise InputError(
            f"{name} must be a {'whole ' * (kind is int)}number from {low:,} to {high:,}, not {value!r:.40}."
        )
    return kind(number)
