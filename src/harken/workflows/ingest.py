"""The first step of every verb: open the collection, and turn AUDIO into named recordings."""

import os
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from harken.audio.walk import find_audio_files
from harken.core.errors import InputError, Problem
from harken.core.recordings import Recording
from harken.jobs.runner import Progress
from harken.store.collection import Collection
from harken.store.recordings import Audio, Location, added_locations
from harken.workflows.registry import printable, register_files

COLLECTION_VARIABLE = "HARKEN_COLLECTION"
DEFAULT_COLLECTION = "harken-collection"
_REASONS_SHOWN = 5


@dataclass(frozen=True)
class Gathered:
    """The recordings to work on, sorted by name, and the files that were passed over or are flawed."""

    recordings: list[Recording]
    problems: list[Problem]
    folders: list[Path]
    """The AUDIO folders, resolved."""
    paths: dict[str, str]
    """The absolute path of every file by its name, duplicates and unreadable files included."""

    @cached_property
    def by_id(self) -> dict[int, Recording]:
        return {recording.id: recording for recording in self.recordings}

    def recording_at(self, location: Location) -> Recording:
        """The gathered recording that a readable file holds; else one that is not searched, under an unused name."""
        assert location.audio is not None
        name = printable(Path(location.path).name)
        name = printable(location.path) if name in self.paths else name
        return self.by_id.get(location.audio.id) or _recording(location.audio, name=name, path=location.path)


def open_collection(path: Path | str | None = None) -> Collection:
    """Open or create the collection at `path`, else at HARKEN_COLLECTION, else at ./harken-collection."""
    return Collection(Path(path or os.environ.get(COLLECTION_VARIABLE) or DEFAULT_COLLECTION).expanduser())


def gather_recordings(
    collection: Collection, audio: Sequence[Path], *, workers: int | None = None, progress: Progress | None = None
) -> Gathered:
    """Add the files and folders in `audio` to the collection and return them; with none, the whole collection."""
    roots = [canonical_path(path) for path in audio]
    names, gone = (walk_names(roots), []) if roots else _stored_names(collection)
    locations = register_files(collection, names, workers=workers, progress=progress)
    names = _distinct(names)
    recordings, problems = _sort_out(names, locations)
    problems += _still_missing(gone, recordings)
    problems.sort(key=lambda problem: problem.file)
    if not recordings:
        raise _nothing_readable(collection, audio, problems)
    folders = [root for root in roots if root.is_dir()]
    return Gathered(recordings, problems, folders, {name: path for path, name in names.items()})


def canonical_path(path: Path) -> Path:
    """One spelling for the many ways to a place. A link to a file keeps its own name."""
    return path.resolve() if path.is_dir() else path.parent.resolve() / path.name


def walk_names(roots: Sequence[Path]) -> dict[str, str]:
    """The name of each audio file by its path. Under several roots, the first names it."""
    names: dict[str, str] = {}
    for root in roots:
        for file in find_audio_files([root]):
            name = "/".join(file.parts[len(root.parts) :]) or file.name
            names.setdefault(str(file), printable(name))
    return names


def _recording(audio: Audio, *, name: str, path: str) -> Recording:
    return Recording(audio.id, name, Path(path), audio.content_key, audio.header)


def _stored_names(collection: Collection) -> tuple[dict[str, str], list[Location]]:
    """The collection's files that are still there, and those that are not."""
    with collection.reading() as db:
        locations = added_locations(db)
    names = {location.path: location.name or "" for location in locations if _exists(location.path)}
    return names, [location for location in locations if location.path not in names]


def _exists(path: str) -> bool:
    return os.path.exists(path)  # noqa: PTH110 (Path.exists raises for a folder that cannot be entered)


def _distinct(names: Mapping[str, str]) -> dict[str, str]:
    """Lengthen the names that several files share by their parent folders, until no two are the same."""
    names = dict(names)
    while len(counts := Counter(names.values())) < len(names):
        longer = {path: _lengthened(path, name) for path, name in names.items() if counts[name] > 1}
        if longer.items() <= names.items():
            raise InputError(f"Two files are both called {next(iter(longer.values()))}. Rename one of them.")
        names |= longer
    return names


def _lengthened(path: str, name: str) -> str:
    return printable(Path(*Path(path).parts[-name.count("/") - 2 :]).as_posix())


def _sort_out(names: Mapping[str, str], locations: Mapping[str, Location]) -> tuple[list[Recording], list[Problem]]:
    recordings: dict[int, Recording] = {}
    problems = []
    # Of several copies, the shortest name stands for the recording: "a.wav" rather than "a copy.wav".
    for path, name in sorted(names.items(), key=lambda item: (len(item[1]), item[1])):
        location = locations[path]
        if location.audio is None:
            problems.append(Problem(name, location.problem or ""))
        elif original := recordings.get(location.audio.id):
            problems.append(Problem(name, f"The file is a duplicate of {original.name}, which is used in its place."))
        else:
            recordings[location.audio.id] = _recording(location.audio, name=name, path=path)
            if location.audio.header.flaw:
                problems.append(Problem(name, location.audio.header.flaw))
    return sorted(recordings.values(), key=lambda recording: recording.name), problems


def _still_missing(gone: Sequence[Location], recordings: Sequence[Recording]) -> list[Problem]:
    present = {recording.id for recording in recordings}
    return [
        Problem(location.name or "", f"The file is no longer in {printable(str(Path(location.path).parent))}.")
        for location in gone
        if location.audio and location.audio.id not in present
    ]


def _nothing_readable(collection: Collection, audio: Sequence[Path], problems: Sequence[Problem]) -> InputError:
    where = ", ".join(map(str, audio)) or f"the collection {collection.folder}"
    if not problems:
        return InputError(f"There are no audio files in {where}. Name the recordings, or a folder that holds them.")
    files = defaultdict(list)
    for problem in problems:
        files[problem.reason].append(problem.file)
    lines = [
        f"  {names[0]}{f' and {len(names) - 1:,} more' if len(names) > 1 else ''}: {reason}"
        for reason, names in sorted(files.items(), key=lambda item: -len(item[1]))[:_REASONS_SHOWN]
    ]
    return InputError("\n".join([f"No audio could be read in {where}:", *lines]))
