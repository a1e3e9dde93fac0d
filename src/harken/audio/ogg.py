"""A check of an Ogg file's pages. libsndfile drops bad pages and later streams without a word."""

import re
import struct
import zlib
from dataclasses import replace
from io import BufferedReader, FileIO
from typing import BinaryIO

from harken.audio.source import file_version, read_at
from harken.core.recordings import Header

_PAGE = struct.Struct("<4sxBqIIIB")
_GRANULE = re.compile(rb"OggS\0[\0-\7](.{8})", re.DOTALL)
_LAST_PAGE = 4
_MAX_PAGE_BYTES = 65_307
_MAX_PAGE_SAMPLES = 255 * 4096
_MIRRORED = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))
_OPUS_CLOCK_HZ = 48_000


def sound_part(file: FileIO, stated: Header) -> Header:
    """The header of the audio that precedes any damage or second stream."""
    file.seek(0)
    pages = BufferedReader(file, 1 << 18)
    try:
        granule, fault = _first_fault(pages)
    finally:
        pages.detach()
    if fault is None:
        return stated
    if (head := read_at(file, 28, 12)).startswith(b"OpusHead"):
        granule = (granule - int.from_bytes(head[10:], "little")) * stated.rate_hz // _OPUS_CLOCK_HZ
    n_samples = max(min(granule, stated.n_samples), 0)
    flaw = f"The file {fault} at {n_samples / stated.rate_hz:.1f} s; only the audio before that is used."
    return replace(stated, n_samples=n_samples, flaw=flaw)


def last_page_samples(file: FileIO) -> int:
    """How many samples end in the last page of a Vorbis stream."""
    size, _ = file_version(file)
    tail = read_at(file, max(size - 2 * _MAX_PAGE_BYTES, 0), 2 * _MAX_PAGE_BYTES)
    granules = [int.from_bytes(found, "little", signed=True) for found in _GRANULE.findall(tail)]
    ends = [granule for granule in granules if granule >= 0][-2:]
    return abs(ends[1] - ends[0]) if len(ends) == 2 else _MAX_PAGE_SAMPLES


def _first_fault(pages: BinaryIO) -> tuple[int, str | None]:
    """The position at the end of the last good page, and what is wrong after it."""
    good, expected = 0, None
    while len(head := pages.read(_PAGE.size)) == _PAGE.size:
        magic, flags, granule, stream, number, checksum, n_segments = _PAGE.unpack(head)
        segments = pages.read(n_segments)
        body = pages.read(sum(segments))
        if magic == b"OggS" and (len(segments) < n_segments or len(body) < sum(segments)):
            return good, "is cut short"
        is_next = expected in (None, (stream, number))
        if not is_next or _checksum(head[:22] + bytes(4) + head[26:] + segments + body) != checksum:
            return good, "is damaged"
        good, expected = max(good, granule), (stream, number + 1)
        if flags & _LAST_PAGE:
            return good, "starts a second stream" if pages.read(4) == b"OggS" else None
    return good, "is cut short" if head else None


def _checksum(page: bytes) -> int:
    # Ogg's CRC is zlib's with the bits in the opposite order and no inversion before or after.
    mirrored = zlib.crc32(page.translate(_MIRRORED), 0xFFFFFFFF) ^ 0xFFFFFFFF
    return int.from_bytes(mirrored.to_bytes(4, "little").translate(_MIRRORED), "big")
