import datetime as dt

import openpyxl
import pandas as pd
import pytest

from harken.core.errors import InputError
from harken.formats.metadata import read_sheet

CLEAN = """device,Site Name,latitude,elevation,start_date,end_date
00123,Forêt,52.1234,1200,2024-05-03,2024-05-21
00123,Lake,-3.25,35,2024-05-22,
"""
EXPECTED = {
    **dict.fromkeys(["file", "folder", "clock_time", "timezone"], ("", "")),
    "device": ("00123", "00123"),
    "from": ("2024-05-03T00:00:00", "2024-05-22T00:00:00"),
    "until": ("2024-05-22T00:00:00", ""),
    "site_name": ("Forêt", "Lake"),
    "latitude": ("52.1234", "-3.25"),
    "elevation": ("1200", "35"),
}


def dated(*dates):
    return CLEAN.replace("2024-05-03", dates[0]).replace("2024-05-21", dates[1]).replace("2024-05-22", dates[2])


SAVED_AS = {
    "clean": CLEAN,
    "german": CLEAN.replace(",", ";").replace(".", ",").replace("1200", "1.200").replace("2024-05-03", "03.05.2024"),
    "title": "Recorder\nSpring survey,2024\n\n" + CLEAN,
    "thousands": CLEAN.replace("1200", '"1,200"').replace("-3", "\u22123"),
    "synonyms": CLEAN.replace("device", "Serial No.").replace("start_date,end_date", "Date deployed,RETRIEVED"),
    "day-first": dated("03/05/2024", "21/05/2024", "22/05/2024"),
    "month-first": dated("5/3/24", "5/21/24", "5/22/24"),
    "month names": dated("3-May-24", '"May 21, 2024"', "22nd May 2024"),
    "serial numbers": dated("45415", "45433", "45434"),
}


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (tmp_path / "sheet.csv").write_text(text, encoding="utf-8-sig")
        return columns(read_sheet(tmp_path / "sheet.csv", **options))

    return read


def columns(sheet):
    return {name: tuple(sheet[name]) for name in sheet if name != "row"}


@pytest.mark.parametrize("text", SAVED_AS.values(), ids=SAVED_AS)
def test_a_sheet_as_people_save_it_equals_the_clean_one(read, text):
    assert read(text) == EXPECTED


def test_a_workbook_and_a_frame_equal_the_clean_sheet(tmp_path):
    rows = [
        CLEAN.splitlines()[0].split(","),
        ["00123", "Forêt", 52.1234, 1200, dt.date(2024, 5, 3), dt.datetime(2024, 5, 21)],
        [123, "Lake", -3.25, 35.0, dt.date(2024, 5, 22), None],
    ]
    book = openpyxl.Workbook()
    for row in [["Survey"], *rows]:
        book.active.append(row)
    book.active["A4"].number_format = "00000"
    book.save(tmp_path / "sheet.xlsx")

    sheet = read_sheet(tmp_path / "sheet.xlsx")

    assert (columns(sheet), sheet["row"].tolist()) == (EXPECTED, [3, 4])
    assert columns(read_sheet(pd.DataFrame(rows[1:], columns=rows[0]).assign(device="00123"))) == EXPECTED


def test_an_ambiguous_date_names_the_option_that_settles_it(read):
    text = "card,from\nA,03/03/2024\nB,01/02/2024\n"

    with pytest.raises(InputError, match=r"row 3: from is '01/02/2024'.*--date-order day-first.*month-first"):
        read(text)
    assert read(text, date_order="day-first")["from"][1] == "2024-02-01T00:00:00"
    assert read(text, date_order="month-first")["from"][1] == "2024-01-02T00:00:00"


def test_time_columns_make_a_range_exact(read):
    sheet = read("folder,start date,start time,end date,end time\nA\\1\\,2024-05-01,6:30 PM,2024-05-02,00:00\n")

    assert [sheet[name] for name in ("folder", "from", "until")] == [
        ("A/1",),
        ("2024-05-01T18:30:00",),
        ("2024-05-02T00:00:00",),
    ]


@pytest.mark.parametrize(
    ("names", "cells"),
    [
        ("datetime", "2024-05-21T18:30"),
        ("Recorded at", "5/21/24 6:30 PM"),
        ("date,time", "21.05.2024,1830"),
        ("date,start_time,end_time", "2024-05-21,18:30,18:31"),
        ("start,end", "2024-05-21 18:30,2024-05-21 18:31"),
        ("datetime", "45433.7708333333"),
    ],
)
def test_a_row_about_a_file_gives_its_clock_time_and_no_range(read, names, cells):
    sheet = read(f"filename,{names}\na.wav,{cells}\n")

    assert sheet["clock_time"] + sheet["from"] + sheet["until"] == ("2024-05-21T18:30:00", "", "")


def test_a_typed_midnight_is_a_clock_time(read):
    frame = pd.DataFrame({"file": ["a", "b"], "datetime": pd.to_datetime(["2024-05-21 00:00", None])})

    assert read_sheet(frame)["clock_time"].tolist() == ["2024-05-21T00:00:00", ""]
    assert read("file,datetime\na,45433\n")["clock_time"] == ("2024-05-21T00:00:00",)


def test_offsets_are_kept_in_clock_times_and_undone_in_ranges(read):
    assert read("file,datetime\na,2024-05-21T18:30-05:00\n")["clock_time"] == ("2024-05-21T18:30:00-05:00",)
    assert read("device,from,tz\na,2024-05-21T18:30Z,europe/oslo\n")["from"] == ("2024-05-21T20:30:00",)
    assert read("device,UTC offset\na,-5\nb,5.5\nc,\n")["timezone"] == ("UTC-05:00", "UTC+05:30", "")


def test_a_catalogue_keeps_its_dates_and_titles_as_fields(read):
    sheet = read(
        "file,date,title,from,firmware\na,1975,1 May 1968,Boston,1.8.10\nb,spring 1962,x,,1.9.11\nc,13/5/62,,,\n"
    )

    assert sheet["date"] == ("1975", "spring 1962", "1962-05-13")
    assert [sheet[name][0] for name in ("title", "from_field", "firmware")] == ["1 May 1968", "Boston", "1.8.10"]
    assert {*sheet["clock_time"], *sheet["from"]} == {""}


def test_a_lone_date_is_a_day_only_where_it_tells_rows_apart(read):
    days = read("folder,date,weather\nA,2024-05-01,rain\nA,2024-05-02,sun\n")
    cards = read("folder,date,weather\nA,2024-05-01,rain\nB,2024-05-02,sun\n")

    assert (days["from"][1], days["until"][1], "date" in days) == ("2024-05-02T00:00:00", "2024-05-03T00:00:00", False)
    assert (cards["from"], cards["date"]) == (("", ""), ("2024-05-01", "2024-05-02"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("site,habitat\nA,wood\n", "needs a column named file, folder or device"),
        ("device,site\nA,x\n,y\n", "row 3: device is empty"),
        ("device,site\n2.43E+15,x\n", "row 2: .* rounded it"),
        ("device,from\nA,soon\n", "row 2: from is 'soon'"),
        ("device,from,to\nA,2024-05-03,2024-05-01\n", "row 2: .* ends before it starts"),
        ("device,from\nA,13/01/2024\nB,01/13/2024\nC,01/02/2024\n", "row 4: .*--date-order"),
        ("device,from\nA,2024-05-01T10:00Z\n", "Add a timezone column"),
        ("device,timezone\nA,CST\n", "row 2: .* Abbreviations"),
        ("file,datetime\na,noon\n", "row 2: datetime is 'noon'"),
        ("file,date,time\na,2024-05-01,45:10\n", "row 2: time is '45:10'"),
        ("file,Site Name,site_name\na,b,c\n", "would be the field site_name"),
    ],
)
def test_a_bad_sheet_is_refused_with_its_cause(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)
