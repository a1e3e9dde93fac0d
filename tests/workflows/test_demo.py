import json

import pandas as pd
import pytest
from workflows.scenes import errors

import harken
from harken.cli.main import run
from harken.core.errors import InputError


def test_the_demo_finds_most_calls_says_that_they_are_generated_and_runs_again(tmp_path, capsys):
    demo = harken.demo(tmp_path, workers=1)

    truth = pd.read_csv(tmp_path / "truth.csv").query("label == 'warbler'")
    missed, extra = errors(demo.hits, truth, min_iou=0.3)
    mean = demo.scores.as_json()["mean"]
    assert (mean["missed"], mean["false"]) == (missed, extra)
    assert mean["f1"] > 0.75
    assert "This audio is generated" in demo.report.read_text("utf-8")

    assert run(["demo", str(tmp_path), "--workers", "1", "--json"]) == 0
    again = json.loads(capsys.readouterr().out)
    assert again["generated"]
    assert [hit["event_id"] for hit in again["hits"]] == list(demo.hits["event_id"])


def test_the_demo_leaves_a_folder_of_other_files_alone(tmp_path):
    (tmp_path / "hits.csv").write_text("Mine")

    with pytest.raises(InputError, match="not empty"):
        harken.demo(tmp_path)

    assert [path.read_text() for path in tmp_path.iterdir()] == ["Mine"]
