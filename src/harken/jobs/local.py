"""This machine's cores. A run starts on threads, which cost nothing to start, and moves to processes if it is long."""

import math
import os
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from harken.jobs.child import Child, ChildLostError

_CPU_QUOTA = Path("/sys/fs/cgroup/cpu.max")
_TRIAL_S = 0.3
_START_S = 1.5
"""What it takes a process to import the libraries and load the kernels, with a margin."""


def usable_cores() -> int:
    """The cores that this process may use, which a batch system or a container may hold below the machine's."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    with suppress(OSError, ValueError):  # No such file, or its quota is "max".
        quota_us, period_us = map(int, _CPU_QUOTA.read_text().split())
        cores = min(cores, math.ceil(quota_us / period_us))
    return cores


def processes_pay(left_s: float, busy_share: float) -> bool:
    """Whether work that has `left_s` to go on threads, which the GIL holds to that share of the time, should move."""
    return left_s * (1 - busy_share) > _START_S


class LocalCrew:
    """Once the run has moved, each thread hands its tasks to a process of its own."""

    def __init__(self, function: Callable[[Any], Any], workers: int, n_tasks: int, *, apart: bool = False) -> None:
        self._function, self._workers, self._n_tasks = function, workers, n_tasks
        self._threads = ThreadPoolExecutor(workers, thread_name_prefix="harken")
        self._children: dict[int, Child] = {}
        self._lock = threading.Lock()
        self._n_done, self._warm_s, self._warm_cpu_s = 0, 0.0, 0.0
        self._has_moved, self._is_stopped = apart and workers > 1, False

    def submit(self, task: object) -> Future[Any]:
        return self._threads.submit(self._do, task)

    def result(self, done: Future[Any]) -> Any:
        self._n_done += 1
        if self._n_done == self._workers:  # The first tasks also load or compile the kernels.
            self._warm_s, self._warm_cpu_s = time.monotonic(), time.process_time()
        elif not self._has_moved and self._workers > 1 and self._n_done >= 2 * self._workers:
            self._has_moved = self._should_move()
        return done.result()

    def stop(self, *, wait: bool) -> None:
        with self._lock:
            self._is_stopped = True
        for child in self._children.values():
            child.kill()
        self._threads.shutdown(wait=wait, cancel_futures=True)

    def _should_move(self) -> bool:
        if (spent_s := time.monotonic() - self._warm_s) <= _TRIAL_S:
            return False
        left_s = spent_s * (self._n_tasks - self._n_done) / (self._n_done - self._workers)
        return processes_pay(left_s, (time.process_time() - self._warm_cpu_s) / (spent_s * self._workers))

    def _do(self, task: object) -> Any:
        if self._has_moved:
            # What a process fails to do is done here, where an error in the task shows with its traceback.
            with suppress(ChildLostError):
                return self._own_child().call(task)
        return None if self._is_stopped else self._function(task)

    def _own_child(self) -> Child:
        with self._lock:
            if self._is_stopped:
                raise ChildLostError
            if (thread := threading.get_ident()) not in self._children:
                self._children[thread] = Child(self._function)
            return self._children[thread]


@contextmanager
def local_crew(
    function: Callable[[Any], Any], *, workers: int, n_tasks: int, apart: bool = False
) -> Iterator[LocalCrew]:
    crew, has_failed = LocalCrew(function, workers, n_tasks, apart=apart), False
    # A worker is one thread of computation, which also keeps sums the same on any number of cores.
    with threadpool_limits(limits=1, user_api="blas"):
        try:
            yield crew
        except Exception:
            has_failed = True
            raise
        finally:
            crew.stop(wait=has_failed)  # After Ctrl-C nobody wants the running tasks' results.
