"""Whatever stops a command, running it again ends as a clean run does, and no verdict is lost."""

import multiprocessing
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import psutil
import pytest
from resilience import small

from harken.cli.main import run

pytestmark = [
    pytest.mark.skipif(sys.platform != "linux", reason="forks, so that the kills land in work and not in imports"),
    pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning"),
]

N_KILLS = 20


def start(job, before=lambda: None):
    def command():
        before()
        os._exit(run(job.arguments))

    process = multiprocessing.get_context("fork").Process(target=command)
    process.start()
    return process


def kill_after(process, cpu_s):
    """Processor time tells how far the work has come, however busy the machine is. Returns the time that it took."""
    watched, spent_s = psutil.Process(process.pid), 0
    while watched.status() != "zombie" and (spent_s := sum(watched.cpu_times()[:2])) < cpu_s:
        time.sleep(0.002)
    process.kill()
    process.join()
    return spent_s


def killed_runs(job, count, *, is_new=False):
    """Leaves a collection of a killed command at each step."""
    job.reset(is_new=is_new)
    whole_s, rng = kill_after(start(job), np.inf), np.random.default_rng(0)
    for share in (np.arange(count) + rng.random(count)) / count:
        while True:
            job.reset(is_new=is_new)
            spent_s = kill_after(process := start(job), share * whole_s)
            if process.exitcode == -signal.SIGKILL:
                break
            assert process.exitcode == 0
            whole_s = spent_s  # It ended before its moment came.
        yield


def test_kill_9_at_random_moments(job, clean):
    states = set()
    for _ in killed_runs(job, N_KILLS):
        assert job.verdicts() == clean[1]
        states.add((job.ask("SELECT count(*) FROM locations"), len(list(Path("collection").glob("cache/*/*")))))

        assert job.finish() == clean
        assert not list(Path("collection").rglob("*.partial"))

    assert len(states) >= 5  # So the kills fell at many stages of the work.


def test_kill_9_of_the_command_that_makes_the_collection(jobs):
    job = jobs["add"]
    job.reset(is_new=True)
    clean = job.finish()

    for _ in killed_runs(job, 5, is_new=True):
        assert job.finish() == clean


def test_a_full_disk(job, clean, with_tmpfs):
    Path("disk").mkdir()
    script = 'cp -a collection disk/ && "$@" --collection disk/collection; s=$?; cp -a disk/collection after; exit $s'
    command = ["sh", "-c", script, "sh", sys.executable, small.__file__, *job.arguments]
    held_bytes = sum(path.stat().st_size for path in Path("collection").iterdir())
    for free_bytes in (50_000, 400_000):
        job.reset()
        # With a limit, the cache takes the last byte instead of stopping at half.
        environment = os.environ | {"HARKEN_CACHE_GB": "1"}
        prefix = with_tmpfs("disk", held_bytes + free_bytes)
        result = subprocess.run([*prefix, *command], env=environment, capture_output=True, text=True, check=False)
        shutil.rmtree("collection")
        Path("after").rename("collection")

        assert result.returncode == 1
        assert "full disk" in result.stderr
        assert "Traceback" not in result.stderr
        assert job.verdicts() == clean[1]
        assert job.finish() == clean


def test_files_that_cannot_grow(job, clean):
    import resource

    for most_bytes in (0, 20_000, 40_000):
        job.reset()
        process = start(job, lambda limits=(most_bytes, most_bytes): resource.setrlimit(resource.RLIMIT_FSIZE, limits))
        process.join()

        assert process.exitcode != 0
        assert job.verdicts() == clean[1]
        assert job.finish() == clean


@pytest.mark.parametrize("is_new", [False, True])
def test_commands_at_once_end_as_they_do_in_turn(jobs, is_new):
    def outcome():
        assert run(["status", "--out", "recordings.csv"]) == 0
        counts = [add.ask(f"SELECT count(*) FROM {table}") for table in ("recordings", "sets", "members", "labels")]
        return sorted(Path("recordings.csv").read_text().splitlines()), Path("hits.csv").read_text(), counts

    add, find = jobs.values()
    add.reset(is_new=is_new)
    assert run(add.arguments) == run(find.arguments) == 0
    in_turn = outcome()
    add.reset(is_new=is_new)

    processes = [start(job) for job in (add, find, add, find)]
    for process in processes:
        process.join()

    assert [process.exitcode for process in processes] == [0] * 4
    assert outcome() == in_turn
