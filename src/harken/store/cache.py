"""Results that can be computed again, as files that may be deleted at any time."""

import hashlib
import json
import math
import os
import shutil
import threading
import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from harken.core.errors import InputError

LIMIT_VARIABLE, FOLDER_VARIABLE = "HARKEN_CACHE_GB", "HARKEN_CACHE_DIR"
_TRAILER_BYTES = 16
_PARTIAL = ".partial"
_UNLENT_SHARE = 0.02
"""Of what is asked for or of the limit: it stays free for small entries, such as how far a search has come."""

Data = bytes | bytearray | memoryview


def cache_key(*parts: object) -> str:
    """The name of a result that depends on `parts`, which JSON can hold. Text may be added to its end."""
    return hashlib.blake2b(json.dumps(parts).encode(), digest_size=16).hexdigest()


def limit_from_environment() -> int | None:
    """The user's size limit in bytes, if one is set."""
    text = os.environ.get(LIMIT_VARIABLE, "")
    if not text:
        return None
    with suppress(ValueError):
        if 0 <= float(text) < math.inf:
            return round(float(text) * 1e9)
    raise InputError(f"{LIMIT_VARIABLE} must be a number of gigabytes, such as 20 or 0.5, not {text!r}.")


@dataclass(frozen=True, slots=True)
class Shelf:
    """What workers get of a cache. Room was made for the keys up to `last_key`, so they need no stock and no lock."""

    folder: Path
    last_key: str

    def get(self, key: str) -> memoryview | None:
        return _read(self.folder, key)

    def put(self, key: str, data: Data) -> None:
        if key <= self.last_key:
            _write(self.folder, key, data)


class Loan(NamedTuple):
    shelf: Shelf
    lacking: list[str]
    """The keys that have no entry yet, sorted."""


class Cache:
    """Bytes by key, safe to use from several threads and commands. With no limit it takes half the free disk."""

    def __init__(self, folder: Path, limit_bytes: int | None = None) -> None:
        """`HARKEN_CACHE_DIR` overrides `folder`."""
        elsewhere = os.environ.get(FOLDER_VARIABLE)
        # A folder of its own, since whatever lies in the cache may be evicted.
        self.folder = (Path(elsewhere, "harken-cache").expanduser() if elsewhere else folder).absolute()
        self.limit_bytes = limit_bytes
        self._lock = threading.Lock()
        self._used: set[str] = set()
        self._room_bytes: int | None = None
        self._newest_first: list[tuple[float, int, str]] | None = None

    def get(self, key: str) -> memoryview | None:
        """The entry, read-only, or None if it is absent or was cut short."""
        if (entry := _read(self.folder, key)) is not None:
            self._used.add(key)
        return entry

    def put(self, key: str, data: Data) -> None:
        """Keep `data` if there is room. A full or unwritable disk only costs the time to compute it again."""
        size = memoryview(data).nbytes + _TRAILER_BYTES
        self._used.add(key)
        with self._lock:
            if (room := self._make_room(size)) < size:
                return
            self._room_bytes = room - size
        _write(self.folder, key, data)

    def lend(self, sizes: Mapping[str, int]) -> Loan:
        """Make room for those of these entries that are lacking, as far as the limit goes, for workers to fill."""
        self._used.update(sizes)
        held = {entry.name for entry in self._entries({key[:2] for key in sizes})}
        lacking = sorted(key for key in sizes if key not in held)
        wanted = sum(sizes[key] + _TRAILER_BYTES for key in lacking)
        last_key = max(sizes, default="")
        if lacking:
            with self._lock:
                spare = round(_UNLENT_SHARE * sum(sizes.values()))
                room = self._make_room(wanted + spare)
                spare = min(spare, round(_UNLENT_SHARE * (room + sum(sizes.values()) - wanted)))
                if wanted + spare > room:
                    last_key, wanted = _first_that_fit(lacking, sizes, room - max(spare, 0))
                self._room_bytes = room - wanted
        return Loan(Shelf(self.folder, last_key), lacking)

    def _make_room(self, size: int) -> int:
        """Delete the oldest entries that this command does not use until `size` fits, and return the room.

        Were those in use evicted too, an archive larger than the limit would push out each entry before its next use.
        """
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            room = self._take_stock() if self._room_bytes is None else self._room_bytes
        except OSError:
            return 0
        if room < size and self._newest_first is None:
            spare = ((max(one.st_atime, one.st_mtime), one.st_size, key) for key, one in self._statuses(self._used))
            self._newest_first = sorted(spare, reverse=True)
        while room < size and self._newest_first:
            _, old_size, key = self._newest_first.pop()
            if key not in self._used:
                with suppress(OSError):
                    _path(self.folder, key).unlink(missing_ok=True)
                    room += old_size
        self._room_bytes = room
        return room

    def _take_stock(self) -> int:
        """The room left. Only the first write pays for this, and it clears away what killed commands half wrote."""
        held = 0
        for name, status in self._statuses(set()):
            if name.endswith(_PARTIAL):
                with suppress(OSError):  # If its writer lives, that loses one entry and goes on.
                    _path(self.folder, name).unlink()
            else:
                held += status.st_size
        if self.limit_bytes is not None:
            return self.limit_bytes - held
        return (shutil.disk_usage(self.folder).free + held) // 2 - held

    def _statuses(self, but: set[str]) -> Iterator[tuple[str, os.stat_result]]:
        for entry in self._entries(path.name for path in self.folder.glob("??")):
            if entry.name not in but:
                with suppress(OSError):  # Another command may have evicted it.
                    yield entry.name, entry.stat()

    def _entries(self, subfolders: Iterable[str]) -> Iterator[os.DirEntry[str]]:
        for name in subfolders:
            with suppress(OSError), os.scandir(self.folder / name) as entries:
                yield from entries


def _first_that_fit(keys: Iterable[str], sizes: Mapping[str, int], room_bytes: int) -> tuple[str, int]:
    """The last of the keys that fit, and their bytes."""
    last_key, total = "", 0
    for key in keys:
        if total + sizes[key] + _TRAILER_BYTES > room_bytes:
            break
        last_key, total = key, total + sizes[key] + _TRAILER_BYTES
    return last_key, total


def _path(folder: Path, key: str) -> Path:
    return folder.joinpath(key[:2], key)


def _read(folder: Path, key: str) -> memoryview | None:
    try:
        with _path(folder, key).open("rb", buffering=0) as file:
            entry = file.readall()
    except OSError:
        return None
    return memoryview(entry)[:-_TRAILER_BYTES] if entry.endswith(_trailer(len(entry) - _TRAILER_BYTES)) else None


def _write(folder: Path, key: str, data: Data) -> None:
    partial = _path(folder, f"{key[:2]}{uuid.uuid4().hex}{_PARTIAL}")
    try:
        partial.parent.mkdir(exist_ok=True)  # Not `folder` too: a worker that cannot see it must not make its own.
        with partial.open("wb") as file:
            file.write(data)
            file.write(_trailer(memoryview(data).nbytes))
        partial.replace(_path(folder, key))
    except OSError:
        with suppress(OSError):
            partial.unlink()


def _trailer(payload_bytes: int) -> bytes:
    """Ends each entry. Coming last, it is lost with any cut and leaves the payload aligned for NumPy."""
    return b"harken\r\n" + payload_bytes.to_bytes(8, "little", signed=True)
