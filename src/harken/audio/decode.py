"""Reading any range of a file's samples, at its own rate."""

from pathlib import Path
from typing import Self

import numpy as np

from harken.audio.header import open_source
from harken.audio.pcm import PcmSource
from harken.audio.source import CHANGED, Samples, unreadable
from harken.core.errors import UnreadableAudioError
from harken.core.recordings import Header

_KEPT_VALUES = 1 << 19


class AudioReader:
    """One open file, for one thread. Memory follows the range that is read, not the length of the file."""

    def __init__(self, path: Path, header: Header) -> None:
        self.header = header
        self._source = open_source(path, is_sound=header.flaw is None)
        found = self._source.header
        if found.n_channels != header.n_channels or found.n_samples < header.n_samples:
            self.close()
            raise UnreadableAudioError(CHANGED)
        self._tail: Samples = np.empty((0, header.n_channels), np.float32)
        self._tail_stop = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._source.close()

    def read(self, start_sample: int, stop_sample: int) -> Samples:
        """That slice of a full decode, as a new array of finite float32 with shape (samples, channels)."""
        start, stop = int(start_sample), int(stop_sample)
        if not 0 <= start <= stop <= self.header.n_samples:
            raise ValueError(f"Samples {start} to {stop} are not within the file's {self.header.n_samples}.")
        if start == stop:
            return self._tail[:0].copy()
        try:
            if isinstance(self._source, PcmSource):
                return self._source.read(start, stop)
            return self._read_reusing_tail(start, stop)
        except OSError as error:
            raise unreadable(error) from error

    def _read_reusing_tail(self, start: int, stop: int) -> Samples:
        """Overlapping forward reads would otherwise make the decoder seek back each time."""
        overlap = self._tail_stop - start
        if not 0 < overlap <= len(self._tail):
            samples = self._source.read(start, stop)
        elif stop <= self._tail_stop:
            return self._tail[-overlap:][: stop - start].copy()
        else:
            samples = np.concatenate([self._tail[-overlap:], self._source.read(self._tail_stop, stop)])
        self._tail, self._tail_stop = samples[-(_KEPT_VALUES // self.header.n_channels) :].copy(), stop
        return samples
