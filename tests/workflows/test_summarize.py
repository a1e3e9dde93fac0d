from collections import Counter
from datetime import UTC, datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from workflows import scenes
from workflows.cards import audiomoth, cells, table, wav, write

import harken
from harken.core.errors import InputError

pytestmark = pytest.mark.usefixtures("scratch")


@pytest.fixture
def survey(scratch):
    """Two sites. North has 1 h on the nights of 1 and 3 May, the second after midnight; south has 0.5 h on 2 May."""
    wav("cards/A/20240501_220000.wav", 3600), wav("cards/A/20240504_020000.wav", 3600)
    wav("cards/B/20240502_230000.wav", 1800)
    rows = [
        "A/20240501_220000.wav,10,12,owl,",
        "A/20240501_220000.wav,20,24,owl,present",
        "A/20240504_020000.wav,5,6,owl,absent",
        "B/20240502_230000.wav,5,6,owl,unsure",
        "B/20240502_230000.wav,8,11,fox,",
    ]
    sheet = write("sites.csv", "folder,site", "A,north", "B,south")
    harken.add("cards", events=table("calls.csv", *rows, more=",verdict"), metadata=sheet)


@pytest.mark.usefixtures("survey")
class TestASurvey:
    def test_counts_are_set_against_all_the_time_that_was_looked_through(self):
        summary = harken.summarize(by="site")

        assert cells(summary.table, *summary.table.columns) == [
            ["north", 2, 6.0, 0, 2, 2.0, 1.0, 0.05],
            ["south", 1, 3.0, 1, 1, 0.5, 2.0, 0.1],
        ]
        assert "Rejected, and so left out: 1 event." in summary.notes

    def test_a_label_that_a_site_lacks_gets_a_zero(self):
        assert cells(harken.summarize(by="Site, label").table, "site", "label", "events", "recorded_h") == [
            ["north", "fox", 0, 2.0],
            ["north", "owl", 2, 2.0],
            ["south", "fox", 1, 0.5],
            ["south", "owl", 0, 0.5],
        ]

    def test_the_site_by_night_table_tells_absence_from_no_recording(self):
        harken.add(wav("cards/B/20240503_230000.wav").parent)

        harken.summarize(format="presence", where="label=owl", out="nights.csv", report="nights.html")

        assert Path("nights.csv").read_text().splitlines() == [
            "site,2024-05-01,2024-05-02,2024-05-03",
            "north,1,not recorded,0",
            "south,not recorded,unsure,not searched",
        ]
        assert "not searched" in Path("nights.html").read_text("utf-8")

    def test_one_label_never_passes_for_another_in_that_table(self):
        assert cells(harken.summarize().presence, "site", "label", "2024-05-02") == [
            ["north", "fox", "not recorded"],
            ["north", "owl", "not recorded"],
            ["south", "fox", "1"],
            ["south", "owl", "unsure"],
        ]

    def test_by_site_and_night_a_night_without_recording_has_a_row_but_no_count(self):
        summary = harken.summarize(by=["night", "site"], where="site=north")

        assert cells(summary.table, "night", "present", "events") == [
            ["2024-05-01", "1", 2],
            ["2024-05-02", "not recorded", None],
            ["2024-05-03", "0", 0],
        ]

    def test_a_filter_that_leaves_nothing_says_what_there_is(self):
        with pytest.raises(InputError, match="Their site is 'north', 'south'"):
            harken.summarize(where="site=North")
        with pytest.raises(InputError, match=r"no field 'sight'.*'site'"):
            harken.summarize(by="sight")
        assert "No event has label=Owl. There are 'owl', 'fox'." in harken.summarize(where="label=Owl").notes

    def test_several_sets_are_never_mixed_unasked_nor_counted_twice(self):
        harken.export(out="again.csv")
        harken.add(events="again.csv")

        with pytest.raises(InputError, match=r"(?s)--set NAME.*again: 4 events.*calls: 4 events"):
            harken.summarize()
        assert harken.summarize(set=["calls", "again.csv"]).events == harken.summarize(set="again").events == 3

    def test_no_output_replaces_a_table_or_sheet_that_was_added(self):
        for name in ("calls.csv", "sites.csv"):
            with pytest.raises(InputError, match="one of the inputs"):
                harken.summarize(out=name)


@pytest.mark.parametrize("zone", ["Europe/Berlin", "Asia/Kathmandu", "America/St_Johns"])
@pytest.mark.parametrize("where", [None, "time=22:20..03:05"])
def test_hours_and_nights_agree_with_a_count_minute_by_minute_across_a_change_of_clocks(zone, where):
    rng, rows, minutes, events = np.random.default_rng(0), [], Counter(), Counter()
    for number in range(12):
        start = datetime(2024, 10, 26 + number % 2 * 5, tzinfo=UTC) + timedelta(minutes=int(rng.integers(4000)))
        n_minutes = int(rng.integers(1, 900))
        wav(f"cards/{number}.wav", 60 * n_minutes, rate_hz=1, comment=audiomoth(f"{start:%H:%M:%S %d/%m/%Y}"))
        for minute in range(n_minutes):
            local = (start + timedelta(minutes=minute)).astimezone(ZoneInfo(zone)).replace(tzinfo=None)
            has_event = rng.random() < 0.1
            rows += [f"{number}.wav,{60 * minute},{60 * minute + 1},x"] * has_event
            if where is None or not "03:05" <= f"{local:%H:%M}" < "22:20":
                key = str((local - timedelta(hours=12)).date()), str(local.hour)
                minutes[key] += 1
                events[key] += has_event

    counts = harken.summarize("cards", events=table("t.csv", *rows), by="night,hour", timezone=zone, where=where).table

    found = counts.set_index(["night", "hour"])
    assert (found["recorded_h"] * 60).to_dict() == pytest.approx(dict(minutes))
    assert found["events"].to_dict() == dict(events)


def test_utc_is_not_taken_for_local_time():
    harken.add(wav("a.wav", comment=audiomoth("03:00:00 02/01/2021")), events=table("t.csv", "a.wav,1,2,x"))

    with pytest.raises(InputError, match="--timezone"):
        harken.summarize(by="hour")
    assert cells(harken.export(), "clock_time", "night") == [["2021-01-02T03:00:01.000+00:00", ""]]
    assert "Nights are not shown" in Path(harken.summarize(report="r.html").written[0]).read_text("utf-8")
    assert cells(harken.summarize(by="date,hour", timezone="UTC-5").table, "date", "hour") == [["2021-01-01", "22"]]


def test_recordings_without_a_clock_have_a_row_of_their_own_and_fail_any_filter_on_time():
    wav("cards/20240501_220000.wav"), wav("cards/x.wav")
    harken.add("cards", events=table("t.csv", "x.wav,1,2,a", "20240501_220000.wav,1,2,a"))

    assert cells(harken.summarize(by="hour").table, "hour", "events") == [["22", 1], ["", 1]]
    filtered = harken.summarize(where="hour!=3")
    assert (filtered.events, filtered.notes) == (1, ["The filter left out 1 recording whose hour is not known."])


def test_a_catalogue_may_give_only_a_date_or_a_year_and_outranks_the_day_of_copying():
    wav("tapes/a_20190101_120000.wav"), wav("tapes/b.wav"), wav("tapes/c.wav")
    rows = ["a_20190101_120000.wav,1975-03-02,Creeley", "b.wav,spring 1962,Olson", "c.wav,1975,Creeley"]
    harken.add("tapes", events=table("t.csv", "b.wav,0,6,clap"), metadata=write("s.csv", "file,date,poet", *rows))

    assert cells(harken.summarize(by="year").table, "year", "recordings") == [["1962", 1], ["1975", 2]]
    assert cells(harken.summarize(by="poet", where="year<1970").table, "poet", "seconds_per_minute") == [["Olson", 6]]
    assert harken.summarize(where="date>=1975-01-01").recordings == 2
    assert harken.summarize(where="date<1970").events == 1
    assert "The filter left out 1 recording whose date is too vague for date>1975-02: '1975'." in (
        harken.summarize(where="date>1975-02").notes
    )
    assert cells(harken.summarize(by="poet,date").table, "date") == [["1975"], ["1975-03-02"], ["spring 1962"]]


def test_a_triggered_recording_is_timed_by_its_clock(data):
    path = data / "formats" / "audio" / "recorders" / "AudiomothNoBatCalls.WAV"
    status = harken.add(path, timezone="UTC")
    duration_s, start = status.table["duration_s"][0], datetime.fromisoformat(status.table["clock_time"][0])

    last = harken.export(events=table("t.csv", f"{path.name},{duration_s},{duration_s},x"))

    assert duration_s < 1
    assert datetime.fromisoformat(last["clock_time"][0]) - start == timedelta(seconds=10)
    assert harken.summarize().hours * 3600 == pytest.approx(10)


def test_a_column_that_describes_every_recording_divides_the_hours_and_any_other_does_not():
    wav("cards/a.wav", 3600), wav("cards/b.wav", 1800)
    rows = ["a.wav,1,2,x,Ann,soft", "a.wav,3,4,x,Ann,loud", "b.wav,1,2,x,Bo,loud"]
    harken.add("cards", events=table("t.csv", *rows, more=",bird,kind"))

    assert cells(harken.summarize(by="bird").table, "bird", "recorded_h") == [["Ann", 1], ["Bo", 0.5]]
    assert cells(harken.summarize(by="kind").table, "kind", "recorded_h") == [["loud", 1.5], ["soft", 1.5]]
    assert cells(harken.export(), "bird", "kind") == [["Ann", "soft"], ["Ann", "loud"], ["Bo", "loud"]]


def test_a_table_for_each_recording_covers_only_those_that_have_one():
    wav("cards/a.wav"), wav("cards/b.wav"), wav("cards/c.wav")
    write("labels/a.txt", "1\t2\towl")
    write("labels/b.Table.1.selections.txt", "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)")

    summary = harken.summarize("cards", events="labels", by="file")

    assert cells(summary.table, "file", "events") == [["a.wav", 1], ["b.wav", 0]]
    assert "Not looked through, and so left out: 1 recording." in summary.notes


def test_a_table_does_not_cover_folders_that_it_never_names():
    wav("cards/a.wav"), wav("cards/b.wav"), wav("other/c.wav")
    harken.add(["cards", "other"])

    assert harken.summarize(events=table("t.csv", "a.wav,1,2,x"), by="file").table["file"].tolist() == [
        "a.wav",
        "b.wav",
    ]


def test_events_without_audio_are_counted_but_in_no_rate():
    summary = harken.summarize(
        events=table("t.csv", "20240501_235959.wav,0.5,2,x", "20240501_235959.wav,2,3,x"), by="date"
    )

    assert cells(summary.table, "date", "events", "duration_s", "events_per_hour") == [
        ["2024-05-01", 1, 1.5, None],
        ["2024-05-02", 1, 1.0, None],
    ]


def test_a_search_keeps_to_its_filter_and_so_does_its_summary():
    calls = scenes.spaced(scenes.sweep())
    across = scenes.record("north/20240501_215950.wav", calls)
    scenes.record("north/20240501_120000.wav", calls)
    later = scenes.record("south/20240502_230000.wav", calls)

    hits = scenes.find(later.head(5), where=["hour=22..4", "folder=north"])

    assert scenes.errors(hits, across[across["start_s"] >= 10]) == (0, 0)
    assert hits["clock_time"].str.startswith("2024-05-01T22:00:0").all()
    assert hits.attrs["hours"] * 3600 == pytest.approx(10)
    summary = harken.summarize(collection="collection", by="folder,night")
    assert cells(summary.table.dropna(subset="events"), "folder", "events", "recorded_h") == [
        ["north", 5, pytest.approx(10 / 3600)]
    ]


def test_searching_another_card_loses_no_hits_and_searching_all_replaces_both():
    calls = scenes.spaced(scenes.sweep())
    examples = scenes.record("north/a.wav", calls).head(5).assign(file="a.wav")
    scenes.record("south/b.wav", calls)

    def sets_after(audio):
        harken.find(audio, examples=examples, workers=1)
        return {one["name"]: one["events"] for one in harken.status().sets}

    assert sets_after("audio/north") == {"find:call": 10}
    assert sets_after("audio/south") == sets_after("audio/south") == {"find:call": 10, "find:call-2": 10}
    assert sets_after("audio") == {"find:call": 20}
