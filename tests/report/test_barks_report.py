from pathlib import Path

import pytest
from report.browser import drive
from report.pages import Page
from workflows.kennel import edited, record, stand_in_for_yamnet

import harken
from harken.calls.learning import Score
from harken.report import bout_cards

DOGS = ["Rex", "Bella"] * 5
PAGE = Path("dogs.html")
SAVE = 'document.getElementById("save").click(); return { table: await saved[0].text(), ...seen };'


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("HARKEN_COLLECTION", raising=False)
    stand_in_for_yamnet(monkeypatch)
    record("videos", DOGS)


def barks():
    return harken.barks("videos", report=PAGE, workers=1)


def answer_on_page(steps):
    seen = drive(PAGE, f"const seen = {{}}; {steps} {SAVE}")
    Path("answers.csv").write_text(seen["table"], "utf-8")
    return harken.label("answers.csv", author="Bob"), seen


def test_naming_a_voice_answers_for_its_bouts_but_not_for_one_given_to_another_dog():
    voices = barks()["voice"]

    result, seen = answer_on_page("""
        const [form] = pick(".naming"), dogs = pick('[data-key="dog"]', form.parentNode);
        window.prompt = () => '=Max, "the loud"';
        choose(dogs[0], "\\n");
        form.elements[0].value = " Zoë ";
        form.requestSubmit();
        answers.clear(), recall();
        seen.button = document.getElementById("save").textContent;
    """)

    n_named = (voices == "voice 1").sum()
    assert (result.present, seen["button"]) == (n_named, f"Save {n_named} answers")
    assert barks()["dog"][voices == "voice 1"].tolist() == ['=Max, "the loud"'] + ["Zoë"] * (n_named - 1)
    assert "'=Max" in seen["table"]


def test_the_page_confirms_corrects_rejects_and_takes_back_and_leaves_other_guesses_alone():
    harken.label(edited(barks(), dog=DOGS[:8], context=["play"], verdict=[None] * 7 + ["yes"]), author="Ann")
    ids = barks()["event_id"].tolist()

    result, _ = answer_on_page(f"""
        const at = (row, what) => pick(`[data-id="${{{ids}[row]}}"] ${{what}}`)[0];
        at(8, ".agree").click();
        choose(at(9, '[data-key="action"]'), "answering the door");
        choose(at(0, '[data-key="context"]'), "");
        choose(at(1, '[data-key="dog"]'), "cannot tell");
        choose(at(3, '[data-key="context"]'), "cannot tell");
        at(2, '[type="checkbox"]').click();
    """)

    bouts = barks().set_index("event_id")
    assert (result.answers, result.absent, result.withdrawn) == ({"dog": 2, "context": 1, "action": 1}, 1, 1)
    assert bouts.loc[ids[8], ["dog", "dog_by"]].tolist() == ["Rex", "Bob"]
    assert bouts.loc[ids[9], "dog_by"] != "Bob"
    assert bouts.loc[ids[0], "context"] == bouts.loc[ids[1], "dog"] == "cannot tell"
    assert bouts.loc[ids[3], "context_by"] == "Bob"
    assert ids[2] not in bouts.index

    answer_on_page("pick('input:checked')[0].click();")
    assert ids[2] in barks()["event_id"].tolist()


def test_a_name_stays_text_and_an_hour_that_was_not_recorded_is_no_quiet_hour():
    name = '</script><img src="x">'
    harken.label(edited(barks(), dog=[name]), author=name)
    barks()

    page = Page(PAGE)
    assert (page.count("script"), page.count("img")) == (1, 10)
    assert name in page.text
    assert "07:00\N{EN DASH}08:00\n20 barks in 15 s: 80 a minute" in page.hints()
    assert "08:00\N{EN DASH}09:00\nNot recorded" in page.hints()
    assert "no diagnosis" in page.text


def test_a_score_under_chance_is_not_called_luck(monkeypatch):
    harken.label(edited(barks(), dog=DOGS), author="Ann")
    monkeypatch.setattr("harken.calls.voices.learning_curve", lambda *_, **__: [Score(8, 0.3, 0.1, 0.6, 0.5)])
    barks()

    assert "That is no better than chance." in Page(PAGE).text


def test_the_page_does_not_grow_with_the_bouts(monkeypatch):
    monkeypatch.setattr(bout_cards, "MOST_BOUTS", 50)
    stand_in_for_yamnet(monkeypatch, copies=30)
    barks()

    assert Page(PAGE).count("img") == 50
    assert "50 of 300 bouts" in Page(PAGE).text
