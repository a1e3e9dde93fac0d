"""Timing calls and whole processes."""

import math
import os
import subprocess
import sysconfig
import time
from collections.abc import Callable, Hashable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import psutil

K = TypeVar("K", bound=Hashable)

HARKEN = Path(sysconfig.get_path("scripts")) / "harken"
ROOT = Path(__file__).parent.parent

_SAMPLE_S = 0.02
_SAMPLES_PER_LISTING = 25


@dataclass(frozen=True, slots=True)
class Cost:
    wall_s: float
    peak_mb: float
    """Resident memory, summed over the process tree, so a page that two processes share counts twice."""


def best_times_s(calls: Mapping[K, Callable[[], object]], *, repeats: int, in_a_row: int = 1) -> dict[K, float]:
    """The calls take turns, so that a slow spell of the machine falls on all of them.

    A short call should run a few times `in_a_row`, or it is timed with the caches that the call before it left.
    """
    best_s = dict.fromkeys(calls, math.inf)
    for _ in range(repeats):
        for key, call in (item for item in calls.items() for _ in range(in_a_row)):
            start_s = time.perf_counter()
            call()
            best_s[key] = min(best_s[key], time.perf_counter() - start_s)
    return best_s


def run_process(command: Sequence[str | Path], **variables: str) -> Cost:
    """Run a command to its end, with `variables` added to the environment. Its failure stops the benchmark."""
    start_s = time.perf_counter()
    with (
        ThreadPoolExecutor(1) as watcher,
        subprocess.Popen(
            command, cwd=ROOT, env=os.environ | variables, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
        ) as process,
    ):
        peak_bytes = watcher.submit(_peak_bytes, psutil.Process(process.pid))
        _, errors = process.communicate()
        wall_s = time.perf_counter() - start_s
    if process.returncode:
        raise SystemExit(f"{' '.join(map(str, command))} failed:\n{errors.decode(errors='replace')}")
    return Cost(wall_s, peak_bytes.result() / 1e6)


def _peak_bytes(root: psutil.Process) -> int:
    peak = 0
    while root.is_running():
        with suppress(psutil.NoSuchProcess):
            # Listing the tree costs far more than reading it, and the watcher shares the cores that it measures.
            tree = [root, *root.children(recursive=True)]
            for _ in range(_SAMPLES_PER_LISTING):
                peak = max(peak, sum(process.memory_info().rss for process in tree))
                time.sleep(_SAMPLE_S)
    return peak
