"""From phone videos to a row for each bout and one page: when, how many barks, which dog, what kind."""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack

import numpy as np
import pandas as pd

from harken import __version__
from harken.calls.sought import sought_among
from harken.catalogue.events import Events
from harken.core.errors import InputError, as_records
from harken.core.output import PathName, check_table_outputs
from harken.encoders import yamnet
from harken.encoders.endpoint import Endpoint
from harken.formats.export import TIME_DECIMALS, write_table
from harken.store.events import event_id, numbered_places
from harken.store.sets import Run, save_set
from harken.workflows import dogs, feedback
from harken.workflows.bouts import Heard, check_listening, listen
from harken.workflows.export import event_table
from harken.workflows.feedback import AS_WRITTEN, BY_MODEL, CONFIRMED, DOG, KEYS
from harken.workflows.guesses import Guesses, guess, suggestions
from harken.workflows.household import ENCODER, SPEECH, Household, household_of, senses_of, speech_nearby
from harken.workflows.imports import packed_fields
from harken.workflows.ingest import canonical_path
from harken.workflows.inputs import inputs_of
from harken.workflows.label import count_unstored_answers
from harken.workflows.scheme import Scheme, copy_starter, read_scheme
from harken.workflows.senses import check_senses, endpoint_of, text_vectors
from harken.workflows.workspace import Audio, Options, Workspace, check_seed, listed, open_workspace

_FIELDS = [
    *("barks", *KEYS, CONFIRMED, "category", "voice"),
    *(f"{key}_{part}" for key in KEYS for part in ("by", "confidence", "doubt")),
    *("suggested_context", "speech_nearby", "transcript"),
    *(f"nearest_{part}" for part in ("file", "start_s", "dog", "context")),
    AS_WRITTEN,
]
_FIRST = ["file", "start_s", "end_s", "label", "barks", *KEYS, CONFIRMED, "verdict"]


def barks(
    audio: Audio = (),
    *,
    model: PathName | None = None,
    transcribe: bool = False,
    video: bool = False,
    meanings: bool = False,
    classes: str | Sequence[str] | None = None,
    endpoint: str | None = None,
    text_model: str | None = None,
    vision_model: str | None = None,
    scheme: PathName | None = None,
    copy_scheme: PathName | None = None,
    out: PathName | None = None,
    report: PathName | None = None,
    seed: int = 0,
    **options: Unpack[Options],
) -> pd.DataFrame:
    """A row for each bout of barking or speech, with its `barks`, `dog`, `context` and `action`.

    It learns from the answers that `label` has stored. `.attrs` has the totals, each dog's figures and the held-out
    scores: docs/commands.md lists the keys, and the options.
    """
    check_seed(seed)
    labels, classes = read_scheme(scheme), listed(classes)
    own_files = [Path(one) for one in (scheme, model) if one is not None]
    check_table_outputs(out, report, own_files)
    server = endpoint_of(endpoint, text_model, vision_model)
    if copy_scheme is not None:
        copy_starter(Path(copy_scheme))
        check_table_outputs(out, report, [Path(copy_scheme)])
    sought = _labels_sought(model, classes)
    if transcribe and not {DOG, SPEECH} <= set(sought):
        raise InputError("--transcribe writes down the speech near a dog, so --classes needs both dog and speech.")
    check_senses(transcribe=transcribe, video=video, endpoint=server)
    with open_workspace(audio, purpose="listen", **options) as workspace:
        workspace.save_sheets()
        _check_outputs(workspace, out, report)
        if meanings:  # A missing text model is refused now, and not after the listening.
            text_vectors(workspace, list(labels.descriptions["context"].values()), endpoint=server)
        meanings = meanings or transcribe or bool(server and server.text_model)
        heard, run = listen(workspace, model=model, classes=classes), _run(workspace, classes, labels, server, seed)
        household = household_of(workspace, heard, model=model, classes=classes)
        speech = speech_nearby(household, transcribe=transcribe)
        if SPEECH not in sought:
            speech["speech_nearby"] = ""
        senses = senses_of(household, speech["transcript"], video=video, endpoint=server) if len(household.rows) else {}
        found = guess(household, senses, labels, seed=seed)
        bouts = found.table.join(speech).assign(
            suggested_context=suggestions(household, labels, endpoint=server, run=run)
        )
        bouts = _with_references(household, bouts)
        counted = bouts[bouts["is_asked"] & (bouts["verdict"] != "absent")]
        name, table = _store(workspace, heard, counted, run, sought)
        facts = {"set": name} | _facts(household, heard, counted, found, sought, seed)
        facts["fingerprints"] = _fingerprints(household, counted, found, labels, server, meanings=meanings, seed=seed)
        facts["fingerprints_by_meaning"], problems = meanings, list(dict.fromkeys(workspace.all_problems()))
    if out is not None:
        write_table(table.round(TIME_DECIMALS), Path(out))
    if report is not None:
        from harken.report.barks import write_barks_report
        from harken.report.bout_cards import Material

        material = Material(
            bouts, household.barks, household.workspace.gathered.recording, found.names, labels.descriptions
        )
        write_barks_report(Path(report), facts, material, problems=problems, collection=options.get("collection"))
    written = [str(Path(path)) for path in (copy_scheme, out, report) if path is not None]
    table.attrs.update((_without_examples(facts) | {"problems": as_records(problems), "written": written}).items())
    return table


def _labels_sought(model: PathName | None, classes: Sequence[str]) -> list[str]:
    check_listening(model, classes)
    return [one.label for one in sought_among(yamnet.load(str(model or "")).class_names, classes)]


def _check_outputs(workspace: Workspace, out: PathName | None, report: PathName | None) -> None:
    check_table_outputs(out, report, inputs_of(workspace, out))
    if out is not None and Path(out).exists() and count_unstored_answers(workspace, Path(out)):
        raise InputError(
            f"{out} holds answers of yours that are not stored yet, and would be written over. "
            f"Run harken label {out} first, or choose another name."
        )


def _run(workspace: Workspace, classes: Sequence[str], scheme: Scheme, server: Endpoint | None, seed: int) -> Run:
    audio, where = sorted(str(canonical_path(root)) for root in workspace.roots), list(map(str, workspace.conditions))
    parameters = {
        "classes": classes,
        "encoder": ENCODER,
        "scheme": scheme.descriptions,
        "categories": scheme.categories,
        "vision_model": server and server.vision_model,
        "where": where,
    }
    return Run("barks", json.dumps([audio, sorted(where)]), {"audio": audio}, parameters, seed, __version__)


def _with_references(household: Household, bouts: pd.DataFrame) -> pd.DataFrame:
    """Each bout's id, its nearest labelled bark with what people said of that, and the digest of its cells."""
    with household.workspace.collection.reading() as db:
        numbers = numbered_places(db, bouts)["event_id"]
    bouts = bouts.assign(event_number=numbers, event_id=list(map(event_id, numbers.tolist())))
    nearest = household.barks.reindex(bouts["nearest"]).set_axis(bouts.index)
    theirs = bouts.reindex(nearest["bout"]).set_axis(bouts.index)
    bouts["clock_time"] = household.workspace.catalogue.clocks.stamps(*bouts[["row", "tick"]].to_numpy(np.int64).T)
    bouts["nearest_file"], bouts["nearest_start_s"] = theirs["file"].fillna(""), nearest["start_s"].round(3)
    for key in KEYS[:2]:
        bouts[f"nearest_{key}"] = theirs[key].mask(theirs[f"{key}_by"].isin(["", BY_MODEL]), "").fillna("")
    return bouts.assign(**{CONFIRMED: "", AS_WRITTEN: feedback.digests(bouts)})


def _store(
    workspace: Workspace, heard: Heard, bouts: pd.DataFrame, run: Run, sought: list[str]
) -> tuple[str, pd.DataFrame]:
    """The table's `verdict` is left empty, for a person to fill in."""
    events, fields = (
        Events.of(heard.scope.catalogue, bouts.drop(columns=[*_FIELDS, "verdict", "clock_time"])),
        bouts[_FIELDS],
    )
    verdicts = np.where(bouts["verdict"] == "unsure", "unsure", None)  # type: ignore[call-overload]
    members = events.table.assign(fields=packed_fields(fields), verdict=verdicts)
    searched = pd.concat([heard.scope.searched_for(label) for label in sought])
    with workspace.collection.writing() as db:
        name = save_set(db, run.verb, members, run=run, searched=searched).name
    table = event_table(replace(events, fields=fields)).assign(verdict="")
    return name, table[[*_FIRST, *table.columns.drop([*_FIRST, AS_WRITTEN]), AS_WRITTEN]]


def _facts(
    household: Household, heard: Heard, bouts: pd.DataFrame, found: Guesses, sought: list[str], seed: int
) -> dict[str, Any]:
    scope, of_dogs = heard.scope, _of_dogs(bouts)
    loud = set(of_dogs["recording_id"].tolist())
    hours = float(scope.spans.durations_s(scope.catalogue).sum() / 3600)
    return {
        "recordings": len(scope.recordings),
        "hours": hours,
        "bouts": {label: int((bouts["label"] == label).sum()) for label in sought},
        "barks": int(of_dogs["barks"].sum()),
        "without_barks": [one.name for one in scope.recordings if one.id not in loud and DOG in sought],
        "dogs": dogs.describe_dogs(household, of_dogs, hours=hours, seed=seed),
        "voices": int(of_dogs.loc[of_dogs["voice"] != "", "voice"].nunique()),
        "routine": {
            "recorded_s": dogs.recorded_by_hour(scope).tolist(),
            "barks": dogs.barks_by_hour(household, of_dogs),
        },
        "learning": {key: [score._asdict() for score in found.curves.get(key, [])] for key in KEYS},
        "senses": found.senses,
        "notes": [*heard.notes, *household.notes, *found.notes, *(dogs.clock_notes(scope) if len(of_dogs) else [])],
    }


def _of_dogs(bouts: pd.DataFrame) -> pd.DataFrame:
    return bouts[(bouts["label"] == DOG) & (bouts["verdict"] != "unsure")]


def _fingerprints(
    household: Household,
    bouts: pd.DataFrame,
    found: Guesses,
    scheme: Scheme,
    server: Endpoint | None,
    *,
    meanings: bool,
    seed: int,
) -> list[dict[str, Any]]:
    """Without `meanings`, which take a text model, each context is like itself only."""
    if (told := dogs.with_contexts(_of_dogs(bouts))).empty:
        return []
    contexts, vectors = found.names["context"], np.full((len(found.names["context"]), 1), np.nan, np.float32)
    if meanings:
        texts = [scheme.descriptions["context"].get(name, name) for name in contexts]
        vectors = text_vectors(household.workspace, texts, endpoint=server)
    return dogs.fingerprints(told, contexts, vectors, seed=seed)


def _without_examples(facts: dict[str, Any]) -> dict[str, Any]:
    """They are row numbers that mean something only to the page."""
    for dog in facts["dogs"]:
        (dog["repertoire"] or {}).pop("examples", None)
    return facts
