"""YAMNet and BirdNET, against their files as LiteRT runs them whole."""

import pickle
import sys
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import soundfile
import soxr

from benchmarks.models import birdnet_file, yamnet_file
from harken.core.errors import InputError
from harken.core.sounds import Sound
from harken.encoders import birdnet, yamnet
from harken.encoders.registry import load_encoder

litert = pytest.importorskip("ai_edge_litert.interpreter")
pytestmark = pytest.mark.filterwarnings("ignore:.*experimental_preserve_all_tensors")


@pytest.fixture
def files(data):
    return {"yamnet": yamnet_file(data), "birdnet": birdnet_file()}


@pytest.fixture(params=[yamnet, birdnet], ids=["yamnet", "birdnet"])
def model(request, files):
    name = request.param.__name__.rpartition(".")[2]
    if not files[name].is_file():
        pytest.skip("`make test` fetches BirdNET's weights")
    return SimpleNamespace(name=name, path=files[name], module=request.param, full=f"{name}:{files[name]}")


def whole(samples, rate_hz):
    return Sound(samples.astype(np.float32), rate_hz, 0, len(samples))


def real_audio(data, rate_hz, duration_s=20):
    with soundfile.SoundFile(data / "readings" / "audio" / "reader-1688.mp3") as file:
        return soxr.resample(file.read(duration_s * file.samplerate, "float32"), file.samplerate, rate_hz)


def run_whole(path, window, tensor_name):
    interpreter = litert.Interpreter(str(path), experimental_preserve_all_tensors=True)
    interpreter.allocate_tensors()
    (entrance,) = interpreter.get_input_details()
    interpreter.set_tensor(entrance["index"], window.reshape(entrance["shape"]))
    interpreter.invoke()
    tensor = [one for one in interpreter.get_tensor_details() if one["name"].endswith(tensor_name)][-1]
    values, (scale, offset) = interpreter.get_tensor(tensor["index"]).ravel().astype(float), tensor["quantization"]
    return (values - offset) * scale if scale else values


def test_vectors_are_those_inside_the_whole_model(model, data):
    rate_hz = model.module.RATE_HZ
    window = real_audio(data, rate_hz)[2 * rate_hz :][: model.module.WINDOW]
    expected = run_whole(model.path, window, {"yamnet": "reduce_mean", "birdnet": "GLOBAL_AVG_POOL/Mean"}[model.name])

    values = load_encoder(model.full, rate_hz=rate_hz).encode([whole(window, rate_hz)])

    assert values.shape == (1, 1, 1024)
    # YAMNet computes in bytes, and LiteRT's two sets of kernels round differently.
    assert np.linalg.norm(values[0, 0] - expected) < {"yamnet": 0.1, "birdnet": 0.002}[model.name] * np.linalg.norm(
        expected
    )


def test_sliding_gives_each_windows_own_vector_on_any_thread(model, data):
    rate_hz, starts_s = model.module.RATE_HZ, np.array([0, 1.5, 2.25, 7.5])
    samples, encoder = real_audio(data, rate_hz, 8), load_encoder(model.full, rate_hz=rate_hz)
    windows = [whole(samples[round(start * rate_hz) :][: model.module.WINDOW], rate_hz) for start in starts_s]

    with ThreadPoolExecutor(2) as threads:
        apart = np.concatenate(
            list(threads.map(pickle.loads(pickle.dumps(encoder)).encode, [[one] for one in windows]))
        )

    np.testing.assert_allclose(encoder.slide(whole(samples, rate_hz), starts_s), apart[:, 0], atol=0.05)


def test_silence_one_sample_and_no_sounds_are_encoded(model):
    encoder = load_encoder(model.full, rate_hz=44_100)

    assert np.isfinite(encoder.encode([whole(np.zeros(999), 44_100), whole(np.ones(1), 384_000)])).all()
    assert encoder.encode([]).shape == (0, 1, 1024)


def test_nothing_above_the_lowest_rate_is_heard(model):
    noise, tone = np.random.default_rng(0).normal(0, 0.05, 48_000), np.sin(np.arange(48_000) * 2 * np.pi / 8)
    sounds = [whole(noise, 48_000), whole(noise + 0.2 * tone * np.hanning(48_000), 48_000)]
    limited, full = (load_encoder(model.full, rate_hz=rate_hz) for rate_hz in (8_000, 48_000))

    gaps = [np.linalg.norm(np.subtract(*encoder.encode(sounds))) for encoder in (limited, full)]

    assert gaps[0] < gaps[1] / 5  # BirdNET compresses levels so hard that it notices rounding in an empty band.
    assert limited.facts.band_hz[1] == 4_000
    assert limited.facts.version != full.facts.version


def test_yamnet_names_the_sounds_of_a_real_recording(files, data):
    encoder, samples = yamnet.load(str(files["yamnet"])), real_audio(data, 16_000)
    events = pd.read_csv(data / "readings" / "events.csv").head(3)

    scores = encoder.class_scores(whole(samples, 16_000))

    assert scores.shape == (41, 521)
    expected = run_whole(files["yamnet"], samples[15 * yamnet.HOP :][: yamnet.WINDOW], "layer32/final_output")
    np.testing.assert_allclose(scores[15], expected, atol=0.1)
    for event, name in zip(events.itertuples(), ["Speech", "Applause", "Chicken, rooster"], strict=True):
        inside = scores[round(event.start_s / yamnet.HOP_S) : round((event.end_s - 0.5) / yamnet.HOP_S)]
        assert name in np.array(encoder.class_names)[np.argsort(-inside.mean(axis=0))[:4]]


@pytest.mark.parametrize("damage", ["empty", "text", "cut", "scrambled", "other model"])
def test_a_damaged_or_foreign_file_is_refused(model, files, damage, tmp_path):
    good, other = model.path.read_bytes(), files["birdnet" if model.name == "yamnet" else "yamnet"]
    if damage == "other model" and not other.is_file():
        pytest.skip("`make test` fetches BirdNET's weights")
    contents = {"empty": b"", "text": b"<html>Not found</html>", "cut": good[:1_000_000], "scrambled": good[:8] * 9_999}
    path = other if damage == "other model" else tmp_path / "model.tflite"
    (tmp_path / "model.tflite").write_bytes(contents.get(damage, b""))

    with pytest.raises(InputError, match=r"is (damaged|not a LiteRT).* https://"):
        load_encoder(f"{model.name}:{path}", rate_hz=48_000)


def test_the_environment_can_name_the_file(model, monkeypatch):
    monkeypatch.setenv(model.module.VARIABLE, str(model.path))
    assert load_encoder(model.name, rate_hz=48_000).path == model.path

    monkeypatch.setenv(model.module.VARIABLE, "gone.tflite")
    with pytest.raises(InputError, match=f"gone.tflite, which {model.module.VARIABLE} names"):
        load_encoder(model.name, rate_hz=48_000)


def test_yamnet_comes_from_the_hub_if_no_file_is_named(files, monkeypatch):
    asked = []
    monkeypatch.delenv(yamnet.VARIABLE, raising=False)
    monkeypatch.setattr(yamnet, "fetch", lambda *address, naming: asked.append(address) or files["yamnet"])

    assert load_encoder("yamnet", rate_hz=48_000).facts.width == 1024
    assert asked == [("litert-community/MediaPipe-AudioClassifier-YAMNet", "yamnet.tflite")]


def test_birdnet_without_its_package_or_the_network_says_what_to_do(monkeypatch):
    def offline(*_, **__):
        raise ConnectionError

    monkeypatch.delenv(birdnet.VARIABLE, raising=False)
    for package, advice in ((None, r"pip install '\.\[birdnet\]'"), (SimpleNamespace(load=offline), "zenodo.org")):
        monkeypatch.setitem(sys.modules, "birdnet", package)
        with pytest.raises(InputError, match=advice):
            load_encoder("birdnet", rate_hz=48_000)
