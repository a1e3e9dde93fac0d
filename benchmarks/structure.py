"""The speed of the sequence measures, of a study of the paper's size, and of a very long sequence."""

import time
from collections.abc import Callable
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd

import harken
from benchmarks.peers import sequences as plain
from benchmarks.sets.grammars import first_order
from benchmarks.tables import print_table
from harken.sequences.blocks import Layout
from harken.sequences.entropy import gains_bits
from harken.sequences.lz77 import lz_sizes
from harken.sequences.measures import permuted
from harken.sequences.repair import repair_sizes

N_EVENTS, N_POOLED, N_ENCODERS, WIDTH = 1501, 12_000, 11, 128


def run(work: Path) -> None:
    note = f"Microseconds for {N_EVENTS:,} events of 24 types in blocks of 16, on one core. DEFLATE is zlib's in both."
    print_table("Sequence measures", note, _measures())
    note = (
        "Seconds for `harken.compare` on all cores: "
        f"4 corpora of {N_POOLED:,} events, {N_ENCODERS} encoders of {WIDTH} "
        f"columns, 3 K, 50 draws of {N_EVENTS:,} events and 100 shuffles, from ready vectors."
    )
    with chdir(work):
        print_table("A study of the paper's size", note, _studies())
    print_table(
        "One long sequence",
        "`harken.structure` on a table, with all its tests.",
        list(map(_long, (30_000, 100_000, 300_000))),
    )


def _best_s(work: Callable[[], object]) -> float:
    times_s = []
    for _ in range(5):
        start_s = time.perf_counter()
        work()
        times_s.append(time.perf_counter() - start_s)
    return min(times_s)


def _measures() -> list[dict[str, str]]:
    rng, blocks = np.random.default_rng(0), Layout(*np.zeros((2, N_EVENTS), np.int64)).blocks
    orderings = permuted(rng.integers(24, size=N_EVENTS), np.cumsum(blocks.steps == 0), 100, rng=rng)
    listed, rows = [part.tolist() for part in np.split(orderings[0], blocks.starts[1:])], []
    for name, own, peer in (
        ("Gain", gains_bits, plain.gain_bits),
        ("RePair", repair_sizes, plain.repair),
        ("LZ77", lz_sizes, plain.lz77),
    ):
        own_s, peer_s = (
            _best_s(lambda own=own: own(orderings, blocks.steps)) / len(orderings),
            _best_s(lambda peer=peer: peer(listed)),
        )
        rows.append(
            {
                "Measure": name,
                "Harken": f"{own_s * 1e6:.1f}",
                "Plain Python": f"{peer_s * 1e6:,.0f}",
                "Ratio": f"{peer_s / own_s:,.0f}",
            }
        )
    return rows


def _studies() -> list[dict[str, str]]:
    rng, names = np.random.default_rng(0), list("abcd")
    sequences = np.arange(len(names) * N_POOLED) // 120
    table = pd.DataFrame({"corpus": np.repeat(names, N_POOLED), "sequence": sequences, "source": sequences // 5})
    table.to_csv("study.csv", index=False)
    types = 5 * first_order(rng, len(table)) + rng.integers(5, size=len(table))
    for encoder in range(N_ENCODERS):
        np.save(
            f"{encoder}.npy",
            (rng.standard_normal((30, WIDTH))[types] / 2 + rng.standard_normal((len(table), WIDTH))).astype(np.float32),
        )
    corpora = {
        name: {"events": "study.csv", "only": {"corpus": name}, "sequence": "sequence", "source": "source"}
        for name in names
    }
    study, rows = (
        {"corpus": corpora, "encoders": [f"vectors:{one}.npy" for one in range(N_ENCODERS)], "events": N_EVENTS},
        [],
    )
    for title, settings in (
        ("The grid, its intervals and all tests", {"variants": [], "clusterings": 1}),
        ("With the variants and 50 clusterings", {}),
    ):
        start_s = time.perf_counter()
        cells = harken.compare(study | settings).tables["cells"]
        rows.append({"Study": title, "Cells": f"{len(cells):,}", "Time (s)": f"{time.perf_counter() - start_s:.0f}"})
    return rows


def _long(n_events: int) -> dict[str, str]:
    table, start_s = pd.DataFrame({"label": first_order(np.random.default_rng(0), n_events)}), time.perf_counter()
    harken.structure(events=table)
    whole_s, steps = time.perf_counter() - start_s, np.arange(n_events) % 16
    once_s = _best_s(
        lambda: [one(table["label"].to_numpy()[None].copy(), steps) for one in (gains_bits, repair_sizes, lz_sizes)]
    )
    return {
        "Events": f"{n_events:,}",
        "The measures, once (ms)": f"{once_s * 1e3:.1f}",
        "The whole verb (s)": f"{whole_s:.1f}",
    }
