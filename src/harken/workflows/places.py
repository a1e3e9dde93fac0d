"""Put a table's events, or whole clips, at their samples in recordings."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from harken.core.arrays import Ints
from harken.core.errors import InputError
from harken.core.recordings import Recording
from harken.core.spans import to_samples
from harken.core.words import counted, printable
from harken.formats.events import events_from_frame
from harken.store.collection import Collection
from harken.store.labels import current_verdicts
from harken.store.recordings import locations_of
from harken.workflows.ingest import Gathered, canonical_path, walk_names
from harken.workflows.references import References, UnknownFileError
from harken.workflows.registry import is_unchanged, register_files

OVERRUN_S = 0.05
"""How far an event may end past its recording: tools round times, and disagree on a codec's padding."""

_MOST_SAMPLES = 9 * 10**15
"""Of a recording with no audio: a double holds no more exactly."""


@dataclass(frozen=True, slots=True)
class Placed:
    """Events with `recording_id`, `start_sample` and `stop_sample`, and their recordings by id.

    A recording here is to be searched only if it is also among the gathered ones.
    """

    events: pd.DataFrame
    recordings: dict[int, Recording]


def place_events(
    table: pd.DataFrame, *, source: Path | None, collection: Collection, gathered: Gathered, needs_audio: bool = True
) -> Placed:
    """Place every row of an event table, or refuse the table. `source` is the path that it was read from, if any.

    `file` becomes the recording's own name, and an end or a band that runs past the recording's is cut there.
    Unless it `needs_audio`, a table none of whose files can be found gets recordings that have none.
    """
    codes = np.asarray(table.groupby(["source_table", "file"], sort=False).ngroup(), np.int64)
    firsts = table.drop_duplicates(["source_table", "file"])
    recordings = _recordings(firsts, References(collection, gathered, source), needs_audio=needs_audio)
    shapes = [(one.header.rate_hz, one.header.n_samples, one.header.n_channels) for one in recordings]
    rates_hz, n_samples, n_channels = np.array(shapes, np.int64).reshape(-1, 3)[codes].T
    has_audio, n_samples = n_samples > 0, np.where(n_samples > 0, n_samples, _MOST_SAMPLES)
    # Compared in seconds first, since an absurd time has no sample.
    is_outside = table["end_s"].to_numpy() > n_samples / rates_hz + OVERRUN_S
    starts, stops = (to_samples(table[name].mask(is_outside, 0), rate_hz=rates_hz) for name in ("start_s", "end_s"))
    faults = [
        (is_outside | ((starts >= n_samples) & (stops > starts)), _outside),
        (has_audio & (table["channel"].to_numpy(float, na_value=np.nan) >= n_channels), _no_channel),
        (table["low_hz"].to_numpy() >= rates_hz / 2, _too_high),
    ]
    if wrong := [(int(is_wrong.argmax()), describe) for is_wrong, describe in faults if is_wrong.any()]:
        at, describe = min(wrong, key=lambda fault: fault[0])
        row = table.iloc[at]
        raise InputError(f"{row['source_table']}, row {row['row']}: {describe(row, recordings[codes[at]])}")
    return _placed(table, recordings, codes, np.minimum(starts, n_samples), np.minimum(stops, n_samples))


def place_clips(path: Path, *, label: str | None = None, collection: Collection, gathered: Gathered) -> Placed:
    """One event for the whole of an audio file, or of each in a folder. The label defaults to the path's name."""
    root = canonical_path(path)
    names = walk_names(root)
    if not names:
        raise InputError(f"There are no audio files in {path}.")
    locations = register_files(collection, dict.fromkeys(names))
    clips = {}
    for file, name in names.items():
        if (recording_id := locations[file].recording_id) is None:
            raise InputError(f"The example {name} cannot be used. {locations[file].problem}")
        clips[recording_id] = gathered.recording_at(locations[file])
    label = label or printable(root.name if root.is_dir() else root.stem)
    rows = [(clip.name, 0.0, clip.header.duration_s, label) for clip in clips.values()]
    table = events_from_frame(pd.DataFrame(rows, columns=["file", "start_s", "end_s", "label"]), source=str(path))
    stops = np.array([clip.header.n_samples for clip in clips.values()])
    return _placed(table, list(clips.values()), np.arange(len(clips)).astype(np.int64), np.zeros_like(stops), stops)


def place_verdicts(labels: Sequence[str], *, collection: Collection, gathered: Gathered) -> Placed:
    """People's current verdicts on these labels, in every recording whose audio is still at hand."""
    return place_stored(current_verdicts(collection, labels), collection=collection, gathered=gathered)


def place_stored(events: pd.DataFrame, *, collection: Collection, gathered: Gathered) -> Placed:
    """Of events that the collection has, those whose audio is still at hand."""
    at_hand = {}
    with collection.reading() as db:
        for recording_id in set(events["recording_id"].tolist()):
            locations = (one for one in locations_of(db, recording_id) if one.removal_id is None)
            if location := next(filter(is_unchanged, locations), None):
                at_hand[recording_id] = gathered.recording_at(location)
    events = events[events["recording_id"].isin(at_hand)]
    codes, ids = pd.factorize(events["recording_id"])
    starts, stops = (events[name].to_numpy(np.int64) for name in ("start_sample", "stop_sample"))
    return _placed(events, [at_hand[number] for number in ids], codes, starts, stops)


def _recordings(firsts: pd.DataFrame, references: References, *, needs_audio: bool) -> list[Recording]:
    """For the first row of each file in each table."""
    rows = firsts[["source_table", "row", "file", "file_is_stem"]].to_numpy()
    found: dict[int, Recording] = {}
    unknown: dict[int, InputError] = {}
    for at, (table, row, file, is_stem) in enumerate(rows):
        try:
            found[at] = references.recording(file, table=table, is_stem=is_stem)
        except InputError as error:
            unknown[at] = InputError(f"{table}, row {row}: {error}")
            if needs_audio or not isinstance(error, UnknownFileError):
                raise unknown[at] from error
    with_audio = {rows[at, 0] for at in found}
    if refusal := next((error for at, error in unknown.items() if rows[at, 0] in with_audio), None):
        raise refusal
    if unknown:
        found |= dict(zip(unknown, references.without_audio([rows[at, 2] for at in unknown]), strict=True))
    return [found[at] for at in range(len(rows))]


def _outside(row: Any, recording: Recording) -> str:
    header, event = recording.header, f"The event at {row.start_s:g} to {row.end_s:g} s"
    if not recording.has_audio:
        return (
            f"{event} ends after {_MOST_SAMPLES / header.rate_hz:,.0f} s, the limit. Count from the recording's start."
        )
    hint = f" It is time-expanded {header.expansion:g} times: give real-world seconds." * (header.expansion != 1)
    return f"{event} is outside {recording.name}, which is {header.duration_s:g} s long.{hint}"


def _no_channel(row: Any, recording: Recording) -> str:
    return (
        f"{recording.name} has {counted(recording.header.n_channels, 'channel')}, so no channel "
        f"{row.channel} (channels count from 0; in a Raven table this one is {row.channel + 1})."
    )


def _too_high(row: Any, recording: Recording) -> str:
    return (
        f"{recording.name} holds nothing above its Nyquist frequency of {recording.header.nyquist_hz:g} Hz, "
        f"but the event starts at {row.low_hz:g} Hz. Was it recorded with time expansion?"
    )


def _placed(table: pd.DataFrame, recordings: Sequence[Recording], codes: Ints, starts: Ints, stops: Ints) -> Placed:
    """`codes` has each row's place among the recordings."""
    rates_hz = np.array([recording.header.rate_hz for recording in recordings], float)[codes]
    events = table.assign(
        recording_id=np.array([recording.id for recording in recordings], np.int64)[codes],
        start_sample=starts,
        stop_sample=stops,
        file=np.array([recording.name for recording in recordings], object)[codes],
        start_s=starts / rates_hz,
        end_s=stops / rates_hz,
        high_hz=np.minimum(table["high_hz"].to_numpy(), rates_hz / 2),
    )
    return Placed(events.reset_index(drop=True), {recording.id: recording for recording in recordings})
