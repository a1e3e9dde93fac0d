"""Uncompressed WAV, converted with NumPy, which is several times faster at it than libsndfile."""

from io import FileIO

import numpy as np
from numpy.typing import NDArray

from harken.audio.riff import Riff
from harken.audio.source import CHANGED, Samples, make_finite
from harken.core.errors import UnreadableAudioError
from harken.core.recordings import Header

_INTEGER, _FLOAT = 1, 3
_TYPES = {
    (_INTEGER, 1): "u1",
    (_INTEGER, 2): "<i2",
    (_INTEGER, 3): "<i4",
    (_INTEGER, 4): "<i4",
    (_FLOAT, 4): "<f4",
    (_FLOAT, 8): "<f8",
}
_STEP_VALUES = 1 << 17  # Small enough to be converted while still in the processor's cache.


def is_pcm(riff: Riff) -> bool:
    return (riff.format_tag, riff.sample_bytes) in _TYPES


class PcmSource:
    def __init__(self, file: FileIO, riff: Riff) -> None:
        self._file, self._riff = file, riff
        self._type = np.dtype(_TYPES[riff.format_tag, riff.sample_bytes])
        self._frame_bytes = riff.sample_bytes * riff.n_channels
        self.header = Header(riff.rate_hz, riff.data_bytes // self._frame_bytes, riff.n_channels, flaw=riff.flaw)

    def read(self, start: int, stop: int) -> Samples:
        out = np.empty((stop - start) * self._riff.n_channels, np.float32)
        width = self._riff.sample_bytes
        # With spare bytes in front, a 24-bit sample can be read as the top of a 32-bit one.
        spare = self._type.itemsize - width
        raw = np.empty(spare + min(len(out), _STEP_VALUES) * width, np.uint8)
        self._file.seek(self._riff.data_offset + start * self._frame_bytes)
        for first in range(0, len(out), _STEP_VALUES):
            part = out[first : first + _STEP_VALUES]
            if self._file.readinto(raw.data[spare : spare + len(part) * width]) != len(part) * width:
                raise UnreadableAudioError(CHANGED)
            values = np.ndarray(len(part), self._type, raw, strides=width)
            _convert(values >> 8 if spare else values, part, bits=8 * width)
        return out.reshape(-1, self._riff.n_channels)

    def tags(self) -> dict[str, str]:
        return {}

    def close(self) -> None:
        self._file.close()


def _convert(values: NDArray[np.generic], out: Samples, *, bits: int) -> None:
    if values.dtype.kind == "f":
        with np.errstate(over="ignore", invalid="ignore"):
            out[:] = values
        make_finite(out)
        return
    out[:] = values
    if values.dtype.kind == "u":
        out -= 128
    out *= 2.0 ** (1 - bits)
