"""The calls of the recordings that a verb works on, or of some of their events, with what was listened to."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from harken import __version__
from harken.catalogue.events import Events
from harken.catalogue.spans import Spans
from harken.core.arrays import Ints
from harken.core.errors import InputError, Problem
from harken.core.recordings import Recording
from harken.features.adapting import Style
from harken.store.sets import Run, save_set
from harken.workflows.cutting import Cut, Lost, cut_places
from harken.workflows.export import event_table
from harken.workflows.hearing import Places, places_of
from harken.workflows.ingest import canonical_path
from harken.workflows.places import place_verdicts
from harken.workflows.scope import Scope, scope_of
from harken.workflows.verdicts import same_sounds
from harken.workflows.workspace import Workspace

LABEL = "call"


@dataclass(frozen=True, slots=True)
class Heard:
    events: Events
    scope: Scope
    """Without what could not be read."""


def calls_in_recordings(workspace: Workspace, style: Style, label: str = LABEL) -> Heard:
    scope = scope_of(workspace)
    ids, stops = np.array([(one.id, one.header.n_samples) for one in scope.recordings]).T
    places = places_of(pd.DataFrame({"recording_id": ids, "start_sample": 0, "stop_sample": stops}))
    cut = cut_or_report(workspace, places, {one.id: one for one in scope.recordings}, style)
    table = calls_table(cut, places).assign(label=label)
    events = _not_rejected(workspace, Events.of(scope.catalogue, table), label).where(scope.conditions)
    return Heard(events, without_lost(scope, ids, cut.lost))


def cut_or_report(workspace: Workspace, places: Places, recordings: Mapping[int, Recording], style: Style) -> Cut:
    """What cannot be cut joins the workspace's problems. If that is everything, it is an error."""
    reasons = {number: reason for number, one in recordings.items() if (reason := _obstacle(one, style))}
    is_barred = np.isin(places["recording_id"], list(reasons))
    rows = np.flatnonzero(~is_barred)
    cut = cut_places(places[rows], recordings, style, cache=workspace.collection.cache, pool=workspace.pool)
    lost = [one._replace(place=int(rows[one.place])) for one in cut.lost]
    for at in np.flatnonzero(is_barred).tolist():
        number, _, start, stop, *_ = places[at].item()
        lost.append(Lost(at, (start, stop), reasons[number]))
    problems = [Problem(recordings[places["recording_id"][one.place]].name, f"Not cut: {one.reason}") for one in lost]
    if (
        lost
        and sum(stop - start for _, (start, stop), _ in lost) >= (places["stop_sample"] - places["start_sample"]).sum()
    ):
        raise InputError(f"Nothing could be cut into calls. {problems[0].file}: {lost[0].reason}")
    workspace.problems += dict.fromkeys(problems)
    return Cut(cut.calls, rows[cut.owners], lost)


def calls_table(cut: Cut, places: Places) -> pd.DataFrame:
    table = pd.DataFrame(cut.calls).drop(columns="tone").round({"low_hz": 1, "high_hz": 1})
    return table.assign(recording_id=places["recording_id"][cut.owners], score=np.nan)


def save_calls(
    workspace: Workspace, heard: Heard, *, verb: str, sought: str, parameters: Mapping[str, object], seed: int = 0
) -> tuple[str, pd.DataFrame]:
    """Store them as a set that is named after the verb. Returns its name, and them as a table."""
    audio, where = sorted(str(canonical_path(root)) for root in workspace.roots), list(map(str, workspace.conditions))
    origin, parameters = json.dumps([audio, sorted(where)]), {**parameters, "where": where}
    run, events = Run(verb, origin, {"audio": audio}, parameters, seed, __version__), heard.events
    with workspace.collection.writing() as db:
        saved = save_set(db, verb, events.table, run=run, searched=heard.scope.searched_for(sought))
    return saved.name, event_table(replace(events, table=events.table.assign(event_number=saved.event_numbers)))


def _obstacle(recording: Recording, style: Style) -> str | None:
    if not recording.has_audio:
        return "It has no audio. Name the folder that holds it."
    if style.band_hz and style.band_hz[0] >= recording.header.nyquist_hz:
        return f"It holds nothing above {recording.header.nyquist_hz:g} Hz, and the examples lie above that."
    return None


def _not_rejected(workspace: Workspace, events: Events, label: str) -> Events:
    """A verdict outlives the set, even if the call's edges have moved a little."""
    verdicts = place_verdicts([label], collection=workspace.collection, gathered=workspace.gathered).events
    rejected = verdicts[verdicts["verdict"] == "absent"]
    return events.take(same_sounds(events.table, rejected) < 0) if len(rejected) else events


def without_lost(scope: Scope, ids: Ints, lost: list[Lost]) -> Scope:
    """So that what could not be read does not pass for a time with no calls."""
    if not lost:
        return scope
    catalogue, rows = scope.catalogue, scope.catalogue.rows_of(ids[[one.place for one in lost]])
    holes = Spans(rows, *(catalogue.clocks.ticks(rows, ends) for ends in np.array([one.own for one in lost]).T))
    holes = holes.merged(catalogue)
    # Between any two neighbouring edges, time is all in or all out.
    both = Spans.joined([scope.spans, holes])
    rows, ticks = np.unique([np.tile(both.rows, 2), np.append(both.starts, both.stops)], axis=1)
    parts = Spans(rows[:-1], ticks[:-1], ticks[1:])
    is_left = scope.spans.hold(catalogue, *parts[:2]) & ~holes.hold(catalogue, *parts[:2])
    spans = parts.take(is_left).merged(catalogue)
    left = set(catalogue.ids[spans.rows].tolist())
    return replace(scope, spans=spans, recordings=[one for one in scope.recordings if one.id in left])
