"""Five-example search on annotated sets, against template matching."""

import sys
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

import harken
from benchmarks.peers import fitted
from benchmarks.tables import print_table
from benchmarks.tasks import draw_examples
from benchmarks.timing import run_process

TOP = 3000
DRAWS_PER_LABEL = 3
LEAST_EVENTS = 10
MEASURES = {"ap": "Event AP", "tight_ap": "Tight AP", "f1": "F1 at 0.5"}

_NOTE = "Means over each set's tasks. For template matching, each cell is the better of a whole and a fitted band."


def run(data: Path, work: Path) -> None:
    given = {folder.parent: sorted(folder.glob("*.csv")) for folder in sorted(data.glob("*/tasks"))}
    _compare("Accuracy", given, work)
    run_process([sys.executable, "-m", "benchmarks.sets", work / "sets", "--data", data])
    drawn = {folder: write_tasks(folder) for folder in sorted((work / "sets").glob("heldout-*"))}
    _compare("Accuracy on sets held out from tuning", drawn, work)


def write_tasks(folder: Path) -> list[Path]:
    """Draw tasks for each label that leaves enough events to find."""
    (folder / "tasks").mkdir()
    events = pd.read_csv(folder / "events.csv").filter(["file", "start_s", "end_s", "label", "low_hz", "high_hz"])
    rng = np.random.default_rng(0)
    labels = [rows for _, rows in events.groupby("label") if len(rows) >= LEAST_EVENTS]
    paths = []
    for number, rows in enumerate(rows for rows in labels for _ in range(DRAWS_PER_LABEL)):
        paths.append(folder / "tasks" / f"{number}.csv")
        draw_examples(rows, rng).to_csv(paths[-1], index=False)
    return paths


def measure(hits: Path | pd.DataFrame, *, truth: Path, examples: Path) -> "pd.Series[float]":
    # Named outright, because a search that found nothing leaves no label in its hits.
    label = pd.read_csv(examples, dtype=str, keep_default_na=False)["label"].iloc[0]
    table = harken.score(hits, truth=truth, examples=examples, label=label).table
    return table[list(MEASURES)].iloc[0].astype(float)


def score_harken(folder: Path, tasks: list[Path], collection: Path) -> "pd.Series[float]":
    scores = []
    for task in tasks:
        hits = harken.find(folder / "audio", examples=task, top=TOP, collection=collection)
        scores.append(measure(hits, truth=folder / "events.csv", examples=task))
    return pd.DataFrame(scores).mean()


def score_templates(folder: Path, tasks: list[Path]) -> "pd.Series[float]":
    recordings, rate_hz = fitted.load_folder(folder / "audio")
    scores = [
        measure(hits, truth=folder / "events.csv", examples=task).rename(variant)
        for task in tasks
        for variant, hits in fitted.search(recordings, rate_hz, pd.read_csv(task), TOP).items()
    ]
    return pd.DataFrame(scores).groupby(level=0).mean().max()


def _compare(title: str, sets: Mapping[Path, list[Path]], work: Path) -> None:
    tools = {
        "Harken": [score_harken(folder, tasks, work / folder.name) for folder, tasks in sets.items()],
        "templates": [score_templates(folder, tasks) for folder, tasks in sets.items()],
    }
    table = pd.DataFrame(
        {f"{name}: {tool}": [row[key] for row in tools[tool]] for key, name in MEASURES.items() for tool in tools},
        index=[f"{folder.name} ({len(tasks)})" for folder, tasks in sets.items()],
    )
    table.loc["mean"] = table.mean(skipna=False)
    cells = table.map("{:.3f}".format)
    rows = [{"Set (tasks)": name, **dict(zip(table.columns, row, strict=True))} for name, *row in cells.itertuples()]
    print_table(title, _NOTE, rows)
