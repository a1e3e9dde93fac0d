"""Turn AUDIO, or the whole collection, into named recordings, with every other file accounted for."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from pathlib import Path

from harken.audio.walk import find_audio_files
from harken.core.errors import InputError, Problem
from harken.core.output import PathName
from harken.core.recordings import Recording
from harken.core.words import printable
from harken.jobs.runner import Pool
from harken.store import recordings as store
from harken.store.collection import Collection
from harken.store.metadata import added_folders, inherit_timezones, save_folder
from harken.store.recordings import Location
from harken.store.removals import restore_locations

COLLECTION_VARIABLE = "HARKEN_COLLECTION"
DEFAULT_COLLECTION = "harken-collection"
_REASONS_SHOWN = 5


@dataclass(frozen=True)
class Gathered:
    """The recordings to work on, and the files that were passed over or are flawed."""

    held: dict[int, tuple[str, Location]]
    """By id, each recording's name and the file that stands for it."""
    problems: list[Problem]
    folders: list[Path]
    """The AUDIO folders, resolved."""
    paths: dict[str, str]
    """The absolute path of every file by its name, duplicates and unreadable files included."""
    locations: Mapping[str, Location]
    """By path."""

    @cached_property
    def recordings(self) -> list[Recording]:
        """Sorted by name."""
        return [_recording(location, name) for name, location in sorted(self.held.values())]

    @cached_property
    def by_id(self) -> dict[int, Recording]:
        return {recording.id: recording for recording in self.recordings}

    def recording(self, recording_id: int) -> Recording:
        name, location = self.held[recording_id]
        return _recording(location, name)

    def recording_at(self, location: Location) -> Recording:
        """The gathered recording that a readable file holds; else one that is not searched, under an unused name."""
        if location.recording_id in self.held:
            return self.recording(location.recording_id)
        name = printable(Path(location.path).name)
        return _recording(location, printable(location.path) if name in self.paths else name)


def open_collection(path: PathName | None = None) -> Collection:
    """Open or create the collection at `path`, else at HARKEN_COLLECTION, else at ./harken-collection."""
    return Collection(collection_folder(path))


def collection_folder(path: PathName | None) -> Path:
    return Path(path or os.environ.get(COLLECTION_VARIABLE) or DEFAULT_COLLECTION).expanduser()


def gather_recordings(collection: Collection, audio: Sequence[Path], pool: Pool | None = None) -> Gathered:
    """The recordings that can be read now: those in `audio`, which is added; with none, the whole collection's."""
    if audio:
        gathered = scan(collection, audio, pool)
    else:
        with collection.reading() as db:
            stored = [location for location in store.added_locations(db) if location.removal_id is None]
        gone = _gone(stored)
        names = {location.path: location.name or "" for location in stored if location.path not in gone}
        locations = _register(collection, names, pool)
        gathered = _account(names, locations, gone=[location for location in stored if location.path in gone])
    if not gathered.held:
        raise nothing_readable(collection, audio, gathered.problems)
    return gathered


def scan(collection: Collection, audio: Sequence[Path], pool: Pool | None, *, restores: bool = True) -> Gathered:
    """Add files and folders. One of them that is removed as a whole is brought back, if it `restores`."""
    roots = [canonical_path(path) for path in audio]
    walked = [walk_names(root) for root in roots]
    names = {path: name for found in reversed(walked) for path, name in found.items()}  # The first root names a file.
    locations = _register(collection, names, pool)
    folders = [root for root in roots if root.is_dir()]
    restored = [path for found in walked if restores and all(locations[p].removal_id for p in found) for path in found]
    with collection.writing() as db:
        restore_locations(db, restored)
        for folder in folders:
            save_folder(db, str(folder))
        inherit_timezones(db)
    with collection.reading() as db:
        absent = [path for folder in folders for path in store.added_paths_under(db, str(folder)) if path not in names]
        locations |= store.locations_at(db, restored)
        unseen = [location for location in store.locations_at(db, absent).values() if location.removal_id is None]
    gone = _gone(unseen)
    return _account(names, locations, gone=[location for location in unseen if location.path in gone], folders=folders)


def rescan(collection: Collection, pool: Pool) -> None:
    """Look again at every folder and file that was added and is still there."""
    with collection.reading() as db:
        folders = [Path(folder) for folder in added_folders(db) if os.path.isdir(folder)]  # noqa: PTH112 (never raises)
        stored = store.added_locations(db)
    outermost = [folder for folder in folders if not any(parent in folders for parent in folder.parents)]
    seen = scan(collection, outermost, pool, restores=False).locations
    others = [location for location in stored if location.path not in seen and location.removal_id is None]
    gone = _gone(others)
    _register(collection, {location.path: location.name for location in others if location.path not in gone}, pool)


def take_stock(collection: Collection) -> Gathered:
    """The whole collection as stored, with the recordings whose audio is not at hand. No file is opened."""
    with collection.reading() as db:
        stored = [location for location in store.added_locations(db) if location.removal_id is None]
        strays = [location for location in store.stray_recordings(db) if location.removal_id is None]
    gone = _gone(stored)
    names = {location.path: location.name or "" for location in stored if location.path not in gone}
    missing = [location for location in stored if location.path in gone] if gone else []
    return _account(names, {location.path: location for location in stored}, gone=[*missing, *strays], keeps_gone=True)


def canonical_path(path: Path) -> Path:
    """One spelling for the many ways to a place. A link to a file keeps its own name."""
    return path.resolve() if path.is_dir() else path.parent.resolve() / path.name


def walk_names(root: Path) -> dict[str, str]:
    """The name of each audio file at or under a canonical path, by its own path."""
    skipped = len(str(root).rstrip(os.sep)) + 1
    return {path: printable(path[skipped:].replace(os.sep, "/") or root.name) for path in find_audio_files(root)}


def nothing_readable(collection: Collection, audio: Sequence[Path], problems: Sequence[Problem]) -> InputError:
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


def _register(collection: Collection, names: Mapping[str, str | None], pool: Pool | None) -> dict[str, Location]:
    from harken.workflows.registry import register_files  # It loads the decoders, which `status` does not need.

    return register_files(collection, names, pool)


def _recording(location: Location, name: str) -> Recording:
    assert location.recording_id is not None
    return Recording(location.recording_id, name, Path(location.path), location.content_key or "", location.header)


def _gone(locations: Iterable[Location]) -> set[str]:
    """The paths that lead nowhere now. Listing a folder is far quicker than asking after each of its files."""
    names = defaultdict(list)
    for location in locations:
        folder, _, name = location.path.rpartition(os.sep)
        names[folder + os.sep].append(name)
    gone = set()
    for folder, expected in names.items():
        listed: list[str] = []
        with suppress(OSError):
            listed = os.listdir(folder)  # noqa: PTH208 (a Path for each entry would take longer than the listing)
        # On some disks a name stays valid in another case or Unicode form.
        gone |= {folder + name for name in set(expected).difference(listed) if not os.path.lexists(folder + name)}
    return gone


def _account(
    names: Mapping[str, str],
    locations: Mapping[str, Location],
    *,
    gone: Sequence[Location],
    folders: Sequence[Path] = (),
    keeps_gone: bool = False,
) -> Gathered:
    kept = [location for location in gone if keeps_gone and not location.is_stray]
    shown = _distinct({location.path: location.name or "" for location in kept} | dict(names))
    held, problems = _sort_out({path: shown[path] for path in names} if kept else shown, locations)
    paths, strays = {name: path for path, name in shown.items()}, set[str]()
    # The copy that stood for a recording still does when all have gone.
    for location in sorted(gone, key=lambda at: (True,) if at.is_stray else (False, len(at.name or ""), at.name or "")):
        if location.recording_id is not None and location.recording_id not in held:
            name = shown.get(location.path, location.name or "")
            if location.is_stray:
                numbered = (f"{location.name} ({number})" if number > 1 else location.name or "" for number in count(1))
                strays.add(name := next(name for name in numbered if name not in paths and name not in strays))
            problems.append(Problem(name, _absence(location)))
            if keeps_gone:
                held[location.recording_id] = name, location
    return Gathered(held, sorted(problems, key=lambda problem: problem.file), list(folders), paths, locations)


def _absence(location: Location) -> str:
    if location.content_key is None:
        return "No audio was found for it, so it has only events. Add the audio, then its table again."
    return f"The recording is no longer in {printable(str(Path(location.path).parent))}."


def _distinct(names: dict[str, str]) -> dict[str, str]:
    """Lengthen the names that several files share by their parent folders, until no two are the same."""
    while len(counts := Counter(names.values())) < len(names):
        longer = {path: _lengthened(path, name) for path, name in names.items() if counts[name] > 1}
        if longer.items() <= names.items():
            raise InputError(f"Two files are both called {next(iter(longer.values()))}. Rename one of them.")
        names |= longer
    return names


def _lengthened(path: str, name: str) -> str:
    return printable("/".join(path.split(os.sep)[-name.count("/") - 2 :]))  # noqa: PTH206 (speed)


def _sort_out(
    names: Mapping[str, str], locations: Mapping[str, Location]
) -> tuple[dict[int, tuple[str, Location]], list[Problem]]:
    held: dict[int, tuple[str, Location]] = {}
    problems, copies = [], []
    for path, name in names.items():
        location = locations[path]
        if location.removal_id is not None:
            problems.append(Problem(name, "The file was removed from the collection. Add it by name to bring it back."))
        elif location.recording_id is None:
            problems.append(Problem(name, location.problem or ""))
        elif (other := held.get(location.recording_id)) is None:
            held[location.recording_id] = name, location
        else:
            # Of several copies, the shortest name stands for the recording: "a.wav" rather than "a copy.wav".
            held[location.recording_id], (copy, _) = sorted([other, (name, location)], key=lambda x: (len(x[0]), x[0]))
            copies.append((copy, location.recording_id))
    problems += [
        Problem(name, f"The file is a duplicate of {held[recording_id][0]}, which is used in its place.")
        for name, recording_id in copies
    ]
    return held, problems + [Problem(name, location.flaw) for name, location in held.values() if location.flaw]
