"""Where the frames of an MP3 file lie.

An MP3 has no index and need not state its length, so exact positions take one pass over the frame headers.
"""

from array import array
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, lru_cache
from io import FileIO
from pathlib import Path

from harken.audio.source import CUT_SHORT, open_file, read_at
from harken.core.recordings import Header

BLOCK_FRAMES = 64
_MPEG1_KBPS = (32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320)
_MPEG2_KBPS = (8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160)
_RATES_HZ = {3: (44100, 48000, 32000), 2: (22050, 24000, 16000), 0: (11025, 12000, 8000)}
_DECODER_DELAY = 529
_READ_BYTES = 1 << 20
_CONFIRMING_FRAMES = 4
_LOOK_AHEAD_BYTES = 8192
_LEADING_JUNK_BYTES = 1 << 16

FrameSizes = dict[int, int]
"""The bytes in a frame, by the first three bytes of its header."""


@dataclass(frozen=True, slots=True)
class MpegIndex:
    header: Header
    frame_samples: int
    skipped_samples: int
    """The delay of encoder and decoder, which precedes sample 0."""
    block_offsets: "array[int]"
    """The byte at which every `BLOCK_FRAMES`-th frame starts, and then the end of the last frame."""
    sizes: FrameSizes


@cache
def _layer3_kinds() -> dict[int, tuple[int, FrameSizes]]:
    """For each valid start of a header: its sample rate, and the sizes of all frames at that rate."""
    kinds = {}
    for version, rates_hz in _RATES_HZ.items():
        for rate_index, rate_hz in enumerate(rates_hz):
            sizes = {
                0xFFE200 | version << 11 | unprotected << 8 | index << 4 | rate_index << 2 | padding << 1 | private: (
                    (144_000 if version == 3 else 72_000) * kbps // rate_hz + padding
                )
                for index, kbps in enumerate(_MPEG1_KBPS if version == 3 else _MPEG2_KBPS, start=1)
                for unprotected in (0, 1)
                for padding in (0, 1)
                for private in (0, 1)
            }
            kinds.update(dict.fromkeys(sizes, (rate_hz, sizes)))
    return kinds


def after_tags(file: FileIO, offset: int = 0) -> int:
    """The first byte past any tags, whose pictures may hold anything."""
    while len(tag := read_at(file, offset, 16)) == 16:
        if tag.startswith(b"ID3"):
            offset += 10 + (tag[6] << 21 | tag[7] << 14 | tag[8] << 7 | tag[9])
        elif tag.startswith(b"APETAGEX"):
            offset += 32 + int.from_bytes(tag[12:], "little")
        elif tag.startswith(b"TAG"):
            offset += 128
        else:
            break
    return offset


@lru_cache(maxsize=1024)
def index_mpeg(path: Path, version: tuple[int, int]) -> MpegIndex | None:
    """None if the file is not a stream of Layer III frames."""
    with open_file(path) as file:
        start = after_tags(file)
        head = read_at(file, start, _LEADING_JUNK_BYTES + _LOOK_AHEAD_BYTES)
        first = _next_run(head, 0, _LEADING_JUNK_BYTES)
        if first is None:
            return None
        rate_hz, sizes = _layer3_kinds()[_key(head, first)]
        frame = head[first : first + sizes[_key(head, first)]]
        info = _info_frame(frame)
        scan = _Scan(file, sizes, start + first + (len(frame) if info else 0))
    frame_samples = 1152 if rate_hz >= 32000 else 576
    stated_frames, skipped, padding = info or (0, 0, 0)
    n_samples = scan.n_frames * frame_samples - skipped - (padding if stated_frames == scan.n_frames else 0)
    flaw = None
    if scan.first_gap is not None:
        gap_s = scan.first_gap * frame_samples / rate_hz
        flaw = (
            f"A part at {gap_s:.1f} s is damaged or has another sample rate. It is left out; later times may be early."
        )
    elif stated_frames > scan.n_frames + 1:
        flaw = CUT_SHORT
    header = Header(rate_hz, max(n_samples, 0), 2 if scan.has_stereo else 1, flaw=flaw)
    return MpegIndex(header, frame_samples, skipped, scan.block_offsets, sizes)


def split_frames(data: bytes, sizes: FrameSizes) -> Iterator[bytes]:
    """The frames of a stretch that starts with one."""
    at: int | None = 0
    while at is not None and at < len(data):
        size = sizes.get(_key(data, at))
        if size:
            yield data[at : at + size]
        at = at + size if size else _next_run(data, at, len(data), sizes)


class _Scan:
    """One pass over a file's frames, by the same rule as `split_frames`."""

    def __init__(self, file: FileIO, sizes: FrameSizes, offset: int) -> None:
        self.block_offsets = array("q")
        self.n_frames = 0
        self.has_stereo = False
        self.first_gap: int | None = None
        self._sizes, self._end = sizes, offset
        is_lost = False
        while len(data := read_at(file, offset, _READ_BYTES + _LOOK_AHEAD_BYTES)) > 3:
            limit = min(_READ_BYTES, len(data) - 3)
            at = 0
            while at < limit:
                if is_lost:
                    at = self._resume(file, data, at, limit, offset)
                    if at >= limit:
                        break
                at, is_lost = self._count(data, at, limit, offset)
            offset += at
        self.block_offsets.append(self._end)
        self._note_gap(file, offset - _LOOK_AHEAD_BYTES)

    def _count(self, data: bytes, at: int, limit: int, offset: int) -> tuple[int, bool]:
        size_of, n_frames, end, first = self._sizes.get, self.n_frames, len(data), at
        while at < limit:
            size = size_of(data[at] << 16 | data[at + 1] << 8 | data[at + 2], end + 1)
            if at + size > end:
                break
            if not n_frames % BLOCK_FRAMES:
                self.block_offsets.append(offset + at)
                self.has_stereo |= data[at + 3] < 0xC0
            at += size
            n_frames += 1
        if at > first:
            self.n_frames, self._end = n_frames, offset + at
        return at, at < limit

    def _resume(self, file: FileIO, data: bytes, at: int, limit: int, offset: int) -> int:
        found = _next_run(data, at + (offset + at == self._end), limit, self._sizes)
        if found is None:
            return limit
        self._note_gap(file, offset + found)
        return found

    def _note_gap(self, file: FileIO, stop: int) -> None:
        # Tags stand between files that were joined end to end; they take no time.
        if self.first_gap is None and after_tags(file, self._end) < stop:
            self.first_gap = self.n_frames


def _key(data: bytes, at: int) -> int:
    return int.from_bytes(data[at : at + 3], "big")


def _next_run(data: bytes, at: int, limit: int, sizes: FrameSizes | None = None) -> int | None:
    """The next place where several frames follow each other; any data holds single false headers."""
    while (at := data.find(b"\xff", at, limit)) >= 0:
        kind = _layer3_kinds().get(_key(data, at))
        if kind and (sizes is None or kind[1] is sizes) and _is_run(data, at, kind[1]):
            return at
        at += 1
    return None


def _is_run(data: bytes, at: int, sizes: FrameSizes) -> bool:
    for _ in range(_CONFIRMING_FRAMES):
        size = sizes.get(_key(data, at))
        if not size:
            return at == len(data)
        at += size
    return True


def _info_frame(frame: bytes) -> tuple[int, int, int] | None:
    """If this is the silent frame that describes the file: its count of frames, and the samples to drop at each end."""
    if frame[36:40] == b"VBRI":
        return int.from_bytes(frame[50:54], "big"), 0, 0
    is_mpeg1, is_mono = frame[1] & 8, frame[3] >= 0xC0
    at = 4 + ((17 if is_mono else 32) if is_mpeg1 else (9 if is_mono else 17))
    if frame[at : at + 4] not in (b"Xing", b"Info"):
        return None
    flags = int.from_bytes(frame[at + 4 : at + 8], "big")
    n_frames = int.from_bytes(frame[at + 8 : at + 12], "big") if flags & 1 else 0
    at += 8 + sum(size for bit, size in enumerate((4, 4, 100, 4)) if flags >> bit & 1)
    if frame[at : at + 4] not in (b"LAME", b"Lavf", b"Lavc"):
        return n_frames, 0, 0
    delay, padding = divmod(_key(frame, at + 21), 1 << 12)
    return n_frames, delay + _DECODER_DELAY, max(padding - _DECODER_DELAY, 0)
