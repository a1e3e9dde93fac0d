"""The kinds of audio model in the transformers library, and which of each kind's frames hold the sound."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from torch.nn.functional import gelu, pad
from torch.nn.utils import parametrize

from harken.core.arrays import Floats
from harken.core.errors import InputError
from harken.encoders.layered import SHORTEST_S, Network, device, frames_holding, mean_frames, refuse_missing
from harken.encoders.weights import first_line

_WINDOW_S = 10
_AST_FRAME, _AST_HOP, _AST_CLASS_TOKENS = 400, 160, 2
_UNUSED_WEIGHTS = ("decoder.", "masked_spec_embed")
LOCAL = {"local_files_only": True, "trust_remote_code": False}


class _AnyLength:
    """wav2vec 2.0, HuBERT and every other model that gives as many frames as its input needs."""

    def __init__(self, model: Any, extractor: Any, window_s: float | None) -> None:
        self.model, self.extractor, self.rate_hz = model, extractor, int(extractor.sampling_rate)
        self.window = round((window_s or _WINDOW_S) * self.rate_hz)

    def length_for(self, samples: int) -> int:
        return max(samples, round(SHORTEST_S * self.rate_hz))

    def inputs(self, batch: Floats, **options: object) -> Any:
        inputs = self.extractor(list(batch), sampling_rate=self.rate_hz, return_tensors="pt", **options)
        return inputs.to(self.model.device)

    def states(self, batch: Floats) -> Any:
        return self.model(**self.inputs(batch), output_hidden_states=True).hidden_states

    def means(self, batch: Floats, lengths: Sequence[int]) -> Any:
        states = self.states(batch)
        return mean_frames(states, frames_holding(lengths, frames=states[0].shape[1], length=batch.shape[1]))


class _Ast(_AnyLength):
    """Its input has a fixed length, and its tokens are patches of the spectrogram: a row of them for each band."""

    def __init__(self, model: Any, extractor: Any, window_s: float | None) -> None:
        super().__init__(model, extractor, window_s)
        self.window = _AST_FRAME + (model.config.max_length - 1) * _AST_HOP
        if window_s:
            raise InputError(f"AST's window is always {self.window / self.rate_hz:.2f} s. Leave out window=.")

    def means(self, batch: Floats, lengths: Sequence[int]) -> Any:
        config = self.model.config
        rows = (config.num_mel_bins - config.patch_size) // config.frequency_stride + 1
        columns = [state[:, _AST_CLASS_TOKENS:].unflatten(1, (rows, -1)).mean(1) for state in self.states(batch)]
        return mean_frames(
            columns, [max(own - _AST_FRAME, 0) // (_AST_HOP * config.time_stride) + 1 for own in lengths]
        )


class _Whisper(_AnyLength):
    """The encoder's own steps, less two whose results are known or unused: the padding's spectra and last layer."""

    def __init__(self, model: Any, extractor: Any, window_s: float | None) -> None:
        super().__init__(model, extractor, window_s)
        self.stride, most = 2 * extractor.hop_length, model.config.max_source_positions
        self.window = self.stride * (-(-self.window // self.stride) if window_s else most)
        if self.window > self.stride * most:
            raise InputError(f"Whisper's window is at most {self.stride * most / self.rate_hz:g} s.")

    def length_for(self, samples: int) -> int:
        return self.window

    def means(self, batch: Floats, lengths: Sequence[int]) -> Any:
        counts = frames_holding(lengths, frames=self.window // self.stride, length=self.window)
        model, features = self.model, self._features(batch, max(counts))
        frames = gelu(model.conv2(gelu(model.conv1(features)))).transpose(1, 2)
        states = [frames + model.embed_positions.weight[: frames.shape[1]]]
        for layer in model.layers[:-1]:
            states.append(layer(states[-1], None))
        return mean_frames([*states, model.layer_norm(self._last_layer(states[-1], max(counts)))], counts)

    def _features(self, batch: Floats, count: int) -> Any:
        # Soon after the sound, every column of the spectrogram is the same.
        length = min(self.window, count * self.stride + 2 * self.extractor.n_fft)
        features = self.inputs(batch[:, :length], max_length=length)["input_features"]
        return pad(features, (0, self.window // self.extractor.hop_length - features.shape[2]), mode="replicate")

    def _last_layer(self, frames: Any, count: int) -> Any:
        layer = self.model.layers[-1]
        normal = layer.self_attn_layer_norm(frames)
        own = frames[:, :count] + layer.self_attn(normal[:, :count], key_value_states=normal)[0]
        return own + layer.fc2(layer.activation_fn(layer.fc1(layer.final_layer_norm(own))))


def open_network(folder: Path, window_s: float | None) -> Network:
    try:
        with quietly():
            extractor = transformers.AutoFeatureExtractor.from_pretrained(folder, **LOCAL)
            model = _model(folder)
        kind = {"whisper": _Whisper, "audio-spectrogram-transformer": _Ast}.get(model.config.model_type, _AnyLength)
        network = kind(model, extractor, window_s)
        if kind is _AnyLength:
            _check_frames(network)
    except InputError:
        raise
    except Exception as error:  # Each kind of damage to each kind of file has an error of its own.
        raise InputError(f"{folder} cannot be used as an audio model: {reason_of(error)}.") from error
    return network


def reason_of(error: Exception) -> str:
    # The library's own words would advise a setting that Harken does not offer.
    is_code = "trust_remote_code" in str(error) or "weights_only" in str(error)
    return "it is damaged or brings code of its own, which Harken never runs" if is_code else first_line(error)


def _model(folder: Path) -> Any:
    model, loading = transformers.AutoModel.from_pretrained(
        folder, dtype=torch.float32, weights_only=True, output_loading_info=True, **LOCAL
    )
    refuse_missing([key for key in loading["missing_keys"] if not key.startswith(_UNUSED_WEIGHTS)], folder)
    model = model.get_encoder() if model.config.is_encoder_decoder else model
    for module in list(filter(parametrize.is_parametrized, model.modules())):
        for name in list(module.parametrizations):  # Or wav2vec 2.0 normalises millions of weights at each call.
            parametrize.remove_parametrizations(module, name)
    return model.eval().to(device())


def _check_frames(network: _AnyLength) -> None:
    """Of a model with a fixed input or a grid of patches, we could not tell which frames are padding."""
    with torch.inference_mode():
        short, long = (network.states(np.zeros((1, network.length_for(1) * n), np.float32)) for n in (1, 2))
    shapes = {tuple(state.shape) for state in short}
    if len(shapes) > 1 or short[0].ndim != 3 or long[0].shape[1] <= short[0].shape[1]:
        raise ValueError(f"the layers of a {network.model.config.model_type} model are not one row of frames in time")


@contextmanager
def quietly() -> Iterator[None]:
    """Loading reports, as a warning, every weight of a head that is not used."""
    logging = transformers.utils.logging
    verbosity, has_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if has_bars:
            logging.enable_progress_bar()
