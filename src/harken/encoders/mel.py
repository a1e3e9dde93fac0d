"""The mean and the standard deviation over time of a 64-band log-mel spectrogram, in decibels."""

from collections.abc import Sequence
from dataclasses import dataclass

from harken.core.arrays import Floats
from harken.core.sounds import Sound
from harken.encoders.arguments import refuse_argument
from harken.encoders.protocol import Encoder, Facts
from harken.encoders.windows import at_rate
from harken.features.mel import framing_of, pooled_mel

_BANDS = 64
_COLUMNS = tuple(f"mel{band}_{pooling}_db" for pooling in ("mean", "std") for band in range(_BANDS))


@dataclass(frozen=True, slots=True)
class _Mel:
    facts: Facts
    rate_hz: int

    def encode(self, sounds: Sequence[Sound]) -> Floats:
        framing = framing_of(rate_hz=self.rate_hz, window_s=0.025, hop_s=0.01, bands=_BANDS)
        return pooled_mel(at_rate(sounds, self.rate_hz), framing)[:, :2].reshape(-1, 1, self.facts.width)


def load(argument: str, /, *, rate_hz: int) -> Encoder:
    refuse_argument("mel", argument)
    return _Mel(Facts(f"mel 1, {rate_hz} Hz", len(_COLUMNS), (0, rate_hz / 2), columns=_COLUMNS), rate_hz)
