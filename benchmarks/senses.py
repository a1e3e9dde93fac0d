"""The context model on generated bouts with known answers, and Whisper on speech and on other sounds."""

import os
import time
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd

from benchmarks.households import household, part
from benchmarks.tables import print_table
from harken.calls.contexts import fit_contexts, what_each_adds
from harken.workflows.hearing import PLACE
from harken.workflows.senses import check_senses, transcribe
from harken.workflows.workspace import open_workspace

N_ROUNDS, N_NEW_GROUPS, FIRST_SEED = 100, 100, 1000
THREE = {"sound": 2, "words": 2, "picture": 2, "missing": 0.4}
DEVELOPMENT_FILE = "reader-1688.mp3"


def run(data: Path, work: Path) -> None:
    cases: dict[str, tuple[int, dict[str, Any]]] = {
        "No sense knows, 10 videos": (10, {}),
        "No sense knows, 40 videos": (40, {}),
        "Sound knows, 15 videos": (15, {"sound": 2}),
        "Sound knows, 40 videos": (40, {"sound": 2}),
        "The same, without the useless senses": (40, {"sound": 2, "names": ["sound"]}),
        "Three senses know, two often missing": (40, THREE),
    }
    rows = [{"Case": title, **_scores(count, **options)} for title, (count, options) in cases.items()]
    print_table("Context model", f"Means of {N_ROUNDS} generated households, on new videos. Chance is 0.33.", rows)
    print_table("Refitting", "CPU seconds, with four senses.", [_times(count) for count in (100, 1000)])
    print_table("Transcripts", "Two clips of each kind from each file.", [_transcripts(data, work)])


def _scores(n_groups: int, names: list[str] | None = None, **options: Any) -> dict[str, str]:
    rounds = []
    for seed in range(FIRST_SEED, FIRST_SEED + N_ROUNDS):
        senses, classes, groups = household(seed, n_groups + N_NEW_GROUPS, **options)
        known = groups < n_groups
        model = fit_contexts(part(senses, known, names), classes[known], groups[known], seed=0)
        guesses, confidences, can_tell = model.judge(part(senses, ~known))
        is_right = guesses == classes[~known]
        rounds.append([can_tell.any(), is_right.mean(), *np.mean(can_tell * [can_tell, is_right, confidences], axis=1)])
    ever, right, told, right_told, confidence = np.mean(rounds, axis=0)
    values = {"Tells anything": ever, "Best guess right": right, "Bouts told": told}
    values |= {"Right when told": right_told / told, "Confidence when told": confidence / told} if told else {}
    return {name: f"{value:.2f}" for name, value in values.items()}


def _times(n_bouts: int) -> dict[str, object]:
    senses, classes, groups = household(FIRST_SEED, n_bouts // 4, per_group=4, **THREE)
    start = time.process_time()
    fit_contexts(senses, classes, groups, seed=0).judge(senses)
    middle = time.process_time()
    what_each_adds(senses, classes, groups, seed=0)
    return {"Bouts": n_bouts, "Fit and judge": f"{middle - start:.2f}", "Table": f"{time.process_time() - middle:.2f}"}


def _transcripts(data: Path, work: Path, model: str = "openai/whisper-base") -> dict[str, object]:
    events = pd.read_csv(data / "readings" / "events.csv").query("file != @DEVELOPMENT_FILE")
    events = events.assign(kind=events["label"].where(events["label"].isin(["speech", "dog"]), "other"))
    events = events.groupby(["file", "kind"]).head(2)
    with (
        patch.dict(os.environ, HARKEN_SPEECH_MODEL=model),
        open_workspace(data / "readings" / "audio", purpose="listen", collection=work / "senses") as workspace,
    ):
        check_senses(transcribe=True)
        held = {Path(name).name: (number, at.rate_hz) for number, (name, at) in workspace.gathered.held.items()}
        places = np.zeros(len(events), PLACE)
        places["recording_id"], rates_hz = np.array([held[name] for name in events["file"]]).T
        places["start_sample"], places["stop_sample"] = events["start_s"] * rates_hz, events["end_s"] * rates_hz
        start = time.process_time()
        has_text = pd.Series(map(bool, transcribe(workspace, places)), events["kind"]).groupby(level=0)
        cost_s = (time.process_time() - start) / len(events)
    counts = {f"Text for {kind}": f"{own.sum()} of {len(own)}" for kind, own in has_text}
    return {"Model": model, **counts, "CPU seconds a clip": f"{cost_s:.1f}"}
