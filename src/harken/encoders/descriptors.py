"""`descriptors[:FAMILY,...][,band=LOW-HIGH]`: physical measurements, each in a named column and in real units."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from harken.core.arrays import Floats
from harken.core.errors import InputError
from harken.core.sounds import Sound
from harken.core.words import some
from harken.encoders.arguments import number, split_argument
from harken.encoders.protocol import Encoder, Facts
from harken.features.descriptors import BINS, FAMILIES, describe

_DEFAULT_BAND = "0-8000"
_LEAST_BINS = 4
_MOST_HZ = 10_000_000
_LONGEST_WINDOW = 1 << 22


@dataclass(frozen=True, slots=True)
class _Descriptors:
    facts: Facts
    families: tuple[str, ...]

    def encode(self, sounds: Sequence[Sound]) -> Floats:
        low_hz, high_hz = self.facts.band_hz
        rows = [describe(sound, self.families, low_hz=low_hz, high_hz=high_hz) for sound in sounds]
        return np.array(rows, np.float32).reshape(-1, 1, self.facts.width)


def load(argument: str, /, *, rate_hz: int) -> Encoder:
    named, settings = split_argument("descriptors", argument, ["band"])
    families, band_hz = _families(named), _band_hz(settings.get("band", _DEFAULT_BAND), rate_hz)
    columns = tuple(column for family in families for column in FAMILIES[family].columns)
    version = f"descriptors 1, {' '.join(families)}, {band_hz[0]} to {band_hz[1]} Hz"
    context = 1 if "level" in families else 0
    facts = Facts(version, len(columns), band_hz, context=context, has_mixed_units=True, columns=columns)
    return _Descriptors(facts, families)


def _families(named: str) -> tuple[str, ...]:
    names = [name.strip().lower() for name in named.split(",") if name.strip()]
    if unknown := [name for name in names if name not in FAMILIES]:
        raise InputError(
            f"There is no family of descriptors {unknown[0]!r}. There are {some(FAMILIES)}; "
            "a band is given in hertz, as in descriptors:band=20000-120000."
        )
    return tuple(family for family in FAMILIES if family in names or not names)


def _band_hz(text: str, rate_hz: int) -> tuple[float, float]:
    low_hz, high_hz = (
        number(edge, "band, written LOW-HIGH,", unit="hertz", least=0, most=_MOST_HZ)
        for edge in text.partition("-")[::2]
    )
    if low_hz >= rate_hz / 2:
        raise InputError(
            f"Some of the recordings hold nothing above {rate_hz / 2:g} Hz, but the band starts at {low_hz:g} Hz. "
            "Were they recorded with time expansion?"
        )
    high_hz = min(high_hz, rate_hz / 2)
    if high_hz - low_hz <= _LEAST_BINS * high_hz / BINS or BINS * rate_hz > _LONGEST_WINDOW * high_hz:
        raise InputError(f"The band from {low_hz:g} to {high_hz:g} Hz is too narrow to describe. Give a wider one.")
    return low_hz, high_hz
