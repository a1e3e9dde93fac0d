import datetime as dt

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from report.pages import Page

from harken.core.errors import Problem
from harken.report.columns import calendar_columns
from harken.report.grids import shades
from harken.report.problems import by_reason
from harken.report.status import write_status_report

SETS = ["name", "verb", "events", "rejected", "recordings", "created_at"]
FIELDS = ["name", "recordings", "values", "examples"]


def report(folder, rows, **given):
    coverage = pd.DataFrame(rows, columns=["place", "date", "hours"])
    usual = {"collection": "survey", "recordings": len(coverage), "hours": coverage["hours"].sum(), "events": 0}
    usual |= {"place_field": "site", "undated_hours": 0, "problems": [], "notes": []}
    usual |= {"sets": pd.DataFrame(columns=SETS), "fields": pd.DataFrame(columns=FIELDS)}
    write_status_report(folder / "status.html", coverage=coverage, **usual | given)
    return Page(folder / "status.html")


def test_a_gap_lies_only_between_the_first_and_last_day_of_a_site(tmp_path):
    rows = [("A10", "2024-02-27", 24), ("A10", "2024-03-02", 6), ("A9", "2024-02-29", 0.5), ("", "2024-03-01", 2)]
    page = report(tmp_path, rows, undated_hours=3)

    assert page.cells("A10") == [
        ("s6", "27 Feb 2024: 24 h recorded"),
        ("gap", "28 Feb 2024 \N{EN DASH} 1 Mar 2024: nothing recorded"),
        ("s2", "2 Mar 2024: 6 h recorded"),
    ]
    assert page.cells("A9") == [("s1", "29 Feb 2024: 30 min recorded")]
    for words in ("from 2 sites", "A9 30 min 1 0 A10 30 h 2 3 no site", "1 site has gaps", "3 h with no clock time"):
        assert words in page.text


@pytest.mark.parametrize(
    ("last", "period", "hint"),
    [
        ("1952-01-01", "weeks", "Week of 2 Jan 1950: 5 h recorded"),
        ("1960-01-01", "months", "Jan 1950: 5 h recorded"),
        ("2020-01-01", "years", "1950: 5 h recorded"),
        ("9999-01-01", "decades", "1950s: 5 h recorded"),
    ],
)
def test_long_spans_are_pooled_and_say_so(tmp_path, last, period, hint):
    page = report(tmp_path, [("A", "1950-01-02", 2), ("A", "1950-01-08", 3), ("A", last, 1)])

    assert f"Days are pooled into {period}." in page.text
    assert page.cells("A")[0][1] == hint


def test_a_clock_that_was_not_set_does_not_squeeze_the_season(tmp_path):
    page = report(tmp_path, [("A", "1970-01-01", 1), *(("A", f"2024-05-{day:02}", 1) for day in range(1, 31))])

    assert len(page.cells("A")) == 30
    assert "years from the rest: 1 date (1 Jan 1970)" in page.text


def test_the_least_recorded_of_very_many_places_share_a_row(tmp_path):
    page = report(tmp_path, [(f"S{number}", "2024-05-01", 2 if number < 400 else 1) for number in range(1000)])

    assert "from 1,000 sites" in page.text
    assert "600 other sites 600 h" in page.text


def test_an_empty_or_undated_collection_says_so(tmp_path):
    assert "No recordings" in report(tmp_path, []).text
    assert "No recording has a clock time" in report(tmp_path, [], recordings=3, hours=2, undated_hours=2).text


def test_users_text_stays_text(tmp_path):
    text = '"><i id=loose>Jørn/观鸟 & {{ 7 * 7 }}'
    sets = pd.DataFrame([[text, "find", 1200, 3, 40, "2025-01-02T03:04:05"]], columns=SETS)
    fields = pd.DataFrame([[text, 40, 2, text]], columns=FIELDS)
    given = {"sets": sets, "fields": fields, "problems": [Problem(text, text)], "notes": [text], "collection": text}
    page = report(tmp_path, [(text, "2024-05-01", 1)], **given)

    assert f"{text} find 1,200 3 40 2025-01-02" in page.text
    assert f"{text} 40 2 {text}" in page.text
    assert len(page.cells(text)) == 1
    assert not any(attributes.get("id") == "loose" for _, attributes in page.tags)


def test_reasons_that_differ_only_in_a_name_or_number_are_one_group():
    reasons = [f"The file is a duplicate of {number}.wav, which is used." for number in range(300)]
    reasons += ["The file is empty."] * 2 + [f"Odd {'x' * length}" for length in range(1, 31)]
    groups = by_reason([Problem("a.wav", reason) for reason in reasons]).groups

    assert [group[:2] for group in (groups[0], groups[1], groups[-1])] == [
        ("The file is a duplicate of … which is used.", 300),
        ("The file is empty.", 2),
        ("Other reasons", 12),
    ]
    assert sum(group.total for group in groups) == len(reasons)


@given(
    st.dates(dt.date(1900, 1, 1), dt.date(2100, 1, 1)), st.lists(st.integers(0, 1800), min_size=1), st.integers(1, 400)
)
def test_each_date_falls_in_the_column_that_names_it(first, offsets, n_rows):
    dates = [first + dt.timedelta(offset) for offset in offsets]
    columns = calendar_columns(np.array(dates, "datetime64[D]"), field="date", n_rows=n_rows)

    assert len(columns.names) * n_rows <= 30_000
    assert 1 <= len(columns.axis.ticks) <= 9
    for date, place in zip(dates, columns.places, strict=True):
        monday = date - dt.timedelta(date.weekday())
        names = {"day": f"{date.day} {date:%b %Y}", "week": f"Week of {monday.day} {monday:%b %Y}"}
        assert columns.names[place] == names.get(columns.period, f"{date:%b %Y}")


@given(st.lists(st.floats(1e-6, 1e7), min_size=1))
def test_each_value_gets_the_first_shade_whose_bound_holds_it(values):
    (styles,), legend = shades(np.array([values]))
    bounds = {style: float(name[2:].replace(",", "")) for name, style in legend}

    assert len(bounds) == len(legend) <= 6
    for value, style in zip(values, styles, strict=True):
        assert value <= bounds[style] * 1.006
        assert all(value > bound for other, bound in bounds.items() if other < style)
