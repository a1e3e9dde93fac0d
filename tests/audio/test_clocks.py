from datetime import UTC, datetime, timedelta, timezone

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harken.audio.clocks import clock_in_name, device_in_name, parse_stamp

ZONES = st.none() | st.integers(-12 * 60, 14 * 60).map(lambda minutes: timezone(timedelta(minutes=minutes)))
TIMES = st.datetimes(datetime(1971, 1, 1), datetime(2099, 12, 31), timezones=ZONES)


@pytest.mark.parametrize(
    ("name", "device"),
    [
        ("20190522_060007.WAV", None),
        ("20190522_060007T.WAV", None),
        ("S4A03895_20190522_060007.wav", "S4A03895"),
        ("24F319055FDF2F5B_20190522_060007_123.WAV", "24F319055FDF2F5B"),
        ("POND__0__20190522_060007.wav", "POND"),
        ("POND_-1-_20190522$060007.wav", "POND"),
        ("POND_0+1_20190522$060007.wav", "POND"),
        ("site_0_20190522-060007-0630.flac", "site_0"),
        ("20190101_20190522_060007.wav", "20190101"),
        ("Jørn 观鸟 2019-05-22 06.00.07 (copy).m4a", "Jørn 观鸟"),
        ("REC20190522060007.mp3", "REC"),
        ("2019-05-22T06-00-07.wav", None),
        ("2019_05_22_06h00m07s.wav", None),
        ("20190522_060007Zoo.wav", None),
    ],
)
def test_a_name_gives_a_time_without_a_zone_and_its_prefix(name, device):
    clock = clock_in_name(name)

    assert (clock.time.isoformat(), clock.source, device_in_name(name)) == ("2019-05-22T06:00:07", "name", device)


@pytest.mark.parametrize(
    ("name", "time"),
    [
        ("20240404T060218+1000_REC.wav", "2024-04-04T06:02:18+10:00"),
        ("20240404T060218.123456-0330_REC.flac", "2024-04-04T06:02:18-03:30"),
        ("buoy_20240404_060218Z.wav", "2024-04-04T06:02:18+00:00"),
        ("5E0BE100.WAV", "2020-01-01T00:00:00+00:00"),
        ("pond_5E0BE100.flac", "2020-01-01T00:00:00+00:00"),
        ("60000000.WAV", "2021-01-14T08:25:36+00:00"),
        ("19650312_200000_reading.mp3", "1965-03-12T20:00:00"),
    ],
)
def test_a_name_keeps_a_zone_that_it_states(name, time):
    assert clock_in_name(name).time.isoformat() == time


@pytest.mark.parametrize(
    "name",
    [
        "20190522.wav",
        "61234567.mp3",
        "DEADBEEF.WAV",
        "6a3f09bc.wav",
        "00000001.WAV",
        "247AA5075E06337D.WAV",
        "20190230_060000.wav",
        "20190522_250000.wav",
        "920190522060007.wav",
        "19700113_000554.WAV",
        "2019-05-22 at 10.00.07 PM.m4a",
    ],
)
def test_other_names_and_unset_clocks_give_no_time(name):
    assert (clock_in_name(name), device_in_name(name)) == (None, None)


@given(TIMES)
def test_any_time_is_read_back_from_iso_and_from_a_name(time):
    assert parse_stamp(time.isoformat()).isoformat() == time.isoformat()
    assert clock_in_name(f"A7_{time:%Y%m%d_%H%M%S}_0.wav").time == time.replace(microsecond=0, tzinfo=None)


@given(st.integers(1_500_000_000, 2**31 - 1))
def test_hex_names_are_unix_time(seconds):
    assert clock_in_name(f"{seconds:08X}.WAV").time == datetime(1970, 1, 1, tzinfo=UTC) + timedelta(seconds=seconds)
