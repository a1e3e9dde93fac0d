"""A page on which hits are heard and judged one by one, and which saves the verdicts as a table."""

import hashlib
from collections.abc import Mapping
from pathlib import Path, PurePath

import pandas as pd

from harken.core.recordings import Recording
from harken.formats.export import TIME_DECIMALS, inert_rows
from harken.report.cards import Card, make_card
from harken.report.gallery import LONGEST_SOUND_S, MOST_LABELS, evenly, events_of, usual_band
from harken.report.page import write_page

MOST_HITS = 300
_EXAMPLES_PER_LABEL = 4
_SOUND_BUDGET_S = 1200
_COLUMNS = ["file", "start_s", "end_s", "label", "low_hz", "high_hz", "channel", "score", "event_id"]


def write_review_report(
    path: Path,
    *,
    hits: pd.DataFrame,
    examples: pd.DataFrame,
    recordings: Mapping[str, Recording],
    table_name: str,
    note: str | None = None,
) -> None:
    """Write the page for the first `MOST_HITS`, in their order. Scores go only into the table that it saves."""
    shown = hits.head(MOST_HITS).reindex(columns=_COLUMNS)
    labels = list(dict.fromkeys(shown["label"]))
    models = {label: _models(examples, label) for label in labels[:MOST_LABELS]}
    bands = {label: usual_band([shown[shown["label"] == label], models.get(label, shown[:0])]) for label in labels}
    longest_sound_s = min(_SOUND_BUDGET_S / max(len(shown), 1), LONGEST_SOUND_S)

    def cards(table: pd.DataFrame) -> list[Card]:
        events = events_of(table, recordings)
        return [make_card(event, usual=bands[event.label], longest_sound_s=longest_sound_s) for event in events]

    rows = [[str(cell) for cell in row] for row in inert_rows(shown.round(TIME_DECIMALS))]
    write_page(
        path,
        "review.html",
        note=note,
        labels=labels,
        cards=cards(shown),
        n_hits=len(hits),
        examples=[cards(table) for table in models.values()],
        table={
            "name": f"{PurePath(table_name).stem}.csv",
            "header": [*_COLUMNS, "verdict"],
            "rows": rows,
            # Browsers give all local pages one store, so each review keeps its verdicts under its own key.
            "key": f"harken-review-{hashlib.sha256(repr(rows).encode()).hexdigest()[:16]}",
        },
    )


def _models(examples: pd.DataFrame, label: str) -> pd.DataFrame:
    table = examples.reindex(columns=[*_COLUMNS, "negative"])
    own = table[(table["label"] == label) & ~table["negative"].isin([True])]
    return own.iloc[evenly(0, len(own), _EXAMPLES_PER_LABEL)]
