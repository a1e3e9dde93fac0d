"""The identity of a file's bytes."""

import hashlib
from io import FileIO
from pathlib import Path

from harken.audio.source import file_version, open_file, read_at, unreadable

_BLOCKS = 16
_BLOCK_BYTES = 4096


def sample_hash(file: FileIO) -> str:
    """A hash of the size and of evenly spaced blocks, the first and last among them; of everything in a small file."""
    size, _ = file_version(file)
    digest = hashlib.sha256(size.to_bytes(8, "little"))
    if size <= _BLOCKS * _BLOCK_BYTES:
        digest.update(read_at(file, 0, size))
    else:
        for block in range(_BLOCKS):
            digest.update(read_at(file, (size - _BLOCK_BYTES) * block // (_BLOCKS - 1), _BLOCK_BYTES))
    return digest.hexdigest()[:32]


def full_hash(path: Path) -> str:
    """The SHA-256 of the whole file, to confirm that equal fingerprints mean equal bytes."""
    try:
        with open_file(path) as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise unreadable(error) from error
