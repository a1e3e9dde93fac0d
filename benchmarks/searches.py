"""Searching the archive with each tool, as whole processes."""

import os
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.recordings import Archive, in_long_file
from benchmarks.tasks import draw_examples
from benchmarks.timing import HARKEN, Cost, run_process
from harken.jobs.local import usable_cores
from harken.store.cache import FOLDER_VARIABLE
from harken.workflows.searching import CHECKPOINT_SUFFIX

INDEX_FILES = "cache/*/*-*"
N_TASKS = 6
"""One for the first search, and the others for second searches."""


@dataclass(frozen=True, slots=True)
class Searches:
    """Searches of one of the archive's folders. They share a collection and Numba's cache, both under `work`."""

    audio: Path
    truth: Path
    tasks: list[Path]
    work: Path

    @property
    def collection(self) -> Path:
        return self.work / f"collection-{self.audio.name}"

    @property
    def hits(self) -> Path:
        """Those of the last search."""
        return self.work / "hits.csv"

    def harken(self, task: Path, collection: Path | None = None, *, options: Sequence[str] = ()) -> Cost:
        """With the index that the collection has, but never with what an earlier search found."""
        collection = collection or self.collection
        for checkpoint in collection.glob(f"cache/*/*{CHECKPOINT_SUFFIX}"):
            checkpoint.unlink()
        places = ["--examples", str(task), "--collection", str(collection), "--out", str(self.hits)]
        return self._run("harken", [HARKEN, "find", self.audio, *places, *options])

    def templates(self, task: Path) -> Cost:
        script = [sys.executable, "-m", "benchmarks.peers.script"]
        return self._run("templates", [*script, self.audio, task, self.hits, str(usable_cores())])

    def read_through(self) -> None:
        """Bring the audio into the system's file cache, so that whichever tool goes first does not pay for both."""
        for path in self.audio.iterdir():
            with path.open("rb") as file:
                while file.read(2**24):
                    pass

    def environment(self, tool: str) -> dict[str, str]:
        return os.environ | {"NUMBA_CACHE_DIR": str(self.work / f"numba-{tool}"), FOLDER_VARIABLE: ""}

    def _run(self, tool: str, command: list[str | Path]) -> Cost:
        self.hits.unlink(missing_ok=True)
        return run_process(command, **self.environment(tool))


def plan_searches(archive: Archive, labels: list[str], work: Path) -> tuple[Searches, Searches, Searches]:
    """The same tasks, for some of the `labels`, on the fifth, all the one-minute files, and the long file."""
    events = pd.read_csv(archive.truth)
    tables = [events, *_draw_tasks(events[events["file"].isin(archive.fifth_names) & events["label"].isin(labels)])]
    plans = []
    for name in ("fifth", "minutes", "long"):
        truth, *tasks = paths = [work / f"{name}-{number}.csv" for number in range(len(tables))]
        for path, table in zip(paths, tables, strict=True):
            (in_long_file(table) if name == "long" else table).to_csv(path, index=False)
        plans.append(Searches(archive.folder / name, truth, tasks, work))
    return plans[0], plans[1], plans[2]


def _draw_tasks(events: pd.DataFrame) -> list[pd.DataFrame]:
    """Labels from the commonest, which has the most hits to refine, down to the median one."""
    counts = events["label"].value_counts()
    labels = counts.index[counts > 5]
    ranks = np.linspace(0, max(len(labels) // 2, N_TASKS - 1), N_TASKS).astype(int) % len(labels)
    rng = np.random.default_rng(0)
    return [draw_examples(events[events["label"] == labels[rank]], rng) for rank in ranks]
