"""Bringing people's answers into the stored sets of bouts, so that no table shows a guess that was overruled."""

import json
from collections.abc import Mapping
from typing import Any

import pandas as pd

from harken.store.collection import Collection
from harken.store.events import event_id
from harken.store.members import amend_members, own_members
from harken.store.sets import parameters_of_sets
from harken.workflows import feedback
from harken.workflows.feedback import AS_WRITTEN, BY_MODEL, CANNOT_TELL, KEYS
from harken.workflows.imports import packed_fields


def amend_sets(collection: Collection) -> None:
    """Nothing is refitted, so the other guesses stay, and an answer that was taken back leaves "cannot tell"."""
    with collection.reading() as db:
        sets = parameters_of_sets(db, "barks")
    if not sets:
        return
    said = feedback.history(collection)
    with collection.writing() as db:
        for set_id, parameters in sets.items():
            if len(bouts := own_members(db, set_id)):
                verdicts = feedback.latest(said, bouts, "label")["answer"].replace("present", "")
                amended = bouts.assign(verdict=verdicts, fields=packed_fields(_answered(bouts, said, parameters)))
                amend_members(
                    db, set_id, amended[(amended["fields"] != bouts["fields"]) | (verdicts != bouts["verdict"])]
                )


def _answered(bouts: pd.DataFrame, said: pd.DataFrame, parameters: Mapping[str, Any]) -> pd.DataFrame:
    fields = pd.DataFrame(list(map(json.loads, bouts["fields"])), dtype=object)
    for key in KEYS:
        found = feedback.latest(said, bouts, key)
        is_replaced = (found["answer"] != "") | ~fields[f"{key}_by"].isin(["", BY_MODEL])
        answers = found.loc[is_replaced, "answer"].replace("", CANNOT_TELL)
        known = [CANNOT_TELL, *parameters["scheme"].get(key, ()), *fields[key].unique()]
        fields.loc[is_replaced, key] = feedback.spelled(answers, known)
        fields.loc[is_replaced, f"{key}_by"] = found["author"]
        fields.loc[is_replaced, [f"{key}_confidence", f"{key}_doubt"]] = ""
    fields["category"] = [parameters["categories"].get(action, "") for action in fields["action"]]
    # An exported table would otherwise pass these answers for changes by whoever stores it.
    fields[AS_WRITTEN] = feedback.digests(fields.assign(event_id=list(map(event_id, bouts["event_number"].tolist()))))
    return fields
