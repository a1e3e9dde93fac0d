"""Keeping a large archive: adding, rescanning, and counting a million events."""

import os
import struct
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.tables import print_table
from benchmarks.timing import HARKEN, Cost, run_process

SIZES = (10_000, 100_000)
EVENTS_PER_FILE = 10
REPEATS = 3
_RATE_HZ, _FILES_PER_CARD = 8_000, 2_000


def run(work: Path) -> None:
    costs = {size: _measure(work / f"collection-{size}", size) for size in SIZES}
    small, large = costs.values()
    rows = [
        {"Command": name}
        | {f"{size:,} files, s": f"{costs[size][name].wall_s:.2f}" for size in SIZES}
        | {"Growth": f"{large[name].wall_s / small[name].wall_s:.1f}", "Peak, MB": f"{large[name].peak_mb:,.0f}"}
        for name in large
    ]
    note = (
        f"Whole processes, on one-second WAV files with AudioMoth comments, in the page cache, and {EVENTS_PER_FILE} "
        f"events for each. Adding and importing run once; the rest is the best of {REPEATS}. "
        f"{SIZES[-1]:,} files are added at {SIZES[-1] / large['add'].wall_s:,.0f} a second."
    )
    print_table("A large collection", note, rows)


def write_cards(folder: Path, n_files: int) -> list[str]:
    """A file every ten minutes on each card. Returns their names."""
    rng, names = np.random.default_rng(0), []
    form = _chunk(b"fmt ", struct.pack("<HHIIHH", 1, 1, _RATE_HZ, 2 * _RATE_HZ, 2, 16))
    for number in range(n_files):
        card, place = divmod(number, _FILES_PER_CARD)
        start = datetime(2024, 5, 1) + timedelta(days=card % 9, minutes=10 * place)
        comment = f"Recorded at {start:%H:%M:%S %d/%m/%Y} (UTC) by AudioMoth {card:016X} at medium gain."
        info = _chunk(b"LIST", b"INFO" + _chunk(b"ICMT", comment.encode().ljust(128, b"\0")))
        names.append(f"card{card}/{start:%Y%m%d_%H%M%S}.WAV")
        if not place:
            (folder / f"card{card}").mkdir(parents=True)
        (folder / names[-1]).write_bytes(
            _chunk(b"RIFF", b"WAVE" + form + info + _chunk(b"data", rng.bytes(2 * _RATE_HZ)))
        )
    return names


def write_tables(folder: Path, names: list[str]) -> None:
    """events.csv and sites.csv."""
    rng, count = np.random.default_rng(0), len(names) * EVENTS_PER_FILE
    starts_s = rng.uniform(0, 0.9, count).round(4)
    events = {"file": np.repeat(names, EVENTS_PER_FILE), "start_s": starts_s, "end_s": (starts_s + 0.05).round(4)}
    events |= {"label": rng.choice(["owl", "frog", "bat"], count), "score": rng.random(count).round(3)}
    pd.DataFrame(events).to_csv(folder / "events.csv", index=False)
    cards = sorted({name.partition("/")[0] for name in names})
    sites = {"folder": cards, "site": [f"site {number}" for number in range(len(cards))], "timezone": "America/Lima"}
    pd.DataFrame(sites).to_csv(folder / "sites.csv", index=False)


def _measure(work: Path, n_files: int) -> dict[str, Cost]:
    cards = work / "cards"
    write_tables(work, names := write_cards(cards, n_files))
    if hasattr(os, "sync"):  # Else the system is still writing the files out while they are being added.
        os.sync()
    for name in names:
        (cards / name).read_bytes()

    def best(*arguments: str | Path, repeats: int = REPEATS) -> Cost:
        costs = [run_process([HARKEN, *arguments], HARKEN_COLLECTION=str(work / "collection")) for _ in range(repeats)]
        return Cost(min(cost.wall_s for cost in costs), max(cost.peak_mb for cost in costs))

    tables = ["--events", work / "events.csv", "--metadata", work / "sites.csv"]
    return {
        "add": best("add", cards, repeats=1),
        "add, unchanged": best("add", cards),
        "add --events --metadata": best("add", cards, *tables, repeats=1),
        "status": best("status"),
        "summarize --by site,night": best("summarize", "--by", "site,night", "--out", work / "nights.csv"),
        "export": best("export", "--out", work / "all.csv"),
    }


def _chunk(name: bytes, content: bytes) -> bytes:
    return name + struct.pack("<I", len(content)) + content
