"""A stretch of a recording as a WAV file of its own, with the same samples and with GUANO metadata."""

import struct
from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from pathlib import Path

import numpy as np

from harken.audio.decode import AudioReader
from harken.audio.guano import format_guano
from harken.audio.source import Samples
from harken.core.recordings import Header

_FLOAT_BYTES = 4
_STEP_VALUES = 1 << 18
_MAX_RIFF_BYTES = 0xFFFFFFFE
_SEE_DS64 = 0xFFFFFFFF
_DISK_BLOCK_BYTES = 4096


def write_clip(
    reader: AudioReader,
    path: Path,
    start_sample: int,
    stop_sample: int,
    *,
    clock: datetime | None,
    fields: Mapping[str, str],
) -> None:
    """Write all channels; `clock` is the time of `start_sample`. Call it inside `whole_file` or `whole_folder`."""
    header, n_samples = reader.header, int(stop_sample - start_sample)
    # The header needs the sample format, so a clip too long to hold is read twice.
    held = [reader.read(start_sample, stop_sample)] if n_samples * header.n_channels <= _STEP_VALUES else None
    sample_bytes = _smallest_width(held or _blocks(reader, start_sample, stop_sample))
    padding = bytes(n_samples * header.n_channels * sample_bytes % 2)
    tail = padding + _chunk(b"guan", format_guano(_guano(header, n_samples, clock), fields))
    with path.open("wb") as file:
        file.write(_head(header, n_samples, sample_bytes=sample_bytes, tail_bytes=len(tail)))
        for samples in held or _blocks(reader, start_sample, stop_sample):
            file.write(_encode(samples, sample_bytes))
        file.write(tail)


def clip_bytes(header: Header, n_samples: int) -> int:
    """An upper estimate of a clip's size: float samples, and a block of the disk for metadata."""
    return n_samples * header.n_channels * _FLOAT_BYTES + _DISK_BLOCK_BYTES


def _blocks(reader: AudioReader, start: int, stop: int) -> Iterator[Samples]:
    step = _STEP_VALUES // reader.header.n_channels
    return (reader.read(first, min(first + step, stop)) for first in range(start, stop, step))


def _smallest_width(blocks: Iterable[Samples]) -> int:
    """Bytes a sample: 2 or 3 for integers, if they hold every value exactly, or else those of a float."""
    width = 2
    for samples in blocks:
        if samples.size and not -1 <= samples.min() <= samples.max() < 1:
            return _FLOAT_BYTES
        while not np.array_equal(steps := samples * _full_scale(width), np.rint(steps)):
            width += 1
            if width == _FLOAT_BYTES:
                return width
    return width


def _full_scale(sample_bytes: int) -> np.float32:
    return np.float32(1 << (8 * sample_bytes - 1))


def _encode(samples: Samples, sample_bytes: int) -> bytes:
    if sample_bytes == _FLOAT_BYTES:
        return samples.astype("<f4", copy=False).tobytes()
    steps = samples.ravel() * _full_scale(sample_bytes)
    if sample_bytes == 2:
        return steps.astype("<i2").tobytes()
    return steps.astype("<i4").view(np.uint8).reshape(-1, 4)[:, :3].tobytes()


def _guano(header: Header, n_samples: int, clock: datetime | None) -> dict[str, str]:
    guano = {"Timestamp": clock.isoformat()} if clock else {}
    length_s = n_samples / header.rate_hz
    return guano | {"TE": f"{header.expansion:g}", "Samplerate": str(header.rate_hz), "Length": f"{length_s:.7f}"}


def _head(header: Header, n_samples: int, *, sample_bytes: int, tail_bytes: int) -> bytes:
    """Everything before the first sample. A time-expanded clip plays as slowly as its recording."""
    stored_hz = round(header.rate_hz / header.expansion)
    frame_bytes = header.n_channels * sample_bytes
    shape = struct.pack("<HIIHH", header.n_channels, stored_hz, stored_hz * frame_bytes, frame_bytes, 8 * sample_bytes)
    if sample_bytes == _FLOAT_BYTES:
        chunks = _chunk(b"fmt ", b"\3\0" + shape + b"\0\0") + _chunk(b"fact", _size(min(n_samples, _SEE_DS64)))
    else:
        chunks = _chunk(b"fmt ", b"\1\0" + shape)
    data_bytes = n_samples * frame_bytes
    riff_bytes = len(b"WAVE" + chunks + b"data") + 4 + data_bytes + tail_bytes
    if riff_bytes <= _MAX_RIFF_BYTES:
        return b"RIFF" + _size(riff_bytes) + b"WAVE" + chunks + b"data" + _size(data_bytes)
    sizes = struct.Struct("<QQQI")
    ds64 = _chunk(b"ds64", sizes.pack(riff_bytes + 8 + sizes.size, data_bytes, n_samples, 0))
    return b"RF64" + _size(_SEE_DS64) + b"WAVE" + ds64 + chunks + b"data" + _size(_SEE_DS64)


def _chunk(name: bytes, content: bytes) -> bytes:
    return name + _size(len(content)) + content


def _size(count: int) -> bytes:
    return count.to_bytes(4, "little")
