import json
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from workflows.scenes import errors, events, hiss, mix, overlaps, record, save, spaced, sweep

import harken
from harken.calls.recurring import recurring_groups
from harken.cli.main import run

pytestmark = pytest.mark.usefixtures("scratch")

KINDS = {
    "rise": lambda rng: sweep(2_000 * rng.normal(1, 0.01), 4_000, rng.normal(0.2, 0.005)),
    "fall": lambda rng: sweep(4_000 * rng.normal(1, 0.01), 2_000, rng.normal(0.2, 0.005)),
    "hiss": lambda rng: 2 * hiss(rng.normal(0.12, 0.003), rng.integers(1_000)),
}


@pytest.fixture
def truth(scratch):
    """Thirty calls of each kind, and two sounds that come once."""
    rng, tables = np.random.default_rng(0), []
    for file in ("a.wav", "b.wav"):
        kinds = [*rng.permutation(list(KINDS) * 15), "once"]
        once = sweep(600, 700, 0.5) if file == "a.wav" else sweep(7_000, 6_800, 0.06)
        sounds = [(0.5 + 0.6 * at, KINDS[kind](rng) if kind in KINDS else once) for at, kind in enumerate(kinds)]
        save(file, mix(sounds, 29, seed=len(tables)))
        tables.append(events(file, sounds).assign(label=kinds))
    return pd.concat(tables, ignore_index=True)


def groups_by_kind(calls, truth):
    assert errors(calls, truth) == (0, 0)
    return calls["label"].groupby(truth["label"].to_numpy()[overlaps(calls, truth).argmax(axis=1)]).agg(list)


def test_kinds_become_groups_that_can_be_named_and_searched_for(truth):
    calls = harken.discover("audio", workers=1, exemplars="groups.csv", report="page.html")

    found = groups_by_kind(calls, truth).map(set)
    assert found["once"] == {"ungrouped"}
    assert sorted(label for kind in KINDS for label in found[kind]) == ["group-01", "group-02", "group-03"]
    assert harken.summarize(set="discover", by="label").table["events"].tolist() == [30, 30, 30, 2]
    assert Path("page.html").read_text(encoding="utf-8").count('data-sound="') == 3 * 5 + 2

    table = Path("groups.csv")
    table.write_text(table.read_text(encoding="utf-8").replace(*found["rise"], "wren"), encoding="utf-8")
    hits = harken.find("audio", examples=table, label="wren", workers=1)

    assert errors(hits, truth[truth["label"] == "rise"]) == (0, 0)


def test_calls_outside_the_sample_join_its_groups(truth, monkeypatch):
    monkeypatch.setattr(import_module("harken.workflows.discover"), "MOST_SAMPLED", 60)
    monkeypatch.setattr(import_module("harken.workflows.discover"), "_ASSIGNED_AT_ONCE", 20)

    calls = harken.discover("audio", workers=1)

    found = groups_by_kind(calls, truth)
    assert found["once"] == ["ungrouped"] * 2
    assert all(found[kind].count("ungrouped") <= 2 for kind in KINDS)
    assert sorted(label for kind in KINDS for label in {*found[kind]} - {"ungrouped"}) == [f"group-0{n}" for n in "123"]
    assert "sample of 60 of the 92 calls" in calls.attrs["notes"][-1]


def test_a_knot_is_found_among_sounds_that_are_like_nothing():
    rng = np.random.default_rng(0)
    vectors = rng.standard_normal((400, 30), np.float32)
    vectors[:10] = vectors[0] + 0.1 * vectors[10:20]

    labels = recurring_groups(vectors, 1.5 * vectors[:, :3].astype(float), rng=rng)

    assert labels[:10].tolist() == [0] * 10
    assert (labels[10:] >= 0).mean() < 0.03


@pytest.mark.parametrize(("count", "n_groups"), [(0, 0), (1, 0), (10, 1)])
def test_the_command_takes_few_calls_or_one_kind(count, n_groups, capsys):
    record("a.wav", spaced(sweep(), count=count))
    outputs = ["--out", "calls.csv", "--exemplars", "groups.csv", "--report", "page.html"]

    assert run(["discover", "audio", "--workers", "1", "--json", *outputs]) == 0

    facts = json.loads(capsys.readouterr().out)
    assert (facts["events"], len(facts["groups"]), len(pd.read_csv("groups.csv"))) == (count, n_groups, 5 * n_groups)
