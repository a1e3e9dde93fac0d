"""How well a field can be told from the calls: on held-out groups, beside chance and two checks for leaks."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from harken.calls.classifier import PRIOR, Opinions
from harken.calls.validation import HeldOut, Labelled, Map, held_out
from harken.core.arrays import Ints
from harken.core.words import counted, some
from harken.stats.classes import confusion, f1_scores, share_interval
from harken.store.members import read_members
from harken.workflows.background import backgrounds
from harken.workflows.encoding import encode_places
from harken.workflows.hearing import Places, places_of
from harken.workflows.selection import Selection
from harken.workflows.vectors import Choice, recordings_of
from harken.workflows.workspace import Workspace

_CONTROL_FOLDS, _CONTROL_CALLS = 5, 3000
_RANDOM_FOLDS = 20
_CONFIDENCE_EDGES = (0.2, 0.4, 0.6, 0.8, 0.95)


@dataclass(frozen=True)
class Assessment:
    scores: dict[str, Any]
    confusion: pd.DataFrame
    """True classes in rows, best guesses in columns."""
    per_class: pd.DataFrame
    calibration: pd.DataFrame
    opinions: Opinions


def runner(workspace: Workspace, title: str) -> Map:
    return partial(workspace.pool.here().run, title=title)


def assess(workspace: Workspace, calls: Labelled, names: list[str], methods: Sequence[str], *, seed: int) -> Assessment:
    held = held_out(calls, methods, seed=seed, run=runner(workspace, "Holding out groups"))
    opinions, is_right = held.opinions, held.opinions.classes == calls.classes
    counts = confusion(calls.classes, opinions.classes, len(names))
    scores = {
        "accuracy": float(is_right.mean()),
        "accuracy_interval": share_interval(is_right, calls.groups),
        "macro_f1": float(np.nanmean(f1_scores(counts))),
        "chance": float(counts.sum(axis=1).max() / len(is_right)),
        "random_split_accuracy": _random_split_accuracy(workspace, calls, held, seed),
        "unknown_share": float(opinions.is_stranger.mean()),
        "events": len(is_right),
        "classes": len(names),
        "groups": len(np.unique(calls.groups)),
        "folds": held.n_folds,
        "methods": pd.Series([name for one in held.recipes for name in one.weights if name != PRIOR]).unique().tolist(),
    }
    matrix = pd.DataFrame(counts, index=names, columns=names)
    return Assessment(scores, matrix, _per_class(calls, counts, names), _calibration(opinions, calls.classes), opinions)


def background_scores(
    workspace: Workspace,
    selection: Selection,
    places: Places,
    calls: Labelled,
    choice: Choice,
    methods: Sequence[str],
    *,
    seed: int,
) -> dict[str, Any]:
    """The same test on the background alone. What it scores, the recordings give away without any call."""
    rows = np.sort(np.random.default_rng(seed).permutation(len(places))[:_CONTROL_CALLS])
    recordings = recordings_of(workspace, places[rows])
    with workspace.collection.reading() as db:  # Events that the filter left out are no background either.
        known = places_of(pd.concat(read_members(db, one.id, list(recordings)) for one in selection.sets))
    quiet, is_outside = backgrounds(places[rows], known, recordings, workspace.pool)
    cache, pool = workspace.collection.cache, workspace.pool
    values, is_read, _ = encode_places(quiet, recordings, choice.encoder, cache=cache, pool=pool, is_isolated=True)
    control = Labelled(values, calls.classes[rows], calls.groups[rows]).take(is_read)
    if len(np.unique(control.groups)) < 2:
        return {}
    held = held_out(control, methods, seed=seed, run=runner(workspace, "Background control"), most_folds=_CONTROL_FOLDS)
    is_right = held.opinions.classes == control.classes
    return {
        "background_accuracy": float(is_right.mean()),
        "background_interval": share_interval(is_right, control.groups),
        "background_inside_events": float(1 - is_outside.mean()),
    }


def warnings_of(assessment: Assessment, *, target: str, group: str) -> list[str]:
    scores, per_class, notes = assessment.scores, assessment.per_class, []
    if scores["groups"] == scores["events"] and scores["split"] != "random":
        notes.append(
            f"Each {group} holds one event, so this is no stricter than a random split. If calls were recorded in "
            "sessions, on days or at sites, name that field with --group."
        )
    elif scores["split"] == "random":
        notes.append("No groups were held out, so calls that were recorded together flatter this score.")
    if len(lone := per_class[per_class["groups"] == 1]):
        notes.append(
            f"These stand in one {group} only, so they cannot be named when it is held out: {some(lone['class'])}. "
            f"Their {counted(int(lone['events'].sum()), 'event')} count as mistakes."
        )
    if scores["accuracy_interval"][0] <= scores["chance"]:
        notes.append(f"The interval reaches down to chance: this does not show that the calls tell the {target}.")
    if scores.get("background_interval", [0])[0] > scores["chance"]:
        inside = scores["background_inside_events"]
        caveat = (
            f" For {inside:.0%} of the events it had to be their own quietest part, which may hold some of the call."
        )
        notes.append(
            f"The background alone tells the {target} better than chance, so part of the score may come from the place "
            "or the recorder." + caveat * (inside > 0.1)
        )
    return notes


def _random_split_accuracy(workspace: Workspace, calls: Labelled, held: HeldOut, seed: int) -> float:
    if len(np.unique(calls.groups)) < len(calls.groups):
        singly, run = calls._replace(groups=np.arange(len(calls.groups))), runner(workspace, "Random split")
        held = held_out(
            singly, [], seed=seed, run=run, recipes=held.recipes, most_folds=min(held.n_folds, _RANDOM_FOLDS)
        )
    return float((held.opinions.classes == calls.classes).mean())


def _per_class(calls: Labelled, counts: Ints, names: list[str]) -> pd.DataFrame:
    with np.errstate(invalid="ignore"):
        recall, precision = (counts.diagonal() / counts.sum(axis=axis) for axis in (1, 0))
    groups = pd.Series(calls.groups).groupby(calls.classes).nunique().to_numpy()
    measures = {"recall": recall, "precision": precision, "f1": f1_scores(counts)}
    return pd.DataFrame({"class": names, "events": counts.sum(axis=1), "groups": groups, **measures})


def _calibration(opinions: Opinions, classes: Ints) -> pd.DataFrame:
    table = pd.DataFrame({"confidence": opinions.confidences.astype(float), "accuracy": opinions.classes == classes})
    bins = table.groupby(np.digitize(opinions.confidences, _CONFIDENCE_EDGES))
    return bins.mean().assign(events=bins.size()).reset_index(drop=True)
