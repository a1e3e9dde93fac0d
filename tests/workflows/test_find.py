"""What a search finds, in generated audio whose truth is known. `errors` gives the missed and the extra."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from workflows.scenes import RATE_HZ, errors, events, find, hiss, mix, overlaps, record, save, spaced, sweep

import harken
from harken.audio.decode import AudioReader
from harken.search import planning

CALLS = spaced(sweep())


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def truth():
    return record("a.wav", CALLS)


@pytest.fixture
def opened(monkeypatch):
    names, read = set(), AudioReader.__init__
    monkeypatch.setattr(
        AudioReader, "__init__", lambda self, path, header: names.add(path.name) or read(self, path, header)
    )
    return names


@pytest.mark.parametrize("count", [1, 5])
@pytest.mark.parametrize("bounds", [{}, {"low_hz": 1_900, "high_hz": 4_100}], ids=["free", "bounded"])
def test_calls_are_found_with_their_edges_and_band(truth, count, bounds):
    other = record("b.wav", spaced(sweep(), step_s=1.71))

    hits = find(truth.head(count).assign(**bounds))

    assert errors(hits, truth, other, min_iou=0.75) == (0, 0)
    assert hits["low_hz"].between(1_500, 2_400).all()
    assert hits["high_hz"].between(3_500, 5_000).all()
    assert hits["score"].is_monotonic_decreasing
    assert hits["score"].between(0.5, 1).all()


def test_200_examples():
    truth = record("a.wav", spaced(sweep(), 230, step_s=0.83), 192)

    assert errors(find(truth.head(200)), truth) == (0, 0)


@pytest.mark.parametrize(
    ("sound", "noise"),
    [
        pytest.param(sweep(2_200, 4_400), 0.005, id="higher"),
        pytest.param(sweep(1_800, 3_600), 0.005, id="lower"),
        pytest.param(sweep(duration_s=0.38), 0.005, id="slower"),
        pytest.param(sweep(duration_s=0.24), 0.005, id="faster"),
        pytest.param(sweep() / 5, 0.005, id="fainter"),
        pytest.param(sweep() * 8, 0.005, id="louder"),
        pytest.param(sweep() / 20, 0.005 / 20, id="less gain"),
        pytest.param(sweep(), 0.03, id="noisier"),
    ],
)
def test_a_changed_call_is_found(truth, sound, noise):
    changed = record("b.wav", spaced(sound), noise=noise)

    assert errors(find(truth.head()), truth, changed) == (0, 0)


def test_calls_under_a_hum_and_a_whine_rank_next(truth):
    drone = sweep(120, 120, 20) + sweep(3_000, 3_000, 20) / 4
    record("b.wav", [(0, drone), *CALLS])

    assert errors(find(truth.head(), top=20), truth, events("b.wav", CALLS)) == (0, 0)


def test_other_sounds_are_not_found(truth):
    others = [sweep(4_000, 2_000), sweep(3_000, 3_000), hiss(0.3), sweep(500, 900)] * 2
    record("b.wav", list(zip(range(1, 18, 2), others, strict=False)))

    assert errors(find(truth.head()), truth) == (0, 0)


@pytest.mark.parametrize("as_label", [False, True], ids=["absent", "another label"])
def test_negatives_remove_a_look_alike(truth, as_label):
    alike = record("b.wav", spaced(sweep(2_200, 4_400)))
    negatives = alike.head(3).assign(**{"label": "mimic"} if as_label else {"verdict": "absent"})

    assert errors(find(truth.head()), truth)[1] > 3
    assert errors(find([truth.head(), negatives], label="call"), truth) == (0, 0)


def test_several_labels_are_searched_at_once(truth):
    falls = record("b.wav", spaced(sweep(4_000, 2_000)), label="fall")

    hits = find(pd.concat([truth.head(3), falls.head(3)]))

    assert errors(hits[hits["label"] == "call"], truth) == (0, 0)
    assert errors(hits[hits["label"] == "fall"], falls) == (0, 0)


@pytest.mark.parametrize("sound", [sweep(), sweep(3_000, 3_000, 0.5), hiss(3)], ids=["sweep", "tone", "texture"])
def test_a_tight_clip_is_an_example(sound):
    truth = record("a.wav", spaced(sound, 5, step_s=7.3), 40)
    save("../clip.wav", mix([(0, sound)], len(sound) / RATE_HZ))

    assert errors(find("clip.wav"), truth) == (0, 0)


@pytest.mark.parametrize("room_s", [0.05, 2])
def test_a_folder_of_clips_with_room_around_the_call(truth, room_s):
    for number in range(3):
        save(f"../clips/{number}.wav", mix([(room_s, sweep())], 0.3 + 2 * room_s, seed=number))

    hits = find("clips", label="wren")

    assert errors(hits, truth) == (0, 0)
    assert set(hits["label"]) == {"wren"}


@pytest.fixture
def bursts():
    return record("a.wav", [(5 + 12 * number, hiss(5, number)) for number in range(5)], 65)


@pytest.mark.parametrize(("length_s", "duration_s"), [(3, 30), (60, 100), (300, 400), (60, 60)])
def test_a_texture_is_one_hit_at_any_length(bursts, length_s, duration_s):
    passage = record("b.wav", [((duration_s - length_s) / 2, hiss(length_s, 9))], duration_s)

    assert errors(find(bursts), bursts, passage) == (0, 0)


def test_excerpts_of_a_texture_find_whole_passages():
    truth = [record(name, [(20, hiss(60, seed))], 100) for seed, name in enumerate(["a.wav", "b.wav"])]
    excerpts = events("a.wav", [(start_s, hiss(5)) for start_s in (25, 40, 60)])

    assert errors(find(excerpts), *truth, min_iou=0.8) == (0, 0)


@pytest.mark.parametrize("rate_hz", [1_000, 48_000])
def test_calls_at_20_hz(rate_hz):
    truth = record("a.wav", spaced(sweep(24, 17, 1, rate_hz), step_s=6.1), 65, rate_hz=rate_hz)

    hits = find(truth.head())

    assert errors(hits, truth) == (0, 0)
    assert hits["high_hz"].max() < 100


def test_calls_of_2_ms_at_384_khz():
    calls = spaced(sweep(90_000, 45_000, 0.002, 384_000), step_s=0.083)
    truth = [record(name, calls, 1, rate_hz=384_000) for name in ("a.wav", "b.wav")]

    assert errors(find(truth[0].head()), *truth) == (0, 0)


def test_short_calls_are_refined_only_where_the_index_shows_something(opened):
    call = sweep(90_000, 45_000, 0.002, 384_000)
    truth = record("a.wav", spaced(call, step_s=0.083), 1, rate_hz=384_000)
    lone = record("b.wav", [(9.3, call / 3)], 12, rate_hz=384_000)
    record("quiet.wav", [], 8, rate_hz=384_000)
    find(truth.head())
    opened.clear()

    assert errors(find(truth.tail()), truth, lone) == (0, 0)
    assert opened == {"a.wav", "b.wav"}


def test_mixed_rates_are_searched_and_those_too_low_are_listed(truth):
    others = [record(f"{rate}.wav", spaced(sweep(rate_hz=rate)), rate_hz=rate) for rate in (8_000, 22_050, 96_000)]
    record("low.wav", [], rate_hz=2_000)

    hits = find(truth.head())

    assert errors(hits, truth, *others) == (0, 0)
    assert [problem["file"] for problem in hits.attrs["problems"]] == ["low.wav"]
    assert "nothing above 1000 Hz" in hits.attrs["problems"][0]["reason"]
    assert hits.attrs["recordings"] == 4


@pytest.mark.parametrize(("gains", "channels"), [((0, 1), {1}), ((1, 0), {0}), ((1, -1), {0, 1})])
def test_a_call_in_stereo_is_found_once_and_its_channel_is_named(gains, channels):
    sides = [mix(spaced(gain * sweep()), seed=seed) for seed, gain in enumerate(gains)]
    save("a.wav", np.stack(sides, axis=1))
    truth = events("a.wav", CALLS)

    hits = find(truth.head())

    assert errors(hits, truth) == (0, 0)
    assert set(hits["channel"]) <= channels


def test_time_expansion_is_undone():
    calls = spaced(sweep(70_000, 40_000, 0.008, 250_000), step_s=0.091)
    truth = record("a.wav", calls, 1, rate_hz=250_000)
    save("slow.wav", mix(calls, 1, rate_hz=250_000), 25_000)
    guano, path = b"GUANO|Version: 1.0\nTE: 10\n", Path("audio/slow.wav")
    body = path.read_bytes()[8:] + b"guan" + len(guano).to_bytes(4, "little") + guano
    path.write_bytes(b"RIFF" + len(body).to_bytes(4, "little") + body)

    assert errors(find(truth.head()), truth, truth.assign(file="slow.wav")) == (0, 0)


FLAWS = {
    "no background": lambda samples: mix(CALLS, noise=0),
    "dropouts": lambda samples: samples * (np.abs(np.arange(len(samples)) / RATE_HZ % 1.83 - 0.3) > 0.25),
    "mostly silent": lambda samples: np.pad(samples, (0, 60 * RATE_HZ)),
    "clipped": lambda samples: np.clip(30 * samples, -1, 1),
    "offset": lambda samples: samples + 0.4,
    "nan": lambda samples: np.where(np.arange(len(samples)) % 100_000 == 7, np.nan, samples),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("example_file", ["a.wav", "b.wav"], ids=["clean examples", "flawed examples"])
@pytest.mark.parametrize("flaw", FLAWS)
def test_a_flawed_recording_gives_the_same_calls(truth, flaw, example_file):
    save("b.wav", FLAWS[flaw](mix(CALLS)), subtype="FLOAT")

    # A background that keeps cutting out lowers the scores, as docs/search.md says, but not the ranking.
    hits = find(truth.head().assign(file=example_file), top=20 if flaw == "dropouts" else None)

    assert errors(hits, truth, truth.assign(file="b.wav")) == (0, 0)


@pytest.mark.filterwarnings("error")
def test_noise_silence_and_very_short_files_give_no_hits(truth):
    for number, noise in enumerate([0, 0.0001, 0.005, 0.2]):
        record(f"noise{number}.wav", [], 60, noise=noise)
    for count in (1, 10, 200, 3_000):
        record(f"short{count}.wav", [], count / RATE_HZ)

    assert errors(find(truth.head()), truth) == (0, 0)


def test_a_sound_that_is_absent_gives_no_hits():
    record("a.wav", [], 120)
    save("../clip.wav", mix([(0, sweep())], 0.3))

    hits = find("clip.wav", out="hits.csv", report="hits.html")

    assert (len(hits), len(pd.read_csv("hits.csv"))) == (0, 0)


def test_a_file_that_is_just_the_call_is_found(truth):
    short = record("b.wav", [(0.02, sweep())], 0.34)

    assert errors(find(truth.head()), truth, short) == (0, 0)


def test_an_hour_does_not_drift_and_calls_on_its_seams_are_found_once():
    call = sweep(1_000, 2_500, rate_hz=8_000)
    # Stretches are equal, so whatever their number up to 16, each seam is at one of these fractions.
    seams_s = sorted({3_600 * part / count for count in range(2, 17) for part in range(1, count)})
    starts_s = [0, 3, 6, 9, 12, *(seam_s - 0.15 for seam_s in seams_s), 3_599, 3_599.7]
    truth = record("a.wav", [(start_s, call) for start_s in starts_s], 3_600, rate_hz=8_000)

    hits = find(truth.iloc[1:5])

    assert errors(hits.head(len(truth)), truth, min_iou=0.75) == (0, 0)
    assert (overlaps(hits, truth) > 0).sum(axis=0).max() == 1
    assert hits["start_s"].to_numpy()[overlaps(hits, truth)[:, -2].argmax()] == pytest.approx(3_599, abs=0.04)


def test_workers_and_the_state_of_the_cache_change_nothing(truth, monkeypatch):
    for number in range(4):
        record(f"{number}.wav", spaced(sweep(2_000 + 70 * number)), 100)
    first = find(truth.head(), top=80)

    again = [find(truth.head(), top=80), find(truth.head(), top=80, workers=3, collection="other")]
    shutil.rmtree("collection/cache")
    monkeypatch.setenv("HARKEN_CACHE_GB", "0.0003")
    again.append(find(truth.head(), top=80))

    for hits in again:
        pd.testing.assert_frame_equal(hits, first, check_exact=True)
    assert 0 < cache_bytes("collection") <= 300_000 < cache_bytes("other")


@pytest.mark.parametrize("duration_s", [0.1, 0.6], ids=["index frames", "pooled frames"])
def test_the_sweep_beyond_the_sample_finds_each_call_once(monkeypatch, duration_s):
    monkeypatch.setattr(planning, "_SAMPLE_CELLS", 2_000)
    call = sweep(duration_s=duration_s)
    truth = [record("a.wav", spaced(call))]
    truth += [record(f"{n}.wav", [(0, call), (7 + n, call / 3), (29.3, call)], 30) for n in range(8)]

    assert errors(find(truth[0].head()), *truth, min_iou=0.7) == (0, 0)


def test_a_sound_that_fills_the_recordings_is_found_throughout():
    rng = np.random.default_rng(0)

    def calls():
        pitches, gains = rng.uniform(0.93, 1.07, 495), 10 ** rng.uniform(-0.9, 0, 495)
        return [(0.5 + 0.6 * at, gains[at] * sweep(2_000 * up, 4_000 * up, 0.1)) for at, up in enumerate(pitches)]

    truth = pd.concat([record(f"{number}.wav", calls(), 300) for number in range(8)])

    assert harken.score(find(truth.head()), truth=truth).table["f1"][0] > 0.98


def test_a_phrase_is_not_reported_as_its_notes():
    def phrase(count):
        return np.tile(np.pad(sweep(duration_s=0.15), (0, RATE_HZ // 4)), count)[: -RATE_HZ // 4]

    truth = record("a.wav", [(1 + 5 * at, phrase(count)) for at, count in enumerate([4, 1, 5, 3, 4, 2, 6, 3, 5])], 46)

    assert errors(find(truth.head()), truth, min_iou=0.7) == (0, 0)


def cache_bytes(collection):
    return sum(path.stat().st_size for path in Path(collection).glob("cache/*/*"))


def test_a_second_search_opens_only_the_examples_audio(truth, opened):
    falls = record("b.wav", spaced(sweep(4_000, 2_000)), label="fall")
    record("c.wav", CALLS)
    find(truth.head())
    assert opened == {"a.wav", "b.wav", "c.wav"}
    opened.clear()

    assert errors(find(falls.head()), falls) == (0, 0)
    assert opened <= {"b.wav"}


@pytest.mark.parametrize("rate_hz", [2_000, 4_000, 8_000, 11_025, 22_050, 44_100, 96_000, 384_000])
def test_the_index_is_at_most_a_tenth_of_16_bit_pcm(rate_hz):
    truth = record("a.wav", spaced(sweep(350, 450, 0.5, rate_hz), 2), 5, rate_hz=rate_hz)
    record("b.wav", [], 5, rate_hz=rate_hz)

    find(truth)

    assert 0 < cache_bytes("collection") <= 0.1 * (2 * 5 * rate_hz * 2)


@pytest.mark.parametrize(("name", "least_ap"), [("bats", 0.75), ("finches", 0.9), ("readings", 0.6)])
def test_real_recordings(data, name, least_ap):
    examples = min((data / name / "tasks").glob("*.csv"))

    hits = harken.find(data / name / "audio", examples=examples, top=1_000, collection="collection", workers=1)

    assert harken.score(hits, truth=data / name / "events.csv", examples=examples).as_json()["mean"]["ap"] > least_ap
