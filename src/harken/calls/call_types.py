"""What there is to say of a repertoire and of each of its types."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from harken.calls.repertoires import Resample, Sorting, count_interval, stabilities
from harken.core.arrays import Ints

STABLE = 0.75
"""The stability from which a type is commonly taken to be real."""


@dataclass(frozen=True, slots=True)
class CallType:
    name: str
    n_calls: int
    n_recordings: int
    duration_s: float
    """The median."""
    stability: float | None
    label: str | None
    """The commonest among its labelled calls."""
    label_share: float | None
    exemplars: Ints
    """Rows of all the events."""

    def as_json(self, event_ids: NDArray[Any]) -> dict[str, Any]:
        sizes = {"calls": self.n_calls, "recordings": self.n_recordings, "duration_s": self.duration_s}
        checks = {"stability": self.stability, "label": self.label, "label_share": self.label_share}
        return {"type": self.name, **sizes, **checks, "exemplars": event_ids[self.exemplars].tolist()}


@dataclass(frozen=True, slots=True)
class Repertoire:
    name: str
    rows: Ints
    sorting: Sorting
    types: list[CallType]
    n_recordings: int
    counts: list[int]
    """The number of types in each resample."""
    n_labels: int
    ami: float | None
    """Adjusted mutual information with the labels, where there are several."""

    @property
    def interval(self) -> tuple[int, int] | None:
        return count_interval(len(self.types), self.counts) if self.counts else None

    def as_json(self, event_ids: NDArray[Any]) -> dict[str, Any]:
        return {
            "individual": self.name or None,
            "calls": len(self.rows),
            "recordings": self.n_recordings,
            "n_types": len(self.types),
            "interval": list(self.interval) if self.interval else None,
            "resampled_n_types": self.counts,
            "n_labels": self.n_labels,
            "ami": self.ami,
            "types": [kind.as_json(event_ids) for kind in self.types],
        }


def describe(name: str, rows: Ints, calls: pd.DataFrame, sorting: Sorting, resamples: Sequence[Resample]) -> Repertoire:
    """`calls` are those `rows` of the events, with `recording_id`, `duration_s` and `label`."""
    recordings, durations_s = calls["recording_id"].to_numpy(), calls["duration_s"].to_numpy()
    codes, labels = pd.factorize(calls["label"].mask(calls["label"] == ""), sort=True)
    types = []
    for number, stability in enumerate(stabilities(sorting.types, resamples).tolist()):
        is_own = sorting.types == number
        votes = np.bincount(codes[is_own & (codes >= 0)])
        has_label = len(labels) > 1 and votes.any()
        types.append(
            CallType(
                f"{name}_{number + 1}" if name else str(number + 1),
                n_calls=int(is_own.sum()),
                n_recordings=len(np.unique(recordings[is_own])),
                duration_s=float(np.median(durations_s[is_own])),
                stability=None if math.isnan(stability) else stability,
                label=str(labels[int(votes.argmax())]) if has_label else None,
                label_share=float(votes.max() / votes.sum()) if has_label else None,
                exemplars=rows[sorting.exemplars[number]],
            )
        )
    counts = [int(one.types.max()) + 1 for one in resamples]
    ami = _agreement(codes[codes >= 0], sorting.types[codes >= 0]) if len(labels) > 1 else None
    return Repertoire(name, rows, sorting, types, len(np.unique(recordings)), counts, len(labels), ami)


def _agreement(labels: Ints, types: Ints) -> float:
    from sklearn.metrics import adjusted_mutual_info_score

    return float(adjusted_mutual_info_score(labels, types))
