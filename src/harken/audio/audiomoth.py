"""What an AudioMoth writes: its comment, and the marks that stand for quiet in a triggered file."""

import re
from datetime import datetime

import numpy as np

from harken.audio.clocks import parse_stamp
from harken.audio.source import Samples, Source

_TIME = re.compile(
    r"Recorded at (\d\d:\d\d:\d\d(?:\.\d+)?) (\d\d)/(\d\d)/(\d{4})(?: \(UTC([-+][\d:]+)?\)|( by AudioMoth))"
)
# The wording and the order change with the firmware, so each field is looked for on its own.
_FIELDS = {
    "device": re.compile(r"AudioMoth ([0-9A-Fa-f]{16})"),
    "deployment": re.compile(r"during deployment ([0-9A-Fa-f]{16})"),
    "gain": re.compile(r"at (?:gain setting ([0-4])|([-a-z]+) gain)"),
    "battery_v": re.compile(r"battery (?:state )?was (?:less than |greater than |[<>] )?(\d\.\d+)V"),
    "temperature_c": re.compile(r"temperature was (-?\d+\.\d+)C"),
    "stopped_by": re.compile(r"Recording (?:stopped|cancelled before completion) (?:due to|by) ([\w ]+)"),
}
_GAINS = {"0": "low", "1": "low-medium", "2": "medium", "3": "medium-high", "4": "high"}
_MARK_SAMPLES = 256
_MARK_BITS = 32
_SMALLEST = np.float32(2.0**-15)
_STEP_SAMPLES = 1 << 17


def is_audiomoth(comment: str, artist: str) -> bool:
    return artist.startswith("AudioMoth ") or "by AudioMoth " in comment or ") during deployment " in comment


def comment_time(comment: str) -> datetime | None:
    """The first firmware names no zone, and had no setting for one: its clock is UTC."""
    if not (found := _TIME.search(comment)):
        return None
    time, day, month, year, zone, _ = found.groups()
    return parse_stamp(f"{year}-{month}-{day}T{time}{zone or 'Z'}")


def comment_fields(comment: str, artist: str) -> dict[str, str]:
    """The artist tag names the device where the comment names a deployment in its place."""
    text = f"{comment}\n{artist}"
    fields = {name: found[found.lastindex or 0] for name, field in _FIELDS.items() if (found := field.search(text))}
    if gain := _GAINS.get(fields.get("gain", "")):
        fields["gain"] = gain
    return fields | {"model": "AudioMoth"}


def is_triggered(comment: str, name: str) -> bool:
    return "threshold was" in comment or (name[-5:].upper() == "T.WAV" and name[-6:-5].isdigit())


def find_gaps(source: Source) -> tuple[tuple[int, int], ...]:
    """The sample after each mark, and how much longer the quiet was than the mark that stands for it."""
    n_samples = source.header.n_samples
    gaps = []
    for start in range(0, n_samples - _MARK_SAMPLES + 1, _STEP_SAMPLES):
        samples = source.read(start, min(start + _STEP_SAMPLES + _MARK_SAMPLES - 1, n_samples))[:, 0]
        gaps += [
            (start + at + _MARK_SAMPLES, (count - 1) * _MARK_SAMPLES) for at, count in _marks(samples) if count > 1
        ]
    return tuple(gaps)


def _marks(samples: Samples) -> list[tuple[int, int]]:
    """Where each mark starts, and the number that it holds: 32 bits as +1 or -1, the lowest first, and then zeros.

    The recorder aligns marks to the disk's sectors, but a program that rewrites the header moves them.
    """
    windows = np.lib.stride_tricks.sliding_window_view(samples, _MARK_SAMPLES)
    is_zero = samples == 0
    may_start = (windows[:, _MARK_BITS - 1] == -_SMALLEST) & is_zero[_MARK_SAMPLES - 1 :]
    starts = np.flatnonzero(may_start & is_zero[_MARK_BITS:][: len(windows)])
    bits, rest = np.hsplit(windows[starts], [_MARK_BITS])
    is_mark = (np.abs(bits) == _SMALLEST).all(axis=1) & ~rest.any(axis=1)
    counts = (bits[is_mark] > 0) @ (1 << np.arange(_MARK_BITS, dtype=np.int64))
    return list(zip(starts[is_mark].tolist(), counts.tolist(), strict=True))
