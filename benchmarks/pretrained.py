"""Five-example search with a pretrained encoder, against the plain search and the encoder's vectors alone."""

import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
import soundfile
from sklearn.linear_model import LogisticRegression

import harken
from benchmarks.accuracy import MEASURES, TOP, measure
from benchmarks.models import birdnet_file, yamnet_file
from benchmarks.tables import print_table
from harken.core.sounds import Sound
from harken.encoders.registry import load_encoder

Search = Callable[[Path], pd.DataFrame]

_FEWEST_RECORDINGS = 50
_NOTE = (
    "Means over each set's tasks. The vectors alone: a logistic probe on windows at half steps, with the examples' "
    "windows against all others. Times are of the first search in a new collection, and the median of the others."
)


def run(data: Path, work: Path) -> None:
    rows = []
    for name, encoder in (("birds", f"birdnet:{birdnet_file()}"), ("readings", f"yamnet:{yamnet_file(data)}")):
        folder, kind = data / name, encoder.partition(":")[0]
        searches = {
            "`find`": _harken(folder, None, work / f"{name}-plain"),
            f"{kind}'s vectors alone": _probe(folder, encoder),
            f"`find --encoder {kind}`": _harken(folder, encoder, work / f"{name}-{kind}"),
        }
        rows += [{"Set": name, "Search": title, **_figures(folder, search)} for title, search in searches.items()]
    print_table("Search with an encoder", _NOTE, rows)


def _harken(folder: Path, encoder: str | None, collection: Path) -> Search:
    return lambda task: harken.find(folder / "audio", examples=task, encoder=encoder, top=TOP, collection=collection)


def _probe(folder: Path, name: str) -> Search:
    held: list[tuple[pd.DataFrame, np.ndarray]] = []

    def search(task: Path) -> pd.DataFrame:
        if not held:
            held.append(_windows(folder, name))
        (windows, vectors), examples = held[0], pd.read_csv(task)
        pairs = windows.reset_index().merge(examples, on="file", suffixes=("", "_shown"))
        starts, ends = pairs[["start_s", "start_s_shown"]], pairs[["end_s", "end_s_shown"]]
        shorter_s = np.minimum(pairs["end_s"] - pairs["start_s"], pairs["end_s_shown"] - pairs["start_s_shown"])
        is_shown = windows.index.isin(pairs["index"][ends.min(axis=1) - starts.max(axis=1) >= shorter_s / 2])
        probe = LogisticRegression(class_weight="balanced", max_iter=1_000).fit(vectors, is_shown)
        return windows.assign(score=probe.predict_proba(vectors)[:, 1], label=examples["label"][0]).nlargest(
            TOP, "score"
        )

    return search


def _windows(folder: Path, name: str) -> tuple[pd.DataFrame, np.ndarray]:
    encoder, tables, vectors = load_encoder(name, rate_hz=48_000), [], []
    window_s = encoder.facts.window_s
    for path in sorted((folder / "audio").iterdir()):
        samples, rate_hz = soundfile.read(path, dtype="float32", always_2d=True)
        starts_s = np.arange(0, max(len(samples) / rate_hz - window_s / 2, 1e-9), window_s / 2)
        vectors.append(encoder.slide(Sound(samples[:, 0], rate_hz, 0, len(samples)), starts_s))
        tables.append(pd.DataFrame({"file": path.name, "start_s": starts_s, "end_s": starts_s + window_s}))
    joined = np.concatenate(vectors)
    return pd.concat(tables, ignore_index=True), joined / (np.linalg.norm(joined, axis=1, keepdims=True) + 1e-9)


def _figures(folder: Path, search: Search) -> dict[str, str]:
    events, scores, times_s = pd.read_csv(folder / "events.csv"), [], []
    for task in sorted((folder / "tasks").glob("*.csv")):
        start_s = time.perf_counter()
        hits = search(task)
        times_s.append(time.perf_counter() - start_s)
        scores.append(measure(hits, truth=folder / "events.csv", examples=task).rename(MEASURES))
        scores[-1]["Recording AP"] = _recording_ap(hits, pd.read_csv(task), events)
    cells = {name: "" if np.isnan(mean) else f"{mean:.3f}" for name, mean in pd.DataFrame(scores).mean().items()}
    return cells | {"First, s": f"{times_s[0]:.1f}", "Later, s": f"{np.median(times_s[1:]):.2f}"}


def _recording_ap(hits: pd.DataFrame, examples: pd.DataFrame, events: pd.DataFrame) -> float:
    """Of the recordings without examples, ranked by their best hit."""
    if events["file"].nunique() < _FEWEST_RECORDINGS:
        return np.nan
    holding = set(events["file"][events["label"] == examples["label"][0]]) - set(examples["file"])
    is_right = hits["file"][~hits["file"].isin(examples["file"])].drop_duplicates().isin(holding).to_numpy()
    return float((is_right.cumsum() / np.arange(1, len(is_right) + 1))[is_right].sum() / len(holding))
