"""Results that can be computed again, as files that may be deleted at any time."""

import hashlib
import json
import math
import os
import shutil
import threading
import uuid
from contextlib import suppress
from pathlib import Path

from harken.core.errors import InputError

LIMIT_VARIABLE = "HARKEN_CACHE_GB"
_TRAILER_BYTES = 16


def cache_key(
    fingerprint: str, *, channel: int, expansion: float, settings: object, version: int | str, piece: int = 0
) -> str:
    """The name of one result. `settings` is anything that JSON can hold; `version` is the algorithm's."""
    parts = [fingerprint, int(channel), float(expansion), settings, version, int(piece)]
    return hashlib.blake2b(json.dumps(parts, sort_keys=True).encode(), digest_size=16).hexdigest()


def limit_from_environment() -> int | None:
    """The user's size limit in bytes, if one is set."""
    text = os.environ.get(LIMIT_VARIABLE, "")
    if not text:
        return None
    with suppress(ValueError):
        if 0 <= float(text) < math.inf:
            return round(float(text) * 1e9)
    raise InputError(f"{LIMIT_VARIABLE} must be a number of gigabytes, such as 20 or 0.5, not {text!r}.")


class Cache:
    """Bytes by key, safe to use from several threads and processes. With no limit it takes half the free disk."""

    def __init__(self, folder: Path, limit_bytes: int | None = None) -> None:
        self.folder = folder
        self.limit_bytes = limit_bytes
        self._lock = threading.Lock()
        self._used: set[str] = set()
        self._room_bytes: int | None = None
        self._newest_first: list[tuple[float, int, str]] = []

    def __reduce__(self) -> tuple[type["Cache"], tuple[Path, int | None]]:
        return Cache, (self.folder, self.limit_bytes)

    def get(self, key: str) -> memoryview | None:
        """The entry, read-only, or None if it is absent or was cut short."""
        try:
            with self._path(key).open("rb", buffering=0) as file:
                entry = file.readall()
        except OSError:
            return None
        if not entry.endswith(_trailer(len(entry) - _TRAILER_BYTES)):
            return None
        self._used.add(key)
        return memoryview(entry)[:-_TRAILER_BYTES]

    def put(self, key: str, data: bytes | bytearray | memoryview) -> None:
        """Keep `data` if there is room. A full or unwritable disk only costs the time to compute it again."""
        size = memoryview(data).nbytes
        path = self._path(key)
        partial = path.with_name(f"{uuid.uuid4().hex}.partial")
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            if self._reserve(key, size + _TRAILER_BYTES):
                with partial.open("wb") as file:
                    file.write(data)
                    file.write(_trailer(size))
                partial.replace(path)
        except OSError:
            with suppress(OSError):
                partial.unlink()

    def _path(self, key: str) -> Path:
        return self.folder.joinpath(key[:2], key)

    def _reserve(self, key: str, size: int) -> bool:
        """Make room by deleting the oldest entries that this command has not used.

        Were those in use evicted too, an archive larger than the limit would push out each entry before its next use.
        """
        with self._lock:
            room = self._take_stock() if self._room_bytes is None else self._room_bytes
            while room < size and self._newest_first:
                _, old_size, old_path = self._newest_first.pop()
                if Path(old_path).name not in self._used:
                    with suppress(OSError):
                        Path(old_path).unlink(missing_ok=True)
                        room += old_size
            fits = size <= room
            self._room_bytes = room - size if fits else room
            self._used.add(key)
            return fits

    def _take_stock(self) -> int:
        """List the entries and return the room left. Only the first write pays for this."""
        for path in self.folder.glob("*/*"):
            with suppress(OSError):  # Another command may have evicted it.
                status = path.stat()
                self._newest_first.append((max(status.st_atime, status.st_mtime), status.st_size, str(path)))
        self._newest_first.sort(reverse=True)
        held = sum(size for _, size, _ in self._newest_first)
        if self.limit_bytes is not None:
            return self.limit_bytes - held
        return (shutil.disk_usage(self.folder).free + held) // 2 - held


def _trailer(payload_bytes: int) -> bytes:
    """Ends each entry. Coming last, it is lost with any cut and leaves the payload aligned for NumPy."""
    return b"harken\r\n" + payload_bytes.to_bytes(8, "little", signed=True)
