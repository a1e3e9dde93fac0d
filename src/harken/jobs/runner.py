"""Run pure tasks in parallel and give their results in order.

The pool is of threads: the heavy code releases the GIL, and a process would spend a second on imports.
"""

import math
import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import Protocol, Self, TypeVar

from threadpoolctl import threadpool_limits

from harken.core.errors import InputError

T = TypeVar("T")
R = TypeVar("R")

IN_FLIGHT_PER_WORKER = 4
"""Enough that one slow task seldom idles the pool, few enough that waiting results take little memory."""

_CPU_QUOTA = Path("/sys/fs/cgroup/cpu.max")


class Progress(Protocol):
    """Told, on the calling thread, when a stage starts (`done` is 0) and after each of its tasks."""

    def __call__(self, title: str, done: int, total: int, /) -> None: ...


class Pool:
    """Where tasks run: on this machine's cores, or on the workers of a Dask scheduler."""

    def __init__(
        self, workers: int | None = None, scheduler: str | None = None, progress: Progress | None = None
    ) -> None:
        if workers is not None and workers < 1:
            raise InputError(f"The number of workers must be 1 or more, not {workers}.")
        self._workers, self._scheduler, self._progress = workers, scheduler, progress

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        pass

    def run(self, function: Callable[[T], R], tasks: Sequence[T], /, *, title: str) -> Iterator[R]:
        return run_tasks(function, tasks, workers=self._workers, progress=self._progress, title=title)


def run_tasks(
    function: Callable[[T], R],
    tasks: Sequence[T],
    *,
    workers: int | None = None,
    progress: Progress | None = None,
    title: str = "Working",
) -> Iterator[R]:
    """Yield `function(task)` for each task, in task order. A task's error is raised in its turn.

    The function and the tasks must be pure and picklable, so that it does not matter where they run.
    """
    if workers is not None and workers < 1:
        raise InputError(f"The number of workers must be 1 or more, not {workers}.")
    if not tasks:
        return
    workers = workers or usable_cores()
    if progress:
        progress(title, 0, len(tasks))
    with _pool(workers) as pool:
        submitted = (pool.submit(function, task) for task in tasks)
        in_flight = deque(islice(submitted, workers * IN_FLIGHT_PER_WORKER))
        for done in range(1, len(tasks) + 1):
            result = _result(in_flight.popleft())
            in_flight.extend(islice(submitted, 1))
            if progress:
                progress(title, done, len(tasks))
            yield result


def usable_cores() -> int:
    """The cores that this process may use, which a batch system or a container may hold below the machine's."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    with suppress(OSError, ValueError):  # No such file, or its quota is "max".
        quota_us, period_us = map(int, _CPU_QUOTA.read_text().split())
        cores = min(cores, math.ceil(quota_us / period_us))
    return cores


@contextmanager
def _pool(workers: int) -> Iterator[ThreadPoolExecutor]:
    pool = ThreadPoolExecutor(workers, thread_name_prefix="harken")
    # A worker is one thread of computation, which also keeps sums the same on any number of cores.
    with threadpool_limits(limits=1, user_api="blas"):
        try:
            yield pool
        except Exception:
            pool.shutdown(cancel_futures=True)
            raise
        finally:
            # After Ctrl-C nobody wants the running tasks' results, so they are not waited for.
            pool.shutdown(wait=False, cancel_futures=True)


def _result(future: Future[R]) -> R:
    while not future.done():
        wait([future], timeout=0.2)  # On Windows, Ctrl-C does not interrupt a wait that has no timeout.
    return future.result()
