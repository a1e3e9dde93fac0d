"""What 50 verdicts on half of the recordings add on the other half, with the labels answering for the reviewer."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import median
from typing import NamedTuple

import numpy as np
import pandas as pd

import harken
from benchmarks.tables import print_table
from benchmarks.tasks import draw_examples

VERDICTS, PER_ROUND, TOP = 50, 10, 3_000
_RIGHT_IOU = 0.3
_UNREVIEWED = "Nothing"


class Trial(NamedTuple):
    audio: Path
    examples: pd.DataFrame
    truth: pd.DataFrame
    reviewed: list[str]
    """The half with the examples' recordings, which their user has heard anyway."""
    collection: Path
    encoder: str | None = None

    def find(self) -> pd.DataFrame:
        return harken.find(
            self.audio, examples=self.examples, encoder=self.encoder, top=TOP, collection=self.collection
        )

    def review(self, count: int) -> pd.DataFrame:
        return harken.review(where="half=reviewed", top=count, collection=self.collection)

    def answer(self, hits: pd.DataFrame) -> None:
        pairs = hits.reset_index().merge(self.truth, on="file", suffixes=("", "_true"))
        starts, ends = pairs[["start_s", "start_s_true"]], pairs[["end_s", "end_s_true"]]
        ious = (ends.min(axis=1) - starts.max(axis=1)) / (ends.max(axis=1) - starts.min(axis=1))
        verdicts = np.where(hits.index.isin(pairs["index"][ious >= _RIGHT_IOU]), "yes", "no")
        harken.label(hits.assign(verdict=verdicts), author="the labels", collection=self.collection)

    def unseen_ap(self, hits: pd.DataFrame) -> float:
        found, true = (table[~table["file"].isin(self.reviewed)] for table in (hits, self.truth))
        is_shared = found["file"].isin(true["file"]).any()
        return float(harken.score(found, truth=true).table["ap"].iloc[0]) if is_shared else 0.0


Plan = Callable[[Trial, pd.DataFrame], pd.DataFrame]
"""From the first hits to those after the verdicts."""


def run(data: Path, work: Path, *, splits: int = 2, tuning_labels: bool = False, encoder: str | None = None) -> None:
    """With `tuning_labels`, on the labels that no reported task uses, which is where settings are chosen."""
    quick_s: list[float] = []
    full_s: list[float] = []
    plans: dict[str, Plan] = {
        f"The top {VERDICTS}": _top,
        "Rounds of `review` and `label`, then `find`": partial(_in_rounds, quick_s, searches=False),
        "Rounds of `review`, `label` and `find`": partial(_in_rounds, full_s, searches=True),
    }
    drawn = trials(data / "birds", work, splits, tuning_labels)
    aps = pd.DataFrame([_compare(trial._replace(encoder=encoder), plans) for trial in drawn])
    by_label, (top, *_) = aps.groupby("label").mean(), plans
    gains, leads = (by_label.sub(by_label[name], axis=0) for name in (_UNREVIEWED, top))
    rows = [
        {
            "Reviewed": name,
            "Event AP": f"{by_label[name].mean():.3f}",
            "Gain": "",
            "Against the top": "",
            "A round, s": "",
        }
        for name in by_label
    ]
    for row, name, times_s in zip(rows[1:], plans, ([], quick_s, full_s), strict=True):
        row["Gain"] = f"{gains[name].mean():+.3f} ({gains[name].sem():.3f})"
        if times_s:
            row["Against the top"] = f"{leads[name].mean():+.3f} ({leads[name].sem():.3f})"
            row["A round, s"] = f"{median(times_s):.2f} ({max(times_s):.2f})"
    note = (
        f"{len(by_label)} labels, {splits} splits each, in rounds of {PER_ROUND}. In brackets: standard errors over "
        "the labels, and the slowest round beside the median one, in Python."
    )
    print_table("Learning from verdicts", note, rows)


def trials(folder: Path, work: Path, splits: int, tuning_labels: bool) -> Iterator[Trial]:
    """The recordings that hold the label are halved, and so are the others."""
    events, files = pd.read_csv(folder / "events.csv"), sorted(path.name for path in (folder / "audio").iterdir())
    tasks = {path.stem: pd.read_csv(path) for path in sorted((folder / "tasks").glob("*.csv"))}
    sizes = events.groupby("label")["file"].agg(["size", "nunique"]).drop([*tasks, "Unknown"])
    labels = list(sizes.index[(sizes["size"] >= 19) & (sizes["nunique"] >= 4)]) if tuning_labels else list(tasks)
    for split in range(splits):
        for number, label in enumerate(labels):
            rng, truth = np.random.default_rng([number, split]), events[events["label"] == label]
            examples = (draw_examples(truth, rng, 5) if tuning_labels else tasks[label])[
                ["file", "start_s", "end_s", "label"]
            ]
            holding, others = set(truth["file"]), sorted(set(files) - set(truth["file"]))
            unseen = [*rng.permutation(sorted(holding - set(examples["file"])))[: len(holding) // 2]]
            if unseen:
                unseen += [*rng.permutation(others)[: len(others) // 2]]
                yield Trial(folder / "audio", examples, truth, sorted(set(files) - set(unseen)), work / "review")


def _compare(trial: Trial, plans: dict[str, Plan]) -> dict[str, object]:
    aps: dict[str, object] = {"label": trial.truth["label"].iloc[0]}
    for name, plan in plans.items():
        _start_afresh(trial)
        hits = trial.find()
        aps |= {_UNREVIEWED: trial.unseen_ap(hits), name: trial.unseen_ap(plan(trial, hits))}
    return aps


def _start_afresh(trial: Trial) -> None:
    """The index stays."""
    for path in trial.collection.glob("*"):
        if path.name != "cache":
            path.unlink()
    if (trial.collection / "cache").exists():
        (trial.collection / "harken.sqlite").touch()
    sheet = pd.DataFrame({"file": trial.reviewed, "half": "reviewed"})
    harken.add(trial.audio, metadata=sheet, collection=trial.collection)


def _top(trial: Trial, hits: pd.DataFrame) -> pd.DataFrame:
    trial.answer(hits[hits["file"].isin(trial.reviewed) & (hits["score"] < 1)].head(VERDICTS))
    return trial.find()


def _in_rounds(times_s: list[float], trial: Trial, hits: pd.DataFrame, *, searches: bool) -> pd.DataFrame:
    for _ in range(VERDICTS // PER_ROUND):
        start_s = time.perf_counter()
        trial.answer(trial.review(PER_ROUND))
        hits = trial.find() if searches else hits
        times_s.append(time.perf_counter() - start_s)
    return hits if searches else trial.find()
