"""Where the hits lie, in a fixed number of marks however much audio was searched."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from harken.core.arrays import Doubles, Ints
from harken.core.recordings import Recording
from harken.report.charts import Axis, BarChart, Series, bar_chart, binned, percent, time_axis
from harken.report.words import clock, counted

_BARS = 90
_STRIPS = 12
_STRIP_CELLS = 200


@dataclass(frozen=True, slots=True)
class Strip:
    """One recording, whose `cells` (left, width, style, opacity) and `width` are on the scale of the longest."""

    name: str
    n_hits: int
    width: float
    cells: list[tuple[float, float, str, float]]


@dataclass(frozen=True, slots=True)
class Timeline:
    chart: BarChart
    strips: list[Strip]
    strip_axis: Axis


def timeline(hits: pd.DataFrame, searched: Sequence[Recording], rows: Ints, series: Sequence[Series]) -> Timeline:
    """All recordings end to end, and then the fullest one by one. `rows` is each hit's place in `series`."""
    numbers = {recording.name: number for number, recording in enumerate(searched)}
    files = hits["file"].map(numbers).to_numpy(np.int64)
    times_s = (hits["start_s"].to_numpy(float) + hits["end_s"].to_numpy(float)) / 2
    durations_s = np.array([recording.header.duration_s for recording in searched])
    offsets_s, total_s = durations_s.cumsum() - durations_s, float(durations_s.sum())
    counts = binned((offsets_s[files] + times_s) / total_s, rows, n_rows=len(series), n_bins=_BARS)

    def place(bar: float) -> str:
        time_s = bar * total_s / _BARS
        number = int(offsets_s.searchsorted(time_s, "right")) - 1
        return f"{searched[number].name} {clock(time_s - offsets_s[number])}"

    def hint(bar: int) -> str:
        return f"{counted(int(counts[:, bar].sum()), 'hit')} from {place(bar)} to {place(bar + 1)}"

    per_file = np.bincount(files, minlength=len(searched))
    fullest = [number for number in np.argsort(-per_file, kind="stable")[:_STRIPS].tolist() if per_file[number]]
    longest_s = float(durations_s[fullest].max())
    strips = [
        Strip(
            searched[number].name,
            int(per_file[number]),
            percent(durations_s[number], 0, longest_s),
            _cells(times_s[files == number] / longest_s, rows[files == number], series),
        )
        for number in (fullest if len(searched) > 1 else [])
    ]
    return Timeline(bar_chart(counts, series, x=time_axis(0, total_s), hint=hint), strips, time_axis(0, longest_s))


def _cells(places: Doubles, rows: Ints, series: Sequence[Series]) -> list[tuple[float, float, str, float]]:
    counts = binned(places, rows, n_rows=len(series), n_bins=_STRIP_CELLS)
    totals, width = counts.sum(axis=0), 100 / _STRIP_CELLS
    opacities = np.round(0.35 + 0.65 * totals / totals.max(), 2).tolist()
    return [
        (cell * width, width, series[int(counts[:, cell].argmax())].style, opacities[cell])
        for cell in np.flatnonzero(totals).tolist()
    ]
