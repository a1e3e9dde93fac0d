import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from report.pages import Page
from sklearn.metrics import adjusted_mutual_info_score
from workflows.scenes import record, sweep

import harken
from harken.cli.main import run

pytestmark = pytest.mark.usefixtures("scratch")
SHAPES = {"up": (2_000, 4_000), "down": (4_000, 2_000), "flat": (1_200, 1_200)}
ANN, BO = "<i>Ann</i>", "Bø"


def sing(name, bird, labels):
    rng = np.random.default_rng(list(name.encode()))
    sounds = [
        (0.1 + 0.3 * at, sweep(*np.multiply(SHAPES[label], rng.lognormal(0, 0.01)), rng.uniform(0.09, 0.11)))
        for at, label in enumerate(labels)
    ]
    return record(name, sounds, 0.3 * len(labels) + 0.1).assign(label=labels, bird=bird)


@pytest.fixture
def calls():
    anns = [sing(f"a{n}.wav", ANN, ["up", "down", "up", "flat", "up", "down"] * 2) for n in range(5)]
    return pd.concat([*anns, sing("b.wav", BO, ["down", "up", "down"] * 10)], ignore_index=True)


def sort(events, **options):
    return harken.repertoire("audio", events=events, **{"by": "bird", "workers": 1, "resamples": 4} | options)


def points(vectors, **fields):
    """Events with no audio, whose vectors are columns."""
    table = pd.DataFrame(vectors).add_prefix("v")
    return table.assign(file=table.index % 7, start_s=table.index, end_s=table.index + 0.5, **fields)


def test_each_bird_gets_its_own_types_numbered_from_the_commonest(calls):
    found = sort(calls)

    assert found.groupby(["type", "label"]).size().to_dict() == {
        (f"{ANN}_1", "up"): 30,
        (f"{ANN}_2", "down"): 20,
        (f"{ANN}_3", "flat"): 10,
        (f"{BO}_1", "down"): 20,
        (f"{BO}_2", "up"): 10,
    }
    ann = found.attrs["repertoires"][0]
    assert (ann["individual"], ann["recordings"], ann["n_types"], ann["interval"][1], ann["ami"]) == (ANN, 5, 3, 3, 1)
    assert ann["types"][0]["stability"] > 0.9
    assert found.set_index("event_id").loc[ann["types"][2]["exemplars"], "label"].tolist() == ["flat"] * 5
    assert found.groupby("type")[["map_x", "map_y"]].std().max(axis=None) < 0.15
    assert found.attrs["notes"][0].startswith(f"bird '{BO}': With fewer than 5 recordings, stretches")


def test_neither_labels_nor_the_number_of_workers_change_the_result(calls):
    columns = ["event_id", "type", "map_x", "map_y"]
    first = sort(calls, encoder="mfcc80", by=None, where=f"bird={BO}")
    second = sort(calls[calls["bird"] == BO].assign(label=""), encoder="mfcc80", by=None, workers=2, collection="new")

    pd.testing.assert_frame_equal(first[columns], second[columns])
    assert second.attrs["repertoires"][0]["ami"] is None


def test_the_types_are_stored_as_a_set_that_a_new_run_replaces(calls):
    sort(calls, resamples=0)
    again = sort(calls, resamples=0, types=1)

    stored = harken.export(set=again.attrs["set"])
    assert stored["type"].value_counts().to_dict() == {f"{ANN}_1": 60, f"{BO}_1": 30}
    assert again.attrs["repertoires"][0]["interval"] is None


@pytest.mark.parametrize(
    ("options", "counts"),
    [({"types": 4}, [4, 4]), ({"method": "kmeans"}, [3, 2]), ({"method": "kmeans", "types": 5}, [5, 5])],
)
def test_the_number_can_be_given_or_chosen_by_silhouette(calls, options, counts):
    assert sort(calls, resamples=1, **options).groupby("bird")["type"].nunique().tolist() == counts


def test_the_command_writes_a_table_and_a_page_on_which_every_type_plays(calls, capsys):
    calls.to_csv("calls.csv", index=False)
    command = ["repertoire", "audio", "--events", "calls.csv", "--by", "Bird", "--resamples", "2", "--workers", "1"]

    assert run([*command, "--out", "types.csv", "--report", "types.html", "--json"]) == 0

    printed, page = json.loads(capsys.readouterr().out), Page(Path("types.html"))
    assert (printed["events"], [one["n_types"] for one in printed["repertoires"]]) == (90, [3, 2])
    assert pd.read_csv("types.csv")["type"].nunique() == 5
    assert sum("data-sound" in attributes for _, attributes in page.tags) == page.count("circle") == 25
    assert f"{ANN}_3 10 5" in page.text
    assert run(command) == 0
    assert f"{BO}: 2 types in 30 calls" in capsys.readouterr().out


def test_a_lone_call_is_a_type_and_calls_of_nobody_get_none(calls):
    calls.loc[0, "bird"], calls.loc[1:2, "bird"] = "Cy", ""

    found = sort(calls, resamples=1)

    assert found.sort_values(["file", "start_s"])["type"].head(3).tolist() == ["Cy_1", "", ""]
    assert "2 events with no bird got no type." in found.attrs["notes"]


def test_a_graded_continuum_is_one_type_and_needs_no_audio():
    vectors = np.linspace(0, 1, 200)[:, None] + np.random.default_rng(0).normal(0, 0.02, (200, 4))

    found = harken.repertoire(events=points(vectors), encoder="columns:v*", resamples=2, report="page.html")

    assert set(found["type"]) == {"1"}
    assert "No gap divides the calls" in Page(Path("page.html")).text


def test_a_type_from_one_recording_is_pointed_out():
    vectors = np.random.default_rng(0).normal(size=(140, 4)) + 30 * (np.arange(140) % 7 == 3)[:, None]

    (note,) = harken.repertoire(events=points(vectors), encoder="columns:v*", resamples=0, types=2).attrs["notes"]

    assert note.endswith("a trait of that recording: type '2'.")


def test_a_page_of_many_birds_holds_a_bounded_number_of_maps():
    table = points(np.random.default_rng(0).normal(size=(90, 2)), bird=[f"b{n % 30}" for n in range(90)])

    harken.repertoire(events=table, by="bird", encoder="columns:v*", resamples=0, report="page.html")

    page = Page(Path("page.html"))
    assert sum(attributes.get("class") == "map" for _, attributes in page.tags) == 24
    assert "The 24 with the most calls have a map" in page.text


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"by": "dog"}, "dog"),
        ({"types": 0}, "from 1 to 500"),
        ({"method": "umap"}, "no method 'umap'"),
        ({"resamples": 5_000}, "from 0 to 1,000"),
        ({"where": "label=none"}, "no events"),
        ({"report": "page.txt"}, "web page"),
    ],
)
def test_what_cannot_be_done_is_refused_with_its_cause(calls, options, message):
    with pytest.raises(harken.InputError, match=message):
        sort(calls, **options)


def test_the_syllables_of_real_finches_are_found(data):
    folder = data / "finches"

    found = harken.repertoire(folder / "audio", events=folder / "events.csv", by="bird", resamples=0)

    for bird, n_types in {"gy6or6": 11, "bl26lb16": 8}.items():
        own = found[found["bird"] == bird]
        assert adjusted_mutual_info_score(own["label"], own["type"]) >= 0.9
        assert abs(own["type"].nunique() - n_types) <= 2
