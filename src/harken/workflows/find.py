"""Finding every sound like the examples."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Unpack

import numpy as np
import pandas as pd

from harken import __version__
from harken.catalogue.events import Events
from harken.core.errors import InputError, Problem, as_records
from harken.core.output import PathName
from harken.core.recordings import Recording
from harken.core.spans import to_samples
from harken.formats.cells import as_text
from harken.formats.export import check_event_outputs, write_events
from harken.search.engine import SPARE_HITS, Found, Request
from harken.search.results import CUT
from harken.store.sets import Run, save_set, save_spares
from harken.workflows.examples import Examples, Source, gather_examples, read_sources
from harken.workflows.export import COLUMNS, event_table
from harken.workflows.ingest import canonical_path
from harken.workflows.methods import Given, Methods, choose_methods, run_methods
from harken.workflows.scope import Scope, scope_of
from harken.workflows.verdicts import with_verdicts
from harken.workflows.workspace import Audio, Options, Workspace, check_seed, listed, open_workspace

_WEAKER_SHOWN = 200


def find(
    audio: Audio = (),
    *,
    examples: Source | Sequence[Source] | None = None,
    label: str | Sequence[str] | None = None,
    top: int | None = None,
    method: str | Sequence[str] | None = None,
    encoder: str | None = None,
    settings: Given | Sequence[Given] | None = None,
    out: PathName | None = None,
    format: str | None = None,
    report: PathName | None = None,
    seed: int = 0,
    note: Callable[[pd.DataFrame], str] | None = None,
    **options: Unpack[Options],
) -> pd.DataFrame:
    """Every sound in `audio` (default: the whole collection) that is like the `examples`, best first.

    `examples` are tables of events, DataFrames, clips or folders of clips. Each label in them is searched for with
    the others as negatives, unless `label` picks some. The hits are those that score 0.5 or more, or the best `top`.
    Stored verdicts on the label are examples too. With no `examples`, so are its other events that people have marked.
    An `encoder`, such as birdnet or yamnet, says what each candidate sounds like, and the ranking takes that in.
    `note` makes a sentence for the top of the report from the hits.
    `.attrs` has `problems`, `notes`, `recordings`, `hours`, `set` and `written`.
    """
    if top is not None and top < 1:
        raise InputError(f"The number of hits to keep must be 1 or more, not {top}.")
    check_seed(seed)
    check_event_outputs(out, format, report, [])
    methods = choose_methods(method, settings, encoder)
    sources, asked = read_sources(listed(examples)), [as_text(name) for name in listed(label)]
    with open_workspace(audio, purpose="listen", **options) as workspace:
        workspace.save_sheets()
        scope = scope_of(workspace)
        given = gather_examples(sources, asked, collection=workspace.collection, gathered=workspace.gathered)
        check_event_outputs(out, format, report, [*workspace.inputs, *given.paths, *methods.paths])
        requests = {
            name: Request(
                given.positives(name), given.negatives(name), scope.recordings, scope.n_wanted(top or 0), seed
            )
            for name in given.labels
        }
        found = run_methods(methods, requests, cache=workspace.collection.cache, pool=workspace.pool)
        searched, problems = _account(workspace, scope.recordings, found)
        ranked = _ranked(found, given, searched, scope)
        count = top or int((ranked.table["score"] >= CUT).sum())
        run = _run(workspace, given, methods, found, top=top, seed=seed)
        name, hits = _save(workspace, ranked, count, run=run, covered=scope.covered(found))
    durations_s = {recording.name: recording.header.duration_s for recording in searched}
    written = [] if out is None else write_events(hits, Path(out), format=format, durations_s=durations_s)
    if report is not None:
        from harken.report.search import write_search_report

        write_search_report(
            Path(report),
            hits=hits,
            weaker=ranked.table.iloc[count : count + _WEAKER_SHOWN],
            examples=_as_shown(given),
            recordings={one.name: one for one in [*given.recordings.values(), *searched]},
            searched=searched,
            problems=problems,
            settings=methods.describe() | _settings(found, top=top, seed=seed),
            note=note(hits) if note else None,
        )
        written.append(Path(report))
    hits.attrs = {
        "problems": as_records(problems),
        "notes": [*scope.notes, *dict.fromkeys(note for result in found.values() for note in result.notes)],
        "recordings": len(searched),
        "hours": scope.hours_in(searched),
        "set": name,
        "written": [str(path) for path in written],
    }
    return hits


def _ranked(found: dict[str, Found], given: Examples, searched: Sequence[Recording], scope: Scope) -> Events:
    recordings = {one.id: one for one in searched}
    verdicts = given.verdicts[given.verdicts["recording_id"].isin(list(recordings))]
    table = with_verdicts(_as_table(found, recordings), verdicts)
    table = table.sort_values(["score", "file", "start_s"], ascending=[False, True, True], ignore_index=True)
    return Events.of(scope.catalogue, table).where(scope.conditions)


def _save(
    workspace: Workspace, ranked: Events, count: int, *, run: Run, covered: pd.DataFrame
) -> tuple[str, pd.DataFrame]:
    """The first `count` become the set. Returns its name, and them as a table."""
    best, family = ranked.table.iloc[:count], "find:" + "+".join(sorted(listed(run.parameters["labels"])))
    with workspace.collection.writing() as db:
        saved = save_set(db, family, best.drop(columns="verdict", errors="ignore"), run=run, searched=covered)
        save_spares(db, saved, ranked.table.iloc[count:].groupby("label").head(SPARE_HITS))
    numbered = best.assign(event_number=saved.event_numbers)
    return saved.name, event_table(Events(ranked.catalogue, numbered, ranked.fields.iloc[:count]))


def _run(
    workspace: Workspace, given: Examples, methods: Methods, found: dict[str, Found], *, top: int | None, seed: int
) -> Run:
    audio, where = [str(canonical_path(root)) for root in workspace.roots], list(map(str, workspace.conditions))
    inputs = {"audio": audio, "examples": _as_shown(given).to_dict("records")}
    parameters: dict[str, Any] = {"labels": given.labels, "top": top, "where": where, "methods": methods.as_json()}
    if methods.encoder:
        parameters |= {"encoder": methods.encoder, "encoder_versions": _encoder_versions(found)}
    return Run("find", json.dumps([sorted(audio), sorted(where)]), inputs, parameters, seed, __version__)


def _encoder_versions(found: dict[str, Found]) -> list[str]:
    return sorted({version for result in found.values() for version in result.encoders})


def _account(
    workspace: Workspace, recordings: Sequence[Recording], found: dict[str, Found]
) -> tuple[list[Recording], list[Problem]]:
    """The recordings that were searched for any label, and everything that was not."""
    problems = workspace.all_problems()
    for label, result in found.items():
        problems += result.problems
        for one in result.unsearched:
            reason = f"it holds nothing above {one.header.nyquist_hz:g} Hz, and the examples lie mostly above that."
            problems.append(Problem(one.name, f"Not searched for {label}: {reason}"))
    left_out = set.intersection(*({one.id for one in result.unsearched} for result in found.values()))
    searched = [recording for recording in recordings if recording.id not in left_out]
    if not searched:
        nyquist_hz = max(recording.header.nyquist_hz for recording in recordings)
        raise InputError(
            f"The examples lie mostly above {nyquist_hz:g} Hz, the highest Nyquist frequency of the recordings, "
            "which therefore cannot hold this sound. Were they recorded with time expansion?"
        )
    return searched, sorted(dict.fromkeys(problems), key=lambda problem: problem.file)


def _as_table(found: dict[str, Found], recordings: dict[int, Recording]) -> pd.DataFrame:
    hits = np.concatenate([result.hits for result in found.values()])
    ids, which = np.unique(hits["recording_id"], return_inverse=True)
    headers = [recordings[number].header for number in ids]
    rates_hz, n_samples = np.array([(one.rate_hz, one.n_samples) for one in headers], np.int64).reshape(-1, 2)[which].T
    starts = np.clip(to_samples(hits["start_s"], rate_hz=rates_hz), 0, n_samples - 1)
    stops = np.clip(to_samples(hits["end_s"], rate_hz=rates_hz), starts + 1, n_samples)
    return pd.DataFrame(
        {
            "file": np.array([recordings[number].name for number in ids], object)[which],
            "start_s": starts / rates_hz,
            "end_s": stops / rates_hz,
            "label": np.repeat(np.array(list(found), object), [len(result.hits) for result in found.values()]),
            **{name: hits[name].round(1) for name in ("low_hz", "high_hz")},
            "channel": hits["channel"].astype(np.int64),
            "score": hits["score"].round(6),
            "recording_id": hits["recording_id"],
            "start_sample": starts,
            "stop_sample": stops,
        }
    )


def _as_shown(given: Examples) -> pd.DataFrame:
    is_negative = (given.table["verdict"] == "absent") | ~given.table["label"].isin(given.labels)
    return given.table[COLUMNS[:7]].assign(negative=is_negative)


def _settings(found: dict[str, Found], *, top: int | None, seed: int) -> dict[str, str]:
    settings = {"Hits kept": f"the best {top:,}" if top else f"those that score {CUT} or more"}
    if versions := _encoder_versions(found):
        settings["Version of the encoder"] = "; ".join(versions)
    for label, result in ((label, result) for label, result in found.items() if result.grids):
        settings[f"Resolution for {label}"] = "; ".join(
            f"{len(grid.bands)} bands up to {grid.bands.edges_hz[-1]:,.0f} Hz, {1000 / grid.clock_hz:g} ms frames"
            for grid in result.grids
        )
    return settings | {"Seed": str(seed), "Harken": __version__}
