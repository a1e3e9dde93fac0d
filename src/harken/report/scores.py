"""The report of hits scored against the truth."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

from harken.core.arrays import Doubles
from harken.report.charts import Axis, ticks
from harken.report.page import write_page

_MOST_CURVES = 24
_MOST_POINTS = 300
_MOST_ROWS = 1000
_HEADINGS = {
    "truth": "True events",
    "f1": "F1",
    "ap": "AP",
    "tight_ap": "Tight AP",
    "recording_ap": "Recording AP",
    "best_f1": "Best F1",
}


@dataclass(frozen=True, slots=True)
class _Curves:
    """The lines of one label, as SVG points."""

    label: str
    precision_by_recall: str
    precision_by_score: str
    recall_by_score: str
    score_axis: Axis


def write_score_report(
    path: Path, *, table: pd.DataFrame, curves: pd.DataFrame, settings: Mapping[str, str] | None = None
) -> None:
    """`table` has a row of measures per label and then one for them all; `curves` runs from high scores to low."""
    measures = table.drop(columns="label")
    cells = pd.DataFrame({name: _as_text(measures[name]) for name in measures})
    rows = list(zip(table["label"], cells.to_dict("records"), strict=True))
    groups = curves.groupby("label", sort=False)
    write_page(
        path,
        "scores.html",
        headings={name: _HEADINGS.get(name, name.replace("_", " ").capitalize()) for name in measures.columns},
        rows=rows[:-1][:_MOST_ROWS],
        n_labels=len(rows) - 1,
        overall=rows[-1][1],
        curves=[_curves(str(label), points) for label, points in islice(groups, _MOST_CURVES)],
        n_curves=groups.ngroups,
        settings=settings,
        share_axis=Axis(ticks(0, 1)),
    )


def _as_text(column: "pd.Series[float]") -> list[str]:
    form = "{:,}" if pd.api.types.is_integer_dtype(column) else "{:.3f}"
    return ["\N{EN DASH}" if pd.isna(value) else form.format(value) for value in column]


def _curves(label: str, points: pd.DataFrame) -> _Curves:
    kept = np.linspace(0, len(points) - 1, min(len(points), _MOST_POINTS)).round().astype(int)
    score, precision, recall = points[["score", "precision", "recall"]].to_numpy(float)[kept].T
    low, high = min(score.min(), 0), max(score.max(), 1)
    place = (score - low) / (high - low)
    return _Curves(
        label,
        precision_by_recall=_steps(np.append(0, recall), np.append(precision, precision[-1])),
        precision_by_score=_steps(np.append(place, 0), np.append(precision, precision[-1])),
        recall_by_score=_steps(np.append(place, 0), np.append(recall, recall[-1])),
        score_axis=Axis(ticks(low, high)),
    )


def _steps(x: Doubles, y: Doubles) -> str:
    """A line that holds each `y` until the next `x`."""
    corners = zip(100 * x.repeat(2)[1:], 100 - 100 * y.repeat(2)[:-1], strict=True)
    return " ".join(f"{across:.1f},{down:.1f}" for across, down in corners)
