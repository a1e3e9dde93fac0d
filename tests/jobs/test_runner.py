import threading

import pytest
from jobs.chores import blas_threads
from threadpoolctl import threadpool_limits

from harken.core.errors import InputError
from harken.jobs import local
from harken.jobs.local import usable_cores
from harken.jobs.runner import IN_FLIGHT_PER_WORKER, Pool


def run(function, tasks, *, workers=None, progress=None, title=""):
    return Pool(workers, progress=progress).run(function, tasks, title=title)


def test_results_come_in_task_order_when_a_later_task_finishes_first():
    second_done = threading.Event()

    def work(task):
        if task == 0:
            assert second_done.wait(10)
        second_done.set()
        return task * task

    assert list(run(work, range(50), workers=2)) == [task * task for task in range(50)]


def test_tasks_are_taken_only_as_results_are_consumed():
    class Counted(list):
        taken = 0

        def __iter__(self):
            while self.taken < len(self):
                self.taken += 1
                yield self.taken

    tasks = Counted(range(1000))
    leads = [tasks.taken - done for done in run(abs, tasks, workers=3)]

    assert max(leads) == 3 * IN_FLIGHT_PER_WORKER - 1


def test_an_error_is_raised_in_its_turn():
    results = run(lambda task: 6 // task, [1, 2, 0, 3], workers=2)

    assert [next(results), next(results)] == [6, 3]
    with pytest.raises(ZeroDivisionError):
        next(results)


def test_ctrl_c_waits_for_no_running_task_and_starts_no_other():
    running, release, started, finished = threading.Event(), threading.Event(), [], []

    def work(task):
        started.append(task)
        if task:
            running.set()
            release.wait(10)
            finished.append(task)

    def interrupt(title, done, total):
        if done and running.wait(10):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        list(run(work, range(100), workers=1, progress=interrupt))

    assert (started, finished) == ([0, 1], [])
    release.set()


def test_blas_has_one_thread_in_a_task_and_its_own_number_after():
    with threadpool_limits(limits=2, user_api="blas"):
        if blas_threads() != {2}:
            pytest.skip("this BLAS does not let its threads be set")
        assert list(run(blas_threads, [0])) == [{1}]
        assert blas_threads() == {2}


def test_progress_hears_of_the_start_and_of_each_task():
    calls = []
    list(run(abs, [5, 6], progress=lambda *call: calls.append(call), title="Adding"))

    assert calls == [("Adding", 0, 2), ("Adding", 1, 2), ("Adding", 2, 2)]


def test_no_workers_is_refused():
    with pytest.raises(InputError, match="1 or more"):
        list(run(abs, [1], workers=0))


@pytest.mark.parametrize(("quota", "cores"), [("250000 100000\n", 3), ("max 100000\n", 8)])
def test_a_containers_quota_limits_the_cores(tmp_path, monkeypatch, quota, cores):
    (tmp_path / "cpu.max").write_text(quota)
    monkeypatch.setattr(local, "_CPU_QUOTA", tmp_path / "cpu.max")
    monkeypatch.setattr("os.sched_getaffinity", lambda _: set(range(8)), raising=False)

    assert usable_cores() == cores
