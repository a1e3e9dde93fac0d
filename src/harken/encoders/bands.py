"""The default encoder: portraits of band envelopes, at a band and a pace that suit the events."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from harken.core.arrays import Doubles, Floats
from harken.core.errors import InputError
from harken.core.sounds import Sound
from harken.encoders.protocol import Facts
from harken.features.portraits import WIDTH, longest_portrait_s, portraits

_NUMBER = r"(\d+(?:\.\d+)?)"
_CONTEXT = 0.3
_LEAST_SPAN_SHARE = 1 / 2048
"""Of the sample rate. Narrower bands ring for longer than the filter bank's longest block."""


@dataclass(frozen=True, slots=True)
class Bands:
    low_hz: float
    high_hz: float
    usual_s: float

    @property
    def facts(self) -> Facts:
        # Saved models name this. Once it is released, other values need another encoder, not another number.
        version = f"bands 6 {self.low_hz} {self.high_hz} {self.usual_s}"
        longest_s = longest_portrait_s(self.high_hz - self.low_hz, self.usual_s)
        return Facts(version, WIDTH, (self.low_hz, self.high_hz), context=_CONTEXT, longest_s=longest_s)

    def encode(self, sounds: Sequence[Sound]) -> Floats:
        values, rates_hz = np.empty((len(sounds), 1, WIDTH), np.float32), np.array([one.rate_hz for one in sounds])
        for rows in (np.flatnonzero(rates_hz == rate_hz) for rate_hz in np.unique(rates_hz)):
            alike = [sounds[row] for row in rows.tolist()]
            values[rows, 0] = portraits(alike, low_hz=self.low_hz, high_hz=self.high_hz, usual_s=self.usual_s)
        return values


def load(argument: str, /, *, rate_hz: int) -> Bands:
    if not argument:
        return Bands(0.0, rate_hz / 2, 4000 / rate_hz)
    match = re.fullmatch(f"{_NUMBER}-{_NUMBER}Hz,{_NUMBER}s", argument.replace(" ", ""), re.IGNORECASE)
    if not match or not (float(match[1]) < float(match[2]) and float(match[3]) > 0):
        raise InputError(
            f"Give the band and the usual length of an event, as in bands:500-8000Hz,0.1s, not bands:{argument}."
        )
    if float(match[2]) > rate_hz / 2:
        raise InputError(
            f"The encoder reaches {match[2]} Hz, but some recordings hold nothing above {rate_hz / 2:g} Hz."
        )
    return Bands(*map(float, match.groups()))


def fitted_argument(low_hz: Doubles, high_hz: Doubles, durations_s: Sequence[float], *, rate_hz: int) -> str:
    """For events with these bands and lengths. In coarse steps, so that like collections get the same encoder."""
    wanted_hz = max(1.1 * float(np.quantile(high_hz, 0.9)), 2 * _LEAST_SPAN_SHARE * rate_hz)
    top_hz = min(round(1000 * 2 ** (math.ceil(2 * math.log2(wanted_hz / 1000)) / 2), 1), rate_hz / 2)
    wanted_hz = float(np.clip(0.9 * np.quantile(low_hz, 0.1), top_hz / 64, top_hz / 2))
    bottom_hz, usual_s = (
        1000 * 2.0 ** math.floor(math.log2(wanted_hz / 1000)),
        2.0 ** round(math.log2(np.median(durations_s))),
    )
    bottom, usual = (np.format_float_positional(one, 3, fractional=False, trim="-") for one in (bottom_hz, usual_s))
    return f"{bottom}-{np.format_float_positional(top_hz, trim='-')}Hz,{usual}s"
