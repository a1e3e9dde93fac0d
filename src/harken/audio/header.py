"""Which decoder reads a file, and what the file holds. The choice goes by content, never by name."""

from contextlib import ExitStack, closing
from dataclasses import replace
from io import FileIO
from pathlib import Path

from harken.audio.expansion import undo_expansion
from harken.audio.mpeg import after_tags, index_mpeg
from harken.audio.ogg import sound_part
from harken.audio.pcm import PcmSource, is_pcm
from harken.audio.riff import OVERLONG, Riff, read_riff
from harken.audio.source import NO_AUDIO, NOT_AUDIO, Source, file_version, open_file, read_at, unreadable
from harken.core.errors import UnreadableAudioError
from harken.core.recordings import Header

MAX_CHANNELS = 64
MAX_RATE_HZ = 4_000_000

_WAV_MAGIC = (b"RIFF", b"RF64", b"BW64")
_SNDFILE_MAGIC = (b"fLaC", b"OggS", b"FORM", b"caff", b"NIST", b"riff", b"RIFX", b".snd")
_MP4_BOXES = (b"ftyp", b"moov", b"mdat", b"wide", b"free", b"skip")
_MPEG_FORMAT_TAGS = (0x50, 0x55)


def read_header(path: Path) -> Header:
    """The real-world shape of a file's audio; `n_samples` is exactly what decoding yields."""
    with closing(open_source(path)) as source:
        return check_header(source.header)


def check_header(header: Header) -> Header:
    if not header.n_samples:
        raise UnreadableAudioError(NO_AUDIO)
    if header.n_channels > MAX_CHANNELS:
        raise UnreadableAudioError(f"The file has {header.n_channels} channels; the limit is {MAX_CHANNELS}.")
    if header.rate_hz > MAX_RATE_HZ:
        raise UnreadableAudioError(f"The sample rate is {header.rate_hz:,} Hz; the limit is {MAX_RATE_HZ:,} Hz.")
    return header


def open_source(path: Path, *, is_sound: bool = False) -> Source:
    """Open a file. `is_sound` spares the pass over an Ogg file where an earlier header showed no flaw."""
    try:
        with ExitStack() as cleanup:
            file = cleanup.enter_context(open_file(path))
            source, _ = choose_source(path, file, is_sound=is_sound)
            cleanup.pop_all()
            return source
    except OSError as error:
        raise unreadable(error) from error


def choose_source(path: Path, file: FileIO, *, is_sound: bool = False) -> tuple[Source, Riff | None]:
    """A source, and the chunks of a WAV file. The source takes over `file`, or closes it if it opens its own."""
    head = read_at(file, 0, 12)
    if not head:
        raise UnreadableAudioError("The file is empty.")
    if head.startswith(_WAV_MAGIC) and head[8:] == b"WAVE":
        riff = read_riff(file)
        return _open_wav(path, file, riff), riff
    return _open_other(path, file, head, is_sound=is_sound), None


def _open_other(path: Path, file: FileIO, head: bytes, *, is_sound: bool) -> Source:
    if head.startswith(b"ID3"):
        head = read_at(file, after_tags(file), 12)
    is_mp4 = head[4:8] in _MP4_BOXES
    if not is_mp4 and not head.startswith(_SNDFILE_MAGIC) and (index := index_mpeg(path, file_version(file))):
        from harken.audio.mp3 import Mp3Source

        return Mp3Source(path, file, index)
    with file:
        source = _open_sndfile(path) if head.startswith(_SNDFILE_MAGIC) else None
        if head.startswith(b"OggS"):
            if source is None:
                raise UnreadableAudioError(NOT_AUDIO)
            if not is_sound:
                source.header = sound_part(file, source.header)
        return source or _open_container(path, file)


def _open_wav(path: Path, file: FileIO, riff: Riff) -> Source:
    source: Source
    if is_pcm(riff):
        source = PcmSource(file, riff)
    else:
        with file:
            # libsndfile stops where the header says, and its MPEG decoder prints to the terminal.
            suits_sndfile = riff.flaw in (None, OVERLONG) and riff.format_tag not in _MPEG_FORMAT_TAGS
            source = (_open_sndfile(path) if suits_sndfile else None) or _open_container(path, file)
        source.header = replace(source.header, flaw=riff.flaw or source.header.flaw)
    if "TE" in (stated := riff.guano or riff.wamd):
        source.header = undo_expansion(source.header, stated, max_rate_hz=MAX_RATE_HZ)
    return source


def _open_sndfile(path: Path) -> Source | None:
    from harken.audio.sndfile import open_sndfile

    return open_sndfile(path)


def _open_container(path: Path, file: FileIO) -> Source:
    from harken.audio.container import ContainerSource

    return ContainerSource(path, file_version(file))
