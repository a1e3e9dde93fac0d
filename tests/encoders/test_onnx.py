import pickle

import numpy as np
import pytest
from encoders.signals import noise, tone, whole

from harken.core.errors import InputError
from harken.encoders.registry import load_encoder

onnx = pytest.importorskip("onnx")
pytest.importorskip("onnxruntime")

WEIGHTS = noise(400).reshape(100, 4)


def save(path, shape=("batch", 1_000), outputs=("label", "embedding"), weights=WEIGHTS, beside=False, **metadata):
    """Frames of 100 samples times a matrix: `spatial_embedding` is their absolute value, `embedding` its mean."""
    make, floats = onnx.helper, onnx.TensorProto.FLOAT
    nodes = [
        make.make_node("Reshape", ["inputs", "shape"], ["frames"]),
        make.make_node("MatMul", ["frames", "weights"], ["label"]),
        make.make_node("Abs", ["label"], ["spatial_embedding"]),
        make.make_node("ReduceMean", ["spatial_embedding"], ["embedding"], axes=[1], keepdims=0),
        make.make_node("Div", ["embedding", "embedding"], ["ratio"]),
    ]
    arrays = {"shape": np.array([1, -1, 100], np.int64), "weights": weights}
    graph = make.make_graph(
        nodes,
        "model",
        [make.make_tensor_value_info("inputs", floats, shape)],
        [make.make_tensor_value_info(name, floats, None) for name in outputs],
        [onnx.numpy_helper.from_array(array, name) for name, array in arrays.items()],
    )
    model = make.make_model(graph, opset_imports=[make.make_opsetid("", 13)], ir_version=8)
    make.set_model_props(model, metadata)
    onnx.save(model, path, save_as_external_data=beside, location="weights.bin")
    return path


def embedding(samples):
    return np.abs(samples.reshape(-1, 100) @ WEIGHTS).mean(axis=0)


@pytest.mark.parametrize(
    ("options", "settings"),
    [
        ({}, ",rate=8000"),
        ({"shape": [1_000], "sample_rate": "8000"}, ""),
        ({"shape": [1, 1, 1_000], "outputs": ["spatial_embedding"]}, ", Rate = 8000"),
        ({"shape": [3, 1_000], "beside": True}, ",rate=8000,output=embedding"),
        ({"shape": ["batch", "samples"]}, ",rate=8000,window=0.125"),
        ({"shape": [None, None], "sample_rate": "8000", "window_s": "0.125"}, ",rate=8000"),
    ],
)
def test_a_short_sound_is_padded_and_a_long_one_averaged(tmp_path, options, settings):
    encoder = load_encoder(f"onnx:{save(tmp_path / 'Jørn, 2.onnx', **options)}{settings}", rate_hz=48_000)
    short, long = noise(300), noise(1_500)

    vectors = pickle.loads(pickle.dumps(encoder)).encode([whole(short, 8_000), whole(long, 8_000)])

    expected = [embedding(np.pad(short, (0, 700))), (embedding(long[:1_000]) + embedding(long[500:])) / 2]
    np.testing.assert_allclose(vectors[:, 0], expected, atol=1e-6)
    assert (encoder.facts.window_s, encoder.facts.band_hz) == (0.125, (0, 4_000))


def test_sounds_are_brought_to_the_models_rate(tmp_path):
    encoder = load_encoder(str(save(tmp_path / "model.onnx", sample_rate="8000")), rate_hz=44_100)

    vector = encoder.encode([whole(tone(700, rate_hz=44_100), 44_100)])[0, 0]

    np.testing.assert_allclose(vector, embedding(tone(700, rate_hz=8_000)), rtol=0.01)


def test_silence_has_a_finite_vector_where_the_model_has_none(tmp_path):
    encoder = load_encoder(f"onnx:{save(tmp_path / 'model.onnx', outputs=['ratio'])},rate=8000", rate_hz=8_000)

    assert encoder.encode([whole(np.zeros(50), 8_000), whole(noise(50), 8_000)]).tolist() == [[[0] * 4], [[1] * 4]]


def test_the_version_covers_weights_beside_the_graph_but_not_its_place(tmp_path):
    def version(folder, weights):
        (tmp_path / folder).mkdir()
        path = save(tmp_path / folder / "model.onnx", weights=weights, beside=True)
        return load_encoder(f"onnx:{path},rate=8000", rate_hz=8_000).facts.version

    assert version("a", WEIGHTS) == version("b", WEIGHTS) != version("c", 2 * WEIGHTS)


@pytest.mark.parametrize(
    ("options", "settings", "message"),
    [
        ({}, "", "does not state its sample rate"),
        ({}, ",rate=32", "number of hertz"),
        ({"sample_rate": "8000"}, ",rate=16000", "takes 8000 Hz"),
        ({}, ",rate=8000,window=5", "takes 1,000 samples"),
        ({"shape": [1, "n"]}, ",rate=8000", "window=5"),
        ({"shape": [1, "n"]}, ",rate=8000,window=0.03", "fails on 240 samples"),
        ({"shape": [1, 100, 64]}, ",rate=8000", "one waveform"),
        ({"shape": ["frames", 100]}, ",rate=8000", "one waveform"),
        ({"outputs": ["label", "ratio"]}, ",rate=8000", "are 'label', 'ratio'"),
        ({"weights": WEIGHTS * np.nan}, ",rate=8000", "not numbers"),
    ],
)
def test_nothing_is_guessed(tmp_path, options, settings, message):
    with pytest.raises(InputError, match=message):
        load_encoder(f"onnx:{save(tmp_path / 'model.onnx', **options)}{settings}", rate_hz=8_000)


@pytest.mark.parametrize("kept", [0, 10, 1_000])
def test_a_file_cut_short_is_refused(tmp_path, kept):
    path = save(tmp_path / "model.onnx")
    path.write_bytes(path.read_bytes()[:kept])

    with pytest.raises(InputError, match="not an ONNX model"):
        load_encoder(f"onnx:{path},rate=8000", rate_hz=8_000)
