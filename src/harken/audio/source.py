"""What every decoder offers, and the parts that decoders share."""

import os
import stat
from abc import ABC, abstractmethod
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from io import FileIO
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from harken.core.errors import UnreadableAudioError
from harken.core.recordings import Header

Samples = NDArray[np.float32]
"""Shape (samples, channels); full scale is 1."""

NO_AUDIO = "The file has a header but no audio."
NOT_AUDIO = "The file is not audio in a format that Harken reads, or its header is damaged."
CUT_SHORT = "The file is cut short; the audio that is there is used."
CHANGED = "The file has changed since its header was read."
_LOUDEST = 2.0**32


class Source(Protocol):
    """One open file."""

    header: Header

    def read(self, start: int, stop: int) -> Samples: ...

    def tags(self) -> Mapping[str, str]:
        """The tags that the decoder's library finds, under its names for them."""

    def close(self) -> None: ...


class BlockSource(ABC):
    """A lossy stream, decoded in fixed blocks that each start from a fresh decoder and the same run-up.

    Such decoders carry state (prediction, noise generators) that no seek restores. Decoding each block
    in one way only makes a sample's value independent of where reading began.
    """

    header: Header
    block_starts: Sequence[int]
    _last: tuple[int, Samples] | None = None

    @abstractmethod
    def decode_block(self, block: int) -> Samples:
        """The samples from `block_starts[block]` on. Any lack of them before the next block is silence."""

    def read(self, start: int, stop: int) -> Samples:
        out = np.zeros((stop - start, self.header.n_channels), np.float32)
        first = max(bisect_right(self.block_starts, start) - 1, 0)
        for block in range(first, bisect_right(self.block_starts, stop - 1)):
            if self._last is None or self._last[0] != block:
                self._last = block, self.decode_block(block)
            offset = self.block_starts[block] - start
            part = self._last[1][max(-offset, 0) : len(out) - offset]
            out[max(offset, 0) :][: len(part)] = part
        return make_finite(out)


def open_file(path: Path) -> FileIO:
    try:
        mode = path.stat().st_mode
        if stat.S_ISDIR(mode):
            raise UnreadableAudioError("The folder cannot be opened.")
        if not stat.S_ISREG(mode):
            raise UnreadableAudioError("This is not an ordinary file.")
        return FileIO(path)
    except OSError as error:
        raise unreadable(error) from error


def file_version(file: FileIO) -> tuple[int, int]:
    """Size and time of change: with the path, the key under which a file's index is remembered."""
    status = os.fstat(file.fileno())
    return status.st_size, status.st_mtime_ns


def read_at(file: FileIO, offset: int, size: int) -> bytes:
    file.seek(offset)
    return file.read(size)


def unreadable(error: OSError) -> UnreadableAudioError:
    return UnreadableAudioError(f"The file cannot be read: {error.strerror or error}.")


def damaged(start: int, stop: int, *, rate_hz: int) -> UnreadableAudioError:
    return UnreadableAudioError(f"The file is damaged between {start / rate_hz:.1f} s and {stop / rate_hz:.1f} s.")


def make_finite(samples: Samples) -> Samples:
    """Zero, in place, what is not a number or so large that its power would overflow."""
    if samples.size and not -_LOUDEST <= samples.min() <= samples.max() <= _LOUDEST:
        samples[~(np.abs(samples) <= _LOUDEST)] = 0
    return samples
