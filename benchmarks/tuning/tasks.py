"""The tasks that the ranking formulas are fitted on."""

import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.recordings import build_archive
from benchmarks.tasks import draw_examples
from harken.core.recordings import Recording
from harken.search.engine import Request
from harken.search.examples import Example

_REAL_TASKS = {"birds": 100, "finches": 24, "readings": 36, "bats": 20, "mice": 12, "piha": 14}
_REAL_PHRASE_TASKS = {"birds": 24, "bats": 5, "mice": 2}
GROUP_WEIGHTS = {
    "birds": 2,
    "spliced": 1,
    "finches": 1,
    "readings": 1,
    "bats": 0.7,
    "mice": 0.6,
    "piha": 0.8,
    "generated": 2.2,
    "phrases": 1,
}
_EXAMPLE_COUNTS = (1, 2, 3, 5, 5, 5, 5, 5, 5, 10, 20)
_SHARE_OF_FEW_RECORDINGS, _SHARE_ABSENT = 0.12, 0.1
_FEWEST_EVENTS = 6


@dataclass(frozen=True)
class Annotated:
    name: str
    events: pd.DataFrame
    recordings: dict[str, Recording]
    labels: list[str]
    """Those to draw tasks for."""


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


def read_truth(table: Path, recordings: dict[str, Recording]) -> pd.DataFrame:
    events = pd.read_csv(table)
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


def draw_tasks(one: Annotated, *, group: str, count: int) -> Iterator[Task]:
    """About `count` tasks, with few or many examples, in all the recordings or some."""
    events, recordings, sizes = one.events, one.recordings, one.events["label"].value_counts()
    if not (labels := [label for label in one.labels if sizes.get(label, 0) >= _FEWEST_EVENTS]):
        return
    rng = np.random.default_rng(zlib.crc32(one.name.encode()) + (group == "phrases"))
    # Labels with more events show more of how a sound varies.
    shares = np.sqrt(np.minimum(sizes[labels].to_numpy(), 60))
    for label in np.repeat(labels, np.round(count * shares / shares.sum()).astype(int)):
        own = events[events["label"] == label]
        rows = draw_examples(own, rng, min(rng.choice(_EXAMPLE_COUNTS), len(own) // 2))
        searched = list(recordings)
        if rng.random() < _SHARE_OF_FEW_RECORDINGS:
            searched = sorted({*rows["file"], rng.choice(own["file"])})
        elif rng.random() < _SHARE_ABSENT:
            searched = sorted(set(recordings) - set(own["file"])) or searched
        request = Request(examples_of(rows, recordings), [], [recordings[name] for name in searched], 0, 0)
        yield Task(one.name, group, label, request, own[own["file"].isin(searched)])


def tuning_tasks(data: Path, generated: Path, recordings_in: Callable[[Path], dict[str, Recording]]) -> Iterator[Task]:
    """`generated` holds what `benchmarks.sets` wrote."""
    for name, count in _REAL_TASKS.items():
        one = read_set(name, data / name / "events.csv", recordings_in(data / name / "audio"), data / name / "tasks")
        yield from draw_tasks(one, group=name, count=count)
        yield from draw_tasks(in_phrases(one), group="phrases", count=_REAL_PHRASE_TASKS.get(name, 0))
    # The same birds, against a background that changes every few seconds.
    spliced = build_archive(data / "birds", generated, hours=0.4)
    one = read_set("birds", spliced.truth, recordings_in(spliced.folder / "minutes"), data / "birds" / "tasks")
    yield from draw_tasks(one, group="spliced", count=50)
    for folder in sorted(generated.glob("generated-*")):
        one = read_set(folder.name, folder / "events.csv", recordings_in(folder / "audio"), folder / "tasks")
        yield from draw_tasks(one, group="generated", count=6)
        yield from draw_tasks(in_phrases(one), group="phrases", count=2)


def read_set(name: str, table: Path, recordings: dict[str, Recording], reported: Path) -> Annotated:
    """The labels that have a task in `reported` are kept out of the fit, if the set has any others."""
    events = read_truth(table, recordings)
    labels = sorted(set(events["label"]) - {"Unknown"})
    return Annotated(
        name, events, recordings, [label for label in labels if not (reported / f"{label}.csv").exists()] or labels
    )


def in_phrases(one: Annotated) -> Annotated:
    return replace(one, events=pd.concat([_bouts(own) for _, own in one.events.groupby("label")]))
