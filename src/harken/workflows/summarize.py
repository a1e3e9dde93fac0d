"""Counts and durations of events by any field, per recorded hour."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Unpack

import numpy as np
import pandas as pd

from harken import __version__
from harken.catalogue.counts import MEASURES, Survey, count_by, presence_by, widened
from harken.catalogue.fields import TIME_FIELDS
from harken.catalogue.overview import place_field
from harken.catalogue.where import field_among
from harken.core.errors import InputError, Problem, as_records
from harken.core.output import PathName, check_table_outputs
from harken.core.words import counted
from harken.formats.export import write_table
from harken.workflows.differences import FAMILY, Tests, differences_by
from harken.workflows.imports import Tables, read_tables
from harken.workflows.inputs import inputs_of
from harken.workflows.selection import Selection, select_events
from harken.workflows.workspace import Audio, Options, listed, open_workspace

PRESENCE, MATRIX = "presence", "matrix"
_PERIODS = ("night", "date")


@dataclass
class Summary:
    """`table` has a row for each group, and `presence` one for each site with a column for each night."""

    table: pd.DataFrame
    by: list[str]
    sets: list[str]
    recordings: int
    hours: float
    """Those that were looked through."""
    problems: list[Problem]
    notes: list[str]
    _survey: Survey = field(repr=False)
    written: list[str] = field(default_factory=list)
    tests: Tests | None = None

    @property
    def events(self) -> int:
        return int(self.table["events"].sum())

    @property
    def duration_s(self) -> float:
        return float(self.table["duration_s"].sum())

    @property
    def is_nightly(self) -> bool:
        """Whether `table` has every night, with the column `present`."""
        return "present" in self.table and "present" not in self.by

    @property
    def presence_fields(self) -> list[str]:
        """The first columns of `presence`, which name its rows."""
        return _presence_fields(self._survey, self.by)[:-1]

    @cached_property
    def presence(self) -> pd.DataFrame:
        by = _presence_fields(self._survey, self.by)
        table = widened(self.table if by == self.by and self.is_nightly else presence_by(self._survey, by), by)
        if table.empty and self._survey.events.catalogue.clocks.is_known[self._survey.recorded.rows].any():
            raise InputError(f"There are no events, so there are no rows by {' and '.join(by[:-1])}.")
        if table.empty:
            raise InputError("No recording has a clock time, so there are no nights. Give times with --metadata.")
        return table

    def facts(self) -> dict[str, Any]:
        """All but the tables, as plain values."""
        names = ("by", "sets", "events", "duration_s", "recordings", "hours", "notes", "written")
        return {name: getattr(self, name) for name in names} | {"problems": as_records(self.problems)}

    def as_json(self) -> dict[str, Any]:
        tests = {"tests": self.tests.as_json()} if self.tests else {}
        return self.facts() | {"rows": json.loads(self.table.to_json(orient="records"))} | tests


def summarize(
    audio: Audio = (),
    *,
    events: Tables = None,
    set: str | Sequence[str] | None = None,
    by: str | Sequence[str] | None = None,
    test: bool = False,
    format: str | None = None,
    out: PathName | None = None,
    report: PathName | None = None,
    **options: Unpack[Options],
) -> Summary:
    """Count the events of a `set`, or of tables, `by` fields (default: the label), against the time looked through.

    `out` gets the table or, with `format="presence"`, the site-by-night table. With `test`, `.tests` tells which groups
    have more of the sound than which, and `out` gets a row for each pair or, with `format="matrix"`, the matrices.
    """
    _check_choices(format, listed(by), test=test)
    sources = read_tables(events)
    check_table_outputs(out, report, [file for source in sources for file in source.files])
    with open_workspace(audio, purpose="look", **options) as workspace:
        selection = select_events(workspace, sources, set)
        check_table_outputs(out, report, inputs_of(workspace, out))
        problems, conditions = workspace.all_problems(), workspace.conditions
    summary = _summary(selection, listed(by), problems, is_presence=format == PRESENCE)
    table = (summary.presence if format == PRESENCE else summary.table).round(6)
    if test:
        summary.tests = differences_by(selection.survey, summary.by)
        table = summary.tests.matrices if format == MATRIX else summary.tests.pairs
    if out is not None:
        write_table(table, Path(out))
        summary.written.append(str(out))
    if report is not None:
        _write_report(summary, Path(report), " and ".join(map(str, conditions)))
        summary.written.append(str(report))
    return summary


def _check_choices(format: str | None, by: Sequence[str], *, test: bool) -> None:
    if format not in (None, MATRIX if test else PRESENCE):
        raise InputError(
            f"The only format of a summary is {PRESENCE}, or {MATRIX} with --test. "
            "The extension of --out picks CSV or XLSX."
        )
    if test and not by:
        raise InputError("A test compares groups of recordings. Name their field, as with --by poet.")


def _summary(selection: Selection, asked: Sequence[str], problems: list[Problem], *, is_presence: bool) -> Summary:
    names = selection.survey.events.names
    parts = [part.strip() for text in asked for part in ([text] if text in names else text.split(","))]
    by = list(dict.fromkeys(field_among(part, names) for part in parts))
    survey = selection.by_set if "set" in by else selection.survey
    if is_presence and (others := [name for name in by if name in TIME_FIELDS and name not in _PERIODS]):
        raise InputError(f"--format presence has a column for each night or date, so it cannot be by {others[0]}.")
    by = _presence_fields(survey, by) if is_presence else by or ["label"]
    is_grid = is_presence or _is_nightly(survey, by)
    by = sorted(by, key=_PERIODS.__contains__) if is_grid else by
    table = presence_by(survey, by) if is_grid else count_by(survey, by)
    effort = survey.effort
    hours = float(effort.durations_s(survey.events.catalogue).sum() / 3600)
    notes = selection.notes + _notes(selection, by, table)
    sets = [one.name for one in selection.sets]
    return Summary(table, by, sets, len(np.unique(effort.rows)), hours, problems, notes, survey)


def _is_nightly(survey: Survey, by: Sequence[str]) -> bool:
    """By site and night, a night without a row would be taken for one without the sound.

    That holds for recorders. The dates of a catalogue, or of the events' own column, have no nights between them.
    """
    events, periods = survey.events, [name for name in by if name in TIME_FIELDS]
    if len(by) < 2 or len(periods) != 1 or periods[0] not in _PERIODS or periods[0] in events.own_names:
        return False
    return bool(events.catalogue.clocks.is_known[survey.recorded.rows].any())


def _presence_fields(survey: Survey, by: Sequence[str]) -> list[str]:
    """The rows are the other fields, or the site; and the label where there are several, lest one pass for all."""
    places = [name for name in by if name not in TIME_FIELDS and name != "label"]
    places = places or [place_field(survey.events.catalogue, survey.recorded)]
    label = ["label"] * (len(survey.labels) > (0 if "label" in by else 1))
    return [*places, *label, "date" if "date" in by else "night"]


def _notes(selection: Selection, by: Sequence[str], table: pd.DataFrame) -> list[str]:
    survey, notes = selection.survey, []
    covered, verdicts = np.unique(survey.effort.rows), survey.events.values("verdict")
    if n_unsearched := len(np.setdiff1d(survey.recorded.rows, covered)):
        notes.append(f"Not looked through, and so left out: {counted(n_unsearched, 'recording')}.")
    if any(one.verb == "import" for one in selection.sets) and (
        n_bare := len(np.setdiff1d(covered, survey.events.rows))
    ):
        notes.append(f"Counted as checked, with nothing found: {counted(n_bare, 'recording')}.")
    if n_rejected := int((verdicts == "absent").sum()):
        notes.append(f"Rejected, and so left out: {counted(n_rejected, 'event')}.")
    for name in by:
        if name in survey.events.fields and table["recorded_h"].notna().any():
            notes.append(
                f"Since {name} is a column of the events, each {name} is set against all the hours. "
                "If it describes recordings, give it in a sheet, with --metadata."
            )
        elif name not in survey.events.own_names and (table[name] == "").any():
            notes.append(f"The {name} of some recordings is not known. They have a row in which it is empty.")
    return notes


def _write_report(summary: Summary, path: Path, where: str) -> None:
    from harken.report.differences import panels_of
    from harken.report.summary import write_summary_report

    survey, notes, tests = summary._survey, list(summary.notes), summary.tests
    clocks, rows = survey.events.catalogue.clocks, survey.recorded.rows
    presence = activity = None
    if clocks.is_known[rows].any() and not {"night", "hour"} & {*survey.events.catalogue.fields, *survey.events.fields}:
        try:
            nightly = _presence_fields(survey, [name for name in summary.by if name not in ("date", "file")])
            presence, activity = widened(presence_by(survey, nightly), nightly), count_by(survey, ["night", "hour"])
            activity = activity[activity["hour"] != ""].astype({"hour": int})
        except InputError as error:
            notes.append(f"Nights are not shown. {error}")
    settings = {"Sets": ", ".join(summary.sets), "Filter": where or "none", "Harken": __version__}
    write_summary_report(
        path,
        by=summary.by,
        table=summary.table.dropna(subset="events")[[*summary.by, *MEASURES]],
        presence=presence,
        activity=activity,
        settings=settings,
        problems=summary.problems,
        notes=notes,
        tests=panels_of(tests.pairs, tests.groups, tests.recordings) if tests else (),
        test_notes=[FAMILY, *tests.notes] if tests else (),
    )
