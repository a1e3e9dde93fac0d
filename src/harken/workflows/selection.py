"""The events that a verb is to work on: those of some sets, in the gathered recordings, that pass the filter."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from harken.catalogue.counts import Survey
from harken.catalogue.events import Events
from harken.catalogue.fields import TIME_FIELDS, Catalogue
from harken.catalogue.spans import Spans
from harken.catalogue.where import Condition
from harken.core.arrays import Ints
from harken.core.errors import InputError
from harken.core.words import counted, some
from harken.store.members import read_members, read_searched
from harken.store.tallies import StoredSet, has_scores, sets_called, stored_sets, tally
from harken.workflows.imports import Source, import_tables
from harken.workflows.workspace import Workspace, listed

_NO_SET = StoredSet(-1, "", "", "", "")


@dataclass(frozen=True, slots=True)
class Selection:
    sets: list[StoredSet]
    survey: Survey
    by_set: Survey
    """The same, but an event that several sets hold stands once for each."""
    notes: list[str]


def select_events(
    workspace: Workspace,
    sources: Sequence[Source],
    names: str | Sequence[str] | None,
    *,
    with_spares: bool = False,
    prefers_scores: bool = False,
) -> Selection:
    """The tables' events and those of the sets named, or else those of the one set that could be meant."""
    with workspace.collection.reading() as db:
        sets_called(db, listed(names))  # Refused before anything is imported.
    wanted = [*import_tables(workspace, sources), *listed(names)]
    with workspace.collection.reading() as db:
        sets = sets_called(db, wanted)
    sets = sets or [_only_set(workspace, prefers_scores=prefers_scores)]
    survey, notes = survey_of(workspace, sets, with_spares=with_spares)
    if not len(survey.recorded.rows):
        raise nothing_left(workspace, survey.events.catalogue)
    _forget_other_tables(workspace, survey)
    table, by_set = survey.events.table, survey
    # An event that stands in two sets is one. Within a set it may stand twice, as on two tiers.
    if len(sets) > 1:
        is_first = table["set"] == table.groupby(["event_number", "label"], sort=False)["set"].transform("first")
        survey = replace(survey, events=survey.events.take(is_first.to_numpy()))
        if (survey.events.table.groupby(["row", "label"])["set"].nunique() > 1).any():
            notes.append(
                "Several sets have a label in one recording. A sound that they place differently counts twice."
            )
    return Selection(sets, survey, by_set, notes)


def survey_of(
    workspace: Workspace, sets: Sequence[StoredSet], *, with_spares: bool = False
) -> tuple[Survey, list[str]]:
    """With notes on what the filter could not judge."""
    catalogue, rows = workspace.catalogue, workspace.rows
    with workspace.collection.reading() as db:
        members = [read_members(db, one.id, list(workspace.gathered.held), with_spares=with_spares) for one in sets]
        searched = pd.concat([read_searched(db, one.id).assign(set=one.name) for one in sets or [_NO_SET]])
        table = pd.concat(members or [read_members(db, -1, [])], ignore_index=True)
    table["set"] = np.repeat(np.array([one.name for one in sets], object), [len(part) for part in members])
    searched = searched.assign(row=catalogue.rows_of(searched["recording_id"]))
    searched = searched[searched["row"].isin(rows)]
    events = Events.of(catalogue, table, _unpacked(table.pop("fields"))).reconciled(searched["row"].to_numpy(np.int64))
    conditions = [condition.among(events.names) for condition in workspace.conditions]
    of_time = [condition for condition in conditions if condition.field not in events.own_names]
    for one in conditions:
        if one.field in ("set", "label") and one.field not in events.fields:
            searched = searched[(searched[one.field] == "") | one.holds(searched[one.field].to_numpy(object))]
    spans = {
        (str(name), str(label)): _spans(part, catalogue).where(events.catalogue, of_time)
        for (name, label), part in searched.groupby(["set", "label"])
    }
    recorded = Spans.whole(catalogue, rows).where(events.catalogue, of_time)
    notes = undated_notes(events.catalogue, rows, of_time) + _idle_notes(events, conditions)
    return Survey(events.where(conditions), recorded, spans), notes


def undated_notes(catalogue: Catalogue, rows: Ints, conditions: Sequence[Condition]) -> list[str]:
    notes = []
    for condition in (one for one in conditions if one.field in TIME_FIELDS and one.value):
        name = condition.field
        counts = pd.Series(catalogue.values(name, rows, np.zeros_like(rows), needs_zone=False)).value_counts()
        if n_undated := int(counts.get("", 0)):
            notes.append(f"The filter left out {counted(n_undated, 'recording')} whose {name} is not known.")
        if vague := [value for value in counts.index if value and condition.is_open_for(value)]:
            n_vague = counted(int(counts[vague].sum()), "recording")
            notes.append(f"The filter left out {n_vague} whose {name} is too vague for {condition}: {some(vague)}.")
    return list(dict.fromkeys(notes))


def nothing_left(workspace: Workspace, catalogue: Catalogue) -> InputError:
    """For a filter that no recording passes: what its fields hold instead."""
    rows, lines = workspace.rows, []
    if not len(rows):
        return InputError("There are no recordings to work on. Name some, or a table of events with --events.")
    for name in dict.fromkeys(
        condition.among(catalogue.names).field
        for condition in workspace.conditions
        if condition.is_among(catalogue.names)
    ):
        values = sorted(set(catalogue.values(name, rows, np.zeros_like(rows), needs_zone=False)) - {""})
        is_range = name in ("date", "night", "time") and len(values) > 1
        held = f"from {values[0]} to {values[-1]}" if is_range else some(values)
        lines.append(f"Their {name} is {held}." if values else f"None has a {name}.")
    wanted = " and ".join(map(str, workspace.conditions))
    return InputError(" ".join([f"None of the {counted(len(rows), 'recording')} has {wanted}.", *lines]))


def _idle_notes(events: Events, conditions: Sequence[Condition]) -> list[str]:
    """A misspelled label would otherwise pass for one that was never found."""
    return [
        f"No event has {condition}. There are {some(pd.unique(events.values(condition.field)))}."
        for condition in conditions
        if condition.field in events.own_names and condition.operator == "=" and len(events)
        if not condition.holds(events.values(condition.field)).any()
    ]


def _forget_other_tables(workspace: Workspace, survey: Survey) -> None:
    """That some other set's recordings have no audio is no problem of this one."""
    catalogue = survey.events.catalogue
    rows = np.setdiff1d(np.flatnonzero(catalogue.n_samples == 0), survey.effort.rows)
    others, gathered = set(catalogue.fields["file"][rows]), workspace.gathered
    workspace.gathered = replace(gathered, problems=[one for one in gathered.problems if one.file not in others])


def _only_set(workspace: Workspace, *, prefers_scores: bool) -> StoredSet:
    with workspace.collection.reading() as db:
        sizes = {one: tally(db, one.id, workspace.gathered.held) for one in stored_sets(db)}
        fitting = [one for one, size in sizes.items() if size.recordings]
        fitting = [one for one in fitting if prefers_scores and has_scores(db, one.id)] or fitting
    if not fitting:
        raise InputError(
            f"There are no events for {'those recordings' if workspace.roots else workspace.collection.folder}. "
            "Name a table with --events, or run harken find first."
        )
    if len(fitting) > 1:
        lines = [f"  {one.name}: {counted(sizes[one].events, 'event')}, from {one.verb}" for one in fitting[:20]]
        raise InputError("\n".join([f"Any of {len(fitting)} sets could be meant. Choose with --set NAME:", *lines]))
    return fitting[0]


def _spans(searched: pd.DataFrame, catalogue: Catalogue) -> Spans:
    rows, stops = searched["row"].to_numpy(np.int64), searched["stop_tick"].to_numpy(np.int64, na_value=-1)
    starts = searched["start_tick"].to_numpy(np.int64)
    return Spans(rows, starts, np.where(stops < 0, catalogue.n_ticks[rows], stops))


def _unpacked(texts: "pd.Series[str]") -> pd.DataFrame:
    codes, distinct = pd.factorize(texts)
    fields = pd.DataFrame(json.loads(f"[{','.join(distinct)}]"), index=range(len(distinct)), dtype=object)
    return fields.fillna("").take(codes).set_axis(texts.index)
