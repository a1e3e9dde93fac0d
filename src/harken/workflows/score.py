"""Scoring hits against a table of true events."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from harken.core.errors import InputError
from harken.core.output import PathName, check_table_outputs
from harken.formats.cells import as_text
from harken.formats.events import events_from_frame, read_events
from harken.formats.export import write_table
from harken.formats.names import respell
from harken.stats.detection import Reference, score_hits
from harken.stats.matching import Intervals
from harken.workflows.subsets import RECORDING, filter_scored

_COUNTS = ["truth", "hits", "found", "false", "missed"]


@dataclass(frozen=True, slots=True)
class Scores:
    """`table` has a row per label and then their mean; `curves` has label, score, precision and recall."""

    table: pd.DataFrame
    curves: pd.DataFrame
    min_iou: float
    threshold: float

    def as_json(self) -> dict[str, Any]:
        """The table as plain values, with None for a measure that is not defined."""
        *labels, mean = self.table.astype(object).where(self.table.notna(), None).to_dict("records")
        del mean["label"]
        return {"min_iou": self.min_iou, "threshold": self.threshold, "labels": labels, "mean": mean}


def score(
    hits: PathName | pd.DataFrame,
    *,
    truth: PathName | pd.DataFrame,
    examples: PathName | pd.DataFrame | None = None,
    label: str | Sequence[str] | None = None,
    min_iou: float = 0.3,
    threshold: float = 0.5,
    where: str | Sequence[str] | None = None,
    collection: PathName | None = None,
    out: PathName | None = None,
    report: PathName | None = None,
) -> Scores:
    """Measure how well `hits` agree with `truth`, leaving out the `examples` that the search was given.

    A hit is right if it overlaps a true event of its file and label, not yet taken by a better hit, with an
    intersection over union in time of `min_iou` or more. Labels that the hits never name are scored only if
    `label` asks for them. `out` is a CSV or XLSX file for the table, and `report` an HTML page.
    `where` filters by the tables' columns and by the fields and clock times that the `collection` has.
    """
    _check_options(min_iou=min_iou, threshold=threshold)
    found, true = _load(hits, "The table of hits"), _load(truth, "The truth table")
    shown = true.iloc[:0] if examples is None else _load(examples, "The table of examples")
    _check_outputs(out, report, given=[hits, truth, examples], tables=[found, true, shown])
    found, true, shown = _number_files(_best_first(found), true, shown)
    if where:
        found, true = filter_scored(found, true, where=where, collection=collection)
    asked = [] if label is None else [as_text(name) for name in ([label] if isinstance(label, str) else label)]
    found, true = _fill_labels(found, true, hints=asked or _labels(shown))
    labels = _choose_labels(found, true, shown, asked=asked)
    scores = _score_labels(labels, found, true, shown, min_iou=float(min_iou), threshold=float(threshold))
    if out is not None:
        write_table(scores.table, Path(out))
    if report is not None:
        from harken.report.scores import write_score_report

        settings = {"Least overlap (IoU)": f"{min_iou:g}", "Threshold": f"{threshold:g}"}
        write_score_report(Path(report), table=scores.table, curves=scores.curves, settings=settings)
    return scores


def _check_options(*, min_iou: float, threshold: float) -> None:
    if not 0 < min_iou <= 1:
        raise InputError(f"The least overlap (IoU) is {min_iou:g}. Give a share above 0 and up to 1, such as 0.3.")
    if not math.isfinite(threshold):
        raise InputError(f"The threshold is {threshold}. Give a score, such as 0.5.")


def _load(table: PathName | pd.DataFrame, name: str) -> pd.DataFrame:
    return events_from_frame(table, source=name) if isinstance(table, pd.DataFrame) else read_events(Path(table))


def _check_outputs(
    out: PathName | None, report: PathName | None, *, given: Iterable[object], tables: Iterable[pd.DataFrame]
) -> None:
    inputs = [Path(path) for path in given if isinstance(path, str | PathLike)]
    inputs += [Path(name) for table in tables for name in table["source_table"].unique()]  # Those within a folder.
    check_table_outputs(out, report, inputs)


def _best_first(hits: pd.DataFrame) -> pd.DataFrame:
    unscored = hits[hits["score"].isna() & (hits["verdict"] != "absent")]
    if len(unscored) and hits["score"].notna().any():
        source, row = unscored["source_table"].iloc[0], unscored["row"].iloc[0]
        raise InputError(f"{source}, row {row}: this hit has no score, but others do. Fill it in or delete the row.")
    return hits.sort_values("score", ascending=False, kind="stable")


def _number_files(hits: pd.DataFrame, truth: pd.DataFrame, examples: pd.DataFrame) -> list[pd.DataFrame]:
    """Add `RECORDING`, a number that is the same for one file however each table spells it."""
    numbers: dict[str, int] = {}
    numbered = []
    for table, role in ((hits, "hits"), (truth, "truth"), (examples, "examples")):
        codes, names = pd.factorize(table["file"])
        spelled = respell(names, like=numbers).values()
        if numbers and spelled and numbers.keys().isdisjoint(spelled):
            raise _no_shared_file(role, table, other=next(iter(numbers)), stems=bool(hits["file_is_stem"].any()))
        own = np.array([numbers.setdefault(name, len(numbers)) for name in spelled], dtype=np.intp)
        numbered.append(table.assign(**{RECORDING: own[codes]}))
    return numbered


def _no_shared_file(role: str, table: pd.DataFrame, *, other: str, stems: bool) -> InputError:
    advice = "Write the names alike, or so that one is the ending of the other."
    if stems or table["file_is_stem"].any():
        advice = "A table that names no file is paired by its own name: name it after its recording."
    return InputError(
        f"No file is shared between the {role} and the {'hits' if role == 'truth' else 'hits or the truth'}: "
        f"they have names like {table['file'].iloc[0]!r} and {other!r}. {advice}"
    )


def _labels(table: pd.DataFrame) -> list[str]:
    return sorted(table["label"].unique())


def _fill_labels(hits: pd.DataFrame, truth: pd.DataFrame, *, hints: list[str]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A table with no labels at all is about the one label that is meant, if there is just one."""
    candidates = (_labels(hits), hints, _labels(truth))
    named = [labels for labels in candidates if any(labels)]
    meant = next((labels[0] for labels in named if len(labels) == 1), None)
    if meant is None:
        return hits, truth
    if not any(candidates[0]):
        hits = hits.assign(label=meant)
    return hits, truth if any(candidates[2]) else truth.assign(label=meant)


def _choose_labels(hits: pd.DataFrame, truth: pd.DataFrame, examples: pd.DataFrame, *, asked: list[str]) -> list[str]:
    known, named = _labels(truth), _labels(hits)
    if not known:
        raise InputError("The truth table has no events, so there is nothing to score against.")
    if unknown := [name for name in asked if name not in known]:
        raise InputError(f"The truth table has no label {unknown[0]!r}. It has {_some(known)}.")
    if named and (not asked or not any(named)) and set(named).isdisjoint(known):
        advice = "Spell them alike." if any(named) else "Name the one label that the hits are of with --label."
        raise InputError(f"No label is shared: the hits have {_some(named)}, and the truth {_some(known)}. {advice}")
    return list(dict.fromkeys(asked)) or named or sorted(set(_labels(examples)) & set(known)) or known


def _some(labels: list[str]) -> str:
    listed = ", ".join(repr(name) if name else "no label" for name in labels[:8])
    return listed + (f" and {len(labels) - 8} more" if len(labels) > 8 else "")


def _score_labels(
    labels: list[str], hits: pd.DataFrame, truth: pd.DataFrame, shown: pd.DataFrame, *, min_iou: float, threshold: float
) -> Scores:
    # An example under a label that neither table knows was still shown to the search, so it counts for every label.
    unassigned = shown[~shown["label"].isin([*_labels(truth), *_labels(hits)]) | (shown["label"] == "")]
    hits, truth = hits[hits["verdict"] != "absent"], truth[truth["verdict"] != "absent"]
    unranked, is_unsure = hits["score"].isna().any(), truth["verdict"] == "unsure"
    rows, curves = [], []
    for label, found, true, unsure, own in zip(
        labels, *(_by_label(table, labels) for table in (hits, truth[~is_unsure], truth[is_unsure], shown)), strict=True
    ):
        reference = Reference(_intervals(true), _intervals(unsure), _intervals(pd.concat([own, unassigned])))
        scores = None if unranked else found["score"].to_numpy()
        measures, curve = score_hits(_intervals(found), scores, reference, min_iou=min_iou, threshold=threshold)
        rows.append({"label": label, **measures})
        points = {"label": label, "score": curve.score, "precision": curve.precision, "recall": curve.recall}
        curves.append(pd.DataFrame(points))
    return Scores(_with_mean(rows), pd.concat(curves, ignore_index=True), min_iou, threshold)


def _by_label(table: pd.DataFrame, labels: list[str]) -> Iterable[pd.DataFrame]:
    positions = table.groupby("label").indices
    return (table.take(np.asarray(positions.get(label, []), dtype=np.intp)) for label in labels)


def _intervals(table: pd.DataFrame) -> Intervals:
    return Intervals(table[RECORDING].to_numpy(np.intp), table["start_s"].to_numpy(), table["end_s"].to_numpy())


def _with_mean(rows: list[dict[str, Any]]) -> pd.DataFrame:
    table = pd.DataFrame(rows)
    measures = table[table["truth"] > 0].drop(columns=["label", *_COUNTS])
    mean = {"label": "mean", **table[_COUNTS].sum().to_dict(), **measures.mean().to_dict()}
    if len(measures) > 1:
        mean["best_threshold"] = math.nan  # Each label has its own, and their mean would reach no label's best F1.
    return pd.DataFrame([*rows, mean])
