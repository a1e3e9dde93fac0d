import datetime as dt

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harken.core.errors import InputError
from harken.formats.dates import parse_date, parse_time, parse_zone, readings

SPELLINGS = ["%Y-%m-%d", "%Y/%m/%d", "%Y%m%d", "%d %B %Y", "%b %d, %Y", "%d-%b-%y", "%A, %B %d, %Y", "%Y. %m. %d."]


@given(st.dates(dt.date(1960, 1, 1), dt.date(2025, 12, 31)), st.sampled_from(SPELLINGS))
def test_a_date_that_names_its_month_or_starts_with_its_year_has_one_meaning(day, spelling):
    assert parse_date(day.strftime(spelling)) == day


@given(st.datetimes(dt.datetime(1960, 1, 1), dt.datetime(2025, 1, 1)), st.sampled_from(["%H:%M:%S", "%I:%M:%S %p"]))
def test_both_orders_are_read_back(moment, clock):
    moment = moment.replace(microsecond=0)

    assert readings(moment.strftime(f"%d.%m.%y {clock}"))["day-first"] == moment
    assert readings(moment.strftime(f"%m/%d/%Y {clock}"))["month-first"] == moment


@pytest.mark.parametrize("text", ["1975", "May 1962", "spring 1962", "31/02/2024", "2024-05-01 25:00", "", "1.5"])
def test_what_is_no_whole_date_is_refused(text):
    with pytest.raises(InputError, match="not a date"):
        parse_date(text)


def test_an_ambiguous_date_is_not_guessed():
    assert parse_date("13/02/2024") == parse_date("2/13/2024") == dt.date(2024, 2, 13)
    with pytest.raises(InputError, match="2024-01-02 or 2024-02-01"):
        parse_date("01/02/2024")


@pytest.mark.parametrize(
    ("text", "expected"),
    [("12:05 AM", "00:05:00"), ("12 p.m.", "12:00:00"), ("630", "06:30:00"), ("18:30-0500", "18:30:00-05:00")],
)
def test_times_of_day(text, expected):
    assert parse_time(text).isoformat() == expected


@pytest.mark.parametrize(
    ("text", "hours"), [("utc", 0), ("UTC-5", -5), ("+05:30", 5.5), ("GMT +2", 2), ("america/new york", -4)]
)
def test_a_zone_has_its_offset_in_july_and_reads_back_from_its_name(text, hours):
    zone = parse_zone(text)

    assert zone.utcoffset(dt.datetime(2024, 7, 1)) == dt.timedelta(hours=hours)
    assert parse_zone(str(zone)) == zone


@pytest.mark.parametrize("text", ["CST", "EST", "IST", "UTC+25", "Europe/Atlantis", "../UTC", ""])
def test_what_is_no_certain_zone_is_refused(text):
    with pytest.raises(InputError, match="not a time zone"):
        parse_zone(text)
