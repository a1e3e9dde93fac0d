"""Events in other tools' formats, or as clips; and recordings indexed or split at them."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Unpack

import numpy as np
import pandas as pd

from harken.catalogue.counts import Survey
from harken.catalogue.events import Events
from harken.core.errors import InputError, as_records
from harken.core.output import PathName, check_table_outputs
from harken.formats.export import TIME_DECIMALS, check_export, write_events, write_table
from harken.store.events import event_id
from harken.workflows.clips import check_clip_folder, event_clips, write_clips
from harken.workflows.imports import Tables, read_tables
from harken.workflows.inputs import inputs_of
from harken.workflows.parts import index_notes, index_table, part_clips, stretches_of
from harken.workflows.selection import select_events
from harken.workflows.workspace import Audio, Options, Workspace, open_workspace

CLIPS, SPLIT, INDEX = "clips", "split", "index"
COLUMNS = ["file", "start_s", "end_s", "label", "low_hz", "high_hz", "channel", "score", "event_id"]


def export(
    audio: Audio = (),
    *,
    events: Tables = None,
    set: str | Sequence[str] | None = None,
    out: PathName | None = None,
    format: str | None = None,
    margin_s: float = 0,
    **options: Unpack[Options],
) -> pd.DataFrame:
    """The events of a `set`, or of tables, with their verdicts, clock times and fields; written to `out` if given.

    With `format="clips"`, `out` is a folder that gets a WAV file for each event, `margin_s` longer at either end.
    `format="index"` gives the passages and the stretches between them instead, and `format="split"` also fills the
    folder `out` with a WAV file for each part: a stretch and the passage that ends it.
    `.attrs` has `sets`, `problems`, `notes` and `written`.
    """
    if not 0 <= margin_s < math.inf or (margin_s and format != CLIPS):
        raise InputError("A margin is 0 or more seconds, and is for --format clips.")
    sources = read_tables(events)
    _check_out(out, format, [file for source in sources for file in source.files])
    with open_workspace(audio, purpose="look", **options) as workspace:
        selection = select_events(workspace, sources, set)
        _check_out(out, format, inputs_of(workspace, out))
        survey, written, notes = selection.survey, [] if out is None else [Path(out)], list[str]()
        if format in (INDEX, SPLIT):
            table, notes = _parts(workspace, survey, out, format)
        else:
            table = event_table(survey.events)
            if out is not None and format == CLIPS:
                table = write_clips(workspace, event_clips(workspace, survey.events, table, margin_s), table, Path(out))
            elif out is not None:
                written = write_events(table, Path(out), format=format, durations_s=durations_of(survey))
        problems = workspace.all_problems()
    table.attrs = {
        "sets": [one.name for one in selection.sets],
        "problems": as_records(problems),
        "notes": selection.notes + notes,
        "written": [str(path) for path in written],
    }
    return table


def event_table(events: Events) -> pd.DataFrame:
    """`COLUMNS`, then the verdict, the events' own fields, and when and where they were, so far as any is known."""
    table = events.table.assign(
        file=events.values("file"), event_id=list(map(event_id, events.table["event_number"].tolist()))
    )
    verdict = ["verdict"] * bool("verdict" in table and table["verdict"].any())
    table = pd.concat([table[COLUMNS + verdict], events.fields], axis="columns")
    context = {name: values for name, values in events.context().items() if name not in table}
    return table.assign(**context).reset_index(drop=True)


def _parts(workspace: Workspace, survey: Survey, out: PathName | None, format: str) -> tuple[pd.DataFrame, list[str]]:
    stretches = stretches_of(survey)
    table = index_table(stretches)
    if out is not None and format == SPLIT:
        table = write_clips(workspace, part_clips(workspace, stretches), table, Path(out))
    elif out is not None:
        write_table(table.round(TIME_DECIMALS), Path(out))
    return table, index_notes(survey, stretches)


def _check_out(out: PathName | None, format: str | None, inputs: Sequence[Path]) -> None:
    if format == INDEX:
        check_table_outputs(out, None, inputs)
    elif out is None and format is not None:
        raise InputError("A format was given but no file to write. Add --out.")
    elif out is not None and format in (CLIPS, SPLIT):
        check_clip_folder(Path(out))
    elif out is not None:
        check_export(Path(out), format, inputs)


def durations_of(survey: Survey) -> dict[str, float]:
    """Of every recording that was looked through, since an empty table for one says that it holds nothing."""
    catalogue, rows = survey.events.catalogue, np.union1d(survey.effort.rows, survey.events.rows)
    durations_s = catalogue.n_samples[rows] / catalogue.clocks.rates_hz[rows]
    return dict(
        zip(catalogue.fields["file"][rows], np.where(durations_s > 0, durations_s, np.nan).tolist(), strict=True)
    )
