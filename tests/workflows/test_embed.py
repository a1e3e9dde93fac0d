import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from workflows.scenes import RATE_HZ, events, mix, record, save, spaced, sweep

import harken
from harken.cli.main import run
from harken.encoders.bands import Bands
from harken.workflows import encoding

ENCODER = "bands:500-8000Hz,0.25s"


@pytest.fixture
def calls(scratch):
    table = pd.concat([record("a.wav", spaced(sweep(), 4), 9), record("b.wav", spaced(sweep(4000, 2000), 4), 9)])
    table.assign(x1=np.arange(8) / 2, x2=7).to_csv("calls.csv", index=False)
    return table.reset_index(drop=True)


@pytest.fixture
def encoded(monkeypatch):
    """How many sounds each batch held."""
    sizes, encode = [], Bands.encode
    monkeypatch.setattr(Bands, "encode", lambda self, sounds: sizes.append(len(sounds)) or encode(self, sounds))
    return sizes


def embed(events="calls.csv", **options):
    return harken.embed("audio", events=events, **options)


def test_like_calls_get_like_vectors_and_the_name_repeats_them(calls):
    result = embed()

    gaps = np.linalg.norm(result.vectors[:, None] - result.vectors, axis=2)
    assert gaps[:4, :4].max() < gaps[:4, 4:].min()
    np.testing.assert_allclose(
        embed(calls[5:], encoder=result.encoder, collection="c").vectors, result.vectors[5:], atol=2e-3
    )


def test_the_nearest_events_are_those_of_a_plain_search(calls):
    result = embed()
    gaps = np.abs(result.vectors - result.vectors[5]).sum(axis=1)

    found = result.nearest(result.vectors[5], 3, metric="l1")

    assert found.index.tolist() == np.argsort(gaps)[:3].tolist()
    np.testing.assert_allclose(found["distance"], np.sort(gaps)[:3], rtol=1e-4)
    with pytest.raises(harken.InputError, match="Give one vector of"):
        result.nearest(result.vectors[:2])


def test_only_new_events_and_new_settings_are_encoded(calls, encoded):
    first = embed(calls[::2], encoder=ENCODER)
    second = embed(encoder=ENCODER)
    embed(calls[::-1], encoder=ENCODER)
    embed(calls[4:], encoder="bands:500-4000Hz,0.25s")

    assert encoded == [4, 4, 4]
    np.testing.assert_array_equal(second.vectors[::2], first.vectors)


def test_new_audio_at_an_old_path_is_not_taken_from_the_cache(calls):
    before = embed(encoder=ENCODER).vectors
    record("a.wav", spaced(sweep(4000, 2000), 4), 9)

    after = embed(encoder=ENCODER).vectors

    assert np.linalg.norm(after[0] - before[4]) < np.linalg.norm(after[0] - before[0])


def test_batches_and_workers_change_nothing(calls, monkeypatch):
    whole = embed(workers=1).vectors
    monkeypatch.setattr(encoding, "_BATCH_EVENTS", 3)

    one, two = (embed(calls[::-1], workers=count, collection=f"c{count}").vectors[::-1] for count in (1, 2))

    np.testing.assert_array_equal(one, two)
    np.testing.assert_allclose(one, whole, atol=2e-3)


def test_an_event_with_no_channel_is_taken_from_the_side_that_has_it(calls):
    sounds = spaced(sweep(), 2)
    save("stereo.wav", np.column_stack([mix([], 5), mix(sounds, 5)]))
    table = events("stereo.wav", sounds)

    unnamed, right = (embed(one, encoder=ENCODER).vectors for one in (table, table.assign(channel=1)))

    np.testing.assert_array_equal(unnamed, right)


def test_mixed_rates_are_compared_in_the_band_that_all_hold(calls):
    high = record("high.wav", spaced(sweep(rate_hz=48_000), 2), 5, rate_hz=48_000)

    result = embed(pd.concat([calls, high]), encoder="mfcc80")

    assert "under 8,000 Hz" in result.notes[0]
    assert np.linalg.norm(result.vectors[8] - result.vectors[0]) < 200


def test_it_says_when_the_encoder_cannot_hear_the_events(scratch):
    bats = record("bat.wav", spaced(sweep(60e3, 40e3, 0.005, 250_000), 3, 0.1), 0.4, rate_hz=250_000)

    assert "hears 0 to 8,000 Hz, but about 100% of the events" in embed(bats, encoder="descriptors").notes[0]
    assert not embed(bats).notes


def test_rejected_pointlike_and_unreadable_events_are_left_out_and_named(calls):
    harken.add(
        "audio",
        events=calls.assign(
            verdict=["no"] + [""] * 7, end_s=[*calls["end_s"][:3], *calls["start_s"][3:4], *calls["end_s"][4:]]
        ),
    )
    Path("audio/b.wav").unlink()

    result = harken.embed()

    assert result.events["start_s"].tolist() == pytest.approx(calls["start_s"][1:3].tolist(), abs=1 / RATE_HZ)
    assert {one.file for one in result.problems} == {"a.wav", "b.wav"}
    assert [note.split()[:3] for note in result.notes] == [["Left", "out", "1"], ["5", "events", "could"]]


def test_written_vectors_come_back_by_place_in_another_collection(calls):
    result = embed(out="v.npz")

    again = embed(calls.iloc[[6, 1]].round(5), encoder="vectors:v.npz", collection="other")

    np.testing.assert_array_equal(again.vectors, result.vectors[[6, 1]])
    with pytest.raises(harken.InputError, match=r"no vector for 1 event, such as the one at 0\.1 s in a\.wav"):
        embed(calls[:1].assign(start_s=0.1), encoder="vectors:v.npz")


@pytest.mark.parametrize("encoder", ["vectors:v.npz", "vectors:v.npy", "vectors:all.npy", "columns:m"])
def test_a_rejected_event_needs_no_vector(calls, encoder):
    table = calls.assign(verdict=["no"] + [""] * 7, m=["", *range(1, 8)])
    np.save("all.npy", np.arange(8)[:, None])
    for out in ("v.npz", "v.npy"):
        embed(table, encoder="columns:m", out=out)

    assert embed(table, encoder=encoder).vectors[:, 0].tolist() == list(range(1, 8))


def test_given_vectors_miss_no_audio(calls):
    shutil.rmtree("audio")

    assert not harken.embed(events="calls.csv", encoder="columns:x*").problems


def test_an_event_thousands_of_times_the_usual_length_is_left_out(scratch):
    save("long.wav", mix([], 30))
    table = pd.DataFrame({"file": "long.wav", "start_s": [0, 1, 2, 3], "end_s": [30, 1.002, 2.002, 3.002]})

    result = embed(table)

    assert len(result.events) == 3
    assert "far longer than the usual one" in result.problems[0].reason


def test_a_written_table_serves_as_columns(calls, capsys):
    assert run(["embed", "audio", "--events", "calls.csv", "--encoder", "mel", "--out", "v.csv", "--json"]) == 0
    printed, expected = json.loads(capsys.readouterr().out), embed(encoder="mel")
    shutil.rmtree("audio")

    again = harken.embed(events="v.csv", encoder="columns:" + ",".join(expected.columns), collection="other")

    assert (printed["events"], printed["width"]) == expected.vectors.shape
    np.testing.assert_allclose(again.vectors, expected.vectors, atol=1e-4)


def test_columns_are_chosen_by_pattern_even_where_one_is_constant(calls):
    result = embed(encoder="columns:X*")

    np.testing.assert_array_equal(result.vectors, np.column_stack([np.arange(8) / 2, np.full(8, 7)]))


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (np.zeros((7, 3)), "7 rows for 8 events"),
        (np.zeros(8), "shape"),
        (np.full((8, 2), np.nan), "row 1 holds NaN"),
        (np.array([{}] * 8), "Python objects"),
    ],
)
def test_bad_files_of_vectors_are_refused(calls, array, message):
    np.save("v.npy", array)

    with pytest.raises(harken.InputError, match=message):
        embed(encoder="vectors:v.npy")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"encoder": "mfc"}, "There is no encoder 'mfc'. There are 'bands'"),
        ({"encoder": "columns:y*"}, "No column matches"),
        ({"encoder": "columns:label"}, "has 'call' for the one at"),
        ({"encoder": "vectors:calls.csv"}, "columns:v"),
        ({"encoder": "vectors:none.npy"}, "No such file"),
        ({"out": "calls.csv"}, "one of the inputs"),
        ({"out": "v.txt"}, "no format for vectors"),
        ({"where": "label=none"}, "no events"),
    ],
)
def test_mistakes_are_named(calls, options, message):
    with pytest.raises(harken.InputError, match=message):
        embed(**options)


def test_the_default_needs_no_neural_library(calls):
    code = "import harken, sys; harken.embed('audio', events='calls.csv'); print(*sys.modules)"

    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()

    assert not {"torch", "onnxruntime", "ai_edge_litert", "sklearn"} & set(loaded)
