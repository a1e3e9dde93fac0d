"""The chunks of a WAV or RF64 file, including those whose lengths a recorder never wrote."""

import re
import struct
from dataclasses import dataclass
from io import FileIO

from harken.audio.guano import parse_guano
from harken.audio.source import NO_AUDIO, NOT_AUDIO, file_version, read_at
from harken.audio.wamd import parse_wamd
from harken.core.errors import UnreadableAudioError

OVERLONG = "The header promises more audio than the file holds; the audio that is there is used."
_CHUNK = struct.Struct("<4sI")
_CHUNK_NAME = re.compile(rb"[\w ]{4}")
_FORMAT = struct.Struct("<HHIIHH")
_EXTENSIBLE = 0xFFFE
_MAX_CHUNKS = 1000
_MAX_KEPT_BYTES = 1 << 20
_MAX_PADDING_BYTES = 4096


@dataclass(frozen=True, slots=True)
class Riff:
    format_tag: int
    n_channels: int
    rate_hz: int
    sample_bytes: int
    data_offset: int
    data_bytes: int
    flaw: str | None
    guano: dict[str, str]
    wamd: dict[str, str]
    info: bytes
    bext: bytes


def read_riff(file: FileIO) -> Riff:
    file_bytes, _ = file_version(file)
    kept: dict[bytes, bytes] = {}
    data = None
    offset = 12
    for _ in range(_MAX_CHUNKS):
        if offset + _CHUNK.size > file_bytes:
            break
        name, size = _CHUNK.unpack(read_at(file, offset, _CHUNK.size))
        offset += _CHUNK.size
        if name == b"data" and data is None:
            if b"ds64" in kept and size == 0xFFFFFFFF:
                size = int.from_bytes(kept[b"ds64"][8:16], "little")
            size, flaw = _audio_bytes(file, offset, declared=size, file_bytes=file_bytes)
            data = offset, size, flaw
        elif name in (b"fmt ", b"ds64", b"guan", b"wamd", b"bext"):
            kept[name] = file.read(min(size, _MAX_KEPT_BYTES))
        elif name == b"LIST" and size > 4 and file.read(4) == b"INFO":
            kept[b"INFO"] = kept.get(b"INFO", b"")[:_MAX_KEPT_BYTES] + file.read(min(size - 4, _MAX_KEPT_BYTES))
        offset += size
        # An odd chunk is followed by a zero, which some writers leave out.
        if size % 2 and not _is_chunk(file, offset, file_bytes):
            offset += 1
    if len(kept.get(b"fmt ", b"")) < _FORMAT.size:
        raise UnreadableAudioError(NOT_AUDIO)
    if data is None:
        raise UnreadableAudioError(NO_AUDIO)
    guano = parse_guano(kept[b"guan"]) if b"guan" in kept else {}
    wamd = parse_wamd(kept[b"wamd"]) if b"wamd" in kept else {}
    return Riff(*_format(kept[b"fmt "]), *data, guano, wamd, kept.get(b"INFO", b""), kept.get(b"bext", b""))


def _format(chunk: bytes) -> tuple[int, int, int, int]:
    tag, n_channels, rate_hz, _, frame_bytes, bits = _FORMAT.unpack_from(chunk)
    if tag == _EXTENSIBLE:
        tag = int.from_bytes(chunk[24:26], "little")
    if not n_channels or not rate_hz:
        raise UnreadableAudioError(NOT_AUDIO)
    # 24 bits are sometimes stored in 4 bytes. Otherwise the bit depth is the field that writers get right.
    padded = bits == 24 and frame_bytes == 4 * n_channels
    return tag, n_channels, rate_hz, 4 if padded else (bits + 7) // 8


def _audio_bytes(file: FileIO, offset: int, *, declared: int, file_bytes: int) -> tuple[int, str | None]:
    present = file_bytes - offset
    if declared > present:
        return present, OVERLONG
    end = offset + declared
    if file_bytes - end <= (_MAX_PADDING_BYTES if declared else 0) or _metadata_follows(file, end, file_bytes):
        return declared, None
    if not declared:
        return present, "The header was never finished (its length is 0); the audio that is there is used."
    return present, "The header gives less audio than the file holds; all the audio that is there is used."


def _metadata_follows(file: FileIO, offset: int, file_bytes: int) -> bool:
    is_tag = read_at(file, offset, 4).lstrip(b"\0").startswith((b"ID3", b"LIST", b"id3"))
    return is_tag or _is_chunk(file, offset, file_bytes) or _is_chunk(file, offset + 1, file_bytes)


def _is_chunk(file: FileIO, offset: int, file_bytes: int) -> bool:
    head = read_at(file, offset, _CHUNK.size)
    return bool(_CHUNK_NAME.match(head)) and offset + _CHUNK.size + int.from_bytes(head[4:], "little") <= file_bytes
