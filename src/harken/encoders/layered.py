"""PyTorch networks as encoders: every layer's frames, averaged over those that hold the sound.

Only pieces of one length share a batch, so none is padded for another's sake. PyTorch is imported when the first
sound is encoded; until then the facts come from a note, so a run whose vectors are all cached never waits for it.
"""

import threading
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple, Protocol

import numpy as np

from harken.core.arrays import Floats
from harken.core.errors import InputError
from harken.core.sounds import Sound
from harken.encoders.protocol import Encoder, Facts
from harken.encoders.weights import noted, require
from harken.encoders.windows import finite, padded, pieces, probing_noise, resampled

SHORTEST_S = 0.175
_BATCH_S = 6
_LOADING = threading.Lock()


class Network(Protocol):
    rate_hz: int
    window: int
    """The most samples that it is given at once."""

    def length_for(self, samples: int) -> int:
        """What a piece of this length is padded to."""

    def means(self, batch: Floats, lengths: Sequence[int]) -> Any:
        """A tensor of (pieces, layers, width). The sound is the first `lengths` samples of each row."""


class Source(Protocol):
    """It is pickled for workers. Each process opens it once, and again only for one that is not equal."""

    @property
    def version(self) -> str:
        """Covers the weights and the settings."""

    def __hash__(self) -> int: ...

    def open(self) -> Network: ...


class _Piece(NamedTuple):
    row: int
    share: float
    samples: Floats


@dataclass(frozen=True, slots=True)
class _Layered:
    facts: Facts
    source: Source

    def encode(self, sounds: Sequence[Sound]) -> Floats:
        network = _opened(self.source)
        vectors = np.zeros((len(sounds), len(self.facts.layers), self.facts.width), np.float32)
        for batch in _batches(network, sounds, self.facts.band_hz[1]):
            for piece, means in zip(batch, _means(network, [piece.samples for piece in batch]), strict=True):
                vectors[piece.row] += piece.share * means
        return finite(vectors)


def layered_encoder(source: Source, *, library: str, rate_hz: int) -> Encoder:
    """`library` names the release of the code that runs the network."""
    model_hz, window, layers, width = noted(f"{source.version}, {library}", lambda: _probe(_opened(source)))
    limit_hz, names = min(rate_hz, model_hz) / 2, tuple(f"layer{i}" for i in range(layers))
    facts = Facts(f"{source.version}, to {limit_hz} Hz", width, (0, limit_hz), names, window_s=window / model_hz)
    return _Layered(facts, source)


def device() -> str:
    return "cuda" if require("torch", "torch").cuda.is_available() else "cpu"


def mean_frames(states: Sequence[Any], counts: Sequence[int]) -> Any:
    """From (pieces, frames, width) for each layer to (pieces, layers, width), over each piece's first frames."""
    stack = require("torch", "torch").stack
    return stack([stack([state[i, :count].mean(0) for state in states]) for i, count in enumerate(counts)])


def frames_holding(lengths: Sequence[int], *, frames: int, length: int) -> list[int]:
    """Of `frames` that divide `length` samples evenly, how many start within each sound."""
    return [-(-frames * own // length) for own in lengths]


def refuse_missing(missing: Sequence[str], weights: object) -> None:
    if missing:
        raise InputError(
            f"{weights} lacks {len(missing):,} of the model's weights, such as {min(missing)}, "
            "which would be left random. Is it the checkpoint of another model?"
        )


def _opened(source: Source) -> Network:
    with _LOADING:
        return _open(source)


@lru_cache(maxsize=1)
def _open(source: Source) -> Network:
    return source.open()


def _probe(network: Network) -> list[int]:
    means = _means(network, [probing_noise(network.length_for(1))])
    if not np.isfinite(means).all():
        raise InputError("The model gives values that are not numbers, even for plain noise. It may be damaged.")
    _, layers, width = means.shape
    return [network.rate_hz, network.window, layers, width]


def _batches(network: Network, sounds: Sequence[Sound], limit_hz: float) -> Iterator[list[_Piece]]:
    waiting: dict[int, list[_Piece]] = defaultdict(list)
    for row, sound in enumerate(sounds):
        cut = pieces(resampled(sound, rate_hz=network.rate_hz, limit_hz=limit_hz), network.window)
        length = network.length_for(len(cut[0]))
        for samples in cut:
            waiting[length].append(_Piece(row, 1 / len(cut), samples))
            if (len(waiting[length]) + 1) * length > _BATCH_S * network.rate_hz:
                yield waiting.pop(length)
    yield from waiting.values()


def _means(network: Network, cut: Sequence[Floats]) -> Floats:
    torch, length = require("torch", "torch"), network.length_for(len(cut[0]))
    torch.set_num_threads(1)
    with torch.inference_mode():
        means = network.means(np.stack([padded(samples, length) for samples in cut]), [len(samples) for samples in cut])
    return np.asarray(means.cpu(), np.float32)
