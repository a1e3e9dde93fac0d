import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from workflows.scenes import events, hiss, mix, record, save, spaced, sweep

import harken
from harken.calls.learners import LEARNERS
from harken.cli.main import run
from harken.cli.verbs import classify as command

VOICES = {"Rex": (1000, 2000), "<b>Mäx": (2000, 1000), "=Bo": (3000, 3300)}
FORMAT_1 = Path(__file__).with_name("models") / "1"


def voice(name, rng, rate_hz=16_000):
    return sweep(*np.array(VOICES[name]) * rng.uniform(0.95, 1.05), rng.uniform(0.15, 0.25), rate_hz)


def session(file, name, count=4, rate_hz=16_000):
    rng = np.random.default_rng(list(file.encode()))
    sounds = [(0.3 + 0.7 * at, voice(name, rng, rate_hz)) for at in range(count)]
    return record(file, sounds, 0.7 * count + 0.3, rate_hz=rate_hz).assign(dog=name)


@pytest.fixture
def calls(scratch):
    parts = [session(f"{at}-{day}.wav", name).assign(day=day) for at, name in enumerate(VOICES) for day in range(3)]
    (table := pd.concat(parts, ignore_index=True)).to_csv("calls.csv", index=False)
    return table


def classify(events="calls.csv", **options):
    return harken.classify("audio", events=events, **{"target": "dog", "method": "lda", "workers": 1} | options)


def test_the_json_has_the_score_beside_chance_and_its_checks(calls, capsys):
    assert run(["classify", "audio", "--events", "calls.csv", "--target", "Dog", "--group", "day", "--json"]) == 0

    facts = json.loads(capsys.readouterr().out)
    assert (facts["split"], facts["accuracy"], facts["macro_f1"], facts["random_split_accuracy"]) == (
        "held out by day",
        1,
        1,
        1,
    )
    assert facts["chance"] == pytest.approx(1 / 3)
    assert facts["background_accuracy"] < 0.6
    assert facts["accuracy_interval"][0] < 0.5  # Three days show little.
    assert facts["confusion"] == (12 * np.eye(3)).tolist()
    assert facts["set"] is None


def test_the_control_notices_when_the_place_gives_the_answer_away(scratch):
    parts = []
    for at in range(12):
        sounds, hum = spaced(sweep(), 3, 0.8), 0.02 * np.sin(np.arange(48_000) * (0.5 + 0.4 * (at % 2)))
        save(f"{at}.wav", mix(sounds, 3, seed=at) + hum)
        parts.append(events(f"{at}.wav", sounds).assign(dog=at % 2))

    result = classify(pd.concat(parts))

    assert result.model.scores["background_accuracy"] == 1
    assert result.model.scores["background_inside_events"] == 0
    assert any("background alone" in note for note in result.notes)


def test_a_saved_model_labels_new_calls_and_knows_a_stranger(calls):
    classify(save="model", method=None)
    noises = spaced(hiss(0.2), 3, 0.7)
    new = pd.concat([session("new.wav", "Rex", 6), record("odd.wav", noises, 3)]).drop(columns="dog")

    result = harken.classify("audio", events=new, model="model", out="new.csv", report="new.html", collection="other")

    table = pd.read_csv("new.csv")
    assert (table["predicted"][:6] == "Rex").sum() >= 5
    assert table["predicted"][6:].tolist() == ["unknown"] * 3
    assert set(table["nearest_class"][:6]) == {"Rex"}
    assert table["nearest_file"][:6].str.startswith("0-").all()
    counts = harken.summarize(set=result.set, by="predicted", collection="other").table.set_index("predicted")["events"]
    assert counts["unknown"] == (table["predicted"] == "unknown").sum()
    assert sorted(path.name for path in Path("model").iterdir()) == ["model.json", "weights.safetensors"]
    assert str(Path.cwd()) not in Path("model/model.json").read_text(encoding="utf-8")


@pytest.mark.parametrize("method", list(LEARNERS))
def test_saving_changes_no_prediction(calls, method):
    table = calls.assign(dog=calls["dog"].mask(calls.index % 4 == 0))
    direct = classify(table, method=method, save="model").new

    again = harken.classify("audio", events=table, model="model").table.loc[direct.index]

    assert direct["best_guess"].tolist() == calls["dog"][::4].tolist()
    pd.testing.assert_frame_equal(again, direct, atol=1e-3)


def test_a_model_of_the_first_format_still_opens(scratch):
    table = pd.DataFrame({"file": "a.wav", "start_s": [0, 1, 2], "end_s": 3, "x": [0.1, 5.2, 90], "y": [5, 0, 90]})

    result = harken.classify(events=table, model=FORMAT_1)

    assert result.table["predicted"].tolist() == ["a", "b", "unknown"]


def test_a_persons_field_is_never_overwritten(calls):
    table = classify(calls.assign(predicted="mine", dog=calls["dog"].mask(calls.index == 0))).table

    assert set(table["predicted_in_table"]) == {"mine"}
    assert table["dog"].tolist() == ["", *calls["dog"][1:]]
    assert set(harken.export(set="classify:dog")["predicted_in_table"]) == {"mine"}


def test_labelling_other_events_of_the_same_recordings_keeps_the_earlier_set(calls):
    classify(save="model")
    for name, part in (("odd", calls[1::2]), ("even", calls[::2])):
        part.to_csv(f"{name}.csv", index=False)

    names = [harken.classify("audio", events=f"{name}.csv", model="model").set for name in ("odd", "even", "odd")]

    assert names == ["classify:dog", "classify:dog-2", "classify:dog"]
    assert harken.classify(set="even", model="model").set == "classify:dog-2"


def test_names_stay_text_and_workers_change_nothing(calls):
    one = classify(calls.assign(dog=np.roll(calls["dog"], 1)), out="out.csv", report="page.html", method=None)
    two = classify(calls.assign(dog=np.roll(calls["dog"], 1)), workers=2, method=None)

    pd.testing.assert_frame_equal(one.table, two.table)
    page = Path("page.html").read_text(encoding="utf-8")
    assert "<b>Mäx" not in page
    assert "&lt;b&gt;Mäx" in page
    assert "The surest mistakes" in page
    assert ",'=Bo," in Path("out.csv").read_text(encoding="utf-8")


def test_a_class_of_one_group_is_named_and_counts_as_missed(calls):
    result = classify(calls[(calls["dog"] != "Rex") | (calls["day"] == 0)])

    assert result.model.scores["accuracy"] == pytest.approx(24 / 28)
    assert "'Rex'. Their 4 events count as mistakes" in result.notes[0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": "cat"}, "There is no field 'cat'"),
        ({"target": None}, "label has 1"),
        ({"group": "dog"}, "nothing to tell apart"),
        ({"where": "label=zzz"}, "no events to work on. No event has label=zzz"),
        ({"method": "forest"}, "There is no method"),
        ({"save": "audio"}, "is not a model"),
        ({"save": "model", "report": "model/page.html"}, "hold the model alone"),
        ({"out": "calls.csv"}, "one of the inputs"),
        ({"model": "audio", "method": None}, "is not a model"),
        ({"model": "audio"}, "--method does not apply"),
        ({"target": "day", "encoder": "columns:da*"}, "both the target and part of the vectors"),
    ],
)
def test_mistakes_are_named(calls, options, message):
    with pytest.raises(harken.InputError, match=message):
        classify(**options)


def test_events_with_no_group_are_refused_with_a_filter_that_works(calls):
    table = calls.assign(day=calls["day"].mask(calls.index == 5))

    with pytest.raises(harken.InputError, match="--where 'day!='"):
        classify(table, group="day")
    assert classify(table, group="day", where="day!=").model.scores["events"] == 35


def test_a_model_refuses_other_encoders_slower_recordings_and_damage(calls):
    classify(save="model", encoder="bands:500-8000Hz,0.25s")
    slow = session("slow.wav", "Rex", rate_hz=8000)

    with pytest.raises(harken.InputError, match="not those that the model learned from"):
        harken.classify("audio", events=calls, model="model", encoder="mel")
    with pytest.raises(harken.InputError, match="nothing above 4,000 Hz"):
        harken.classify("audio", events=slow, model="model")
    facts = json.loads(Path("model/model.json").read_bytes())
    for change, message in [({"format": 2}, "later version"), ({"classes": []}, "damaged"), ({"recipe": 1}, "damaged")]:
        Path("model/model.json").write_text(json.dumps(facts | change))
        with pytest.raises(harken.InputError, match=message):
            harken.classify("audio", events=calls, model="model")
    Path("model/weights.safetensors").write_bytes(b"\x80\x04.")
    with pytest.raises(harken.InputError, match="damaged"):
        harken.classify("audio", events=calls, model="model")


def test_a_model_labels_a_set_twice_without_its_being_named(calls):
    classify(save="model")
    harken.segment("audio/0-0.wav", collection="other")

    first, second = (harken.classify("audio/0-0.wav", model="model", collection="other") for _ in range(2))

    pd.testing.assert_frame_equal(first.table, second.table)


def test_a_class_called_unknown_is_not_a_stranger(calls):
    noises = record("odd.wav", spaced(hiss(0.2), 3, 0.7), 3)

    result = classify(pd.concat([calls.replace("Rex", "unknown"), noises]))

    assert result.new["predicted"].tolist() == ["unknown to the model"] * 3
    assert (result.table["predicted"][:12] == "unknown").sum() >= 10
    assert any("'unknown' was learned as a class" in note for note in result.notes)


def test_spellings_of_a_group_are_held_out_together_and_those_of_a_class_are_named(calls):
    days = [f"Day {day}" if at % 2 else f"day{day}" for at, day in enumerate(calls["day"])]

    result = classify(calls.assign(day=days, dog=calls["dog"].mask(calls.index == 0, "rex")), group="day")

    assert (result.model.scores["groups"], result.model.scores["classes"]) == (3, 4)
    assert "kept apart: 'Rex', 'rex'" in result.notes[0]


def test_a_model_says_where_its_scores_do_not_hold(calls):
    classify(save="model")
    new = session("new.wav", "Rex")

    met, fresh, loose = (
        harken.classify("audio", events=table, model="model").notes
        for table in (calls[:5], new, new.assign(end_s=new["start_s"] + 0.6))
    )

    assert "learned from 5 events of these" in met[0]
    assert not fresh
    assert "typically last 0.6 s" in loose[0]


def test_a_model_takes_columns_in_any_order(calls):
    table = calls.assign(x1=calls.index // 12 + calls.index % 4 / 10, x2=calls.index % 4)
    classify(table, encoder="columns:x*", save="model")

    result = harken.classify(events=table[table.columns[::-1]], model="model", collection="other")

    assert result.table["best_guess"].tolist() == calls["dog"].tolist()


def test_earlier_columns_survive_a_second_round(calls):
    table = classify(classify(calls.assign(predicted=[f"mine {at}" for at in calls.index])).table).table

    assert table["predicted_in_table"].str.startswith("mine").all()


def test_a_sheets_field_does_not_hide_the_result(calls):
    sheet = pd.DataFrame({"file": calls["file"].unique(), "predicted": "rain", "type": "forest"})
    result = classify(calls.assign(dog=calls["dog"].mask(calls.index % 4 == 0)), metadata=sheet)
    harken.repertoire(set=result.set, types=3, resamples=0)
    types = harken.repertoire(set="repertoire", types=2, resamples=0)

    stored = harken.export(set="repertoire")

    assert stored["classify_predicted"].tolist() == result.table["predicted"].tolist()
    assert stored["repertoire_type"].tolist() == types["type"].tolist()
    assert any("is called classify_predicted" in note for note in result.notes)
    assert any("is called repertoire_type" in note for note in types.attrs["notes"])


def test_repertoire_runs_twice_and_names_individuals_spelled_alike(calls):
    harken.add("audio", events=calls.assign(dog=calls["dog"].mask(calls.index == 0, "rex")))

    first, second = (harken.repertoire(by="dog", resamples=0) for _ in range(2))

    pd.testing.assert_frame_equal(first, second)
    assert "kept apart: 'Rex', 'rex'" in second.attrs["notes"][-1]


def test_the_command_line_offers_every_method():
    assert list(LEARNERS) == command.METHODS


def test_real_cats_are_told_apart_and_shuffled_ones_are_not(data, scratch):
    table = pd.read_csv(data / "cats" / "events.csv")
    shuffled = table.assign(cat=np.random.default_rng(0).permutation(table["cat"]))

    def scores(events, **options):
        return harken.classify(
            data / "cats" / "audio", events=events, target="cat", group="session", **options
        ).as_json()

    assert scores(table, encoder="mfcc80", method="l1")["accuracy"] == pytest.approx(0.523, abs=0.001)
    assert scores(table, method="lda")["accuracy"] > 0.58
    assert scores(shuffled, encoder="mfcc80", method="lda")["accuracy"] < 0.13
