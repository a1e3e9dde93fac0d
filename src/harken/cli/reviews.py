"""What `review` and `label` tell a person."""

import json
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

from harken.cli.summaries import closing_lines, hit_lines
from harken.cli.text import plain
from harken.core.words import counted

if TYPE_CHECKING:
    from pandas import DataFrame

    from harken.workflows.label import Labelled


def review_json(hits: "DataFrame") -> dict[Any, Any]:
    return {"events": len(hits), "hits": json.loads(hits.to_json(orient="records")), **hits.attrs}


def review_lines(hits: "DataFrame") -> Iterator[str]:
    for threshold in hits.attrs["thresholds"]:
        yield from (*map(plain, _threshold_lines(threshold)), "")
    sets = plain(", ".join(hits.attrs["sets"]))
    if hits.empty:
        yield f"No hit of {sets} is left to review."
    else:
        yield from (f"{counted(len(hits), 'hit')} of {sets} to review.", "", *hit_lines(hits))
    yield from closing_lines(hits.attrs)
    if len(hits) and hits.attrs["written"]:
        yield "Give each a verdict (yes, no or unsure), and store them with: harken label TABLE"
    elif len(hits):
        yield from ("", "Add --report review.html to hear and judge them, or --out review.csv for a table to fill in.")


def label_lines(labelled: "Labelled") -> Iterator[str]:
    counts = {"present": labelled.present, "absent": labelled.absent, "unsure": labelled.unsure}
    if labelled.withdrawn:
        yield f"Took back {counted(labelled.withdrawn, 'verdict')}."
    else:
        kinds = ", ".join(f"{count:,} {kind}" for kind, count in counts.items() if count)
        stored = f"Stored {counted(sum(counts.values()), 'verdict')} by {plain(labelled.author)}"
        yield f"{stored}: {kinds}." if kinds else f"{stored}."
    remarks = {"Stored before": labelled.unchanged, "Left blank": labelled.blank}
    remarks["Overruling another person, whose verdict stays in the history"] = labelled.overruled
    yield from (f"{remark}: {count:,}." for remark, count in remarks.items() if count)
    if labelled.present or labelled.absent:
        yield "Run harken review for more, or harken find again to learn from them."


def _threshold_lines(found: Mapping[str, Any]) -> Iterator[str]:
    label, wanted = found["label"], f"a precision of {found['wanted']:g}"
    if "reason" in found:
        yield f"{label}: judge these hits first, then run this again for the threshold. {found['reason']}"
        return
    precision = f"{found['precision']:.2f} (95% interval {found['precision_low']:.2f} to {found['precision_high']:.2f})"
    basis = f"from {counted(found['n_reviewed'], 'verdict')}"
    if found["threshold"] is None:
        yield f"{label}: no threshold reaches {wanted}, {basis}. The best gives {precision}."
        return
    yield f"{label}: for {wanted}, keep score>={found['threshold']}, {basis}."
    yield f"  That is {counted(found['n_kept'], 'hit')} besides the examples, with a precision of {precision}."
    high = "a score that the verdicts do not show yet" if found["high"] is None else f"{found['high']:g}"
    yield f"  The threshold's own interval runs from {found['low']:g} to {high}."
