import csv
import logging
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

from harken.core.errors import InputError
from harken.formats.events import read_annotations, read_events

RAVEN = "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\tLow Freq (Hz)\tHigh Freq (Hz)"
BIRDNET_TABLE = f"{RAVEN}\tCommon Name\tSpecies Code\tConfidence\tBegin Path\tFile Offset (s)\n"
BIRDNET_CSV = "Start (s),End (s),Scientific name,Common name,Confidence,File\n"
LAYER = '<sv><data><model sampleRate="100" dataset="0"/><dataset id="0">\n{}</dataset></data></sv>'


@pytest.fixture
def samples(data):
    return data / "formats/annotations"


@pytest.fixture
def save(tmp_path):
    def save(name, text, encoding="utf-8"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name

    return save


def rows(events, *columns):
    return events[list(columns)].to_numpy().tolist()


def test_birdnets_outputs_of_every_version_agree_with_its_raven_table(samples):
    folders = sorted((samples / "birdnet").iterdir())
    assert len(folders) == 3
    for folder in folders:
        with next(folder.glob("*.table.txt")).open(encoding="utf-8") as file:
            table = list(csv.DictReader(file, delimiter="\t"))
        expected = sorted(
            [float(row["End Time (s)"]), row["Common Name"], float(row["Confidence"]), ""] for row in table
        )

        for path in (folder, *folder.iterdir()):
            assert sorted(rows(read_events(path), "end_s", "label", "score", "verdict")) == expected


def test_a_nocall_row_is_a_checked_recording(save):
    lines = (
        "1\tS\t1\t0\t3\t0\t15000\tnocall\tnocall\t1.0\ta.wav\t0\n2\tS\t1\t66\t69\t0\t15000\tWren\twre\t0.5\tb.wav\t6\n"
    )

    found = read_annotations(save("BirdNET_SelectionTable.txt", BIRDNET_TABLE + lines))

    assert rows(found.events, "file", "start_s", "label") == [["b.wav", 6, "Wren"]]
    assert (rows(found.checked, "row", "file", "file_is_stem"), found.is_per_recording) == (
        [[2, "a.wav", False]],
        False,
    )


def test_birdnets_combined_table_is_not_counted_again_and_another_run_is_refused(save, tmp_path):
    lines = ["0,3,T. t.,Wren,0.9,a.wav\n", "3,6,T. t.,Wren,0.8,s/b.wav\n"]
    save("a.BirdNET.results.csv", BIRDNET_CSV + lines[0])
    save("s/b.BirdNET.results.csv", BIRDNET_CSV + lines[1])
    save("BirdNET_CombinedTable.csv", BIRDNET_CSV + "".join(lines))
    save("BirdNET_analysis_params.csv", "Segment length,Sample rate\n3.0,48000\n")

    assert rows(read_events(tmp_path), "file", "score") == [["a.wav", 0.9], ["s/b.wav", 0.8]]
    save("a.BirdNET.results.txt", "9\t12\tT. t., Wren\t0.2\n")
    with pytest.raises(InputError, match="same audio, but they differ"):
        read_events(tmp_path)


@pytest.mark.parametrize(
    ("name", "text", "checked", "is_per_recording"),
    [
        ("a.Table.1.selections.txt", RAVEN + "\tBegin File\n", ["a"], True),
        ("a.txt", "", ["a"], True),
        ("a.BirdNET.results.csv", BIRDNET_CSV, ["a"], True),
        ("a.TextGrid", 'File type = "ooTextFile"\n"TextGrid" 0 1 1 "IntervalTier" "x" 0 1 1 0 1 " "', ["a"], True),
        ("a.csv", "file,start_s,end_s\n", [], False),
        ("a.csv", "file,start_s,end_s\nnorth/a.wav,1,2\n", [], True),
        ("calls.csv", "file,start_s,end_s\na.wav,1,2\n", [], False),
    ],
)
def test_what_a_table_says_was_checked(save, name, text, checked, is_per_recording):
    found = read_annotations(save(name, text))

    assert (found.checked["file"].tolist(), found.is_per_recording) == (checked, is_per_recording)


def test_dcase_gives_an_event_for_each_class_that_is_claimed(save):
    text = "Audiofilename,Starttime,Endtime,OWL,FOX\na.wav,1,2,POS,NEG\na.wav,3,4,UNK,POS\na.wav,5,6,NEG,\n"

    assert rows(read_events(save("a.csv", text)), "row", "label", "verdict") == [
        [2, "OWL", "present"],
        [3, "OWL", "unsure"],
        [3, "FOX", "present"],
        [4, "OWL", "absent"],
    ]


def test_real_dcase_tables_and_simple_tables_agree_with_pandas(samples):
    paths = [*(samples / "dcase").iterdir(), *(samples / "simple-csv").iterdir()]
    assert len(paths) == 4
    for path in paths:
        expected = pd.read_csv(path).filter(regex="Starttime|onset|start_")

        np.testing.assert_allclose(read_events(path)["start_s"], expected.squeeze("columns"))


def test_real_boxes_span_the_frames_and_frequencies_that_their_model_states(samples):
    paths = list((samples / "sonic-visualiser").iterdir())
    assert paths
    for path in paths:
        tree, events = ElementTree.parse(path), read_events(path)
        model = tree.find(".//model")

        assert len(events) == len(tree.findall(".//point"))
        assert events["start_s"].min() * 44_100 == pytest.approx(int(model.get("start")))
        assert events["end_s"].max() * 44_100 == pytest.approx(int(model.get("end")))
        assert events["high_hz"].max() <= float(model.get("maximum")) + 0.1


def test_regions_and_instants_have_no_band(save):
    points = '<point frame="50" value="3" duration="25" label="a &amp; b"/>\n<point frame="200" label="c"/>'

    events = read_events(save("a.svl", LAYER.format(points)))

    assert rows(events, "row", "start_s", "end_s", "label") == [[2, 0.5, 0.75, "a & b"], [3, 2, 2, "c"]]
    assert events["low_hz"].isna().all()


@pytest.mark.parametrize("labels", ["ab-", [97, 98, 45]])
def test_notmat_times_are_milliseconds(tmp_path, labels):
    savemat(tmp_path / "song.wav.not.mat", {"onsets": [10, 500, 900], "offsets": [90, 600, 950], "labels": labels})

    events = read_events(tmp_path / "song.wav.not.mat")

    assert rows(events, "file", "end_s", "label") == [
        ["song.wav", *row] for row in [(0.09, "a"), (0.6, "b"), (0.95, "-")]
    ]


def test_a_real_notmat_has_the_syllables_and_the_bout_that_it_states(samples):
    events = read_events(samples / "notmat")

    assert len(events) == 78
    assert events["end_s"].max() - events["start_s"].min() == pytest.approx(9.30275)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.xml", '<!DOCTYPE sv [<!ENTITY a "b">]><sv>&a;</sv>', "declares XML entities"),
        ("a.xml", "<html/>", "not a layer from Sonic Visualiser"),
        ("a.svl", LAYER[:40], "damaged"),
        ("a.svl", LAYER.format('<point frame="x"/>'), "row 2"),
        ("a.not.mat", "onsets " * 40, "not a MATLAB file"),
        ("a.not.mat", "", "not a MATLAB file"),
        ("a.TextGrid", "ooBinaryFile\bTextGrid", "Save as text file"),
        (
            "a.TextGrid",
            'File type = "ooTextFile"\n"TextGrid"\n0 1 1 "IntervalTier" "x" 0 1 2 0 1 "a"',
            "ends too early",
        ),
        ("a.TextGrid", 'File type = "ooTextFile"\n"TextGrid" 0 1 1 "TextTier" "x" 0 1 1 0 "a" 1 "b"', "goes on after"),
        ("a.csv", "Audiofilename,Starttime,Endtime,Q\na,1,2,POS\na,3,4,PSO\n", "row 3: .* POS, NEG or UNK"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(save, name, text, message):
    with pytest.raises(InputError, match=message):
        read_events(save(name, text))


def test_ravens_loudest_frequency_is_no_bound(save):
    path = save("a.txt", f"{RAVEN}\tMax Freq (Hz)\n1\tS\t1\t1\t2\t100\t900\t450\n")

    assert rows(read_events(path), "high_hz", "Max Freq (Hz)") == [[900, "450"]]


def test_a_folder_equals_its_tables_read_one_by_one(samples):
    for name in ("audacity", "dcase", "raven", "simple-csv", "sonic-visualiser", "textgrid"):
        parts = [read_events(path) for path in sorted((samples / name).iterdir(), key=lambda path: path.name)]

        whole = read_events(samples / name)

        expected = pd.concat([part for part in parts if len(part)], ignore_index=True)
        expected = expected.fillna(dict.fromkeys(expected.columns[12:], ""))
        pd.testing.assert_frame_equal(whole, expected[whole.columns], check_dtype=False)


def test_tables_in_a_folder_keep_their_own_decimal_marks_selections_and_rows(save, tmp_path):
    for name, end in (("a", "1.234"), ("b", "1.234"), ("c", "2,5")):
        save(f"{name}.txt", f"{RAVEN}\n1\tS\t1\t1\t{end}\t0\t0\n")

    assert rows(read_events(tmp_path), "file", "end_s") == [["a", 1.234], ["b", 1.234], ["c", 2.5]]
    save("b.txt", f"{RAVEN}\n\n1\tS\t1\t3\t2\t0\t0\n")
    with pytest.raises(InputError, match=r"b\.txt, row 3"):
        read_events(tmp_path)


def test_a_folder_may_hold_audio_and_notes_but_no_table_is_lost_unseen(save, tmp_path, caplog):
    caplog.set_level(logging.INFO)
    save("a.txt", "1\t2\twren\n")
    for name in ("a.wav", "README.txt", "CONFIG.TXT", "sites.csv", ".git/x.csv", "field notes.txt"):
        save(name, "Recorded in May, 2024\n")
    save("a.log.xml", "<ST/>")

    assert rows(read_events(tmp_path), "file", "label") == [["a", "wren"]]
    assert "Passed over" in caplog.text
    for name in ("b.csv", "b.txt"):
        path = save(name, "Anfang\tEnde\n1.5\t2\n")
        with pytest.raises(InputError, match=f"{name} has no header.*move it out"):
            read_events(tmp_path)
        path.unlink()


def test_fields_equal_the_clean_ones_after_excel_unless_that_takes_a_guess(save):
    text = "file;start_s;end_s;temp;day;seen;ring\na;0,5;1;12,5;03.05.24;21/05/2024;007\na;1;2;1.200;;3/5/2024;1,2,3\n"
    unsettled = 'file,start_s,end_s,day,birds\na,0.5,1,03/05/2024,"1,2"\n'

    assert rows(read_events(save("a.csv", text)), "temp", "day", "seen", "ring") == [
        ["12.5", "2024-05-03", "2024-05-21", "007"],
        ["1200", "", "2024-05-03", "1,2,3"],
    ]
    assert rows(read_events(save("b.csv", unsettled)), "day", "birds") == [["03/05/2024", "1,2"]]


@pytest.mark.parametrize(
    ("own", "encoding", "label"), [("cp1250", "cp1250", "dzięcioł"), ("UTF-8", "cp949", "참새 박새 직박구리 까치 소리")]
)
def test_a_code_page_is_read_with_a_notice(save, monkeypatch, caplog, own, encoding, label):
    caplog.set_level(logging.INFO)
    monkeypatch.setattr("locale.getencoding", lambda: own)

    assert read_events(save("a.csv", f"start,end,label\n1,2,{label}\n", encoding))["label"].tolist() == [label]
    assert f"read as {encoding}" in caplog.text
