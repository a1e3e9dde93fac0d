"""What the bouts add up to: each dog's barks, call types and hours of the day, and how alike two dogs' contexts are."""

from collections.abc import Iterator
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from harken.calls.profiles import context_profiles
from harken.calls.repertoires import Recipe, calls_of, count_interval, resample, sort_calls
from harken.core.arrays import Doubles, Floats, Ints
from harken.core.words import counted
from harken.workflows.feedback import BY_MODEL, CANNOT_TELL
from harken.workflows.household import Household, local_hours
from harken.workflows.scope import Scope

FEWEST_BARKS = 30
_MOST_BARKS, _N_RESAMPLES = 1500, 10
_MOST_COMPARED = 12

Facts = dict[str, Any]


def recorded_by_hour(scope: Scope) -> Doubles:
    """Seconds in each hour of the local day."""
    spans = scope.spans.cut(scope.catalogue)
    hours = local_hours(scope.catalogue, spans.rows, (spans.starts + spans.stops) // 2)
    return _by_hour(hours, spans.durations_s(scope.catalogue))


def clock_notes(scope: Scope) -> Iterator[str]:
    clocks, rows = scope.catalogue.clocks, np.unique(scope.spans.rows)
    if n_utc := int(clocks.is_only_utc[rows].sum()):
        yield (
            f"The daily routine leaves out {counted(n_utc, 'recording')} whose time is stored in UTC, as most phones "
            "store it. Add --timezone with the place where you filmed, such as --timezone Europe/London, to turn that "
            "into local time. It is remembered."
        )
    if n_undated := int((~clocks.is_known[rows]).sum()):
        yield (
            f"The daily routine leaves out {counted(n_undated, 'recording')} with no clock time. "
            "Messaging apps remove it, so copy the videos from the phone itself."
        )


def barks_by_hour(household: Household, bouts: pd.DataFrame) -> list[int]:
    """A bout's barks count in the hour in which each falls."""
    barks, catalogue = _barks_of(household, bouts), household.workspace.catalogue
    unheard = bouts[~bouts.index.isin(barks["bout"])]
    rows, ticks = (np.append(barks[name], unheard[name]).astype(np.int64) for name in ("row", "tick"))
    weights = np.append(np.ones(len(barks)), unheard["barks"].to_numpy(float, na_value=0))
    return list(map(int, _by_hour(local_hours(catalogue, rows, ticks), weights)))


def describe_dogs(household: Household, bouts: pd.DataFrame, *, hours: float, seed: int) -> list[Facts]:
    """The noisiest first, and last the bouts whose dog cannot be told."""
    dogs: list[Facts] = [
        {
            "dog": name,
            "bouts": len(own),
            "bouts_by_people": int((~own["dog_by"].isin(["", BY_MODEL])).sum()),
            "barks": int(own["barks"].sum()),
            "barks_per_hour": float(own["barks"].sum() / hours),
            "barks_by_hour": barks_by_hour(household, own),
            **{key: _counts(own[name]) for key, name in (("contexts", "context"), ("categories", "category"))},
            "repertoire": None if name == CANNOT_TELL else _repertoire(household, own, seed),
        }
        for name, own in bouts.groupby("dog")
    ]
    return sorted(dogs, key=lambda one: (one["dog"] == CANNOT_TELL, -one["barks"]))


def with_contexts(bouts: pd.DataFrame) -> pd.DataFrame:
    """The bouts that fingerprints are made of. None, unless there are two dogs to compare."""
    told = bouts[(bouts["dog"] != CANNOT_TELL) & (bouts["context"] != CANNOT_TELL)]
    dogs = told["dog"].value_counts().index[:_MOST_COMPARED]
    return told[told["dog"].isin(dogs if len(dogs) > 1 else [])]


def fingerprints(bouts: pd.DataFrame, contexts: list[str], vectors: Floats, *, seed: int) -> list[Facts]:
    """Each pair of dogs, the most alike first. `vectors` are those of the `contexts`."""
    own, groups = (
        np.asarray(pd.Index(contexts).get_indexer(pd.Index(bouts["context"])), np.int64),
        bouts["recording_id"],
    )
    found = context_profiles(bouts["dog"].to_numpy(object), own, vectors, groups.to_numpy(), seed=seed)
    pairs: list[Facts] = [
        {"dogs": found.dogs[list(pair)].tolist(), "bouts": found.bouts[list(pair)].tolist()}
        | {name: float(getattr(found, name)[pair]) for name in ("similarity", "low", "high")}
        for pair in combinations(range(len(found.dogs)), 2)
    ]
    return sorted(pairs, key=lambda pair: -pair["similarity"])


def _by_hour(hours: Doubles, weights: Doubles) -> Doubles:
    is_known = np.isfinite(hours)
    return np.asarray(np.bincount(hours[is_known].astype(int), weights[is_known], 24), np.float64)


def _counts(values: "pd.Series[str]") -> dict[str, int]:
    return {str(name): int(count) for name, count in values[values != ""].value_counts().items()}


def _barks_of(household: Household, bouts: pd.DataFrame) -> pd.DataFrame:
    return household.barks[household.barks["bout"].isin(bouts.index) & household.barks["is_bark"]]


def _repertoire(household: Household, bouts: pd.DataFrame, seed: int) -> Facts | None:
    """`examples` are rows of the household's barks, one for each type."""
    rows: Ints = _barks_of(household, bouts).index.to_numpy(np.int64)
    if len(rows) < FEWEST_BARKS:
        return None
    rows = np.sort(np.random.default_rng(seed).permutation(rows)[:_MOST_BARKS])
    ids, starts = (household.barks[name].to_numpy(np.int64)[rows] for name in ("recording_id", "start_sample"))
    recipe, calls = Recipe(seed=seed), calls_of(household.sounds.vectors[rows], ids, starts, "valleys")
    sorting, tasks = sort_calls(recipe, calls), [(calls, number) for number in range(_N_RESAMPLES)]
    resamples = household.workspace.pool.here().run(partial(resample, recipe), tasks, title="Sorting barks")
    count, counts = len(sorting.exemplars), [int(one.types.max()) + 1 for one in resamples]
    examples = [int(rows[own[0]]) for own in sorting.exemplars]
    return {"types": count, "interval": list(count_interval(count, counts)), "barks": len(rows), "examples": examples}
