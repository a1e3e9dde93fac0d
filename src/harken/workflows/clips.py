"""A folder of WAV clips. It can be stopped at any moment, and a rerun writes only what is missing."""

import hashlib
import json
import os
import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from functools import partial
from itertools import groupby
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import numpy as np
import pandas as pd

from harken.audio.clips import clip_bytes, write_clip
from harken.audio.decode import AudioReader
from harken.audio.walk import CLIPS_MARK
from harken.catalogue.events import Events
from harken.core.errors import InputError, Problem, UnreadableAudioError
from harken.core.output import check_output, whole_file
from harken.core.recordings import Recording
from harken.core.spans import to_samples
from harken.core.words import counted
from harken.formats.export import TIME_DECIMALS, write_table
from harken.jobs.estimates import Estimate
from harken.workflows.registry import is_unchanged
from harken.workflows.workspace import Workspace

INDEX_NAME = "clips.csv"
_CLIPS_PER_TASK = 100
_MOST_NAME_BYTES = 80
_UNSAFE = re.compile(r"[^\w+-]+")
_RESERVED_ON_WINDOWS = re.compile(r"con|prn|aux|nul|(com|lpt)\d", re.IGNORECASE)


class Clip(NamedTuple):
    name: str
    recording_id: int
    start_sample: int
    stop_sample: int
    clock_time: str
    fields: dict[str, str]


def check_clip_folder(folder: Path) -> None:
    """Clips go only where there is nothing, or where Harken has written clips before."""
    if folder.is_file():
        raise InputError(f"{folder} is a file, but clips need a folder.")
    check_output(folder / INDEX_NAME)
    if folder.is_dir() and not (folder / CLIPS_MARK).exists() and any(folder.glob("[!.]*")):
        raise InputError(f"{folder} holds other files. Name a new or empty folder for the clips.")


def write_clips(workspace: Workspace, clips: Sequence[Clip | None], table: pd.DataFrame, folder: Path) -> pd.DataFrame:
    """`clips` go with the rows of `table`. Returns the rows that got one, which `clips.csv` lists too."""
    folder = folder.resolve()
    if any(at.path.startswith(f"{folder}{os.sep}") for _, at in workspace.gathered.held.values()):
        raise InputError(f"{folder} holds recordings of the collection. Name another folder for the clips.")
    unique = {clip.name: clip for clip in clips if clip}
    _claim(folder, {name: hashlib.sha256(repr(clip[2:]).encode()).hexdigest()[:16] for name, clip in unique.items()})
    tasks = list(_tasks(workspace, [clip for name, clip in unique.items() if not (folder / name).exists()]))
    estimate = Estimate(len(tasks), "Writing the audio", _check_room(folder, tasks))
    results = workspace.pool.run(partial(_write, folder), tasks, title="Writing clips")
    for done, problems in enumerate(results, start=1):
        workspace.problems += problems
        estimate.note(done)
    names = [clip.name if clip and (folder / clip.name).exists() else "" for clip in clips]
    index = table.drop(columns="clip", errors="ignore").assign(clip=names)
    index = index[index["clip"] != ""].reset_index(drop=True)
    write_table(index.round(TIME_DECIMALS), folder / INDEX_NAME)
    return index


def event_clips(workspace: Workspace, events: Events, table: pd.DataFrame, margin_s: float) -> list[Clip | None]:
    """Rejected events get none."""
    catalogue, rows = events.catalogue, events.rows
    margins = to_samples(min(margin_s, 1e9), rate_hz=catalogue.clocks.rates_hz[rows])
    starts = np.maximum(events.table["start_sample"].to_numpy() - margins, 0)
    stops = np.minimum(events.table["stop_sample"].to_numpy() + margins, catalogue.n_samples[rows])
    clock_times = catalogue.clocks.stamps(rows, catalogue.clocks.ticks(rows, starts))
    ids, is_wanted = catalogue.ids[rows], events.values("verdict") != "absent"
    is_wanted &= np.isin(ids, at_hand(workspace, np.unique(ids[is_wanted]).tolist()))
    for file, n_points in table["file"][is_wanted & (stops <= starts)].value_counts().items():
        reason = f"No clip was made of {counted(n_points, 'event')} of no length. Add --margin SECONDS."
        workspace.problems.append(Problem(str(file), reason))
    shown = table[["file", "start_s", "label", "event_id"]].itertuples(index=False)
    return [
        Clip(_name(*row), number, start, stop, clock_time, {"Original Filename": row[0], "Harken|Label": row[2]})
        if wanted and stop > start
        else None
        for row, number, start, stop, clock_time, wanted in zip(
            shown, ids.tolist(), starts.tolist(), stops.tolist(), clock_times, is_wanted, strict=True
        )
    ]


def at_hand(workspace: Workspace, recording_ids: Sequence[int]) -> list[int]:
    """Those whose files still hold the audio that the events were marked in."""
    held = workspace.gathered.held
    unchanged = [number for number in recording_ids if is_unchanged(held[number][1])]
    for number in sorted(set(recording_ids).difference(unchanged)):
        reason = "No clips were made, since its audio has changed or is not at hand. If it has moved, add it again."
        workspace.problems.append(Problem(held[number][0], reason))
    return unchanged


def _name(file: str, start_s: float, label: str, event_id: str) -> str:
    return f"{safe_name(label) or 'unlabelled'}/{safe_name(PurePosixPath(file).stem)}_{start_s:09.3f}_{event_id}.wav"


def safe_name(text: str) -> str:
    safe = _UNSAFE.sub("_", text).encode()[:_MOST_NAME_BYTES].decode(errors="ignore")
    return f"{safe}_" if _RESERVED_ON_WINDOWS.fullmatch(safe) else safe


def _claim(folder: Path, plan: dict[str, str]) -> None:
    """Delete the clips of an earlier export that are not this one's, then note which are. Nothing else is touched."""
    earlier = {}
    with suppress(FileNotFoundError, ValueError):
        earlier = json.loads((folder / CLIPS_MARK).read_bytes())
    (folder / INDEX_NAME).unlink(missing_ok=True)
    for path in [*folder.glob("*/*.wav"), *folder.glob(".*.partial*")]:
        name = path.relative_to(folder).as_posix()
        if (name in earlier and earlier[name] != plan.get(name)) or re.match(r"\.\w+\.partial", path.name):
            path.unlink()
            with suppress(OSError):
                path.parent.rmdir()
    with whole_file(folder / CLIPS_MARK) as partial_path:
        partial_path.write_text(json.dumps(plan))


def _tasks(workspace: Workspace, clips: Sequence[Clip]) -> Iterator[list[tuple[Recording, Clip]]]:
    # In order, since a compressed file is read far faster forwards.
    ordered = sorted(clips, key=lambda clip: clip[1:4])
    for start in range(0, len(ordered), _CLIPS_PER_TASK):
        yield [(workspace.gathered.by_id[clip.recording_id], clip) for clip in ordered[start : start + _CLIPS_PER_TASK]]


def _check_room(folder: Path, tasks: Sequence[Sequence[tuple[Recording, Clip]]]) -> int:
    n_bytes = sum(clip_bytes(one.header, clip.stop_sample - clip.start_sample) for task in tasks for one, clip in task)
    # The estimate is for float samples, and 16-bit ones take half.
    if n_bytes / 2 > (free := shutil.disk_usage(folder).free):
        raise InputError(
            f"The clips need at least {n_bytes / 2e6:,.0f} MB, but {folder} has {free / 1e6:,.0f} MB free. "
            "Name another disk, or export fewer with --where."
        )
    return n_bytes


def _write(folder: Path, task: Sequence[tuple[Recording, Clip]]) -> list[Problem]:
    if not (folder / CLIPS_MARK).exists():
        raise InputError(f"A worker cannot see {folder}. Name a folder on a disk that all workers share.")
    problems = []
    for recording, pairs in groupby(task, key=lambda pair: pair[0]):
        try:
            with AudioReader(recording.path, recording.header) as reader:
                for _, clip in pairs:
                    clock = datetime.fromisoformat(clip.clock_time) if clip.clock_time else None
                    with whole_file(folder / clip.name) as path:
                        write_clip(reader, path, clip.start_sample, clip.stop_sample, clock=clock, fields=clip.fields)
        except UnreadableAudioError as error:
            problems.append(Problem(recording.name, f"Some clips were not made. {error}"))
    return problems
