"""Results as a few lines for a person, or as JSON for a script."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from harken.cli.text import columns, plain
from harken.core.words import counted, duration

if TYPE_CHECKING:
    from pandas import DataFrame

    from harken.workflows.demo import DemoResult
    from harken.workflows.score import Scores

_SHOWN = 10
_MEASURES = ["label", "truth", "found", "false", "missed", "precision", "recall", "f1", "ap", "tight_ap"]


def find_json(hits: "DataFrame") -> dict[str, Any]:
    facts = {key: hits.attrs[key] for key in ("set", "recordings", "hours", "problems", "notes", "written")}
    return facts | {"events": len(hits), "hits": json.loads(hits.to_json(orient="records"))}


def find_lines(hits: "DataFrame") -> Iterator[str]:
    searched = f"{counted(hits.attrs['recordings'], 'recording')} ({duration(hits.attrs['hours'] * 3600)})"
    yield f"{counted(len(hits), 'hit')} in {searched}, saved as the set {plain(hits.attrs['set'])}."
    new = hits[hits["score"] < 1]  # Only the examples score 1.
    if len(new) < len(hits):
        accepted = ", given or accepted in a review," * ("verdict" in hits)
        yield f"That is {counted(len(hits) - len(new), 'example')}{accepted} and {len(new):,} more."
    if len(new):
        yield from ("", *hit_lines(new))
    else:
        yield f"Add --top {len(hits) + 20} to see the closest matches, or check that the examples mark the sound."
    yield from closing_lines(hits.attrs)


def score_lines(scores: "Scores") -> Iterator[str]:
    yield f"Matched at IoU {scores.min_iou:g}. All but AP count the hits that score {scores.threshold:g} or more."
    table = scores.table if len(scores.table) > 2 else scores.table.head(1)  # One label's mean would repeat it.
    rows = [[_cell(value) for value in row] for row in table[_MEASURES].itertuples(index=False)]
    yield from ("", *columns(_MEASURES, rows, text_columns=1))


def demo_lines(demo: "DemoResult") -> Iterator[str]:
    yield f"The audio in {plain(str(demo.folder))} is generated, so every true event is known."
    yield from (*find_lines(demo.hits), "", *score_lines(demo.scores), "")
    yield f"Open {plain(str(demo.report))} to see and hear the hits."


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


def _cell(value: object) -> str:
    return f"{value:.3f}".replace("nan", "-") if isinstance(value, float) else str(value)
