import numpy as np
import pandas as pd
import pytest

from harken.core.errors import InputError
from harken.formats.events import read_events

RAVEN = "Selection|View|Channel|Begin Time (s)|End Time (s)|Low Freq (Hz)|High Freq (Hz)"


def save(path, *lines):
    path.parent.mkdir(exist_ok=True)
    path.write_text("".join(line.replace("|", "\t") + "\n" for line in lines), encoding="utf-8")
    return path


def rows(events, *columns):
    return events[list(columns)].to_numpy().tolist()


def test_a_selection_in_two_views_is_one_event_with_the_band_of_the_spectrogram(tmp_path):
    lines = ["1|Waveform 1|2|1.5|2|0|22050|wren|3", "1|Spectrogram 1|2|1.5|2|900|4000|wren|3"]

    events = read_events(save(tmp_path / "dawn.1.Table.1.selections.txt", RAVEN + "|Vogelart|Peak Freq (Hz)", *lines))

    assert rows(events, "row", "file", "file_is_stem", "label", "channel", "low_hz") == [
        [3, "dawn.1", True, "wren", 1, 900]
    ]


def test_raven_times_across_files_come_from_the_file_offset(tmp_path):
    lines = [r"1|S|1|9.753681|10|1|2|E:\x\a.wav|9.754", r"2|S|1|63.25|64|1|2|E:\x\b.wav|3.25"]

    events = read_events(save(tmp_path / "t.txt", RAVEN + "|Begin Path|File Offset (s)", *lines))

    assert rows(events, "file", "start_s", "end_s") == [["E:/x/a.wav", 9.753681, 10], ["E:/x/b.wav", 3.25, 4]]


def test_a_ditto_mark_in_raven_swallows_no_row(tmp_path):
    lines = [f"{number}|S|1|1|2|1|2|{label}" for number, label in enumerate(['"a, b"', '"', '"'])]

    assert read_events(save(tmp_path / "t.txt", RAVEN + "|Species", *lines))["label"].tolist() == ["a, b", '"', '"']


@pytest.mark.parametrize(
    ("columns", "cells", "message"),
    [
        ("Begin File", ["a.wav", "b.wav"], "add the measurement File Offset"),
        ("File Offset (s)", ["61", "1"], "add the measurement Begin File"),
        ("Art|Ort", ["wren|wood", "wren|wood"], "any of Art, Ort could hold the label"),
    ],
)
def test_an_ambiguous_raven_table_is_refused(tmp_path, columns, cells, message):
    lines = [f"{number}|S|1|61|62|1|2|{cell}" for number, cell in enumerate(cells)]

    with pytest.raises(InputError, match=message):
        read_events(save(tmp_path / "t.txt", f"{RAVEN}|{columns}", *lines))


def test_audacity_labels_have_bands_points_and_line_numbers(tmp_path):
    lines = ["", '0,5|1,25|"wren', "", r"\|100|900", "2|2", r"\|700|700", "3|4|007", r"\|300|-1.000000"]

    events = read_events(save(tmp_path / "dawn.labels.txt", *lines)).fillna({"low_hz": -9, "high_hz": -9})

    assert rows(events, "row", "file", "start_s", "end_s", "label", "low_hz", "high_hz") == [
        [2, "dawn", 0.5, 1.25, '"wren', 100, 900],
        [5, "dawn", 2, 2, "", -9, -9],
        [7, "dawn", 3, 4, "007", 300, -9],
    ]


def test_a_folder_is_read_as_one_table(tmp_path):
    save(tmp_path / "north/a.txt", "1|2|wren")
    save(tmp_path / "checked.selections.txt", RAVEN)
    save(tmp_path / "rest.csv", "file,start_s,end_s,site", "b.wav,3,4,south")
    save(tmp_path / "._rest.csv", "\0")

    assert rows(read_events(tmp_path), "file", "start_s", "site") == [["b.wav", 3, "south"], ["north/a", 1, ""]]


def test_real_raven_tables_agree_with_pandas(data):
    paths = sorted((data / "formats/annotations/raven").glob("*.txt"))
    assert paths
    for path in paths:
        expected = pd.read_csv(path, sep="\t", index_col=False).drop_duplicates("Selection")
        label = next(name for name in ("Annotation", "Species", "Class", "Sound type") if name in expected)

        events = read_events(path)

        assert events["label"].tolist() == expected[label].fillna("").str.strip().tolist()
        np.testing.assert_allclose(events["end_s"], expected["End Time (s)"].astype(float))


def test_real_audacity_labels_agree_with_pandas(data):
    path = data / "formats/annotations/audacity/spinetail.txt"
    lines = pd.read_csv(path, sep="\t", header=None)

    events = read_events(path)

    assert events["label"].tolist() == lines[2][::2].tolist()
    np.testing.assert_allclose(events["low_hz"], lines[1][1::2])
