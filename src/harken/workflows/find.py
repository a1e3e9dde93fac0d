"""Finding every sound like the examples."""

from collections.abc import Callable, Sequence
from functools import partial
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

from harken import __version__
from harken.core.errors import InputError, Problem
from harken.core.output import PathName, check_report
from harken.core.recordings import Recording
from harken.core.spans import to_samples
from harken.formats.cells import as_text
from harken.formats.export import check_export, write_events
from harken.jobs.runner import Progress, run_tasks
from harken.search.engine import Found, Request, search
from harken.search.results import CUT
from harken.store.sets import Run, save_set
from harken.workflows.examples import Examples, Source, gather_examples, read_sources
from harken.workflows.indexing import LevelReader
from harken.workflows.ingest import Gathered, gather_recordings, open_collection

COLUMNS = ["file", "start_s", "end_s", "label", "low_hz", "high_hz", "channel", "score", "event_id"]
_WEAKER_SHOWN = 200


def find(
    audio: PathName | Sequence[PathName] = (),
    *,
    examples: Source | Sequence[Source],
    label: str | Sequence[str] | None = None,
    top: int | None = None,
    collection: PathName | None = None,
    out: PathName | None = None,
    format: str | None = None,
    report: PathName | None = None,
    workers: int | None = None,
    seed: int = 0,
    progress: Progress | None = None,
    note: Callable[[pd.DataFrame], str] | None = None,
) -> pd.DataFrame:
    """Every sound in `audio` (default: the whole collection) that is like the `examples`, best first.

    `examples` are tables of events, DataFrames, clips or folders of clips. Each label in them is searched for with
    the others as negatives, unless `label` picks some. The hits are those that score 0.5 or more, or the best `top`.
    `note` makes a sentence for the top of the report from the hits.
    `.attrs` has `problems`, `recordings`, `hours`, `set` and `written`.
    """
    roots = [Path(path) for path in ([audio] if isinstance(audio, str | PathLike) else audio)]
    asked = [as_text(name) for name in ([label] if isinstance(label, str) else label or [])]
    _check_options(roots, top=top, seed=seed, out=out, format=format, report=report)
    sources = read_sources([examples] if isinstance(examples, str | PathLike | pd.DataFrame) else examples)
    with open_collection(None if collection is None else Path(collection)) as store:
        gathered = gather_recordings(store, roots, workers=workers, progress=progress)
        given = gather_examples(sources, asked, collection=store, gathered=gathered)
        _check_outputs(out, format, report, [*map(Path, gathered.paths.values()), *given.paths])
        run = partial(run_tasks, workers=workers, progress=progress)
        found = {
            name: search(
                Request(given.positives(name), given.negatives(name), gathered.recordings, top or 0, seed),
                open_reader=partial(LevelReader, store.cache),
                run=run,
            )
            for name in given.labels
        }
        searched, problems = _account(gathered, found)
        ranked = _ranked(found, gathered.by_id)
        count = top or int((ranked["score"] >= CUT).sum())
        hits, name = ranked.iloc[:count], "find:" + "+".join(sorted(given.labels))
        inputs = {"audio": [path.resolve() for path in roots], "examples": _as_shown(given).to_dict("records")}
        record = Run("find", inputs, {"labels": given.labels, "top": top}, seed, __version__)
        hits = hits.assign(event_id=save_set(store, name, hits, run=record, searched=searched))[COLUMNS]
    durations_s = {recording.name: recording.header.duration_s for recording in searched}
    written = [] if out is None else write_events(hits, Path(out), format=format, durations_s=durations_s)
    if report is not None:
        from harken.report.search import write_search_report

        write_search_report(
            Path(report),
            hits=hits,
            weaker=ranked.iloc[count : count + _WEAKER_SHOWN],
            examples=_as_shown(given),
            recordings={one.name: one for one in [*given.recordings.values(), *searched]},
            searched=searched,
            problems=problems,
            settings=_settings(found, top=top, seed=seed),
            note=note(hits) if note else None,
        )
        written.append(Path(report))
    hits.attrs = {
        "problems": [{"file": problem.file, "reason": problem.reason} for problem in problems],
        "recordings": len(searched),
        "hours": sum(durations_s.values()) / 3600,
        "set": name,
        "written": [str(path) for path in written],
    }
    return hits


def _check_options(
    roots: Sequence[Path],
    *,
    top: int | None,
    seed: int,
    out: PathName | None,
    format: str | None,
    report: PathName | None,
) -> None:
    """What can be refused before a collection is made or a file is read."""
    if missing := [path for path in roots if not path.exists()]:
        raise InputError(f"There is no file or folder {missing[0]}.")
    if top is not None and top < 1:
        raise InputError(f"The number of hits to keep must be 1 or more, not {top}.")
    if seed < 0:
        raise InputError(f"The seed must be 0 or more, not {seed}.")
    if format is not None and out is None:
        raise InputError("A format was given but no file to write. Add --out.")
    _check_outputs(out, format, report, [])


def _check_outputs(out: PathName | None, format: str | None, report: PathName | None, inputs: Sequence[Path]) -> None:
    if out is not None:
        check_export(Path(out), format, inputs)
    if report is not None:
        check_report(Path(report), inputs)


def _account(gathered: Gathered, found: dict[str, Found]) -> tuple[list[Recording], list[Problem]]:
    """The recordings that were searched for any label, and everything that was not."""
    problems = list(gathered.problems)
    for label, result in found.items():
        problems += result.problems
        for one in result.unsearched:
            reason = f"it holds nothing above {one.header.nyquist_hz:g} Hz, and the examples lie mostly above that."
            problems.append(Problem(one.name, f"Not searched for {label}: {reason}"))
    left_out = set.intersection(*({one.id for one in result.unsearched} for result in found.values()))
    searched = [recording for recording in gathered.recordings if recording.id not in left_out]
    if not searched:
        nyquist_hz = max(recording.header.nyquist_hz for recording in gathered.recordings)
        raise InputError(
            f"The examples lie mostly above {nyquist_hz:g} Hz, the highest Nyquist frequency of the recordings, "
            "which therefore cannot hold this sound. Were they recorded with time expansion?"
        )
    return searched, sorted(dict.fromkeys(problems), key=lambda problem: problem.file)


def _ranked(found: dict[str, Found], recordings: dict[int, Recording]) -> pd.DataFrame:
    hits = np.concatenate([result.hits for result in found.values()])
    ids, which = np.unique(hits["recording_id"], return_inverse=True)
    headers = [recordings[number].header for number in ids]
    rates_hz, n_samples = np.array([(one.rate_hz, one.n_samples) for one in headers], np.int64).reshape(-1, 2)[which].T
    starts = np.clip(to_samples(hits["start_s"], rate_hz=rates_hz), 0, n_samples - 1)
    stops = np.clip(to_samples(hits["end_s"], rate_hz=rates_hz), starts + 1, n_samples)
    table = pd.DataFrame(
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
    return table.sort_values(["score", "file", "start_s"], ascending=[False, True, True], ignore_index=True)


def _as_shown(given: Examples) -> pd.DataFrame:
    is_negative = (given.table["verdict"] == "absent") | ~given.table["label"].isin(given.labels)
    return given.table[COLUMNS[:7]].assign(negative=is_negative)


def _settings(found: dict[str, Found], *, top: int | None, seed: int) -> dict[str, str]:
    settings = {"Hits kept": f"the best {top:,}" if top else f"those that score {CUT} or more"}
    for label, result in found.items():
        settings[f"Resolution for {label}"] = "; ".join(
            f"{len(grid.bands)} bands up to {grid.bands.edges_hz[-1]:,.0f} Hz, {1000 / grid.clock_hz:g} ms frames"
            for grid in result.grids
        )
    return settings | {"Seed": str(seed), "Harken": __version__}
