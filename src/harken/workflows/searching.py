"""Running searches on a pool, over the cached index."""

from collections.abc import Mapping
from functools import partial

from harken.jobs.runner import Pool
from harken.search.engine import Found, Request, search
from harken.store.cache import Cache
from harken.workflows.indexing import LevelReader


def search_labels(requests: Mapping[str, Request], *, cache: Cache, pool: Pool) -> dict[str, Found]:
    return {
        label: search(request, open_reader=partial(LevelReader, cache), run=pool.run)
        for label, request in requests.items()
    }
