"""Listening with the real YAMNet, to scenes that are put together from real barks and words."""

import numpy as np
import pandas as pd
import pytest
import soundfile
import soxr
from workflows.scenes import mix, save
from workflows.videos import write_video

from benchmarks.barks import bouts_in, detection
from benchmarks.models import yamnet_file
from benchmarks.sets.barks import DESIGN, RATE_HZ, clips, pink, single_barks, slam, words
from harken.core.errors import InputError, UnreadableAudioError
from harken.encoders.yamnet import Yamnet
from harken.workflows import scoring
from harken.workflows.bouts import check_listening, listen
from harken.workflows.workspace import open_workspace

pytest.importorskip("ai_edge_litert")
pytestmark = pytest.mark.usefixtures("scratch")
STARTS_S = [2.0, 2.6, 3.1, 4.0, 4.5]


@pytest.fixture(scope="module")
def barks(data):
    return [0.07 * one for one in single_barks(data, DESIGN)[0]]


@pytest.fixture(scope="module")
def word(data):
    return 0.07 * words(data, DESIGN)[0]


@pytest.fixture
def hear(data):
    def hear(classes=(), **options):
        with open_workspace("audio", purpose="listen", **{"workers": 1} | options) as workspace:
            return listen(workspace, model=yamnet_file(data), classes=classes)

    return hear


def scene(barks, starts_s=STARTS_S, duration_s=8, others=(), noise=0.0005, seed=0):
    sounds = [(start_s, barks[at % len(barks)]) for at, start_s in enumerate(starts_s)]
    return mix([*sounds, *others], duration_s, rate_hz=RATE_HZ, noise=noise, seed=seed)


def test_dogs_and_speech_are_found_in_a_reading_and_roosters_are_not(data, scratch):
    name = "reader-3080.mp3"

    cells = detection(data, bouts_in(data, data / "readings" / "audio" / name, scratch / "collection"), [name])

    for found, total in (map(int, cell.split(" of ")) for cell in cells.values()):
        assert found == total > 0


@pytest.mark.parametrize("kind", ["plain", "quiet", "8 kHz", "96 kHz", "right", "opposed", "silence", "mp4", "mov"])
def test_barks_are_counted_and_placed_however_they_were_recorded(hear, barks, scratch, kind):
    samples = scene(barks, noise=0 if kind == "silence" else 0.0005)
    rate_hz = {"8 kHz": 8_000, "96 kHz": 96_000}.get(kind, RATE_HZ)
    hiss = 0.05 * pink(len(samples), np.random.default_rng(0))
    shaped = {"quiet": samples / 300, "right": np.c_[hiss, samples], "opposed": np.c_[samples, -samples]}
    samples = soxr.resample(shaped.get(kind, samples), RATE_HZ, rate_hz)
    if kind in ("mp4", "mov"):
        write_video(scratch / "audio" / f"a.{kind}", samples, rate_hz=rate_hz)
    else:
        save("a.wav", samples, rate_hz, "PCM_24")

    heard = hear()

    assert heard.bouts[["label", "barks"]].to_numpy().tolist() == [["dog", 5]]
    assert heard.barks["start_sample"].to_numpy() / rate_hz == pytest.approx(STARTS_S, abs=0.08)
    assert heard.bouts["stop_sample"][0] / rate_hz == pytest.approx(4.5 + len(barks[0]) / RATE_HZ, abs=0.08)
    assert kind != "right" or set(heard.barks["channel"]) == {1}


def test_a_word_and_a_slam_within_a_bout_are_no_barks(hear, barks, word):
    starts_s, others = [1, 1.5, 3.2, 3.7, 5.2], [(2.1, word), (4.3, 0.07 * slam(np.random.default_rng(0)))]
    save("a.wav", scene(barks, starts_s, others=others), RATE_HZ)

    assert hear(["dog"]).barks["start_sample"].to_numpy() / RATE_HZ == pytest.approx(starts_s, abs=0.05)


def test_a_dog_on_one_side_and_louder_speech_on_the_other_are_both_found(hear, barks, word):
    talk = scene([], [], others=[(1.6 + 0.8 * at, 2 * word) for at in range(5)], seed=1)
    save("a.wav", np.c_[talk, scene(barks) / 3], RATE_HZ)

    bouts = hear().bouts

    assert bouts[["label", "channel"]].to_numpy().tolist() == [["speech", 0], ["dog", 1]]
    assert bouts["barks"].isna().tolist() == [True, False]
    assert bouts.loc[0, ["start_sample", "stop_sample"]].to_numpy(float) / RATE_HZ == pytest.approx([1.6, 5.6], abs=0.2)


def test_pieces_and_workers_leave_no_mark(hear, barks, monkeypatch):
    save("a.wav", scene(barks, np.arange(3, 19, 0.7), 24), RATE_HZ)
    whole = hear(collection="whole")
    monkeypatch.setattr(scoring, "_MOST_BLOCKS", 1)

    pieced = hear(collection="pieced", workers=3)

    assert whole.bouts["barks"].tolist() == [23]
    pd.testing.assert_frame_equal(pieced.bouts, whole.bouts)
    pd.testing.assert_frame_equal(pieced.barks, whole.barks)


def test_other_classes_come_from_the_cache(hear, data, barks, monkeypatch):
    table = pd.read_csv(data / "readings" / "events.csv")
    crow = clips(data, table[table["label"] == "rooster"])[1]
    save("a.wav", scene(barks, duration_s=14, others=[(9, crow)]), RATE_HZ)
    hear()
    monkeypatch.delattr(Yamnet, "raised_scores")
    monkeypatch.delattr(Yamnet, "hear_alone")

    assert hear(["chicken, ROOSTER,dogs"]).bouts["label"].tolist() == ["dog", "Chicken, rooster"]


def test_a_steady_sound_is_one_bout_from_end_to_end(hear):
    tone = 0.1 * np.sin(2 * np.pi * 440 * np.arange(150 * 8_000) / 8_000)
    save("a.wav", mix([(10, tone)], 170, rate_hz=8_000, noise=0.0001), 8_000)

    bouts = hear(["dial tone"]).bouts

    assert bouts[["start_sample", "stop_sample"]].to_numpy() / 8_000 == pytest.approx(np.array([[10, 160]]), abs=0.1)


@pytest.mark.parametrize("n_samples", [1, 100, 200_000])
def test_silence_has_no_bouts(hear, n_samples):
    save("a.wav", np.zeros(n_samples), RATE_HZ)

    heard = hear()

    assert len(heard.bouts) == len(heard.barks) == 0
    assert list(heard.bouts)[-3:] == ["label", "score", "barks"]


def test_a_filter_on_hours_limits_what_is_heard(hear, barks, monkeypatch):
    save("20240501_065930.wav", scene(barks, [2, 2.6, 40, 40.6, 41.2], 45), RATE_HZ)
    monkeypatch.setattr(scoring, "_MOST_BLOCKS", 1)
    asked, score = [], scoring._score_piece
    monkeypatch.setattr(scoring, "_score_piece", lambda model, piece: asked.append(piece) or score(model, piece))

    heard = hear(where="hour=7")

    assert heard.bouts["barks"].tolist() == [3]
    assert heard.barks["bout"].tolist() == [0, 0, 0]
    assert min(piece.own[0] for piece in asked) > 20 * RATE_HZ


def test_what_cannot_be_read_is_reported_and_not_counted_as_quiet(data, barks, monkeypatch):
    for name, seed in (("a.wav", 0), ("b.wav", 1)):
        save(name, scene(barks, seed=seed), RATE_HZ)
    score = scoring._score_piece

    def failing(model, piece):
        if piece.recording.name == "a.wav":
            raise UnreadableAudioError("The drive is gone.")
        return score(model, piece)

    monkeypatch.setattr(scoring, "_score_piece", failing)
    with open_workspace("audio", purpose="listen", workers=1) as workspace:
        heard = listen(workspace, model=yamnet_file(data), classes=())

    assert [one.name for one in heard.scope.recordings] == ["b.wav"]
    assert [(one.file, one.reason) for one in workspace.problems] == [("a.wav", "Not listened to: The drive is gone.")]
    assert heard.bouts["barks"].tolist() == [5]


@pytest.mark.parametrize(
    ("name", "advice"), [("aplause", '"Applause"'), ("dogg", '"dog"'), ("baby", "Baby cry"), ("zzzz", "list the")]
)
def test_an_unknown_class_is_refused_with_near_ones(data, name, advice):
    with pytest.raises(InputError, match=advice):
        check_listening(yamnet_file(data), [name])


def test_a_file_that_is_no_model_is_refused():
    soundfile.write("a.wav", np.zeros(10), RATE_HZ)

    with pytest.raises(InputError, match="not a LiteRT"):
        check_listening("a.wav", ())
