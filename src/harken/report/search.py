"""The report of a search."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from harken.core.arrays import Ints
from harken.core.errors import Problem
from harken.core.recordings import Recording
from harken.report.charts import Axis, BarChart, Series, bar_chart, binned, ticks
from harken.report.gallery import galleries
from harken.report.page import N_COLOURS, label_style, write_page
from harken.report.problems import by_reason
from harken.report.timeline import timeline
from harken.report.words import counted

_SCORE_BARS = 40
_MOST_ROWS = 200


@dataclass(frozen=True, slots=True)
class _Summary:
    label: str
    style: str
    n_examples: int
    n_hits: int
    n_recordings: int
    duration_s: float


def write_search_report(
    path: Path,
    *,
    hits: pd.DataFrame,
    examples: pd.DataFrame,
    recordings: Mapping[str, Recording],
    searched: Sequence[Recording],
    problems: Sequence[Problem],
    settings: Mapping[str, str],
    weaker: pd.DataFrame | None = None,
    note: str | None = None,
) -> None:
    """Write the page. `hits` and `weaker`, the candidates under the cut, come best first and lie in `searched`.

    `recordings` holds every file that the three tables name.
    """
    weaker = hits.iloc[:0] if weaker is None or weaker.empty else weaker
    positives = examples[~examples["negative"].astype(bool)]
    labels = list(dict.fromkeys([*hits["label"].value_counts().loc[lambda n: n > 0].index, *positives["label"]]))
    series = [Series(label, label_style(rank)) for rank, label in enumerate(labels[:N_COLOURS])]
    series.append(Series("other labels", label_style(N_COLOURS)))
    rows = np.minimum(pd.Index(labels).get_indexer(pd.Index(hits["label"])), N_COLOURS).astype(np.int64)
    shelves, negatives = galleries(labels, hits=hits, weaker=weaker, examples=examples, recordings=recordings)
    write_page(
        path,
        "search.html",
        note=note,
        n_hits=len(hits),
        n_labels=len(labels),
        n_examples=len(positives),
        n_searched=len(searched),
        n_with_hits=hits["file"].nunique(),
        searched_s=sum(recording.header.duration_s for recording in searched),
        summaries=_summaries(labels[:_MOST_ROWS], hits, positives),
        shelves=shelves,
        negatives=negatives,
        lowest_score=hits["score"].min(),
        scores=_score_chart(hits, weaker, rows, series),
        timeline=timeline(hits, searched, rows, series) if len(hits) else None,
        problems=by_reason(problems),
        n_problems=len(problems),
        settings=settings,
    )


def _summaries(labels: list[str], hits: pd.DataFrame, positives: pd.DataFrame) -> list[_Summary]:
    groups = hits.assign(duration_s=hits["end_s"] - hits["start_s"]).groupby("label", observed=True)
    totals = groups.agg(hits=("file", "size"), files=("file", "nunique"), duration_s=("duration_s", "sum"))
    n_examples = positives["label"].value_counts()
    return [
        _Summary(label, label_style(rank), int(n_examples.get(label, 0)), int(n_hits), int(n_files), duration_s)
        for rank, (label, n_hits, n_files, duration_s) in enumerate(totals.reindex(labels, fill_value=0).itertuples())
    ]


def _score_chart(hits: pd.DataFrame, weaker: pd.DataFrame, rows: Ints, series: list[Series]) -> BarChart:
    scores = np.concatenate([hits["score"].to_numpy(float), weaker["score"].to_numpy(float)])
    rows = np.concatenate([rows, np.full(len(weaker), len(series))])
    counts = binned(scores, rows, n_rows=len(series) + 1, n_bins=_SCORE_BARS)

    def hint(bar: int) -> str:
        found = f"{counted(int(counts[:-1, bar].sum()), 'hit')}, {counts[-1, bar]:,} under the cut"
        return f"Scores {bar / _SCORE_BARS:g} to {(bar + 1) / _SCORE_BARS:g}: {found}"

    return bar_chart(counts, [*series, Series("under the cut", "faint")], x=Axis(ticks(0, 1)), hint=hint)
