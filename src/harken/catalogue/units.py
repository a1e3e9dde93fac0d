"""Recordings as the units of a test: the group of each, and how much of the sound it holds."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from harken.catalogue.counts import Survey, in_order, steady
from harken.catalogue.events import Events
from harken.catalogue.passages import counting, passages_of
from harken.core.errors import InputError
from harken.core.words import counted, some

MOST_GROUPS = 40
_DECIMALS = 9  # Equal amounts must tie, whatever their rates and lengths.


def units_of(survey: Survey, by: Sequence[str]) -> tuple[pd.DataFrame, list[str]]:
    """`group`, `file`, `duration_s` and `seconds_per_minute` of each recording, with notes on those left out."""
    _check_fields(survey.events, by)
    events, catalogue = counting(survey.events), survey.events.catalogue
    labels = sorted({*events.table["label"].unique(), *filter(None, survey.sought)})
    groups, notes = _groups(survey, by, labels)
    rows, passages, effort = groups.index.to_numpy(np.int64), passages_of(events), survey.effort
    n_samples = np.bincount(passages["row"], passages["stop_sample"] - passages["start_sample"], len(catalogue.ids))
    durations_s = n_samples[rows] / catalogue.clocks.rates_hz[rows]
    minutes = np.bincount(effort.rows, effort.durations_s(catalogue), len(catalogue.ids))[rows] / 60
    table = groups.to_frame("group").assign(
        file=catalogue.fields["file"][rows],
        duration_s=durations_s,
        seconds_per_minute=durations_s / np.where(minutes > 0, minutes, np.nan),
    )
    if len(labels) > 1:
        notes.append(f"The tests take these labels together: {some(labels)}. For one, add --where label=NAME.")
    if n_silent := int((minutes == 0).sum()):
        notes.append(
            f"Seconds per minute are not known for {counted(n_silent, 'recording')} without audio. "
            "Name the audio, so that recordings without an event count too."
        )
    return in_order(table.round(_DECIMALS), ["group"]), notes


def _check_fields(events: Events, by: Sequence[str]) -> None:
    for name in (name for name in by if name in events.own_names):
        if name in events.fields and events.of_recordings(name) is not None:
            raise InputError(
                f"Only the events have a {name}, so the recordings without an event, which count as zero, have none. "
                "Take that column out of their table, and give it in a sheet, with --metadata."
            )
        raise InputError(
            f"A test puts each recording in one group, but {name} belongs to events, and can vary within a recording. "
            f"Test --by a field of the recordings, and choose the events with --where {name}=VALUE."
        )


def _groups(survey: Survey, by: Sequence[str], labels: Sequence[str]) -> tuple["pd.Series[str]", list[str]]:
    """The name of each recording's group, by its row in the catalogue."""
    catalogue, field = survey.events.catalogue, " or ".join(by)
    spans = steady(survey.effort, catalogue, by)
    values = pd.DataFrame({name: spans.values(catalogue, name) for name in by}, index=spans.rows, dtype=object)
    values = values[~values.reset_index(names=" row").duplicated().to_numpy()]
    is_searched = np.ones(len(values), bool)
    for label in {label if label in survey.sought else "" for label in labels}:
        is_searched &= values.index.isin(survey.searched_for("", label).rows)
    reasons = {
        f"whose {field} is not known": (values == "").any(axis="columns").to_numpy(),
        f"within which the {field} changes": values.index.duplicated(keep=False),
        "not searched for every label": ~is_searched,
    }
    notes = [
        f"Left out of the tests: {counted(values.index[is_out].nunique(), 'recording')} {reason}."
        for reason, is_out in reasons.items()
        if is_out.any()
    ]
    kept = values[~np.any(list(reasons.values()), axis=0)]
    return _largest(pd.Series(list(map(" / ".join, kept.to_numpy())), index=kept.index, dtype=object), by, notes)


def _largest(groups: "pd.Series[str]", by: Sequence[str], notes: list[str]) -> tuple["pd.Series[str]", list[str]]:
    """Chosen by their sizes alone, which tell nothing of the outcome and so leave the tests fair."""
    sizes, field = groups.value_counts().sort_index().sort_values(ascending=False, kind="stable"), " and ".join(by)
    if len(sizes) < 2:
        found = f"all the recordings have {some(sizes.index)}" if len(sizes) else "no recording is in one"
        raise InputError(" ".join([f"A test needs two groups, but by {field} {found}.", *notes]))
    if len(sizes) > MOST_GROUPS:
        notes.append(
            f"Of {len(sizes):,} groups, the {MOST_GROUPS} with most recordings are tested. "
            "Choose others, or fewer, with --where: each group more makes the correction harsher."
        )
    return groups[groups.isin(sizes.index[:MOST_GROUPS])], notes
