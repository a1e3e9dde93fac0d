"""Small models with random weights, against avex's own loader. They run where the `avex` extra is installed."""

import numpy as np
import pytest
from encoders.signals import noise, whole

from harken.core.errors import InputError
from harken.encoders.registry import load_encoder

avex = pytest.importorskip("avex")
torch = pytest.importorskip("torch")
safetensors = pytest.importorskip("safetensors.torch")

SPEC = """
name: beats
pretrained: false
init_config: {encoder_layers: 2, encoder_embed_dim: 32, embed_dim: 16, encoder_ffn_embed_dim: 32,
              encoder_attention_heads: 2, input_patch_size: 16, deep_norm: true, relative_position_embedding: true}
audio_config: {sample_rate: 16000, representation: raw, normalize: false, target_length_seconds: 2}
"""


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    (tmp_path / "small.yml").write_text(SPEC)


def random_beats():
    spec = avex.models.utils.registry.load_model_spec_from_yaml("small.yml")
    return {
        key: value.contiguous().clone() for key, value in avex.build_model_from_spec(spec, "cpu").state_dict().items()
    }


def test_beats_equals_avex_on_whole_columns_of_patches():
    safetensors.save_file(random_beats(), "small.safetensors")
    model = avex.load_model("small.yml", checkpoint_path="small.safetensors", return_features_only=True).eval()
    calls, lengths = [noise(10), noise(2_800), noise(2_801)], (2_800, 2_800, 5_360)
    encoder = load_encoder("avex:small.yml,weights=small.safetensors", rate_hz=48_000)

    vectors = encoder.encode([whole(call, 16_000) for call in calls])

    for vector, call, length in zip(vectors, calls, lengths, strict=True):
        expected = model(torch.from_numpy(np.pad(call, (0, length - len(call))))[None])[0].mean(0)
        np.testing.assert_allclose(vector[-1], expected.detach(), atol=1e-5)
    assert (vectors.shape, encoder.facts.window_s, encoder.facts.band_hz) == ((3, 2, 32), 2, (0, 8_000))


def test_aves_equals_avex(monkeypatch):
    from avex.models import aves_model

    small = aves_model.AVESConfig().to_dict() | {"encoder_embed_dim": 48, "encoder_num_layers": 2}
    monkeypatch.setattr(aves_model.AVESConfig, "to_dict", lambda _: small)
    weights = aves_model.wav2vec2_model(**small, aux_num_out=None).state_dict()
    torch.save(weights, "aves.pt")
    monkeypatch.setattr(torch.hub, "load_state_dict_from_url", lambda *_, **__: weights)
    expected = aves_model.Model(num_classes=1, device="cpu").eval()(torch.from_numpy(noise(6_000)))[0].mean(0)

    vectors = load_encoder("avex:aves_bio,weights=aves.pt", rate_hz=16_000).encode([whole(noise(6_000), 16_000)])

    np.testing.assert_allclose(vectors[0, -1], expected.detach(), atol=1e-5)


@pytest.mark.parametrize(
    ("argument", "message"),
    [
        ("small.yml,weights=half.safetensors", "left random"),
        ("small.yml,weights=small.yml", "cannot be used as the weights"),
        ("small.yml,weights=gone.pt", "cannot be read"),
        ("small.yml", "Name the weights"),
        ("aves_bio", r"birdaves-biox-base\.torchaudio\.pt"),
        ("esp_aves2_eat_all", "which are 'aves_bio', .*'esp_aves2_sl_beats_all'"),
        ("esp_aves2_sl_beats_all", r"https://huggingface\.co/EarthSpeciesProject/.*weights=FILE"),
    ],
)
def test_what_is_wrong_is_named(argument, message, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", "empty")
    safetensors.save_file({k: v for k, v in random_beats().items() if ".layers.1." not in k}, "half.safetensors")

    with pytest.raises(InputError, match=message):
        load_encoder(f"avex:{argument}", rate_hz=16_000)
