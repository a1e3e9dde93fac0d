"""Band envelopes at one byte a cell, and the layout of the index that is kept of every recording."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Self

import numpy as np
from numpy.typing import NDArray

from harken.bands.bank import Bank
from harken.bands.lanes import LANES, Lanes, inner, kernel, load_exponents
from harken.bands.maps import BandMap
from harken.core.arrays import Bytes, Floats

INDEX_KNEE_HZ = 1_000
_BANDS_PER_OCTAVE = 11
_BASE_CLOCK_HZ = 125
# A tenth of 16-bit PCM is 0.2 bytes a sample; the rest is room for an entry's few bytes of framing.
_INDEX_CELLS_PER_SAMPLE = 0.197

# A code is the top of the power's own bits: its exponent and two bits more, so steps of about 0.75 dB over 192 dB.
_SHIFT = 21
_USUAL_BIAS = (127 - 52) * 4


@dataclass(frozen=True, slots=True)
class Levels:
    """Frames x bands of power. `codes` is flat and ends in LANES spare bytes, so a vector may overhang the last row."""

    codes: Bytes
    n_bands: int
    bias: int

    @classmethod
    def of(cls, power: Floats) -> Self:
        codes = np.zeros(power.size + LANES, np.uint8)
        # Float files may be scaled far past 1.
        bias = max(_USUAL_BIAS, (int(power.max().view(np.int32)) >> _SHIFT) - 254)
        _encode(power.reshape(-1).view(np.int32), bias, codes)
        return cls(codes, power.shape[1], bias)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        if len(parts) == 1:
            return parts[0]
        bias = max(part.bias for part in parts)
        rows = [part.codes[:-LANES] for part in parts]
        for at, part in enumerate(parts):
            if step := min(bias - part.bias, 255):
                rows[at] = np.maximum(rows[at], step) - step
        return cls(np.concatenate([*rows, np.zeros(LANES, np.uint8)]), parts[0].n_bands, bias)

    @classmethod
    def from_bytes(cls, data: memoryview) -> Self:
        n_bands, bias = np.frombuffer(data[:4], "<u2").tolist()
        return cls(np.frombuffer(data[4:], np.uint8), n_bands, bias)

    def __post_init__(self) -> None:
        self.codes.flags.writeable = False  # Cached entries are read-only, and one type is compiled once.

    def to_bytes(self) -> bytes:
        return np.array([self.n_bands, self.bias], "<u2").tobytes() + self.codes.data

    @staticmethod
    def stored_bytes(n_frames: int, n_bands: int) -> int:
        return 4 + n_frames * n_bands + LANES

    @property
    def n_frames(self) -> int:
        return (len(self.codes) - LANES) // self.n_bands

    @property
    def least_power(self) -> float:
        """What digital silence reads as."""
        return float(np.int32(self.bias << _SHIFT).view(np.float32))

    def decibels(self) -> Floats:
        """Frames x bands."""
        powers = ((np.arange(256, dtype=np.int32) + self.bias) << _SHIFT).view(np.float32)
        return np.asarray(10 * np.log10(powers)).take(self.codes[:-LANES].reshape(-1, self.n_bands))

    def frames(self, start: int, stop: int) -> "Levels":
        stop = min(stop, self.n_frames)
        return Levels(self.codes[start * self.n_bands : stop * self.n_bands + LANES], self.n_bands, self.bias)


@kernel
def _encode(bits: NDArray[np.int32], bias: int, codes: Bytes) -> None:
    for at in range(len(bits)):
        codes[at] = min(max(((bits[at] + (1 << _SHIFT - 1)) >> _SHIFT) - bias, 0), 255)


@inner
def power_sum(codes: Bytes, n_bands: int, bias: int, start: int, stop: int, band: int) -> Lanes:
    """The power of LANES bands from `band` on, summed over at least one frame."""
    power = load_exponents(codes, start * n_bands + band, bias, _SHIFT)
    for frame in range(start + 1, stop):
        power = power + load_exponents(codes, frame * n_bands + band, bias, _SHIFT)
    return power


@lru_cache(maxsize=256)
def octave_bands(knee_hz: float, high_hz: float) -> BandMap:
    """Bands from 0 Hz, of even width under the knee and a fixed share of an octave over it. One knee, one map."""
    count = math.floor(_BANDS_PER_OCTAVE * math.log2(1 + high_hz / knee_hz) + 1e-9)
    return BandMap(tuple(knee_hz * (2 ** (np.arange(max(count, 1) + 1) / _BANDS_PER_OCTAVE) - 1)))


def ladder_clock_hz(at_most_hz: float) -> float:
    """Clocks differ by powers of two, so that a faster one can be pooled to any slower one."""
    return _BASE_CLOCK_HZ * 2.0 ** math.floor(math.log2(at_most_hz / _BASE_CLOCK_HZ))


def index_knee_hz(rate_hz: int) -> float:
    return min(INDEX_KNEE_HZ, rate_hz / 4)


@lru_cache(maxsize=256)
def index_bank(rate_hz: int) -> Bank:
    """Every band that the recording holds, on the fastest clock that fits in a tenth of its size as 16-bit PCM."""
    bands = octave_bands(index_knee_hz(rate_hz), rate_hz / 2)
    return Bank(rate_hz, bands, ladder_clock_hz(_INDEX_CELLS_PER_SAMPLE * rate_hz / len(bands)))
