"""Counts, durations and names as messages spell them."""

import math
import os
from collections.abc import Iterable
from itertools import islice


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{math.ceil(seconds)} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:,.1f} h"


def some(names: Iterable[object], most: int = 12) -> str:
    """The first few, for a message that says what there is to choose from."""
    first = [repr(str(name)) for name in islice(names, most + 1)]
    return ", ".join(first[:most]) + (" and more" if len(first) > most else "") or "none"


def printable(name: str) -> str:
    """A file name as valid text, with bytes that are not UTF-8 spelled out so that names stay distinct."""
    return name if name.isascii() else os.fsencode(name).decode(errors="backslashreplace")
