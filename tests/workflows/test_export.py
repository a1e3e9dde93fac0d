import os
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soundfile
from workflows.cards import cells, table, wav, write

import harken
from harken.core.errors import InputError
from harken.formats.events import read_events
from harken.store.labels import append_verdicts
from harken.store.members import read_members
from harken.workflows.ingest import open_collection

pytestmark = pytest.mark.usefixtures("scratch")
NAME = "20240501_235950.wav"


def clips(folder="clips"):
    return {path.relative_to(folder).as_posix(): path.stat().st_mtime_ns for path in Path(folder).rglob("*.wav")}


def test_every_real_annotation_file_passes_through_the_collection_unchanged_without_audio(data):
    paths = [path for path in (data / "formats" / "annotations").rglob("*") if path.is_file()]
    assert len(paths) > 40
    for path in paths:
        expected = read_events(path).drop(columns=["row", "source_table", "file_is_stem"])

        harken.export(events=path, out="out.csv")

        found = read_events(Path("out.csv"))
        names = expected.columns if len(expected) else ["file"]
        pd.testing.assert_frame_equal(
            found[names], expected[names], check_dtype=False, rtol=0, atol=1e-6, obj=path.name
        )


def test_an_export_that_is_imported_again_has_the_same_events_and_ids():
    wav(f"cards/{NAME}", rate_hz=8000)
    rows = [f"{NAME},9.5,11,Mäuse,100,900.5,0,0.25,present,=1+1", f'{NAME},1,1,"a,b",,,,,absent,']
    given = table("t.csv", *rows, more=",low_hz,high_hz,channel,score,verdict,note")
    first = harken.export("cards", events=given, metadata=write("s.csv", "folder,site", "cards,007"), out="first.csv")

    harken.export("cards", events="first.csv", out="second.csv", collection="other")

    assert Path("first.csv").read_text("utf-8") == Path("second.csv").read_text("utf-8")
    assert cells(first, "label", "verdict", "note", "clock_time", "night", "site") == [
        ["Mäuse", "present", "=1+1", "2024-05-01T23:59:59.500", "2024-05-01", "007"],
        ["a,b", "absent", "", "2024-05-01T23:59:51.000", "2024-05-01", "007"],
    ]


def test_importing_again_replaces_and_a_table_of_the_same_name_elsewhere_does_not():
    harken.add(wav("a.wav"), events=table("ann/t.csv", "a.wav,1,2,x", "a.wav,3,4,x"))
    harken.add(events=table("ann/t.csv", "a.wav,1,2,y"))
    harken.add(events=table("bo/t.csv", "a.wav,5,6,z"))
    Path("bo").rename("moved")
    harken.add(events="moved/t.csv")

    assert [harken.export(set=one["name"])["label"].tolist() for one in harken.status().sets] == [["y"], ["z"]]


@pytest.mark.parametrize("row", ["b.wav,1,2,x", "a.wav,59,61,x", "a.wav,2,1,x"])
@pytest.mark.parametrize("audio", ["a.wav", ()])
def test_one_bad_row_refuses_every_table(row, audio):
    harken.add(wav("a.wav"))

    with pytest.raises(InputError, match=r"bad\.csv, row 3"):
        harken.add(audio, events=[table("good.csv", "a.wav,1,2,x"), table("bad.csv", "a.wav,1,2,x", row)])
    assert (harken.status().sets, harken.status().recordings) == ([], 1)


def test_labels_may_come_before_their_audio():
    status = harken.add(events=table("t.csv", "a.wav,1,2,x"))
    assert (status.recordings, status.hours, status.events) == (1, 0, 1)
    assert "No audio" in status.problems[0].reason

    harken.add(wav("cards/a.wav").parent, events="t.csv")

    status = harken.status()
    assert (status.recordings, status.hours, status.events, status.problems) == (1, 1 / 60, 1, [])


def test_converting_one_table_does_not_list_anothers_missing_audio():
    harken.export(events=table("one.csv", "a.wav,1,2,x"))

    problems = harken.export(events=table("two.csv", "b.wav,1,2,x")).attrs["problems"]

    assert [problem["file"] for problem in problems] == ["b.wav"]


def test_audio_beside_a_table_joins_the_collection():
    wav("set/audio/a.wav")

    assert cells(harken.export(events=table("set/t.csv", "audio/a.wav,1,2,x")), "file") == [["audio/a.wav"]]
    assert (harken.status().hours, harken.status().problems) == (1 / 60, [])


def test_a_persons_verdict_outranks_the_tables_and_outlives_it():
    harken.add(
        wav("a.wav"), events=table("t.csv", "a.wav,1,2,x,", "a.wav,3,4,x,absent", "a.wav,5,6,x,", more=",verdict")
    )
    with open_collection() as collection:
        with collection.reading() as db:
            members = read_members(db, 1, [1])
        append_verdicts(collection, members.assign(verdict=["absent", "present", "absent"]), author="Ann")

    status = harken.add(events="t.csv")

    assert (status.events, status.sets[0]["rejected"], harken.summarize().events) == (1, 2, 1)
    assert harken.export()["verdict"].tolist() == ["absent", "present", "absent"]


def test_a_users_own_ids_and_a_column_that_a_sheet_contradicts_are_kept():
    given = table("t.csv", "a.wav,1,2,x,17,old", more=",event_id,site")

    events = harken.export(wav("a.wav"), events=given, metadata=write("s.csv", "file,site", "a.wav,new"))

    assert cells(events, "event_id_in_table", "site_in_table", "site") == [["17", "old", "new"]]


class TestClips:
    @pytest.fixture(autouse=True)
    def events(self, scratch):
        wav(f"cards/{NAME}", 20, rate_hz=8000)
        rows = [f"{NAME},0.25,1,../owl,", f"{NAME},12,13,con,", f"{NAME},5,6,con,absent", f"{NAME},7,7,click,"]
        harken.add("cards", events=table("t.csv", *rows, more=",verdict"))

    def test_a_clip_has_the_samples_and_the_clock_time_of_its_event(self):
        index = harken.export(format="clips", out="clips", margin_s=0.5)

        whole, _ = soundfile.read(f"cards/{NAME}")
        assert [name.split("/")[0] for name in index["clip"]] == ["_owl", "con_", "click"]
        assert sorted(pd.read_csv("clips/clips.csv")["clip"]) == sorted(clips())
        for name, (start_s, end_s) in zip(index["clip"], [(0, 1.5), (11.5, 13.5), (6.5, 7.5)], strict=True):
            assert np.array_equal(soundfile.read(f"clips/{name}")[0], whole[int(start_s * 8000) : int(end_s * 8000)])
        assert harken.add("clips/con_", collection="other").table["clock_time"].tolist() == ["2024-05-02T00:00:01.500"]

    def test_a_rerun_writes_only_what_is_missing_or_changed(self):
        first, second = harken.export(format="clips", out="clips")["clip"]
        os.utime(f"clips/{first}", ns=(1, 1))
        Path("clips", second).unlink()
        shutil.copy(f"clips/{first}", "clips/con_/mine.wav")

        again = harken.export(format="clips", out="clips")

        assert "no length" in again.attrs["problems"][0]["reason"]
        assert (clips()[first], second in clips()) == (1, True)
        harken.export(format="clips", out="clips", margin_s=1, where="label=../owl")
        assert sorted(clips()) == [first, "con_/mine.wav"]
        assert clips()[first] > 1

    def test_clips_inside_the_audio_are_not_taken_for_recordings(self):
        harken.export(format="clips", out="cards/clips")

        assert harken.add("cards").recordings == 1

    def test_no_clip_is_cut_from_other_audio_at_the_same_path(self):
        wav(f"cards/{NAME}", 30, rate_hz=8000)

        index = harken.export(format="clips", out="clips")

        assert (len(index), clips()) == (0, {})
        assert "has changed" in index.attrs["problems"][0]["reason"]

    def test_a_folder_of_other_files_or_a_disk_too_small_is_refused(self, monkeypatch):
        with pytest.raises(InputError, match="holds other files"):
            harken.export(format="clips", out="cards")
        monkeypatch.setattr(shutil, "disk_usage", lambda _: shutil._ntuple_diskusage(100, 99, 1))
        with pytest.raises(InputError, match="MB free"):
            harken.export(format="clips", out="clips")


def test_scoring_takes_the_filter_too():
    day, night = "20240501_120000.wav", "20240501_230000.wav"
    truth = table("truth.csv", f"{day},1,2,x,good", f"{night},1,2,x,good", f"{night},5,6,x,faint", more=",quality")
    hits = table("hits.csv", f"{night},1,2,x,0.9", f"{night},5,6,x,0.8", f"{day},8,9,x,0.7", more=",score")

    def counts(where):
        return cells(harken.score(hits, truth=truth, where=where).table, "truth", "found", "false")[0]

    assert [counts(None), counts("hour=20..4"), counts("quality=good"), counts("score>0.85")] == [
        [3, 2, 1],
        [2, 2, 0],
        [2, 1, 1],
        [3, 1, 0],
    ]
    assert not Path("harken-collection").exists()
    harken.add([wav(day), wav(night)], metadata=write("s.csv", "file,site", f"{day},a", f"{night},b"))
    assert counts("site=a") == [1, 0, 1]


def test_a_table_named_after_its_recording_may_give_a_path_from_anywhere():
    wav("cards/dawn.wav")
    header = "Start (s),End (s),Scientific name,Common name,Confidence,File"
    given = write("out/dawn.BirdNET.results.csv", header, "0,3,Strix aluco,Tawny Owl,0.9,example/dawn.wav")

    assert cells(harken.export("cards", events=given), "file", "score") == [["dawn.wav", 0.9]]
