import numpy as np
import pandas as pd
import pytest
import soundfile
from scipy import signal

from harken.workflows.soundscape import write_soundscape


@pytest.fixture(scope="module")
def paths(tmp_path_factory):
    return write_soundscape(tmp_path_factory.mktemp("soundscape"), seed=3)


def test_five_true_calls_are_examples_and_two_recordings_have_none(paths):
    truth, examples = pd.read_csv(paths.truth), pd.read_csv(paths.examples)

    assert len(examples) == len(examples.merge(truth)) == 5
    assert len({path.name for path in paths.audio.iterdir()} - set(truth["file"])) == 2


def test_calls_are_where_and_as_loud_as_the_truth_says(paths):
    errors_db = []
    for name, calls in pd.read_csv(paths.truth).groupby("file"):
        samples, rate_hz = soundfile.read(paths.audio / name)
        power = signal.sosfilt(signal.butter(4, [2400, 5600], "bandpass", fs=rate_hz, output="sos"), samples) ** 2
        floor = np.median(power.reshape(-1, rate_hz // 10).mean(axis=1))
        for call in calls.itertuples():
            measured = power[round(call.start_s * rate_hz) : round(call.end_s * rate_hz)].mean() / floor
            errors_db.append(10 * np.log10(measured / (1 + 10 ** (call.level_db / 10))))
        assert np.abs(samples).max() < 0.9

    assert np.median(np.abs(errors_db)) < 2


def test_a_seed_gives_the_same_audio(paths, tmp_path):
    again = write_soundscape(tmp_path, seed=3)

    assert (again.audio / "ridge.wav").read_bytes() == (paths.audio / "ridge.wav").read_bytes()
    assert again.examples.read_bytes() == paths.examples.read_bytes()
