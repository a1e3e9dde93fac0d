"""`find` by instance-based learning, with settings, and by a vote."""

import json
import logging
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from workflows.scenes import errors, events, find, hiss, mix, record, save, spaced, sweep

from harken import InputError
from harken.search.ibl import engine
from harken.workflows import forecast
from harken.workflows.indexing import LevelReader

pytestmark = pytest.mark.usefixtures("scratch")

UP, DOWN = sweep(), sweep(4_000, 2_000)


def ibl(examples, **settings):
    return find(examples, settings={"method": "ibl", **settings})


@pytest.fixture
def truth(scratch):
    return record("a.wav", spaced(UP))


@pytest.mark.parametrize("count", [1, 5])
@pytest.mark.parametrize("bounds", [{}, {"low_hz": 1_900, "high_hz": 4_100}], ids=["free", "bounded"])
def test_examples_of_one_class_find_the_rest_with_their_edges(truth, count, bounds):
    other = record("b.wav", spaced(UP, step_s=1.71))

    hits = find(truth.head(count).assign(**bounds), method="ibl")

    assert errors(hits, truth, other, min_iou=0.7) == (0, 0)
    assert hits.loc[hits["score"] == 1, "start_s"].tolist() == pytest.approx(truth["start_s"][:count], abs=1e-4)


def test_a_call_of_five_milliseconds_at_300_khz():
    calls = spaced(sweep(90_000, 40_000, 0.005, 300_000), 15, step_s=0.127)
    truth = record("bat.wav", calls, 2, rate_hz=300_000)

    assert errors(find(truth.head(4), method="ibl"), truth) == (0, 0)


def test_calls_in_a_quick_series_stay_apart():
    truth = record("a.wav", [(2.0 * bout + 0.45 * at + 1, UP) for bout in range(6) for at in range(3)], 60)

    assert errors(find(truth.head(5), method="ibl"), truth) == (0, 0)


def test_several_classes_are_told_apart():
    truths = [record("up.wav", spaced(UP), label="up"), record("down.wav", spaced(DOWN), label="down")]

    hits = find(pd.concat(one.head(3) for one in truths), method="ibl")

    assert [errors(hits[hits["label"] == one["label"][0]], one) for one in truths] == [(0, 0), (0, 0)]


def test_a_pitch_trace_alone_tells_a_rise_from_a_fall():
    up, down = record("up.wav", spaced(UP), label="up"), record("down.wav", spaced(DOWN), label="down")
    weights = {"spectrum_weight": 0, "shape_weight": 0, "volume_weight": 0, "level_weight": 1}

    def wrong(pitch_weight):
        settings = {"method": "ibl", "pitch_weight": pitch_weight, **weights}
        return sum(errors(find(pd.concat([up.head(4), down.head(4)]), label="up", settings=settings), up))

    assert wrong(1) == 0 < wrong(0)


def test_a_loud_sound_outside_a_tags_bounds_does_not_hide_the_call(truth):
    save("b.wav", mix([*spaced(UP), *spaced(3 * sweep(300, 310, 0.6))], seed=3))

    hits = ibl(truth.head(5).assign(low_hz=1_900, high_hz=4_100), low_hz=200, high_hz=7_000, damping=0.01)

    assert errors(hits, truth, events("b.wav", spaced(UP))) == (0, 0)


def test_other_rates_and_channels_are_searched_and_too_low_a_rate_is_named(truth):
    fast = record("fast.wav", spaced(sweep(rate_hz=44_100)), rate_hz=44_100)
    record("slow.wav", [], rate_hz=4_000)
    save("stereo.wav", np.column_stack([np.zeros(320_000), mix(spaced(UP), seed=5)]))

    hits = find(truth.head(5), method="ibl")

    assert errors(hits, truth, fast, events("stereo.wav", spaced(UP))) == (0, 0)
    assert set(hits.loc[hits["file"] == "stereo.wav", "channel"]) == {1}
    assert [problem["file"] for problem in hits.attrs["problems"]] == ["slow.wav"]


def test_a_passage_across_stretches_is_one_hit_with_sharp_edges(monkeypatch):
    monkeypatch.setattr(engine, "_STRETCH_S", 8)
    truth = record("a.wav", [(3.3, hiss(5)), (20.1, hiss(4, 1)), (40.2, hiss(4, 2)), (61.7, hiss(19, 3))], 200)

    hits = find(truth.head(3), method="ibl")

    assert hits.sort_values("start_s")[["start_s", "end_s"]].to_numpy() == pytest.approx(
        truth[["start_s", "end_s"]].to_numpy(), abs=0.1
    )


def test_top_goes_under_the_cut(truth):
    hits = find(truth.head(5), method="ibl", top=14)

    assert errors(hits.head(10), truth) == (0, 0)
    assert len(hits) == 14
    assert (hits["score"][10:] < 0.5).all()


def test_a_second_run_resumes_from_the_cache_on_any_number_of_workers(truth, monkeypatch):
    for name in "bcdef":
        record(f"{name}.wav", spaced(UP, 2, step_s=ord(name) / 70), 4)
    fresh, first = (
        find(truth.head(5), method="ibl", **options) for options in ({"collection": "other", "workers": 3}, {})
    )
    monkeypatch.setattr(engine, "_hits_in", None)
    monkeypatch.setattr(LevelReader, "compute_index", None)

    again = find(truth.head(5), method="ibl")

    pd.testing.assert_frame_equal(again, first)
    pd.testing.assert_frame_equal(fresh.drop(columns="event_id"), first.drop(columns="event_id"))


def test_a_long_search_is_announced(truth, monkeypatch, caplog):
    monkeypatch.setattr(forecast, "_FEWEST_PIECES", 0)
    monkeypatch.setattr(forecast, "_LONG_S", 0)

    with caplog.at_level(logging.INFO, "harken"):
        find(truth.head(5), method="ibl")

    assert "should take about" in caplog.text


def test_memory_does_not_grow_with_length():
    def peak_bytes(duration_s):
        truth = record("a.wav", spaced(hiss(3), 4, step_s=7), duration_s)
        tracemalloc.start()
        find(truth, method="ibl", collection=str(duration_s))
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak

    peak_bytes(40)
    assert peak_bytes(1_200) < 1.3 * peak_bytes(300)


def test_the_papers_settings_find_long_passages_given_both_classes():
    truth = record("a.wav", [(20, hiss(20)), (70, hiss(25, 1))], 120)
    tags = pd.DataFrame({"file": "a.wav", "start_s": [25, 50], "end_s": [28, 53], "label": ["call", "quiet"]})

    assert errors(find(tags, label="call", settings="arlo"), truth, min_iou=0.9) == (0, 0)
    with pytest.raises(InputError, match="examples of something else"):
        find(tags.head(1), settings="arlo")


def test_a_vote_is_the_mean_of_the_methods(truth):
    alone = [
        find(truth.head(3), method=name).sort_values("start_s")["score"].to_numpy() for name in ("likeness", "ibl")
    ]

    hits = find(truth.head(3), method=["likeness", "ibl"])

    assert errors(hits, truth) == (0, 0)
    assert hits.sort_values("start_s")["score"].to_numpy() == pytest.approx(np.mean(alone, axis=0), abs=2e-3)
    assert (hits["score"] == 1).sum() == 3


def test_the_default_method_takes_a_gap_a_shortest_hit_and_a_threshold(truth):
    def count(**settings):
        return len(find(truth.head(3), settings={"method": "likeness", **settings}))

    assert (count(gap_s=1), count(gap_s=2), count(shortest_s=0.5)) == (10, 1, 3)
    record("faint.wav", spaced(sweep(2_500, 3_500) / 4))
    assert count(threshold=0.01) > count(threshold=0.99)


def test_settings_are_read_from_json_and_toml(truth):
    Path("a.json").write_text(json.dumps({"method": "ibl", "shortest_s": 1}), encoding="utf-16")
    Path("a.toml").write_text("shortest_s = 1.0  # Longer than any call.", encoding="utf-8-sig")

    assert len(find(truth.head(3), settings="a.json")) == len(find(truth.head(3), method="ibl", settings="a.toml")) == 3


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"method": "ibl", "powr": 1}', "no setting 'powr'.*'power'"),
        ('{"method": "ibl", "bands": 1e9}', "bands must be a whole number from 2 to 256"),
        ('{"method": "ibl", "power": NaN}', "power must be a number"),
        ('{"method": "ibl", "ticks": 3}', "power of two"),
        ('{"method": "ibl", "low_hz": 900, "high_hz": 800}', "under high_hz"),
        ('{"method": "ibl", "low_hz": 9000, "high_hz": 20000}', "too low a sample rate"),
        ('{"method": "weka"}', "no method 'weka'"),
        ('{"power": 1}', "which method"),
        ("[1]", "names and values"),
        ("{power", "cannot be read as JSON"),
    ],
)
def test_bad_settings_are_named(truth, text, message):
    Path("s.json").write_text(text)

    with pytest.raises(InputError, match=message):
        find(truth.head(3), settings="s.json")
