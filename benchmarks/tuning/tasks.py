"""The tasks that the ranking formulas are fitted on."""

import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.tasks import draw_examples
from harken.core.recordings import Recording
from harken.search.engine import Request
from harken.search.query import Example

_REAL_TASKS = {"birds": 120, "finches": 24, "readings": 36, "bats": 20, "mice": 12, "piha": 14}
_REAL_PHRASE_TASKS = {"birds": 24, "bats": 5, "mice": 2}
GROUP_WEIGHTS = {
    "birds": 2.5,
    "finches": 1,
    "readings": 1,
    "bats": 0.7,
    "mice": 0.6,
    "piha": 0.8,
    "generated": 2.2,
    "phrases": 1,
}
_EXAMPLE_COUNTS = (1, 2, 3, 5, 5, 5, 5, 5, 5, 10, 20)
_SHARE_WITH_NEGATIVES, _SHARE_OF_FEW_RECORDINGS, _SHARE_ABSENT = 0.3, 0.12, 0.1
_FEWEST_EVENTS = 6


@dataclass(frozen=True)
class Task:
    set_name: str
    group: str
    """Tasks of a group share that group's weight."""
    label: str
    request: Request
    truth: pd.DataFrame
    """`recording_id`, `start_s` and `end_s` of the label's events."""


def examples_of(rows: pd.DataFrame, recordings: dict[str, Recording]) -> list[Example]:
    rows = rows.reindex(columns=["file", "start_s", "end_s", "low_hz", "high_hz"])
    return [
        Example(recordings[file], start_s, min(end_s, recordings[file].header.duration_s), file, None, low_hz, high_hz)
        for file, start_s, end_s, low_hz, high_hz in rows.itertuples(index=False)
    ]


def read_truth(folder: Path, recordings: dict[str, Recording]) -> pd.DataFrame:
    events = pd.read_csv(folder / "events.csv")
    events = events[events["file"].isin(recordings) & (events["end_s"] > events["start_s"])]
    return events.assign(recording_id=[recordings[file].id for file in events["file"]])


def _bouts(events: pd.DataFrame) -> pd.DataFrame:
    """One label's events as a person would mark whole phrases; nothing if they do not come in phrases."""
    events = events.sort_values(["file", "start_s"])
    pauses_s = events["start_s"] - events.groupby("file")["end_s"].shift()
    numbers = (~(pauses_s < 1.8 * pauses_s.clip(lower=0).quantile(0.4))).cumsum()
    firsts = dict.fromkeys(["file", "label", "recording_id", "start_s"], "first")
    bouts = events.groupby(numbers.to_numpy()).agg(firsts | {"end_s": "max"})
    is_phrased = (
        len(bouts) < 0.6 * len(events) and pauses_s.quantile(0.4) < 2.5 * (events["end_s"] - events["start_s"]).median()
    )
    return bouts if is_phrased else bouts.iloc[:0]


def draw_tasks(
    folder: Path, recordings: dict[str, Recording], *, group: str, count: int, in_bouts: bool = False
) -> Iterator[Task]:
    """About `count` tasks, on labels that the set's own tasks do not use if it has any others."""
    events = read_truth(folder, recordings)
    if in_bouts:
        events = pd.concat([_bouts(own) for _, own in events.groupby("label")])
    sizes = events["label"].value_counts()
    labels = sorted(set(sizes.index[sizes >= _FEWEST_EVENTS]) - {"Unknown"})
    labels = [label for label in labels if not (folder / "tasks" / f"{label}.csv").exists()] or labels
    if not labels:
        return
    rng = np.random.default_rng(zlib.crc32(folder.name.encode()) + in_bouts)
    # Labels with more events show more of how a sound varies.
    shares = np.sqrt(np.minimum(sizes[labels].to_numpy(), 60))
    for label in np.repeat(labels, np.round(count * shares / shares.sum()).astype(int)):
        own, others = events[events["label"] == label], events[events["label"] != label]
        rows = draw_examples(own, rng, min(rng.choice(_EXAMPLE_COUNTS), len(own) // 2))
        n_negatives = min(rng.integers(1, 16), len(others)) * (rng.random() < _SHARE_WITH_NEGATIVES)
        negatives = examples_of(others.sample(n_negatives, random_state=rng), recordings)
        searched = list(recordings)
        if rng.random() < _SHARE_OF_FEW_RECORDINGS:
            searched = sorted({*rows["file"], rng.choice(own["file"])})
        elif rng.random() < _SHARE_ABSENT:
            searched = sorted(set(recordings) - set(own["file"])) or searched
        request = Request(examples_of(rows, recordings), negatives, [recordings[name] for name in searched], 0, 0)
        yield Task(folder.name, group, label, request, own[own["file"].isin(searched)])


def tuning_tasks(data: Path, generated: Path, recordings_in: Callable[[Path], dict[str, Recording]]) -> Iterator[Task]:
    for name, count in _REAL_TASKS.items():
        recordings = recordings_in(data / name)
        yield from draw_tasks(data / name, recordings, group=name, count=count)
        yield from draw_tasks(
            data / name, recordings, group="phrases", count=_REAL_PHRASE_TASKS.get(name, 0), in_bouts=True
        )
    for folder in sorted(generated.glob("generated-*")):
        recordings = recordings_in(folder)
        yield from draw_tasks(folder, recordings, group="generated", count=6)
        yield from draw_tasks(folder, recordings, group="phrases", count=2, in_bouts=True)
