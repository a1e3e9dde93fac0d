"""Putting a corpus's events into sources, sequences and order, and saying what is doubtful about that order."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from harken.catalogue.events import Events
from harken.catalogue.fields import Texts
from harken.catalogue.plain import Plain
from harken.core.arrays import Bools, Doubles, Ints
from harken.core.errors import InputError
from harken.core.words import counted, some
from harken.formats.columns import key, names_file, names_start
from harken.formats.plain import ROW
from harken.sequences.blocks import Layout
from harken.sequences.sorting import drift_of, repeats_nothing
from harken.workflows.derived import field_of
from harken.workflows.study import Plan

_OVERLAP_SHARE = 0.1
"""Of the shorter event. Less is a matter of how the edges were drawn."""
_MOST_CHECKED_COLUMNS = 200


class Ordering(NamedTuple):
    rows: Ints
    """The events, in order."""
    layout: Layout
    source_name: str
    notes: list[str]

    def without_gaps(self, is_known: Bools) -> "Ordering":
        """Only the known events. A sequence ends at a gap, or its neighbours would pass for a pair."""
        is_kept = is_known[self.rows]
        sequences = np.cumsum((np.diff(self.layout.sequences, prepend=-1) != 0) | ~is_kept)[is_kept]
        layout = Layout(_numbered(sequences), _numbered(self.layout.sources[is_kept]), (self.layout, is_kept))
        return self._replace(rows=self.rows[is_kept], layout=layout)


def ordering_of(events: Events | Plain, plan: Plan, *, rng: np.random.Generator) -> Ordering:
    files = ["file"] if isinstance(events, Events) else [name for name in events.names if names_file([name])][:1]
    sequence_fields = plan.sequence or files or plan.source
    source_fields = plan.source or sequence_fields
    sources = _groups(events, source_fields)
    if not plan.ordered:
        rows = np.lexsort((rng.random(len(events)), sources))
        return Ordering(rows, Layout(sources[rows], sources[rows]), _called(source_fields), [])
    sequences = _numbered(sources * len(events) + _groups(events, sequence_fields))
    order = plan.order or next((name for name in events.names if isinstance(events, Plain) and names_start(name)), None)
    times = np.zeros(len(events)) if order is None else _times(events, order)
    rows = np.lexsort((*_own_order(events)[::-1], times, sequences))
    layout = Layout(sequences[rows], sources[rows])
    # The order that was named leaves open the order within each of these runs.
    tied = Layout(np.cumsum(np.diff([layout.sequences, times[rows]], prepend=np.nan).any(axis=0)), layout.sources)
    if isinstance(events, Events):
        return Ordering(rows, layout, _called(source_fields), _timing_notes(events, rows, tied))
    notes = _sorted_notes(events, plan, rows, tied) if (n_tied := tied.whole.count_runs(2)) else []
    if order is not None and n_tied:
        notes.append(f"Rows with the same {order} stay in the table's order, which decides {counted(n_tied, 'pair')}.")
    return Ordering(rows, layout, _called(source_fields), notes)


def as_numbers(texts: Texts) -> Doubles:
    """NaN where a cell is no number."""
    codes, distinct = pd.factorize(texts)
    return np.asarray(pd.to_numeric(pd.Series(distinct), errors="coerce").to_numpy(float)[codes])


def _called(fields: Sequence[str]) -> str:
    return "recording" if list(fields) == ["file"] else " and ".join(fields) or "table"


def _numbered(values: Ints) -> Ints:
    return np.unique(values, return_inverse=True)[1]


def _groups(events: Events | Plain, fields: Sequence[str]) -> Ints:
    """Numbered by their names, so that the order of the rows does not reach the seeds."""
    groups = np.zeros(len(events), np.int64)
    for name, texts in (field_of(events, one) for one in fields):
        if n_empty := int((texts == "").sum()):
            raise InputError(
                f"{name} is empty for {counted(n_empty, 'event')}. "
                f"Fill it in, or leave them out with --where '{name}!='."
            )
        groups = _numbered(groups * len(events) + pd.factorize(texts, sort=True)[0])
    return groups


def _times(events: Events | Plain, order: str) -> Doubles:
    name, texts = field_of(events, order)
    numbers = as_numbers(texts)
    if np.isfinite(numbers).all():
        return numbers
    moments = pd.to_datetime(pd.Series(texts), format="ISO8601", errors="coerce", utc=True)
    if (is_bad := moments.isna().to_numpy()).any():
        example = next(iter(texts[is_bad & ~np.isfinite(numbers)]), texts[is_bad][0])
        raise InputError(
            f"To give the order, {name} must be a number or a date and time in each row, not {example!r}. "
            "Write dates like 2024-05-31 14:03:22, or give --date-order."
        )
    return np.asarray(moments.rank(method="min"), np.float64)


def _own_order(events: Events | Plain) -> list[Doubles]:
    """What settles ties, the first foremost. The sort is stable, so a plain table needs nothing."""
    if isinstance(events, Plain):
        return []
    return [events.rows.astype(float), *(events.table[name].to_numpy(float) for name in ("start_s", "end_s"))]


def _timing_notes(events: Events, rows: Ints, layout: Layout) -> list[str]:
    starts, ends = (events.table[name].to_numpy(float)[rows] for name in ("start_s", "end_s"))
    is_pair, is_in_one_file = np.diff(layout.sequences) == 0, np.diff(events.rows[rows]) == 0
    shorter = np.minimum(np.diff([starts, ends], axis=0)[0, 1:], (ends - starts)[:-1])
    n_overlapping, notes = (
        int((is_pair & is_in_one_file & (ends[:-1] - starts[1:] > _OVERLAP_SHARE * shorter)).sum()),
        [],
    )
    if n_overlapping:
        notes.append(
            f"{n_overlapping:,} of {counted(len(rows), 'event')} overlap the one before, and were put in order of "
            "their starts. "
            "If they are of several callers or tiers, add that field to --sequence, or choose one with --where."
        )
    if (is_pair & ~is_in_one_file).any():
        notes.append(
            "Some sequences run through several recordings, which were taken in order of their names. "
            "--order names a better one."
        )
    return notes


def _sorted_notes(events: Plain, plan: Plan, rows: Ints, layout: Layout) -> list[str]:
    advice = (
        "If the rows are not in order of time, the measures of order describe the table, not the animals. "
        "--order names a column of times."
    )
    if plan.type is not None:
        name, texts = field_of(events, plan.type)
        if repeats_nothing(pd.factorize(texts[rows])[0].astype(float), layout):
            return [f"The table looks sorted by {name}: no type returns once it has been left. {advice}"]
    columns = {
        name: as_numbers(events.values(name))[rows] for name in events.names[:_MOST_CHECKED_COLUMNS] if key(name) != ROW
    }
    drifts = {
        name: drift
        for name, values in columns.items()
        if not _is_counter(values, layout) and (drift := drift_of(values, layout))
    }
    if not drifts:
        return []
    name = next((name for name, drift in drifts.items() if not min(drift)), next(iter(drifts)))
    others = f" So do {some([one for one in drifts if one != name], 4)}." * (len(drifts) > 1)
    up, down = drifts[name]
    return [
        f"The table looks sorted: within a sequence, {name} steps up {up:,} times and down {down:,}.{others} {advice}"
    ]


def _is_counter(values: Doubles, layout: Layout) -> bool:
    """Whole numbers that always rise number the rows."""
    return bool((values % 1 == 0).all() and (np.diff(values)[np.diff(layout.sequences) == 0] > 0).all())
