"""FLAC, Ogg, AIFF, CAF, SPHERE and the rarer kinds of WAV, through libsndfile."""

import os
import re
import sys
from functools import cached_property
from pathlib import Path

import numpy as np
import soundfile

from harken.audio.ogg import last_page_samples
from harken.audio.source import CUT_SHORT, BlockSource, Samples, Source, damaged, make_finite, open_file
from harken.core.recordings import Header

_OVERLONG_CHUNK = re.compile(r"^\s*(?:SSND|riff|Data Size)\s*: (\d+) \(should be (\d+)\)", re.MULTILINE)
_STEP_VALUES = 1 << 20
_VORBIS_WINDOW = 8192
_OPUS_BLOCK_S = 2
_OPUS_RUN_UP_S = 0.25


def open_sndfile(path: Path) -> Source | None:
    """None if libsndfile cannot open the file or cannot reach the end that its header gives."""
    try:
        source = _StreamSource(path)
    except soundfile.LibsndfileError:
        return None
    if not source.reaches_end():
        source.close()
        return None
    return _OpusSource(source) if source.subtype == "OPUS" else source


class _StreamSource:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._name = str(path) if sys.platform == "win32" else os.fsencode(path)
        self._file = file = soundfile.SoundFile(self._name)
        self._position: int | None = 0
        self.subtype = file.subtype
        is_cut = any(int(said) > int(found) + 8 for said, found in _OVERLONG_CHUNK.findall(file.extra_info))
        self.header = Header(file.samplerate, file.frames, file.channels, flaw=CUT_SHORT if is_cut else None)

    def reaches_end(self) -> bool:
        if not self._file.seekable():
            return False
        if self._file.format != "FLAC":
            return self.header.n_samples < sys.maxsize
        self._position = None
        try:
            self._file.seek(self.header.n_samples - 1)
            return len(self._file.read(1)) == 1
        except soundfile.LibsndfileError:
            return False

    def _seek(self, start: int) -> None:
        # In Ogg, a decoder that has been used lands on other samples than a new one.
        if self._position is None or (self._position and self._file.format == "OGG"):
            self._file.close()
            self._file = soundfile.SoundFile(self._name)
        landing = min(start, self._last_exact_seek)
        self._file.seek(landing)
        if landing < start:
            self._file.read(start - landing, dtype="float32")

    @cached_property
    def _last_exact_seek(self) -> int:
        """A seek into the last page of Vorbis is off by the samples that the page trims from the end."""
        if self.subtype != "VORBIS":
            return int(self._file.frames)
        with open_file(self._path) as file:
            return max(int(self._file.frames) - last_page_samples(file) - _VORBIS_WINDOW, 0)

    def read(self, start: int, stop: int) -> Samples:
        out = np.empty((stop - start, self.header.n_channels), np.float32)
        step = _STEP_VALUES // self.header.n_channels
        for first in range(start, stop, step):
            part = out[first - start :][:step]
            if not self._fill(part, first):
                self._position = None
                raise damaged(first, first + len(part), rate_hz=self.header.rate_hz)
        return out

    def _fill(self, out: Samples, start: int) -> bool:
        try:
            if self._position != start:
                self._seek(start)
            self._position = start + len(out)
            if self.subtype == "PCM_16":
                values = self._file.read(len(out), dtype="int16", always_2d=True)
                np.multiply(values, np.float32(2**-15), out=out[: len(values)])
            else:
                values = make_finite(self._file.read(out=out))
        except soundfile.LibsndfileError:
            return False
        return len(values) == len(out)

    def tags(self) -> dict[str, str]:
        return dict(self._file.copy_metadata())

    def close(self) -> None:
        self._file.close()


class _OpusSource(BlockSource):
    def __init__(self, stream: _StreamSource) -> None:
        self._stream = stream
        self.header = stream.header
        self._block_samples = _OPUS_BLOCK_S * self.header.rate_hz
        self.block_starts = range(0, self.header.n_samples, self._block_samples)

    def decode_block(self, block: int) -> Samples:
        start = self.block_starts[block]
        run_up = min(start, int(_OPUS_RUN_UP_S * self.header.rate_hz))
        return self._stream.read(start - run_up, min(start + self._block_samples, self.header.n_samples))[run_up:]

    def tags(self) -> dict[str, str]:
        return self._stream.tags()

    def close(self) -> None:
        self._stream.close()
