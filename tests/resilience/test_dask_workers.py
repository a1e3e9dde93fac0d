from pathlib import Path

import pytest

from benchmarks.cluster import loopback_cluster
from harken.cli.main import run
from harken.cli.progress import ProgressLine


@pytest.fixture
def cluster(tmp_path):
    with loopback_cluster(tmp_path) as cluster:
        yield cluster


def test_a_worker_that_is_killed_in_mid_work_loses_nothing(job, clean, cluster, monkeypatch):
    doomed, _ = cluster.add_worker(), cluster.add_worker()
    cluster.wait_for_workers(2)

    def kill(_, title, done, total):
        if title == {"add": "Reading headers", "find": "Searching"}[job.verb] and done == total // 4:
            doomed.kill()

    monkeypatch.setattr(ProgressLine, "__call__", kill)

    assert job.finish("--scheduler", cluster.address) == clean
    assert doomed.poll() is not None


@pytest.mark.parametrize("hidden", ["audio", "cache"])
def test_a_worker_that_cannot_see_a_folder_stops_the_command_and_blames_no_file(
    jobs, cluster, with_tmpfs, capsys, hidden
):
    job = jobs["find"]
    job.reset()
    clean = job.finish()
    job.reset()
    cluster.add_worker(prefix=with_tmpfs(job.archive if hidden == "audio" else Path("collection").absolute(), 4_096))

    assert run([*job.arguments, "--scheduler", cluster.address]) == 1
    assert hidden in capsys.readouterr().err.partition("cannot read")[2].partition("although this machine")[0]
    assert job.ask("SELECT count(*) FROM locations WHERE problem IS NOT NULL") == 0
    assert job.finish() == clean
