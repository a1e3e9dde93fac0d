"""Learning a field from the calls, scoring that honestly, and labelling new calls."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Unpack

import numpy as np
import pandas as pd

from harken.calls.classifier import Opinions
from harken.core.arrays import Bools
from harken.core.errors import InputError, Problem, as_records
from harken.core.output import PathName, check_table_outputs
from harken.core.recordings import Recording
from harken.core.words import counted
from harken.encoders.registry import DEFAULT
from harken.formats.export import TIME_DECIMALS, write_table
from harken.store.models import check_model_folder, model_files
from harken.workflows import ingest
from harken.workflows.assessment import Assessment
from harken.workflows.derived import derived_table, renaming_notes, save_derived, select_calls
from harken.workflows.given_vectors import FILE, vector_files
from harken.workflows.imports import Tables, read_tables
from harken.workflows.inputs import inputs_of
from harken.workflows.model import UNKNOWN, Model
from harken.workflows.selection import Selection
from harken.workflows.training import check_method, lesson_of, references_of, train
from harken.workflows.vectors import Vectors, check_encoder, vectors_of
from harken.workflows.workspace import Audio, Options, Workspace, check_seed, open_workspace

_LENGTH_FACTOR = 2


@dataclass(frozen=True)
class Classified:
    table: pd.DataFrame
    """The events with what was predicted. For those that `is_held_out` marks, by a model that never met their group."""
    model: Model
    assessment: Assessment | None
    """Of this run. None if it used a saved model."""
    opinions: Opinions
    set: str | None
    notes: list[str]
    problems: list[Problem]
    written: list[str]

    @property
    def new(self) -> pd.DataFrame:
        """The events that were not learned from."""
        return self.table[self.table["is_held_out"] == "no"]

    def as_json(self) -> dict[str, Any]:
        facts: dict[str, Any] = {"target": self.model.target, "encoder": self.model.encoder, **self.model.scores}
        if self.assessment:
            tables = {"per_class": self.assessment.per_class, "calibration": self.assessment.calibration}
            facts |= {name: json.loads(table.to_json(orient="records")) for name, table in tables.items()}
            facts["confusion"] = self.assessment.confusion.to_numpy().tolist()
        facts |= {
            "labelled": len(self.new),
            "predicted": self.new["predicted"].value_counts().to_dict(),
            "set": self.set,
        }
        return facts | {"notes": self.notes, "problems": as_records(self.problems), "written": self.written}


def classify(
    audio: Audio = (),
    *,
    events: Tables = None,
    set: str | Sequence[str] | None = None,
    target: str | None = None,
    group: str | None = None,
    encoder: str | None = None,
    method: str | None = None,
    save: PathName | None = None,
    model: PathName | None = None,
    out: PathName | None = None,
    report: PathName | None = None,
    seed: int = 0,
    **options: Unpack[Options],
) -> Classified:
    """Learn the field `target` (default: the label) from the events that have it, and label those that lack it.

    The score comes from holding out each `group` (default: the recording). A saved `model` labels all events.
    """
    check_seed(seed)
    check_method(method)
    check_encoder(encoder)
    saved = None if model is None else _saved(Path(model), target, group=group, method=method, save=save)
    if save is not None:
        _check_save(Path(save), out, report)
    sources = read_tables(events)
    inputs = [*vector_files(encoder), *(model_files(Path(model)) if model else [])]
    check_table_outputs(out, report, [*inputs, *(file for source in sources for file in source.files)])
    with open_workspace(audio, purpose="look", **options) as workspace:
        selection = select_calls(workspace, sources, set, verb="classify")
        check_table_outputs(out, report, inputs_of(workspace, out))
        if saved is None:
            lesson_of(selection.survey.events, target, group)  # Refused before the encoding.
            vectors = vectors_of(workspace, selection.survey.events, encoder)
            learned, assessment, is_labelled, notes = train(
                workspace, selection, vectors, target, group, method, seed=seed
            )
        else:
            vectors = _vectors_for(workspace, selection, saved, encoder)
            learned, assessment, is_labelled = saved, None, np.zeros(len(vectors.events), bool)
            notes = _notes_on_new(saved, references_of(workspace, vectors.events))
        opinions = _opinions(learned, assessment, vectors, is_labelled)
        name, table = _store(workspace, selection, vectors, learned, opinions, is_labelled, seed)
        if name is not None:
            notes += renaming_notes(workspace, table.columns[table.columns.get_loc("predicted") :], verb="classify")
        if learned.stranger != UNKNOWN:
            notes.append(f"A class is called {UNKNOWN}, so a stranger's call is predicted as {learned.stranger!r}.")
        written = [str(path) for path in (save, out, report) if path is not None]
        notes, problems = selection.notes + vectors.notes + notes, workspace.all_problems()
        result = Classified(table, learned, assessment, opinions, name, notes, problems, written)
        if save is not None:
            learned.save(Path(save))
        if out is not None:
            write_table(table.round(TIME_DECIMALS), Path(out))
        if report is not None:
            _report(Path(report), result, workspace, seed)
    return result


def _check_save(folder: Path, *others: PathName | None) -> None:
    check_model_folder(folder)
    if inside := [
        path for path in others if path is not None and Path(path).resolve().is_relative_to(folder.resolve())
    ]:
        raise InputError(f"The folder {folder} is to hold the model alone. Write {inside[0]} somewhere else.")


def _notes_on_new(model: Model, new: pd.DataFrame) -> list[str]:
    """Where the saved scores do not hold for these events, which are given as the model's references are."""
    notes, place = [], ["fingerprint", "start_s", "end_s"]
    if n_met := len(new.merge(model.references[place].dropna().drop_duplicates())):
        notes.append(f"The model learned from {counted(n_met, 'event')} of these, so naming those right shows nothing.")
    new_s, known_s = (float((table["end_s"] - table["start_s"]).median()) for table in (new, model.references))
    if model.rate_hz and max(new_s, known_s) > _LENGTH_FACTOR * min(new_s, known_s):
        notes.append(
            f"These events typically last {new_s:.3g} s, and those that the model learned from {known_s:.3g} s. "
            "If they were cut in another way, its scores and confidence do not hold: train on calls cut as these are."
        )
    return notes


def _saved(folder: Path, target: str | None, **for_learning: object) -> Model:
    if named := [name for name, value in for_learning.items() if value is not None]:
        raise InputError(f"--model labels calls with a model as it was saved, so --{named[0]} does not apply.")
    model = Model.load(folder.expanduser())
    if target is not None and target.casefold() != model.target.casefold():
        raise InputError(f"The model in {folder} tells the {model.target}, not the {target}.")
    return model


def _vectors_for(workspace: Workspace, selection: Selection, model: Model, encoder: str | None) -> Vectors:
    """`encoder` says where the model's own encoder lies on this machine."""
    if model.encoder.startswith(FILE) and encoder is None:
        raise InputError(
            "The model learned from a file of vectors. Give those of these events: --encoder vectors:FILE."
        )
    name = model.encoder if encoder is None or encoder.lower() == DEFAULT else encoder  # That would fit itself anew.
    return vectors_of(workspace, selection.survey.events, name, rate_hz=model.rate_hz, version=model.encoder_version)


def _opinions(model: Model, assessment: Assessment | None, vectors: Vectors, is_labelled: Bools) -> Opinions:
    if assessment is None:
        return model.judge(vectors.values)
    parts = [assessment.opinions, *([] if is_labelled.all() else [model.judge(vectors.values[~is_labelled])])]
    return Opinions.joined(parts, ~is_labelled)


def _store(
    workspace: Workspace,
    selection: Selection,
    vectors: Vectors,
    model: Model,
    opinions: Opinions,
    is_labelled: Bools,
    seed: int,
) -> tuple[str | None, pd.DataFrame]:
    """Scoring alone makes no set, which would only have to be told from the events' own."""
    added = model.columns(opinions).assign(is_held_out=np.where(is_labelled, "yes", "no"))
    if is_labelled.all():
        return None, derived_table(selection, vectors.events, added, verb="classify")[0]
    parameters = {"target": model.target, "encoder": model.encoder, "weights": dict(model.recipe.weights)}
    family = f"classify:{model.target}"
    return save_derived(
        workspace, selection, vectors.events, added, verb="classify", family=family, parameters=parameters, seed=seed
    )


def _report(path: Path, result: Classified, workspace: Workspace, seed: int) -> None:
    from harken.report.classification import Evidence, write_classification_report

    model, stock = result.model, ingest.take_stock(workspace.collection)
    by_content: dict[str, Recording] = {one.fingerprint: one for one in stock.recordings if one.has_audio}
    references = model.references.assign(label=np.array(model.classes, object)[model.fitted.classes])
    write_classification_report(
        path,
        result.as_json(),
        table=result.table,
        truths=references["label"].tolist() if result.assessment else [],
        evidence=Evidence(references, by_content, result.opinions.evidence, result.opinions.similarities),
        recordings={one.name: one for one in workspace.gathered.recordings},
        unknown=model.stranger,
        seed=seed,
        problems=result.problems,
    )
