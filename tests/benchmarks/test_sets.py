import numpy as np
import pandas as pd
import pytest
import soundfile
from scipy import signal

from benchmarks.sets import real
from benchmarks.sets.catalogue import catalogue, make_set
from benchmarks.sets.scene import Scene
from benchmarks.sets.signals import Colour
from harken.formats.events import read_events


def make(name, folder):
    make_set(catalogue(None)[name], folder / name)
    return folder / name


def white_scene():
    return Scene(np.random.default_rng(0), Colour(1, 0), duration_s=4, rate_hz=8_000, centre_hz=1_000)


@pytest.mark.parametrize("name", ["generated-01", "generated-02", "generated-03"])
def test_a_world_has_enough_events_and_each_lies_in_its_file_apart_from_its_class(name, tmp_path):
    folder = make(name, tmp_path)
    events = read_events(folder / "events.csv")

    assert 3 <= events.label.nunique() <= 5
    assert events.label.value_counts().between(15, 80).all()
    for (file, _), own in events.groupby(["file", "label"]):
        samples, rate_hz = soundfile.read(folder / "audio" / file)
        middles_s = ((own.start_s + own.end_s) / 2).to_numpy()
        assert 0 < np.abs(samples).max() < 1
        assert own.end_s.max() <= len(samples) / rate_hz + 1e-6
        assert (middles_s[1:] > own.end_s.to_numpy()[:-1]).all()
        assert not (own.high_hz > rate_hz / 2).any()


def test_a_name_always_gives_the_same_files(tmp_path):
    first, second = (sorted(make("generated-02", tmp_path / part).rglob("*.*")) for part in "ab")

    assert len(first) >= 5
    assert [path.read_bytes() for path in first] == [path.read_bytes() for path in second]


def test_a_tone_stands_as_far_above_the_noise_as_asked():
    scene = white_scene()
    scene.add(np.sin(2 * np.pi * np.arange(32_000) / 8), start_s=0, snr_db=25)
    _, power = signal.welch(scene.samples, nperseg=256)

    assert 10 * np.log10(power.max() / np.median(power)) == pytest.approx(25, abs=1.5)


def test_a_faint_tone_is_not_hidden_by_clutter():
    scene = white_scene()
    scene.samples *= 30
    scene.add(np.sin(2 * np.pi * np.arange(32_000) / 8), start_s=0, snr_db=12)
    _, power = signal.welch(scene.samples, nperseg=256)

    assert 10 * np.log10(power.max() / np.median(power)) == pytest.approx(10, abs=1.5)


def test_a_meow_is_trimmed_to_its_sound_and_a_knock_is_left_out():
    clip = np.random.default_rng(0).normal(0, 0.001, 32_000)
    clip[8_000:20_000] += 0.3 * np.sin(np.arange(12_000) / 2)
    clip[28_000:28_100] += 0.5 * np.sin(np.arange(100))

    assert len(real.trim(clip)) == pytest.approx(12_000, abs=320)


def test_whale_events_follow_the_clicks_through_the_crop(data, tmp_path):
    make_set(catalogue(data)["heldout-clicks"], tmp_path / "heldout-clicks")
    events = pd.read_csv(tmp_path / "heldout-clicks" / "events.csv")
    gains_db = []
    for event in events.itertuples():
        samples, rate_hz = soundfile.read(tmp_path / "heldout-clicks" / "audio" / event.file)
        size = np.abs(np.diff(samples))
        peak = size[round(event.start_s * rate_hz) : round(event.end_s * rate_hz)].max()
        gains_db.append(20 * np.log10(peak / np.median(size)))

    assert events.groupby("file").start_s.min().std() > 0.08
    assert np.mean(np.array(gains_db) > 20) > 0.9  # Noise alone peaks about 14 dB above its median.
