"""Against a real `dask scheduler` and real `dask worker` processes."""

import logging
import os
import shutil
import socket
import sys
from pathlib import Path

import pytest
from jobs import chores

import harken
from benchmarks.cluster import loopback_cluster
from harken.core.errors import HarkenError
from harken.jobs import cluster as clusters
from harken.jobs.runner import Pool

TESTS = str(Path(chores.__file__).parents[1])


def environment(*first):
    return os.environ | {"PYTHONPATH": os.pathsep.join([*map(str, first), TESTS]), "OPENBLAS_NUM_THREADS": "2"}


@pytest.fixture(scope="module")
def pool(tmp_path_factory):
    with loopback_cluster(tmp_path_factory.mktemp("dask")) as cluster:
        for _ in range(2):
            cluster.add_worker(env=environment())
        cluster.wait_for_workers(2)
        with Pool(scheduler=cluster.address) as pool:
            yield pool


def test_both_workers_share_the_tasks_and_get_the_function_once(pool, tmp_path):
    tasks, places = zip(*pool.run(chores.Counted(tmp_path / "log"), range(30), title=""), strict=True)

    assert tasks == tuple(range(30))
    assert len(set(places) - {os.getpid()}) == 2
    assert sorted(map(int, (tmp_path / "log").read_text().split())) == sorted(set(places))


def test_two_tasks_go_to_two_workers(pool):
    assert len({where for _, where in pool.run(chores.nap, range(2), title="")}) == 2


def test_blas_has_one_thread_on_a_worker(pool):
    assert next(pool.run(chores.blas_threads, [0], title="")) <= {1}


def test_a_tasks_error_is_raised_in_its_turn(pool):
    results = pool.run(chores.six_over, [1, 0, 2], title="")

    assert next(results) == 6
    with pytest.raises(ZeroDivisionError):
        next(results)


def test_a_file_is_unreadable_only_if_the_coordinator_cannot_read_it_either(pool, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # The workers are in another folder.
    Path("Jørn.wav").write_bytes(b"abc")

    assert list(pool.run(chores.size_or_problem, [tmp_path / "Jørn.wav", "absent.wav"], title="")) == [3, "unreadable"]
    with pytest.raises(HarkenError, match=r"cannot read Jørn\.wav, although this machine can"):
        list(pool.run(chores.size_or_problem, ["Jørn.wav"], title=""))


def test_workers_may_come_late_die_and_be_replaced_but_the_scheduler_may_not(tmp_path, caplog):
    workers = []

    class StartWorker(logging.Handler):
        def emit(self, record):
            assert f"dask worker {cluster.address}" in record.getMessage()
            workers.append(cluster.add_worker(env=environment()))

    caplog.set_level(logging.INFO, "harken")
    logging.getLogger("harken").addHandler(handler := StartWorker())
    try:
        with loopback_cluster(tmp_path) as cluster, Pool(scheduler=cluster.address) as pool:
            results = []
            for result in pool.run(chores.nap, range(30), title=""):
                results.append(result)
                if len(results) == 10:
                    workers[0].kill()
            assert [task for task, _ in results] == list(range(30))
            assert len(workers) == len({where for _, where in results}) == 2

            doomed = pool.run(chores.nap, range(99), title="")
            next(doomed)
            cluster.scheduler.kill()
            with pytest.raises(HarkenError, match=r"connection to the scheduler at .* was lost"):
                list(doomed)
    finally:
        logging.getLogger("harken").removeHandler(handler)


def test_a_worker_with_other_code_or_none_is_refused_and_the_scheduler_needs_none(tmp_path, monkeypatch):
    other, none = tmp_path / "other" / "harken", tmp_path / "none" / "harken"
    shutil.copytree(Path(harken.__file__).parent, other, ignore=shutil.ignore_patterns("__pycache__"))
    (other / "search" / "weights.json").write_text("{}")
    none.mkdir(parents=True)
    (none / "__init__.py").write_text("raise ImportError")
    monkeypatch.setenv("PYTHONPATH", str(none.parent))

    with loopback_cluster(tmp_path) as cluster:
        for package, has in ((other, f"has Harken {harken.__version__} "), (none, "has no Harken")):
            worker = cluster.add_worker(env=environment(package.parent))
            with Pool(scheduler=cluster.address) as pool, pytest.raises(HarkenError, match=has):
                list(pool.run(abs, [1], title=""))
            worker.kill()
            worker.wait()


def test_an_address_where_nothing_listens_is_named(monkeypatch):
    monkeypatch.setattr(clusters, "_CONNECT_S", 0.3)
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        port = unheard.getsockname()[1]
        for address in (f"127.0.0.1:{port}", f"nonsense://127.0.0.1:{port}", "127.0.0.1:port"):
            with pytest.raises(HarkenError, match=f"No Dask scheduler answers at '{address}'"), Pool(None, address):
                pass


def test_the_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)

    with pytest.raises(HarkenError, match=r"pip install .\.\[cluster\]"), Pool(scheduler="unused"):
        pass
