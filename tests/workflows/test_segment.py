import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from workflows.scenes import errors, events, mix, record, save, spaced, sweep

import harken
from harken.cli.main import run
from harken.core.errors import UnreadableAudioError
from harken.workflows import cutting

pytestmark = pytest.mark.usefixtures("scratch")


def segment(audio="audio", **options):
    return harken.segment(audio, **{"workers": 1} | options)


def test_calls_are_counted_and_a_quiet_recording_counts_as_searched():
    truth = record("a.wav", spaced(sweep()))
    record("quiet.wav", [], 10)
    Path("audio/broken.wav").write_text("no audio")

    segment()
    calls = segment(counts="counts.csv", out="calls.csv")

    assert errors(pd.read_csv("calls.csv"), truth, min_iou=0.9) == (0, 0)
    assert pd.read_csv("counts.csv").to_numpy().tolist() == [["a.wav", 10, 20, 1800], ["quiet.wav", 0, 10, 0]]
    assert (calls.attrs["set"], calls.attrs["calls_per_hour"]) == ("segment", pytest.approx(1200))
    assert [problem["file"] for problem in calls.attrs["problems"]] == ["broken.wav"]
    assert harken.summarize(by="file").table["events"].tolist() == [10, 0]


def test_pieces_leave_no_seams_on_any_number_of_workers(monkeypatch):
    monkeypatch.setattr(cutting, "PIECE_SAMPLES", 80_000)  # Borders every 5 s, which overlap by 0.16 s.
    starts_s = [5 * border + shift_s for border, shift_s in enumerate([1, -0.6, -0.499, -0.4, -0.25, -0.05, 0, 0.01])]
    truth = record("long.wav", [(start_s, sweep(duration_s=0.5)) for start_s in starts_s], 40)

    one, three = (segment(workers=workers, collection=f"with-{workers}") for workers in (1, 3))

    assert errors(one, truth, min_iou=0.9) == (0, 0)
    pd.testing.assert_frame_equal(one, three)


def test_what_cannot_be_decoded_is_not_counted_as_quiet(monkeypatch):
    record("a.wav", spaced(sweep(), step_s=2))
    cut_piece = cutting._cut_piece

    def failing(piece, style):
        if piece.own[0] == 80_000:
            raise UnreadableAudioError("The file is damaged.")
        return cut_piece(piece, style)

    monkeypatch.setattr(cutting, "PIECE_SAMPLES", 80_000)
    monkeypatch.setattr(cutting, "_cut_piece", failing)
    calls = segment()

    assert calls.attrs["counts"] == [{"file": "a.wav", "calls": 7, "recorded_s": 15, "calls_per_hour": 1680}]
    assert "damaged" in calls.attrs["problems"][0]["reason"]
    assert harken.summarize().table["recorded_h"].sum() == pytest.approx(15 / 3600)
    monkeypatch.setattr(cutting, "_cut_piece", cut_piece)
    assert len(segment()) == 10


def test_a_rejected_call_stays_out_and_a_filter_applies():
    record("a.wav", [*spaced(sweep(), count=5), (15, sweep(duration_s=0.6))])
    harken.label(segment().iloc[:1].assign(verdict="absent"), author="me")

    assert len(segment()) == 5
    assert len(segment(where="duration_s=0.5..1")) == 1


def test_labelled_calls_can_be_scored_against_a_table():
    truth = record("a.wav", spaced(sweep()), label="wren")

    segment(label="wren", out="calls.csv")
    truth.to_csv("truth.csv", index=False)

    assert harken.score("calls.csv", truth="truth.csv").table["f1"].iloc[0] == 1


def test_examples_teach_the_band_and_that_two_notes_are_one_call():
    phrase = np.concatenate([sweep(2_000, 2_500, 0.1), np.zeros(800), sweep(2_500, 2_000, 0.1)])
    others = [(start_s + 0.8, sweep(6_000, 7_000, 0.1)) for start_s, _ in spaced(phrase)]
    record("a.wav", spaced(phrase) + others)
    truth = events("a.wav", spaced(phrase))

    assert len(segment()) == 30
    assert errors(segment(examples=truth.iloc[:3]), truth, min_iou=0.9) == (0, 0)


def test_a_recording_too_slow_for_the_examples_is_not_searched():
    truth = record("a.wav", spaced(sweep(6_000, 7_000)))
    record("slow.wav", [], rate_hz=4_000)

    calls = segment(examples=truth.iloc[:3])

    assert (len(calls), calls.attrs["recordings"]) == (10, 1)
    assert "nothing above 2000 Hz" in calls.attrs["problems"][0]["reason"]


def test_bouts_get_a_count_and_their_calls_keep_their_fields():
    sounds = [(start_s, sweep(duration_s=0.15)) for start_s in (1, 1.3, 1.6, 5, 5.3, 9)]
    save("a.wav", np.column_stack([mix([], 12, seed=1), mix(sounds, 12)]))
    rows = [("a.wav", 0.9, 2, "dog", "Rex"), ("a.wav", 3, 4, "dog", "Bo"), ("a.wav", 5, 5.45, "dog", "Bo")]
    bouts = pd.DataFrame(
        [*rows, ("a.wav", 1.5, 2.5, "dog", "Rex")], columns=["file", "start_s", "end_s", "label", "who"]
    )

    calls = segment(events=bouts, report="page.html")

    counts = calls.attrs["counts"]
    assert [bout["calls"] for bout in counts] == [3, 0, 2, 1]
    assert errors(calls, events("a.wav", sounds[:5]), min_iou=0.8) == (0, 0)
    assert calls["bout"].tolist() == [counts[0]["event_id"]] * 3 + [counts[2]["event_id"]] * 2
    assert calls["channel"].tolist() == [1] * 5
    assert harken.summarize(set=calls.attrs["set"], by="who").table["events"].tolist() == [2, 3]
    assert "5 calls in 4 bouts" in Path("page.html").read_text(encoding="utf-8")


def test_no_output_replaces_an_input_or_another_output():
    record("a.wav", spaced(sweep())).to_csv("marked.csv", index=False)

    with pytest.raises(harken.InputError, match="one of the inputs"):
        segment(examples="marked.csv", counts="marked.csv")
    with pytest.raises(harken.InputError, match="two tables"):
        segment(out="both.csv", counts="both.csv")


@pytest.mark.parametrize("count", [0, 1, 10])
def test_the_command_prints_json_and_writes_a_page(count, capsys):
    record("a&b.wav", spaced(sweep(), count=count))

    assert run(["segment", "audio", "--workers", "1", "--json", "--report", "page.html"]) == 0

    facts, page = json.loads(capsys.readouterr().out), Path("page.html").read_text(encoding="utf-8")
    assert (facts["events"], facts["counts"][0]["calls"], facts["calls_per_hour"]) == (count, count, 180 * count)
    assert ("data-sound" in page.split("<script>")[0]) == bool(count)
    assert "a&amp;b.wav" in page


@pytest.mark.parametrize(("name", "least_f1"), [("finches", 0.95), ("mice", 0.85)])
def test_real_calls_are_cut_as_their_authors_cut_them(data, name, least_f1):
    calls, truth = segment(data / name / "audio"), pd.read_csv(data / name / "events.csv")

    missed, extra = np.sum([errors(calls[calls["file"] == file], own) for file, own in truth.groupby("file")], axis=0)

    assert 1 - (missed + extra) / (len(calls) + len(truth)) >= least_f1


def test_no_bouts_or_a_point_give_no_calls():
    record("a.wav", spaced(sweep()))
    point = pd.DataFrame({"file": ["a.wav"], "start_s": 1.1, "end_s": 1.1, "label": "dog"})

    assert [bout["calls"] for bout in segment(events=point).attrs["counts"]] == [0]
    assert segment(events=point, where="label=cat", report="page.html", out="calls.csv").attrs["counts"] == []
