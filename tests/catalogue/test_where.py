import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harken.catalogue.where import parse_where
from harken.core.errors import InputError

SITES = ["north", "North", "south", "Creeley, Robert", "2", "10", "2.0", "a..b", ""]
DATES = ["2024-04-30", "2024-05-01", "2024-05-13", "2025-05-01", "spring 1962", ""]
HOURS = ["0", "4", "5", "19", "20"]


def kept(text, values):
    (condition,) = parse_where(text)
    array = np.array(values, object if isinstance(values[0], str) else float)
    return array[condition.holds(array)].tolist()


@pytest.mark.parametrize(
    ("text", "values", "expected"),
    [
        ("site=north", SITES, ["north"]),
        (" site == 'north' ", SITES, ["north"]),
        ("site=north, south", SITES, ["north", "south"]),
        ("site=Creeley, Robert", SITES, ["Creeley, Robert"]),
        ('site="Creeley, Robert",south', SITES, ["south", "Creeley, Robert"]),
        ("site~NOR", SITES, ["north", "North"]),
        ("site!~r", SITES, ["south", "2", "10", "2.0", "a..b", ""]),
        ("site=2", SITES, ["2", "2.0"]),
        ("plot=1.1", ["1.1", "1.10"], ["1.1"]),
        ("site>3", SITES, ["10"]),
        ("site=a..b", SITES, ["a..b"]),
        ("site=", SITES, [""]),
        ("site!=", SITES, SITES[:-1]),
        ("device=24E1", ["24E1", "240"], ["24E1"]),
        ("date>=2024-05-01", DATES, DATES[1:4]),
        ("date=2024-05", DATES, DATES[1:3]),
        ("date<=2024", DATES, [*DATES[:3], "spring 1962"]),
        ("date>=1962-01-01", ["1962", "1961-12", "c. 1962", "n.d."], ["1962", "c. 1962"]),
        ("date<1962-06-15", ["1962", "1962-05", "1962-06", "1961-62"], ["1962-05", "1961-62"]),
        ("date=2024-05-01..13/05/2024", DATES, DATES[1:3]),
        ("month=11..2", ["2023-11", "2024-02", "2024-03"], ["2023-11", "2024-02"]),
        ("hour=20..4", HOURS, ["0", "4", "20"]),
        ("hour=5-19", HOURS, ["5", "19"]),
        ("hour=04,19", HOURS, ["4", "19"]),
        ("time=20:30..4", ["20:29", "20:30", "03:59", "04:00"], ["20:30", "03:59"]),
        ("score>=0.5", [0.4, 0.5, np.nan], [0.5]),
        ("score=0.1..0.4", [0.4, 0.5], [0.4]),
    ],
)
def test_a_condition_keeps_what_it_says(text, values, expected):
    assert kept(text, values) == expected


@pytest.mark.parametrize("joint", [" and ", " AND ", ",", "; ", " && "])
def test_conditions_may_share_one_text(joint):
    conditions = parse_where(f"label=rock and roll,jazz{joint}hour<4")

    assert list(map(str, conditions)) == ["label=rock and roll,jazz", "hour<4"]


@pytest.mark.parametrize(
    ("text", "values", "cause"),
    [
        ("north", SITES, "not a condition"),
        ("score>", SITES, "not a condition"),
        ("site=a or site=b", SITES, "no 'or'"),
        ("date=01/02/2024", DATES, "01/02/2024"),
        ("date=2024-06-01..2024-05-01", DATES, "backwards"),
        ("hour=8pm", HOURS, "no hour"),
        ("hour=20:30..4:00", HOURS, "time=20:30"),
        ("score>high", [0.5], "is a number"),
    ],
)
def test_what_cannot_be_understood_is_refused(text, values, cause):
    with pytest.raises(InputError, match=cause):
        kept(text, values)


@settings(max_examples=300, derandomize=True, deadline=None)
@given(
    st.sampled_from(["site", "date", "hour", "time", "month", "score"]),
    st.sampled_from(["=", "!=", "<", ">=", "~"]),
    st.text("0123.-:,'\"a \r\n", max_size=12),
)
def test_any_text_is_a_filter_or_a_message_and_negation_keeps_the_rest(field, sign, value):
    values = np.array([0.5, 3, np.nan]) if field == "score" else np.array([*SITES, *DATES, *HOURS], object)
    try:
        holds = parse_where(f"{field}{sign}{value}")[0].holds(values)
    except InputError:
        return
    assert holds.shape == values.shape
    if sign == "=":
        assert (parse_where(f"{field}!={value}")[0].holds(values) == ~holds).all()
