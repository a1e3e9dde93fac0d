"""Clock times as recorders write them, in metadata and in file names. A zone is kept only where one is stated."""

import re
from datetime import UTC, datetime

from harken.core.recordings import Clock

_STAMP = re.compile(
    r"(\d{4})[-/:]?(\d\d)[-/:]?(\d\d)[T ](\d\d:?\d\d(?::?\d\d(?:\.\d+)?)?) ?"
    r"(?:(Z)|([-+])(\d\d?)(?::?([0-5]\d(?::\d\d)?))?)?",
    re.ASCII,
)
_NAME_STAMP = re.compile(
    r"(?<!\d)((?:19|20)\d\d)[-_.]?([01]\d)[-_.]?([0-3]\d)(T|[-_ .$]{0,3}| at )"
    r"([0-2]\d)[-_.:h]?([0-5]\d)[-_.:m]?([0-5]\d)(?!\d|[ \u202f][AP]M\b)"
    r"(?:\.\d+)?(Z(?![A-Za-z])|[-+](?:0\d|1[0-4])(?:00|30|45)(?!\d))?",
    re.ASCII,
)
# From late 2016, before the first AudioMoth, to 2038. Lower case is more often the start of a hash.
_NAME_HEX = re.compile(r"(?<![^-_ ])((?:5[89A-F]|[67][0-9A-F])[0-9A-F]{6})(\.\w+)$")
_SONG_METER_CHANNELS = re.compile(r"(?:_[-_][01][-_]_|_0\+1_)$")


def parse_stamp(text: str) -> datetime | None:
    """A date with a time of day, in ISO form or as loosely as recorders keep to it."""
    if not (found := _STAMP.fullmatch(text)):
        return None
    year, month, day, time, utc, sign, hours, minutes = found.groups()
    zone = f"{sign}{hours:0>2}:{minutes or '00'}" if sign else utc or ""
    return _set_time(f"{year}-{month}-{day}T{time}{zone}")


def clock_in_name(name: str) -> Clock | None:
    """The time in a file's own name."""
    found = _find_in_name(name)
    return Clock(found[1], "name") if found else None


def device_in_name(name: str) -> str | None:
    """What stands before the time in a name, as in `S4A03895_20190522_060000.wav`."""
    if not (found := _find_in_name(name)):
        return None
    return _SONG_METER_CHANNELS.sub("", name[: found[0]]).strip("-_ .") or None


def _find_in_name(name: str) -> tuple[int, datetime] | None:
    """Where the time starts, and the time."""
    if found := _NAME_STAMP.search(name):
        year, month, day, separator, hour, minute, second, zone = found.groups("")
        # Outside the ISO form, `-0630` is more likely an end time or a number.
        time = _set_time(f"{year}{month}{day}T{hour}{minute}{second}{zone if separator == 'T' or zone == 'Z' else ''}")
        return (found.start(), time) if time else None
    # Digits alone are a catalogue number, unless the extension is in capitals as an AudioMoth writes it.
    if (found := _NAME_HEX.search(name)) and (found[2] == ".WAV" or not found[1].isdigit()):
        return found.start(), datetime.fromtimestamp(int(found[1], 16), UTC)
    return None


def _set_time(iso: str) -> datetime | None:
    """None for a clock that was never set: it counts up from 1904 or 1970, for as long as the batteries last."""
    if not "1905" <= iso < "2100" or iso.startswith(("1970", "1969-12-31", "19691231")):
        return None
    try:
        return datetime.fromisoformat(iso)
    except ValueError:
        return None
