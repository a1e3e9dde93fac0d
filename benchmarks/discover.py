"""Which of the labelled sounds `discover` finds as groups, from the audio alone."""

import time
from pathlib import Path

import numpy as np
import pandas as pd

import harken
from benchmarks.segment import intervals_of
from benchmarks.tables import print_table
from harken.stats.matching import match_intervals

FEWEST_EVENTS = 10
PURITY, SHARE = 0.9, 0.5


def run(data: Path, work: Path) -> None:
    rows = [
        _row(f"{name} {prefix}".strip(), data / name, prefix, work / f"discover-{name}-{prefix}")
        for name, prefix in [*(("finches", bird) for bird in ("gy6or6", "bl26lb16", "")), ("bats", ""), ("birds", "")]
    ]
    note = (
        f"A label with {FEWEST_EVENTS} or more events is found if one group is {PURITY:.0%} pure and holds {SHARE:.0%} "
        "of its events, at IoU 0.5. A call that matches no event counts against its group's purity. The time is that "
        "of the Python call in a new collection."
    )
    print_table("Discovering", note, rows)


def _row(title: str, folder: Path, prefix: str, collection: Path) -> dict[str, str]:
    truth, start_s = pd.read_csv(folder / "events.csv"), time.perf_counter()
    calls = harken.discover(sorted((folder / "audio").glob(f"{prefix}*")), collection=collection)
    wall_s, truth = time.perf_counter() - start_s, truth[truth["file"].str.startswith(prefix)]
    labels = np.append(truth["label"].to_numpy(object), "")[match_intervals(*intervals_of(calls, truth), min_iou=0.5)]
    counts = pd.crosstab(calls["label"].to_numpy(), labels).drop(index="ungrouped", errors="ignore")
    sizes = truth["label"].value_counts().loc[lambda sizes: sizes >= FEWEST_EVENTS]
    shared = counts.reindex(columns=sizes.index, fill_value=0)
    is_pure = shared.div(counts.sum(axis=1), axis=0) >= PURITY
    is_found = (is_pure & (shared / sizes >= SHARE)).any()
    birds = is_found.groupby(is_found.index.str.split("_").str[0]) if title == "finches" else [("", is_found)]
    return {
        "Audio": title,
        "Calls": f"{len(calls):,}",
        "Groups": str(len(counts)),
        "Pure groups": str(is_pure.any(axis=1).sum()),
        "Ungrouped": f"{calls.attrs['ungrouped']:,}",
        "Labels found": ", ".join(f"{name} {own.sum()} of {len(own)}".strip() for name, own in birds),
        "Time (s)": f"{wall_s:.1f}",
    }
