"""Events with every field that they have: their own, their recording's, and those of the moment at which they start."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from harken.catalogue.fields import TIME_FIELDS, Catalogue, Texts
from harken.catalogue.spans import satisfied
from harken.catalogue.where import Condition
from harken.core.arrays import Bools, Ints
from harken.formats.columns import key

BUILT_IN = ("label", "verdict", "score", "start_s", "end_s", "duration_s", "low_hz", "high_hz", "channel", "set")
CLOCK_COLUMNS = ("clock_time", "clock_source", "night")
PLACE_FIELDS = ("site", "device", "latitude", "longitude")


@dataclass(frozen=True, slots=True)
class Events:
    catalogue: Catalogue
    table: pd.DataFrame
    """`BUILT_IN`, `row` in the catalogue and `tick`, and whatever else it was given."""
    fields: pd.DataFrame
    """The events' own other fields, as text."""

    @classmethod
    def of(cls, catalogue: Catalogue, table: pd.DataFrame, fields: pd.DataFrame | None = None) -> Self:
        """`table` has `recording_id`, `start_sample` and `stop_sample`."""
        rows = catalogue.rows_of(table["recording_id"])
        starts, stops = (table[name].to_numpy(np.int64) for name in ("start_sample", "stop_sample"))
        rates_hz = catalogue.clocks.rates_hz[rows]
        times = {"start_s": starts / rates_hz, "end_s": stops / rates_hz, "duration_s": (stops - starts) / rates_hz}
        table = table.assign(row=rows, tick=catalogue.clocks.ticks(rows, starts), **times)
        return cls(catalogue, table, pd.DataFrame(index=table.index) if fields is None else fields)

    def __len__(self) -> int:
        return len(self.table)

    @property
    def rows(self) -> Ints:
        return self.table["row"].to_numpy(np.int64)

    @property
    def ticks(self) -> Ints:
        return self.table["tick"].to_numpy(np.int64)

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys([*self.own_names, *self.catalogue.names]))

    @property
    def own_names(self) -> list[str]:
        """The fields that say nothing of the time in which there was no event."""
        return [*(name for name in BUILT_IN if name in self.table), *self.fields]

    def values(self, name: str) -> NDArray[Any]:
        if name not in self.own_names:
            return self.catalogue.values(name, self.rows, self.ticks)
        column = (self.fields if name in self.fields else self.table)[name]
        return column.to_numpy(object) if column.dtype.kind == "O" else column.to_numpy(float, na_value=np.nan)

    def take(self, which: Bools) -> Self:
        return self if which.all() else replace(self, table=self.table[which], fields=self.fields[which])

    def where(self, conditions: Sequence[Condition]) -> Self:
        events = self
        for condition in sorted(conditions, key=lambda condition: condition.field in TIME_FIELDS):
            events = events.take(satisfied(condition, events.values(condition.field)))
        return events

    def of_recordings(self, name: str) -> Texts | None:
        """A column of the events as a field of the catalogue's rows, if it has one value in each recording."""
        values, spread = self.fields[name].to_numpy(object), np.full(len(self.catalogue.ids), "", object)
        spread[self.rows] = values
        return spread if name not in BUILT_IN and values.any() and (spread[self.rows] == values).all() else None

    def reconciled(self, covered: Ints) -> Self:
        """With one meaning for each name, given the catalogue's rows that the events could have lain in.

        A column that describes recordings becomes a field of theirs, so that it divides the recorded time too.
        """
        known = {key(name): name for name in self.catalogue.names}
        own, of_recordings = {}, dict(self.catalogue.fields)
        has_events, has_clocks = np.isin(covered, self.rows).all(), self.catalogue.clocks.is_known[covered].any()
        for name in self.fields.columns:
            values, twin = self.fields[name].to_numpy(object), known.get(key(name))
            if twin in self.catalogue.fields and (values == self.catalogue.values(twin, self.rows, self.ticks)).all():
                continue
            if twin in self.catalogue.sheet_fields:
                own[f"{name}_in_table"] = self.fields[name]
                continue
            is_free = twin is None or (name in TIME_FIELDS and not has_clocks)
            if is_free and has_events and (spread := self.of_recordings(name)) is not None:
                of_recordings[name] = spread
            else:
                own[name] = self.fields[name]
        given = [*self.catalogue.sheet_fields, *(name for name in of_recordings if name not in self.catalogue.fields)]
        given += [twin for name in self.fields.columns if name not in own and (twin := known.get(key(name)))]
        catalogue = replace(self.catalogue, fields=of_recordings, sheet_fields=list(dict.fromkeys(given)))
        return replace(self, catalogue=catalogue, fields=pd.DataFrame(own, index=self.table.index))

    def context(self) -> dict[str, NDArray[Any]]:
        """The columns that tell when and where each event was, of those that are known for any."""
        catalogue, rows, columns = self.catalogue, self.rows, {}
        if catalogue.clocks.is_known[rows].any():
            nights = catalogue.values("night", rows, self.ticks, needs_zone=False)
            nights[catalogue.clocks.is_only_utc[rows] & ("night" not in catalogue.sheet_fields)] = ""
            values = catalogue.clocks.stamps(rows, self.ticks), catalogue.clocks.sources[rows], nights
            columns = dict(zip(CLOCK_COLUMNS, values, strict=True))
        for name in dict.fromkeys([*PLACE_FIELDS, *catalogue.sheet_fields]):
            if name in catalogue.fields and name not in columns and catalogue.fields[name][rows].any():
                columns[name] = catalogue.fields[name][rows]
        return columns
