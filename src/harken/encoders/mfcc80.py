"""The dog-bark pipeline's vector: 20 MFCCs of a 128-band power mel spectrogram, pooled over time in four ways."""

from collections.abc import Sequence
from dataclasses import dataclass

from harken.core.arrays import Floats
from harken.core.sounds import Sound
from harken.encoders.arguments import refuse_argument
from harken.encoders.protocol import Encoder, Facts
from harken.encoders.windows import at_rate
from harken.features.mel import framing_of, pooled_mfcc

_COEFFICIENTS = 20
_COLUMNS = tuple(f"mfcc{i}_{pooling}" for pooling in ("mean", "std", "min", "max") for i in range(_COEFFICIENTS))


@dataclass(frozen=True, slots=True)
class _Mfcc80:
    facts: Facts
    rate_hz: int

    def encode(self, sounds: Sequence[Sound]) -> Floats:
        framing = framing_of(rate_hz=self.rate_hz, window_s=0.05, hop_s=0.01, bands=128)
        return pooled_mfcc(at_rate(sounds, self.rate_hz), framing, _COEFFICIENTS).reshape(-1, 1, self.facts.width)


def load(argument: str, /, *, rate_hz: int) -> Encoder:
    refuse_argument("mfcc80", argument)
    # The first coefficient, the level, varies far more than the others and would decide every distance.
    facts = Facts(f"mfcc80 1, {rate_hz} Hz", len(_COLUMNS), (0, rate_hz / 2), has_mixed_units=True, columns=_COLUMNS)
    return _Mfcc80(facts, rate_hz)
