"""The default encoder: band envelopes over their background, relative to the event's own peak."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from harken.bands.maps import BandMap
from harken.core.arrays import Doubles, Floats
from harken.core.errors import InputError
from harken.core.sounds import Sound
from harken.encoders.protocol import Facts
from harken.features.portraits import N_BANDS, WIDTH, portraits

_NUMBER = r"(\d+(?:\.\d+)?)"
_FRAMES_PER_EVENT = 24


@dataclass(frozen=True)
class Bands:
    low_hz: float
    high_hz: float
    usual_s: float

    @cached_property
    def facts(self) -> Facts:
        version = f"bands 0 {self.low_hz} {self.high_hz} {self.usual_s}"
        return Facts(version, WIDTH, (self.low_hz, self.high_hz), context=0.5)

    def encode(self, sounds: Sequence[Sound]) -> Floats:
        bands = BandMap.perceptual(self.low_hz, self.high_hz, N_BANDS, knee_hz=self.high_hz / 4)
        return portraits(sounds, bands, _FRAMES_PER_EVENT / self.usual_s)[:, None]


def load(argument: str, /, *, rate_hz: int) -> Bands:
    if not argument:
        return Bands(0, rate_hz / 2, 4000 / rate_hz)
    match = re.fullmatch(f"{_NUMBER}-{_NUMBER}Hz,{_NUMBER}s", argument.replace(" ", ""), re.IGNORECASE)
    if not match or not (float(match[1]) < float(match[2]) and float(match[3]) > 0):
        raise InputError(
            f"Give the band and the usual length of an event, as in bands:500-8000Hz,0.1s; not {argument!r}."
        )
    if float(match[2]) > rate_hz / 2:
        raise InputError(
            f"The encoder reaches {match[2]} Hz, but some recordings hold nothing above {rate_hz / 2:g} Hz."
        )
    return Bands(*map(float, match.groups()))


def fitted_argument(low_hz: Doubles, high_hz: Doubles, durations_s: Sequence[float], *, rate_hz: int) -> str:
    """For events with these bands and lengths. In coarse steps, so that like collections get the same encoder."""
    top_hz = min(1000 * 2 ** (math.ceil(2 * math.log2(1.1 * np.quantile(high_hz, 0.9) / 1000)) / 2), rate_hz / 2)
    bottom_hz = 1000 * 2.0 ** math.floor(math.log2(max(0.9 * np.quantile(low_hz, 0.1), top_hz / 64) / 1000))
    usual_s = 2.0 ** round(math.log2(np.median(durations_s)))
    top, bottom, usual = (
        np.format_float_positional(one, 6, fractional=False, trim="-")
        for one in (top_hz, min(bottom_hz, top_hz / 2), usual_s)
    )
    return f"{bottom}-{top}Hz,{usual}s"
