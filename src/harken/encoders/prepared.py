"""Another encoder, with short events padded and levels made equal before it hears them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from harken.core.arrays import Floats
from harken.core.sounds import Sound
from harken.core.spans import to_sample
from harken.encoders.protocol import Encoder, Facts

SHORTEST_S = 0.175
_LEVEL = 0.05


def is_paddable(facts: Facts) -> bool:
    """An encoder that listens around an event, or measures it in real units, must have it as it is."""
    return not facts.context and not facts.version.startswith("descriptors")


@dataclass(frozen=True, slots=True)
class Prepared:
    encoder: Encoder
    reflects: bool = False
    """Else zeros go on the right."""
    equalises: bool = False

    @property
    def facts(self) -> Facts:
        facts = self.encoder.facts
        if not self.equalises and not is_paddable(facts):
            return facts
        return replace(facts, version=f"prepared 1 {self.reflects} {self.equalises} {facts.version}")

    def encode(self, sounds: Sequence[Sound]) -> Floats:
        sounds = list(map(_equalised, sounds)) if self.equalises else sounds
        return self.encoder.encode(list(map(self._padded, sounds)) if is_paddable(self.encoder.facts) else sounds)

    def _padded(self, sound: Sound) -> Sound:
        if (lack := to_sample(SHORTEST_S, rate_hz=sound.rate_hz) - len(sound.own)) <= 0:
            return sound
        samples = (
            np.pad(sound.own, (lack // 2, lack - lack // 2), "symmetric")
            if self.reflects
            else np.pad(sound.own, (0, lack))
        )
        return replace(sound, samples=samples, start_sample=0, stop_sample=len(samples))


def _equalised(sound: Sound) -> Sound:
    return replace(sound, samples=sound.samples * np.float32(_LEVEL / (float(sound.own.std()) or _LEVEL)))
