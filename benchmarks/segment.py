"""How well and how fast `segment` cuts calls, beside a band-pass, a smoother and Otsu's threshold in SciPy."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import soundfile
from scipy import ndimage, signal

import harken
from benchmarks.tables import print_table
from benchmarks.timing import best_times_s
from harken.features.segmenting import segment_samples
from harken.stats.matching import Intervals, covered, match_intervals

N_EXAMPLES = 5
# The peer is told the band, the smoothing, the shortest gap and the shortest call of each set, in hertz and ms.
PEER = {
    "finches": (500, 10_000, 2, 5, 20),
    "mice": (30_000, 110_000, 2, 10, 5),
    "bats": (15_000, 150_000, 0.5, 1, 0.5),
    "birds": (1_000, 10_000, 5, 10, 20),
    "piha": (800, 6_000, 20, 100, 200),
}
# Each value of this field is an animal or a species, which gets its own examples.
FITTED_BY = {"finches": "bird", "bats": "file"}


def run(data: Path, work: Path) -> None:
    rows = [row for name in PEER for row in _accuracy(data / name, work / f"segment-{name}")]
    note = (
        f"F1 at IoU 0.5. The {N_EXAMPLES} examples are evenly spaced through a table's rows, and are left out of that "
        "column's score. The edge error is the median over the starts and ends of the calls found by default."
    )
    print_table("Segmenting", note, rows)
    note = "Multiples of real time on one core, on decoded audio: the first 50 files of each set, best of three."
    print_table("Segmenting speed", note, [_speed(data / name) for name in PEER])


def intervals_of(*tables: pd.DataFrame) -> list[Intervals]:
    files = pd.Index(pd.concat([table["file"] for table in tables]).unique())
    return [
        Intervals(files.get_indexer(table["file"]), table["start_s"].to_numpy(float), table["end_s"].to_numpy(float))
        for table in tables
    ]


def otsu_segments(samples: np.ndarray, rate_hz: int, settings: tuple[float, ...]) -> np.ndarray:
    low_hz, high_hz, *times_ms = settings
    smooth, gap, shortest = (max(round(time_ms * rate_hz / 1000), 1) for time_ms in times_ms)
    band = signal.butter(4, [low_hz, min(high_hz, 0.49 * rate_hz)], "bandpass", fs=rate_hz, output="sos")
    levels = np.log(np.maximum(ndimage.uniform_filter1d(signal.sosfiltfilt(band, samples) ** 2, smooth), 1e-14))
    counts, edges = np.histogram(levels, 256)
    shares, sums = counts.cumsum()[:-1] / len(levels), (counts * edges[1:]).cumsum() / len(levels)
    threshold = edges[1 + np.argmax((sums[-1] * shares - sums[:-1]) ** 2 / (shares * (1 - shares)))]
    starts, stops = np.flatnonzero(np.diff(levels > threshold, prepend=False, append=False)).reshape(-1, 2).T
    is_gap = starts[1:] - stops[:-1] >= gap
    spans = np.column_stack([starts[np.append(True, is_gap)], stops[np.append(is_gap, True)]])
    return spans[spans[:, 1] - spans[:, 0] >= shortest] / rate_hz


def _decoded(folder: Path) -> Iterator[tuple[str, np.ndarray, int]]:
    for path in sorted((folder / "audio").iterdir()):
        samples, rate_hz = soundfile.read(path, dtype="float32", always_2d=True)
        yield path.name, np.ascontiguousarray(samples[:, 0]), rate_hz


def _accuracy(folder: Path, collection: Path) -> Iterator[dict[str, str]]:
    truth, field = pd.read_csv(folder / "events.csv"), FITTED_BY.get(folder.name)
    plain, fitted, examples = harken.segment(folder / "audio", collection=collection), [], []
    for _, own in truth.groupby(field) if field else [("", truth)]:
        examples.append(own.iloc[((np.arange(N_EXAMPLES) + 0.5) * len(own) / N_EXAMPLES).astype(int)])
        audio = [folder / "audio" / file for file in own["file"].unique()] if field else folder / "audio"
        fitted.append(harken.segment(audio, examples=examples[-1], collection=collection)[["file", "start_s", "end_s"]])
    peer = [(file, *span) for file, *audio in _decoded(folder) for span in otsu_segments(*audio, PEER[folder.name])]
    tables = (
        truth,
        plain,
        pd.concat(fitted),
        pd.concat(examples),
        pd.DataFrame(peer, columns=["file", "start_s", "end_s"]),
    )
    yield _row(folder.name, *intervals_of(*tables))
    for bird, own in truth.groupby("bird") if field == "bird" else []:
        yield _row(f"of which {bird}", *intervals_of(*(table[table["file"].isin(own["file"])] for table in tables)))


def _row(name: str, truth: Intervals, plain: Intervals, fitted: Intervals, shown: Intervals, peer: Intervals) -> dict:
    matched = match_intervals(plain, truth, min_iou=0.5)
    found, true = plain[matched >= 0], truth[matched[matched >= 0]]
    return {
        "Set": name,
        "Calls": f"{len(truth):,}",
        "Default": _f1(plain, truth),
        "Precision": f"{len(found) / len(plain):.3f}",
        "Recall": f"{len(found) / len(truth):.3f}",
        "Edge error (ms)": f"{1000 * np.median(np.abs([found.start_s - true.start_s, found.end_s - true.end_s])):.1f}",
        "Five examples": _f1(*(one[~covered(one, shown, min_iou=0.5)] for one in (fitted, truth))),
        "SciPy and Otsu": _f1(peer, truth),
    }


def _f1(calls: Intervals, truth: Intervals) -> str:
    return f"{2 * (match_intervals(calls, truth, min_iou=0.5) >= 0).sum() / (len(calls) + len(truth)):.3f}"


def _speed(folder: Path) -> dict[str, str]:
    sounds = [audio for _, *audio in _decoded(folder)][:50]
    calls = {
        "Harken": lambda: [segment_samples(samples, rate_hz=rate_hz) for samples, rate_hz in sounds],
        "SciPy and Otsu": lambda: [otsu_segments(*sound, PEER[folder.name]) for sound in sounds],
    }
    times_s, total_s = best_times_s(calls, repeats=3), sum(len(samples) / rate_hz for samples, rate_hz in sounds)
    speeds = {name: f"{total_s / time_s:,.0f}" for name, time_s in times_s.items()}
    return {"Set": folder.name, **speeds, "Ratio": f"{times_s['SciPy and Otsu'] / times_s['Harken']:.1f}"}
