"""The identity of a file's bytes."""

import hashlib
from pathlib import Path

from harken.audio.source import file_version, open_file, read_at, unreadable

_BLOCKS = 16
_BLOCK_BYTES = 8192


def fingerprint(path: Path) -> str:
    """A hash of the size and of evenly spaced blocks, the first and last among them; of everything in a small file."""
    try:
        with open_file(path) as file:
            size, _ = file_version(file)
            digest = hashlib.sha256(size.to_bytes(8, "little"))
            last = max(size - _BLOCK_BYTES, 0)
            for offset in sorted({last * block // (_BLOCKS - 1) for block in range(_BLOCKS)}):
                digest.update(read_at(file, offset, _BLOCK_BYTES))
    except OSError as error:
        raise unreadable(error) from error
    return digest.hexdigest()[:32]


def full_hash(path: Path) -> str:
    """The SHA-256 of the whole file, to confirm that equal fingerprints mean equal bytes."""
    try:
        with open_file(path) as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise unreadable(error) from error
