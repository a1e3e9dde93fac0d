"""Recordings indexed at the passages found, and split there into audio files."""

import hashlib
from pathlib import PurePosixPath

import numpy as np
import pandas as pd

from harken.catalogue.counts import Survey
from harken.catalogue.events import Events
from harken.catalogue.passages import PASSAGE, counting, divided, passages_of
from harken.core.words import counted, some
from harken.workflows.clips import Clip, at_hand, safe_name
from harken.workflows.workspace import Workspace

_COLUMNS = ["file", "part", "start_s", "end_s", "duration_s", "kind", "label"]


def stretches_of(survey: Survey) -> Events:
    """Every recording that was searched, from end to end."""
    catalogue, rows = survey.events.catalogue, np.union1d(survey.effort.rows, survey.events.rows)
    table = divided(catalogue, rows, passages_of(counting(survey.events)))
    return Events.of(catalogue, table.assign(recording_id=catalogue.ids[table["row"].to_numpy(np.int64)]))


def index_table(stretches: Events) -> pd.DataFrame:
    table = stretches.table.assign(file=stretches.values("file"))[_COLUMNS]
    context = {f"{name}_in_sheet" if name in table else name: values for name, values in stretches.context().items()}
    return table.assign(**context)


def index_notes(survey: Survey, stretches: Events) -> list[str]:
    table, catalogue, effort = stretches.table, stretches.catalogue, survey.effort
    n_parts, n_passages = len(table.drop_duplicates(["row", "part"])), int((table["kind"] == PASSAGE).sum())
    recordings = counted(table["row"].nunique(), "recording")
    notes = [f"{counted(n_parts, 'part')} of {recordings}, divided at {counted(n_passages, 'passage')}."]
    if len(labels := counting(survey.events).table["label"].unique()) > 1:
        notes.append(f"Each of these labels ends a part: {some(labels)}. For one, add --where label=NAME.")
    n_ticks = np.bincount(effort.rows, effort.stops - effort.starts, len(catalogue.ids))
    if n_partly := int(((n_ticks > 0) & (n_ticks < catalogue.n_ticks)).sum()):
        notes.append(f"Searched only in part, so that passages may be missing: {counted(n_partly, 'recording')}.")
    return notes


def part_clips(workspace: Workspace, stretches: Events) -> list[Clip | None]:
    """For each stretch, the file of its part."""
    table, clocks = stretches.table, stretches.catalogue.clocks
    parts = table.groupby(["row", "part"])
    starts, stops = parts["start_sample"].transform("min"), parts["stop_sample"].transform("max")
    clock_times = clocks.stamps(stretches.rows, clocks.ticks(stretches.rows, starts.to_numpy(np.int64)))
    stems = {number: _stem(workspace, number) for number in at_hand(workspace, table["recording_id"].unique().tolist())}
    columns = table["recording_id"], table["part"], starts, stops, clock_times, stretches.values("file")
    return [
        Clip(f"{stems[number]}_{part:03}.wav", number, start, stop, clock_time, {"Original Filename": file})
        if number in stems and stop > start
        else None
        for number, part, start, stop, clock_time, file in zip(*(column.tolist() for column in columns), strict=True)
    ]


def _stem(workspace: Workspace, recording_id: int) -> str:
    """The folder tells recordings of one name apart, and new audio from what an earlier export cut."""
    recording = workspace.gathered.by_id[recording_id]
    stem = safe_name(PurePosixPath(recording.name).stem)
    mark = hashlib.sha256(repr((recording.name, recording.fingerprint)).encode()).hexdigest()[:8]
    return f"{stem}_{mark}/{stem}"
