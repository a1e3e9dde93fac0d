"""Each individual's calls, sorted into types."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Unpack, get_args

import numpy as np
import pandas as pd

from harken import __version__
from harken.calls.call_types import Repertoire, describe
from harken.calls.repertoires import FEWEST_RECORDINGS, Calls, Method, Recipe, calls_of, resample, sort_calls
from harken.catalogue.events import Events
from harken.core.arrays import Ints
from harken.core.errors import InputError, as_records
from harken.core.output import PathName
from harken.core.words import counted, some
from harken.formats.export import check_event_outputs, write_events
from harken.jobs.runner import Pool
from harken.workflows.derived import field_of, renaming_notes, save_derived, select_calls, spelling_notes
from harken.workflows.export import durations_of
from harken.workflows.given_vectors import vector_files
from harken.workflows.imports import Tables, read_tables
from harken.workflows.inputs import inputs_of
from harken.workflows.vectors import Vectors, check_encoder, vectors_of
from harken.workflows.workspace import Audio, Options, check_seed, open_workspace

MOST_TYPES = 500
MOST_INDIVIDUALS = 10_000
MOST_RESAMPLES = 1_000
_MANY_CALLS = 20_000
_FEW_CALLS = 20
_DOMINANT_SHARE = 0.8
_MAP_DECIMALS = 4


def repertoire(
    audio: Audio = (),
    *,
    events: Tables = None,
    set: str | Sequence[str] | None = None,
    by: str | None = None,
    encoder: str | None = None,
    types: int | None = None,
    method: Method = "valleys",
    resamples: int | None = None,
    out: PathName | None = None,
    format: str | None = None,
    report: PathName | None = None,
    seed: int = 0,
    **options: Unpack[Options],
) -> pd.DataFrame:
    """The events with a `type`, and with `map_x` and `map_y`. Each value of the field `by` has its own types and map.

    The number of types is found unless `types` gives it. Labels are compared with the types, and never shape them.
    `.attrs` has `repertoires` (see docs/commands.md), `by`, `encoder`, `method`, `resamples`, `set`, `problems`,
    `notes` and `written`.
    """
    _check(types, method, resamples)
    check_seed(seed)
    check_encoder(encoder)
    sources = read_tables(events)
    named = [*(file for source in sources for file in source.files), *vector_files(encoder)]
    check_event_outputs(out, format, report, named)
    with open_workspace(audio, purpose="look", **options) as workspace:
        selection = select_calls(workspace, sources, set, verb="repertoire")
        check_event_outputs(out, format, report, inputs_of(workspace, out))
        by = by if by is None else _checked_field(selection.survey.events, by)
        vectors = vectors_of(workspace, selection.survey.events, encoder)
        resamples = (20 if len(vectors.events) <= _MANY_CALLS else 10) if resamples is None else resamples
        found = _repertoires(vectors, by, Recipe(method, types, seed), resamples, workspace.pool.here())
        parameters: dict[str, object] = {"by": by, "encoder": vectors.name, "method": method}
        added = _columns(found, len(vectors.events))
        name, table = save_derived(
            workspace,
            selection,
            vectors.events,
            added,
            verb="repertoire",
            family="repertoire",
            parameters=parameters | {"types": types},
            seed=seed,
        )
        problems, notes = workspace.all_problems(), [*selection.notes, *vectors.notes]
        notes += renaming_notes(workspace, added.columns, verb="repertoire")
    notes += _notes(found, len(table), by=by, count=types)
    durations_s = durations_of(selection.survey)
    written = [] if out is None else write_events(table, Path(out), format=format, durations_s=durations_s)
    if report is not None:
        from harken.report.repertoire import write_repertoire_report

        ids = vectors.events.table["recording_id"].to_numpy()
        settings = {"Encoder": vectors.name, "Method": method, "Number of types": str(types or "found")}
        write_repertoire_report(
            Path(report),
            table,
            found,
            recording_of=lambda row: workspace.gathered.recording(ids[row]),
            by=by,
            notes=notes,
            problems=problems,
            settings=settings | {"Resamples": str(resamples), "Set": name, "Seed": str(seed), "Harken": __version__},
        )
        written.append(Path(report))
    event_ids = table["event_id"].to_numpy()
    facts = {"repertoires": [one.as_json(event_ids) for one in found], "resamples": resamples, "set": name}
    closing = {"problems": as_records(problems), "notes": notes, "written": [str(path) for path in written]}
    table.attrs.update((parameters | facts | closing).items())
    return table


def _check(types: int | None, method: str, resamples: int | None) -> None:
    if method not in get_args(Method):
        raise InputError(f"There is no method {method!r}. There are {some(get_args(Method))}.")
    if types is not None and not 1 <= types <= MOST_TYPES:
        raise InputError(f"The number of types must be from 1 to {MOST_TYPES}, not {types}.")
    if resamples is not None and not 0 <= resamples <= MOST_RESAMPLES:
        raise InputError(f"The number of resamples must be from 0 to {MOST_RESAMPLES:,}, not {resamples}.")


def _checked_field(events: Events, by: str) -> str:
    name, values = field_of(events, by)
    if len(events) and not values.any():
        raise InputError(f"No event has a {name}. Choose another field for --by, or leave it out.")
    if (count := len(pd.unique(values))) > MOST_INDIVIDUALS:
        raise InputError(
            f"The field {name} has {count:,} values, and the limit is {MOST_INDIVIDUALS:,}. "
            "--by takes a field that names the individual."
        )
    return name


def _repertoires(vectors: Vectors, by: str | None, recipe: Recipe, n_resamples: int, pool: Pool) -> list[Repertoire]:
    table, flat, members = vectors.events.table, vectors.flat(), _members(vectors.events, by)
    recordings, starts = vectors.events.rows, table["start_sample"].to_numpy(np.int64)
    everyone = [calls_of(flat[rows], recordings[rows], starts[rows], recipe.method) for rows in members.values()]
    sortings = list(pool.run(partial(sort_calls, recipe), everyone, title="Sorting calls"))
    tasks: list[tuple[Calls, int]] = [(calls, number) for calls in everyone for number in range(n_resamples)]
    resamples = list(pool.run(partial(resample, recipe), tasks, title="Resampling"))
    return [
        describe(name, rows, table.iloc[rows], sortings[at], resamples[at * n_resamples : (at + 1) * n_resamples])
        for at, (name, rows) in enumerate(members.items())
    ]


def _members(events: Events, by: str | None) -> dict[str, Ints]:
    """Calls that name nobody are not one individual's, so they are in nobody's repertoire."""
    if by is None:
        return {"": np.arange(len(events))}
    values = field_of(events, by)[1]
    return {str(name): np.asarray(rows) for name, rows in pd.Series(values).groupby(values).indices.items() if name}


def _columns(found: Sequence[Repertoire], n_events: int) -> pd.DataFrame:
    names, places = np.full(n_events, "", object), np.full((n_events, 2), np.nan)
    for one in found:
        names[one.rows] = np.array([kind.name for kind in one.types], object)[one.sorting.types]
        places[one.rows] = one.sorting.places
    return pd.DataFrame({"type": names, "map_x": places[:, 0], "map_y": places[:, 1]}).round(_MAP_DECIMALS)


def _notes(found: Sequence[Repertoire], n_events: int, *, by: str | None, count: int | None) -> list[str]:
    concerned = defaultdict(list)
    for one in found:
        for remark in _remarks(one, count):
            concerned[remark].append(one.name)
    notes = [f"{by} {some(names, 5)}: " * bool(by) + remark for remark, names in concerned.items()]
    if n_left := n_events - sum(len(one.rows) for one in found):
        notes.append(f"{counted(n_left, 'event')} with no {by} got no type.")
    return notes + spelling_notes(by or "", [one.name for one in found])


def _remarks(one: Repertoire, count: int | None) -> Iterator[str]:
    if count is not None and len(one.types) < count:
        yield f"There are too few different calls for {count} types."
    elif count is None and len(one.rows) < _FEW_CALLS:
        yield f"Fewer than {_FEW_CALLS} calls show only the plainest types."
    elif count is None and one.types[0].n_calls >= _DOMINANT_SHARE * len(one.rows):
        yield (
            f"No gap divides {'most of ' * (len(one.types) > 1)}the calls: they are of one type, grade into each "
            "other, or are too faint to tell apart. --types N cuts them up anyway."
        )
    if one.n_recordings >= FEWEST_RECORDINGS and (lone := [kind.name for kind in one.types if kind.n_recordings == 1]):
        yield f"Heard in one recording only, and so perhaps a trait of that recording: type {some(lone)}."
    if one.counts and one.n_recordings < FEWEST_RECORDINGS:
        yield (
            f"With fewer than {FEWEST_RECORDINGS} recordings, stretches of calls were resampled instead, "
            "so the stability says nothing of other recordings."
        )
