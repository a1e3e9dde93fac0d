"""What a cluster's worker does with a task, and what it must have in common with the coordinator."""

import hashlib
import os
import pickle
from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

import harken

_FUNCTIONS_AT_HAND = 4
"""Several commands may share the workers."""


@cache
def edition() -> str:
    """The version, and a hash of the code: two checkouts of one version may give different results."""
    digest, root = hashlib.blake2b(digest_size=4), Path(harken.__file__).parent
    for name in sorted(path.as_posix() for kind in ("py", "json") for path in root.rglob(f"*.{kind}")):
        digest.update(Path(name).read_bytes())
    return f"{harken.__version__} ({digest.hexdigest()})"


def can_read(path: str) -> bool:
    return os.access(path, os.R_OK)


def perform(function: bytes, task: bytes, paths: Sequence[str]) -> bytes:
    """The pickled result, and those of the task's `paths` that cannot be read here."""
    result = _loaded(function)(pickle.loads(task))
    return pickle.dumps((result, [path for path in paths if not can_read(path)]))


@lru_cache(_FUNCTIONS_AT_HAND)
def _loaded(pickled: bytes) -> Callable[[Any], Any]:
    function: Callable[[Any], Any] = pickle.loads(pickled)
    threadpool_limits(limits=1, user_api="blas")  # After the imports that unpickling makes, and for good.
    return function
