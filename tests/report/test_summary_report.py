import numpy as np
import pandas as pd
import pytest
from report.pages import Page

from harken.core.errors import Problem
from harken.report.summary import write_summary_report

NO_EFFORT = "not recorded, or not searched"


def report(folder, by, rows, **given):
    """Each row holds the `by` values, the events and the hours recorded. An event lasts 6 s."""
    table = pd.DataFrame(rows, columns=[*by, "events", "recorded_h"])
    table = table.assign(duration_s=table["events"] * 6.0, unsure=0, recordings=1)
    table["events_per_hour"] = table["events"] / table["recorded_h"]
    table["seconds_per_minute"] = table["duration_s"] / table["recorded_h"] / 60
    usual = {"presence": None, "activity": None, "settings": {}, "problems": [], "notes": []}
    write_summary_report(folder / "summary.html", by=by, table=table, **usual | given)
    return Page(folder / "summary.html")


def test_sites_are_ranked_by_rate_with_their_effort_beside_it(tmp_path):
    page = report(tmp_path, ["site"], [("busy", 100, 50), ("brief", 30, 2), ("quiet", 0, 9)])

    assert "130 events by site Highest rate: brief , with 15 per recorded hour (30 events in 2 h)." in page.text
    assert "brief 15 1.5 2 busy 2 0.2 50 quiet 0 0 9" in page.text


@pytest.mark.parametrize(("other_h", "words"), [(np.nan, "These events have no audio"), (1, "Some groups have no")])
def test_events_without_audio_are_plotted_as_counts(tmp_path, other_h, words):
    page = report(tmp_path, ["poet"], [("A", 7, np.nan), ("B", 3, other_h)])

    assert "Most events: A , with 7." in page.text
    assert words in page.text
    assert "per recorded hour" not in page.text


def test_a_night_with_no_events_is_not_a_night_with_no_recording(tmp_path):
    rows = [("2024-05-01", 8, 4), ("2024-05-02", 0, 4), ("2024-05-04", 1, 4), ("", 5, 1)]
    page = report(tmp_path, ["night"], rows)
    hints = page.hints()

    assert "2 May 2024: 0 per hour (0 events in 4 h)" in hints
    assert "1 May 2024: 0.2 s per minute (8 events in 4 h)" in hints
    assert {one["data-hint"] for _, one in page.tags if one.get("class") == "none" and "data-hint" in one} == {
        f"3 May 2024: {NO_EFFORT}"
    }
    assert "Not drawn: 5 events with no night." in page.text
    assert "Highest rate with a known night: 2024-05-01" in page.text


def test_a_pooled_rate_is_all_events_over_all_hours(tmp_path):
    page = report(tmp_path, ["date"], [("2024-01-01", 10, 1), ("2024-01-07", 10, 9), ("2026-01-01", 1, 1)])

    assert "Week of 1 Jan 2024: 2 per hour (20 events in 10 h)" in page.hints()


@pytest.mark.parametrize(("peak", "axis"), [(23, "12:00 15:00 18:00 21:00 00:00"), (9, "00:00 03:00 06:00 09:00")])
def test_the_hours_are_centred_on_the_activity(tmp_path, peak, axis):
    page = report(tmp_path, ["hour"], [(str(hour), 50 * (hour == peak), 2) for hour in range(24)])
    bars = [(one["data-hint"], page.tags[at + 2][1]) for at, (tag, one) in enumerate(page.tags) if tag == "g"]
    hint, tallest = max(bars[:24], key=lambda bar: float(bar[1]["height"]))

    assert axis in page.text
    assert hint.startswith(f"{peak:02}:00")
    assert int(float(tallest["x"]) * 0.24) == (peak - int(axis[:2])) % 24


def test_two_fields_give_a_heat_map_whose_effort_is_not_added_across_labels(tmp_path):
    page = report(tmp_path, ["site", "label"], [(site, label, 6, 3) for site in "ABC" for label in ("owl", "frog")])
    hints = [hint for _, hint in page.cells("B")]

    assert hints[:2] == ["frog: 2 per hour (6 events in 3 h)", "owl: 2 per hour (6 events in 3 h)"]
    assert hints[-1] == "owl: 3 h recorded"


@pytest.mark.parametrize("odd", ["c. 1965", "65", "1965-66"])
def test_a_year_that_is_not_one_makes_the_field_a_category(tmp_path, odd):
    page = report(tmp_path, ["year"], [(odd, 4, 1), ("1970", 2, 1)])

    assert f"Hours recorded {odd} 4 0.4 1 1970 2 0.2 1" in page.text


def test_the_five_states_of_a_night_look_different(tmp_path):
    states = ["1", "0", "unsure", "not searched", "not recorded", "1"]
    presence = pd.DataFrame([["A", "owl", *states]], columns=["site", "label", *(f"2024-05-0{n}" for n in range(1, 7))])
    page = report(tmp_path, [], [(2, 1)], presence=presence)

    assert [style for style, _ in page.cells("A · owl")] == [
        "present",
        "absent",
        "unsure",
        "unsearched",
        "none",
        "present",
    ]
    assert "A · owl 2 of 4" in page.text


def test_pooled_nights_keep_a_find(tmp_path):
    nights = (np.datetime64("2024-01-01") + np.arange(700)).astype(str)
    presence = pd.DataFrame([["A", *["0"] * 8, "unsure", "1", *["not searched"] * 690]], columns=["site", *nights])
    page = report(tmp_path, [], [(1, 1)], presence=presence)

    assert [style for style, _ in page.cells("A")] == ["absent", "present", "unsearched"]
    assert "Nights are pooled into weeks" in page.text


def test_the_activity_map_runs_from_noon_to_noon(tmp_path):
    activity = pd.DataFrame({"night": ["2024-05-01", "2024-05-03"], "hour": 2, "events": [5, 0], "recorded_h": 0.5})
    page = report(tmp_path, [], [(5, 1)], activity=activity)

    assert [hint for _, hint in page.cells("02:00\N{EN DASH}03:00")] == [
        "1 May 2024: 10 per hour (5 events in 30 min)",
        f"2 May 2024: {NO_EFFORT}",
        "3 May 2024: 0 per hour (0 events in 30 min)",
    ]
    assert page.text.index("23:00\N{EN DASH}") < page.text.index("02:00\N{EN DASH}")


def test_a_huge_table_gives_a_small_page_that_says_what_is_left_out(tmp_path):
    page = report(tmp_path, ["file"], [(f"{number}.wav", number, 1) for number in range(20_000)])

    assert (tmp_path / "summary.html").stat().st_size < 2e5
    for words in ("Highest rate: 19999.wav", "The highest 25 of 20,000", "The first 500 rows of 20,000"):
        assert words in page.text


@pytest.mark.parametrize("rows", [[], [("", 0, np.nan)], [("3", 0, 1)]])
def test_no_events_is_a_page_too(tmp_path, rows):
    assert "No events by hour" in report(tmp_path, ["hour"], rows).text


@pytest.mark.parametrize("others", [{}, {"hour": "3"}, {"label": "owl"}, {"hour": "3", "night": "2024-05-01"}])
def test_users_text_stays_text(tmp_path, others):
    text = '"><i id=loose>Jørn/观鸟 & {{ 7 * 7 }}'
    given = {"settings": {text: text}, "problems": [Problem(text, text)], "notes": [text]}
    given["presence"] = pd.DataFrame({text: [text], "2024-05-01": "1"})
    page = report(tmp_path, [text, *others], [(name, *others.values(), 1, 1) for name in (text, "B")], **given)

    assert page.text.count(text) > 10
    assert not any(attributes.get("id") == "loose" for _, attributes in page.tags)
