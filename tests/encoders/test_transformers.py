import json
import pickle
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from encoders.signals import noise, tone, whole

from harken.core.errors import InputError
from harken.encoders.registry import load_encoder

hub = pytest.importorskip("huggingface_hub.constants")  # It fixes its cache's place now, before the tests move ours.
torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")

RATE_HZ = 16_000
SMALL = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 32}
pytestmark = pytest.mark.filterwarnings("ignore:At least one mel filter")


@pytest.fixture(autouse=True)
def _own_notes(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


def save(folder, config, extractor):
    torch.manual_seed(0)
    transformers.AutoModel.from_config(config).save_pretrained(folder)
    extractor.save_pretrained(folder)
    return folder


@pytest.fixture
def hubert(tmp_path):
    config = transformers.HubertConfig(**SMALL, conv_dim=[8] * 7, num_conv_pos_embedding_groups=2)
    return save(tmp_path / "Jørn, hubert", config, transformers.Wav2Vec2FeatureExtractor())


def directly(name):
    """From samples to every layer's (frames, width), by transformers alone."""
    model = transformers.AutoModel.from_pretrained(name).eval()
    model = model.get_encoder() if model.config.is_encoder_decoder else model
    extractor = transformers.AutoFeatureExtractor.from_pretrained(name)

    @torch.inference_mode()
    def states(samples):
        inputs = extractor(samples, sampling_rate=RATE_HZ, return_tensors="pt")
        return torch.cat(model(**inputs, output_hidden_states=True).hidden_states).numpy()

    return states


def from_hub(name):
    try:
        return load_encoder(name, rate_hz=RATE_HZ)
    except InputError as error:
        if "could be downloaded" not in str(error):
            raise
        pytest.skip(str(error))


def encode(encoder, *calls):
    return encoder.encode([whole(call, RATE_HZ) for call in calls])


def test_whisper_equals_the_frames_of_the_sound_in_its_whole_window():
    encoder, call = from_hub("openai/whisper-tiny"), noise(4_900)

    expected = directly("openai/whisper-tiny")(call)[:, :16].mean(axis=1)

    np.testing.assert_allclose(encode(encoder, call)[0], expected, atol=1e-4)
    assert (encoder.facts.window_s, encoder.facts.band_hz) == (30, (0, 8_000))


def test_wav2vec2_equals_transformers_and_leaves_out_the_padding():
    encoder, states = from_hub("facebook/wav2vec2-base-960h"), directly("facebook/wav2vec2-base-960h")
    short, long = noise(900), noise(5_000)

    expected = [states(np.pad(short, (0, 1_900)))[:, :3].mean(axis=1), states(long).mean(axis=1)]

    np.testing.assert_allclose(encode(encoder, short, long), expected, atol=1e-3)


def test_a_shorter_window_for_whisper_equals_a_whisper_made_that_short(tmp_path):
    def whisper(seconds):
        sizes = {"d_model": 12, "encoder_layers": 2, "decoder_layers": 1, "encoder_ffn_dim": 8, "decoder_ffn_dim": 8}
        return transformers.WhisperConfig(**sizes, max_source_positions=50 * seconds)

    long = save(tmp_path / "long", whisper(3), transformers.WhisperFeatureExtractor(chunk_length=3))
    model = transformers.AutoModel.from_pretrained(long)
    model.encoder.embed_positions.weight.data = model.encoder.embed_positions.weight[:50].clone()
    model.config.max_source_positions = 50
    model.save_pretrained(tmp_path / "short")
    transformers.WhisperFeatureExtractor(chunk_length=1).save_pretrained(tmp_path / "short")
    calls, states = [noise(320), noise(15_900) / 100, noise(16_000)], directly(tmp_path / "short")

    vectors = encode(load_encoder(f"transformers:{long},window=1", rate_hz=RATE_HZ), *calls)

    expected = [states(call)[:, :count].mean(axis=1) for call, count in zip(calls, (1, 50, 50), strict=True)]
    np.testing.assert_allclose(vectors, expected, atol=1e-5)


def test_ast_averages_the_patches_that_start_in_the_sound(tmp_path):
    config = transformers.ASTConfig(**SMALL, max_length=106, num_mel_bins=36)
    folder = save(tmp_path / "ast", config, transformers.ASTFeatureExtractor(max_length=106, num_mel_bins=36))
    call = noise(4_240)  # 25 frames, so patches start at frames 0, 10 and 20.

    patches = directly(folder)(call)[:, 2:].reshape(3, 3, 10, 16)

    vector = encode(load_encoder(str(folder), rate_hz=RATE_HZ), call)[0]
    np.testing.assert_allclose(vector, patches[:, :, :3].mean(axis=(1, 2)), atol=1e-5)


def test_a_long_sound_is_the_mean_of_its_windows(hubert):
    call, states = noise(40_000), directly(hubert)

    vector = encode(load_encoder(f"transformers:{hubert},window=1", rate_hz=RATE_HZ), call)[0]

    expected = np.mean([states(call[start : start + 16_000]).mean(axis=1) for start in (0, 16_000, 24_000)], axis=0)
    np.testing.assert_allclose(vector, expected, atol=1e-5)


def test_a_vector_is_the_same_in_any_batch_thread_or_copy(hubert):
    encoder = load_encoder(str(hubert), rate_hz=RATE_HZ)
    calls = [noise(count, count) for count in (1, 700, 9_000, 2_800, 9_000, 2_801)] + [np.zeros(800)]

    with ThreadPoolExecutor(3) as threads:
        alone = np.concatenate(list(threads.map(lambda call: encode(encoder, call), calls)))

    np.testing.assert_allclose(encode(pickle.loads(pickle.dumps(encoder)), *calls), alone, atol=1e-5, equal_nan=False)


def test_nothing_above_the_slowest_recorder_is_heard(hubert):
    encoder, high = load_encoder(str(hubert), rate_hz=8_000), tone(6_000, rate_hz=RATE_HZ) * np.hanning(8_000)

    plain, with_high = encode(encoder, noise(8_000), noise(8_000) + high)

    np.testing.assert_allclose(with_high, plain, atol=1e-3)
    assert encoder.facts.band_hz == (0, 4_000)


def test_a_known_model_needs_no_torch_and_a_changed_one_is_noticed(hubert, tmp_path):
    first = load_encoder(str(hubert), rate_hz=RATE_HZ)
    before, copy = encode(first, noise(3_000)), shutil.copytree(hubert, tmp_path / "copy")
    script = (
        "import sys; from harken.encoders.registry import load_encoder;"
        "print(load_encoder(sys.argv[1], rate_hz=16000).facts, 'torch' in sys.modules)"
    )
    printed = subprocess.run([sys.executable, "-c", script, copy], capture_output=True, text=True, check=True).stdout
    transformers.Wav2Vec2FeatureExtractor(do_normalize=False).save_pretrained(hubert)
    second = load_encoder(str(hubert), rate_hz=RATE_HZ)

    assert printed.strip() == f"{first.facts} False"
    assert second.facts.version != first.facts.version
    assert not np.array_equal(encode(second, noise(3_000)), before)


def change_config(folder, **changes):
    (folder / "config.json").write_text(json.dumps(json.loads((folder / "config.json").read_text()) | changes))


class Touch:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


def test_plain_tensors_are_read_from_a_pickle_but_no_code_is_run(hubert, tmp_path):
    expected = encode(load_encoder(str(hubert), rate_hz=RATE_HZ), noise(3_000))
    torch.save(transformers.AutoModel.from_pretrained(hubert).state_dict(), hubert / "pytorch_model.bin")
    (hubert / "model.safetensors").unlink()
    np.testing.assert_allclose(encode(load_encoder(str(hubert), rate_hz=RATE_HZ), noise(3_000)), expected, atol=1e-6)

    torch.save({"weight": Touch(tmp_path / "ran")}, hubert / "pytorch_model.bin")
    with pytest.raises(InputError, match="never runs"):
        load_encoder(str(hubert), rate_hz=RATE_HZ)
    (hubert / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    change_config(hubert, model_type="own", auto_map={"AutoConfig": "own.Config", "AutoModel": "own.Model"})
    with pytest.raises(InputError, match="never runs"):
        load_encoder(str(hubert), rate_hz=RATE_HZ)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda folder: (folder / "model.safetensors").write_bytes(b"version https://git-lfs"), "cannot be used"),
        (lambda folder: (folder / "preprocessor_config.json").unlink(), "not an audio model"),
        (lambda folder: change_config(folder, num_hidden_layers=3), "left random"),
        (lambda folder: change_config(folder, layer_norm_eps=-1e9), "not numbers"),
    ],
)
def test_a_damaged_model_is_refused(hubert, damage, message):
    damage(hubert)

    with pytest.raises(InputError, match=message):
        load_encoder(str(hubert), rate_hz=RATE_HZ)


def test_a_model_that_cannot_be_had_gets_its_address(monkeypatch):
    monkeypatch.setattr(hub, "HF_HUB_OFFLINE", True)

    with pytest.raises(InputError, match=r"https://huggingface\.co/nobody/nothing"):
        load_encoder("nobody/nothing", rate_hz=RATE_HZ)
