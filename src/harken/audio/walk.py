"""The one file walker."""

import errno
import os
from collections import deque
from collections.abc import Iterator
from pathlib import Path

from harken.core.errors import InputError

_SUFFIXES = frozenset(
    {".wav", ".wave", ".wavex", ".bwf", ".rf64", ".w64", ".aif", ".aiff", ".aifc", ".caf", ".sph", ".nist", ".au"}
    | {".flac", ".mp3", ".ogg", ".oga", ".opus", ".m4a", ".m4b", ".aac"}
    | {".mp4", ".m4v", ".mov", ".3gp"}
)
_SYSTEM_FOLDERS = frozenset({"__MACOSX", "$RECYCLE.BIN", "System Volume Information", "lost+found"})
_COLLECTION_MARK = "harken.sqlite"
CLIPS_MARK = ".harken-clips"
"""Exported clips repeat the recordings, so a folder of them is read only if it is named."""


def is_audio_name(path: Path | str) -> bool:
    """Whether the name is that of an audio or video file, and not of a hidden one such as `._x.wav`."""
    name = path.name if isinstance(path, Path) else path
    return not name.startswith(".") and name[name.rfind(".") :].lower() in _SUFFIXES


def find_audio_files(root: Path) -> list[str]:
    """The file named, or the audio under the folder named, sorted. Text, since a Path costs more than listing a file.

    A subfolder that cannot be opened and a broken link are listed too, so that reading them gives the reason.
    """
    try:
        root.stat()
    except (FileNotFoundError, NotADirectoryError) as error:
        raise InputError(f"{root} does not exist.") from error
    except OSError as error:
        raise InputError(f"{root} cannot be opened: {error.strerror}.") from error
    return sorted(_walk(root)) if root.is_dir() else [str(root)]


def _walk(root: Path) -> Iterator[str]:
    pending = deque([root])
    seen: set[Path] = set()
    while pending:
        folder = pending.popleft()
        real = folder.resolve()
        if real in seen:
            continue
        seen.add(real)
        try:
            entries = _visible_entries(folder, is_root=folder is root)
        except OSError:
            yield str(folder)
            continue
        for entry in entries:
            kind = _kind(entry)
            if kind == "file" and is_audio_name(entry.name):
                yield entry.path
            elif kind == "folder" and not entry.is_symlink():
                pending.appendleft(Path(entry))
            elif kind == "folder" and not real.is_relative_to(Path(entry).resolve()):
                # Links wait their turn, so that a folder reached both ways keeps its own name.
                pending.append(Path(entry))


def _visible_entries(folder: Path, *, is_root: bool) -> list[os.DirEntry[str]]:
    with os.scandir(folder) as listing:
        entries = {entry.name: entry for entry in listing}
    if (_COLLECTION_MARK in entries or CLIPS_MARK in entries) and not is_root:
        return []
    return [entries[name] for name in sorted(entries) if not name.startswith(".") and name not in _SYSTEM_FOLDERS]


def _kind(entry: os.DirEntry[str]) -> str:
    try:
        return "folder" if entry.is_dir() else "file"
    except OSError as error:
        return "loop" if error.errno == errno.ELOOP else "file"
