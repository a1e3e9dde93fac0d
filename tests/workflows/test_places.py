import shutil
import unicodedata
import zlib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soundfile
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from harken.core.errors import InputError
from harken.formats.events import events_from_frame, read_events
from harken.store.labels import append_verdicts
from harken.workflows.ingest import gather_recordings, open_collection
from harken.workflows.places import place_clips, place_events, place_verdicts

HEADER = "file,start_s,end_s,label,low_hz,high_hz,channel\n"


def wav(name):
    """One second at 8 kHz, different for each name."""
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(name, np.random.default_rng(zlib.crc32(name.encode())).uniform(-1, 1, 8000), 8000)


@pytest.fixture
def collection(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ["north/1.wav", "south/1.wav", "north/Mäuse.wav", "top.wav"]:
        wav(f"rec/{name}")
    shutil.copy("rec/top.wav", "rec/top copy.wav")
    Path("rec/broken.wav").touch()
    with open_collection("c") as collection:
        yield collection


def context(collection, audio=("rec",)):
    return {"collection": collection, "gathered": gather_recordings(collection, [Path(name) for name in audio])}


def place(collection, *rows, table="tables/t.csv", header=HEADER, audio=("rec",)):
    path = Path(table)
    path.parent.mkdir(exist_ok=True)
    path.write_text(header + "\n".join(rows) + "\n", encoding="utf-8")
    return place_events(read_events(path), source=path, **context(collection, audio))


@pytest.mark.parametrize("audio", [("rec",), ()])
def test_the_ways_to_name_a_file(collection, tmp_path, audio):
    context(collection)
    meant = {
        "north/1.wav": "north/1.wav",
        "rec\\south\\1.wav": "south/1.wav",
        "../rec/south/1.wav": "south/1.wav",
        str(tmp_path / "rec" / "top.wav"): "top.wav",
        "D:\\Field 2019\\south\\1.wav": "south/1.wav",
        "/Volumes/old/top.wav": "top.wav",
        unicodedata.normalize("NFD", "Mäuse.wav"): "north/Mäuse.wav",
        "TOP.WAV": "top.wav",
        "top copy.wav": "top.wav",
    }

    placed = place(collection, *(f"{file},0,1,a,,," for file in meant), audio=audio)

    assert list(placed.events["file"]) == list(meant.values())
    assert [placed.recordings[number].name for number in placed.events["recording_id"]] == list(meant.values())


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("nope.wav,0,1,a,,,", "nope.wav is not among"),
        ("east/top.wav,0,1,a,,,", "not among"),
        pytest.param(f"{'x' * 5000},0,1,a,,,", "not among", id="too long for a name"),
        ("1.wav,0,1,a,,,", "could be .*north.* or .*south"),
        ("broken.wav,0,1,a,,,", "cannot be used.*empty"),
        ("top.wav,0.5,1.2,a,,,", "outside top.wav, which is 1 s long"),
        ("top.wav,1,1.01,a,,,", "outside"),
        ("top.wav,1e305,1e306,a,,,", "outside"),
        ("top.wav,0,1,a,,,1", "no channel 1"),
        ("top.wav,0,1,a,4000,5000,", "Nyquist frequency of 4000 Hz"),
    ],
)
def test_a_row_that_cannot_be_placed_is_refused_by_its_number(collection, row, cause):
    with pytest.raises(InputError, match=f"t.csv, row 3: .*{cause}"):
        place(collection, "top.wav,0,1,a,,,", row)


def test_an_end_or_a_band_slightly_past_the_recording_is_cut(collection):
    events = place(collection, "top.wav,0.29,1.004,a,3000,4100,0", "top.wav,0,1,a,,,").events

    assert events.loc[0, ["start_sample", "stop_sample", "end_s", "high_hz"]].tolist() == [2320, 8000, 1, 4000]
    assert np.isnan(events.loc[1, "high_hz"])


@settings(max_examples=10, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.integers(0, 7999), min_size=1))
def test_samples_survive_the_trip_through_seconds(collection, starts):
    table = events_from_frame(pd.DataFrame({"file": "top.wav", "start_s": np.array(starts) / 8000, "end_s": 1.0}))

    assert list(place_events(table, source=None, **context(collection)).events["start_sample"]) == starts


def test_a_file_beside_the_table_is_an_example_but_does_not_join_the_collection(collection):
    wav("tables/mine.wav")

    (recording,) = place(collection, "mine.wav,0,1,a,,,").recordings.values()

    assert recording.path.samefile("tables/mine.wav")
    assert recording.id not in gather_recordings(collection, []).by_id
    assert gather_recordings(collection, [Path("tables")]).recordings == [recording]
    assert recording in gather_recordings(collection, []).recordings


def test_different_audio_under_one_name_in_audio_and_beside_the_table_is_ambiguous(collection):
    with pytest.raises(InputError, match="could be"):
        place(collection, "1.wav,0,1,a,,,", table="rec/north/t.csv", audio=["rec/south"])


def test_a_table_inside_one_of_several_audio_folders_means_that_one(collection):
    placed = place(collection, "1.wav,0,1,a,,,", table="rec/south/t.csv", audio=["rec/north", "rec/south"])

    assert list(placed.events["file"]) == ["south/1.wav"]


def test_stale_paths_from_two_folders_do_not_both_land_on_one_file(collection):
    with pytest.raises(InputError, match=r"row 3: .*would both be 1\.wav"):
        place(collection, "D:\\north\\1.wav,0,1,a,,,", "D:\\east\\1.wav,0,1,a,,,", audio=["rec/north"])


@pytest.mark.parametrize(
    ("table", "meant"), [("tables/Mäuse.txt", "north/Mäuse.wav"), ("rec/south/1.txt", "south/1.wav")]
)
def test_audacity_labels_pair_by_their_own_name(collection, table, meant):
    assert list(place(collection, "0.1\t0.2\tcall", table=table, header="").events["file"]) == [meant]


def test_each_of_a_folder_of_tables_pairs_with_the_recording_beside_it(collection):
    for site in ["north", "south"]:
        Path(f"rec/{site}/1.txt").write_text(f"0.1\t0.2\t{site}\n")

    events = place_events(read_events(Path("rec")), source=Path("rec"), **context(collection)).events

    assert dict(zip(events["label"], events["file"], strict=True)) == {"north": "north/1.wav", "south": "south/1.wav"}


def test_clips_are_whole_events_in_the_same_kind_of_table_and_are_not_added(collection):
    wav("wren/a.wav")
    wav("wren/b.wav")

    folder, one = (place_clips(Path(name), **context(collection)) for name in ["wren", "wren/b.wav"])

    assert folder.events[["file", "label", "start_sample", "stop_sample"]].to_numpy().tolist() == [
        ["a.wav", "wren", 0, 8000],
        ["b.wav", "wren", 0, 8000],
    ]
    assert list(one.events["label"]) == ["b"]
    assert list(one.events.columns) == list(place(collection, "top.wav,0,1,a,,,").events.columns)
    assert folder.recordings.keys().isdisjoint(gather_recordings(collection, []).by_id)
    with pytest.raises(InputError, match=r"broken\.wav cannot be used"):
        place_clips(Path("rec/broken.wav"), **context(collection))


def test_verdicts_are_placed_wherever_their_audio_is_still_at_hand(collection):
    events = place(collection, "north/1.wav,0,1,a,,,", "south/1.wav,0,0.5,a,,,", "north/Mäuse.wav,0,1,a,,,").events
    append_verdicts(collection, events.assign(verdict="absent"), author="me")
    Path("rec/north/1.wav").unlink()

    placed = place_verdicts(["a"], **context(collection, ["rec/north"]))

    assert sorted(zip(placed.events["file"], placed.events["end_s"], strict=True)) == [("1.wav", 0.5), ("Mäuse.wav", 1)]
    assert place_verdicts(["b"], **context(collection)).events.empty


@pytest.mark.parametrize("name", ["bats", "piha", "readings"])
def test_published_labels_fit_their_recordings(data, tmp_path, name):
    source = data / name / "events.csv"
    table = read_events(source)

    with open_collection(tmp_path) as collection:
        events = place_events(table, source=source, **context(collection, [data / name / "audio"])).events

    assert list(events["file"]) == list(table["file"])
    np.testing.assert_allclose(events["start_s"], table["start_s"], atol=1e-4)
