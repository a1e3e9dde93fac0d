import json

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from harken.core.errors import InputError
from harken.formats.export import write_events
from harken.workflows.score import score


def table(*rows, **columns):
    """Rows of (file, start_s), each a wren that lasts a second."""
    events = pd.DataFrame(rows, columns=["file", "start_s"])
    return events.assign(end_s=events["start_s"] + 1, label="wren").assign(**columns)


TRUTH = table(("a.wav", 0), ("a.wav", 10), ("b.wav", 0), ("b.wav", 20))
# Right, the same event again, right at IoU 1/3, in a file without wrens, right.
HITS = table(("a.wav", 0), ("a.wav", 0.1), ("a.wav", 10.5), ("c.wav", 0), ("b.wav", 0), score=[0.9, 0.8, 0.7, 0.5, 0.2])


def first(*arguments, **options):
    return score(*arguments, **options).as_json()["labels"][0]


def test_a_case_worked_by_arithmetic():
    assert first(HITS[::-1], truth=TRUTH) == pytest.approx(
        {"label": "wren", "truth": 4, "hits": 5, "found": 2, "false": 2, "missed": 2}
        | {"precision": 1 / 2, "recall": 1 / 2, "f1": 1 / 2, "best_f1": 6 / 9, "best_threshold": 0.2}
        | {"ap": (1 + 2 / 3 + 3 / 5) / 4, "tight_ap": (1 + 2 / 5) / 4, "recording_ap": (1 + 2 / 3) / 2}
    )


def test_measures_agree_with_scikit_learn():
    rng = np.random.default_rng(0)
    right, files = rng.random(400) < 0.2, rng.integers(80, size=400).astype(str)
    hits = table(*zip(files, np.arange(400) * 2, strict=True), score=rng.random(400) * 0.7 + 0.3 * right)
    by_file = hits.assign(right=right).groupby("file")[["right", "score"]].max()
    precision, recall, thresholds = metrics.precision_recall_curve(right, hits["score"].round(2))

    measures = first(hits, truth=hits[right])
    curve = score(hits.round({"score": 2}), truth=hits[right]).curves[::-1]

    assert measures["ap"] == pytest.approx(metrics.average_precision_score(right, hits["score"]))
    assert measures["f1"] == pytest.approx(metrics.f1_score(right, hits["score"] >= 0.5))
    assert measures["recording_ap"] == pytest.approx(metrics.average_precision_score(by_file.right, by_file.score))
    np.testing.assert_allclose(curve[["score", "precision", "recall"]].T, [thresholds, precision[:-1], recall[:-1]])


@pytest.mark.parametrize("label", ["wren", "", "example"])
def test_examples_leave_both_sides_even_if_drawn_differently(label):
    measures = first(HITS, truth=TRUTH, examples=table(("a.wav", 0.2), label=label))

    assert (measures["truth"], measures["hits"], measures["recording_ap"]) == (3, 3, 0.5)


def test_rejected_rows_never_count_and_unsure_truth_is_neither_hit_nor_miss():
    hits = HITS.assign(verdict=["", "no", "", "", ""])
    truth = TRUTH.assign(verdict=["yes", "unsure", "no", "unsure"])

    measures = first(hits, truth=truth, threshold=0)

    assert [measures[name] for name in ("truth", "hits", "found", "false", "missed")] == [1, 3, 1, 2, 0]


def test_only_the_labels_of_the_hits_are_scored_unless_asked():
    truth = pd.concat([TRUTH, table(("a.wav", 0), label="owl")])

    assert score(HITS, truth=truth).table["label"].tolist() == ["wren", "mean"]
    assert score(HITS, truth=truth, label=["wren", "owl"]).table["f1"].tolist() == [0.5, 0, 0.25]
    assert score(HITS.head(0), truth=truth).table["ap"].tolist() == [0, 0, 0]


def test_a_label_without_truth_is_listed_but_not_averaged():
    hits = pd.concat([HITS, table(("a.wav", 0), label="owl", score=1)])

    result = json.loads(json.dumps(score(hits, truth=TRUTH).as_json(), allow_nan=False))

    assert [result["labels"][0][name] for name in ("label", "false", "ap")] == ["owl", 1, None]
    assert (result["mean"]["f1"], result["mean"]["false"]) == (0.5, 3)


@pytest.mark.parametrize(
    ("hits", "truth"),
    [
        (HITS.assign(file="site/" + HITS["file"]), TRUTH),
        (HITS, TRUTH.assign(file="E:\\cards\\" + TRUTH["file"])),
        (HITS.drop(columns="label"), TRUTH),
        (HITS, TRUTH.drop(columns="label")),
    ],
)
def test_longer_paths_and_missing_labels_change_nothing(hits, truth):
    assert first(hits, truth=truth) == first(HITS, truth=TRUTH)


def test_raven_and_audacity_output_can_be_scored(tmp_path):
    for name in ("hits.txt", "hits.labels.txt"):
        write_events(HITS, tmp_path / name, durations_s=dict.fromkeys(HITS["file"], 60))

    unranked = first(tmp_path / "hits.labels", truth=TRUTH)

    assert first(tmp_path / "hits.txt", truth=TRUTH) == first(HITS, truth=TRUTH)
    assert (unranked["precision"], unranked["recall"], unranked["ap"]) == (3 / 5, 3 / 4, None)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"truth": TRUTH.assign(file="x.wav")}, "No file is shared.*'x.wav' and 'a.wav'"),
        ({"examples": TRUTH.assign(file="x.wav")}, "No file is shared between the examples"),
        ({"truth": TRUTH.assign(label="Wren")}, "No label is shared.*'wren'.*'Wren'"),
        ({"hits": HITS.assign(label=""), "truth": TRUTH.assign(label=list("abcd"))}, "--label"),
        ({"label": "owl"}, "no label 'owl'"),
        ({"truth": TRUTH.head(0)}, "no events"),
        ({"hits": HITS.assign(score=[1, None, 1, 1, 1])}, "row 2: this hit has no score"),
        ({"min_iou": 30}, "IoU"),
    ],
)
def test_what_cannot_be_scored_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        score(**{"hits": HITS, "truth": TRUTH} | options)


def test_the_table_is_written_but_never_over_an_input(tmp_path):
    TRUTH.to_csv(tmp_path / "truth.csv")

    with pytest.raises(InputError, match="one of the inputs"):
        score(HITS, truth=tmp_path, out=tmp_path / "truth.csv")
    scores = score(HITS, truth=tmp_path / "truth.csv", out=tmp_path / "scores.csv")

    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "scores.csv"), scores.table)


def test_the_report_shows_the_measures_and_their_threshold(tmp_path):
    score(HITS, truth=TRUTH, threshold=0.654, report=tmp_path / "scores.html")

    page = (tmp_path / "scores.html").read_text(encoding="utf-8")
    assert "0.567" in page
    assert "0.654" in page
