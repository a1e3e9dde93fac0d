"""Cutting recordings, or bouts in them, into calls, and counting those."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple, Self, Unpack

import numpy as np
import pandas as pd

from harken import __version__
from harken.calls.cutting import fit_style
from harken.catalogue.events import Events
from harken.core.errors import InputError, UnreadableAudioError, as_records
from harken.core.output import PathName, check_table_outputs
from harken.core.recordings import Recording
from harken.core.sounds import Sound
from harken.core.words import counted
from harken.features.adapting import Style
from harken.features.segmenting import IN_BOUTS, PLAIN
from harken.formats.cells import as_text
from harken.formats.export import TIME_DECIMALS, check_event_outputs, write_events, write_table
from harken.store.events import numbered_places
from harken.workflows.calling import LABEL, calls_in_recordings, calls_table, cut_or_report, save_calls
from harken.workflows.derived import save_derived
from harken.workflows.examples import Examples, Source, gather_examples, read_sources
from harken.workflows.export import event_table
from harken.workflows.hearing import places_of, read_sounds
from harken.workflows.imports import Tables, read_tables
from harken.workflows.inputs import inputs_of
from harken.workflows.selection import Selection, select_events
from harken.workflows.verdicts import are_repeats
from harken.workflows.workspace import Audio, Options, Workspace, listed, open_workspace

_MOST_EXAMPLES = 16
_CONTEXT_SAMPLES = 2**17


class Rows(list[dict[str, Any]]):
    """pandas copies `.attrs` in depth at every step, which would take seconds with a row for each recording."""

    def __deepcopy__(self, _: object) -> Self:
        return self


class _Counted(NamedTuple):
    name: str
    calls: pd.DataFrame
    counts: pd.DataFrame
    recordings: list[Recording]
    hours: float
    notes: list[str]


def segment(
    audio: Audio = (),
    *,
    examples: Source | Sequence[Source] | None = None,
    label: str | None = None,
    events: Tables = None,
    set: str | Sequence[str] | None = None,
    out: PathName | None = None,
    format: str | None = None,
    counts: PathName | None = None,
    report: PathName | None = None,
    **options: Unpack[Options],
) -> pd.DataFrame:
    """One event for each call in `audio` (default: the whole collection), in time order, called `label` or "call".

    `examples` are a few marked calls, to which the cutting is fitted. With `events` or `set`, only those events are
    cut, and each call names its `bout`. `counts` is a table to write, with a row for each recording or bout.
    `.attrs` has those `counts`, and `set`, `recordings`, `hours`, `calls_per_hour`, `problems`, `notes` and `written`.
    """
    sources, marked = read_tables(events), read_sources(listed(examples))
    tables, is_of_bouts = [file for source in sources for file in source.files], bool(sources or listed(set))
    check_outputs(out, format, counts, report, tables)
    if is_of_bouts and label is not None:
        raise InputError("Calls keep the label of their bout. To cut only some bouts, use --where label=NAME.")
    label = as_text(label or LABEL)
    with open_workspace(audio, purpose="look" if is_of_bouts else "listen", **options) as workspace:
        selection = select_events(workspace, sources, set) if is_of_bouts else None
        workspace.save_sheets()
        given = (
            gather_examples(marked, [], collection=workspace.collection, gathered=workspace.gathered)
            if marked
            else None
        )
        inputs = [*inputs_of(workspace, out), *inputs_of(workspace, counts), *tables, *(given.paths if given else [])]
        check_outputs(out, format, counts, report, inputs)
        style, notes = _fitted(given, IN_BOUTS if is_of_bouts else PLAIN)
        done = _in_recordings(workspace, style, label) if selection is None else _in_bouts(workspace, selection, style)
        problems, notes = workspace.all_problems(), notes + done.notes
    calls, durations_s = done.calls, {one.name: one.header.duration_s for one in done.recordings}
    written = [] if out is None else write_events(calls, Path(out), format=format, durations_s=durations_s)
    if counts is not None:
        write_table(done.counts.round(TIME_DECIMALS), Path(counts))
    if report is not None:
        from harken.report.segments import write_segment_report

        write_segment_report(
            Path(report),
            calls=calls,
            counts=done.counts,
            searched=done.recordings,
            hours=done.hours,
            problems=problems,
            notes=notes,
            settings={"Fitted to": "the examples" if given else "each recording", "Harken": __version__},
        )
    calls.attrs = {
        "set": done.name,
        "recordings": len(done.recordings),
        "hours": done.hours,
        "calls_per_hour": len(calls) / done.hours if done.hours else None,
        "counts": Rows(done.counts.astype(object).where(done.counts.notna(), None).to_dict("records")),  # type: ignore[arg-type]
        "problems": as_records(problems),
        "notes": notes,
        "written": [str(Path(path)) for path in [*written, counts, report] if path is not None],
    }
    return calls


def check_outputs(
    out: PathName | None, format: str | None, table: PathName | None, report: PathName | None, inputs: Sequence[Path]
) -> None:
    """For a verb that writes events, a second table and a page."""
    check_event_outputs(out, format, report, inputs)
    check_table_outputs(table, None, inputs)
    if out is not None and table is not None and Path(out).resolve() == Path(table).resolve():
        raise InputError(f"{out} is named for two tables. Give each a name of its own.")


def _fitted(given: Examples | None, style: Style) -> tuple[Style, list[str]]:
    if given is None:
        return style, []
    table = given.table[given.table["verdict"] != "absent"]
    chosen = table.iloc[np.linspace(0, len(table) - 1, min(len(table), _MOST_EXAMPLES)).round().astype(int)]
    sounds = [
        _with_context(given.recordings[number], chosen.iloc[[at]]) for at, number in enumerate(chosen["recording_id"])
    ]
    style, n_found = fit_style(sounds, style)
    low_hz, high_hz = style.band_hz or (0, 0)
    used = counted(len(chosen), "example") + f" of the {len(table):,}" * (len(table) > len(chosen))
    note = f"Fitted to {used}, at {low_hz:,.0f} to {high_hz:,.0f} Hz. It cuts {n_found} of them as marked."
    return style, [
        note + " To find a sound of several notes, or a faint one, use harken find." * (2 * n_found < len(chosen))
    ]


def _with_context(recording: Recording, example: pd.DataFrame) -> Sound:
    places = places_of(example)
    length = int(places["stop_sample"][0] - places["start_sample"][0])
    try:
        return read_sounds(recording, places, context=max(_CONTEXT_SAMPLES / length, 5))[0]
    except UnreadableAudioError as error:
        raise InputError(f"{example['origin'].iloc[0]}: the example cannot be read. {error}") from error


def _in_recordings(workspace: Workspace, style: Style, label: str) -> _Counted:
    heard = calls_in_recordings(workspace, style, label)
    name, calls = save_calls(workspace, heard, verb="segment", sought=label, parameters=asdict(style))
    catalogue, spans = heard.scope.catalogue, heard.scope.spans
    rows, size = np.unique(spans.rows), len(catalogue.ids)
    recorded_s = np.bincount(spans.rows, spans.durations_s(catalogue), size)[rows]
    n_calls = np.bincount(heard.events.rows, minlength=size)[rows]
    counts = pd.DataFrame({"file": catalogue.fields["file"][rows], "calls": n_calls, "recorded_s": recorded_s})
    counts["calls_per_hour"] = 3600 * n_calls / recorded_s
    return _Counted(name, calls, counts, heard.scope.recordings, recorded_s.sum() / 3600, heard.scope.notes)


def _in_bouts(workspace: Workspace, selection: Selection, style: Style) -> _Counted:
    survey = selection.survey
    bouts = survey.events.take(survey.events.values("verdict") != "absent")
    catalogue, places = bouts.catalogue, places_of(bouts.table)
    ids = catalogue.ids[np.union1d(survey.effort.rows, bouts.rows)].tolist()
    recordings = {number: workspace.gathered.recording(number) for number in ids}
    cut = cut_or_report(workspace, places, recordings, style)
    counts = event_table(bouts).drop(columns="calls", errors="ignore")
    n_calls = pd.Series(np.bincount(cut.owners, minlength=len(bouts)), dtype="Int64")
    counts.insert(4, "calls", n_calls.mask(n_calls.index.isin([one.place for one in cut.lost])))
    table = calls_table(cut, places).assign(label=bouts.table["label"].to_numpy(object)[cut.owners])
    with workspace.collection.writing() as db:
        table["event_number"] = numbered_places(db, table)["event_id"].to_numpy(np.int64)
    events = Events.of(catalogue, table, bouts.fields.iloc[cut.owners].reset_index(drop=True))
    is_first = ~are_repeats(events.table)
    added = pd.DataFrame({"bout": counts["event_id"].to_numpy(object)[cut.owners][is_first]})
    family = "segment:" + "+".join(sorted(one.name for one in selection.sets))
    name, calls = save_derived(
        workspace,
        selection,
        events.take(is_first),
        added,
        verb="segment",
        family=family,
        parameters=asdict(style),
        seed=0,
    )
    notes = list(selection.notes)
    if n_shared := int((~is_first).sum()):
        notes.append(
            f"Bouts overlap. {counted(n_shared, 'call')} count for each of their bouts, but once in the total."
        )
    with_audio = [one for one in recordings.values() if one.has_audio]
    return _Counted(name, calls, counts, with_audio, float(survey.effort.durations_s(catalogue).sum() / 3600), notes)
