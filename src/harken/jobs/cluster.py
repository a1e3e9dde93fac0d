"""The workers of a Dask scheduler. They may come and go, and the scheduler itself needs no Harken."""

import logging
import math
import os
import pickle
import socket
import time
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, Future
from contextlib import contextmanager
from typing import Any

from harken.core.errors import HarkenError
from harken.core.output import PathName
from harken.jobs.remote import can_read, edition

Reads = Callable[[Any], Iterable[PathName]]

_CONNECT_S = 10
_RECOUNT_S = 0.5
_INSTALL = "pip install '.[cluster]'"
_GO_ON = "Run the command again to go on where it stopped."


class ClusterError(HarkenError):
    """The scheduler or its workers cannot do the work. Nothing is wrong with the recordings."""


@contextmanager
def connect(address: str) -> Iterator["Cluster"]:
    try:
        import distributed
    except ImportError as error:
        raise ClusterError(
            f"A scheduler needs Dask, which is not installed. In Harken's folder, run: {_INSTALL}"
        ) from error
    log = logging.getLogger("distributed")
    level = log.level
    log.setLevel(logging.CRITICAL)  # What it would log with a traceback is said here in a sentence.
    try:
        try:
            client = distributed.Client(address, timeout=_CONNECT_S, set_as_default=False)
        except (OSError, ValueError) as error:
            raise ClusterError(
                f"No Dask scheduler answers at {address!r}. Give the address that `dask scheduler` prints, "
                "such as tcp://HOST:8786."
            ) from error
        try:
            yield Cluster(client, address)
        finally:
            client.close()
    finally:
        log.setLevel(level)


class Cluster:
    def __init__(self, client: Any, address: str) -> None:
        self.client, self.address = client, address
        self._threads: list[str] = []
        self._counted_s = -math.inf

    def count_workers(self) -> int:
        return len(self.threads())

    def threads(self) -> list[str]:
        """Each worker's address, once for each of its threads. If there is none, one is waited for."""
        if time.monotonic() > self._counted_s + _RECOUNT_S and not self._recount():
            logging.getLogger("harken").info(f"Waiting for a worker. Start one with: dask worker {self.address}")
            while not self._recount():
                time.sleep(_RECOUNT_S)
        return self._threads

    @contextmanager
    def crew(self, function: Callable[[Any], Any], reads: Reads) -> Iterator["ClusterCrew"]:
        crew = ClusterCrew(self, function, reads)
        try:
            yield crew
        finally:
            crew.stop()

    @contextmanager
    def minding_loss(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if self.client.status == "running" and not isinstance(error, OSError | CancelledError):
                raise
            raise ClusterError(f"The connection to the scheduler at {self.address} was lost. {_GO_ON}") from error

    def _recount(self) -> int:
        with self.minding_loss():
            counts = self.client.nthreads() if self.client.status == "running" else None
            if counts is None:
                raise ConnectionError
        self._threads = [address for address, count in counts.items() for _ in range(count)]
        self._counted_s = time.monotonic()
        return len(self._threads)


class ClusterCrew:
    def __init__(self, cluster: Cluster, function: Callable[[Any], Any], reads: Reads) -> None:
        self._cluster, self._reads, name = cluster, reads, uuid.uuid4().hex.translate(_AS_LETTERS)
        self._entry = _entry_named(f"harken-{name}")
        # It goes with each task. Were it a result on the workers, one that fetched it from a dying worker could hang.
        self._function = pickle.dumps(function)
        self._pending: set[Future[Any]] = set()

    def submit(self, task: object) -> Future[Any]:
        paths = b"\0".join(map(os.fsencode, self._reads(task)))  # Dask would look into each item of a list.
        with self._cluster.minding_loss():
            executor = self._cluster.client.get_executor(pure=False)
            future: Future[Any] = executor.submit(self._entry, edition(), self._function, pickle.dumps(task), paths)
        self._pending.add(future)
        return future

    def result(self, done: Future[Any]) -> Any:
        self._pending.discard(done)
        host, theirs, reply = self._reply(done)
        if theirs != edition():
            has = f"Harken {theirs}" if theirs else "no Harken that it can import"
            raise ClusterError(
                f"A worker on {host} has {has}, and this machine has {edition()}. "
                "Install the same on both, and start the workers again."
            )
        result, unseen = pickle.loads(reply)
        if hidden := next(filter(can_read, unseen), None):
            raise ClusterError(
                f"A worker on {host} cannot read {hidden}, although this machine can. Workers need the audio and the "
                "cache at the same paths; HARKEN_CACHE_DIR puts the cache on a shared disk."
            )
        return result

    def stop(self) -> None:
        if self._cluster.client.status == "running":
            for future in self._pending:
                future.cancel()

    def _reply(self, done: Future[Any]) -> Sequence[Any]:
        from distributed import KilledWorker

        with self._cluster.minding_loss():
            error = done.exception()
        if isinstance(error, KilledWorker):
            raise ClusterError(f"Several workers in turn died in one task. They may lack memory. {_GO_ON}") from error
        reply: Sequence[Any] = done.result()
        return reply


_AS_LETTERS = str.maketrans("0123456789abcdef", "ghijklmnopqrstuv")
"""Dask groups tasks by their name, less what looks like a hash."""


def _entry_named(name: str) -> Callable[..., tuple[str, str, bytes]]:
    # An inner function is sent as code, so it also runs on a worker with another Harken or none.
    def entry(wanted: str, function: bytes, task: bytes, paths: bytes) -> tuple[str, str, bytes]:
        try:
            from harken.jobs import remote
        except ImportError:
            return socket.gethostname(), "", b""
        if remote.edition() != wanted:
            return socket.gethostname(), remote.edition(), b""
        return socket.gethostname(), wanted, remote.perform(function, task, os.fsdecode(paths).split("\0"))

    entry.__name__ = name
    return entry
