"""What every verb needs around its workflow: arguments, progress and JSON."""

import json
import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from harken.cli.progress import ProgressLine, notices_to


def arguments_of(options: Namespace) -> dict[str, Any]:
    """An option and the workflow's argument have one name."""
    return {name: value for name, value in vars(options).items() if name not in ("verb", "json")}


@contextmanager
def progress_line() -> Iterator[ProgressLine]:
    with ProgressLine(sys.stderr) as progress, notices_to(progress.say):
        yield progress


@contextmanager
def kernel_progress() -> Iterator[ProgressLine]:
    from harken.cli.compiling import announce_compiling  # The other verbs need no Numba.

    with progress_line() as progress, announce_compiling(progress.say):
        yield progress


def as_json(value: object) -> str:
    return json.dumps(value, allow_nan=False)
