"""Which recordings the rows of users' sheets are about, and what they then say of each."""

import os
import posixpath
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache, cached_property
from typing import Any, NamedTuple, Protocol

from harken.catalogue.clocks import local_start
from harken.core.recordings import Clock
from harken.formats.dates import parse_zone
from harken.formats.names import NameIndex, endings_of

_NOT_FIELDS = ("row", "file", "folder", "from", "until")
_BY_DEVICE, _BY_FOLDER, _BY_FILE = range(3)
_DEEPEST = 10_000

zone_named = cache(parse_zone)


class Sheet(Protocol):
    @property
    def source(self) -> str: ...
    @property
    def folders(self) -> Sequence[str]:
        """Where its rows are looked for first."""

    @property
    def cells(self) -> Mapping[str, Sequence[Any]]:
        """The columns that `formats.metadata.read_sheet` gives."""


class Subject(NamedTuple):
    """A recording as it is before any sheet."""

    name: str
    paths: tuple[str, ...]
    """Where it is, and where it first was."""
    clock: Clock | None
    timezone: str | None
    device: str


class Remark(NamedTuple):
    source: str
    row: int
    reason: str
    is_ambiguity: bool


@dataclass
class Joined:
    values: dict[str, dict[int, str]] = field(default_factory=lambda: defaultdict(dict))
    """By field and then by the recording's place among the subjects. `clock_time` and `timezone` are among them."""
    remarks: list[Remark] = field(default_factory=list)
    """The rows that match nothing, or that cannot be used without guessing."""


class _Row(NamedTuple):
    sheet: Sheet
    age: int
    cells: dict[str, Any]

    def remark(self, reason: str, *, is_ambiguity: bool) -> Remark:
        return Remark(self.sheet.source, self.cells["row"], reason, is_ambiguity)


def join_sheets(sheets: Sequence[Sheet], subjects: Sequence[Subject]) -> Joined:
    """A row about a file beats one about its folder, and that one about its device. Then a later sheet wins."""
    rows = defaultdict(list)
    for age, sheet in enumerate(sheets):
        for values in zip(*sheet.cells.values(), strict=True):
            cells = {name: value for name, value in zip(sheet.cells, values, strict=True) if value != ""}
            kind = _BY_FILE if "file" in cells else _BY_FOLDER if "folder" in cells else _BY_DEVICE
            rows[kind].append(_Row(sheet, age, cells))
    join = _Join(subjects)
    # In this order, since a file's row may give the clock time and the device that other rows go by.
    for kind, find in ((_BY_FILE, join.by_file), (_BY_FOLDER, join.by_folder), (_BY_DEVICE, join.by_device)):
        for row in rows[kind]:
            join.apply(row, kind, find)
    return join.joined


def clock_of(subject: Subject, stated: str | None) -> Clock | None:
    return Clock(datetime.fromisoformat(stated), "sheet") if stated else subject.clock


class _Join:
    def __init__(self, subjects: Sequence[Subject]) -> None:
        self.joined = Joined()
        self._subjects = subjects
        self._givers: dict[str, dict[int, tuple[tuple[int, ...], int]]] = defaultdict(dict)
        self._indexes: dict[str, NameIndex] = {}

    def apply(self, row: _Row, kind: int, find: Callable[[_Row], Mapping[int, int]]) -> None:
        """`find` gives the recordings that a row names, each with how closely it does."""
        named = find(row)
        has_range = "from" in row.cells or "until" in row.cells
        matched = [at for at in named if not has_range or self._is_within(at, row)]
        folders = tuple(folder.rstrip(os.sep) + os.sep for folder in row.sheet.folders)
        near = {at for at in matched if any(path.startswith(folders) for path in self._subjects[at].paths)}
        if kind == _BY_FILE and len(matched := sorted(near) or matched) > 1:
            one, other = (self._subjects[at].paths[0] for at in matched[:2])
            reason = f"{row.cells['file']} could be {one} or {other}. Write enough of its path to tell them apart."
            self.joined.remarks.append(row.remark(reason, is_ambiguity=True))
            return
        if not matched:
            self.joined.remarks.append(row.remark(self._miss(row, named), is_ambiguity=False))
        ranks = {at: (kind, named[at], at in near, row.age, has_range) for at in matched}
        for name, value in row.cells.items():
            if name not in _NOT_FIELDS and (name != "device" or kind != _BY_DEVICE):
                self._give(row, name, value, ranks)

    def by_file(self, row: _Row) -> dict[int, int]:
        file = row.cells["file"].replace("\\", "/")
        folder = row.cells.get("folder", "").replace("\\", "/")
        for ending in endings_of(posixpath.join(folder, file)):
            if found := self._files_called(ending):
                return dict.fromkeys(found, 0)
        return {}

    def by_folder(self, row: _Row) -> dict[int, int]:
        for ending in endings_of(row.cells["folder"].replace("\\", "/")):
            if found := self._folders.get(_folded_parts(ending)):
                return {at: depth for depth, inside in found for at in inside}
        return {}

    def by_device(self, row: _Row) -> dict[int, int]:
        return dict.fromkeys(self._devices.get(_device_key(row.cells.get("device", "")), ()), 0)

    def _give(self, row: _Row, name: str, value: str, ranks: Mapping[int, tuple[int, ...]]) -> None:
        values, givers, clash = self.joined.values[name], self._givers[name], None
        for at, rank in ranks.items():
            earlier_rank, earlier_row = givers.get(at, ((), 0))
            if rank > earlier_rank:
                values[at], givers[at] = value, (rank, row.cells["row"])
            elif rank == earlier_rank and values[at] != value:
                clash, values[at] = clash or (at, earlier_row), ""
        if clash:
            reason = (
                f"Row {clash[1]} gives {self._subjects[clash[0]].name} another {name}. "
                "Delete one of the two, or give them dates and times that do not overlap."
            )
            self.joined.remarks.append(row.remark(reason, is_ambiguity=True))

    def _is_within(self, at: int, row: _Row) -> bool:
        if (clock := self._clock(at)) is None:
            return False
        zone = self._given("timezone", at) or row.cells.get("timezone") or self._subjects[at].timezone
        start = local_start(clock, zone_named(zone) if zone else None).isoformat()[:19]
        return bool(row.cells.get("from", "") <= start < row.cells.get("until", "~"))

    def _clock(self, at: int) -> Clock | None:
        return clock_of(self._subjects[at], self._given("clock_time", at))

    def _given(self, name: str, at: int) -> str | None:
        return self.joined.values.get(name, {}).get(at)

    def _miss(self, row: _Row, named: Mapping[int, int]) -> str:
        key = next((key for key in ("file", "folder", "device") if key in row.cells), None)
        if key is None:
            return "The row names no file, folder or device."
        if not named:
            return f"No recording has the {key} {row.cells[key]}."
        cause = "lies within its dates" if any(map(self._clock, named)) else "has a clock time to set against its dates"
        return f"No recording of the {key} {row.cells[key]} {cause}."

    def _files_called(self, name: str) -> list[int]:
        """An index of all paths would take gigabytes, so each stem gets its own."""
        last = _folded_parts(name)[-1]
        stem = last if last in self._stems else posixpath.splitext(last)[0]
        paths = self._stems.get(stem, {})
        index = self._indexes.setdefault(stem, NameIndex(paths)) if len(paths) > 8 else NameIndex(paths)
        return sorted({at for path in index.find(name) for at in paths[path]})

    @cached_property
    def _stems(self) -> dict[str, dict[str, list[int]]]:
        stems: dict[str, dict[str, list[int]]] = defaultdict(dict)
        # A first path counts only where no file stands now: other audio may have taken it.
        for which in (0, 1):
            for at, subject in enumerate(self._subjects):
                for path in subject.paths[which : which + 1]:
                    name = _fold(path.rpartition(os.sep)[2])
                    stems[name.rpartition(".")[0] or name].setdefault(path, [at])
        return stems

    @cached_property
    def _folders(self) -> dict[tuple[str, ...], list[tuple[int, list[int]]]]:
        """For every run of folder names, how deep it ends and the recordings below it.

        The folder in which a recording first lay counts too, so that renaming it loses nothing, but for less.
        """
        inside = defaultdict(list)
        for at, subject in enumerate(self._subjects):
            for age, path in enumerate(subject.paths):
                inside[path.rpartition(os.sep)[0], age].append(at)
        runs = defaultdict(list)
        for (folder, age), rows in sorted(inside.items(), key=lambda item: -item[0][1]):
            parts = _folded_parts(folder)
            for stop in range(1, len(parts) + 1):
                for start in range(stop):
                    runs[parts[start:stop]].append((stop - age * _DEEPEST, rows))
        return runs

    @cached_property
    def _devices(self) -> dict[str, list[int]]:
        devices = defaultdict(list)
        for at, subject in enumerate(self._subjects):
            for key in {_device_key(name) for name in (subject.device, self._given("device", at)) if name}:
                devices[key].append(at)
        return devices


def _fold(text: str) -> str:
    return unicodedata.normalize("NFC", text.casefold())


def _folded_parts(path: str) -> tuple[str, ...]:
    return tuple(part for part in _fold(path).replace("\\", "/").split("/") if part not in ("", ".", "..")) or ("",)


def _device_key(device: str) -> str:
    """A spreadsheet drops the leading zeros of a serial number."""
    return _fold(device).lstrip("0") or device
