"""`onnx:FILE[,rate=HZ][,window=SECONDS][,output=NAME]`: any ONNX model from a waveform to an embedding."""

import math
import mmap
import os
import re
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from harken.core.arrays import Floats
from harken.core.errors import InputError
from harken.core.sounds import Sound
from harken.core.words import some
from harken.encoders.arguments import number, split_argument
from harken.encoders.protocol import Encoder, Facts
from harken.encoders.weights import digest, first_line, require
from harken.encoders.windows import finite, pooled_windows, probing_noise

_METADATA = {
    "rate": ("sample_rate", "sampling_rate", "sample_rate_hz", "samplerate"),
    "window": ("window_s", "window_size_s"),
    "output": ("embedding_output",),
}
_LOCATION = re.compile(rb"\x0a\x08location\x12([\x01-\x7f])")
"""How a graph names a file of weights that lies beside it: the key, then the length of the name."""
_TYPES = {"tensor(float)": "float32", "tensor(double)": "float64", "tensor(float16)": "float16"}
_MOST_SAMPLES = 1 << 25
_MOST_BANDS = 256
"""An input this short is a spectrum."""
_LOADING = threading.Lock()


@dataclass(frozen=True, slots=True)
class _Graph:
    path: Path
    digest: str
    output: str

    def run(self, windows: Floats) -> Floats:
        """From (1, samples) to (1, width). Axes before the last, such as frames, are averaged."""
        session = _session(self.path, self.digest)
        (port,) = session.get_inputs()
        shape = [size if isinstance(size, int) else 1 for size in port.shape[:-1]]
        samples = np.broadcast_to(windows[0], (*shape, windows.shape[1])).astype(_TYPES[port.type], order="C")
        try:
            values = np.atleast_1d(np.asarray(session.run([self.output], {port.name: samples})[0], np.float32))
        except Exception as error:  # ONNX Runtime's errors share no other base.
            raise InputError(f"{self.path} fails on {windows.shape[1]:,} samples: {first_line(error)}.") from error
        return np.asarray(values.reshape(1, -1, values.shape[-1]).mean(axis=1))


@dataclass(frozen=True, slots=True)
class _Onnx:
    facts: Facts
    graph: _Graph
    rate_hz: int
    window: int

    def encode(self, sounds: Sequence[Sound]) -> Floats:
        limit_hz = self.facts.band_hz[1]
        vectors = pooled_windows(sounds, self.graph.run, rate_hz=self.rate_hz, limit_hz=limit_hz, window=self.window)
        return finite(vectors).reshape(-1, 1, self.facts.width)


def load(argument: str, /, *, rate_hz: int) -> Encoder:
    name, settings = split_argument("onnx", argument, list(_METADATA))
    path = Path(name).expanduser().absolute()
    if not path.is_file():
        raise InputError(f"There is no file {name!r}. Name the model, as in onnx:perch_v2.onnx,rate=32000.")
    weights = digest(path, *_files_beside(path))
    session = _session(path, weights)
    stated = _stated(session)
    model_hz = _rate_hz(name, settings, stated)
    window = _window(name, session, stated | settings, model_hz)
    graph = _Graph(path, weights, _output(name, session, stated | settings))
    limit_hz = min(rate_hz, model_hz) / 2
    version = f"onnx 1, {weights}, {graph.output}, {window} samples at {model_hz} Hz, to {limit_hz} Hz"
    facts = Facts(version, _width(graph, window), (0, limit_hz), window_s=window / model_hz)
    return _Onnx(facts, graph, model_hz, window)


def _files_beside(path: Path) -> list[Path]:
    try:
        with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as graph:
            names = {graph[found.end() : found.end() + found[1][0]] for found in _LOCATION.finditer(graph)}
    except (OSError, ValueError) as error:
        raise InputError(f"{path} is not an ONNX model that can be read: {first_line(error)}.") from error
    return [beside for name in sorted(names) if (beside := path.parent / os.fsdecode(name)).is_file()]


def _session(path: Path, weights: str) -> Any:
    with _LOADING:
        return _open(path, weights)


@lru_cache(maxsize=1)
def _open(path: Path, _: str) -> Any:
    runtime = require("onnxruntime", "models")
    options = runtime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4
    providers = [name for name in runtime.get_available_providers() if name.startswith(("CUDA", "CPU"))]
    try:
        return runtime.InferenceSession(path, options, providers=providers)
    except Exception as error:  # ONNX Runtime's errors share no other base.
        raise InputError(f"{path} is damaged, or is not an ONNX model: {first_line(error)}.") from error


def _stated(session: Any) -> dict[str, str]:
    metadata = {key.lower(): value for key, value in session.get_modelmeta().custom_metadata_map.items()}
    return {setting: metadata[key] for setting, keys in _METADATA.items() for key in keys if key in metadata}


def _rate_hz(name: str, settings: Mapping[str, str], stated: Mapping[str, str]) -> int:
    texts = [source["rate"] for source in (stated, settings) if "rate" in source]
    rates_hz = [round(number(text, "rate", unit="hertz", least=100, most=2_000_000)) for text in texts]
    if not rates_hz:
        raise InputError(
            f"{name} does not state its sample rate. Give it, as in onnx:{name},rate=32000 "
            "(Perch and PANNs' Cnn14 take 32000)."
        )
    if rates_hz[0] != rates_hz[-1]:
        raise InputError(f"{name} states that it takes {rates_hz[0]} Hz, not {rates_hz[-1]}. Leave out rate=.")
    return rates_hz[0]


def _window(name: str, session: Any, settings: Mapping[str, str], rate_hz: int) -> int:
    fixed = _waveform_length(name, session)
    if "window" not in settings:
        if fixed is None:
            raise InputError(f"{name} takes audio of any length. Add the seconds to give it at once, as in ,window=5")
        return fixed
    window = round(rate_hz * number(settings["window"], "window", unit="seconds", least=0.01, most=60))
    if fixed not in (None, window):
        raise InputError(f"{name} takes {fixed:,} samples, not the {window:,} of that window at {rate_hz} Hz.")
    return window


def _waveform_length(name: str, session: Any) -> int | None:
    """None where the graph leaves it open."""
    ports = session.get_inputs()
    sizes = [size if isinstance(size, int) else None for port in ports for size in port.shape]
    is_row = len(ports) == 1 and ports[0].type in _TYPES and sizes and sizes[1:-1] in ([], [1])
    if not is_row or (sizes[-1] or math.inf) <= _MOST_BANDS or math.prod(size or 1 for size in sizes) > _MOST_SAMPLES:
        raise InputError(
            f"{name} takes {', '.join(f'{port.name} {port.type} {port.shape}' for port in ports) or 'nothing'}, but "
            "Harken gives one waveform of floats: [samples], [batch, samples] or [batch, 1, samples]."
        )
    return sizes[-1]


def _output(name: str, session: Any, settings: Mapping[str, str]) -> str:
    names: list[str] = [port.name for port in session.get_outputs()]
    if "output" in settings:
        chosen = [output for output in names if output == settings["output"]]
    else:
        chosen = [output for output in names if output.lower() in ("embedding", "embeddings")] or names
    if len(chosen) != 1:
        raise InputError(f"The outputs of {name} are {some(names)}. Say which is the embedding: add ,output=NAME")
    return chosen[0]


def _width(graph: _Graph, window: int) -> int:
    vector = graph.run(probing_noise(window)[None])
    if not np.isfinite(vector).all():
        raise InputError(f"{graph.path} gives values that are not numbers, even for plain noise. It may be damaged.")
    return int(vector.shape[1])
