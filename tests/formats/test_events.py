import datetime as dt

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from harken.core.errors import InputError
from harken.formats.events import events_from_frame, read_events

HEADER = "file,start_s,end_s,label,low_hz\n"
CLEAN = HEADER + "Jørn.wav,0.5,62.125,Mäusebussard,1200\nb.wav,1234.5,1236,007,27840\n"
EXPECTED = [["Jørn.wav", 0.5, 62.125, "Mäusebussard", 1200], ["b.wav", 1234.5, 1236, "007", 27840]]
GERMAN = CLEAN.replace(",", ";").replace(".5", ",5").replace(".125", ",125")


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8", name="calls.csv"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return read_events(tmp_path / name)

    return read


def values(events):
    return events[["file", "start_s", "end_s", "label", "low_hz"]].to_numpy().tolist()


SAVED_AS = {
    "windows lines": CLEAN.replace("\n", "\r\n"),
    "mac lines": CLEAN.replace("\n", "\r"),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",", " , "),
    "decimal commas": GERMAN,
    "grouped by points": GERMAN.replace("1234", "1.234").replace("27840", "27.840"),
    "grouped by spaces": GERMAN.replace("1234", "1\u00a0234"),
    "grouped by commas": CLEAN.replace("27840", '"27,840"'),
    "title": 'sep=,\nSurvey "A", 2024\n\n' + CLEAN,
    "empty rows": CLEAN.replace("\n", ",\n,,,,\n  \n"),
    "words": CLEAN.replace(HEADER, "File Name,Start (s),END TIME,Species,Low Freq (Hz)\n"),
    "unit in header": CLEAN.replace("low_hz", "Low (kHz)").replace("1200", "1.2").replace("27840", "27.84"),
    "units in cells": CLEAN.replace("0.5", "500 ms").replace("1200", "1.2kHz"),
    "clock times": CLEAN.replace("62.125", "01:02.125").replace("1236", "0:20:36"),
    "split accents": CLEAN.replace("ä", "a\u0308"),
}


@pytest.mark.parametrize("text", SAVED_AS.values(), ids=SAVED_AS)
def test_a_table_as_people_save_it_equals_the_clean_one(read, text):
    assert values(read(text)) == EXPECTED


@pytest.mark.parametrize(
    ("label", "encoding"),
    [
        *[(label, "utf-8") for label in ("Roë Bäsü-Naçnélü", "👩‍🎨 ✅", "°±÷§")],
        *[("Jørn 观鸟", encoding) for encoding in ("utf-8-sig", "utf-16")],
        *[("Jørn", "cp1252"), ("зяблик", "cp1251"), ("ウグイス", "cp932"), ("观鸟", "gb18030")],
    ],
)
def test_labels_survive_the_encodings_that_excel_saves(read, label, encoding):
    assert read(f"{HEADER}a.wav,1,2,{label},\n", encoding)["label"].tolist() == [label]


def test_names_and_labels_stay_text(read):
    events = read(HEADER + "007,1,2,NA,\n1e3,1,2,1.50,\nNA,1,2,,\n")

    assert events["file"].tolist() == ["007", "1e3", "NA"]
    assert events["label"].tolist() == ["NA", "1.50", ""]


def test_rows_are_numbered_as_in_a_spreadsheet(read):
    assert read(f'Title\n\n{HEADER}a,1,2,"two\nlines",\n\nb,1,2,x,\n')["row"].tolist() == [4, 6]


def test_other_columns_are_fields(read):
    events = read("file,start_s,end_s,Site,row\na.wav,1,2,01,9\n")

    assert events[["row", "label", "Site", "row_field"]].to_numpy().tolist() == [[2, "", "01", "9"]]


def test_verdicts_are_normalised(read):
    events = read("file,start_s,end_s,verdict\n" + "".join(f"a,1,2,{word}\n" for word in ["Yes", "FALSE", "?", ""]))

    assert events["verdict"].tolist() == ["present", "absent", "unsure", ""]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEADER + "a,1,2,x,\na,5,3,x,\n", r"row 3: end_s is '3'\. The event ends before it starts"),
        (HEADER + "a,about 1,2,x,\n", r"row 2: start_s is 'about 1'\. Write seconds"),
        (HEADER + "a,1,inf,x,\n", "row 2: end_s is 'inf'"),
        (HEADER + "a,1,1:75,x,\n", "row 2: end_s is '1:75'"),
        (HEADER + "a,,2,x,\n", "row 2: start_s is empty"),
        (HEADER + "a,-1,2,x,\n", "row 2: start_s is '-1'"),
        (HEADER + ",1,2,x,\n", "row 2: file is empty"),
        (HEADER + 'a,1,"1,234",x,\n', "could be 1.234 or 1234"),
        (HEADER + "a,1,5,2,5,x,100\n", "row 2 has more cells than the header"),
        (HEADER + 'a,1,2,"x,\nb,1,2,y,\n', "row 2 .* quotation marks"),
        (HEADER + "a,1,2,x,\nTotal,1,2,,\n", "row 3: .* totals"),
        ("file,start_s,end_s,low_hz,high_hz\na,1,2,900,800\n", "swapped"),
        ("file,start_s,end_s,channel\na,1,2,0.5\n", "whole numbers"),
        ("file,start_s,end_s,verdict\na,1,2,wren\n", "present, absent or unsure"),
        ("file,start,onset,end\na,1,2,3\n", "both 'start' and 'onset'"),
        ("file,start_s,end_s,label,label\n", "several columns named 'label'"),
        ("file,when\na,1\n", "starts with 'file,when'"),
        ("fLaC\0\0\0\x22", "not a text table"),
        ("", "is empty"),
    ],
)
def test_a_bad_table_is_refused_with_its_cause(read, text, message):
    with pytest.raises(InputError, match=rf"calls\.csv.*{message}"):
        read(text)


@pytest.mark.parametrize(("limit", "message"), [("files.MAX_BYTES", "MB, the"), ("tables.MAX_CELLS", "cells, the")])
def test_a_table_past_a_limit_is_refused(read, monkeypatch, limit, message):
    monkeypatch.setattr(f"harken.formats.{limit}", 10)

    with pytest.raises(InputError, match=message):
        read(CLEAN)


def workbook(path, *sheets):
    book = openpyxl.Workbook()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def test_a_workbook_is_read_with_its_typed_cells(tmp_path):
    rows = [
        ["Survey"],
        [],
        ["File", "Start_s", "End_s", "Label", "day"],
        ["a.wav", 1.234, dt.time(0, 1, 2, 500_000), 7, dt.datetime(2024, 5, 1)],
        [12, "0,5", dt.timedelta(seconds=90), "007"],
    ]

    events = read_events(workbook(tmp_path / "calls.xlsx", [["Notes"]], rows))

    assert events[["row", "file", "start_s", "end_s", "label", "day"]].to_numpy().tolist() == [
        [4, "a.wav", 1.234, 62.5, "7", "2024-05-01"],
        [5, "12", 0.5, 90, "007", ""],
    ]


def test_two_sheets_of_events_are_not_guessed_between(tmp_path):
    rows = [["file", "start_s", "end_s"], ["a.wav", 1, 2]]

    with pytest.raises(InputError, match="several sheets"):
        read_events(workbook(tmp_path / "calls.xlsx", rows, rows))


def test_a_damaged_workbook_is_named(read):
    with pytest.raises(InputError, match="not an Excel workbook"):
        read(CLEAN, name="calls.xlsx")


def test_a_frame_gets_the_same_checks_and_is_left_alone():
    frame = pd.DataFrame(
        {"file": ["a", "b"], "start_s": [1, 5], "end_s": ["0:02", 4], "label": [7, None]}, index=[9, 9]
    )
    before = frame.copy()

    assert events_from_frame(frame.head(1))[["end_s", "label"]].to_numpy().tolist() == [[2, "7"]]
    with pytest.raises(InputError, match="row 2: end_s is '4'"):
        events_from_frame(frame)
    pd.testing.assert_frame_equal(frame, before)


def test_checking_a_table_that_was_read_changes_nothing(read):
    events = read("Title\n" + CLEAN)

    pd.testing.assert_frame_equal(events_from_frame(events), events, check_dtype=False)


@given(st.lists(st.integers(0, 10**9), min_size=1, max_size=5), st.sampled_from([",.", ".,", " ,", "'."]))
def test_numbers_read_alike_in_every_convention(hundredths, marks):
    texts = [f"{number / 100:,.2f}".translate(str.maketrans(",.", marks)) for number in hundredths]

    events = events_from_frame(pd.DataFrame({"file": "a", "start_s": 0, "end_s": texts}))

    assert events["end_s"].tolist() == [number / 100 for number in hundredths]


def test_real_tables_agree_with_pandas(data):
    for name in ("bats", "birds", "whales"):
        events, expected = read_events(data / name / "events.csv"), pd.read_csv(data / name / "events.csv", dtype=str)

        assert events["label"].tolist() == expected["label"].tolist()
        np.testing.assert_array_equal(events[["start_s", "end_s"]], expected[["start_s", "end_s"]].astype(float))
