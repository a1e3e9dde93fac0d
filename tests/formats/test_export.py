import csv
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from harken.core.errors import InputError
from harken.formats.cells import as_text, inert
from harken.formats.events import read_events
from harken.formats.export import check_export, output_format, write_events

RATE_HZ = 500_000
DURATIONS_S = {"quiet.wav": 36_000.000002, "north/007.wav": 3600, "观鸟 [2]/007.wav": 3600, "north/007.flac": 3600}
LABELS = ["=1+1", "'=1", "@SUM(A1)", "-2+3", '"=1"', '"open', "007", "NA", "a, b; c", "'tis", "-5", ""]
OUTPUTS = ["hits.csv", "hits.tsv", "hits.xlsx", "hits.selections.txt", "hits.labels.txt"]


def events(labels=LABELS):
    starts = np.sort(np.random.default_rng(0).integers(3000 * RATE_HZ, size=len(labels)))
    return pd.DataFrame(
        {
            "file": np.resize(list(DURATIONS_S)[1:], len(labels)),
            "start_s": starts / RATE_HZ,
            "end_s": (starts + 1) / RATE_HZ,
            "label": labels,
            "low_hz": np.resize([20_000.5, np.nan], len(labels)),
            "high_hz": np.resize([90_000, np.nan], len(labels)),
            "channel": 1,
            "score": 0.123456789,
        }
    )


def round_trip(table, path):
    written = write_events(table, path, durations_s=DURATIONS_S)
    return read_events(path if written == [path] else path.with_suffix("")).sort_values("start_s", ignore_index=True)


@pytest.mark.parametrize("name", OUTPUTS)
def test_events_read_back_to_the_sample(tmp_path, name):
    table = events()

    back = round_trip(table, tmp_path / name)

    exact = ["file", "label", "low_hz", "high_hz"] + ([] if "labels" in name else ["channel", "score"])
    pd.testing.assert_frame_equal(back[exact], table[exact], check_dtype=False, check_exact=True)
    np.testing.assert_allclose(back[["start_s", "end_s"]], table[["start_s", "end_s"]], rtol=0, atol=0.1 / RATE_HZ)


@pytest.mark.parametrize("name", OUTPUTS)
def test_no_events_read_back_as_none(tmp_path, name):
    assert round_trip(events().head(0), tmp_path / name).empty


@pytest.mark.parametrize("name", OUTPUTS)
def test_tabs_and_line_breaks_break_no_file(tmp_path, name):
    back = round_trip(events(["a\tb", "c\r\nd", "e\rf"]), tmp_path / name)

    assert [label.split() for label in back["label"]] == [["a", "b"], ["c", "d"], ["e", "f"]]


@pytest.mark.parametrize(("name", "separator"), [("hits.csv", ","), ("hits.txt", "\t")])
def test_a_spreadsheet_finds_no_formula(tmp_path, name, separator):
    write_events(events().assign(**{"=field": "+cmd"}), tmp_path / name, durations_s=DURATIONS_S)

    with (tmp_path / name).open(encoding="utf-8", newline="") as file:
        rows = list(csv.reader(file, delimiter=separator))
    assert len(rows) == len(LABELS) + 1
    assert [cell for row in rows for cell in row if cell.startswith(tuple("=+-@"))] == ["-5"]


def test_a_workbook_holds_no_formula(tmp_path):
    write_events(events(), tmp_path / "hits.xlsx", durations_s=DURATIONS_S)

    cell = openpyxl.load_workbook(tmp_path / "hits.xlsx").active["D2"]
    assert (cell.value, cell.data_type) == ("=1+1", "s")


@given(st.text("'\"=+-@ 1.ae").map(str.strip))
def test_escaping_is_undone_exactly(text):
    assert as_text(inert(text)) == text


def test_pandas_reads_ordinary_file_names_as_they_are(tmp_path):
    names = ["007.wav", "a=b+c.wav", "'tis, so.wav", "#1 Jørn.wav"]

    write_events(events(names).assign(file=names), tmp_path / "hits.csv", durations_s={})

    assert pd.read_csv(tmp_path / "hits.csv")["file"].tolist() == names


def test_raven_times_run_end_to_end(tmp_path):
    table = pd.DataFrame({"file": ["s/c.wav", "a.wav"], "start_s": [1.5, 2], "end_s": [2.5, 4], "channel": [1, 0]})

    write_events(table, tmp_path / "hits.txt", durations_s={"a.wav": 60, "b.wav": 30, "s/c.wav": 10})

    raven = pd.read_csv(tmp_path / "hits.txt", sep="\t")
    assert raven.iloc[:, :5].to_numpy().tolist() == [[1, "Spectrogram 1", 2, 91.5, 92.5], [2, "Spectrogram 1", 1, 2, 4]]
    assert raven[["Begin File", "File Offset (s)"]].to_numpy().tolist() == [["c.wav", 1.5], ["a.wav", 2]]


def test_one_recording_gives_one_audacity_file_without_rejected_events(tmp_path):
    table = pd.DataFrame({"file": "a.wav", "start_s": [1, 3], "end_s": [2, 4], "label": "x", "verdict": ["", "absent"]})

    written = write_events(table, tmp_path / "a.txt", format="audacity", durations_s={"a.wav": 9})

    assert [path.read_text() for path in written] == ["1.0000000\t2.0000000\tx\n"]


def test_a_label_folder_is_replaced_whole_unless_it_was_edited(tmp_path):
    path = tmp_path / "hits.labels.txt"
    write_events(events(), path, durations_s=DURATIONS_S)

    written = write_events(events().head(0), path, durations_s={"../a.wav": 1, "/b.wav": 1})

    assert written == sorted(tmp_path.rglob("*.txt")) == [tmp_path / f"hits.labels/{name}.wav.txt" for name in "ab"]
    with pytest.raises(InputError, match="holds an input"):
        check_export(path, None, [written[0]])
    written[0].write_text("1\t2\tmine\n")
    with pytest.raises(InputError, match="edited"):
        write_events(events(), path, durations_s=DURATIONS_S)
    assert "mine" in written[0].read_text()


@pytest.mark.parametrize(
    ("name", "format", "expected"),
    [
        ("a.CSV", None, "csv"),
        ("a.txt", None, "raven"),
        ("a.audacity.txt", None, "audacity"),
        ("a.txt", "Raven", "raven"),
    ],
)
def test_the_extension_picks_the_format(name, format, expected):
    assert output_format(Path(name), format) == expected


@pytest.mark.parametrize(("name", "format"), [("a.wav", None), ("a.wav", "csv"), ("a.csv", "raven"), ("a.txt", "x")])
def test_a_name_that_fits_no_format_is_refused(name, format):
    with pytest.raises(InputError, match="format"):
        output_format(Path(name), format)
