"""Adding to a collection, and telling what it holds."""

import heapq
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from harken.core.errors import Problem, as_records
from harken.core.output import PathName, check_table_outputs
from harken.store.metadata import sheet_sources
from harken.store.tallies import StoredSet, Tally, sets_called, stored_sets, tally
from harken.workflows.inputs import inputs_of
from harken.workflows.workspace import Audio, Options, Workspace, listed, open_workspace

if TYPE_CHECKING:
    from collections.abc import Sequence

    from pandas import DataFrame

    from harken.catalogue.fields import Catalogue
    from harken.catalogue.spans import Spans
    from harken.workflows.imports import Tables

_FIRST_SHOWN = 10


@dataclass
class Status:
    """`table` has a row for each recording, and `coverage` the hours recorded at each place on each day."""

    collection: Path
    recordings: int
    new: int
    """The recordings that this call added."""
    hours: float
    sets: list[dict[str, Any]]
    sheets: list[str]
    problems: list[Problem]
    notes: list[str]
    first_recordings: list[dict[str, Any]]
    _workspace: Workspace = field(repr=False)
    _filtered: "tuple[Catalogue, Spans] | None" = field(repr=False)
    written: list[str] = field(default_factory=list)

    @property
    def events(self) -> int:
        """In all sets, without the rejected ones."""
        return sum(one["events"] for one in self.sets)

    @cached_property
    def table(self) -> "DataFrame":
        from harken.catalogue.overview import recordings_table

        return recordings_table(*self._recorded)

    @cached_property
    def coverage(self) -> "DataFrame":
        from harken.catalogue.overview import coverage_table

        return coverage_table(*self._recorded)

    def as_json(self) -> dict[str, Any]:
        names = ("recordings", "new", "hours", "events", "sets", "sheets", "notes", "written")
        facts = {name: getattr(self, name) for name in names}
        return {"collection": str(self.collection), **facts, "problems": as_records(self.problems)}

    @cached_property
    def _recorded(self) -> "tuple[Catalogue, Spans]":
        from harken.catalogue.spans import Spans

        with self._workspace.reopened() as workspace:
            return self._filtered or (workspace.catalogue, Spans.whole(workspace.catalogue, workspace.rows))


def add(
    audio: Audio = (),
    *,
    events: "Tables" = None,
    out: PathName | None = None,
    report: PathName | None = None,
    **options: Unpack[Options],
) -> Status:
    """Add recordings, tables of `events`, `metadata` sheets or a `timezone`, and return the status of what was named.

    With none of them, the folders that were added before are scanned again.
    """
    is_rescan = events is None and options.get("metadata") is None and options.get("timezone") is None
    return _status(audio, events, None, out, report, is_rescan=is_rescan, **options)


def status(
    audio: Audio = (),
    *,
    events: "Tables" = None,
    set: "str | Sequence[str] | None" = None,
    out: PathName | None = None,
    report: PathName | None = None,
    **options: Unpack[Options],
) -> Status:
    """What the collection holds. `out` is a table of the recordings, and `report` a page with their recorded time."""
    return _status(audio, events, set, out, report, is_rescan=False, **options)


def _status(
    audio: Audio,
    events: "Tables",
    names: "str | Sequence[str] | None",
    out: PathName | None,
    report: PathName | None,
    *,
    is_rescan: bool,
    **options: Unpack[Options],
) -> Status:
    sources = []
    if events is not None:
        from harken.workflows.imports import import_tables, read_tables

        sources = read_tables(events)
    tables = [file for source in sources for file in source.files]
    check_table_outputs(out, report, tables)
    with open_workspace(audio, purpose="rescan" if is_rescan else "look", **options) as workspace:
        check_table_outputs(out, report, inputs_of(workspace, out))
        if sources:
            names = [*import_tables(workspace, sources), *listed(names)]
        else:
            workspace.save_sheets()
        with workspace.collection.reading() as db:
            sets = sets_called(db, listed(names)) or stored_sets(db)
        result = _measure(workspace, sets)
    _write(result, out, report)
    return result


def _measure(workspace: Workspace, sets: "Sequence[StoredSet]") -> Status:
    held, filtered, notes = workspace.gathered.held, None, list[str]()
    if workspace.conditions:
        from harken.catalogue.overview import audio_hours
        from harken.workflows.selection import survey_of

        survey, notes = survey_of(workspace, sets)
        filtered = survey.events.catalogue, survey.recorded
        held = {number: held[number] for number in filtered[0].ids[survey.recorded.rows].tolist()}
    with workspace.collection.reading() as db:
        sizes, sheets = {one: tally(db, one.id, held) for one in sets}, sheet_sources(db)
    if filtered:
        hours, (names, verdicts) = audio_hours(*filtered), (survey.events.table[name] for name in ("set", "verdict"))
        for one, size in sizes.items():
            n_rejected = int((verdicts[names == one.name] == "absent").sum())
            sizes[one] = Tally(int((names == one.name).sum()) - n_rejected, n_rejected, size.recordings)
    else:
        hours = sum(at.n_samples / at.rate_hz for _, at in held.values()) / 3600
    shown = [
        {"name": one.name, "verb": one.verb, **size._asdict(), "created_at": one.created_at}
        for one, size in sizes.items()
        if size.recordings or not (workspace.roots or filtered)
    ]
    first = [
        {"file": name, "duration_s": at.n_samples / at.rate_hz, "rate_hz": at.rate_hz, "channels": at.n_channels}
        for name, at in heapq.nsmallest(_FIRST_SHOWN, (entry for entry in held.values() if entry[1].n_samples))
    ]
    new, problems = sum(number > workspace.last_old_id for number in held), workspace.all_problems()
    folder = workspace.collection.folder
    return Status(folder, len(held), new, hours, shown, sheets, problems, notes, first, workspace, filtered)


def _write(result: Status, out: PathName | None, report: PathName | None) -> None:
    if out is not None:
        from harken.formats.export import write_table

        write_table(result.table, Path(out))
        result.written.append(str(out))
    if report is not None:
        import pandas as pd

        from harken.catalogue.overview import clock_notes, fields_table
        from harken.report.status import write_status_report

        place_field, coverage = result.coverage.columns[0], result.coverage.set_axis(["place", "date", "hours"], axis=1)
        write_status_report(
            Path(report),
            collection=result.collection.name,
            recordings=result.recordings,
            hours=result.hours,
            events=result.events,
            coverage=coverage[coverage["date"] != ""],
            place_field=place_field,
            undated_hours=float(coverage.loc[coverage["date"] == "", "hours"].sum()),
            sets=pd.DataFrame(result.sets, columns=["name", "verb", *Tally._fields, "created_at"]),
            fields=fields_table(*result._recorded),
            problems=result.problems,
            notes=[*result.notes, *clock_notes(*result._recorded)],
        )
        result.written.append(str(report))
