"""The dog, context and action of each bout: a person's word where there is one, else a model's, else "cannot tell"."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from harken.calls import contexts, voices
from harken.calls.contexts import Row, Senses, fit_contexts, what_each_adds
from harken.calls.learning import Score, learning_curve
from harken.core.arrays import Ints
from harken.core.words import some
from harken.encoders.endpoint import Endpoint
from harken.formats.cells import map_cells
from harken.store.sets import Run
from harken.workflows import feedback
from harken.workflows.feedback import BY_MODEL, CANNOT_TELL, DOG, KEYS
from harken.workflows.hearing import places_of
from harken.workflows.household import Household
from harken.workflows.scheme import Scheme
from harken.workflows.senses import suggest


@dataclass(frozen=True, slots=True)
class Guesses:
    table: pd.DataFrame
    """The household's bouts, with `voice`, `nearest` (a row of its barks, or -1), `category`, and for each of `KEYS`
    the value, KEY_by, KEY_confidence and KEY_doubt."""
    names: dict[str, list[str]]
    """What there is to choose from, for each key."""
    curves: dict[str, list[Score]] = field(default_factory=dict)
    senses: list[Row] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def guess(household: Household, senses: Senses, scheme: Scheme, *, seed: int) -> Guesses:
    table, rows, sounds = household.bouts.assign(voice="", nearest=-1), household.rows, household.sounds
    found = Guesses(table, {})
    classes = {key: _settle_answers(found, key, scheme.descriptions.get(key, ()))[rows] for key in KEYS}
    if len(rows):
        groups = voices.group_voices(sounds, seed=seed)
        table.loc[rows.tolist(), "voice"] = [f"voice {number + 1}" for number in groups.tolist()]
        table.loc[rows.tolist(), "nearest"] = voices.nearest_barks(sounds, np.max(list(classes.values()), axis=0) >= 0)
        naming = voices.name_dogs(sounds, classes[DOG], seed=seed)
        _fill(found, DOG, rows, naming)
        for key in KEYS[1:]:
            _fill(found, key, rows, _name_contexts(senses, classes[key], sounds.groups, seed))
    if len(known := np.flatnonzero(classes["context"] >= 0)):
        own = _taken(senses, known), classes["context"][known], sounds.groups[known]
        found.senses.extend(what_each_adds(*own, seed=seed))
    table["category"] = map_cells(table["action"], lambda action: scheme.categories.get(action, ""))
    found.notes.extend(_notes(found, scheme))
    return found


def suggestions(household: Household, scheme: Scheme, *, endpoint: Endpoint | None, run: Run) -> "pd.Series[str]":
    """The context that an endpoint saw in each bout, now or earlier. It is shown, and nothing learns from it."""
    workspace, bouts = household.workspace, household.bouts
    held = feedback.latest(feedback.history(workspace.collection, of_people=False), bouts, "context")["answer"]
    is_open = bouts["is_asked"] & (bouts["label"] == DOG) & (bouts["verdict"] != "absent") & (bouts["context"] == "")
    asked = bouts[is_open].assign(key="context")
    asked["answer"] = suggest(workspace, places_of(asked), list(scheme.descriptions["context"]), endpoint=endpoint)
    new = asked[(asked["answer"] != "") & (asked["answer"] != held[is_open])]
    feedback.store_answers(workspace.collection, new, by=run)
    return held.mask(held.index.isin(new.index), new["answer"])


def _settle_answers(found: Guesses, key: str, offered: Iterable[str]) -> Ints:
    """Spell each answer as the scheme does, or as it was first given. Returns its place in `names`, or -1."""
    table, known = found.table, [CANNOT_TELL, *offered]
    table[key] = answers = feedback.spelled(table.sort_values(f"{key}_revision")[key], known)
    found.names[key] = [name for name in dict.fromkeys([*known, *answers.unique()]) if name not in ("", CANNOT_TELL)]
    is_open = (table["label"] == DOG) & (table[key] == "")
    table.loc[is_open, key] = CANNOT_TELL
    table[f"{key}_confidence"], table[f"{key}_doubt"] = np.nan, np.where(is_open, "not compared", "")
    return np.asarray(pd.Index(found.names[key], dtype=object).get_indexer(pd.Index(table[key])), np.int64)


def _fill(found: Guesses, key: str, rows: Ints, naming: voices.Naming) -> None:
    """Only where no person has answered."""
    table, found.curves[key] = found.table, naming.curve
    is_open = table[f"{key}_by"].to_numpy()[rows] == ""
    is_told = is_open & (naming.doubts == "")
    table.loc[rows[is_open], f"{key}_doubt"] = naming.doubts[is_open]
    table.loc[rows[is_told], key] = np.array(found.names[key], object)[naming.classes[is_told]]
    table.loc[rows[is_told], f"{key}_by"] = BY_MODEL
    table.loc[rows[is_told], f"{key}_confidence"] = naming.confidences[is_told].astype(float).round(2).clip(max=0.99)


def _name_contexts(senses: Senses, classes: Ints, groups: Ints, seed: int) -> voices.Naming:
    if not len(known := np.flatnonzero(classes >= 0)):
        return voices.Naming.untaught(len(classes))

    def fitted(rows: Ints) -> contexts.ContextModel:
        return fit_contexts(_taken(senses, rows), classes[rows], groups[rows], seed=seed)

    def predict(learned: Ints, tested: Ints) -> Ints:
        return fitted(known[learned]).judge(_taken(senses, known[tested])).classes

    model, fewest = fitted(known), contexts.LEAST_BOUTS
    if not model.useful and "chance" not in (model.doubt or ""):
        return voices.Naming.untaught(len(classes))
    curve = learning_curve(predict, classes[known], groups[known], seed=seed, fewest=fewest, most_draws=1)
    named, confidences, can_tell = model.judge(senses)
    doubts = np.where(can_tell, "", voices.DOUBT if model.useful else voices.CHANCE).astype(object)
    return voices.Naming(named, confidences.astype(float), doubts, curve)


def _taken(senses: Senses, rows: Ints) -> Senses:
    return {name: values[rows] for name, values in senses.items()}


def _notes(found: Guesses, scheme: Scheme) -> Iterable[str]:
    table = found.table
    for key in KEYS[1:]:
        if unknown := [name for name in found.names[key] if name not in scheme.descriptions[key]]:
            yield f"The scheme has no {key} {some(unknown, 5)}. It is used as typed: if it is misspelled, correct it."
    if (table["dog_by"] == BY_MODEL).any() and not found.curves[DOG]:
        yield (
            "With one dog to learn from, its name goes to bouts that sound like those you named, and nothing can test "
            "that. If other dogs are heard, name some of their bouts too."
        )
