"""Taking recordings, sets and sheets out of a collection, and bringing them back. No file and no label is deleted."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from harken.core.errors import InputError
from harken.core.output import PathName
from harken.core.words import printable, some
from harken.store import removals
from harken.store.metadata import sheet_sources
from harken.store.recordings import Location, added_locations
from harken.store.tallies import sets_called
from harken.workflows.ingest import canonical_path
from harken.workflows.registry import is_unchanged
from harken.workflows.workspace import Audio, Workspace, listed, open_workspace


@dataclass(frozen=True, slots=True)
class Removed:
    """How many of each were taken out, or brought back if `is_undone`."""

    files: int
    sets: int
    sheets: int
    is_undone: bool


def remove(
    audio: Audio = (),
    *,
    where: str | Sequence[str] | None = None,
    set: str | Sequence[str] | None = None,
    metadata: PathName | Sequence[PathName] | None = None,
    undo: bool = False,
    collection: PathName | None = None,
) -> Removed:
    """Remove the recordings in `audio` that lie wholly within the filter, or sets, or sheets; or `undo` that.

    `audio` need not exist any more.
    """
    roots, names, sheets = [Path(path) for path in listed(audio)], listed(set), listed(metadata)
    if undo == bool(roots or where or names or sheets):
        raise InputError("Name what to remove (AUDIO, --where, --set or --metadata), or give --undo alone.")
    if names and (roots or where):
        raise InputError("A set is removed whole, and recordings with all their events. Remove one kind at a time.")
    with open_workspace((), purpose="look", where=where, collection=collection) as workspace:
        files = _files(workspace, roots) if roots or where else []
        with workspace.collection.writing() as db:
            if undo:
                done = removals.undo_removal(db)
            else:
                done = removals.remove(
                    db,
                    paths=[file.path for file in files if not file.is_stray],
                    recording_ids=[file.recording_id or 0 for file in files if file.is_stray],
                    set_ids=[one.id for one in sets_called(db, names)],
                    sheets=[_sheet(Path(sheet), sheet_sources(db)) for sheet in sheets],
                )
    if done is None:
        raise InputError("There is no removal to undo.")
    return Removed(done.locations + done.recordings, done.sets, done.sheets, is_undone=undo)


def _files(workspace: Workspace, roots: Sequence[Path]) -> list[Location]:
    with workspace.collection.reading() as db:
        every = [location for location in added_locations(db) if location.removal_id is None]
    every += [location for _, location in workspace.gathered.held.values() if location.is_stray]
    files = _named(every, roots, workspace.gathered.paths) if roots else every
    if workspace.conditions:
        wanted = _within_filter(workspace)
        if not (files := [file for file in files if file.recording_id in wanted]):
            raise InputError(f"No recording lies wholly within {' and '.join(map(str, workspace.conditions))}.")
    # A copy that has gone would otherwise keep its recording in the collection.
    ids, paths = {file.recording_id for file in files} - {None}, {file.path for file in files}
    others = [file for file in every if file.recording_id in ids and file.path not in paths]
    kept = {file.recording_id for file in others if is_unchanged(file)}
    return files + [file for file in others if file.recording_id not in kept]


def _named(every: Sequence[Location], roots: Sequence[Path], paths: dict[str, str]) -> list[Location]:
    """A root is a path, or a name as results show it."""
    by_path: dict[str, list[Location]] = {}
    for file in every:
        by_path.setdefault(file.path, []).append(file)
    files = []
    for root in roots:
        path = str(canonical_path(root))
        folder = path.rstrip(os.sep) + os.sep
        found = by_path.get(path) or [file for file in every if file.path.startswith(folder)]
        if not found and not os.path.lexists(root):
            found = by_path.get(paths.get(root.as_posix(), root.as_posix()), [])
        if not found:
            raise InputError(f"The collection has no recording at {root}. harken status --out FILE.csv lists them all.")
        files += found
    return files


def _within_filter(workspace: Workspace) -> set[int]:
    from harken.catalogue.spans import Spans

    catalogue = workspace.catalogue
    conditions = [condition.among(catalogue.names) for condition in workspace.conditions]
    spans = Spans.whole(catalogue, workspace.rows).where(catalogue, conditions).merged(catalogue)
    return set(catalogue.ids[spans.rows[spans.stops - spans.starts == catalogue.n_ticks[spans.rows]]].tolist())


def _sheet(path: Path, sources: Sequence[str]) -> str:
    called = [source for source in sources if path.as_posix() in (source, Path(source).name)]
    if (source := printable(str(path.resolve()))) in sources or len(called) == 1:
        return source if source in sources else called[0]
    raise InputError(f"{path} is not one sheet of the collection. Its sheets are {some(sources)}.")
