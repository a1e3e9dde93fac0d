"""Call types against labels, on real and generated singers; and the time for 100,000 calls."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import harken
from benchmarks.sets.repertoires import discrete_calls, graded_calls, write_calls
from benchmarks.tables import print_table
from benchmarks.timing import HARKEN, run_process
from harken.jobs.local import usable_cores

REAL = [
    ("finches", {"by": "bird"}),
    ("bats", {}),
    ("whales", {"encoder": "columns:ICI*"}),
    ("birds", {}),
    ("phones", {}),
]
N_SINGERS = 8
N_TIMED = 100_000


def run(data: Path, work: Path) -> None:
    note = (
        "Adjusted mutual information with the labels, and in brackets the number of types. The recipe is "
        "`--method kmeans --encoder mfcc80`. Whale codas are compared by their intervals in every column."
    )
    print_table("Call types", note, [row for name, options in REAL for row in _real(data / name, work, options)])
    print_table("Call types of generated singers", f"Means over {N_SINGERS} singers of 400 calls.", _generated(work))
    print_table("Call types at scale", f"{N_TIMED:,} calls of 12 types, on {usable_cores()} cores.", _timed(work))


def _sorted(folder: Path, work: Path, **options: Any) -> list[dict[str, Any]]:
    given = {"events": folder / "events.csv", "collection": work / f"repertoire-of-{folder.name}", "resamples": 0}
    return harken.repertoire(folder / "audio", **given | options).attrs["repertoires"]


def _real(folder: Path, work: Path, options: dict[str, str]) -> list[dict[str, object]]:
    rows, recipe = [], {"method": "kmeans", "encoder": "mfcc80"} | options
    for found, peer in zip(
        _sorted(folder, work, resamples=20, **options), _sorted(folder, work, **recipe), strict=True
    ):
        where = [f"{options['by']}={found['individual']}"] if found["individual"] else None
        (told,) = _sorted(folder, work, types=found["n_labels"], where=where, **options)
        rows.append(
            {
                "Calls": " ".join(filter(None, [folder.name, found["individual"]])),
                "Labels": found["n_labels"],
                "Default": _score(found),
                "Types in resamples": "{} to {}".format(*found["interval"]),
                "Told the number": _score(told),
                "The dog-bark recipe": _score(peer),
            }
        )
    return rows


def _score(found: dict[str, Any]) -> str:
    return f"{found['ami']:.3f} ({found['n_types']})"


def _generated(work: Path) -> list[dict[str, object]]:
    rows = []
    for n_types in (1, 4, 12):
        results: dict[str, list[dict[str, Any]]] = {"Default": [], "Recipe": []}
        for singer in range(N_SINGERS):
            rng, folder = np.random.default_rng([7, n_types, singer]), work / f"singer-{n_types}-{singer}"
            calls = graded_calls(rng, 400) if n_types == 1 else discrete_calls(rng, 400, n_types=n_types)
            write_calls(folder, list(calls), rng, per_file=50)
            results["Default"] += _sorted(folder, work)
            results["Recipe"] += _sorted(folder, work, method="kmeans", encoder="mfcc80")
        row: dict[str, object] = {"Truth": f"{n_types} types" if n_types > 1 else "1 type, graded over an octave"}
        for name, found in results.items():
            row[f"{name}: types"] = f"{np.mean([one['n_types'] for one in found]):.1f}"
            row[f"{name}: AMI"] = f"{np.mean([one['ami'] for one in found]):.3f}" if n_types > 1 else ""
        rows.append(row)
    return rows


def _timed(work: Path) -> list[dict[str, object]]:
    """Singing is slow, so each of 4,000 renditions is heard about 25 times, in new noise and with new edges."""
    rng, folder = np.random.default_rng(8), work / "many-calls"
    renditions = list(discrete_calls(rng, 4_000, n_types=12))
    write_calls(folder, [renditions[at] for at in rng.integers(len(renditions), size=N_TIMED)], rng, per_file=500)
    command = [HARKEN, "repertoire", folder / "audio", "--events", folder / "events.csv", "--out", folder / "types.csv"]
    command += ["--report", folder / "types.html", "--collection", work / "repertoire-of-many"]
    rows = []
    for title in ("From audio, in a new collection", "Again, from cached vectors"):
        cost, report_mb = run_process(command), (folder / "types.html").stat().st_size / 1e6
        rows.append(
            {
                "Whole command": title,
                "Time (s)": f"{cost.wall_s:.0f}",
                "Memory (MB)": f"{cost.peak_mb:,.0f}",
                "Types": pd.read_csv(folder / "types.csv")["type"].nunique(),
                "Report (MB)": f"{report_mb:.1f}",
            }
        )
    return rows
