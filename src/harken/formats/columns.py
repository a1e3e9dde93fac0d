"""Which column of an event table is which, whatever its case, spacing and unit."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from harken.core.errors import InputError
from harken.formats.quantities import HERTZ, SECONDS, decimal_mark, marks_in, read_numbers, texts_of
from harken.formats.tables import Table

_OTHER_NAMES = {
    "file": {"filename", "filepath", "path", "audiofile", "audiofilename", "soundfile", "recording"},
    "start_s": {"start", "starttime", "begin", "begintime", "onset"},
    "end_s": {"end", "endtime", "stop", "stoptime", "offset"},
    "low_hz": {"low", "lowfreq", "lowfrequency", "minfreq", "minfrequency", "freqmin", "fmin"},
    "high_hz": {"high", "highfreq", "highfrequency", "maxfreq", "maxfrequency", "freqmax", "fmax"},
    "score": {"confidence"},
    "channel": set(),
    "label": set(),
    "verdict": set(),
    "event_id": set(),
    "file_offset_s": {"fileoffset"},
}
# These win over the other names: Raven's Max Freq (Hz) is the loudest frequency, and no bound.
_RAVEN_NAMES = {"start_s": "begintimes", "end_s": "endtimes", "low_hz": "lowfreqhz", "high_hz": "highfreqhz"}
_UNITS: dict[str, Mapping[str, float]] = {
    **dict.fromkeys(["start_s", "end_s", "file_offset_s"], SECONDS),
    **dict.fromkeys(["low_hz", "high_hz"], HERTZ),
    "channel": {},
    "score": {},
}
# Tables without a `label` column, as Raven's are, keep the label under one of these. The first that is filled wins.
_LABEL_NAMES = ("labels", "annotation", "species", "commonname", "class", "soundtype", "calltype", "call", "name")


@dataclass(frozen=True, slots=True)
class Columns:
    """A table, and its own name for each of Harken's columns that it has."""

    table: Table
    names: dict[str, str]

    def proven_mark(self) -> str:
        """The decimal mark that the numbers show, or "" if they leave it open."""
        names = [name for role, name in self.names.items() if role in _UNITS]
        marks = marks_in(texts_of(self.table, names))
        return marks.pop() if len(marks) == 1 else ""

    def numbers(self) -> dict[str, NDArray[np.float64]]:
        """Times in seconds, frequencies in hertz, channel and score; all NaN for a column that is not there."""
        present = {role: name for role, name in self.names.items() if role in _UNITS}
        mark = decimal_mark(self.table, present.values())
        return {role: np.full(len(self.table.cells), np.nan) for role in _UNITS} | {
            role: read_numbers(self.table, name, units=_UNITS[role], unit=words(name)[-1], mark=mark)
            for role, name in present.items()
        }


def key(name: str) -> str:
    """A column's name without case, spaces or punctuation."""
    return "".join(words(name))


def names_times(header: Sequence[str]) -> bool:
    return bool(_candidates(header, "start_s") and _candidates(header, "end_s"))


def names_start(name: str) -> bool:
    return bool(_candidates([name], "start_s"))


def is_birdnet(header: Iterable[str]) -> bool:
    return {"commonname", "confidence"} <= set(map(key, header))


def names_file(header: Sequence[str]) -> bool:
    return bool(_candidates(header, "file"))


def find_columns(table: Table) -> Columns:
    header, names = list(table.cells.columns), {}
    for role in _OTHER_NAMES:
        found = _candidates(header, role)
        if len(found) > 1:
            raise InputError(
                f"{table.source}: both {found[0]!r} and {found[1]!r} could be the column {role}. "
                f"Name the right one {role}, and the other something else."
            )
        if found:
            names[role] = found[0]
    return Columns(table, names)


def stand_in_label(table: Table) -> str | None:
    by_key = {key(name): name for name in table.cells.columns}
    if is_birdnet(by_key):
        return by_key["commonname"]
    return next((by_key[name] for name in _LABEL_NAMES if name in by_key and table.text(by_key[name]).any()), None)


def _candidates(header: Sequence[str], role: str) -> list[str]:
    if exact := [name for name in header if key(name) == key(role)]:
        return exact
    if ravens := [name for name in header if key(name) == _RAVEN_NAMES.get(role)]:
        return ravens
    units = _UNITS.get(role, {})
    return [name for name in header if _without_unit(name, units) in _OTHER_NAMES[role]]


def _without_unit(name: str, units: Mapping[str, float]) -> str:
    *rest, last = words(name)
    return "".join(rest if last in units else [*rest, last])


def words(name: str) -> list[str]:
    """A column's name as lower-case words."""
    return re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", name).lower()) or [""]
