"""Run pure tasks in parallel and give their results in order, wherever they ran."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, wait
from contextlib import AbstractContextManager, ExitStack
from itertools import islice
from typing import TYPE_CHECKING, Any, Protocol, Self, TypeVar

from harken.core.errors import InputError
from harken.core.output import PathName
from harken.jobs.local import local_crew, usable_cores

if TYPE_CHECKING:
    from harken.jobs.cluster import Cluster

T = TypeVar("T")
R = TypeVar("R")

IN_FLIGHT_PER_WORKER = 4
"""Enough that one slow task seldom idles the pool, few enough that waiting results take little memory."""
_PATIENCE_S = 0.2


class Progress(Protocol):
    """Told, on the calling thread, when a stage starts (`done` is 0) and after each of its tasks."""

    def __call__(self, title: str, done: int, total: int, /) -> None: ...


class _Crew(Protocol):
    """Workers that have been given one function."""

    def submit(self, task: Any, /) -> Future[Any]: ...

    def result(self, done: Future[Any], /) -> Any: ...


def named_files(task: object) -> list[PathName]:
    """A task that is a path, or a list of them, is taken to read those files."""
    return [
        part for part in (task if isinstance(task, list | tuple) else [task]) if isinstance(part, str | os.PathLike)
    ]


class Pool:
    """Where tasks run: on this machine's cores or, within a `with` block, on the workers of a Dask scheduler."""

    def __init__(
        self, workers: int | None = None, scheduler: str | None = None, progress: Progress | None = None
    ) -> None:
        if workers is not None and workers < 1:
            raise InputError(f"The number of workers must be 1 or more, not {workers}.")
        self._workers, self._scheduler, self._progress = workers or usable_cores(), scheduler, progress
        self._cluster: Cluster | None = None
        self._exits, self._apart = ExitStack(), False

    def __enter__(self) -> Self:
        if self._scheduler is not None:
            from harken.jobs.cluster import connect

            self._cluster = self._exits.enter_context(connect(self._scheduler))
        return self

    def __exit__(self, *_: object) -> None:
        self._cluster = None
        self._exits.close()

    def count_workers(self) -> int:
        """Threads of computation. A cluster that has none is waited for."""
        return self._cluster.count_workers() if self._cluster else self._workers

    def here(self) -> "Pool":
        """This machine's cores, for tasks that take less time to do than to send."""
        return Pool(self._workers, None, self._progress)

    def apart(self) -> "Pool":
        """This machine's cores, as processes from the start: for a few long tasks that hold the GIL."""
        pool = self.here()
        pool._apart = True
        return pool

    def run(
        self,
        function: Callable[[T], R],
        tasks: Sequence[T],
        /,
        *,
        title: str,
        reads: Callable[[T], Iterable[PathName]] = named_files,
    ) -> Iterator[R]:
        """Yield `function(task)` for each task, in task order. A task's error is raised in its turn.

        The function, the tasks and the results must be pure and picklable, so that it does not matter where they run.
        `reads` gives a task's files. If a cluster's worker cannot read one that this machine can, the run stops.
        """
        if not tasks:
            return
        report = self._progress or (lambda *_: None)
        report(title, 0, len(tasks))
        with self._crew(function, len(tasks), reads) as crew:
            submitted, in_flight = map(crew.submit, tasks), deque[Future[Any]]()
            for done in range(1, len(tasks) + 1):
                while True:
                    room = self.count_workers() * IN_FLIGHT_PER_WORKER - len(in_flight)
                    in_flight.extend(islice(submitted, max(room, 0)))
                    # The wait is cut up to notice workers that come or go, and Ctrl-C on Windows.
                    if wait([in_flight[0]], _PATIENCE_S).done:
                        break
                result = crew.result(in_flight.popleft())
                report(title, done, len(tasks))
                yield result

    def _crew(
        self, function: Callable[[T], R], n_tasks: int, reads: Callable[[T], Iterable[PathName]]
    ) -> AbstractContextManager[_Crew]:
        if self._scheduler is None:
            return local_crew(function, workers=self._workers, n_tasks=n_tasks, apart=self._apart)
        if self._cluster is None:
            raise RuntimeError("A pool with a scheduler must be used in a `with` block.")
        return self._cluster.crew(function, reads)
