"""The report of a tuning: scores on held-out folds, the course of the search, and the settings."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from harken.core.errors import Problem
from harken.report.charts import Axis, ticks, value_chart
from harken.report.page import write_page
from harken.report.problems import by_reason


def write_tuning_report(
    path: Path,
    tuned: Mapping[str, Any],
    *,
    titles: Mapping[str, str],
    sentences: Sequence[str],
    problems: Sequence[Problem],
) -> None:
    """`tuned` is the result as JSON, and `titles` names its scores."""
    merits = np.array(tuned["trial_merits"])
    hints = [f"Trial {number}: {merit:.3f}" for number, merit in enumerate(merits, start=1)]
    axis = Axis(ticks(0, len(merits), counts=True), title="Trial")
    write_page(
        path,
        "tuning.html",
        tuned=tuned,
        titles=titles,
        sentences=sentences,
        trials=value_chart(merits, hints, x=axis, title="Mean of frame and event F1", style="c0", most=0.999),
        settings={name: json.dumps(value).strip('"') for name, value in tuned["settings"].items()},
        problems=by_reason(problems),
    )
