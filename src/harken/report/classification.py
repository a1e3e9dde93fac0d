"""The report of a classifier: its held-out scores, its mistakes, and new calls beside their evidence."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from harken.core.arrays import Floats, Ints
from harken.core.errors import Problem
from harken.core.recordings import Recording
from harken.report.cards import Card, make_card
from harken.report.gallery import evenly, events_of, usual_band
from harken.report.page import write_page
from harken.report.problems import by_reason

_MOST_CLASSES = 40
_MISTAKES, _NEW_CALLS, _STRANGERS = 5, 8, 3
_LONGEST_SOUND_S = 4


class Evidence(NamedTuple):
    references: pd.DataFrame
    """The training calls, with their `label` and their recording's `fingerprint`."""
    recordings: Mapping[str, Recording]
    """By fingerprint."""
    rows: Ints
    """For each event, its nearest references."""
    similarities: Floats


class Case(NamedTuple):
    row: Mapping[Any, Any]
    truth: str | None
    card: Card
    neighbours: Sequence[tuple[Mapping[Any, Any], float, Card | None]]


def write_classification_report(
    path: Path,
    facts: Mapping[str, Any],
    *,
    table: pd.DataFrame,
    truths: Sequence[str],
    evidence: Evidence,
    recordings: Mapping[str, Recording],
    unknown: str,
    seed: int,
    problems: Sequence[Problem],
) -> None:
    """`facts` is the result as JSON. `truths` are the classes of the table's held-out rows."""
    table = table.assign(truth=None)
    table.loc[table["is_held_out"] == "yes", "truth"] = np.array(truths, object)
    ranked = table[[recordings[name].has_audio for name in table["file"]]].sort_values("confidence", ascending=False)
    held, new = ranked[ranked["truth"].notna()], ranked[ranked["truth"].isna()]
    named, strangers = new[new["predicted"] != unknown], new[new["predicted"] == unknown]
    mistakes = held[held["best_guess"] != held["truth"]].drop_duplicates(["truth", "best_guess"]).head(_MISTAKES)
    shown = pd.concat([named.iloc[evenly(0, len(named), _NEW_CALLS)], strangers.head(_STRANGERS)])
    write_page(
        path,
        "classification.html",
        facts=facts,
        unknown=unknown,
        matrix=_matrix(facts),
        mistakes=_cases(mistakes, evidence, recordings),
        new_calls=_cases(shown, evidence, recordings),
        settings=_settings(facts, seed),
        problems=by_reason(problems),
    )


def _matrix(facts: Mapping[str, Any]) -> list[tuple[str, list[tuple[int, float]]]]:
    """Of the largest classes: each count, and its share of its true class."""
    if "confusion" not in facts:
        return []
    counts = np.array(facts["confusion"])
    sizes = counts.sum(axis=1)
    shown = np.sort(np.argsort(-sizes, kind="stable")[:_MOST_CLASSES])
    return [
        (facts["per_class"][row]["class"], [(int(count), float(count / sizes[row])) for count in counts[row, shown]])
        for row in shown
    ]


def _cases(table: pd.DataFrame, evidence: Evidence, recordings: Mapping[str, Recording]) -> list[Case]:
    usual, cases = usual_band([table]), []
    for at, row, event in zip(table.index, table.to_dict("records"), events_of(table, recordings), strict=True):
        neighbours = []
        for place, similarity in dict(
            zip(evidence.rows[at].tolist(), evidence.similarities[at].tolist(), strict=True)
        ).items():
            reference, card = evidence.references.iloc[[place]], None
            if recording := evidence.recordings.get(reference["fingerprint"].iloc[0]):
                (other,) = events_of(reference, {reference["file"].iloc[0]: recording})
                card = make_card(other, usual=usual, longest_sound_s=_LONGEST_SOUND_S)
            neighbours.append((reference.to_dict("records")[0], similarity, card))
        own = make_card(replace(event, label=row["truth"] or "new"), usual=usual, longest_sound_s=_LONGEST_SOUND_S)
        cases.append(Case(row, row["truth"], own, neighbours))
    return cases


def _settings(facts: Mapping[str, Any], seed: int) -> dict[str, str]:
    return {
        "Encoder": facts["encoder"] + f", layer {facts['layer']}" * (facts["layer"] != "output"),
        "Methods used in some fold": ", ".join(facts["methods"]),
        "Split": f"{facts['split']}, in {facts['folds']} folds",
        "Seed": str(seed),
    }
