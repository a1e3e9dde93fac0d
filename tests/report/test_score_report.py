import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from harken.report import words
from harken.report.charts import ticks
from harken.report.scores import write_score_report

TABLE = pd.DataFrame({"label": ["<owl>", "frog", "mean"], "truth": [4, 1200, 1204], "ap": [0.5, np.nan, 0.5]})


def test_the_area_under_the_drawn_curve_is_the_average_precision(tmp_path):
    # Right, wrong, right, of four true events.
    curves = pd.DataFrame(
        {"label": "<owl>", "score": [0.9, 0.6, 0.3], "precision": [1, 1 / 2, 2 / 3], "recall": [0.25, 0.25, 0.5]}
    )
    write_score_report(path := tmp_path / "scores.html", table=TABLE, curves=curves, settings={"Threshold": "0.45"})
    html = path.read_text(encoding="utf-8")
    x, y = np.array([point.split(",") for point in re.search('points="(.*?)"', html)[1].split()], float).T / 100

    assert np.trapezoid(1 - y, x) == pytest.approx((1 + 2 / 3) / 4, abs=0.001)
    assert "<th>&lt;owl&gt;</th><td>4</td><td>0.500</td>" in html
    assert "<td>1,200</td><td>\N{EN DASH}</td>" in html
    assert "<dd>0.45</dd>" in html


def test_hits_without_scores_give_a_table_and_no_curves(tmp_path):
    curves = pd.DataFrame(columns=["label", "score", "precision", "recall"])
    write_score_report(path := tmp_path / "scores.html", table=TABLE, curves=curves)

    assert "<polyline" not in path.read_text(encoding="utf-8")
    assert "2 labels" in path.read_text(encoding="utf-8")


@given(low=st.floats(-100, 100), width=st.floats(0.01, 1e6))
def test_ticks_are_few_and_stand_where_their_numbers_say(low, width):
    marks = ticks(low, low + width)

    assert 2 <= len(marks) <= 6
    for mark in marks:
        assert mark.at == pytest.approx(100 * (float(mark.text.replace(",", "")) - low) / width, abs=0.02)


@given(highest=st.integers(1, 10**7))
def test_counts_get_whole_ticks(highest):
    assert all("." not in mark.text for mark in ticks(0, highest * 1.08, counts=True))


def test_times_carry_into_the_next_minute_and_hour():
    assert words.clock(59.9996, step_s=0.001) == "1:00.000"
    assert words.clock(3599.7) == "1:00:00"
    assert [words.duration(seconds) for seconds in (0.0031, 0.9999, 90, 54_000)] == ["3.1 ms", "1 s", "90 s", "15 h"]
