"""Audacity label files: `start TAB end TAB label`, each followed by `\\ TAB low TAB high` if it has a band."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, repeat
from typing import Any

from harken.core.errors import InputError
from harken.formats.cells import one_line
from harken.formats.files import lines_of
from harken.formats.tables import Grid, gather_rows

_FIRST_LINE = re.compile(rb"\s*(?:\Z|[-+]?\d[\d.,:eE+-]* *\t(?![\t\r\n]{2}))")
COLUMNS = ("start_s", "end_s", "label", "low_hz", "high_hz")
_UNBOUNDED = re.compile(r"-1(?:[.,]0*)?")


def is_audacity(text: bytes) -> bool:
    """Whether the text starts with a time and a tab. An empty file is a track without labels."""
    return bool(_FIRST_LINE.match(text))


def parse_audacity(text: bytes, *, source: str) -> Grid:
    return gather_rows(Grid(source, COLUMNS, "\t"), _rows(text, source), first_row=1)


def encode_labels(rows: Iterable[Sequence[Any]]) -> bytes:
    """From rows of start, end, label, low and high, with NaN for an unknown bound."""
    return "".join(_entry(*row) for row in rows).encode(errors="replace")


def _rows(text: bytes, source: str) -> Iterator[list[str]]:
    """One row per line, so that row numbers are line numbers; a band's line is emptied into its label's row."""
    label: list[str] = []
    held = 0  # The label's line and the emptied ones after it, kept back since a band may still follow.
    for number, line in enumerate(lines_of(text), start=1):
        first, second, rest = [*line.rstrip("\r\n").split("\t", 2), "", ""][:3]
        if first.strip() == "\\":
            if not label or any(label[3:]):
                raise InputError(f"{source}, row {number}: this frequency range follows no label. Delete the line.")
            label[3:] = ["" if _UNBOUNDED.fullmatch(bound.strip()) else bound for bound in (second, rest)]
        elif line.strip():
            yield from islice(chain([label], repeat([])), held)
            label, held = [first, second, rest, "", ""], 0
        held += 1
    yield label


def _entry(start_s: float, end_s: float, label: str, low_hz: float, high_hz: float) -> str:
    low_hz, high_hz = (-1 if math.isnan(bound) else bound for bound in (low_hz, high_hz))
    band = f"\\\t{low_hz:.6f}\t{high_hz:.6f}\n" if max(low_hz, high_hz) >= 0 else ""
    return f"{start_s:.7f}\t{end_s:.7f}\t{one_line(label)}\n{band}"
