"""What an encoder is. docs/encoders.md tells other packages how to offer one."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from harken.core.arrays import Floats
from harken.core.sounds import Sound


@dataclass(frozen=True, slots=True)
class Facts:
    version: str
    """Differs whenever the vectors would: it covers the algorithm, the settings and the weights, but no path."""
    width: int
    band_hz: tuple[float, float]
    """What it hears."""
    layers: tuple[str, ...] = ("output",)
    context: float = 0
    """The audio that it wants on either side of an event, in lengths of that event."""
    has_mixed_units: bool = False
    """Whether columns must be standardised before distances mean anything."""
    window_s: float | None = None
    """For a pretrained model, the length of audio that it is best given. `find --encoder` slides such a window."""
    columns: tuple[str, ...] = ()
    """Names, where each column has a meaning of its own."""
    longest_s: float = math.inf
    """Longer events would take too much memory, and are left out."""


class Encoder(Protocol):
    """It is pickled for workers, and called from several threads, each of which should use one core."""

    @property
    def facts(self) -> Facts: ...

    def encode(self, sounds: Sequence[Sound]) -> Floats:
        """Finite values of shape (sounds, layers, width). A sound's vector does not depend on the others."""


class Factory(Protocol):
    def __call__(self, argument: str, /, *, rate_hz: int) -> Encoder:
        """`argument` is what follows the colon in NAME:ARGUMENT, or "". `rate_hz` is the sounds' lowest sample rate.

        Nothing above half that rate may reach the vectors, or they would tell recorders apart.
        """
