"""Events and effort summed into the cells of a plot, and what is measured from them."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from harken.core.arrays import Doubles, Ints
from harken.report.charts import Series
from harken.report.columns import Columns
from harken.report.grids import Grid, Row, cells, shades
from harken.report.words import counted, duration, number

NO_EFFORT = "not recorded, or not searched"


class Measure(NamedTuple):
    column: str
    heading: str
    title: str
    """Of its axis."""
    unit: str
    style: str


RATE = Measure("events_per_hour", "How often", "Events per recorded hour", "per hour", "c0")
SHARE = Measure("seconds_per_minute", "How much of the time", "Seconds per recorded minute", "s per minute", "c2")
COUNT = Measure("events", "How many", "Number of events", "", "c0")
LENGTH = Measure("duration_s", "How long", "Seconds of sound", "s", "c2")
EFFORT = Measure("recorded_h", "Effort", "Hours recorded", "h", "c7")


def measures(table: pd.DataFrame) -> list[Measure]:
    """Rates, unless they would hide events that have no recorded time."""
    recorded = table["recorded_h"] > 0
    if recorded.any() and (recorded | (table["events"] == 0)).all():
        return [RATE, SHARE, EFFORT]
    return [COUNT, *([LENGTH] if table["duration_s"].sum() else []), *([EFFORT] if recorded.any() else [])]


@dataclass(frozen=True, slots=True)
class Tally:
    names: list[str]
    columns: Columns
    sums: dict[Measure, Doubles]
    """Of shape (rows, columns)."""

    @classmethod
    def of(cls, table: pd.DataFrame, rows: Ints, names: list[str], columns: Columns) -> Self:
        """Rows of `table` may share a cell only if they are different times, since their effort is added."""
        sums = {}
        for measure in (COUNT, LENGTH, EFFORT, RATE, SHARE):
            if measure.column in table:
                values = table[measure.column] * (table["recorded_h"] if measure in (RATE, SHARE) else 1)
                sums[measure] = columns.sums(values.fillna(0).to_numpy(float), rows, len(names))
        return cls(names, columns, sums)

    def values(self, measure: Measure) -> Doubles:
        """NaN where there was no effort. Without audio that cannot be known, and no events count as zero."""
        sums, effort_h = self.sums[measure], self.sums[EFFORT]
        if measure in (RATE, SHARE):
            return sums / np.where(effort_h > 0, effort_h, np.nan)
        return np.where((effort_h > 0) | (self.sums[COUNT] > 0) | ~effort_h.any(), sums, np.nan)

    def say(self, measure: Measure, value: float, row: int, column: int) -> str:
        if np.isnan(value):
            return NO_EFFORT
        effort_h = self.sums[EFFORT][row, column]
        if measure is EFFORT:
            return f"{duration(effort_h * 3600)} recorded" if effort_h else "no audio"
        basis = counted(round(self.sums[COUNT][row, column]), "event")
        basis += f" in {duration(effort_h * 3600)}" if effort_h else ""
        return basis if measure is COUNT else f"{number(value)} {measure.unit} ({basis})"

    def heat_map(self, measure: Measure, row_title: str) -> Grid:
        values = self.values(measure)
        styles, legend = shades(values)

        def line(row: int) -> Row:
            texts = [] if self.columns.period else [number(value) for value in values[row]]
            said = cells(styles[row], self.columns.names, lambda at: self.say(measure, values[row, at], row, at), texts)
            return Row(self.names[row], said)

        zero = [Series("0", "nil")] if (values == 0).any() else []
        missing = [Series(NO_EFFORT, "none")] if np.isnan(values).any() else []
        lines = [line(row) for row in range(len(self.names))]
        return Grid(lines, self.columns, [*zero, *legend, *missing], row_title, measure.title)
