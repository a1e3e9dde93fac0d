"""From phone videos to the page, with real barks and the real models."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soundfile
from report.pages import Page
from workflows.kennel import edited, sheet
from workflows.stand_in import stand_in
from workflows.videos import write_video

import harken
from harken.cli.main import run
from harken.store.collection import DATABASE_NAME

pytest.importorskip("ai_edge_litert")

RATE_HZ = 22_050
PAUSE = np.zeros(2 * RATE_HZ, np.float32)


@pytest.fixture(scope="module")
def clips(data):
    events = pd.read_csv(data / "readings" / "events.csv").query("file == 'reader-1688.mp3'")
    samples, rate_hz = soundfile.read(data / "readings" / "audio" / "reader-1688.mp3", dtype="float32")
    assert rate_hz == RATE_HZ
    return {
        label: [samples[int(one.start_s * RATE_HZ) : int(one.end_s * RATE_HZ)] for one in own.itertuples()]
        for label, own in events.groupby("label")
    }


@pytest.fixture
def model(data, scratch):
    return str(data / "yamnet" / "yamnet.tflite")


def film(name, *parts, colour=(0, 0, 200), **tags):
    pictures = [np.full((48, 64, 3), colour, np.uint8)]
    write_video(
        Path("videos", name), np.concatenate([*parts, PAUSE[:4000]]), rate_hz=RATE_HZ, pictures=pictures, **tags
    )


def test_videos_become_a_page_that_learns_with_every_sense(model, clips, monkeypatch):
    pytest.importorskip("transformers")
    monkeypatch.setenv("HARKEN_SPEECH_MODEL", "openai/whisper-tiny")
    monkeypatch.setenv("HARKEN_TEXT_MODEL", "sentence-transformers/all-MiniLM-L6-v2")
    monkeypatch.setenv("HARKEN_PICTURE_MODEL", "facebook/dinov2-small")
    rng = np.random.default_rng(0)
    for at in range(12):
        bark = clips["dog"][at % 2]
        parts = [clips["speech"][0], PAUSE] * (at == 0) + [bark + rng.normal(0, 0.002, len(bark))]
        tags = {"local": "2024-05-01T18:30:00+0200"} if at % 2 else {"created": "2024-05-01T05:30:00Z"}
        film(f"{at:02}.{'MOV' if at % 2 else 'mp4'}", *parts, colour=(200, 0, 0) if at % 4 < 2 else (0, 200, 0), **tags)
    options = {"model": model, "transcribe": True, "video": True, "timezone": "Europe/Berlin", "workers": 1}
    first = harken.barks("videos", **options).query("label == 'dog'")
    numbers = first["file"].str[:2].astype(int)
    dogs, contexts = np.where(numbers % 2, "Bella", "Rex"), np.where(numbers % 4 < 2, "play", "agitation")
    harken.label(first.assign(context=contexts, dog=np.where(numbers < 10, dogs, first["dog"])), author="Ann")

    bouts = harken.barks("videos", report="dogs.html", **options)

    facts, of_dogs, page = bouts.attrs, bouts.query("label == 'dog'"), Page(Path("dogs.html"))
    assert numbers.nunique() == 12
    assert of_dogs["dog"].tolist() == dogs.tolist()
    assert np.flatnonzero(facts["routine"]["barks"]).tolist() == [7, 18]
    assert len(words := of_dogs["transcript"].iloc[0].split()) >= 4
    assert " ".join(words) in page.text
    assert set(of_dogs.loc[of_dogs["speech_nearby"] == "yes", "file"]) == {"00.mp4"}
    assert {"sound", "words", "picture", "time"} < {row["senses"] for row in facts["senses"]}
    assert facts["fingerprints_by_meaning"]
    assert facts["fingerprints"][0]["similarity"] > 0.9
    assert "all without picture" in page.text
    assert not facts["problems"]


def test_an_endpoints_suggestion_is_kept_and_shown_but_is_nobodys_answer(model, clips):
    film("a.mp4", clips["dog"][0], colour=(200, 0, 0))
    Path("colours.csv").write_text("kind,name,description\ncontext,red,Indoors\ncontext,green,Outdoors\n")
    options = {"model": model, "scheme": "colours.csv", "out": "bouts.csv", "report": "dogs.html", "workers": 1}
    with stand_in() as server:
        for _ in range(2):
            n_bouts = len(harken.barks("videos", endpoint=server.address, vision_model="eyes", **options))

    bouts = harken.barks("videos", **options)

    assert len(server.requests) == n_bouts
    assert (set(bouts["suggested_context"]), set(bouts["context"])) == ({"red"}, {"cannot tell"})
    assert "suggests red . That is model-labelled" in Page(Path("dogs.html")).text
    assert harken.label(edited(sheet("bouts.csv"), confirmed=["yes"]), author="Ann").present == 0
    with closing(sqlite3.connect(Path("harken-collection", DATABASE_NAME))) as db:
        rows = db.execute("SELECT value, author, parameters FROM labels JOIN runs ON runs.id = run_id").fetchall()
    assert [(value, by, json.loads(run)["vision_model"]) for value, by, run in rows] == [
        ("red", None, "eyes")
    ] * n_bouts


def test_no_sound_and_no_barks_are_said_in_plain_words(model, clips, capsys):
    write_video(Path("videos/mute.mp4"), None)
    command = ["barks", "videos", "--model", model, "--report", "dogs.html", "--out", "bouts.csv", "--workers", "1"]
    assert run(command) == 1
    assert "mute.mp4: The video has no sound." in capsys.readouterr().err

    for name, sound in {"silent.mov": PAUSE, "talk.mov": clips["speech"][0]}.items():
        film(name, sound)
        assert run(command) == 0
        for text in (capsys.readouterr().out, Page(Path("dogs.html")).text):
            assert "No barks were heard in" in text
            assert "The video has no sound." in text


def test_another_class_is_found_in_the_same_way(model, clips):
    film("hall.mp4", clips["applause"][0], PAUSE, clips["dog"][0])

    bouts = harken.barks("videos", model=model, classes="applause", report="hall.html", workers=1)

    assert set(bouts["label"].str.lower()) == {"applause"}
    assert "Other sounds" in Page(Path("hall.html")).text
