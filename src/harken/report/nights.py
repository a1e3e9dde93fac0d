"""The two grids of nights: what was found at each site, and at each hour."""

import numpy as np
import pandas as pd

from harken.report.breakdown import group_names
from harken.report.charts import Series
from harken.report.columns import calendar_columns, hour_columns
from harken.report.grids import Grid, Row, cells
from harken.report.tallies import RATE, Tally

_MOST_ROWS = 300
# In the order in which they give way when nights are pooled.
_STATES = {
    "not recorded": Series("not recorded", "none"),
    "not searched": Series("recorded, but not searched", "unsearched"),
    "0": Series("searched, none found", "absent"),
    "unsure": Series("unsure", "unsure"),
    "1": Series("found", "present"),
}


def presence_grid(presence: pd.DataFrame) -> Grid | None:
    """`presence` has columns of text that name a row, and then one for each ISO night."""
    nights = presence.columns[presence.columns.str.fullmatch(r"\d{4}-\d\d-\d\d")]
    if presence.empty or nights.empty:
        return None
    fields, shown = list(presence.columns.drop(nights)), presence.head(_MOST_ROWS)
    states = pd.Index(list(_STATES)).get_indexer(pd.Index(shown[nights].to_numpy().ravel())).reshape(len(shown), -1)
    days = np.array(nights, "datetime64[D]")
    used = states.any(axis=0) if states.any() else np.ones(len(days), bool)
    columns = calendar_columns(days[used], field="night", n_rows=len(shown))
    pooled = np.zeros((len(columns.names), len(shown)), np.int64)
    drawn = columns.places >= 0
    np.maximum.at(pooled, columns.places[drawn], states[:, used][:, drawn].T)
    legend = list(_STATES.values())

    def line(name: str, by_night: list[int], by_column: list[int]) -> Row:
        marks = cells(
            [legend[state].style for state in by_column], columns.names, lambda at: legend[by_column[at]].name
        )
        n_absent, n_unsure, n_found = (by_night.count(state) for state in (2, 3, 4))
        return Row(name, marks, [f"{n_found:,} of {n_absent + n_unsure + n_found:,}"])

    rows = list(map(line, group_names(shown, fields), states.tolist(), pooled.T.tolist()))
    return Grid(rows, columns, legend[::-1], " and ".join(fields), headings=["Nights found, of searched"])


def activity_grid(activity: pd.DataFrame) -> Grid | None:
    """`activity` has the `events` and `recorded_h` of each `night` and `hour` that was searched."""
    activity = activity[activity["recorded_h"] > 0]
    if activity.empty:
        return None
    hours = hour_columns(activity["hour"].to_numpy(np.int64), first_hour=12)
    columns = calendar_columns(np.array(activity["night"], "datetime64[D]"), field="night", n_rows=24)
    rates = activity.assign(events_per_hour=activity["events"] / activity["recorded_h"])
    return Tally.of(rates, hours.places, hours.names, columns).heat_map(RATE, "hour")
