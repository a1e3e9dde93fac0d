"""Users' own tables, whose columns and files may be named like anything of Harken's."""

import shutil
from pathlib import Path

import pytest
from workflows.cards import cells, table, wav, write

import harken
from harken.cli.verbs.summarize import summary_lines
from harken.core.errors import InputError

pytestmark = pytest.mark.usefixtures("scratch")
A, B = "A/20240501_220000.wav", "B/20240502_220000.wav"


@pytest.fixture
def cards(scratch):
    wav(f"cards/{A}", 3600), wav(f"cards/{B}", 1800)


@pytest.mark.parametrize("verb", [harken.status, harken.summarize, harken.export])
@pytest.mark.usefixtures("cards")
def test_no_output_replaces_the_table_of_any_set(verb):
    tables = [table("one.csv", f"{A},1,2,x"), table("two.csv", f"{B},1,2,x"), table("labels/b.csv", f"{B},3,4,x")]
    harken.add("cards", events=["one.csv", "two.csv", "labels"])

    for name in tables:
        with pytest.raises(InputError, match="one of the inputs"):
            verb(set="one", out=name)
    verb(set="one", out=write("labels/summary.csv", "label,events", "x,1"))


@pytest.mark.usefixtures("cards")
def test_by_set_each_has_its_own_hours_and_all_its_events():
    harken.add("cards", events=table("ann.csv", f"{A},1,2,x", f"{B},1,2,x"))
    harken.add(f"cards/{B}", events=[table("bo.csv", f"cards/{B},1,2,x"), table("cy.csv")])
    sets = ["ann", "bo", "cy"]

    by_set = harken.summarize(set=sets, by="set").table

    assert cells(by_set, "set", "events", "recorded_h") == [["ann", 2, 1.5], ["bo", 1, 0.5], ["cy", 0, 0.5]]
    assert harken.summarize(set=sets).events == 2
    assert harken.summarize(set=sets, where="set=bo").hours == 0.5


@pytest.mark.parametrize("name", ["set", "duration_s", "recording_id", "start_sample", "present", "timed", "date"])
@pytest.mark.parametrize("second", ["p", "q"])
@pytest.mark.usefixtures("cards")
def test_a_column_of_a_table_is_kept_and_filters_whatever_its_name(name, second):
    rows = [f"{A},1,3,x,p", f"{A},4,5,x,{second}", f"{B},1,2,x,r"]
    harken.add("cards", events=table("t.csv", *rows, more=f",{name}"))

    assert harken.export()[name].tolist() == ["p", second, "r"]
    assert harken.summarize().duration_s == 4
    assert harken.status(where=f"{name}~r").events == 1
    if name != "duration_s":
        summary = harken.summarize(by=name, report="r.html")
        assert cells(summary.table, name, "events")[-1] == ["r", 1]
        assert any(line.split()[:2] == ["r", "1"] for line in summary_lines(summary))


@pytest.mark.usefixtures("cards")
def test_a_column_of_a_sheet_is_not_hidden_by_one_of_the_events():
    sheet = write("s.csv", "folder,Label,Events", "A,Folkways,gala", "B,Caedmon,talk")

    events = harken.export("cards", events=table("t.csv", f"{A},1,2,x"), metadata=sheet)

    assert cells(events, "label", "label_field", "events_field") == [["x", "Folkways", "gala"]]


def test_a_column_with_gaps_or_dates_still_describes_recordings():
    wav("cards/a.wav", 3600), wav("cards/b.wav", 1800)
    rows = ["a.wav,1,2,x,Ann,2005-01-23", "b.wav,1,2,x,,2015-03-02"]
    harken.add("cards", events=table("t.csv", *rows, more=",whale,date"))

    assert cells(harken.summarize(by="whale").table, "whale", "recorded_h") == [["Ann", 1], ["", 0.5]]
    assert cells(harken.summarize(by="year").table, "year", "recorded_h") == [["2005", 1], ["2015", 0.5]]


@pytest.mark.usefixtures("cards")
def test_a_site_that_only_events_have_gives_no_false_absence():
    harken.add("cards", events=table("t.csv", f"{A},1,2,x,north", more=",site"))

    with pytest.raises(InputError, match="Only the events have a site"):
        harken.summarize(by="site,night")


@pytest.mark.usefixtures("cards")
def test_a_table_with_no_events_is_all_absence_and_no_field_is_dropped_unsaid():
    harken.add("cards", events=table("t.csv"))

    presence = harken.summarize(by="label", format="presence").presence

    assert cells(presence, "folder", "2024-05-01") == [["A", "0"], ["B", "not recorded"]]
    with pytest.raises(InputError, match="cannot be by hour"):
        harken.summarize(by="hour", format="presence")


@pytest.mark.usefixtures("cards")
def test_the_marks_in_a_terminal_are_nights_that_follow_one_another():
    wav("cards/A/20000101_220000.wav")

    lines = list(summary_lines(harken.summarize("cards", events=table("t.csv", f"{A},1,2,x"), by="folder,night")))

    assert [line.split() for line in lines[3:5]] == [["A", "1."], ["B", ".0"]]
    assert "from 2024-05-01 to 2024-05-02" in lines[2]
    assert any("run from 2000-01-01" in line for line in lines)


def test_a_column_about_recordings_in_one_scored_table_filters_both():
    truth = table("truth.csv", "a.wav,1,2,x,Ann", "b.wav,1,2,x,Bo", more=",bird")
    hits = table("hits.csv", "a.wav,1,2,x,0.9", "b.wav,7,8,x,0.9", more=",score")

    assert cells(harken.score(hits, truth=truth, where="bird=Ann").table, "truth", "found", "false")[0] == [1, 1, 0]
    with pytest.raises(InputError, match="Only one of the tables has a site"):
        harken.score(table("h.csv", "a.wav,1,2,x,0.9,n", more=",score,site"), truth=truth, where="site=n")


def test_an_unplugged_recording_keeps_its_name_rather_than_its_copy_s():
    shutil.copy(wav("cards/a.wav"), "cards/a copy.wav")
    harken.add("cards", events=table("t.csv", "a.wav,1,2,x"))
    Path("cards").rename("away")

    assert harken.export()["file"].tolist() == ["a.wav"]
