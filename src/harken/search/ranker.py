"""The formulas that turn measures of likeness into log odds. `python -m benchmarks.tuning` fits their weights."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple, Self

import numpy as np

from harken.core.arrays import Floats

Measures = Mapping[str, Floats]


@dataclass(frozen=True, slots=True)
class Ranker:
    """A weighted sum of the measures, plus a few hinged sums that let one measure's weight depend on others."""

    names: Sequence[str]
    weights: Floats
    """Sums x measures. The first sum is the plain one."""
    offsets: Floats
    hinge_weights: Floats

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        weights = np.array(list(stored["weights"].values()), np.float32).T.copy()
        return cls(
            list(stored["weights"]), weights, *(np.array(stored[key], np.float32) for key in ("offsets", "hinges"))
        )

    def log_odds(self, measures: Measures) -> Floats:
        return self.of_rows(np.array([measures[name] for name in self.names], np.float32))

    def of_rows(self, rows: Floats) -> Floats:
        """For measures x items, in the order of `names`."""
        sums = self.weights @ rows
        sums += self.offsets[:, None]
        return np.asarray(sums[0] + self.hinge_weights @ np.maximum(sums[1:], 0, out=sums[1:]))


class Rankers(NamedTuple):
    glance: Ranker
    likeness: Ranker
    company: Ranker
    calibration: Ranker
    lessons: Ranker


@cache
def fitted_rankers() -> Rankers:
    stored = json.loads(files("harken.search").joinpath("weights.json").read_text())
    return Rankers(*(Ranker.from_json(stored[stage]) for stage in Rankers._fields))


def probability(log_odds: Floats) -> Floats:
    return np.asarray(1 / (1 + np.exp(-np.clip(log_odds, -60, 60))))
