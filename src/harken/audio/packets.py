"""Where the sound of a container lies: a mark every so many packets, with the exact sample that it starts at."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import NamedTuple, TypeAlias

import av
from av.container import InputContainer
from av.stream import Discard

from harken.audio.frames import new_decoder
from harken.audio.source import CUT_SHORT, NO_AUDIO, NOT_AUDIO
from harken.core.errors import UnreadableAudioError
from harken.core.recordings import Header

# Playlists and the like name other files and addresses, and are never followed.
_CONTAINERS = "mov,flac,aac,mp3,wav,w64,aiff,caf"
_FIXED_FRAME_CODECS = frozenset({"aac", "ac3", "eac3", "mp2", "mp3", "amr_nb", "amr_wb"})
_BLOCK_PACKETS = 128
RUN_UP_PACKETS = 8
_GAP_S = 0.05
_GAPS = "The sound has gaps, which are read as silence."

Packet: TypeAlias = "av.Packet[av.AudioStream]"


class Mark(NamedTuple):
    start_sample: int
    n_packets: int
    n_run_up: int
    position: int
    """The byte position of the first packet of the run-up."""
    timestamp: int


_Marks = tuple[list[Mark], int, str | None]
"""The marks, the number of samples, and any flaw."""


@dataclass(frozen=True, slots=True)
class PacketIndex:
    header: Header
    marks: list[Mark]


def open_container(path: Path) -> tuple[InputContainer, av.AudioStream]:
    """The file and its first sound track that can be decoded."""
    try:
        options = {"format_whitelist": _CONTAINERS, "protocol_whitelist": "file"}
        container = av.open(f"file:{path}", container_options=options, metadata_errors="replace")
    except av.FFmpegError as error:
        raise UnreadableAudioError(NOT_AUDIO) from error
    stream = next((stream for stream in container.streams.audio if stream.codec_context), None)
    if stream is None:
        reason = "The video has no sound." if container.streams.video and not container.streams.audio else NOT_AUDIO
        container.close()
        raise UnreadableAudioError(reason)
    for other in container.streams:
        if other.index != stream.index:
            other.discard = Discard.all
    return container, stream


def read_packets(container: InputContainer, stream: av.AudioStream) -> Iterator[Packet]:
    """Packets, up to the end of the file or to where it stops making sense."""
    try:
        yield from (packet for packet in container.demux(stream) if packet.duration)
    except av.FFmpegError:
        return


def decode_packets(stream: av.AudioStream, packets: Iterable[Packet]) -> list[list[av.AudioFrame]]:
    """Each packet's frames, from a decoder without history."""
    decoder = new_decoder(stream.codec_context.name, like=stream.codec_context)
    return [decoder.decode(packet) for packet in packets]


@lru_cache(maxsize=256)
def index_packets(path: Path, version: tuple[int, int]) -> PacketIndex:
    container, stream = open_container(path)
    with container:
        packets = read_packets(container, stream)
        first = next(packets, None)
        if first is None:
            # FFmpeg takes the name's word for the format, so it opens any bytes called `.flac`.
            raise UnreadableAudioError(NO_AUDIO if stream.codec_context.sample_rate else NOT_AUDIO)
        try:
            frame = decode_packets(stream, [first])[0][0]
        except (av.FFmpegError, IndexError) as error:
            raise UnreadableAudioError("The sound is damaged, or in an encoding that Harken cannot decode.") from error
        clock = _Clock(stream, first, frame)
        marks, n_samples, flaw = _listed_marks(container, stream, clock) or _scanned_marks(
            stream, chain([first], packets), clock
        )
    return PacketIndex(Header(frame.sample_rate, max(n_samples, 0), frame.layout.nb_channels, flaw=flaw), marks)


class _Clock:
    """Time stamps as samples. Sample 0 is the first that is meant to be heard: the encoder's priming lies before it."""

    def __init__(self, stream: av.AudioStream, first: Packet, frame: av.AudioFrame) -> None:
        self.per_tick = float(frame.sample_rate * (stream.time_base or 0))
        self.origin = (first.pts or 0) if stream.start_time is None else stream.start_time
        self.first_sample = self.sample(first.pts or 0)
        self.gap_samples = int(_GAP_S * frame.sample_rate)
        # Phones round and jitter their time stamps, so packets are counted where all are equally long.
        self.frame_samples = frame.samples if stream.codec_context.codec.canonical_name in _FIXED_FRAME_CODECS else 0

    def sample(self, timestamp: int) -> int:
        return round((timestamp - self.origin) * self.per_tick)

    def length(self, packet: Packet) -> int:
        return round((packet.duration or 0) * self.per_tick)


def _listed_marks(container: InputContainer, stream: av.AudioStream, clock: _Clock) -> _Marks | None:
    """Marks straight from the index of a whole, evenly timed MP4, which spares a pass over the file."""
    entries = stream.index_entries
    count = len(entries)
    if not clock.frame_samples or not stream.duration or count != stream.frames or "mp4" not in container.format.name:
        return None
    end = clock.first_sample + count * clock.frame_samples
    stated = round(stream.duration * clock.per_tick)
    last = entries[count - 1]
    if last.pos + last.size > (container.size or 0) or not 0 <= end - stated < clock.frame_samples:
        return None
    marks = []
    for first in range(0, count, _BLOCK_PACKETS):
        start = clock.first_sample + first * clock.frame_samples
        if abs(clock.sample(entries[first].timestamp) - start) > clock.gap_samples:
            return None
        n_run_up = min(first, RUN_UP_PACKETS)
        entry = entries[first - n_run_up]
        marks.append(Mark(start, min(_BLOCK_PACKETS, count - first), n_run_up, entry.pos, entry.timestamp))
    return marks, stated, None


def _scanned_marks(stream: av.AudioStream, packets: Iterator[Packet], clock: _Clock) -> _Marks:
    marks: list[Mark] = []
    recent: deque[Packet] = deque(maxlen=RUN_UP_PACKETS)
    sample, count, flaw = clock.first_sample, 0, None
    for packet in packets:
        stamped = sample if packet.pts is None else clock.sample(packet.pts)
        if stamped - sample > clock.gap_samples:
            marks[-1] = marks[-1]._replace(n_packets=count)
            sample, count, flaw = stamped, _BLOCK_PACKETS, _GAPS
        if count == _BLOCK_PACKETS or not marks:
            lead = recent[0] if recent else packet
            marks.append(Mark(sample, _BLOCK_PACKETS, len(recent), lead.pos or 0, lead.pts or 0))
            count = 0
        recent.append(packet)
        last_start, count = sample, count + 1
        sample += clock.frame_samples or clock.length(packet)
    try:
        decode_packets(stream, recent)
    except av.FFmpegError:
        marks[-1] = marks[-1]._replace(n_packets=count - 1)
        return marks, last_start, CUT_SHORT
    marks[-1] = marks[-1]._replace(n_packets=count)
    n_samples = min(sample, last_start + clock.length(recent[-1]))
    is_estimate = stream.start_time is None
    is_cut = not is_estimate and (stream.duration or 0) * clock.per_tick > n_samples + 2 * clock.gap_samples
    return marks, n_samples, CUT_SHORT if is_cut or recent[-1].is_corrupt else flaw
