"""Fit the formulas of `find --encoder` and write them into the package. docs/pretrained.md describes the tasks."""

import argparse
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import cycle
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.models import birdnet_file, yamnet_file
from benchmarks.sets.bouts import bouts
from benchmarks.sets.catalogue import make_set
from benchmarks.tuning.__main__ import WEIGHTS, write_weights
from benchmarks.tuning.fitting import Recipe, Rows, fit
from benchmarks.tuning.lessons import reviewed
from benchmarks.tuning.rows import best_iou, on_one_line
from benchmarks.tuning.tasks import Annotated, Task, draw_tasks, in_phrases, read_set
from harken.core.errors import InputError
from harken.core.recordings import Recording
from harken.jobs.runner import Pool
from harken.search.fusion import DESCRIBED, SLIDING, Opinion
from harken.search.judge import Hits
from harken.store.cache import Cache
from harken.workflows.ingest import gather_recordings, open_collection
from harken.workflows.rescoring import DEPTH, Hearing
from harken.workflows.searching import search_labels

RECIPES = {
    SLIDING: Recipe(hinges=10, decay=3e-3, within_searches=True, priors={"envelopes": 1}),
    DESCRIBED: Recipe(hinges=0, decay=3e-2, within_searches=True, priors={"envelopes": 1}),
}
_GENERATED = (0, 3, 4, 5, 7, 9, 11, 13, 15, 16)
"""Those that lie in the models' bands."""
_GROUP_WEIGHTS = {"birds": 3, "phrases": 0.7, "readings": 1.5, "bouts": 1, "finches": 0.4, "generated": 1}
_FEW_RECORDINGS, _LESSER_WEIGHT = 50, 0.3
_RIGHT_IOU, _EASY_SHARE = 0.3, 0.1


class Case(NamedTuple):
    task: Task
    found: Hits
    encoders: list[str]


def tasks_of(data: Path, sets: Path, recordings_in: Callable[[Path], dict[str, Recording]]) -> Iterator[Task]:
    def annotated(folder: Path) -> Annotated:
        return read_set(folder.name, folder / "events.csv", recordings_in(folder / "audio"), folder / "tasks")

    for name, count in (("birds", 100), ("readings", 48), ("finches", 10)):
        yield from draw_tasks(annotated(data / name), group=name, count=count)
    yield from draw_tasks(in_phrases(annotated(data / "birds")), group="phrases", count=24)
    for number in range(2):
        make_set(partial(bouts, data=data), sets / f"bouts-{number}")
        yield from draw_tasks(annotated(sets / f"bouts-{number}"), group="bouts", count=24)
    for number in _GENERATED:
        yield from draw_tasks(annotated(sets / f"generated-{number:02}"), group="generated", count=4)


def cases_of(tasks: Iterable[Task], cache: Cache, pool: Pool) -> Iterator[Case]:
    """Every third task comes again after a review. Each has the model that suits it, and other encoders in turn."""

    def candidates(task: Task) -> Hits:
        return search_labels({"": replace(task.request, top=DEPTH)}, cache=cache, pool=pool)[""].hits

    others = cycle(["unsuited", "bands", "unsuited", "mfcc80", "unsuited", "bands", "unsuited", "descriptors"])
    for number, (task, other) in enumerate(zip(tasks, others, strict=False)):
        models = ["birdnet", "yamnet"] if task.set_name in ("birds", "finches") else ["yamnet", "birdnet"]
        encoders = [models[0], models[1] if other == "unsuited" else other]
        with suppress(InputError):  # An example may not stand out at all.
            yield Case(task, found := candidates(task), encoders)
            if number % 3 == 0:
                task = reviewed(task, found[found["score"] < 1])
                yield Case(task, candidates(task), encoders)


def rows_of(task: Task, opinion: Opinion, encoder: str) -> Rows:
    hits, names = opinion.candidates, list(opinion.measures)
    found = on_one_line(hits["recording_id"], np.column_stack([hits["start_s"], hits["end_s"]]))
    true = on_one_line(task.truth["recording_id"].to_numpy(), task.truth[["start_s", "end_s"]].to_numpy())
    is_right = best_iou(found, true)[0] >= _RIGHT_IOU
    chances = np.where(
        is_right | (opinion.measures["envelopes"] > -6) | (opinion.measures["standing"] > 1), 1, _EASY_SHARE
    )
    kept = np.random.default_rng(0).random(len(hits)) < chances
    measures = np.column_stack([opinion.measures[name][kept] for name in names])
    weights = (_shares(task, hits, is_right) / chances)[kept]
    return Rows(f"{task.group} {encoder}", names, measures, is_right[kept].astype(float), weights)


def _shares(task: Task, hits: Hits, is_right: np.ndarray) -> np.ndarray:
    """Each search weighs about the same. Among many recordings, what counts most is to find one more of them."""
    ids, shares = hits["recording_id"], np.ones(len(hits))
    if len(task.request.recordings) > _FEW_RECORDINGS:
        is_holding, n_right = np.isin(ids, task.truth["recording_id"]), np.bincount(ids, is_right)[ids]
        shares = np.where(is_right, 2 / np.sqrt(np.maximum(n_right, 1)), np.where(is_holding, _LESSER_WEIGHT, 1))
        shares[np.isin(ids, [one.recording.id for one in task.request.positives])] *= _LESSER_WEIGHT
    return shares / (shares @ is_right + 5)


def group_weight(group: str) -> float:
    name, encoder = group.split()
    is_unsuited = encoder == ("yamnet" if name in ("birds", "phrases", "finches") else "birdnet")
    return _GROUP_WEIGHTS[name] * (0.4 if is_unsuited else 1)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.tuning.encoders", description=__doc__)
    parser.add_argument("--data", type=Path, default=os.environ.get("HARKEN_DATA"), help="default: $HARKEN_DATA")
    parser.add_argument("--sets", type=Path, help="what `python -m benchmarks.sets` wrote (default: write it anew)")
    options = parser.parse_args()
    if options.data is None:
        parser.error("Name the folder of real recordings with --data or HARKEN_DATA.")
    os.environ |= {"HARKEN_YAMNET": str(yamnet_file(options.data)), "HARKEN_BIRDNET": str(birdnet_file())}
    rows, pool = {kind: list[Rows]() for kind in RECIPES}, Pool()
    with tempfile.TemporaryDirectory() as scratch, open_collection(Path(scratch, "collection")) as collection:
        sets = options.sets or Path(scratch, "sets")
        if options.sets is None:
            subprocess.run([sys.executable, "-m", "benchmarks.sets", sets], check=True)

        def recordings_in(folder: Path) -> dict[str, Recording]:
            return {one.name: one for one in gather_recordings(collection, [folder]).recordings}

        for task, found, encoders in cases_of(tasks_of(options.data, sets, recordings_in), collection.cache, pool):
            for encoder in encoders:
                for opinion in Hearing(encoder, task.request, found, collection.cache, pool).opinions():
                    rows[opinion.kind].append(rows_of(task, opinion, encoder))
    write_formulas(rows)


def write_formulas(rows: dict[str, list[Rows]]) -> None:
    weights = {one.group: group_weight(one.group) for own in rows.values() for one in own}
    formulas = {kind: fit(rows[kind], weights, recipe) for kind, recipe in RECIPES.items()}
    write_weights(formulas, WEIGHTS.with_name("fusion.json"))


if __name__ == "__main__":
    main()
