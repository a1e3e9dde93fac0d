"""Finding the sounds that recur in a collection, with no examples."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, Unpack

import numpy as np
import pandas as pd

from harken import __version__
from harken.calls.recurring import FEWEST_MEMBERS, assigned, exemplars_of, recurring_groups
from harken.catalogue.events import Events
from harken.core.arrays import Bools, Ints
from harken.core.errors import InputError, as_records
from harken.core.output import PathName
from harken.core.words import counted
from harken.encoders.registry import DEFAULT, full_name
from harken.features.clustering import STRAY
from harken.features.segmenting import PLAIN
from harken.formats.export import TIME_DECIMALS, write_events, write_table
from harken.workflows.calling import calls_in_recordings, save_calls
from harken.workflows.export import COLUMNS
from harken.workflows.given_vectors import is_given
from harken.workflows.inputs import inputs_of
from harken.workflows.segment import check_outputs
from harken.workflows.vectors import Vectors, vectors_of
from harken.workflows.workspace import Audio, Options, Workspace, check_seed, open_workspace

UNGROUPED = "ungrouped"
MOST_SAMPLED = 12_000
_ASSIGNED_AT_ONCE = 48_000
_N_EXEMPLARS = 5


class _Grouping(NamedTuple):
    labels: Ints
    exemplars: list[Ints]
    encoder: str
    notes: list[str]


def discover(
    audio: Audio = (),
    *,
    encoder: str | None = None,
    out: PathName | None = None,
    format: str | None = None,
    exemplars: PathName | None = None,
    report: PathName | None = None,
    seed: int = 0,
    **options: Unpack[Options],
) -> pd.DataFrame:
    """The calls in `audio` (default: the whole collection), each labelled with its group or as "ungrouped".

    `exemplars` is a table to write, with a few typical calls of each group, which `find` takes as its examples.
    `.attrs` has `groups`, `ungrouped`, `sampled`, `encoder`, `set`, `recordings`, `hours`, `problems`, `notes` and
    `written`.
    """
    check_seed(seed)
    check_outputs(out, format, exemplars, report, [])
    if encoder is not None and is_given(encoder):
        raise InputError("discover cuts its own calls, so no vectors can be given for them. Use harken repertoire.")
    encoder = full_name(encoder or DEFAULT)
    with open_workspace(audio, purpose="listen", **options) as workspace:
        workspace.save_sheets()
        check_outputs(out, format, exemplars, report, [*inputs_of(workspace, out), *inputs_of(workspace, exemplars)])
        heard = calls_in_recordings(workspace, PLAIN)
        events = Events.of(heard.events.catalogue, heard.events.table.reset_index(drop=True))
        found = _grouping(workspace, events, encoder, np.random.default_rng(seed))
        names = np.array([*(f"group-{number + 1:02}" for number in range(len(found.exemplars))), UNGROUPED], object)
        heard = replace(heard, events=replace(events, table=events.table.assign(label=names[found.labels])))
        parameters = {"encoder": found.encoder}
        name, calls = save_calls(workspace, heard, verb="discover", sought="", parameters=parameters, seed=seed)
        problems, notes = workspace.all_problems(), heard.scope.notes + found.notes
    searched, groups = heard.scope.recordings, _summary(calls)
    typical = calls.iloc[np.concatenate([np.empty(0, np.int64), *found.exemplars])]
    durations_s = {one.name: one.header.duration_s for one in searched}
    written = [] if out is None else write_events(calls, Path(out), format=format, durations_s=durations_s)
    if exemplars is not None:
        write_table(typical[COLUMNS[:7]].round(TIME_DECIMALS), Path(exemplars))
    if report is not None:
        from harken.report.discovery import write_discovery_report

        write_discovery_report(
            Path(report),
            calls=calls,
            groups=groups,
            exemplars=typical,
            searched=searched,
            problems=problems,
            notes=notes,
            settings={"Encoder": found.encoder, "Seed": str(seed), "Harken": __version__},
        )
    calls.attrs = {
        "set": name,
        "groups": groups.to_dict("records"),
        "ungrouped": int((found.labels == STRAY).sum()),
        "sampled": min(len(calls), MOST_SAMPLED),
        "encoder": found.encoder,
        "recordings": len(searched),
        "hours": heard.scope.hours_in(searched),
        "problems": as_records(problems),
        "notes": notes,
        "written": [str(Path(path)) for path in [*written, exemplars, report] if path is not None],
    }
    return calls


def _grouping(workspace: Workspace, events: Events, encoder: str, rng: np.random.Generator) -> _Grouping:
    """Groups are found in a sample. The other calls then join them, so many at a time that memory stays bounded."""
    labels = np.full(len(events), STRAY)
    if len(events) < FEWEST_MEMBERS:
        return _Grouping(labels, [], encoder, [f"A group takes at least {FEWEST_MEMBERS} calls."])
    is_sampled = rng.permutation(len(events)) < MOST_SAMPLED
    sample = vectors_of(workspace, events.take(is_sampled), encoder)
    table, vectors, notes = sample.events.table, sample.flat(), list(sample.notes)
    rows, sizes = table.index.to_numpy(), [table["duration_s"], table["low_hz"].clip(lower=1), table["high_hz"]]
    labels[rows] = own = recurring_groups(vectors, np.log2(np.column_stack(sizes)), rng=rng)
    if len(rest := np.flatnonzero(~is_sampled)):
        for first in range(0, len(rest) if own.max() != STRAY else 0, _ASSIGNED_AT_ONCE):
            is_next = np.isin(np.arange(len(events)), rest[first : first + _ASSIGNED_AT_ONCE])
            _assign(workspace, events, is_next, sample, labels)
        notes.append(
            f"The groups were found in a random sample of {MOST_SAMPLED:,} of the {counted(len(events), 'call')}, and "
            "the others joined them. A rare sound may be missed: look at one site or night with --where."
        )
    return _Grouping(labels, [rows[one] for one in exemplars_of(vectors, own, _N_EXEMPLARS)], sample.name, notes)


def _assign(workspace: Workspace, events: Events, is_next: Bools, sample: Vectors, labels: Ints) -> None:
    rate_hz = sample.choice.rate_hz if sample.choice else None
    more = vectors_of(workspace, events.take(is_next), sample.name, rate_hz=rate_hz)
    both = replace(sample, values=np.concatenate([sample.values, more.values]))  # They must share one scale.
    labels[more.events.table.index] = assigned(both.flat(), labels[sample.events.table.index])


def _summary(calls: pd.DataFrame) -> pd.DataFrame:
    """A row for each group, with the medians of its calls."""
    grouped = calls[calls["label"] != UNGROUPED].assign(duration_s=calls["end_s"] - calls["start_s"]).groupby("label")
    medians = {name: (name, "median") for name in ("duration_s", "low_hz", "high_hz")}
    table = grouped.agg(calls=("file", "size"), recordings=("file", "nunique"), **medians).round(TIME_DECIMALS)
    return table.loc[sorted(table.index, key=lambda name: (len(name), name))].reset_index()
