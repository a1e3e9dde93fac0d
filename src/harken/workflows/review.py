"""Choosing the hits that a person should check next, and estimating from the checks where to cut."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from itertools import chain, zip_longest
from pathlib import Path
from typing import Any, Unpack

import numpy as np
import pandas as pd

from harken.catalogue.events import Events
from harken.core.arrays import Bools, Ints
from harken.core.errors import InputError, as_records
from harken.core.output import PathName
from harken.core.words import some
from harken.formats.cells import as_text
from harken.formats.export import check_event_outputs, output_format, write_events
from harken.stats.precision import audit_sample, threshold_for
from harken.workflows.doubts import most_doubtful
from harken.workflows.export import COLUMNS, event_table
from harken.workflows.imports import Tables, read_tables
from harken.workflows.inputs import inputs_of
from harken.workflows.label import count_unstored
from harken.workflows.places import place_verdicts
from harken.workflows.selection import select_events
from harken.workflows.verdicts import as_truths, same_sounds
from harken.workflows.workspace import Audio, Options, Workspace, check_seed, listed, open_workspace

DEFAULT_COUNT = 20
MAX_COUNT = 1_000
_EXAMPLES_SHOWN = 5
_FORMATS_WITH_VERDICTS = ("csv", "tsv", "xlsx", "raven")


def review(
    audio: Audio = (),
    *,
    events: Tables = None,
    set: str | Sequence[str] | None = None,
    label: str | Sequence[str] | None = None,
    top: int = DEFAULT_COUNT,
    precision: float | None = None,
    out: PathName | None = None,
    format: str | None = None,
    report: PathName | None = None,
    seed: int = 0,
    **options: Unpack[Options],
) -> pd.DataFrame:
    """`top` unreviewed hits of a set, with an empty `verdict` column to fill in and give to `harken.label`.

    They are those that the search would learn most from. With `precision`, they are drawn across the range of scores
    instead, and `.attrs["thresholds"]` has, for each label, the cut that the verdicts so far say reaches it.
    """
    _check_options(top=top, precision=precision, seed=seed)
    sources = read_tables(events)
    check_event_outputs(out, format, report, [file for source in sources for file in source.files])
    if out is not None and output_format(Path(out), format) not in _FORMATS_WITH_VERDICTS:
        raise InputError(f"{out} would have no column for the verdicts. Use .csv, .xlsx or .selections.txt (Raven).")
    with open_workspace(audio, purpose="look", **options) as workspace:
        selection = select_events(workspace, sources, set, with_spares=precision is None, prefers_scores=True)
        check_event_outputs(out, format, report, inputs_of(workspace, out))
        pool = selection.survey.events
        labels = _labels(pool, [as_text(name) for name in listed(label)])
        verdicts = place_verdicts(labels, collection=workspace.collection, gathered=workspace.gathered)
        at = same_sounds(pool.table, verdicts.events)
        said = np.append(verdicts.events["verdict"].to_numpy(object), "")[at]
        pool = replace(pool, table=pool.table.assign(verdict=np.where(at >= 0, said, pool.values("verdict"))))
        picks, thresholds, rng = [], [], np.random.default_rng(seed)
        for name in labels:
            rows = np.flatnonzero(pool.values("label") == name)
            if precision is None:
                picks.append(rows[most_doubtful(workspace, pool.table.iloc[rows], verdicts, top, rng)])
            else:
                picks.append(_audit(pool, rows, top, rng))
                thresholds.append({"label": name, **_threshold(pool, rows, precision, rng)})
        order = [row for row in chain(*zip_longest(*picks)) if row is not None][:top]
        table = _as_table(pool, order).assign(verdict="")
        shown = _as_table(
            pool, np.flatnonzero(_is_right(pool) & np.isin(pool.values("label"), labels))[:_EXAMPLES_SHOWN]
        )
        written = _write(workspace, table, shown, out, format, report)
        problems = workspace.all_problems()
    table.attrs = {
        "sets": [one.name for one in selection.sets],
        "thresholds": thresholds,
        "problems": as_records(problems),
        "notes": selection.notes,
        "written": [str(path) for path in written],
    }
    return table


def _check_options(*, top: int, precision: float | None, seed: int) -> None:
    if not 1 <= top <= MAX_COUNT:
        raise InputError(f"A round of review has 1 to {MAX_COUNT:,} hits, not {top:,}.")
    if precision is not None and not 0 < precision < 1:
        raise InputError(f"The precision is {precision:g}. Give a share between 0 and 1, such as 0.9.")
    check_seed(seed)


def _labels(pool: Events, asked: Sequence[str]) -> list[str]:
    present = list(pd.unique(pool.values("label")))
    if unknown := [name for name in asked if name not in present]:
        raise InputError(f"No hit is labelled {unknown[0]!r}. The labels are {some(present)}.")
    return list(dict.fromkeys(asked)) or present


def _is_right(pool: Events) -> Bools:
    return np.asarray(
        (pool.values("verdict") == "present") | ((pool.values("score") == 1) & (pool.values("verdict") == ""))
    )


def _scored(pool: Events, rows: Ints) -> Ints:
    """Without the examples: a search has learned from them, so they say nothing of how right it is."""
    scores = pool.values("score")[rows]
    if np.isnan(scores).any():
        raise InputError("Some of these events have no score, so there is no threshold to estimate.")
    return rows[scores < 1]


def _audit(pool: Events, rows: Ints, count: int, rng: np.random.Generator) -> Ints:
    rows = _scored(pool, rows)
    return rows[audit_sample(pool.values("score")[rows], pool.values("verdict")[rows] != "", count, rng=rng)]


def _threshold(pool: Events, rows: Ints, wanted: float, rng: np.random.Generator) -> dict[str, Any]:
    rows = _scored(pool, rows)
    verdicts = as_truths(pool.values("verdict")[rows])
    try:
        return {"wanted": wanted, **asdict(threshold_for(pool.values("score")[rows], verdicts, wanted, rng=rng))}
    except InputError as error:
        return {"wanted": wanted, "threshold": None, "reason": str(error)}


def _as_table(pool: Events, rows: Sequence[int] | Ints) -> pd.DataFrame:
    """The verdict stands beside the hit, before its other fields."""
    chosen = Events(pool.catalogue, pool.table.iloc[list(rows)], pool.fields.iloc[list(rows)])
    table = event_table(chosen)
    return table.reindex(columns=list(dict.fromkeys([*COLUMNS, "verdict", *table.columns])))


def _write(
    workspace: Workspace,
    table: pd.DataFrame,
    examples: pd.DataFrame,
    out: PathName | None,
    format: str | None,
    report: PathName | None,
) -> list[Path]:
    named = {*table["file"], *examples["file"]}
    recordings = {
        name: workspace.gathered.recording(number)
        for number, (name, _) in workspace.gathered.held.items()
        if name in named
    }
    written = []
    if out is not None:
        _keep_unstored_verdicts(workspace, Path(out))
        durations_s = {name: recordings[name].header.duration_s or np.nan for name in sorted(table["file"].unique())}
        written = write_events(table, Path(out), format=format, durations_s=durations_s)
    if report is not None:
        from harken.report.review import write_review_report

        name = Path(out or report).with_suffix(".csv").name
        write_review_report(
            Path(report), hits=table, examples=examples, recordings=recordings, table_name=name, note=None
        )
        written.append(Path(report))
    return written


def _keep_unstored_verdicts(workspace: Workspace, out: Path) -> None:
    """The table of the last round is written over, but not while it holds the only copy of a person's work."""
    if out.is_file() and out.stat().st_size and (n_unstored := count_unstored(workspace, out)):
        raise InputError(
            f"{out} holds verdicts that are not stored ({n_unstored:,}). "
            f"Run harken label {out} first, or choose another name for the output."
        )
