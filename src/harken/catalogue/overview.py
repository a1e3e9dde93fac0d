"""The recordings as tables for people."""

import numpy as np
import pandas as pd

from harken.catalogue.counts import in_order, time_by
from harken.catalogue.fields import Catalogue
from harken.catalogue.spans import Spans
from harken.core.words import counted

_EXAMPLES = 4


def place_field(catalogue: Catalogue, spans: Spans) -> str:
    """What stands for the site: the field of that name if any recording has it, else the device, else the folder."""
    fields, rows = catalogue.fields, spans.rows
    if "site" in fields and fields["site"][rows].any():
        return "site"
    return "device" if "device" in fields and fields["device"][rows].all() else "folder"


def recordings_table(catalogue: Catalogue, spans: Spans) -> pd.DataFrame:
    rows, clocks = np.unique(spans.rows), catalogue.clocks
    has_audio = catalogue.n_samples[rows] > 0
    table = {
        "file": catalogue.fields["file"][rows],
        "duration_s": np.where(has_audio, catalogue.n_samples[rows] / clocks.rates_hz[rows], np.nan),
        "rate_hz": pd.Series(clocks.rates_hz[rows], dtype="Int64").where(has_audio),
        "clock_time": clocks.stamps(rows, np.zeros_like(rows)),
        "clock_source": clocks.sources[rows],
    }
    fields = {name: values[rows] for name, values in catalogue.fields.items() if values[rows].any()}
    own = {name: values for name, values in fields.items() if name not in table}
    return pd.DataFrame(table | own | {"path": np.where(has_audio, catalogue.paths[rows], "")})


def coverage_table(catalogue: Catalogue, spans: Spans) -> pd.DataFrame:
    """Hours by place and date. The date is empty where no whole one is known."""
    by = [place_field(catalogue, spans), "date"]
    table = time_by(spans, catalogue, by, needs_zone=False).rename(columns={"recorded_h": "hours"})
    table["date"] = table["date"].where(table["date"].str.fullmatch(r"\d{4}-\d\d-\d\d").astype(bool), "")
    return in_order(table.groupby(by, as_index=False)[["hours"]].sum(), by)


def fields_table(catalogue: Catalogue, spans: Spans) -> pd.DataFrame:
    rows, lines = np.unique(spans.rows), []
    for name, values in (catalogue.fields | {"clock_source": catalogue.clocks.sources}).items():
        counts = pd.Series(values[rows]).value_counts().drop("", errors="ignore")
        if len(counts) and name != "file":
            lines.append((name, int(counts.sum()), len(counts), ", ".join(counts.index[:_EXAMPLES])))
    return pd.DataFrame(lines, columns=["name", "recordings", "values", "examples"])


def audio_hours(catalogue: Catalogue, spans: Spans) -> float:
    """Of a triggered recorder's time, only its share of audio counts."""
    shares = catalogue.n_samples[spans.rows] / np.maximum(catalogue.n_ticks[spans.rows], 1)
    return float((spans.durations_s(catalogue) * shares).sum() / 3600)


def clock_notes(catalogue: Catalogue, spans: Spans) -> list[str]:
    n_unzoned = int(catalogue.clocks.is_only_utc[np.unique(spans.rows)].sum())
    note = f"The days of {counted(n_unzoned, 'recording')} are UTC days. Give --timezone to see local ones."
    return [note] * bool(n_unzoned)
