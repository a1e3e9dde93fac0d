"""Praat TextGrids. The long and the short form are the same strings and numbers, with or without words between."""

import heapq
import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from harken.core.errors import InputError
from harken.formats.cells import kept_as_typed
from harken.formats.tables import Grid

Entry = tuple[float, float, str]

COLUMNS = ("start_s", "end_s", "label", "tier")

_TOKEN = re.compile(r'"((?:[^"]++|"")*+)"|(?<![^\s=])([-+]?(?:\d++\.?\d*+|\.\d++)(?:[eE][-+]?\d+)?)(?![^\s!])|![^\n]*')
_EXTRA = re.compile(r" \(extra \d+\)$")
_UNLABELLED = "(unlabelled)"  # An empty interval is no event.
_DEFAULT_TIER = "events"


def parse_textgrid(text: bytes, *, source: str) -> Grid:
    """One row per interval or point that has a label, numbered by the line of its start time."""
    tokens = _Tokens(text.decode(), source)
    if not text.lstrip().startswith(b'File type = "ooTextFile') or (tokens.text(), tokens.text())[1] != "TextGrid":
        raise InputError(f"{source} is not a TextGrid in text form. In Praat, choose Save as text file.")
    grid = Grid(source, COLUMNS)
    tokens.number(), tokens.number()
    for _ in range(0 if tokens.at_end() else tokens.count()):
        has_points, tier = tokens.text() == "TextTier", _EXTRA.sub("", tokens.text())
        tokens.number(), tokens.number()
        for _ in range(tokens.count()):
            start_s, line = tokens.number(), tokens.line
            end_s, label = start_s if has_points else tokens.number(), tokens.text()
            if label.strip() or has_points:
                grid.add(line, [start_s, end_s, "" if label == _UNLABELLED else label, tier])
    if not tokens.at_end():
        raise tokens.damaged("it goes on after its last tier")
    return grid


def encode_textgrid(rows: Iterable[Sequence[Any]], duration_s: float) -> bytes:
    """The long form, from rows of start, end, label and tier. `duration_s` may be NaN."""
    named: dict[str, list[Entry]] = defaultdict(list)
    for start_s, end_s, label, tier in rows:
        named[tier or _DEFAULT_TIER].append((start_s, end_s, label or _UNLABELLED))
    last_s = max((entry[1] for entries in named.values() for entry in entries), default=0.0)
    end_s = (
        max(last_s, 0.0 if math.isnan(duration_s) else float(duration_s)) or 1.0
    )  # Praat refuses a grid of no length.
    tiers = [
        (f"{name} (extra {number})" if number else name, lane)
        for name, entries in named.items()
        for number, lane in enumerate(_lanes(entries))
    ] or [(_DEFAULT_TIER, [])]
    lines = ['File type = "ooTextFile"', 'Object class = "TextGrid"', "", "xmin = 0", f"xmax = {_time(end_s)}"]
    lines += ["tiers? <exists>", f"size = {len(tiers)}", "item []:"]
    for number, (name, lane) in enumerate(tiers, start=1):
        lines += [f"    item [{number}]:", *(f"        {line}" for line in _tier(name, lane, end_s))]
    return "".join(f"{line} \n" if line else "\n" for line in lines).encode(errors="replace")


class _Tokens:
    def __init__(self, text: str, source: str) -> None:
        self._text, self._source = text.replace("\r\n", "\n").replace("\r", "\n"), source
        self._matches = (match for match in _TOKEN.finditer(self._text) if match.lastindex)
        self._next = next(self._matches, None)
        self._position, self.line = 0, 1

    def at_end(self) -> bool:
        return self._next is None

    def text(self) -> str:
        return self._take(1, "text in quotation marks").replace('""', '"')

    def number(self) -> float:
        return float(self._take(2, "a number")) + 0.0  # Adding turns -0 into 0.

    def count(self) -> int:
        if not (count := self.number()).is_integer():
            raise self.damaged("a count is not a whole number")
        return int(count)

    def damaged(self, why: str) -> InputError:
        return InputError(f"{self._source} is damaged near line {self.line}: {why}. Save it from Praat again.")

    def _take(self, group: int, wanted: str) -> str:
        match, self._next = self._next, next(self._matches, None)
        if match is None:
            raise self.damaged("it ends too early")
        self.line += self._text.count("\n", self._position, match.start())
        self._position = match.start()
        if match.lastindex != group:
            raise self.damaged(f"{wanted} should stand there")
        return match[group]


def _lanes(entries: Sequence[Entry]) -> Iterator[list[Entry]]:
    """As few tiers as hold the entries: intervals must not overlap, and points must not coincide."""
    for are_points in (False, True):
        lanes: list[list[Entry]] = []
        busy: list[tuple[float, int]] = []
        free: list[int] = []
        for entry in sorted(entry for entry in entries if (entry[0] == entry[1]) == are_points):
            while busy and (busy[0][0] < entry[0] if are_points else busy[0][0] <= entry[0]):
                heapq.heappush(free, heapq.heappop(busy)[1])
            if not free:
                free.append(len(lanes))
                lanes.append([])
            lanes[free[0]].append(entry)
            heapq.heappush(busy, (entry[1], heapq.heappop(free)))
        yield from lanes


def _tier(name: str, lane: Sequence[Entry], end_s: float) -> Iterator[str]:
    are_points = bool(lane) and lane[0][0] == lane[0][1]
    kind, entries = ("points", lane) if are_points else ("intervals", list(_with_gaps(lane, end_s)))
    yield 'class = "TextTier"' if are_points else 'class = "IntervalTier"'
    yield from (f"name = {_quoted(name)}", "xmin = 0", f"xmax = {_time(end_s)}", f"{kind}: size = {len(entries)}")
    for number, (start_s, stop_s, label) in enumerate(entries, start=1):
        yield f"{kind} [{number}]:"
        if are_points:
            yield from (f"    number = {_time(start_s)}", f"    mark = {_quoted(label)}")
        else:
            yield from (f"    xmin = {_time(start_s)}", f"    xmax = {_time(stop_s)}", f"    text = {_quoted(label)}")


def _with_gaps(lane: Sequence[Entry], end_s: float) -> Iterator[Entry]:
    reached_s = 0.0
    for entry in lane:
        if entry[0] > reached_s:
            yield reached_s, entry[0], ""
        yield entry
        reached_s = entry[1]
    if reached_s < end_s:
        yield reached_s, end_s, ""


def _time(time_s: float) -> str:
    """Every digit, but no exponent, which some readers do not take."""
    text = repr(time_s)
    return f"{time_s:.20f}".rstrip("0") + "0" if "e" in text else text


def _quoted(text: str) -> str:
    return '"' + kept_as_typed(text).replace('"', '""') + '"'
