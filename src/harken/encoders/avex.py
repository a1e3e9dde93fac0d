"""`avex:NAME[,weights=FILE]`: the Earth Species Project's AVES and BEATs models, built by its avex package.

Harken reads the weights itself. avex would unpickle them freely, and leave any that a file lacks at random.
"""

import threading
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

from harken.core.arrays import Floats
from harken.core.errors import InputError
from harken.core.words import some
from harken.encoders.arguments import split_argument
from harken.encoders.layered import (
    SHORTEST_S,
    Network,
    device,
    frames_holding,
    layered_encoder,
    mean_frames,
    refuse_missing,
)
from harken.encoders.protocol import Encoder
from harken.encoders.weights import check_installed, digest, fetch, first_line, noted, require

_AVES = "aves_bio"
_AVES_ADDRESS = "https://storage.googleapis.com/esp-public-files/birdaves/birdaves-biox-base.torchaudio.pt"
_AVES_RATE_HZ, _WINDOW_S = 16_000, 10
_WRAPPERS = ("module.", "model.", "backbone.")
_UNUSED_WEIGHTS = ("predictor.", "fbank.")
"""The head, and the filters that the model makes for itself."""


class _Aves:
    rate_hz, window = _AVES_RATE_HZ, _WINDOW_S * _AVES_RATE_HZ

    def __init__(self) -> None:
        settings = require("avex.models.aves_model", "avex").AVESConfig().to_dict()
        self.model = require("torchaudio.models", "avex").wav2vec2_model(**settings, aux_num_out=None)

    def length_for(self, samples: int) -> int:
        return max(samples, round(SHORTEST_S * self.rate_hz))

    def means(self, batch: Floats, lengths: Sequence[int]) -> Any:
        states, _ = self.model.extract_features(_tensor(batch))
        return mean_frames(states, frames_holding(lengths, frames=states[0].shape[1], length=batch.shape[1]))


class _Beats:
    def __init__(self, spec: Any) -> None:
        untrained = spec.model_copy(update={"pretrained": False})
        self._wrapper = require("avex", "avex").build_model_from_spec(untrained, "cpu", return_features_only=True)
        self.model, self.rate_hz = self._wrapper.backbone, int(spec.audio_config.sample_rate)
        self.window = round((spec.audio_config.target_length_seconds or _WINDOW_S) * self.rate_hz)
        config, self._seen = self.model.cfg, threading.local()
        frame, hop = (int(config.sample_frequency * ms / 1000) for ms in (config.frame_length, config.frame_shift))
        self._column, self._overlap = config.input_patch_size * hop, frame - hop
        for layer in self.model.encoder.layers:
            layer.register_forward_hook(lambda _, __, output: self._seen.states.append(output[0].transpose(0, 1)))

    def length_for(self, samples: int) -> int:
        """Whole columns of patches, since BEATs drops what is left over. Each then holds some of the sound."""
        return int(self._overlap + self._column * max(-(-(samples - self._overlap) // self._column), 1))

    def means(self, batch: Floats, lengths: Sequence[int]) -> Any:
        states: list[Any] = []
        self._seen.states = states
        self._wrapper(_tensor(batch))
        return mean_frames(states, [states[0].shape[1]] * len(lengths))


@dataclass(frozen=True, slots=True)
class _Model:
    name: str
    weights: Path
    version: str

    def open(self) -> Network:
        network = _Aves() if self.name == _AVES else _Beats(_spec(self.name))
        try:
            missing, _ = network.model.load_state_dict(_read_weights(self.weights), strict=False)
        except Exception as error:  # Each kind of damage to each kind of file has an error of its own.
            reason = "it is damaged or holds more than tensors" if "weights_only" in str(error) else first_line(error)
            raise InputError(f"{self.weights} cannot be used as the weights of {self.name}: {reason}.") from error
        refuse_missing([key for key in missing if not key.startswith(_UNUSED_WEIGHTS)], self.weights)
        network.model.eval().to(device())
        return network


def load(argument: str, /, *, rate_hz: int) -> Encoder:
    name, settings = split_argument("avex", argument, ["weights"])
    check_installed("avex", "avex")
    library = f"avex {version('avex')}"
    weights = Path(settings["weights"]).expanduser() if "weights" in settings else _download(name, library)
    kind = name
    if _is_file(name):
        name, kind = str(Path(name).absolute()), digest(Path(name))
    model = _Model(name, weights.absolute(), f"avex 1, {kind}, {digest(weights)}")
    return layered_encoder(model, library=library, rate_hz=rate_hz)


def _is_file(name: str) -> bool:
    return name.lower().endswith((".yml", ".yaml"))


def _spec(name: str) -> Any:
    registry = require("avex.models.utils.registry", "avex")
    try:
        spec = registry.load_model_spec_from_yaml(name) if _is_file(name) else registry.get_model_spec(name)
    except Exception as error:  # YAML's errors, or avex's.
        raise InputError(f"{name} does not describe an avex model: {first_line(error)}.") from error
    if spec is None or spec.name != "beats" or spec.audio_config is None:
        # Its EAT and BirdMAE models run code from the hub.
        names = [_AVES, *(key for key, known in registry._MODEL_REGISTRY.items() if known.name == "beats")]
        raise InputError(f"{name!r} is not one of avex's AVES and BEATs models, which are {some(names)}.")
    return spec


def _download(name: str, library: str) -> Path:
    if _is_file(name):
        raise InputError(f"Name the weights too: avex:{name},weights=FILE")
    if name == _AVES:
        raise InputError(f"Get AVES from {_AVES_ADDRESS} and name your copy: avex:{_AVES},weights=FILE")
    repository, _, file = noted(f"{library} {name}", lambda: _address(name)).removeprefix("hf://").rpartition("/")
    return fetch(repository, file, naming=f"--encoder avex:{name},weights=FILE")


def _address(name: str) -> str:
    _spec(name)
    return str(require("avex", "avex").get_checkpoint_path(name))


def _read_weights(path: Path) -> dict[str, Any]:
    if path.suffix.lower() == ".safetensors":
        state = require("safetensors.torch", "avex").load_file(path)
    else:
        state = require("torch", "avex").load(path, map_location="cpu", weights_only=True)
    state = state.get("model_state_dict") or state.get("model") or state
    for wrapper in _WRAPPERS:
        state = {key.removeprefix(wrapper): value for key, value in state.items()}
    return dict(state)


def _tensor(batch: Floats) -> Any:
    return require("torch", "avex").from_numpy(batch).to(device())
