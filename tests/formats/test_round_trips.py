import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from praatio import textgrid
from praatio.utilities import textgrid_io

from harken.core.errors import InputError
from harken.formats.events import read_annotations, read_events
from harken.formats.export import check_export, write_events

TIMES = ["file", "start_s", "end_s", "label"]
BAND = ["low_hz", "high_hz"]
HOLDS = {
    "out.csv": [*TIMES, *BAND, "channel", "score", "verdict", "tier"],
    "out.tsv": [*TIMES, *BAND, "channel", "score", "verdict", "tier"],
    "out.xlsx": [*TIMES, *BAND, "channel", "score", "verdict", "tier"],
    "out.selections.txt": [*TIMES, *BAND, "channel", "score", "verdict", "tier"],
    "out.BirdNET.results.csv": [*TIMES, *BAND, "channel", "score", "tier"],
    "out.labels.txt": [*TIMES, *BAND],
    "out.TextGrid": [*TIMES, "tier"],
}
ROWS = st.lists(
    st.tuples(
        st.sampled_from(["a.wav", "Jørn/观鸟 [2].flac"]),
        st.integers(0, 12),
        st.integers(0, 5),
        st.text("aä1 \"'=!,;<", max_size=4).map(str.strip),
        st.sampled_from(["words", "dog 2"]),
        st.sampled_from(["", "present", "absent", "unsure"]),
    ),
    min_size=1,
    max_size=12,
)


def out_and_back(events, path, names):
    written = write_events(events, path, durations_s=dict.fromkeys(names, np.nan))
    return read_annotations(path if written == [path] else next(path.parent.iterdir()))


def assert_same(back, events, columns):
    expected = events if "verdict" in columns else events[events["verdict"] != "absent"]
    got, wanted = (
        table.reindex(columns=columns).sort_values(columns, key=rounded, ignore_index=True)
        for table in (back, expected)
    )
    pd.testing.assert_frame_equal(got, wanted, check_dtype=False, rtol=0, atol=1e-6)


def rounded(column):
    return column.round(3) if column.dtype.kind == "f" else column


def praatio_entries(path):
    grid = textgrid.openTextgrid(str(path), includeEmptyIntervals=False, duplicateNamesMode="rename")
    return [(entry[0], entry[-2], entry.label) for tier in grid.tiers for entry in tier.entries]


@pytest.mark.parametrize("name", HOLDS)
@settings(max_examples=8)
@given(rows=ROWS)
def test_overlaps_points_and_odd_labels_survive_without_audio(tmp_path_factory, name, rows):
    events = pd.DataFrame(rows, columns=["file", "start_s", "end_s", "label", "tier", "verdict"])
    events = events.assign(start_s=events["start_s"] / 7, end_s=(events["start_s"] + events["end_s"]) / 7)
    events = events.assign(low_hz=100.25, high_hz=9000, channel=1, score=0.25).astype({"channel": "Int64"})

    back = out_and_back(events, tmp_path_factory.mktemp("out") / name, ["a.wav", "quiet.wav", "Jørn/观鸟 [2].flac"])

    assert_same(back.events, events, HOLDS[name] if len(back.events) else TIMES)


@pytest.mark.parametrize("name", HOLDS)
def test_every_real_sample_goes_out_and_back_in(data, tmp_path, name):
    events = read_events(data / "formats/annotations")
    events = events.assign(channel=events["channel"].fillna(0), tier=events["tier"].replace("", "events"))
    events["file"] = events["file"].str.replace(":", "")

    back = out_and_back(events, tmp_path / name, events["file"]).events

    assert_same(back, events, HOLDS[name])


def test_real_textgrids_agree_with_praatio(data):
    paths = sorted((data / "formats/annotations/textgrid").iterdir())
    assert len(paths) == 14
    for path in paths:
        events = read_events(path)

        assert list(events[TIMES[1:]].itertuples(index=False, name=None)) == praatio_entries(path)


def test_praatio_opens_a_textgrid_with_overlaps_and_points(tmp_path):
    entries = [(0.00001, 2.0, 'a "b"'), (1.0, 3.0, "ə"), (2.0, 4.0, "c"), (2.5, 2.5, "d"), (2.5, 2.5, "e")]
    events = pd.DataFrame(entries, columns=TIMES[1:]).assign(file="a.wav")

    (path,) = write_events(events, tmp_path / "a.TextGrid", durations_s={"a.wav": np.float64(9)})

    assert sorted(praatio_entries(path)) == entries
    tiers = textgrid_io.parseTextgridStr(path.read_text(encoding="utf-8"), includeEmptyIntervals=True)["tiers"]
    assert [tier["name"] for tier in tiers] == ["events", *(f"events (extra {number})" for number in (1, 2, 3))]
    for tier in tiers[:2]:  # Praat wants intervals that cover the recording without a gap.
        bounds = [float(time) for entry in tier["entries"] for time in entry[:2]]
        assert [0, *bounds, 9][::2] == [0, *bounds, 9][1::2]


def test_a_folder_of_textgrids_says_what_was_checked_and_keeps_a_users_edits(tmp_path):
    events, path = pd.DataFrame([["a.wav", 1, 2, "x"]], columns=TIMES), tmp_path / "hits.TextGrid"

    back = out_and_back(events, path, ["a.wav", "quiet.wav"])

    assert back.checked["file"].tolist() == ["quiet.wav"]
    assert praatio_entries(tmp_path / "hits.textgrids/quiet.wav.TextGrid") == []
    (tmp_path / "hits.textgrids/a.wav.TextGrid").write_text("mine")
    with pytest.raises(InputError, match="edited"):
        check_export(path, None, [])


def test_birdnet_output_has_birdnets_columns(tmp_path):
    events = pd.DataFrame([["a.wav", 0, 3, "Wren"]], columns=TIMES).assign(score=0.5, low_hz=np.nan, verdict="present")

    write_events(events, tmp_path / "a.csv", format="birdnet", durations_s={})

    assert (tmp_path / "a.csv").read_text().splitlines() == [
        "Start (s),End (s),Scientific name,Common name,Confidence,File",
        "0,3,,Wren,0.5,a.wav",
    ]


def test_raven_times_stay_in_order_without_audio(tmp_path):
    events = pd.DataFrame([["a.wav", 1, 5, ""], ["b.wav", 2, 3, ""]], columns=TIMES).assign(site="north")

    back = out_and_back(events, tmp_path / "a.txt", ["a.wav", "quiet.wav", "b.wav"]).events

    assert pd.read_csv(tmp_path / "a.txt", sep="\t")["Begin Time (s)"].tolist() == [1, 7]
    assert back[["label", "site"]].to_numpy().tolist() == [["", "north"]] * 2
