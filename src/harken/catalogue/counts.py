"""Events counted by their fields, against the time in which they were looked for."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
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
_TIMED, _TIMED_S, _WAS_RECORDED = " timed", " timed_s", " recorded"  # No field begins with a space.
_NUMBER = re.compile(r"(\d+(?:\.\d+)?)")


@dataclass(frozen=True, slots=True)
class Survey:
    """Events, with the time that was recorded and the time that was looked through."""

    events: Events
    recorded: Spans
    searched: Mapping[tuple[str, str], Spans]
    """By the set and the label that it looked for, where "" is any."""

    def searched_for(self, *labels: str) -> Spans:
        parts = [spans for (_, label), spans in self.searched.items() if label in labels]
        return Spans.joined(parts).merged(self.events.catalogue)

    def of_set(self, name: str) -> "Survey":
        searched = {pair: spans for pair, spans in self.searched.items() if pair[0] == name}
        events = self.events.take((self.events.table["set"] == name).to_numpy())
        return replace(self, events=events, searched=searched)

    @property
    def sought(self) -> list[str]:
        return [label for _, label in self.searched]

    @property
    def effort(self) -> Spans:
        return self.searched_for(*self.sought)

    @property
    def labels(self) -> list[str]:
        return sorted({*self.events.table["label"].unique(), *filter(None, self.sought)})


def count_by(survey: Survey, by: Sequence[str]) -> pd.DataFrame:
    """A row for every group that was searched, with or without events. Rejected events count nowhere."""
    if clash := [name for name in by if name in MEASURES]:
        raise InputError(f"A summary has a column of its own called {clash[0]}, so it cannot be grouped by that.")
    sets = dict.fromkeys(name for name, _ in survey.searched)
    if "set" in by and "set" not in survey.events.fields and len(sets) > 1:  # Each has its own hours.
        return in_order(pd.concat([count_by(survey.of_set(name), by) for name in sets]), by)
    events = survey.events.take(survey.events.values("verdict") != "absent")
    counts, own = _counts(events, by), [name for name in by if name in events.own_names]
    kinds = counts[own].drop_duplicates() if own else pd.DataFrame(index=[0])
    listed = {"label": survey.labels} | ({} if "set" in events.fields else {"set": list(sets)})
    if own and listed.keys() >= set(own):  # These have a row even if they have no event.
        kinds = pd.DataFrame(list(product(*(listed[name] for name in own))), columns=own, dtype=object)
    table = _efforts(survey, kinds, [name for name in by if name not in own]).merge(counts, on=list(by), how="outer")
    table = table.fillna(dict.fromkeys(table.columns.drop(list(by)), 0))
    hours = table["recorded_h"].where(table["recorded_h"] > 0)
    table = table.astype(dict.fromkeys(["events", "unsure", "recordings"], "int64")).assign(
        recorded_h=hours,
        events_per_hour=table[_TIMED] / hours,
        seconds_per_minute=table[_TIMED_S] / hours / 60,
    )
    return in_order(table[[*by, *MEASURES]], by)


def presence_by(survey: Survey, by: Sequence[str]) -> pd.DataFrame:
    """`count_by` with the column `present`, on every night from the first to the last. `by` ends in night or date."""
    *places, period = by
    events = survey.events
    _check_grid(survey, by)
    of_recordings = [name for name in places if name not in events.own_names]
    recorded = time_by(survey.recorded, events.catalogue, [*of_recordings, period])[[*of_recordings, period]]
    counts = count_by(survey, by)
    grid = pd.DataFrame({period: _calendar(pd.concat([recorded[period], counts[period]]))}, dtype=object)
    for kinds in (recorded[of_recordings], counts[[name for name in places if name not in of_recordings]]):
        grid = _crossed(kinds.drop_duplicates(), grid) if kinds.shape[1] else grid
    table = grid.merge(recorded.assign(**{_WAS_RECORDED: True}), how="left").merge(counts, on=list(by), how="outer")
    states = [table["events"] > 0, table["unsure"] > 0, table["events"] == 0, table[_WAS_RECORDED].notna()]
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
    spans = steady(spans, catalogue, by)
    keys = [pd.Series(spans.values(catalogue, name, needs_zone=needs_zone), name=name, dtype=object) for name in by]
    pieces = pd.DataFrame({"recordings": spans.rows, "recorded_h": spans.durations_s(catalogue) / 3600})
    sums = pieces.groupby(keys or np.zeros(len(pieces)), sort=False).agg({"recordings": "nunique", "recorded_h": "sum"})
    return sums.reset_index(drop=not by).astype(dict.fromkeys(by, object))


def steady(spans: Spans, catalogue: Catalogue, by: Sequence[str]) -> Spans:
    """Cut so that none of the fields changes within a span."""
    return spans.cut(catalogue, range(60) if "time" in by else ()) if set(by) & set(TIME_FIELDS) else spans


def in_order(table: pd.DataFrame, by: Sequence[str]) -> pd.DataFrame:
    """As a person sorts: site 2 before site 10, Monday first, and the unknown last."""

    def ranks(column: "pd.Series[Any]") -> "pd.Series[Any]":
        return column.map({value: rank for rank, value in enumerate(sorted(column.unique(), key=_sort_key))})

    return table.sort_values(list(by), key=ranks, ignore_index=True)


def _check_grid(survey: Survey, by: Sequence[str]) -> None:
    """A column of the events cannot tell where or when a recording without events was made, so no 0 would be true."""
    events = survey.events
    if "present" in by:
        raise InputError("A table of nights has a column of its own called present, so it cannot be grouped by that.")
    for name in by:
        if name in events.fields and (name == by[-1] or events.of_recordings(name) is not None):
            raise InputError(
                f"Only the events have a {name}, so a night with no event cannot be told from one that was not "
                f"recorded. Take that column out of their table, and give it in a sheet, with --metadata."
            )


def _sort_key(value: str) -> tuple[Any, ...]:
    parts = [float(part) if at % 2 else part for at, part in enumerate(_NUMBER.split(value.casefold()))]
    return value == "", WEEKDAYS.index(value) if value in WEEKDAYS else len(WEEKDAYS), parts, value


def _counts(events: Events, by: Sequence[str]) -> pd.DataFrame:
    is_unsure, durations_s = events.values("verdict") == "unsure", events.table["duration_s"].to_numpy()
    # A recording with no audio has no length, so its events are in no rate.
    is_timed = ~is_unsure & (events.catalogue.n_samples[events.rows] > 0)
    sums = {"events": ~is_unsure, "duration_s": durations_s * ~is_unsure, "unsure": is_unsure}
    sums |= {_TIMED: is_timed, _TIMED_S: durations_s * is_timed}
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
    sought = kinds["label"].where(kinds["label"].isin(survey.sought), "")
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
