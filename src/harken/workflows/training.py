"""From events that have a field to a scored classifier."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from harken.calls.classifier import PRIOR, Fitted
from harken.calls.learners import LEARNERS, MOST_SVM_EVENTS
from harken.calls.recipes import choose_recipe, methods_for
from harken.calls.validation import Labelled
from harken.catalogue.events import Events
from harken.core.arrays import Bools, Ints
from harken.core.errors import InputError
from harken.core.words import counted, some
from harken.formats.cells import map_cells
from harken.workflows.assessment import Assessment, assess, background_scores, warnings_of
from harken.workflows.derived import field_of, plain_spelling, spelling_notes
from harken.workflows.hearing import places_of
from harken.workflows.model import REFERENCE_COLUMNS, UNKNOWN, Model
from harken.workflows.selection import Selection
from harken.workflows.vectors import Vectors
from harken.workflows.workspace import Workspace

MOST_CLASSES, MOST_WIDTH = 1000, 8192
NO_GROUP = "none"
_PLACEHOLDERS = (UNKNOWN, "unk", "unidentified", "na", "n/a", "#n/a", "nan", "null", "?", "-")


class Lesson(NamedTuple):
    """`classes` and `groups` are of the labelled events."""

    target: str
    group: str
    is_labelled: Bools
    names: list[str]
    classes: Ints
    groups: Ints


class Trained(NamedTuple):
    model: Model
    assessment: Assessment
    is_labelled: Bools
    notes: list[str]


def check_method(method: str | None) -> None:
    if method is not None and method not in LEARNERS:
        raise InputError(f"There is no method {method!r}. There are {some(LEARNERS)}.")


def lesson_of(events: Events, target: str | None, group: str | None) -> Lesson:
    target, texts = field_of(events, target or "label")
    is_labelled = np.asarray(texts != "")
    classes, names = pd.factorize(texts[is_labelled], sort=True)
    if not 2 <= len(names) <= MOST_CLASSES:
        raise InputError(
            f"To be learned, a field needs 2 to {MOST_CLASSES:,} values, but {target} has {len(names):,}"
            f" ({some(names, 3)}). Name another with --target: there are {some(events.names, 40)}."
        )
    group, groups = _groups(events.take(is_labelled), group)
    if (pd.Series(groups).groupby(classes).nunique() > 1).sum() < 2:
        raise InputError(
            f"Fewer than two values of {target} stand in more than one {group}, so with a {group} held out there is "
            f"nothing to tell apart. Label calls from more of them, or name a finer --group. --group {NO_GROUP} splits "
            "at random, which flatters the score."
        )
    return Lesson(target, group, is_labelled, names.tolist(), classes, groups)


def _groups(events: Events, group: str | None) -> tuple[str, Ints]:
    if group is not None and group.casefold() == NO_GROUP:
        return "event", np.arange(len(events))
    if group is None:
        return "recording", events.rows
    group, texts = field_of(events, group)
    if n_missing := int((texts == "").sum()):
        raise InputError(
            f"{counted(n_missing, 'labelled event')} of {len(events):,} have no {group}, such as one in "
            f"{events.values('file')[texts == ''][0]}. Fill it in, or leave them out with --where '{group}!='."
        )
    # Day1 and day1 may be one day. Holding two groups out together is harmless, but parting one leaks.
    codes, spellings = pd.factorize(texts, sort=True)
    return group, pd.factorize(map_cells(pd.Series(spellings), plain_spelling))[0][codes]


def train(
    workspace: Workspace,
    selection: Selection,
    vectors: Vectors,
    target: str | None,
    group: str | None,
    method: str | None,
    *,
    seed: int,
) -> Trained:
    lesson = lesson_of(vectors.events, target, group)
    _check_size(lesson, vectors, method)
    events, choice = vectors.events.take(lesson.is_labelled), vectors.choice
    calls = Labelled(vectors.values[lesson.is_labelled], lesson.classes, lesson.groups)
    methods = methods_for(calls.classes, method)
    assessment = assess(workspace, calls, lesson.names, methods, seed=seed)
    split = "random" if lesson.group == "event" else f"held out by {lesson.group}"
    scores = {"split": split, "group": lesson.group, **assessment.scores}
    if choice is not None:
        used = [name for name in methods if name in (*scores["methods"], PRIOR)]
        scores |= background_scores(workspace, selection, places_of(events.table), calls, choice, used, seed=seed)
    with threadpool_limits(limits=1, user_api="blas"):  # Else sums would differ with the number of cores.
        recipe = choose_recipe(*calls, methods, rng=np.random.default_rng([seed, 2]))
        fitted = Fitted.of(np.ascontiguousarray(calls.vectors[:, recipe.layer]), calls.classes, recipe.weights)
    scores["layer"] = vectors.facts.layers[recipe.layer]
    source = vectors.name, vectors.facts.version, choice.rate_hz if choice else None
    model = Model(lesson.target, lesson.names, *source, scores, recipe, fitted, references_of(workspace, events))
    assessment = replace(assessment, scores=scores)
    notes = _class_notes(model) + warnings_of(assessment, target=lesson.target, group=lesson.group)
    return Trained(model, assessment, lesson.is_labelled, notes)


def _class_notes(model: Model) -> list[str]:
    notes = spelling_notes(model.target, model.classes)
    if vague := [name for name in model.classes if plain_spelling(name) in _PLACEHOLDERS]:
        notes.append(
            f"{some(vague)} was learned as a class like any other. If it means that the {model.target} is not known, "
            "empty those cells, and the calls are labelled instead."
        )
    return notes


def _check_size(lesson: Lesson, vectors: Vectors, method: str | None) -> None:
    if lesson.target in vectors.facts.columns and vectors.choice is None:
        raise InputError(f"The column {lesson.target} is both the target and part of the vectors. Narrow the pattern.")
    if vectors.facts.width > MOST_WIDTH:
        raise InputError(f"The vectors are {vectors.facts.width:,} wide, and classify takes up to {MOST_WIDTH:,}.")
    if method and "svm" in method and len(lesson.classes) > MOST_SVM_EVENTS:
        raise InputError(
            f"An SVM takes up to {MOST_SVM_EVENTS:,} labelled events. Leave --method out, or use logistic."
        )


def references_of(workspace: Workspace, events: Events) -> pd.DataFrame:
    ids = events.table["recording_id"]
    fingerprints = {number: workspace.gathered.recording(number).fingerprint for number in ids.unique().tolist()}
    table = events.table.assign(file=events.values("file"), fingerprint=ids.map(fingerprints))
    return table[REFERENCE_COLUMNS].reset_index(drop=True)
