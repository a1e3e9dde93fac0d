"""Which recording a table means by a cell of its `file` column."""

import os
import posixpath
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property, lru_cache
from pathlib import Path, PureWindowsPath

from harken.audio.walk import is_audio_name
from harken.core.errors import InputError
from harken.core.recordings import Header, Recording
from harken.formats.names import NameIndex, endings_of
from harken.formats.sources import stem
from harken.store.collection import Collection
from harken.store.recordings import NO_AUDIO_RATE_HZ, added_locations, recording_without_audio
from harken.workflows.ingest import Gathered, canonical_path
from harken.workflows.registry import is_unchanged, register_files


class UnknownFileError(InputError):
    """No recording has that name."""


class References:
    """Finds files under AUDIO, beside the table, or by the ending of their path. No guess is made between two."""

    def __init__(self, collection: Collection, gathered: Gathered, source: Path | None) -> None:
        """`source` is the table that was read, or the folder of tables."""
        self._collection = collection
        self._gathered = gathered
        self._folder = None if source is not None and source.is_dir() else Path(source or "").parent.resolve()
        self._paths = set(gathered.paths.values())
        self._endings = NameIndex(self._paths)
        self._listings: dict[Path, NameIndex] = {}
        self._stale: dict[int, str] = {}

    def recording(self, file: str, *, table: str, is_stem: bool = False) -> Recording:
        """The recording that `file` means in a table."""
        folder = self._folder or Path(table).parent.resolve()
        # A table that is named after its recording, as BirdNET's are, gives a path from wherever that tool was run.
        is_foreign = is_stem or ("/" in file and _stem_of(table) == posixpath.splitext(posixpath.basename(file))[0])
        for ending in endings_of(file, is_foreign=is_foreign):
            if paths := self._candidates(ending, folder):
                recording = self._the_one(file, paths)
                if ending != file and not is_stem:
                    self._check_stale(file, recording)
                return recording
        if is_stem:
            raise UnknownFileError(
                f"The table names no file, and no recording is called {file}. "
                "Name the table after its recording, or add a file column."
            )
        like = (
            f", like {min(self._gathered.held.values())[0]}" if self._gathered.folders and self._gathered.held else ""
        )
        raise UnknownFileError(
            f"{file} is not among the recordings, beside the table or in the collection. "
            f"Write it relative to the audio folder{like}."
        )

    def without_audio(self, files: Sequence[str]) -> list[Recording]:
        """Recordings that are known by their names alone."""
        header = Header(NO_AUDIO_RATE_HZ, n_samples=0, n_channels=0)
        with self._collection.writing() as db:
            return [Recording(recording_without_audio(db, file), file, Path(file), "", header) for file in files]

    def _candidates(self, file: str, folder: Path) -> list[str]:
        named = [self._gathered.paths[file]] if file in self._gathered.paths else []
        in_audio = named + [path for root in self._gathered.folders for path in self._at(root / file)]
        beside = self._at(folder / file) or ([] if in_audio else self._near(folder / file))
        if beside and set(beside) <= set(in_audio):  # The table lies in one of several AUDIO folders.
            return beside
        found = in_audio + beside or self._endings.find(file) or self._stored.find(file)
        return [path for path in dict.fromkeys(found) if path in self._paths or _is_file(path)]

    def _at(self, path: Path) -> list[str]:
        if str(path) in self._paths:
            return [str(path)]
        return [str(canonical_path(path))] if _is_file(path) else []

    def _near(self, path: Path) -> list[str]:
        """Files in the same folder whose name differs only by its extension, case or Unicode form."""
        if path.parent not in self._listings:
            names: list[str] = []
            with suppress(OSError, ValueError):
                names = [entry.name for entry in path.parent.iterdir() if is_audio_name(entry)]
            self._listings[path.parent] = NameIndex(names)
        return [found for name in self._listings[path.parent].find(path.name) for found in self._at(path.parent / name)]

    @cached_property
    def _stored(self) -> NameIndex:
        with self._collection.reading() as db:
            return NameIndex(location.path for location in added_locations(db))

    def _the_one(self, file: str, paths: Sequence[str]) -> Recording:
        known = {path: at for path in paths if (at := self._gathered.locations.get(path))}
        # A card that is not plugged in still has its recordings.
        locations = {path: at for path, at in known.items() if is_unchanged(at) or not _is_file(path)}
        if unknown := [path for path in paths if path not in locations]:
            locations |= register_files(self._collection, dict.fromkeys(unknown))
        # Copies of one recording are no ambiguity.
        distinct = {found.recording_id or path: found for path, found in sorted(locations.items())}
        location, *others = distinct.values()
        if others:
            raise InputError(
                f"{file} could be {location.path} or {others[0].path}. Write enough of its path to tell them apart."
            )
        if location.recording_id is None:
            raise InputError(f"{file} cannot be used. {location.problem}")
        return self._gathered.recording_at(location)

    def _check_stale(self, file: str, recording: Recording) -> None:
        """D:/north/1.wav and D:/south/1.wav are two recordings, even if only one 1.wav is at hand."""
        earlier = self._stale.setdefault(recording.id, file)
        if PureWindowsPath(earlier).parent.name.casefold() != PureWindowsPath(file).parent.name.casefold():
            raise InputError(
                f"{file} and {earlier} would both be {recording.name}. Name the folder that holds both as the audio."
            )


@lru_cache(1)
def _stem_of(table: str) -> str:
    return stem(Path(table).name)


def _is_file(path: Path | str) -> bool:
    return os.path.isfile(path)  # noqa: PTH113 (Path.is_file raises for a cell that cannot be a name)
