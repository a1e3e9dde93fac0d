from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from workflows import cards
from workflows.scenes import errors, overlaps, record, spaced, sweep

import harken
from harken.cli.main import run
from harken.core.errors import InputError
from harken.workflows import examples as examples_module

pytestmark = pytest.mark.usefixtures("scratch")


def find(**options):
    return harken.find("audio", workers=1, **options)


def answered(hits, truth):
    return hits.assign(verdict=np.where(overlaps(hits, truth).max(axis=1) >= 0.5, "yes", "no"))


@pytest.fixture
def truth(scratch):
    """Calls in three recordings, and a look-alike that rises a little less in three others."""
    for number in range(3):
        record(f"mimic{number}.wav", spaced(sweep(2_000, 3_700)))
    return pd.concat([record(f"call{number}.wav", spaced(sweep())) for number in range(3)], ignore_index=True)


def test_one_round_of_verdicts_removes_a_look_alike_from_recordings_never_reviewed(truth):
    assert errors(find(examples=truth.head()), truth)[1] >= 20

    picked = harken.review(where="file!~2", top=8)
    harken.label(answered(picked, truth), author="Ann")

    assert not picked["file"].str.contains("2").any()
    assert errors(find(examples=truth.head()), truth) == (0, 0)
    assert errors(find(label="call"), truth) == (0, 0)


def test_a_review_is_spread_and_never_repeats_an_example_or_a_verdict(truth):
    harken.add("audio", events=truth.head())  # A person's own marks are not what is meant.
    find(examples=truth.head())
    seen = [truth.head()]

    for verdict in ("unsure", "no", "yes"):
        picked = harken.review(top=6)
        assert (len(picked), picked["verdict"].tolist()) == (6, [""] * 6)
        assert picked["file"].nunique() >= 3
        assert overlaps(picked, pd.concat(seen)).max() < 0.5
        harken.label(picked.assign(verdict=verdict), author="Ann")
        seen.append(picked)
        find(examples=truth.head())


def test_a_review_reaches_under_the_cut_and_an_accepted_hit_is_then_found(truth):
    odd = record("odd.wav", spaced(sweep(3_600, 2_200), count=2))
    assert errors(find(examples=truth.head()).query("file == 'odd.wav'"), odd)[0] == 2

    picked = answered(harken.review("audio/odd.wav", top=5), odd).query("verdict == 'yes'").head(1)
    harken.label(picked, author="Ann")

    hits = find(examples=truth.head()).query("file == 'odd.wav'")
    assert errors(hits, odd) == (0, 0)
    assert cards.cells(hits.head(1), "event_id", "score", "verdict") == [[picked["event_id"].iloc[0], 1, "present"]]


def test_every_verdict_holds_even_where_there_are_too_many_to_learn_from(truth, monkeypatch):
    monkeypatch.setattr(examples_module, "_MOST_STORED", 1)
    hits = find(examples=truth.head()).query("score < 1")
    verdicts = np.resize(["yes", "no", "unsure"], len(hits))
    harken.label(hits.assign(verdict=verdicts), author="Ann")

    again = find(examples=truth.head(), top=200)

    assert set(hits["event_id"][verdicts == "yes"]) == set(again.query("verdict == 'present'")["event_id"])
    assert overlaps(again, hits[verdicts == "no"]).max() < 0.5
    assert set(again.query("verdict == 'unsure'")["event_id"]) <= set(hits["event_id"][verdicts == "unsure"])
    assert harken.summarize().table["unsure"].sum() == (again["verdict"] == "unsure").sum() > 0


@pytest.mark.parametrize("name", ["r.csv", "r.xlsx", "r.selections.txt"])
def test_the_table_of_a_round_comes_back_in_any_format_and_is_not_lost_before_it_is_stored(truth, name, capsys):
    find(examples=truth.head())
    picked = harken.review(top=4, out=name)
    harken.export(events=picked.assign(verdict=["no", "no", "", "yes"]), out=name, audio="audio", collection="other")

    assert run(["review", "--out", name]) == 1
    assert run(["label", name, "--author", "Ann"]) == 0
    assert run(["review", "--out", name]) == 0

    output = capsys.readouterr()
    assert "not stored (3)" in output.err
    assert "Stored 3 verdicts by Ann: 1 present, 2 absent.\nLeft blank: 1." in output.out


def test_a_round_is_not_written_in_a_format_that_would_read_back_as_all_accepted():
    with pytest.raises(InputError, match="no column for the verdicts"):
        harken.review(out="round.TextGrid")


def test_the_precision_of_a_cut_is_estimated_from_hits_across_the_scores(truth):
    hits = find(examples=truth.head(), top=120).query("score < 1")
    assert "reason" in harken.review(precision=0.9).attrs["thresholds"][0]

    picked = harken.review(precision=0.9, top=60)
    harken.label(answered(picked, truth), author="Ann")
    (found,) = harken.review(precision=0.9).attrs["thresholds"]

    kept = answered(hits[hits["score"] >= found["threshold"]], truth)
    assert picked["score"].min() < hits["score"].quantile(0.2) < hits["score"].quantile(0.8) < picked["score"].max()
    assert (found["n_kept"], found["n_reviewed"]) == (len(kept), len(picked))
    assert found["precision_low"] <= (kept["verdict"] == "yes").mean() <= found["precision_high"]


def test_another_tools_predictions_can_be_reviewed(truth):
    predictions = truth.assign(score=np.linspace(0.1, 0.9, len(truth)))

    picked = harken.review("audio", events=predictions, top=5)
    harken.label(picked.assign(verdict="no"), author="Ann")

    assert (harken.status().events, len(harken.review(top=100))) == (25, 25)


def test_without_examples_a_search_takes_what_people_marked_and_no_prediction(truth):
    harken.add("audio", events=truth.head().assign(score=0.9))
    with pytest.raises(InputError, match="no example of 'call'"):
        find(label="call")

    harken.add(events=truth.tail().assign(note=""))

    assert errors(find(label="call").query("score == 1"), truth.tail()) == (0, 0)


class TestLabel:
    @pytest.fixture(autouse=True)
    def hits(self, scratch):
        cards.wav("cards/north/1.wav", rate_hz=8000), cards.wav("cards/south/1.wav", rate_hz=8000)
        rows = ["north/1.wav,1.2341,1.2369,bat,0.9", "north/1.wav,5.004,6.996,owl,0.8", "south/1.wav,1,2,owl,0.7"]
        return harken.export("cards", events=cards.table("hits.csv", *rows, more=",score"))

    @staticmethod
    def stored():
        return harken.export().get("verdict", pd.Series([""] * 3)).tolist()

    def test_an_id_holds_although_times_were_rounded_and_the_name_is_ambiguous(self, hits):
        harken.label(hits.round(2).assign(file="1.wav", verdict=["no", "yes", ""]), author="Ann")

        assert self.stored() == ["absent", "present", ""]

    def test_a_row_without_an_id_finds_its_hit_and_a_redrawn_box_is_a_new_event(self, hits):
        harken.label(cards.table("t.csv", "north/1.wav,5,7,owl"), author="Ann")
        harken.label(hits.tail(1).assign(end_s=4, verdict="no"), author="Ann")

        assert self.stored() == ["", "present", ""]

    def test_the_latest_verdict_counts_and_can_be_taken_back(self, hits):
        first, again, other = (
            harken.label(hits.assign(verdict=verdicts), author=author)
            for author, verdicts in (("Ann", "yes"), ("Ann", "yes"), ("Bo", ["no", "yes", ""]))
        )

        assert (first.present, again.present, again.unchanged) == (3, 0, 3)
        assert (other.absent, other.present, other.blank, other.overruled) == (1, 1, 1, 1)
        assert harken.label(hits.tail(2), author="Bo", withdraw=True).withdrawn == 2
        assert self.stored() == ["absent", "", ""]

    def test_the_filter_limits_what_is_stored(self, hits):
        harken.label(hits.assign(verdict="no"), author="Ann", where="folder=north and label=owl")

        assert self.stored() == ["", "absent", ""]

    @pytest.mark.parametrize(
        ("rows", "cause"),
        [
            (["north/1.wav,5,7,owl,,0.8"], "no verdicts"),
            (["south/1.wav,1,2,owl,yes,", "south/1.wav,1,2,owl,no,"], "row 3: another row"),
            (["south/1.wav,1,2,owl,yes,", "east/1.wav,1,2,owl,no,"], "row 3: east/1.wav is not"),
            (["south/1.wav,1,2,owl,yes,", "south/1.wav,3,4,,no,"], "row 3: a verdict needs the label"),
            (["south/1.wav,1,2,owl,yse,"], "row 2: verdict is 'yse'"),
        ],
    )
    def test_a_bad_table_stores_nothing(self, rows, cause):
        with pytest.raises(InputError, match=cause):
            harken.label(cards.table("t.csv", *rows, more=",verdict,score"), author="Ann")

        assert self.stored() == ["", "", ""]

    def test_no_hit_is_offered_whose_audio_has_gone(self):
        Path("cards/north/1.wav").unlink()

        picked = harken.review()

        assert picked["file"].tolist() == ["south/1.wav"]
        assert any("Not reviewed" in problem["reason"] for problem in picked.attrs["problems"])
