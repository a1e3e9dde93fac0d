"""The report of `discover`: each group with exemplars that play."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from harken.core.errors import Problem
from harken.core.recordings import Recording
from harken.report.gallery import evenly, usual_band
from harken.report.page import write_page
from harken.report.problems import by_reason
from harken.report.segments import cards_of

_MOST_GROUPS = 40
_N_UNGROUPED = 10
_LONGEST_SOUND_S = 2


def write_discovery_report(
    path: Path,
    *,
    calls: pd.DataFrame,
    groups: pd.DataFrame,
    exemplars: pd.DataFrame,
    searched: Sequence[Recording],
    problems: Sequence[Problem],
    notes: Sequence[str],
    settings: Mapping[str, str],
) -> None:
    recordings, ungrouped = {one.name: one for one in searched}, calls[~calls["label"].isin(groups["label"])]
    tables = {label: exemplars[exemplars["label"] == label] for label in groups["label"][:_MOST_GROUPS]}
    strays = ungrouped.iloc[evenly(0, len(ungrouped), _N_UNGROUPED)]
    write_page(
        path,
        "discovery.html",
        n_calls=len(calls),
        n_ungrouped=len(ungrouped),
        n_searched=len(searched),
        searched_s=sum(one.header.duration_s for one in searched),
        groups=groups.to_dict("records"),
        shelves={
            label: cards_of(table, recordings, usual=usual_band([table]), longest_sound_s=_LONGEST_SOUND_S)
            for label, table in tables.items()
        },
        strays=cards_of(strays, recordings, usual=None, longest_sound_s=_LONGEST_SOUND_S),
        notes=notes,
        problems=by_reason(problems),
        settings=settings,
    )
