"""Tuned applause detection on `readings`, with one recording left out at a time."""

import json
import subprocess
import time
from pathlib import Path

from benchmarks.tables import print_table
from benchmarks.timing import HARKEN
from harken.jobs.local import usable_cores


def run(data: Path, work: Path) -> None:
    tune(data, work / "applause-warm-up", "ibl", trials=1)  # Compiles the kernels.
    results = {method: tune(data, work / f"applause-{method}", method, trials=100) for method in ("ibl", "likeness")}
    rows = [
        {
            "Settings": f"{method}, {name}",
            **_scores(result["scores"][name]),
            "Time (s)": f"{wall_s:.0f}" * (name == "tuned"),
        }
        for method, (result, wall_s) in results.items()
        for name in ("tuned", "untuned")
    ]
    result = results["ibl"][0]
    rows += [
        {"Settings": "The ARLO paper's", **_scores(result["scores"]["arlo"])},
        {"Settings": "Always the larger class", "Frame accuracy": f"{result['larger_class_share']:.3f}"},
    ]
    note = (
        "Pooled over the recordings, with the lowest and the highest in brackets. Tuned scores are nested. The time is "
        f"that of the whole command with 100 trials, in a new collection, on {usable_cores()} cores. With its own "
        f"settings, the paper's leave-one-frame-out accuracy is {result['leave_one_frame_out_accuracy']:.3f}."
    )
    print_table("Applause", note, rows)


def tune(data: Path, collection: Path, method: str, *, trials: int) -> tuple[dict, float]:
    tags = [data / "readings" / "audio", "--events", data / "readings" / "events.csv", "--label", "applause"]
    options = ["--method", method, "--trials", str(trials), "--collection", collection, "--json"]
    start_s = time.perf_counter()
    done = subprocess.run([HARKEN, "tune", *tags, *options], check=True, capture_output=True)
    return json.loads(done.stdout), time.perf_counter() - start_s


def _scores(scores: dict) -> dict[str, str]:
    def ranged(name: str) -> str:
        return "{:.3f} ({:.3f} to {:.3f})".format(scores[name], *scores["ranges"][name])

    counts = ", ".join(str(scores[name]) for name in ("found", "false", "missed"))
    return {"Frame accuracy": ranged("frame_accuracy"), "Event F1": ranged("event_f1"), "Found, false, missed": counts}
