import json
import re

import pandas as pd
import pytest
from report.browser import drive
from report.pages import Page
from report.test_search_report import events, tone_recording

from harken.report import review
from harken.report.review import write_review_report


@pytest.fixture
def write(tmp_path):
    recording = tone_recording(tmp_path, rate_hz=8000, tone_hz=1000, start_s=0.2, end_s=0.25, duration_s=0.5)

    def write(hits, examples):
        hits = hits.assign(event_id=[f"e{at}" for at in range(len(hits))], verdict="")
        path = tmp_path / "review.html"
        write_review_report(path, hits=hits, examples=examples, recordings={"tone.wav": recording}, table_name="r.xlsx")
        table = re.search(r"const table = (.*);", path.read_text("utf-8"))
        return Page(path), table and json.loads(table[1])

    return write


def test_hits_keep_their_order_and_only_the_saved_table_has_their_scores(write):
    examples = pd.concat([events(9).assign(negative=False), events(3).assign(negative=True)])

    page, table = write(events(2, scores=(0.61, 0.87)).assign(start_s=[0.21, 0.11]), examples)

    assert page.count("img") == 2 + 4
    assert page.text.index("0:00.210") < page.text.index("0:00.110")
    assert not re.search(r"0\.61|0\.87", page.text)
    assert table["name"] == "r.csv"
    assert table["rows"][1] == ["tone.wav", "0.11", "0.25", "call", "800", "1200", "1", "0.87", "e1"]


def test_a_label_stays_text_in_the_page_and_in_the_table(write):
    label = '=1+1</script><img src="x">'

    page, table = write(events(1, label=label), pd.DataFrame())

    assert (page.count("script"), page.count("img")) == (1, 1)
    assert label in page.text
    assert table["rows"][0][3] == f"'{label}"


def test_a_long_review_is_cut_short_and_says_so(write, monkeypatch):
    monkeypatch.setattr(review, "MOST_HITS", 3)

    page, table = write(events(5000), events(0))

    assert page.count("img") == len(table["rows"]) == 3
    assert "first 3 of 5,000 hits" in page.text


def test_two_reviews_keep_their_verdicts_apart(write):
    assert write(events(1), events(0))[1]["key"] != write(events(1, label="other"), events(0))[1]["key"]


def test_no_hits_give_a_page_that_says_so(write):
    assert "Nothing to review" in write(events(0), events(1))[0].text


def test_the_page_saves_the_hits_that_were_judged(write, tmp_path):
    write(events(3), events(0))

    steps = """answers[1].click(); verdicts.fill(""); recall();
        document.getElementById("save").click(); return { table: await saved[0].text() };"""

    _, row = drive(tmp_path / "review.html", steps)["table"].splitlines()
    assert row.endswith(",e0,absent")
