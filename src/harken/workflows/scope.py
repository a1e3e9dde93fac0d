"""What a verb that listens is to go through: the recordings, and the hours in them, that pass the filter."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from harken.catalogue.events import BUILT_IN
from harken.catalogue.fields import Catalogue
from harken.catalogue.overview import audio_hours
from harken.catalogue.spans import Spans
from harken.catalogue.where import Condition
from harken.core.recordings import Recording
from harken.search.engine import Found
from harken.workflows.selection import nothing_left, undated_notes
from harken.workflows.workspace import Workspace

_MOST_WANTED = 1_000_000
_HIT_FIELDS = [name for name in BUILT_IN if name not in ("verdict", "set")]


@dataclass(frozen=True, slots=True)
class Scope:
    catalogue: Catalogue
    conditions: list[Condition]
    """Those on the hits' own fields too."""
    spans: Spans
    recordings: list[Recording]
    notes: list[str]

    def n_wanted(self, top: int) -> int:
        """Recordings are searched whole, so a filter on hours takes its share of the best hits away."""
        share = (self.spans.stops - self.spans.starts).sum() / self.catalogue.n_ticks[np.unique(self.spans.rows)].sum()
        return top if share == 1 else min(round(2 * top / share), max(top, _MOST_WANTED))

    def searched_for(self, label: str) -> pd.DataFrame:
        return self.spans.as_searched(self.catalogue, label)

    def covered(self, found: Mapping[str, Found]) -> pd.DataFrame:
        """What was searched for each label."""
        ids = self.catalogue.ids[self.spans.rows]
        return pd.concat(
            self.searched_for(label)[~np.isin(ids, [one.id for one in result.unsearched])]
            for label, result in found.items()
        )

    def hours_in(self, recordings: Sequence[Recording]) -> float:
        is_in = np.isin(self.catalogue.ids[self.spans.rows], [one.id for one in recordings])
        return audio_hours(self.catalogue, self.spans.take(is_in))


def scope_of(workspace: Workspace) -> Scope:
    catalogue = workspace.catalogue
    conditions = [one.among([*catalogue.names, *_HIT_FIELDS]) for one in workspace.conditions]
    of_time = [condition for condition in conditions if condition.field not in _HIT_FIELDS]
    spans = Spans.whole(catalogue, workspace.rows).where(catalogue, of_time).merged(catalogue)
    if not len(spans.rows):
        raise nothing_left(workspace, catalogue)
    recordings = [workspace.gathered.by_id[number] for number in catalogue.ids[np.unique(spans.rows)].tolist()]
    return Scope(catalogue, conditions, spans, recordings, undated_notes(catalogue, workspace.rows, of_time))
