"""The lines that several verbs print."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from harken.cli.text import columns, plain
from harken.core.words import counted, duration

if TYPE_CHECKING:
    from pandas import DataFrame

_SHOWN = 10


def amount_of_audio(n_recordings: int, hours: float) -> str:
    return f"{counted(n_recordings, 'recording')} ({duration(hours * 3600)})"


def closing_lines(facts: Mapping[Any, Any]) -> Iterator[str]:
    """The `notes`, `problems` and `written` that every verb on a collection ends with."""
    if facts["notes"]:
        yield from ("", *map(plain, facts["notes"]))
    yield from (*_problem_lines(facts["problems"]), *written_lines(facts["written"]))


def written_lines(paths: Sequence[str]) -> Iterator[str]:
    if paths:
        yield ""
    yield from (f"Wrote {plain(path)}" for path in paths[:_SHOWN])
    yield from more_line(len(paths), "--json lists them all")


def hit_lines(hits: "DataFrame") -> Iterator[str]:
    rows = [
        [
            hit["file"],
            hit["label"],
            f"{hit['start_s']:.3f}",
            f"{hit['end_s']:.3f}",
            f"{hit['score']:.2f}".replace("nan", "-"),
        ]
        for hit in hits.head(_SHOWN).to_dict("records")
    ]
    yield from columns(["file", "label", "start_s", "end_s", "score"], rows, text_columns=2)
    yield from more_line(len(hits), "--out FILE.csv has them all")


def _problem_lines(problems: Sequence[Mapping[str, str]]) -> Iterator[str]:
    if problems:
        yield from ("", f"{counted(len(problems), 'problem')}:")
    yield from (plain(f"  {problem['file']}: {problem['reason']}") for problem in problems[:_SHOWN])
    yield from more_line(len(problems), "--json lists them all")


def more_line(count: int, hint: str, shown: int = _SHOWN) -> Iterator[str]:
    if count > shown:
        yield f"  and {count - shown:,} more ({hint})"


def measure(value: object) -> str:
    return f"{value:.3f}".replace("nan", "-") if isinstance(value, float) else str(value)


def cell(value: Any) -> str:
    if isinstance(value, float):
        return "-" if math.isnan(value) else f"{value:,.2f}" if value == 0 or abs(value) >= 0.1 else f"{value:.2g}"
    return f"{value:,}" if isinstance(value, int) else str(value) or "(none)"
