"""Tuning, on recordings in which clicks must be told from a steady hiss of the same spectrum."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from workflows.scenes import RATE_HZ, errors, events, find, hiss, mix, save

import harken
from harken import InputError
from harken.workflows import tune as workflow

pytestmark = pytest.mark.usefixtures("scratch")


def patter(duration_s, seed):
    clicks = np.random.default_rng(seed).random(round(duration_s * RATE_HZ)) < 25 / RATE_HZ
    envelope = np.convolve(clicks, np.exp(-np.arange(400) / 80))[: len(clicks)]
    return hiss(duration_s, seed) * envelope / envelope.std()


@pytest.fixture
def tags(scratch):
    tables = []
    for number in range(3):
        sounds = [(1.3 + 6.1 * at, (hiss if at % 2 else patter)(3.5 + at / 7, 10 * number + at)) for at in range(6)]
        save(f"{number}.wav", mix(sounds, 38, seed=number))
        tables.append(events(f"{number}.wav", sounds).assign(label=["patter", "hiss"] * 3, venue="ab"[number % 2]))
    return pd.concat(tables, ignore_index=True)


def tune(tags, **options):
    defaults = {"label": "patter", "trials": 4, "workers": 1, "collection": "collection"}
    return harken.tune("audio", events=tags, **defaults | options)


def test_flutter_succeeds_where_spectra_fail_and_find_takes_the_settings(tags, capfd):
    tuned = tune(tags, out="s.json", report="r.html")

    result = tuned.as_json()
    assert result["tags"] == "complete"
    assert result["event_f1"] == 1
    assert result["frame_accuracy"] > 0.97 > 0.8 > result["scores"]["arlo"]["frame_accuracy"]
    assert result["larger_class_share"] == pytest.approx(1 - (3 * 3.5 + 6 / 7) / 38, abs=1e-3)
    assert "Leave-one-frame-out" in "\n".join(tuned.lines())
    assert "Leave-one-frame-out" in Path("r.html").read_text(encoding="utf-8")
    assert json.loads(Path("s.json").read_text(encoding="utf-8"))["method"] == "ibl"
    assert errors(find(tags.head(12), label="patter", settings="s.json"), tags[tags["label"] == "patter"]) == (0, 0)
    assert capfd.readouterr() == ("", "")


def test_a_fold_is_scored_as_find_searches_it_with_settings_that_never_saw_it(tags, monkeypatch):
    chosen, run_study = [], workflow.run_study
    monkeypatch.setattr(workflow, "run_study", lambda study: chosen.append(run_study(study)) or chosen[-1])
    is_left_out = tags["file"] == "0.wav"
    swapped = tags.assign(
        label=tags["label"].mask(is_left_out, tags["label"].map({"patter": "hiss", "hiss": "patter"}))
    )

    fold = tune(tags).as_json()["scores"]["tuned"]["folds"][0]
    spoiled = tune(swapped, collection="other").as_json()["scores"]["tuned"]["folds"][0]

    assert chosen[0] == chosen[4]
    assert spoiled["event_f1"] == 0
    examples = tags[~is_left_out].assign(file="audio/" + tags["file"])
    hits = harken.find("audio/0.wav", examples=examples, label="patter", settings=chosen[0].method.as_json())
    times_s = np.arange(0, 38, 1e-3)[:, None]
    claimed, true = (
        ((table["start_s"].to_numpy() <= times_s) & (times_s < table["end_s"].to_numpy())).any(axis=1)
        for table in (hits, tags[is_left_out & (tags["label"] == "patter")])
    )
    assert fold["frame_accuracy"] == pytest.approx(np.mean(claimed == true), abs=2e-4)


def test_sparse_tags_are_scored_alone_and_the_workers_change_nothing(tags):
    excerpts = tags.assign(start_s=tags["start_s"] + 0.5, end_s=tags["start_s"] + 2.5).drop(index=[0, 7, 14, 15])

    one, three = (tune(excerpts, workers=count, collection=str(count)).as_json() for count in (1, 3))

    assert one == three
    assert (one["tags"], one["larger_class_share"], one["found"], one["false"]) == ("sparse", 0.5, 7, 0)


def test_the_default_method_is_tuned_too(tags):
    tuned = tune(tags, method="likeness", trials=2)

    assert set(tuned.settings) == {"method", "threshold", "gap_s", "shortest_s", "low_hz", "high_hz", "negatives"}
    assert tuned.as_json()["event_f1"] >= 0.8
    assert errors(find(tags.head(12), label="patter", settings=tuned.settings), tags[tags["label"] == "patter"])[0] == 0


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        ("file == '0.wav'", {}, "only one recording"),
        ("label == 'patter'", {}, "one class only"),
        ("start_s < 10", {}, "Too few tags: 3 of 'patter'"),
        ("start_s > 0", {"group": "venue"}, "only 2 venues"),
        ("start_s > 0", {"group": "label"}, "more than one label"),
        ("start_s > 0", {"label": None}, "Say with --label"),
        ("start_s > 0", {"label": "pater"}, "No tag is labelled 'pater'"),
        ("start_s > 0", {"out": "s.csv"}, "saved as JSON"),
    ],
)
def test_tags_that_will_not_do_are_refused(tags, rows, options, message):
    with pytest.raises(InputError, match=message):
        tune(tags.query(rows), **options)
