"""Running searches on a pool, over the cached index, so that one that was stopped goes on where it was."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TypeVar

import numpy as np
from threadpoolctl import threadpool_limits

from harken.core.errors import Problem
from harken.jobs.remote import edition
from harken.jobs.runner import Pool
from harken.search.batches import content_of
from harken.search.engine import Found, Request, Sweep, search
from harken.search.judge import HIT, Hits
from harken.search.stretches import OpenReader, Stretch, Stretches
from harken.store.cache import Cache, cache_key
from harken.workflows.forecast import Backlog, announce, lend_index
from harken.workflows.indexing import LevelReader

B = TypeVar("B", bound=Iterable[Stretch])
T = TypeVar("T")
R = TypeVar("R")

CHECKPOINT_SUFFIX = ".hits"


def search_labels(requests: Mapping[str, Request], *, cache: Cache, pool: Pool) -> dict[str, Found]:
    """Long work is announced with its time and disk. The results do not depend on the pool or on the cache."""
    recordings = {one.id: one for request in requests.values() for one in request.recordings}
    for request in requests.values():
        recordings |= {one.recording.id: one.recording for one in (*request.positives, *request.negatives)}
    backlog = lend_index(cache, recordings.values())
    workers = PoolWorkers(pool, cache, partial(LevelReader, backlog.shelf), backlog, labels_left=len(requests))
    found = {}
    with threadpool_limits(limits=1, user_api="blas"):  # Else sums would differ with the number of cores.
        for label, request in requests.items():
            workers.labels_left -= 1
            found[label] = search(request, workers)
    return found


@dataclass(slots=True)
class PoolWorkers:
    pool: Pool
    cache: Cache
    open_reader: OpenReader
    unannounced: Backlog | None
    labels_left: int

    def read(self, function: Callable[[B], R], batches: Sequence[B], title: str) -> Iterator[R]:
        return self.pool.run(function, batches, title=title, reads=self._files)

    def compute(self, function: Callable[[T], R], tasks: Sequence[T], title: str) -> Iterator[R]:
        return self.pool.here().run(function, tasks, title=title)

    def sweep(self, sweep: Sweep) -> Iterator[tuple[Hits, list[Problem]]]:
        if not sweep.batches:
            return
        basis, pending = cache_key(edition(), sweep.basis), []
        for batch in sweep.batches:
            key = _checkpoint_key(basis, batch)
            if (entry := self.cache.get(key)) is None:
                pending.append((key, batch))
            else:
                yield _from_checkpoint(entry, batch), []
        batches = [batch for _, batch in pending]
        if batches and self.unannounced is not None:
            announce(self.unannounced, sweep, [*batches, *sweep.batches * self.labels_left], self.pool)
            self.unannounced = None
        results = self.read(sweep.function, batches, "Searching")
        for (key, batch), (hits, problems) in zip(pending, results, strict=True):
            if not problems:  # A drive or a permission may be back by the next run.
                self.cache.put(key, _as_checkpoint(hits, batch))
            yield hits, problems

    def _files(self, batch: Iterable[Stretch]) -> list[Path]:
        return [*{one.recording.id: one.recording.path for one in batch}.values(), self.cache.folder]


def _checkpoint_key(basis: str, batch: Stretches) -> str:
    return cache_key(basis, [content_of(one) for one in batch.recordings], batch.rows.tolist()) + CHECKPOINT_SUFFIX


def _as_checkpoint(hits: Hits, batch: Stretches) -> bytes:
    """Recordings are counted within the batch, since their numbers shift when others are added."""
    stored, ids = hits.copy(), np.array([one.id for one in batch.recordings])
    stored["recording_id"] = ids.argsort()[np.searchsorted(np.sort(ids), hits["recording_id"])]
    return stored.tobytes()


def _from_checkpoint(entry: memoryview, batch: Stretches) -> Hits:
    hits = np.frombuffer(entry, HIT).copy()
    hits["recording_id"] = np.array([one.id for one in batch.recordings])[hits["recording_id"]]
    return hits
