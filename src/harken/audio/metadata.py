"""What a file says of itself, gathered from its several kinds of metadata. Whatever is malformed is left out."""

import struct
from collections.abc import Mapping
from datetime import datetime, timedelta

from harken.audio import audiomoth
from harken.audio.clocks import parse_stamp
from harken.audio.guano import guano_fields
from harken.audio.riff import Riff
from harken.audio.source import Source
from harken.core.recordings import Clock, Metadata

_MAX_FIELD_CHARACTERS = 1000
_TAG_NAMES = {name: name for name in ("artist", "title", "album", "genre", "comment")} | {
    "date": "tag_date",
    "originator": "originator",
    "com.apple.quicktime.make": "make",
    "com.apple.quicktime.model": "model",
    "com.android.manufacturer": "make",
    "com.android.model": "model",
}
_INFO_TAGS = {
    b"IART": "artist",
    b"INAM": "title",
    b"IPRD": "album",
    b"IGNR": "genre",
    b"ICMT": "comment",
    b"ICRD": "date",
}
_INFO_ENTRY = struct.Struct("<4sI")
_MAX_INFO_ENTRIES = 100


def read_metadata(source: Source, riff: Riff | None, name: str) -> Metadata:
    if riff:
        tags, guano = _wav_tags(riff), riff.guano
        times = [riff.wamd.get("Timestamp", ""), tags.get("origination", ""), tags.get("date", "")]
        container_time = next(filter(None, map(parse_stamp, times)), None)
    else:
        tags, guano = {key.lower(): value for key, value in source.tags().items()}, {}
        container_time = _creation_time(tags, duration_s=source.header.duration_s)
    comment = tags.get("comment", "")
    fields = _tag_fields(tags)
    if riff and (guano or riff.wamd):
        fields |= guano_fields(riff.wamd | guano)
    clock = _choose_clock(
        guano=parse_stamp(guano.get("Timestamp", "")),
        audiomoth=audiomoth.comment_time(comment),
        container=container_time,
    )
    gaps = audiomoth.find_gaps(source) if audiomoth.is_triggered(comment, name) else ()
    texts = {key: text for key, value in fields.items() if (text := _clean(value))}
    return Metadata(clock, texts, gaps)


def _choose_clock(**times: datetime | None) -> Clock | None:
    """The first time. If a program that rewrote it dropped the zone, the recorder's own statement gives it back."""
    for source, time in times.items():
        if time and time.tzinfo:
            return Clock(time, source)
        if time:
            zoned = (other for other in times.values() if other and other.tzinfo and other.replace(tzinfo=None) == time)
            return Clock(next(zoned, time), source)
    return None


def _tag_fields(tags: Mapping[str, str]) -> dict[str, str]:
    fields = {_TAG_NAMES[key]: value for key, value in tags.items() if key in _TAG_NAMES}
    if audiomoth.is_audiomoth(tags.get("comment", ""), tags.get("artist", "")):
        fields |= audiomoth.comment_fields(fields.pop("comment", ""), fields.pop("artist", ""))
    return fields


def _creation_time(tags: Mapping[str, str], *, duration_s: float) -> datetime | None:
    """Only Apple's own tag keeps the zone, and stays the same when a video is exported."""
    if time := parse_stamp(tags.get("com.apple.quicktime.creationdate", "")):
        return time
    time = parse_stamp(tags.get("creation_time", ""))
    # Android stamps a file when it closes it.
    is_end = any(key.startswith("com.android.") for key in tags)
    return time - timedelta(seconds=round(duration_s)) if time and is_end else time


def _wav_tags(riff: Riff) -> dict[str, str]:
    tags = _info_tags(riff.info)
    if riff.bext:
        # Broadcast WAV allows any character between the numbers.
        stamp = riff.bext[320:338].decode("latin-1")
        tags["origination"] = f"{stamp[:4]}-{stamp[5:7]}-{stamp[8:10]} {stamp[10:12]}:{stamp[13:15]}:{stamp[16:]}"
        tags["originator"] = _text(riff.bext[256:288])
    return tags


def _info_tags(info: bytes) -> dict[str, str]:
    tags = {}
    offset = 0
    for _ in range(_MAX_INFO_ENTRIES):
        if offset + _INFO_ENTRY.size > len(info):
            break
        name, size = _INFO_ENTRY.unpack_from(info, offset)
        offset += _INFO_ENTRY.size + size
        if name in _INFO_TAGS:
            tags[_INFO_TAGS[name]] = _text(info[offset - size : offset])
        offset += info[offset : offset + 1] == b"\0"  # The padding of an odd entry, which some writers leave out.
    return tags


def _text(padded: bytes) -> str:
    return padded.partition(b"\0")[0].decode(errors="replace").strip()


def _clean(value: str) -> str:
    return value[:_MAX_FIELD_CHARACTERS].replace("\0", "").strip()
