"""Tables of events become sets of the collection, all of them or none."""

import hashlib
import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from harken import __version__
from harken.catalogue.events import CLOCK_COLUMNS
from harken.core.errors import InputError, Problem
from harken.core.output import PathName
from harken.core.recordings import Recording
from harken.core.words import printable
from harken.formats.cells import as_text, map_cells
from harken.formats.events import ORIGIN_COLUMNS, Annotations, events_from_frame, read_annotations
from harken.formats.sources import stem
from harken.store.events import EVENT_ID
from harken.store.metadata import added_folders
from harken.store.sets import Run, save_set
from harken.workflows.places import Placed, place_events
from harken.workflows.references import References, UnknownFileError
from harken.workflows.registry import register_files
from harken.workflows.workspace import Workspace, listed

Tables = PathName | pd.DataFrame | Sequence[PathName | pd.DataFrame] | None

_NOT_FIELDS = [*ORIGIN_COLUMNS, "file", "start_s", "end_s", "label", "low_hz", "high_hz", "channel", "score", "verdict"]


class Source(NamedTuple):
    path: Path | None
    annotations: Annotations

    @property
    def files(self) -> list[Path]:
        tables = (frame["source_table"].unique() for frame in (self.annotations.events, self.annotations.checked))
        return [self.path, *(Path(name) for names in tables for name in names)] if self.path else []


def read_tables(tables: Tables) -> list[Source]:
    """This needs no audio, so a bad table is refused at once."""
    sources = []
    for table in listed(tables):
        if isinstance(table, pd.DataFrame):
            events = events_from_frame(table, source="The events")
            sources.append(Source(None, Annotations(events, events.iloc[:0], is_per_recording=False)))
        else:
            path = Path(table)
            sources.append(Source(path, read_annotations(path)))
    return sources


def import_tables(workspace: Workspace, sources: Sequence[Source]) -> list[str]:
    """Store the tables, and the sheets that were named with them. Returns the names of the sets."""
    prepared = [_prepare(workspace, source) for source in sources]
    if not sources or workspace.roots:
        workspace.save_sheets()
    if not sources:
        return []
    with workspace.collection.writing() as db:
        saved = [
            save_set(db, family, events, run=run, searched=searched).name for family, events, run, searched in prepared
        ]
    if not workspace.roots:  # The tables may have brought the recordings that the sheets are about.
        workspace.take_stock_again()
        workspace.save_sheets()
    return list(dict.fromkeys(saved))


def _prepare(workspace: Workspace, source: Source) -> tuple[str, pd.DataFrame, Run, pd.DataFrame]:
    path, annotations = source
    placed = place_events(
        annotations.events,
        source=path,
        needs_audio=bool(workspace.roots),
        collection=workspace.collection,
        gathered=workspace.gathered,
    )
    named = placed.recordings | _checked(workspace, source)
    _adopt(workspace, [one for one in named.values() if one.id not in workspace.gathered.held], path)
    covered = set(named) if annotations.is_per_recording else set(named) | _around(workspace, list(named.values()))
    searched = pd.DataFrame({"recording_id": sorted(covered), "label": "", "start_tick": 0, "stop_tick": None})
    events = placed.events.assign(
        verdict=placed.events["verdict"].replace("", None), fields=_fields(annotations.events, placed)
    )
    if path is None:
        origin = hashlib.sha256(annotations.events.to_csv().encode()).hexdigest()
        return "table", events, Run("import", f"python:{origin}", {}, {}, 0, __version__), searched
    origin = printable(str(path.resolve()))
    family = printable(path.resolve().name if path.is_dir() else stem(path.name)) or "events"
    return family, events, Run("import", origin, {"events": origin}, {}, 0, __version__), searched


def _checked(workspace: Workspace, source: Source) -> dict[int, Recording]:
    """The recordings that a table says were looked at and hold nothing."""
    references, found = References(workspace.collection, workspace.gathered, source.path), {}
    checked = source.annotations.checked.drop_duplicates(["source_table", "file"])
    for row, table, file, is_stem in checked[["row", "source_table", "file", "file_is_stem"]].to_numpy():
        try:
            recording = references.recording(file, table=table, is_stem=is_stem)
        except UnknownFileError as error:
            if workspace.roots:
                workspace.problems.append(Problem(printable(table), f"It has no events, and was passed over. {error}"))
                continue
            (recording,) = references.without_audio([file])
        except InputError as error:
            raise InputError(f"{table}, row {row}: {error}") from error
        found[recording.id] = recording
    return found


def _adopt(workspace: Workspace, recordings: Sequence[Recording], table: Path | None) -> None:
    """Audio that was found beside a table joins the collection with it."""
    folder = (table or Path("table")).resolve()
    folder = folder if folder.is_dir() else folder.parent
    names = {
        str(one.path): printable(
            one.path.relative_to(folder if folder in one.path.parents else one.path.parent).as_posix()
        )
        for one in recordings
        if one.has_audio
    }
    register_files(workspace.collection, names)


def _around(workspace: Workspace, named: Sequence[Recording]) -> set[int]:
    """A table for many recordings has no row for a quiet one. It covers AUDIO, or the added folders it is about."""
    if workspace.roots:
        return set(workspace.gathered.held)
    with workspace.collection.reading() as db:
        folders = [folder.rstrip(os.sep) + os.sep for folder in added_folders(db)]
    parents = {str(one.path.parent) + os.sep for one in named if one.has_audio}
    about = tuple(folder for folder in folders if any(parent.startswith(folder) for parent in parents))
    return {number for number, (_, at) in workspace.gathered.held.items() if at.path.startswith(about)}


def _fields(table: pd.DataFrame, placed: Placed) -> "np.typing.NDArray[np.object_] | None":
    """Each row's other columns as JSON, without those that Harken wrote and will work out again."""
    fields = table.drop(columns=_NOT_FIELDS)
    if "clock_source" in fields and all(one.has_audio for one in placed.recordings.values()):
        fields = fields.drop(columns=list(CLOCK_COLUMNS), errors="ignore")
    if "event_id" in fields:
        ids = map_cells(fields.pop("event_id"), as_text)
        if not all(not text or EVENT_ID.fullmatch(text) for text in ids):
            fields["event_id_in_table"] = ids
    return packed_fields(fields)


def packed_fields(fields: pd.DataFrame) -> "np.typing.NDArray[np.object_] | None":
    """Each row as the JSON that a set stores."""
    if fields.empty:
        return None
    fields = pd.DataFrame({name: map_cells(fields[name], as_text) for name in fields})
    codes, distinct = pd.MultiIndex.from_frame(fields).factorize()
    texts = [json.dumps(dict(zip(fields.columns, values, strict=True))) for values in distinct]
    return np.array(texts, np.object_).take(codes)
