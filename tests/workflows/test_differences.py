import json
from pathlib import Path

import pandas as pd
import pytest
from report.pages import Page
from workflows.cards import cells, table, wav, write

import harken
from harken.catalogue import units
from harken.core.errors import InputError

pytestmark = pytest.mark.usefixtures("scratch")


def archive(poets, *rows, more=",verdict"):
    """One-minute recordings 0.wav, 1.wav and so on, each of one poet."""
    for at in range(len(poets)):
        wav(f"tapes/{at}.wav")
    sheet = write("poets.csv", "file,poet,hall", *(f"{at}.wav,{poet},main" for at, poet in enumerate(poets)))
    harken.add("tapes", events=table("t.csv", *rows, more=more), metadata=sheet)


def loud(count):
    return [f"{at}.wav,0,{10 + at},applause," for at in range(count)]


def test_a_difference_reaches_every_output():
    archive(["<Ann>"] * 4 + ["=Bo"] * 4, *loud(4))

    summary = harken.summarize(by="poet", test=True, out="pairs.csv", report="r.html")
    harken.summarize(by="poet", test=True, format="matrix", out="matrix.csv")

    pairs, matrix, page = pd.read_csv("pairs.csv"), pd.read_csv("matrix.csv"), Page(Path("r.html"))
    assert cells(pairs, "group", "recordings", "mean", "superiority", "significant")[:2] == [
        ["<Ann>", 4, 11.5, 1, True],
        ["'=Bo", 4, 0, 0, False],
    ]
    assert pairs["p"].tolist() == pytest.approx([1 / 70, 1] * 2)
    assert matrix["more than =Bo"][matrix["group"] == "<Ann>"].tolist() == pytest.approx([2 / 70, 1 / 70] * 2)
    assert json.loads(json.dumps(summary.as_json(), allow_nan=False))["tests"]["pairs"][0]["significant"] is True
    assert "<Ann> tends to have more than =Bo: in 100% of pairs" in "".join(summary.tests.lines())
    assert "0.029*" in "".join(summary.tests.lines())
    assert page.text.count("0.029*") == 2
    assert {"3.wav: 13", "7.wav: 0"} <= set(page.hints())


def test_each_second_counts_once_and_only_in_recordings_that_were_searched():
    rows = ["0.wav,0,10,x,", "0.wav,2,4,x,", "0.wav,8,12,x,", "0.wav,20,30,x,absent", "1.wav,0,5,x,unsure"]
    archive(["Ann", "Bo", ""], *rows)
    wav("late/Bo.wav")
    harken.add("late", metadata=write("late.csv", "file,poet", "Bo.wav,Bo"))

    tests = harken.summarize(by="poet", test=True).tests

    assert cells(tests.recordings, *tests.recordings) == [["Ann", "0.wav", 12, 12], ["Bo", "1.wav", 0, 0]]
    assert "1 recording whose poet is not known" in tests.notes[0]
    assert "1 of 1 pair of groups could not be significant" in tests.notes[1]


def test_a_longer_reading_has_more_applause_but_no_more_per_minute():
    for at in range(10):
        wav(f"tapes/{'long' if at < 5 else 'short'}/{at}.wav", 210 if at < 5 else 70)
    rows = [f"{at}.wav,0,{3.3 if at < 5 else 1.1},x" for at in range(10)]

    pairs = harken.summarize("tapes", events=table("t.csv", *rows), by="folder", test=True).tests.pairs

    assert pairs["p"].tolist() == pytest.approx([1 / 252, 1, 1, 1])


def test_a_recording_that_spans_two_values_is_left_out():
    names = [wav(f"cards/{start}.wav").name for start in ("20240501_100000", "20240501_105930", "20240501_110500")]

    tests = harken.summarize("cards", events=table("t.csv", f"{names[0]},1,2,x"), by="hour", test=True).tests

    assert tests.recordings["file"].tolist() == [names[0], names[2]]
    assert "1 recording within which the hour changes" in tests.notes[0]


def test_a_table_without_audio_is_tested_on_duration_alone():
    given = table("t.csv", "a.wav,0,9,x,Ann", "a.wav,5,10,y,Ann", "b.wav,1,2,x,Bo", more=",poet")

    tests = harken.summarize(events=given, by="poet", test=True, report="r.html").tests

    assert cells(tests.groups, "measure", "mean") == [["duration_s", 10], ["duration_s", 1]]
    assert "together: 'x', 'y'" in tests.notes[0]
    assert "2 recordings without audio" in tests.notes[1]


def test_of_many_groups_the_largest_are_tested(monkeypatch):
    monkeypatch.setattr(units, "MOST_GROUPS", 9)
    archive([*"abcdefghijkl", "l"], *loud(1))

    tests = harken.summarize(by="poet,hall", test=True).tests

    assert list(tests.matrix().index) == [f"{poet} / main" for poet in "abcdefghl"]
    assert "Of 12 groups, the 9 with most recordings" in "".join(tests.lines())


def test_no_event_at_all_is_no_difference():
    archive(["Ann", "Bo"], "0.wav,1,2,x,absent")

    assert harken.summarize(by="poet", test=True, report="r.html").tests.pairs["p"].tolist() == [1] * 4


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "--by poet"),
        ({"by": "hall"}, "all the recordings have 'main'"),
        ({"by": "year"}, "year is not known"),
        ({"by": "poet,label"}, "vary within a recording"),
        ({"by": "mood"}, "vary within a recording"),
        ({"by": "city"}, "give it in a sheet"),
        ({"by": "poet", "format": "presence"}, "matrix with --test"),
    ],
)
def test_what_cannot_be_tested_is_refused_with_its_reason(options, message):
    archive(["Ann", "Bo"], "0.wav,1,2,x,glad,Oslo", "0.wav,3,4,x,sad,Oslo", more=",mood,city")

    with pytest.raises(InputError, match=message):
        harken.summarize(test=True, out="out.csv", **options)
    assert not Path("out.csv").exists()
