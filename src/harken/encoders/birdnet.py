"""BirdNET 2.4: the 1,024 values that its species are read from. Its weights are for non-commercial use only."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from importlib import import_module
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from harken.core.arrays import Doubles, Floats
from harken.core.errors import InputError
from harken.core.sounds import Sound
from harken.core.spans import to_samples
from harken.encoders.litert import Network, expect, named_file, opened
from harken.encoders.protocol import Facts
from harken.encoders.weights import check_installed, digest
from harken.encoders.windows import padded, pooled_windows, resampled

VARIABLE = "HARKEN_BIRDNET"
RATE_HZ, WINDOW = 48_000, 144_000

_WIDTH, _HIGH_HZ = 1_024, 15_000.0
_FULL_RATE_HZ = 32_000
"""From this rate on, a recording holds all that the model hears."""
_FRAMES, _FRAME_HOPS, _N_FRAMES, _N_MELS = (2_048, 1_024), (278, 280), 511, 96
_ADVICE = (
    "BirdNET 2.4 is audio-model.tflite in https://zenodo.org/records/15050749/files/BirdNET_v2.4_tflite.zip "
    f"(non-commercial use only). Name your copy with --encoder birdnet:FILE or {VARIABLE}."
)


class _Spectrogram(NamedTuple):
    """One of the model's two. It keeps only the real part of the transform, so all up to the power is one matrix."""

    hop: int
    weights: Floats
    """Mels x samples 1 to the middle of a frame. The other half mirrors them, and sample 0 has no weight."""
    power: float

    @classmethod
    def of(cls, frame: int, hop: int, mel_weights: Floats, power: float) -> Self:
        expect(mel_weights.shape == (_N_MELS, frame // 2 + 1))
        cosines = fft.rfft(mel_weights[::-1].astype(float), frame).real * np.hanning(frame + 1)[: frame // 2 + 1]
        cosines[:, -1] /= 2  # The middle sample is its own mirror image.
        return cls(hop, np.ascontiguousarray(cosines[:, 1:], np.float32), 2 * power)

    def __call__(self, samples: Floats) -> Floats:
        half = self.weights.shape[1]
        forwards = sliding_window_view(samples[1:], half)[:: self.hop][:_N_FRAMES]
        # A reversed copy lets both halves be read forwards, which is several times as fast.
        backwards = sliding_window_view(samples[::-1].copy(), half)[WINDOW - 2 * half :: -self.hop][:_N_FRAMES]
        return np.asarray(np.abs(self.weights @ (forwards + backwards).T) ** np.float32(self.power))


class _Model(NamedTuple):
    spectrograms: list[_Spectrogram]
    network: Network

    def vectors(self, windows: Iterable[Floats]) -> Floats:
        return self.network.run(map(self._picture, windows))[0]

    def _picture(self, window: Floats) -> Floats:
        low, high = window.min(), window.max()
        scaled = (window - low) * np.float32(2 / (high - low + 1e-6)) - np.float32(1)
        return np.stack([spectrogram(scaled) for spectrogram in self.spectrograms], axis=-1)[None]


@dataclass(frozen=True, slots=True)
class Birdnet:
    path: Path
    digest: str
    limit_hz: float

    @property
    def facts(self) -> Facts:
        version = f"birdnet 1 {self.digest} {self.limit_hz:g}"
        return Facts(version, _WIDTH, (0, min(_HIGH_HZ, self.limit_hz)), window_s=WINDOW / RATE_HZ)

    def encode(self, sounds: Sequence[Sound]) -> Floats:
        vectors = _model(self.path, self.digest).vectors
        means = pooled_windows(sounds, vectors, rate_hz=RATE_HZ, limit_hz=self.limit_hz, window=WINDOW, batch=4)
        return means.reshape(len(sounds), 1, _WIDTH)

    def slide(self, sound: Sound, starts_s: Doubles) -> Floats:
        """A vector for each window."""
        samples = resampled(sound, rate_hz=RATE_HZ, limit_hz=self.limit_hz)
        windows = (padded(samples[start : start + WINDOW], WINDOW) for start in to_samples(starts_s, rate_hz=RATE_HZ))
        return _model(self.path, self.digest).vectors(windows)


def load(argument: str = "", /, *, rate_hz: int = RATE_HZ) -> Birdnet:
    check_installed("ai_edge_litert", "models")
    path = named_file(argument, VARIABLE) or _from_the_makers()
    encoder = Birdnet(path, digest(path), (RATE_HZ if rate_hz >= _FULL_RATE_HZ else rate_hz) / 2)
    _model(path, encoder.digest)
    return encoder


def _from_the_makers() -> Path:
    """Their package downloads the model once, and keeps it."""
    try:
        makers = import_module("birdnet")
    except ModuleNotFoundError as error:
        raise InputError(
            f"This encoder needs BirdNET's weights. In Harken's folder, run: pip install '.[birdnet]'\nOr: {_ADVICE}"
        ) from error
    try:
        return Path(makers.load("acoustic", "2.4", "tf", library="litert").model_path)
    except (OSError, ValueError, RuntimeError) as error:
        raise InputError(f"The birdnet package could not get the model ({type(error).__name__}). {_ADVICE}") from error


@lru_cache(maxsize=2)
def _model(path: Path, _digest: str) -> _Model:
    with opened(path, name="BirdNET 2.4", advice=_ADVICE) as graph:
        products, powers, vector = graph.operators("FULLY_CONNECTED"), graph.operators("POW"), graph.operators("MEAN")
        expect(graph.size(graph.input) == WINDOW and graph.size(vector[-1].outputs[0]) == _WIDTH)
        spectrograms = [
            _Spectrogram.of(frame, hop, graph.constant(product.inputs[1]), graph.constant(power.inputs[1]).item())
            for frame, hop, product, power in zip(_FRAMES, _FRAME_HOPS, products[:2], powers, strict=True)
        ]
        joined = next(one for one in graph.operators("CONCATENATION") if graph.size(one.outputs[0]) >= 2 * _N_MELS)
        network = graph.cut(joined.outputs[0], (1, _N_MELS, _N_FRAMES, 2), [vector[-1].outputs[0]])
        return _Model(spectrograms, network)
