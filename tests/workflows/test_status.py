import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from workflows.cards import audiomoth, cells, table, wav, write

import harken
from harken.core.errors import InputError

pytestmark = pytest.mark.usefixtures("scratch")


def reasons(status):
    return {problem.file: problem.reason for problem in status.problems}


def field(name, *audio):
    return dict(cells(harken.status(audio).table, "file", name))


def test_every_file_is_a_recording_or_a_problem():
    shutil.copy(wav("cards/a.wav", 1800), "cards/a copy.wav")
    wav("cards/north/b.wav", 900)
    Path("cards/empty.wav").touch()
    write("cards/junk.mp3", "not audio")
    write("cards/._a.wav", "a resource fork")

    first, again, later = harken.add("cards"), harken.add("cards"), harken.status()

    assert (first.new, again.new) == (2, 0)
    for status in (first, again, later):
        assert (status.recordings, status.hours, status.events) == (2, 0.75, 0)
        assert list(reasons(status)) == ["a copy.wav", "empty.wav", "junk.mp3"]


def test_a_folder_of_nothing_but_broken_files_is_listed_and_one_without_audio_is_refused():
    write("cards/junk.wav", "not audio")
    write("notes/a.txt", "")

    assert list(reasons(harken.add("cards"))) == ["junk.wav"]
    with pytest.raises(InputError, match="no audio files"):
        harken.add("notes")


def test_status_loads_no_pandas():
    wav("cards/a.wav")
    harken.add("cards", events=table("t.csv", "a.wav,1,2,x"))

    result = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "harken", "status"], capture_output=True, text=True
    )

    assert "1 recording (60 s) and 1 event" in result.stdout
    assert "pandas" not in result.stderr


def test_a_bare_add_finds_what_is_new_and_changed_in_the_added_folders():
    wav("cards/a.wav")
    harken.add(["cards", wav("single.wav")])
    wav("cards/later/b.wav")
    wav("single.wav", 120)

    assert harken.status().recordings == 2
    assert (harken.add().new, field("duration_s")) == (2, {"a.wav": 60, "later/b.wav": 60, "single.wav": 120})


def test_a_moved_folder_is_missed_then_found_again_with_its_events_fields_and_zone():
    wav("cards/20240501_220000.wav")
    sheet = write("sites.csv", "file,site", "20240501_220000.wav,north")
    harken.add("cards", events=table("t.csv", "20240501_220000.wav,1,2,x"), metadata=sheet, timezone="Europe/Oslo")
    before = harken.export()
    Path("cards").rename("moved")

    assert "no longer" in reasons(harken.status())["20240501_220000.wav"]
    assert harken.summarize().events == 1  # Counting needs no audio.
    assert (harken.add("moved").new, harken.status().problems) == (0, [])
    pd.testing.assert_frame_equal(harken.export(), before)
    assert cells(before, "site", "clock_time") == [["north", "2024-05-01T22:00:01.000+02:00"]]


def test_a_card_that_is_reused_keeps_the_events_of_what_it_held():
    harken.add(wav("card/1.wav", 60).parent, events=table("card/t.csv", "1.wav,1,2,first"))
    harken.add(wav("card/1.wav", 90).parent, events=table("card/t.csv", "1.wav,3,4,second"))

    assert (harken.status().recordings, harken.status().events) == (2, 2)
    assert cells(harken.export(set=["t", "t-2"]), "file", "label") == [["1.wav (2)", "first"], ["1.wav", "second"]]


def test_clock_time_comes_from_the_sheet_else_guano_else_the_comment_else_the_name():
    comment, guano = audiomoth("03:00:00 02/01/2021", "UTC+5:30"), "Timestamp: 2022-01-02T03:00:00"
    for name, options in {
        "sheet": {"comment": comment, "guano": guano},
        "guano": {"comment": comment, "guano": guano},
        "audiomoth": {"comment": comment},
        "name": {},
    }.items():
        wav(f"cards/{name}_20200102_030000.wav", **options)
    wav("cards/none.wav")

    status = harken.add("cards", metadata=write("s.csv", "file,datetime", "sheet_20200102_030000.wav,2023-01-02 03:00"))

    assert dict(cells(status.table, "clock_source", "clock_time")) == {
        "sheet": "2023-01-02T03:00:00.000",
        "guano": "2022-01-02T03:00:00.000",
        "audiomoth": "2021-01-02T03:00:00.000+05:30",
        "name": "2020-01-02T03:00:00.000",
        "": "",
    }


def test_a_zone_belongs_to_its_folder_and_to_the_files_that_arrive_there():
    for name in ("peru/a.wav", "india/b.wav"):
        wav(name, comment=audiomoth("03:00:00 02/01/2021"))
    harken.add("peru", timezone="America/Lima")
    harken.add("india", timezone="Asia/Kolkata")
    wav("peru/c.wav", comment=audiomoth("04:00:00 02/01/2021"))
    harken.add()

    with pytest.raises(InputError, match="several time zones"):
        harken.status(timezone="UTC")
    assert field("clock_time") == {
        "a.wav": "2021-01-01T22:00:00.000-05:00",
        "b.wav": "2021-01-02T08:30:00.000+05:30",
        "c.wav": "2021-01-01T23:00:00.000-05:00",
    }


def test_a_sheet_joins_by_file_folder_or_device_and_the_closest_row_wins():
    for name in ("Nord/a.wav", "Nord/card 2/b.wav", "Nord/c.wav", "d.wav", "e.wav"):
        wav(f"cards/{name}", guano="Serial: 0042" * (name != "e.wav"))
    harken.add("cards", metadata=write("files.csv", "file,site", "C.WAV,by file", "nowhere.wav,x"))
    status = harken.add(
        metadata=[
            write("folders.csv", "folder,site", "nord,by folder", r"D:\Field\Nord\card 2,by inner folder"),
            write("devices.csv", "device,site,habitat", "42,by device,oak", "43,x,y"),
        ]
    )

    assert reasons(status) == {"devices.csv, row 3": "No recording has the device 43."}
    assert cells(status.table, "file", "site", "habitat") == [
        ["Nord/a.wav", "by folder", "oak"],
        ["Nord/c.wav", "by file", "oak"],
        ["Nord/card 2/b.wav", "by inner folder", "oak"],
        ["d.wav", "by device", "oak"],
        ["e.wav", "", ""],
    ]


def test_date_ranges_follow_a_device_from_site_to_site_in_local_time():
    sheet = write(
        "s.csv",
        "device;site;start date;end date;timezone",
        "24F319055FDF2F5B;ridge;01.05.2024;14.05.2024;America/Lima",
        "24F319055FDF2F5B;river;15.05.2024;31.05.2024;America/Lima",
    )
    wav("cards/a.wav", comment=audiomoth("03:00:00 15/05/2024"))
    harken.add("cards", metadata=sheet)
    wav("cards/b.wav", comment=audiomoth("06:00:00 15/05/2024"))
    wav("cards/c.wav", comment=audiomoth("06:00:00 15/06/2024"))

    assert field("site", "cards") == {"a.wav": "ridge", "b.wav": "river", "c.wav": ""}


@pytest.mark.parametrize(
    ("rows", "cause"),
    [(["1.wav,a"], "row 2: 1.wav could be"), (["north/1.wav,a", "north/1.wav,b"], "row 3: Row 2 gives north/1.wav")],
)
def test_an_ambiguous_sheet_is_refused_whole(rows, cause):
    wav("cards/north/1.wav"), wav("cards/south/1.wav")

    with pytest.raises(InputError, match=cause):
        harken.add("cards", metadata=write("s.csv", "file,site", *rows))
    assert harken.status().sheets == []


def test_each_card_may_bring_its_own_sheet_for_the_same_names():
    for card in ("north", "south"):
        harken.add(wav(f"{card}/1.wav").parent, metadata=write(f"{card}.csv", "file,site", f"1.wav,{card}"))

    assert field("site") == {"north/1.wav": "north", "south/1.wav": "south"}
    assert field("site", "north") == {"1.wav": "north"}


def test_a_renamed_folder_keeps_its_fields_unless_the_sheet_knows_the_new_name():
    wav("cards/a/1.wav"), wav("cards/b/2.wav")
    harken.add("cards", metadata=write("s.csv", "folder,site", "c,lake", "a,ridge", "b,river"))
    Path("cards/a").rename("cards/old"), Path("cards/b").rename("cards/c")

    assert field("site", "cards") == {"c/2.wav": "lake", "old/1.wav": "ridge"}


def test_a_corrected_sheet_replaces_itself():
    harken.add(wav("a.wav"), metadata=write("s.csv", "file,sight", "a.wav,x"))
    status = harken.add(metadata=write("s.csv", "file,site", "a.wav,y"))

    assert "sight" not in status.table
    assert field("site") == {"a.wav": "y"}


def test_recorded_time_is_shown_for_each_site_and_day():
    wav("cards/north/20240501_233000.wav", 7200), wav("cards/south/20240503_010000.wav", 900), wav("cards/south/x.wav")

    status = harken.add("cards", report="status.html", out="recordings.csv")

    assert cells(status.coverage, "folder", "date", "hours") == [
        ["north", "2024-05-01", 0.5],
        ["north", "2024-05-02", 1.5],
        ["south", "2024-05-03", 0.25],
        ["south", "", pytest.approx(1 / 60)],
    ]
    assert "north" in Path("status.html").read_text("utf-8")
    assert pd.read_csv("recordings.csv")["duration_s"].tolist() == [7200, 900, 60]


def test_the_filter_limits_recordings_hours_and_events():
    wav("cards/north/20240501_233000.wav", 7200), wav("cards/south/20240503_010000.wav", 900)
    rows = ["20240501_233000.wav,1,2,x", "20240501_233000.wav,2000,2001,x", "20240503_010000.wav,1,2,x"]
    harken.add("cards", events=table("t.csv", *rows))

    status = harken.status(where="folder=north and date=2024-05-02")

    assert (status.recordings, status.hours, status.events) == (1, 1.5, 1)


def test_removing_can_be_undone_and_deletes_nothing():
    wav("cards/north/a.wav"), wav("cards/south/b.wav"), write("cards/junk.wav", "x")
    sheet = write("s.csv", "folder,site", "north,n", "south,s")
    harken.add("cards", events=table("t.csv", "a.wav,1,2,x", "b.wav,1,2,x"), metadata=sheet)
    states = [harken.status().as_json()]

    for what in ({"audio": "cards/junk.wav"}, {"where": "site=n"}, {"metadata": "s.csv"}, {"set": "t"}):
        harken.remove(**what)
        states.append(harken.status().as_json())

    sizes = [(one["recordings"], one["events"], len(one["problems"]), len(one["sheets"])) for one in states]
    assert sizes == [(2, 2, 1, 1), (2, 2, 0, 1), (1, 1, 0, 1), (1, 1, 0, 0), (1, 0, 0, 0)]
    for state in reversed(states[:-1]):
        assert harken.remove(undo=True).is_undone
        assert harken.status().as_json() == state
    with pytest.raises(InputError, match="no removal"):
        harken.remove(undo=True)
    assert Path("cards/north/a.wav").exists()


def test_a_removed_file_stays_out_until_it_is_named_itself():
    wav("cards/a.wav"), wav("cards/setup.wav")
    harken.add("cards", events=table("t.csv", "setup.wav,1,2,voice"))
    harken.remove("setup.wav")  # As results name it.
    Path("cards").rename("moved")

    assert "removed" in reasons(harken.add("moved"))["setup.wav"]
    assert (harken.add().recordings, harken.status().events) == (1, 0)
    assert (harken.add("moved/setup.wav").events, harken.status().recordings) == (1, 2)


def test_removing_a_copy_keeps_the_recording_and_removing_a_lost_folder_forgets_it():
    shutil.copy(wav("cards/a.wav"), "cards/copy.wav")
    harken.add(["cards", wav("lost/b.wav").parent])
    shutil.rmtree("lost")

    assert harken.remove(["cards/copy.wav", "lost"]).files == 2
    assert (harken.status().recordings, harken.status().problems) == (1, [])


@pytest.mark.parametrize(
    ("what", "cause"),
    [
        ({}, "Name what"),
        ({"audio": "x"}, "no recording at x"),
        ({"set": "x"}, "No one set"),
        ({"metadata": "x"}, "not one sheet"),
        ({"where": "hour=23"}, "wholly"),
    ],
)
def test_a_removal_that_names_nothing_is_refused(what, cause):
    harken.add(wav("20240501_233000.wav", 7200))

    with pytest.raises(InputError, match=cause):
        harken.remove(**what)
    assert harken.status().recordings == 1
