"""Events counted by their fields, against the time in which they were looked for."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from harken.catalogue.events import Events
from harken.catalogue.fields import TIME_FIELDS, WEEKDAYS, Catalogue
from harken.catalogue.spans import Spans
from harken.core.errors import InputError
from harken.formats.cells import as_text, map_cells

MEASURES = ["events", "duration_s", "unsure", "recordings", "recorded_h", "events_per_hour", "seconds_per_minute"]
NOT_RECORDED, NOT_SEARCHED = "not recorded", "not searched"
MAX_ROWS = 5_000_000
_LONGEST_BREAK_DAYS = 366
_NUMBER = re.compile(r"(\d+(?:\.\d+)?)")


@dataclass(frozen=True, slots=True)
class Survey:
    """Events, with the time that was recorded and the time that was looked through."""

    events: Events
    recorded: Spans
    searched: Mapping[str, Spans]
    """By the label that was looked for, where "" is any."""

    def searched_for(self, *labels: str) -> Spans:
        return Spans.joined([self.searched[label] for label in labels if label in self.searched]).merged(
            self.events.catalogue
        )

    @property
    def effort(self) -> Spans:
        return self.searched_for(*self.searched)

    @property
    def labels(self) -> list[str]:
        return sorted({*self.events.table["label"].unique(), *filter(None, self.searched)})


def count_by(survey: Survey, by: Sequence[str]) -> pd.DataFrame:
    """A row for every group that was searched, with or without events. Rejected events count nowhere."""
    if clash := [name for name in by if name in MEASURES]:
        raise InputError(f"A summary has a column of its own called {clash[0]}, so it cannot be grouped by that.")
    events = survey.events.take(survey.events.values("verdict") != "absent")
    counts, own = _counts(events, by), [name for name in by if name in events.own_names]
    kinds = counts[own].drop_duplicates() if own else pd.DataFrame(index=[0])
    if own == ["label"]:
        kinds = pd.DataFrame({"label": survey.labels}, dtype=object)
    table = _efforts(survey, kinds, [name for name in by if name not in own]).merge(counts, on=list(by), how="outer")
    table = table.fillna(dict.fromkeys(table.columns.drop(list(by)), 0))
    hours = table["recorded_h"].where(table["recorded_h"] > 0)
    table = table.astype(dict.fromkeys(["events", "unsure", "recordings"], "int64")).assign(
        recorded_h=hours,
        events_per_hour=table["timed"] / hours,
        seconds_per_minute=table["timed_s"] / hours / 60,
    )
    return in_order(table[[*by, *MEASURES]], by)


def presence_by(survey: Survey, by: Sequence[str]) -> pd.DataFrame:
    """`count_by` with the column `present`, on every night from the first to the last. `by` ends in night or date."""
    *places, period = by
    events = survey.events
    of_recordings = [name for name in places if name not in events.own_names]
    recorded = time_by(survey.recorded, events.catalogue, [*of_recordings, period])[[*of_recordings, period]]
    counts = count_by(survey, by)
    grid = pd.DataFrame({period: _calendar(pd.concat([recorded[period], counts[period]]))}, dtype=object)
    for kinds in (recorded[of_recordings], counts[[name for name in places if name not in of_recordings]]):
        grid = _crossed(kinds.drop_duplicates(), grid) if kinds.shape[1] else grid
    table = grid.merge(recorded.assign(was_recorded=True), how="left").merge(counts, on=list(by), how="outer")
    states = [table["events"] > 0, table["unsure"] > 0, table["events"] == 0, table["was_recorded"].notna()]
    present = np.select(states, ["1", "unsure", "0", NOT_SEARCHED], NOT_RECORDED).astype(object)
    table = table.astype(dict.fromkeys(["events", "unsure", "recordings"], "Int64")).assign(present=present)
    return in_order(table[[*by, "present", *MEASURES]], by)


def widened(presence: pd.DataFrame, by: Sequence[str]) -> pd.DataFrame:
    """A table of `presence_by` with a column for each night."""
    *places, period = by
    dated = presence[presence[period] != ""]
    return in_order(dated.pivot(index=places, columns=period, values="present").reset_index(), places).rename_axis(
        columns=None
    )


def time_by(spans: Spans, catalogue: Catalogue, by: Sequence[str], *, needs_zone: bool = True) -> pd.DataFrame:
    """The `recordings` and `recorded_h` of each group."""
    spans = spans.cut(catalogue, range(60) if "time" in by else ()) if set(by) & set(TIME_FIELDS) else spans
    keys = [pd.Series(spans.values(catalogue, name, needs_zone=needs_zone), name=name, dtype=object) for name in by]
    pieces = pd.DataFrame({"recordings": spans.rows, "recorded_h": spans.durations_s(catalogue) / 3600})
    sums = pieces.groupby(keys or np.zeros(len(pieces)), sort=False).agg({"recordings": "nunique", "recorded_h": "sum"})
    return sums.reset_index(drop=not by).astype(dict.fromkeys(by, object))


def in_order(table: pd.DataFrame, by: Sequence[str]) -> pd.DataFrame:
    """As a person sorts: site 2 before site 10, Monday first, and the unknown last."""

    def ranks(column: "pd.Series[Any]") -> "pd.Series[Any]":
        return column.map({value: rank for rank, value in enumerate(sorted(column.unique(), key=_sort_key))})

    return table.sort_values(list(by), key=ranks, ignore_index=True)


def _sort_key(value: str) -> tuple[Any, ...]:
    parts = [float(part) if at % 2 else part for at, part in enumerate(_NUMBER.split(value.casefold()))]
    return value == "", WEEKDAYS.index(value) if value in WEEKDAYS else len(WEEKDAYS), parts, value


def _counts(events: Events, by: Sequence[str]) -> pd.DataFrame:
    is_unsure, durations_s = events.values("verdict") == "unsure", events.values("duration_s")
    # A recording with no audio has no length, so its events are in no rate.
    is_timed = ~is_unsure & (events.catalogue.n_samples[events.rows] > 0)
    sums = {"events": ~is_unsure, "duration_s": durations_s * ~is_unsure, "unsure": is_unsure}
    sums |= {"timed": is_timed, "timed_s": durations_s * is_timed}
    keys = [_as_texts(events.values(name)).rename(name) for name in by]
    return pd.DataFrame(sums).groupby(keys, sort=False).sum().reset_index().astype(dict.fromkeys(by, object))


def _as_texts(values: "np.typing.NDArray[Any]") -> "pd.Series[Any]":
    column = pd.Series(values, dtype=values.dtype)
    return column if values.dtype.kind == "O" else map_cells(column, as_text)


def _efforts(survey: Survey, kinds: pd.DataFrame, by: Sequence[str]) -> pd.DataFrame:
    """Each kind of event in each group of recorded time in which it was looked for."""
    catalogue = survey.events.catalogue
    if "label" not in kinds or not len(kinds):
        return _crossed(kinds, time_by(survey.effort, catalogue, by))
    sought = kinds["label"].where(kinds["label"].isin(list(survey.searched)), "")
    parts = [
        _crossed(part, time_by(survey.searched_for("", str(label)), catalogue, by))
        for label, part in kinds.groupby(sought)
    ]
    return pd.concat(parts)


def _crossed(left: pd.DataFrame, right: pd.DataFrame) -> pd.DataFrame:
    if len(left) * len(right) > MAX_ROWS:
        raise InputError(f"That summary has more than {MAX_ROWS:,} rows. Group by fewer fields, or add --where.")
    return left.merge(right, how="cross")


def _calendar(days: "pd.Series[Any]") -> list[str]:
    """The days and those between them. One recorder whose clock was never set must not add decades."""
    texts = [day for day in days.unique() if day]
    if not all(re.fullmatch(r"\d{4}-\d\d-\d\d", day) for day in texts):  # A sheet's own names for them.
        return texts
    known = np.sort(np.array(texts, "M8[D]"))
    breaks = np.diff(known, append=known[-1:] + 1).astype(int)
    spans = (first + np.arange(n if n <= _LONGEST_BREAK_DAYS else 1) for first, n in zip(known, breaks, strict=True))
    return [str(day) for span in spans for day in span]
