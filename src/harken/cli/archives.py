"""What the verbs that keep and count an archive tell a person."""

import math
from collections.abc import Iterator
from datetime import date, timedelta
from typing import TYPE_CHECKING, Any

from harken.cli.summaries import closing_lines, more_line
from harken.cli.text import columns, plain
from harken.core.words import counted, duration

if TYPE_CHECKING:
    from pandas import DataFrame

    from harken.workflows.remove import Removed
    from harken.workflows.status import Status
    from harken.workflows.summarize import Summary

_ROWS_SHOWN = 40
_NIGHTS_SHOWN = 70
_DAY_OR_NONE = r"(\d{4}-\d\d-\d\d)?"
_MARKS = {"1": "1", "0": "0", "unsure": "?", "not searched": "-", "not recorded": "."}


def add_lines(status: "Status") -> Iterator[str]:
    yield f"{_holdings(status)}, {status.new:,} of them new."
    yield from (*_set_lines(status), *closing_lines(status.as_json()))


def status_lines(status: "Status") -> Iterator[str]:
    yield f"{_holdings(status)} and {counted(status.events, 'event')} in {plain(str(status.collection))}."
    if not status.recordings and not status.problems:
        yield "Add some with: harken add FOLDER"
    if status.first_recordings:
        rows = [[_cell(value) for value in one.values()] for one in status.first_recordings]
        yield from ("", *columns(list(status.first_recordings[0]), rows, text_columns=1))
        yield from more_line(status.recordings, "--out FILE.csv has them all, with their fields", len(rows))
    yield from _set_lines(status)
    if status.sheets:
        yield from ("", *(f"Fields come from {plain(sheet)}" for sheet in status.sheets))
    yield from closing_lines(status.as_json())


def removed_line(removed: "Removed") -> str:
    counts = {"file": removed.files, "set": removed.sets, "sheet": removed.sheets}
    what = " and ".join(counted(count, noun) for noun, count in counts.items() if count)
    if removed.is_undone:
        return f"Brought back {what}."
    return f"Took {what} out of the collection. Nothing was deleted, and harken remove --undo reverses it."


def export_lines(events: "DataFrame") -> Iterator[str]:
    noun = "event" if "event_id" in events else "row"
    yield f"{counted(len(events), noun)} of {plain(', '.join(events.attrs['sets']))}."
    yield from closing_lines(events.attrs)


def summary_lines(summary: "Summary") -> Iterator[str]:
    effort = counted(summary.recordings, "recording") + f" ({duration(summary.hours * 3600)})" * bool(summary.hours)
    yield f"{counted(summary.events, 'event')} of {plain(', '.join(summary.sets))} in {effort}."
    is_nightly = summary.is_nightly and summary.table[summary.by[-1]].str.fullmatch(_DAY_OR_NONE).all()
    is_nightly = is_nightly and summary.table[summary.by[-1]].any()
    yield from ("", *(_presence_lines(summary) if is_nightly else _count_lines(summary)))
    if summary.tests:
        yield from ("", *map(plain, summary.tests.lines()))
    yield from closing_lines(summary.facts())


def _count_lines(summary: "Summary") -> Iterator[str]:
    table = summary.table.dropna(subset="events").dropna(axis="columns", how="all")
    table = table if "unsure" not in table or table["unsure"].any() else table.drop(columns="unsure")
    if len(table):
        rows = [[_cell(value) for value in row] for row in table.head(_ROWS_SHOWN).to_numpy(object)]
        yield from columns(list(table.columns), rows, text_columns=len(summary.by))
    yield from more_line(len(table), "--out FILE.csv has them all", _ROWS_SHOWN)


def _presence_lines(summary: "Summary") -> Iterator[str]:
    places = summary.presence_fields
    nights = _busiest_run(summary)
    rows = [
        [*(_cell(row[name]) for name in places), "".join(_MARKS.get(row[night], ".") for night in nights)]
        for row in summary.presence.head(_ROWS_SHOWN).to_dict("records")
    ]
    header = [*places, f"{summary.by[-1]}s from {nights[0]} to {nights[-1]}"]
    yield from columns(header, rows, text_columns=len(header))
    yield from more_line(len(summary.presence), "--out FILE.csv has them all", _ROWS_SHOWN)
    yield from ("", "1 present   0 absent   ? unsure   - not searched   . not recorded")
    if len(nights) < summary.presence.shape[1] - len(places):
        first, last = summary.presence.columns[[len(places), -1]]
        yield f"The {summary.by[-1]}s run from {first} to {last}. --out FILE.csv has them all."


def _busiest_run(summary: "Summary") -> list[str]:
    """Nights that follow one another, since marks have no dates. A stray clock must not crowd out the survey."""
    table = summary.presence.iloc[:, len(summary.presence_fields) :]
    sizes = (table != "not recorded").sum()
    used = {date.fromisoformat(str(night)): size for night, size in sizes.items() if size}
    steps = [timedelta(days=n) for n in range(_NIGHTS_SHOWN)]
    first = max(used, key=lambda night: sum(used.get(night + step, 0) for step in steps))
    last = max(night for night in used if night <= first + steps[-1])
    return [str(first + step) for step in steps if first + step <= last]


def _holdings(status: "Status") -> str:
    return f"{counted(status.recordings, 'recording')} ({duration(status.hours * 3600)})"


def _set_lines(status: "Status") -> Iterator[str]:
    if status.sets:
        rows = [
            [_cell(one[name]) for name in ("name", "verb", "events", "rejected", "recordings")] for one in status.sets
        ]
        yield from ("", *columns(["set", "from", "events", "rejected", "recordings"], rows, text_columns=2))


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return "-" if math.isnan(value) else f"{value:,.2f}" if value == 0 or abs(value) >= 0.1 else f"{value:.2g}"
    return f"{value:,}" if isinstance(value, int) else str(value) or "(none)"
