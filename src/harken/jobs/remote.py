"""What a worker in another process does with a task, and what it must have in common with the coordinator."""

import ctypes
import hashlib
import os
import pickle
import sys
from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_FUNCTIONS_AT_HAND = 4
"""Several commands may share the workers."""


@cache
def edition() -> str:
    """The version, and a hash of the code: two checkouts of one version may give different results."""
    digest, root = hashlib.blake2b(digest_size=4), Path(__file__).parents[1]
    for name in sorted(path.as_posix() for kind in ("py", "json") for path in root.rglob(f"*.{kind}")):
        digest.update(Path(name).read_bytes())
    return f"{sys.modules['harken'].__version__} ({digest.hexdigest()})"


def can_read(path: str) -> bool:
    return os.access(path, os.R_OK)


def perform(function: bytes, task: bytes, paths: Sequence[str]) -> bytes:
    """The pickled result, and those of the task's `paths` that cannot be read here."""
    result = _loaded(function)(pickle.loads(task))
    return pickle.dumps((result, [path for path in paths if not can_read(path)]))


@lru_cache(_FUNCTIONS_AT_HAND)
def _loaded(pickled: bytes) -> Callable[[Any], Any]:
    function: Callable[[Any], Any] = pickle.loads(pickled)
    settle_in()
    return function


def settle_in() -> None:
    """Make this process a worker for good. It acts on the libraries that are loaded by then."""
    threadpool_limits(limits=1, user_api="blas")
    # Giving each array's pages back to the system, as Dask tells glibc to, makes a search up to three times slower.
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(_M_MMAP_THRESHOLD, 2**25)
        mallopt(_M_TRIM_THRESHOLD, 2**26)
