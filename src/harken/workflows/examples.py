"""From the tables and clips that a user names to the positive and negative examples of each label."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from harken.audio.decode import AudioReader
from harken.audio.walk import find_audio_files, is_audio_name
from harken.core.arrays import Bools
from harken.core.errors import InputError, UnreadableAudioError
from harken.core.output import PathName
from harken.core.recordings import Recording
from harken.formats.events import events_from_frame, read_events
from harken.search.examples import Example
from harken.store.collection import Collection
from harken.store.labels import stored_examples
from harken.workflows.ingest import Gathered
from harken.workflows.places import Placed, place_clips, place_events, place_stored, place_verdicts

Source = PathName | pd.DataFrame

MAX_EXAMPLES = 2_000
MAX_EXAMPLE_S = 600
FEWEST_EXAMPLE_SAMPLES = 16
_MOST_STORED = 300
"""Of each label and verdict. More add time, and next to nothing else."""
UNNAMED_LABEL = "sound"
_COLUMNS = ["file", "start_s", "end_s", "label", "low_hz", "high_hz", "channel", "verdict", "origin"]
_PLACE = ["recording_id", "start_sample", "stop_sample"]
_SILENCE_BLOCK_SAMPLES = 2**16
_REPEAT_IOU = 0.8


@dataclass(frozen=True, slots=True)
class Examples:
    table: pd.DataFrame
    labels: list[str]
    """Those to search for."""
    recordings: dict[int, Recording]
    paths: list[Path]
    """Every file that was read."""
    verdicts: pd.DataFrame
    """All that are stored on those labels. `table` has as many as there is room for."""

    def is_positive(self, label: str) -> "pd.Series[bool]":
        return (self.table["label"] == label) & (self.table["verdict"] != "absent")

    def positives(self, label: str) -> list[Example]:
        return as_examples(self.table[self.is_positive(label)], self.recordings)

    def negatives(self, label: str) -> list[Example]:
        """Rejections of the label, and other labels' examples unless the same sound also carries this one."""
        places = pd.MultiIndex.from_frame(self.table[_PLACE])
        is_other = (self.table["label"] == label) == (self.table["verdict"] == "absent")
        return as_examples(self.table[is_other & ~places.isin(places[self.is_positive(label)])], self.recordings)


def as_examples(rows: Any, recordings: Mapping[int, Recording]) -> list[Example]:
    return [
        Example(
            recordings[row.recording_id],
            row.start_s,
            row.end_s,
            row.origin,
            None if pd.isna(row.channel) else int(row.channel),
            row.low_hz,
            row.high_hz,
            f"not {row.label}" if row.verdict == "absent" else row.label,
        )
        for row in rows.itertuples()
    ]


def read_sources(sources: Sequence[Source]) -> list[tuple[Path | None, pd.DataFrame | None]]:
    """Each source's path and table; a clip has no table. This needs no audio, so a bad table is refused at once."""
    return [
        (None, events_from_frame(one, source="The examples")) if isinstance(one, pd.DataFrame) else _read(Path(one))
        for one in sources
    ]


def _read(path: Path) -> tuple[Path, pd.DataFrame | None]:
    if not path.exists():
        raise InputError(f"The examples {path} do not exist.")
    if not path.is_dir():
        return path, None if is_audio_name(path) else read_events(path)
    if not find_audio_files(path):
        return path, read_events(path)
    if any(file.suffix.lower() in (".csv", ".tsv", ".txt", ".xlsx") for file in path.iterdir()):
        raise InputError(
            f"{path} holds both audio and tables, so either could be the examples. Name the table or the clips."
        )
    return path, None


def gather_examples(
    sources: Sequence[tuple[Path | None, pd.DataFrame | None]],
    asked: Sequence[str],
    *,
    collection: Collection,
    gathered: Gathered,
) -> Examples:
    only_label = asked[0] if len(asked) == 1 else None
    parts = [_place(path, table, only_label, collection, gathered) for path, table in sources]
    parts = parts or [_stored_examples(asked, collection, gathered)]
    given = pd.concat([part.events for part in parts])
    labels = _labels_to_find(given, asked)
    verdicts = place_verdicts(labels, collection=collection, gathered=gathered)
    stored = verdicts.events.assign(origin="The verdict on " + verdicts.events["event_id"].astype(str))
    _check(given, labels, {number: one for part in parts for number, one in part.recordings.items()})
    stored = _teachable(stored, verdicts.recordings, room=MAX_EXAMPLES - len(given))
    # What is given now overrides an earlier verdict on the same place.
    table = pd.concat([frame[_COLUMNS + _PLACE] for frame in (given, stored) if len(frame)], ignore_index=True)
    table = table[~_are_repeats(table) & (table["verdict"] != "unsure")]
    recordings = {number: one for part in [*parts, verdicts] for number, one in part.recordings.items()}
    tables = {name for _, table in sources if table is not None for name in table["source_table"].unique()}
    paths = [*map(Path, tables), *(one.path for one in recordings.values())]
    return Examples(table, labels, recordings, paths, verdicts.events)


def _stored_examples(labels: Sequence[str], collection: Collection, gathered: Gathered) -> Placed:
    if not labels:
        raise InputError("Give examples with --examples, or name a --label of which the collection has some.")
    placed = place_stored(stored_examples(collection, labels), collection=collection, gathered=gathered)
    events = placed.events.assign(origin="The event " + placed.events["event_id"].astype(str), verdict="")
    events = _teachable(events, placed.recordings, room=_MOST_STORED)
    if lacking := [label for label in labels if label not in set(events["label"])]:
        raise InputError(f"The collection has no example of {lacking[0]!r} whose audio is at hand. Give --examples.")
    return Placed(events, placed.recordings)


def _teachable(stored: pd.DataFrame, recordings: Mapping[int, Recording], *, room: int) -> pd.DataFrame:
    """Stored events that can serve as examples. Of very many, those with the lowest ids, which are a fair sample."""
    is_long_enough = stored["stop_sample"] - stored["start_sample"] >= FEWEST_EXAMPLE_SAMPLES
    stored = stored[is_long_enough & (stored["end_s"] - stored["start_s"] <= MAX_EXAMPLE_S)].sort_values("event_id")
    stored = stored[stored["verdict"] != "unsure"]
    turns = stored.groupby(["label", "verdict"]).cumcount()
    stored = stored.loc[turns[turns < _MOST_STORED].sort_values(kind="stable").index[: max(room, 0)]]
    rows: Any = stored.itertuples()
    is_heard = [row.verdict == "absent" or not _is_silent(recordings[row.recording_id], row) for row in rows]
    return stored[np.array(is_heard, bool)]


def _place(
    path: Path | None, table: pd.DataFrame | None, label: str | None, collection: Collection, gathered: Gathered
) -> Placed:
    if table is None:
        assert path is not None
        placed = place_clips(path, label=label, collection=collection, gathered=gathered)
        return Placed(placed.events.assign(origin="The clip " + placed.events["file"]), placed.recordings)
    if len(table) > MAX_EXAMPLES:
        raise InputError(f"{path or 'The table'} has {len(table):,} examples. A search takes up to {MAX_EXAMPLES:,}.")
    origins = table["source_table"].astype(str) + ", row " + table["row"].astype(str)
    is_unlabelled = table["label"] == ""
    if is_unlabelled.any() and not is_unlabelled.all():
        raise InputError(f"{origins[is_unlabelled].iloc[0]}: this example has no label, but others do. Fill it in.")
    table = table.assign(origin=origins, label=table["label"].mask(is_unlabelled, label or UNNAMED_LABEL))
    return place_events(table, source=path, collection=collection, gathered=gathered)


def _are_repeats(table: pd.DataFrame) -> Bools:
    """The rows that mark an earlier row's sound again, with the same label. Kept, they would count it twice."""
    names = ["start_s", "end_s", "low_hz", "high_hz", "channel"]
    boxes, repeats = table[names].astype(float).to_numpy(), np.zeros(len(table), bool)
    for rows in table.groupby(["recording_id", "label"]).indices.values():
        for count, row in enumerate(rows):
            (start, end, low, high, channel), (starts, ends, lows, highs, channels) = boxes[row], boxes[rows[:count]].T
            shared = np.minimum(ends, end) - np.maximum(starts, start)
            either = np.maximum(ends, end) - np.minimum(starts, start)
            # A missing band or channel is NaN, which is apart from nothing.
            is_apart = (lows >= high) | (highs <= low) | (np.abs(channels - channel) > 0)
            repeats[row] = ((shared > _REPEAT_IOU * either) & ~is_apart).any()
    return repeats


def _labels_to_find(given: pd.DataFrame, asked: Sequence[str]) -> list[str]:
    present = list(given.loc[~given["verdict"].isin(["absent", "unsure"]), "label"].unique())
    if not present:
        raise InputError(
            "There is no example of a sound to find: the table is empty, or marks every row absent or unsure."
        )
    if unknown := [label for label in asked if label not in present]:
        raise InputError(f"No example is labelled {unknown[0]!r}. The labels are {', '.join(map(repr, present[:20]))}.")
    return list(dict.fromkeys(asked)) or present


def _check(given: pd.DataFrame, labels: Sequence[str], recordings: Mapping[int, Recording]) -> None:
    if len(given) > MAX_EXAMPLES:
        raise InputError(f"There are {len(given):,} examples. A search takes up to {MAX_EXAMPLES:,}.")
    row: Any
    for row in given[given["verdict"] != "unsure"].itertuples():
        if row.stop_sample - row.start_sample < FEWEST_EXAMPLE_SAMPLES:
            raise InputError(
                f"{row.origin}: the example has next to no length. Mark the sound from its start to its end."
            )
        if row.end_s - row.start_s > MAX_EXAMPLE_S:
            raise InputError(
                f"{row.origin}: the example lasts {row.end_s - row.start_s:g} s. Mark at most {MAX_EXAMPLE_S} s."
            )
        if row.verdict != "absent" and row.label in labels and _is_silent(recordings[row.recording_id], row):
            raise InputError(
                f"{row.origin}: the example is silent. {row.file} has no sound from {row.start_s:g} to {row.end_s:g} s"
                f"{'' if pd.isna(row.channel) else f' on channel {row.channel}'}. Check its times."
            )


def _is_silent(recording: Recording, row: Any) -> bool:
    channels = slice(None) if pd.isna(row.channel) else [int(row.channel)]
    try:
        with AudioReader(recording.path, recording.header) as audio:
            for start in range(row.start_sample, row.stop_sample, _SILENCE_BLOCK_SAMPLES):
                if np.ptp(
                    audio.read(start, min(start + _SILENCE_BLOCK_SAMPLES, row.stop_sample))[:, channels], axis=0
                ).any():
                    return False
    except UnreadableAudioError as error:
        raise InputError(f"{row.origin}: {recording.name} cannot be read there. {error}") from error
    return True
