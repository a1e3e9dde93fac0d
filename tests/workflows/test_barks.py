import json
import sqlite3
from contextlib import closing
from pathlib import Path

import openpyxl
import pandas as pd
import pytest
from workflows.kennel import edited, record, sheet, stand_in_for_yamnet

import harken
from harken.cli.main import run
from harken.store.collection import DATABASE_NAME
from harken.workflows.feedback import digests

DOGS = ["Rex", "Bella"] * 5
UNKNOWN = "cannot tell"


@pytest.fixture(autouse=True)
def home(scratch, monkeypatch):
    stand_in_for_yamnet(monkeypatch)
    record("videos", DOGS)


def barks(audio="videos", **options):
    return harken.barks(audio, workers=1, **options)


def answer(table, author="Ann", **columns):
    return harken.label(edited(table, **columns), author=author)


def stored():
    with closing(sqlite3.connect(Path("harken-collection", DATABASE_NAME))) as db:
        return db.execute("SELECT key, value, verdict, author FROM labels ORDER BY id").fetchall()


def test_with_no_answers_bouts_are_grouped_by_voice_and_no_dog_is_named():
    bouts = barks()

    assert set(bouts["dog"]) == set(bouts["context"]) == {UNKNOWN}
    assert pd.crosstab(bouts["voice"], pd.Series(DOGS)).max(axis=1).sum() == len(DOGS)
    assert bouts.attrs["dogs"][0]["barks_per_hour"] == pytest.approx(40 / (30 / 3600))


def test_answers_on_old_videos_name_the_dogs_of_new_ones_but_not_a_stranger():
    answer(barks(), dog=DOGS)
    record("today", ["Bella", "Rex", "stranger"])

    bouts = barks("today")

    assert bouts["dog"].tolist() == ["Bella", "Rex", UNKNOWN]
    assert bouts["dog_by"].tolist() == ["(model)", "(model)", ""]
    assert bouts["dog_doubt"].iloc[2] == "unfamiliar voice"
    assert bouts["nearest_dog"].tolist()[:2] == ["Bella", "Rex"]
    assert (bouts.attrs["recordings"], bouts.attrs["barks"]) == (3, 12)
    assert bouts.attrs["learning"]["dog"][-1]["right"] == 1


def test_with_one_named_dog_another_is_not_given_its_name():
    answer(barks(), dog=["Rex", None] * 4)

    bouts = barks()

    assert bouts["dog"].tolist() == ["Rex", UNKNOWN] * 5
    assert "nothing can test" in " ".join(bouts.attrs["notes"])


def test_guesses_in_an_old_table_are_never_stored_as_a_persons(monkeypatch):
    answer(barks(), dog=DOGS[:8])
    barks(out="old.csv")
    assert sheet("old.csv")["dog_by"].tolist()[8:] == ["(model)"] * 2
    answer(sheet("old.csv"), dog=["Max", None] * 4)
    stand_in_for_yamnet(monkeypatch, shift=40)
    assert barks()["dog"].iloc[8] == "Max"
    before = stored()

    result = answer(sheet("old.csv"), "Bob", context=["play"])

    assert stored() == [*before, ("context", "play", "present", "Bob")]
    assert (result.present, result.blank) == (1, 9)


def test_a_guess_becomes_an_answer_when_it_is_confirmed_and_a_model_never_overrules_one():
    answer(barks(), dog=DOGS[:8])
    answer(barks(), "Bob", confirmed=[None] * 8 + ["Yes"], dog=[None] * 9 + ["rex"])

    bouts = barks()

    assert [row[:2] for row in stored()[8:]] == [("dog", "Rex"), ("dog", "rex")]
    assert bouts[["dog", "dog_by"]].tail(2).to_numpy().tolist() == [["Rex", "Bob"]] * 2


def test_answers_outlive_moved_edges_and_can_then_be_taken_back(monkeypatch):
    first = barks()
    answer(first, dog=["Rex"], verdict=[None, "no"])
    stand_in_for_yamnet(monkeypatch, shift=900)

    moved = barks()
    assert set(moved["event_id"]).isdisjoint(first["event_id"])
    assert (moved["dog"].iloc[0], len(moved), moved.attrs["barks"]) == ("Rex", 9, 36)

    assert answer(moved, dog=[""]).withdrawn == 1
    assert harken.label(edited(first, verdict=[None, "no"]), author="Ann", withdraw=True).withdrawn == 1
    assert barks()["dog"].tolist() == [UNKNOWN] * 10
    assert len(stored()) == 4


def test_an_answer_whose_bout_is_gone_is_mentioned(monkeypatch):
    answer(barks(), dog=["Rex"])
    stand_in_for_yamnet(monkeypatch, shift=9000)

    assert "answers on 1 place are kept but not used" in " ".join(barks().attrs["notes"])


def test_storing_a_table_twice_adds_nothing_and_overruling_is_counted():
    bouts = barks()
    answer(bouts, dog=["Rex"])

    assert (answer(bouts, dog=["REX "]).unchanged, len(stored())) == (1, 1)
    assert answer(bouts, "Bob", dog=["Max"]).overruled == 1


def test_a_table_works_as_spreadsheets_save_it():
    barks(out="bouts.xlsx")
    book = openpyxl.load_workbook("bouts.xlsx")
    book.active["F2"] = "Mäx"
    book.save("bouts.xlsx")
    harken.label("bouts.xlsx", author="Ann")
    barks(out="bouts.csv")
    table = edited(sheet("bouts.csv"), dog=[None, "Zoë"]).iloc[::-1].drop(columns=["score", "voice", "dog_by"])
    table = table.assign(**{name: table[name].astype(float).round(2) for name in ("start_s", "end_s")})
    table.rename(columns=str.title).to_csv("excel.csv", sep=";", decimal=",", index=False, encoding="utf-8-sig")

    harken.label("excel.csv", author="Bob")

    assert stored() == [("dog", "Mäx", "present", "Ann"), ("dog", "Zoë", "present", "Bob")]


def test_a_row_of_ones_own_names_every_bout_in_a_video():
    file = barks()["file"].iloc[3]
    harken.label(pd.DataFrame([{"file": file, "start_s": 0, "end_s": 3, "dog": "Bo", "as_written": ""}]), author="Ann")

    assert barks().query("dog == 'Bo'")["file"].tolist() == [file]


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda table: table.drop(columns="as_written"), "no column as_written"),
        (lambda table: table[["file", "start_s", "end_s", "label", "dog"]], "no column as_written"),
        (lambda table: table.assign(as_written=""), "row 1: as_written was changed"),
        (lambda table: table.assign(as_written=table["as_written"].to_numpy()[::-1]), "that of another row"),
        (lambda table: edited(table, confirmed=["", "perhaps"]), "row 2: confirmed should be"),
        (lambda table: edited(table, label=["speech"]), "only a bout with the label dog"),
        (lambda table: pd.concat([table, edited(table, dog=["Max"])]), "a different answer"),
    ],
)
def test_a_table_that_leaves_doubt_is_refused_whole(spoil, message):
    with pytest.raises(harken.InputError, match=message):
        harken.label(spoil(edited(barks(), dog=["Rex"])), author="Ann")

    assert stored() == []


def test_a_table_is_not_written_over_before_its_answers_are_stored():
    barks(out="bouts.csv")
    edited(sheet("bouts.csv"), dog=["Rex"]).to_csv("bouts.csv", index=False)

    with pytest.raises(harken.InputError, match=r"harken label bouts\.csv"):
        barks(out="bouts.csv")
    harken.label("bouts.csv", author="Ann")
    barks(out="bouts.csv")

    assert sheet("bouts.csv")["dog_by"].iloc[0] == "Ann"


def test_the_set_serves_summarize_and_export_and_is_replaced_by_the_next_run():
    answer(barks(), dog=DOGS, action=["answering the door"])
    barks()

    exported = harken.export(out="all.csv")

    assert exported["dog"].tolist() == DOGS
    assert exported["category"].tolist() == ["reactive"] + [""] * 9
    assert run(["summarize", "--by", "dog", "--out", "sums.csv"]) == 0
    assert sheet("sums.csv").set_index("dog")["events"].to_dict() == {"Bella": "5", "Rex": "5"}
    assert harken.label("all.csv", author="Bob").present == 0


def test_answers_reach_the_set_at_once_and_are_not_stored_again_from_its_export():
    answer(barks(), dog=DOGS[:8])
    bouts = barks()
    whole = {"file": bouts["file"].iloc[1], "start_s": 0, "end_s": 3, "label": "Dog", "verdict": "no", "as_written": ""}

    answer(bouts, "Bob", dog=[""] + [None] * 7 + ["bella"], action=[None] * 9 + ["Answering the door"])

    exported = harken.export(out="all.csv").set_index("file").loc[bouts["file"].iloc[[0, 8, 9]]]
    assert exported["dog"].tolist() == [UNKNOWN, "Bella", "Bella"]
    assert exported["dog_by"].tolist() == ["", "Bob", "(model)"]
    assert exported[["action", "category"]].iloc[2].tolist() == ["answering the door", "reactive"]
    assert harken.label("all.csv", author="Cy").present == 0

    harken.label(pd.DataFrame([whole]), author="Bob")
    assert harken.export(out="all.csv")["verdict"].tolist() == ["", "absent"] + [""] * 8
    harken.label(pd.DataFrame([whole]), author="Bob", withdraw=True)
    assert set(harken.export(out="all.csv").get("verdict", [""])) == {""}


@pytest.mark.parametrize("garble", [lambda text: text.encode().decode("cp1252"), lambda text: text.replace("ë", "?")])
def test_a_name_that_an_encoding_garbled_is_not_taken_for_an_answer(garble):
    answer(barks(), dog=["Zoë", "Rex"] * 4)
    barks(out="bouts.csv")
    before, table = stored(), Path("bouts.csv")
    assert harken.label(table, author="Bob").present == 0
    table.write_text(garble(table.read_text("utf-8")), "utf-8")

    with pytest.raises(harken.InputError, match="row 2: letters of a name were garbled"):
        harken.label(table, author="Bob")
    assert stored() == before


def test_times_that_were_rounded_to_whole_seconds_leave_an_answer_on_its_bout():
    bouts = barks()
    answer(bouts.assign(start_s=1, end_s=bouts["end_s"] - 0.45), dog=["Rex"])

    assert barks()["dog_by"].iloc[0] == "Ann"


def test_cannot_tell_is_an_answer_only_where_its_column_is_named():
    answer(barks(), confirmed=["yes", "dog"])

    assert stored() == [("dog", UNKNOWN, "present", "Ann")]


def test_a_verdict_on_speech_whose_label_was_deleted_is_not_taken_for_one_on_a_dog():
    speech = barks().assign(dog="", context="", action="", verdict="no")

    with pytest.raises(harken.InputError, match="needs the label"):
        answer(speech.assign(as_written=digests(speech)).drop(columns="label"))


def test_nothing_is_said_of_speech_that_was_not_listened_for(monkeypatch):
    monkeypatch.setattr("harken.workflows.barks._labels_sought", lambda *_: ["dog"])

    assert set(barks()["speech_nearby"]) == {""}
    with pytest.raises(harken.InputError, match="both dog and speech"):
        barks(transcribe=True)


def test_a_bout_with_a_full_score_is_no_example_that_a_person_gave():
    barks()
    with closing(sqlite3.connect(Path("harken-collection", DATABASE_NAME))) as db, db:
        db.execute("UPDATE members SET score = 1")

    with pytest.raises(harken.InputError, match="no example of 'dog'"):
        harken.find("videos", label="dog", workers=1)


def test_contexts_are_learned_and_dogs_are_compared_by_them():
    record("videos", DOGS * 2)
    answer(barks(), dog=DOGS * 2, context=["Play", "loneliness"] * 9)

    bouts = barks()

    assert bouts["context"].tolist() == ["play", "loneliness"] * 10
    assert [row["senses"] for row in bouts.attrs["senses"]][:3] == ["sound", "time", "all"]
    assert bouts.attrs["learning"]["context"][-1]["chance"] == 0.5
    assert bouts.attrs["fingerprints"][0]["similarity"] == pytest.approx(0)
    assert [dog["repertoire"]["types"] for dog in bouts.attrs["dogs"]] == [1, 1]


def test_the_routine_needs_a_zone_for_utc_and_divides_time_at_the_hour():
    record("phone", ["Rex"], stamp=lambda _: "20240701T225959Z")

    unzoned, zoned = barks("phone").attrs, barks("phone", timezone="Europe/Berlin").attrs["routine"]

    assert not any(unzoned["routine"]["barks"])
    assert "--timezone" in unzoned["notes"][0]
    assert (zoned["barks"][:2], zoned["recorded_s"][:3]) == ([2, 2], [1, 2, 0])


def test_a_filter_narrows_the_counts_but_not_what_is_learned():
    answer(barks(), dog=DOGS[:8])

    bouts = barks(where="hour=18")

    assert bouts["dog"].tolist() == ["Bella"] * 5
    assert bouts.attrs["learning"]["dog"][-1]["labels"] == 6


def test_the_command_line_leads_through_the_loop(capsys):
    assert run(["barks", "videos", "--out", "bouts.csv", "--copy-scheme", "mine.csv", "--workers", "1"]) == 0
    edited(sheet("bouts.csv"), dog=DOGS, context=["plya"]).to_csv("bouts.csv", index=False)
    assert run(["label", "bouts.csv", "--author", "Ann"]) == 0
    assert run(["label", "bouts.csv", "--author", "Ann"]) == 0
    assert run(["barks", "--scheme", "mine.csv", "--workers", "1"]) == 0
    said = capsys.readouterr().out
    assert run(["barks", "--json", "--workers", "1"]) == 0

    for part in ("40 barks in 10 bouts", "Stored 11 answers by Ann", "too few barks", "has no context 'plya'"):
        assert part in said
    assert said.count("a number added to its name") == 1
    assert [dog["dog"] for dog in json.loads(capsys.readouterr().out)["dogs"]] == ["Bella", "Rex"]
