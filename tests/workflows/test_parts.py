import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soundfile
from workflows.cards import cells, table, wav, write

import harken
from harken.core.errors import InputError

pytestmark = pytest.mark.usefixtures("scratch")
NAME = "20240501_200000.wav"


def joined(index, file):
    names = index["clip"][index["file"] == file].unique()
    return np.concatenate([soundfile.read(f"parts/{name}", dtype="float32")[0] for name in names])


@pytest.fixture
def readings(scratch):
    wav(f"tapes/a/{NAME}"), wav(f"tapes/b/{NAME}", 30)
    rows = ["0,2,clap,", "20,25,clap,", "21,22,cheer,", "24,30,clap,", "40,42,clap,absent", "45,46,clap,unsure"]
    sheet = write("s.csv", "folder,kind", "a,lecture", "b,slam")
    harken.add("tapes", events=table("t.csv", *(f"a/{NAME},{row}" for row in rows), more=",verdict"), metadata=sheet)
    harken.add(wav("other/unsearched.wav"))


@pytest.mark.usefixtures("readings")
class TestReadings:
    def test_a_passage_ends_the_part_before_it(self):
        harken.export(format="index", out="index.csv")

        index = pd.read_csv("index.csv")
        assert cells(index, "part", "start_s", "end_s", "kind", "label", "kind_in_sheet") == [
            [1, 0, 2, "passage", "clap", "lecture"],
            [2, 2, 20, "between", None, "lecture"],
            [2, 20, 30, "passage", "cheer + clap", "lecture"],
            [3, 30, 60, "between", None, "lecture"],
            [1, 0, 30, "between", None, "slam"],
        ]
        assert index["clock_time"][2] == "2024-05-01T20:00:20.000"

    def test_the_parts_of_a_recording_join_up_to_it(self):
        index = harken.export(format="split", out="parts")

        assert sorted(soundfile.info(path).duration for path in Path("parts").rglob("*.wav")) == [2, 28, 30, 30]
        for file in (f"a/{NAME}", f"b/{NAME}"):
            assert np.array_equal(joined(index, file), soundfile.read(f"tapes/{file}")[0])

    def test_a_rerun_cuts_only_the_parts_that_changed(self):
        first = harken.export(format="split", out="parts")["clip"]
        os.utime(f"parts/{first[4]}", ns=(1, 1))

        index = harken.export(format="split", out="parts", where="label=cheer")

        assert Path("parts", first[4]).stat().st_mtime_ns == 1
        assert len(list(Path("parts").rglob("*.wav"))) == 3
        assert np.array_equal(joined(index, f"a/{NAME}"), soundfile.read(f"tapes/a/{NAME}")[0])

    @pytest.mark.parametrize(("format", "out"), [("index", "t.csv"), ("index", "i.txt"), ("split", "tapes")])
    def test_an_input_or_a_format_without_the_columns_is_refused(self, format, out):
        with pytest.raises(InputError):
            harken.export(format=format, out=out)

    def test_with_no_passage_each_recording_is_one_part(self):
        assert cells(harken.export(format="index", where="label=boo"), "part", "end_s") == [[1, 60], [1, 30]]


@pytest.mark.parametrize("seed", range(3))
def test_an_mp3_loses_and_doubles_no_sample_wherever_it_is_cut(seed):
    rng = np.random.default_rng(seed)
    soundfile.write("a.mp3", rng.normal(0, 0.1, (22_050 * 4, 2)), 22_050)
    times_s = [(0, 0), (3.9, 4), *((start, start + rng.choice([0, 0.1, 0.7])) for start in rng.uniform(0, 3, 6))]

    index = harken.export(
        "a.mp3", events=table("t.csv", *(f"a.mp3,{a},{b},x" for a, b in times_s)), format="split", out="parts"
    )

    assert index["start_s"].tolist()[1:] == index["end_s"].tolist()[:-1]
    np.testing.assert_allclose(joined(index, "a.mp3"), soundfile.read("a.mp3")[0], atol=1e-5)


def test_a_moment_after_the_last_passage_stays_in_its_part():
    given = table("t.csv", "a.wav,50,58,x")

    index = harken.export([wav("a.wav"), wav("b.wav", 2)], events=given, format="split", out="parts")

    assert cells(index, "part", "end_s") == [[1, 50], [1, 58], [1, 60], [1, 2]]
    assert len(joined(index, "a.wav")) == 600


def test_without_audio_the_index_ends_at_the_last_passage_and_nothing_is_cut():
    given = table("t.csv", "gone.wav,5,6,x")

    index, parts = harken.export(events=given, format="index"), harken.export(events=given, format="split", out="parts")

    assert cells(index, "start_s", "end_s") == [[0, 5], [5, 6]]
    assert parts.empty
    assert "not at hand" in parts.attrs["problems"][-1]["reason"]
