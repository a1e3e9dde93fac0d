"""`find --encoder`, with a small encoder whose opinion is known, and with the real ones."""

import json
import sqlite3
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from workflows.scenes import RATE_HZ, errors, events, find, mix, overlaps, record, save, spaced, sweep

import harken
from benchmarks.models import birdnet_file, yamnet_file
from harken.core.errors import InputError, UnreadableAudioError
from harken.encoders import registry
from harken.encoders.protocol import Facts
from harken.search.judge import HIT
from harken.search.tracks import Track, cell_keys, cells_of
from harken.workflows import sliding

HEARD = []


@dataclass(frozen=True)
class Spectrum:
    """The power in 15 Hz bands, over windows of 1.5 s."""

    rate_hz: int

    @property
    def facts(self):
        return Facts(f"spectrum {self.rate_hz}", 256, (0, min(self.rate_hz / 2, 4_000)), window_s=1.5)

    def encode(self, sounds):
        HEARD.extend(sounds)
        powers = [np.abs(np.fft.rfft(one.own)[: 256 * 22] / len(one.own)) ** 2 for one in sounds]
        return np.array(powers, np.float32).reshape(len(sounds), 1, 256, 22).sum(axis=3)


@pytest.fixture(autouse=True)
def _scene(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    factory = registry._factory
    monkeypatch.setattr(registry, "_BUILT_IN", (*registry._BUILT_IN, "spectrum"))
    monkeypatch.setattr(
        registry,
        "_factory",
        lambda kind: (lambda _, rate_hz: Spectrum(rate_hz)) if kind == "spectrum" else factory(kind),
    )
    HEARD.clear()


def test_the_encoder_tells_apart_what_the_envelopes_cannot():
    # The two pitches share a band of the index, which is 6.5% wide.
    call, other = sweep(3_010, 3_010), sweep(3_050, 3_050)
    truth = [record(f"{name}.wav", spaced(call, 5, 3.7)) for name in "abc"]
    wrong = pd.concat(record(f"{name}.wav", spaced(other, 5, 3.7)) for name in "defg")
    examples = pd.concat([truth[0][:3], truth[1][:2]])

    plain, hits = find(examples, top=35), find(examples, encoder="spectrum", top=35)

    def margin(hits):
        log_odds = np.log((hits["score"] + 1e-6) / (1.000001 - hits["score"]))
        return log_odds[hits["file"] == "c.wav"].min() - log_odds[hits["file"].isin(wrong["file"])].max()

    assert errors(hits[:15], *truth) == (0, 0)
    assert margin(hits) > max(margin(plain), 0) + 1
    assert (hits["score"] == 1).sum() == 5


def test_a_second_search_encodes_nothing_and_any_pool_or_cache_gives_the_same_hits(monkeypatch):
    truth = [record(f"{name}.wav", spaced(sweep(), 5, 3.7)) for name in "abc"]
    first = find(truth[0], encoder="spectrum")
    HEARD.clear()

    second = find(truth[0], encoder="spectrum")
    assert not HEARD
    monkeypatch.setenv("HARKEN_CACHE_GB", "0")
    third = find(truth[0], encoder="spectrum", workers=2, collection="other")

    assert errors(first, *truth) == (0, 0)
    pd.testing.assert_frame_equal(first, second)
    pd.testing.assert_frame_equal(first, third)


def test_the_run_and_the_report_name_the_encoder():
    find(record("a.wav", spaced(sweep()))[:3], encoder="Spectrum", report="hits.html")

    with sqlite3.connect("collection/harken.sqlite") as db:
        (stored,) = [line for line in db.iterdump() if "encoder_versions" in line]
    db.close()
    assert json.dumps({"encoder": "spectrum", "encoder_versions": ["spectrum 16000"]})[1:-1] in stored
    assert "spectrum 16000" in Path("hits.html").read_text("utf-8")


@pytest.mark.parametrize("encoder", ["spectrum", "mfcc80"])
def test_mixed_rates_one_sided_stereo_silence_and_a_short_file(encoder):
    call = sweep(1_000, 2_500)
    examples = record("a.wav", spaced(call, 5, 3.7))
    slow = record("slow.wav", spaced(sweep(1_000, 2_500, rate_hz=8_000), 5, 3.7), rate_hz=8_000)
    save("stereo.wav", np.column_stack([mix([], seed=1), mix(spaced(call, 5, 3.7), seed=2)]))
    save("silent.wav", np.zeros(RATE_HZ * 5))
    save("short.wav", mix([], 0.01))

    hits = find(examples, encoder=encoder)

    assert errors(hits, examples, slow, events("stereo.wav", spaced(call, 5, 3.7))) == (0, 0)
    assert (hits["channel"][hits["file"] == "stereo.wav"] == 1).all()


def test_verdicts_hold_and_teach():
    truth = [record(f"{name}.wav", spaced(sweep(3_010, 3_010), 5, 3.7)) for name in "ab"]
    wrong = [record(f"{name}.wav", spaced(sweep(3_050, 3_050), 5, 3.7)) for name in "cd"]
    before = find(truth[0], encoder="spectrum", top=20)
    harken.label(wrong[0].assign(verdict="no"), author="the labels", collection="collection")

    after = find(truth[0], encoder="spectrum", top=20)

    assert errors(after[after["score"] >= 0.5], *truth) == (0, 0)
    assert not (overlaps(after, wrong[0]) > 0.5).any()
    assert after["score"][after["file"] == "d.wav"].max() < before["score"][before["file"] == "d.wav"].max()


def test_audio_that_the_encoder_cannot_read_is_listed(monkeypatch):
    truth = [record(f"{name}.wav", spaced(sweep(), 5, 3.7)) for name in "abc"]
    reader = sliding.AudioReader

    def failing(path, header):
        if path.name == "c.wav":
            raise UnreadableAudioError("The drive is gone.")
        return reader(path, header)

    monkeypatch.setattr(sliding, "AudioReader", failing)
    hits = find(truth[0], encoder="spectrum")

    assert [problem["file"] for problem in hits.attrs["problems"]] == ["c.wav"]
    assert errors(hits[hits["file"] != "c.wav"], *truth[:2]) == (0, 0)


def test_examples_above_the_encoders_band_are_refused_and_those_partly_above_are_noted():
    high, wide = record("a.wav", spaced(sweep(5_000, 7_000))), record("b.wav", spaced(sweep(2_500, 6_500)))

    with pytest.raises(InputError, match=r"hears 0 to 4,000 Hz, but the examples lie at about [45],\d+ to 6,\d+ Hz"):
        find(high[:3], encoder="spectrum")
    assert not HEARD
    assert "It misses much of them" in find(wide[:3], encoder="spectrum").attrs["notes"][0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"encoder": "birdnot"}, "There is no encoder 'birdnot'"),
        ({"encoder": "columns:x*"}, "listens to audio"),
        ({"encoder": "spectrum", "method": "ibl"}, "add --method likeness for a vote"),
    ],
)
def test_what_cannot_work_is_refused_before_a_collection_is_made(options, message):
    with pytest.raises(InputError, match=message):
        find(record("a.wav", spaced(sweep())), **options)
    assert not Path("collection").exists()


def test_runs_bridge_pauses_like_the_examples_but_no_longer_ones_and_no_recordings():
    heights = np.array([1, 0, 0, 1, *[0] * 5, 1, 0, 0, 0, 1, 1, 1, 1], np.float32)
    keys = cell_keys(np.repeat([1, 2], [15, 2]), np.array(0), np.array([*range(15), 0, 1]))
    example = np.array([(1, 0, 0, 4, 0, 0, 1, 0, 0)], HIT)

    starts, stops = Track(1.0, keys, heights[:, None]).runs(1, example)

    assert [int(one[0]) for one in cells_of(example, 1.0)] == [keys[0], keys[4]]
    rows = zip(np.searchsorted(keys, starts).tolist(), np.searchsorted(keys, stops).tolist(), strict=True)
    assert set(rows) == {(0, 1), (3, 4), (0, 4), (9, 10), (13, 15), (9, 15), (15, 17)}


def test_yamnet_finds_whole_bouts_of_barking(data):
    pytest.importorskip("ai_edge_litert")
    folder, encoder = data / "readings", f"yamnet:{yamnet_file(data)}"
    task = folder / "tasks" / "dog.csv"

    hits = harken.find(folder / "audio", examples=task, encoder=encoder, top=100, collection="collection")

    table = harken.score(hits, truth=folder / "events.csv", examples=task, label="dog").table
    assert table["ap"].iloc[0] >= 0.85


def test_birdnet_cannot_hear_bats(data):
    pytest.importorskip("ai_edge_litert")
    if not birdnet_file().is_file():
        pytest.skip("`make test` fetches BirdNET's weights")
    task = min((data / "bats" / "tasks").glob("*.csv"))

    with pytest.raises(InputError, match="hears 0 to 15,000 Hz"):
        harken.find(
            data / "bats" / "audio", examples=task, encoder=f"birdnet:{birdnet_file()}", collection="collection"
        )
