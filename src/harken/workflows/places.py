"""Put a table's events, or whole clips, at their samples in recordings."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from harken.core.errors import InputError
from harken.core.recordings import Recording
from harken.core.spans import to_sample
from harken.formats.events import events_from_frame
from harken.store.collection import Collection
from harken.store.labels import current_verdicts
from harken.store.recordings import locations_of
from harken.workflows.ingest import Gathered, canonical_path, walk_names
from harken.workflows.references import References
from harken.workflows.registry import is_unchanged, printable, register_files

OVERRUN_S = 0.05
"""How far an event may end past its recording: tools round times, and disagree on a codec's padding."""

_SAMPLE_COLUMNS = ["recording_id", "start_sample", "stop_sample"]


@dataclass(frozen=True, slots=True)
class Placed:
    """Events with `recording_id`, `start_sample` and `stop_sample`, and their recordings by id.

    A recording here is to be searched only if it is also among the gathered ones.
    """

    events: pd.DataFrame
    recordings: dict[int, Recording]


def place_events(table: pd.DataFrame, *, source: Path | None, collection: Collection, gathered: Gathered) -> Placed:
    """Place every row of an event table, or refuse the table. `source` is the path that it was read from, if any.

    `file` becomes the recording's own name, and an end or a band that runs past the recording's is cut there.
    """
    references = References(collection, gathered)
    in_folder = source is not None and source.is_dir()
    named: dict[tuple[str, str], Recording] = {}
    recordings, spans = [], []
    row: Any
    for row in table.itertuples(index=False):
        try:
            if (row.source_table, row.file) not in named:
                folder = Path(row.source_table if in_folder else source or "").parent.resolve()
                named[row.source_table, row.file] = references.recording(
                    row.file, folder=folder, is_stem=row.file_is_stem
                )
            recordings.append(named[row.source_table, row.file])
            spans.append(_span(row, recordings[-1]))
        except InputError as error:
            raise InputError(f"{row.source_table}, row {row.row}: {error}") from error
    return _placed(table, recordings, spans)


def place_clips(path: Path, *, label: str | None = None, collection: Collection, gathered: Gathered) -> Placed:
    """One event for the whole of an audio file, or of each in a folder. The label defaults to the path's name."""
    root = canonical_path(path)
    names = walk_names([root])
    if not names:
        raise InputError(f"There are no audio files in {path}.")
    locations = register_files(collection, dict.fromkeys(names))
    clips = {}
    for file, name in names.items():
        if (audio := locations[file].audio) is None:
            raise InputError(f"The example {name} cannot be used. {locations[file].problem}")
        clips[audio.id] = gathered.recording_at(locations[file])
    label = label or printable(root.name if root.is_dir() else root.stem)
    rows = [(clip.name, 0.0, clip.header.duration_s, label) for clip in clips.values()]
    table = events_from_frame(pd.DataFrame(rows, columns=["file", "start_s", "end_s", "label"]), source=str(path))
    return _placed(table, list(clips.values()), [(0, clip.header.n_samples) for clip in clips.values()])


def place_verdicts(labels: Sequence[str], *, collection: Collection, gathered: Gathered) -> Placed:
    """People's current verdicts on these labels, in every recording whose audio is still at hand."""
    verdicts = current_verdicts(collection, labels)
    at_hand = dict(gathered.by_id)
    with collection.reading() as db:
        for recording_id in set(verdicts["recording_id"].tolist()) - set(at_hand):
            if location := next(filter(is_unchanged, locations_of(db, recording_id)), None):
                at_hand[recording_id] = gathered.recording_at(location)
    verdicts = verdicts[verdicts["recording_id"].isin(at_hand)]
    spans = list(zip(verdicts["start_sample"], verdicts["stop_sample"], strict=True))
    return _placed(verdicts, [at_hand[number] for number in verdicts["recording_id"]], spans)


def _span(row: Any, recording: Recording) -> tuple[int, int]:
    header = recording.header
    # Compared in seconds first, since an absurd time has no sample.
    is_inside = row.end_s <= header.duration_s + OVERRUN_S
    if not is_inside or (start := to_sample(row.start_s, rate_hz=header.rate_hz)) >= header.n_samples:
        hint = f" It is time-expanded {header.expansion:g} times: give real-world seconds." * (header.expansion != 1)
        raise InputError(
            f"The event at {row.start_s:g} to {row.end_s:g} s is outside {recording.name}, "
            f"which is {header.duration_s:g} s long.{hint}"
        )
    if not pd.isna(row.channel) and row.channel >= header.n_channels:
        raise InputError(
            f"{recording.name} has {header.n_channels} channel{'s' * (header.n_channels > 1)}, so no channel "
            f"{row.channel} (channels count from 0; in a Raven table this one is {row.channel + 1})."
        )
    if row.low_hz >= header.nyquist_hz:
        raise InputError(
            f"{recording.name} holds nothing above its Nyquist frequency of {header.nyquist_hz:g} Hz, "
            f"but the event starts at {row.low_hz:g} Hz. Was it recorded with time expansion?"
        )
    return start, min(to_sample(row.end_s, rate_hz=header.rate_hz), header.n_samples)


def _placed(table: pd.DataFrame, recordings: Sequence[Recording], spans: Sequence[tuple[int, int]]) -> Placed:
    rows = [(recording.id, *span) for recording, span in zip(recordings, spans, strict=True)]
    samples = pd.DataFrame(rows, columns=_SAMPLE_COLUMNS, index=table.index, dtype="int64")
    rates_hz = pd.Series([recording.header.rate_hz for recording in recordings], index=table.index, dtype="float64")
    events = table.assign(
        **{column: samples[column] for column in _SAMPLE_COLUMNS},
        file=[recording.name for recording in recordings],
        start_s=samples["start_sample"] / rates_hz,
        end_s=samples["stop_sample"] / rates_hz,
        high_hz=table["high_hz"].clip(upper=rates_hz / 2),
    )
    return Placed(events.reset_index(drop=True), {recording.id: recording for recording in recordings})
