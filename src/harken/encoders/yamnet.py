"""Google's YAMNet: 521 classes of everyday sound, and the 1,024 values that they are read from."""

import zipfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft
from scipy.ndimage import uniform_filter

from harken.core.arrays import Doubles, Floats, Ints
from harken.core.errors import InputError
from harken.core.sounds import Sound
from harken.core.spans import to_samples
from harken.encoders.litert import Network, expect, named_file, opened
from harken.encoders.protocol import Facts
from harken.encoders.weights import check_installed, digest, fetch
from harken.encoders.windows import padded, pooled_windows, probing_noise, resampled

VARIABLE = "HARKEN_YAMNET"
REPOSITORY, FILE = "litert-community/MediaPipe-AudioClassifier-YAMNet", "yamnet.tflite"
RATE_HZ, WINDOW, HOP = 16_000, 15_600, 7_680
WINDOW_S, HOP_S = WINDOW / RATE_HZ, HOP / RATE_HZ
N_CLASSES = 521

_WIDTH, _BAND_HZ = 1_024, (125.0, 7_500.0)
_FRAME, _FRAME_HOP, _FFT, _N_FRAMES, _N_MELS, _LOG_OFFSET = 400, 160, 512, 96, 64, 0.001
_WINDOWS_AT_ONCE = 16
_AMPLE_PEAK, _AMPLE_FLOOR, _MOST_GAIN = 2.0, 0.1, 1_000
"""Mel magnitudes: about those of speech at -20 dB of full scale, and of hiss at -54 dB."""
_LEAD_FRAMES, _TAIL_S = 24, 0.03
_OVERSUBTRACTION, _LEAST_KEPT, _LEAST_BACKGROUND = 1.4, 0.3, 0.004
_NAMING = f"--model FILE for barks, --encoder yamnet:FILE elsewhere, or the variable {VARIABLE}"
_ADVICE = f"YAMNet is at https://huggingface.co/{REPOSITORY}/resolve/main/{FILE}"


@dataclass(frozen=True, slots=True)
class Yamnet:
    path: Path
    digest: str
    limit_hz: float

    @property
    def facts(self) -> Facts:
        band_hz = _BAND_HZ[0], min(_BAND_HZ[1], self.limit_hz)
        return Facts(f"yamnet 1 {self.digest} {self.limit_hz:g}", _WIDTH, band_hz, window_s=WINDOW_S)

    @property
    def class_names(self) -> list[str]:
        """The file doubles as a zip archive that holds them."""
        try:
            with zipfile.ZipFile(self.path) as archive:
                names = archive.read(archive.namelist()[0]).decode().splitlines()
            expect(len(names) == N_CLASSES)
        except (OSError, ValueError, LookupError, zipfile.BadZipFile) as error:
            raise InputError(f"{self.path} lacks the names of its {N_CLASSES} classes. {_ADVICE}") from error
        return names

    def encode(self, sounds: Sequence[Sound]) -> Floats:
        def vectors(windows: Floats) -> Floats:
            return _network(self.path, self.digest).run(map(_log_mels, windows))[0]

        means = pooled_windows(sounds, vectors, rate_hz=RATE_HZ, limit_hz=self.limit_hz, window=WINDOW, batch=16)
        return means.reshape(len(sounds), 1, _WIDTH)

    def slide(self, sound: Sound, starts_s: Doubles) -> Floats:
        """A vector for each window. The starts rise, and are rounded to 10 ms."""
        samples = resampled(sound, rate_hz=RATE_HZ, limit_hz=self.limit_hz)
        return self._run(samples, to_samples(starts_s, rate_hz=RATE_HZ / _FRAME_HOP))[0]

    def class_scores(self, sound: Sound) -> Floats:
        """Windows x classes, from 0 to 1. Window i starts at i * HOP_S, and zeros fill up the last one."""
        samples = resampled(sound, rate_hz=RATE_HZ, limit_hz=self.limit_hz)
        return self._run(samples, np.arange(0, max(len(samples) - WINDOW, 0) + HOP, HOP) // _FRAME_HOP)[1]

    def raised_scores(self, sound: Sound, starts_s: Doubles) -> Floats:
        """Windows x classes, with faint windows turned up. The starts rise, and are rounded to 10 ms."""
        samples = resampled(sound, rate_hz=RATE_HZ, limit_hz=self.limit_hz)
        patches = _patches(samples, to_samples(starts_s, rate_hz=RATE_HZ / _FRAME_HOP), _mels)
        return _network(self.path, self.digest).run(map(_raised, patches))[1]

    def hear_alone(self, sounds: Sequence[Sound]) -> list[Floats]:
        """Vectors and class scores of sounds with nothing around them but the hushed background of their context."""
        return _network(self.path, self.digest).run(_raised(self._alone(sound)) for sound in sounds)

    def _alone(self, sound: Sound) -> Floats:
        reach = round(WINDOW_S * sound.rate_hz)
        first, last = max(sound.start_sample - reach, 0), min(sound.start_sample + 2 * reach, len(sound.samples))
        around = resampled(Sound(sound.samples, sound.rate_hz, first, last), rate_hz=RATE_HZ, limit_hz=self.limit_hz)
        mels = _mels(padded(around, _FRAME))
        times_s = (np.array([sound.start_sample, sound.stop_sample]) - first) / sound.rate_hz + [-_TAIL_S, _TAIL_S]
        start, stop = to_samples(times_s, rate_hz=RATE_HZ / _FRAME_HOP).clip(0)
        own = mels[start:stop][:_N_FRAMES]
        quietest = np.argsort(mels.sum(axis=1), kind="stable")[: max(len(mels) // 8, 1)]
        patch, lead = np.resize(mels[quietest], (_N_FRAMES, _N_MELS)), min(_LEAD_FRAMES, _N_FRAMES - len(own))
        patch[lead : lead + len(own)] = own
        return _hushed(patch, mels[quietest].mean(axis=0))

    def _run(self, samples: Floats, first_frames: Ints) -> list[Floats]:
        return _network(self.path, self.digest).run(_patches(samples, first_frames, _log_mels))


def load(argument: str = "", /, *, rate_hz: int = RATE_HZ) -> Yamnet:
    check_installed("ai_edge_litert", "models")
    path = named_file(argument, VARIABLE) or fetch(REPOSITORY, FILE, naming=_NAMING)
    encoder = Yamnet(path, digest(path), min(rate_hz, RATE_HZ) / 2)
    _network(path, encoder.digest)
    return encoder


@lru_cache(maxsize=2)
def _network(path: Path, _digest: str) -> Network:
    """From a log-mel patch to its vector and its scores."""
    with opened(path, name="YAMNet", advice=_ADVICE) as graph:
        (logarithm,), (logistic,) = graph.operators("LOG"), graph.operators("LOGISTIC")
        patch, vector, scores = (one.outputs[0] for one in (logarithm, graph.operators("MEAN")[-1], logistic))
        sizes = list(map(graph.size, (graph.input, patch, vector, scores)))
        expect(sizes == [WINDOW, _N_FRAMES * _N_MELS, _WIDTH, N_CLASSES])
        return graph.cut(patch, (_N_FRAMES, _N_MELS), [vector, scores])


def _patches(samples: Floats, first_frames: Ints, front_end: Callable[[Floats], Floats]) -> Iterator[Floats]:
    """Windows that overlap share their frames."""
    for at in range(0, len(first_frames), _WINDOWS_AT_ONCE):
        some = first_frames[at : at + _WINDOWS_AT_ONCE]
        start, length = some[0] * _FRAME_HOP, (some[-1] - some[0]) * _FRAME_HOP + WINDOW
        mels = front_end(padded(samples[start : start + length], length))
        yield from (mels[first : first + _N_FRAMES] for first in some - some[0])


def _hushed(mels: Floats, background: Floats) -> Floats:
    """Spectral subtraction. Taking away more than 10 dB leaves warbles that the model takes for birds."""
    shares = _OVERSUBTRACTION * background / (uniform_filter(mels, 3) + np.float32(1e-12))
    least = _LEAST_BACKGROUND * np.sqrt(np.mean(mels**2, axis=1).max()) * _room_tone()
    return np.asarray(np.hypot(mels * np.clip(1 - shares**2, _LEAST_KEPT, 1), least))


@cache
def _room_tone() -> Floats:
    """Pink noise at a level of 1. A sound amid utter silence passes for a sound effect."""
    mels = _mels(probing_noise(WINDOW)) / np.sqrt(_front_end()[1].T @ np.arange(_FFT // 2 + 1) / _front_end()[1].sum(0))
    return np.asarray(mels / np.sqrt(np.mean(mels**2)), np.float32)


def _raised(mels: Floats) -> Floats:
    """The model is nearly deaf 50 dB under full scale. The gain stops before a room's hiss would pass for rain."""
    levels = np.sort(np.sqrt(np.einsum("ij,ij->i", mels, mels) / _N_MELS))
    shortfall = max(levels[-1] / _AMPLE_PEAK, levels[len(levels) // 8] / _AMPLE_FLOOR, 1 / _MOST_GAIN)
    return np.asarray(np.log(mels / np.float32(min(shortfall, 1)) + np.float32(_LOG_OFFSET)))


def _log_mels(samples: Floats) -> Floats:
    return np.asarray(np.log(_mels(samples) + np.float32(_LOG_OFFSET)))


def _mels(samples: Floats) -> Floats:
    """The model's own first steps, which take it longer than all the rest."""
    taper, mel_weights = _front_end()
    frames = sliding_window_view(samples, _FRAME)[::_FRAME_HOP]
    tapered = np.zeros((len(frames), _FFT), np.float32)
    np.multiply(frames, taper, out=tapered[:, :_FRAME])
    return np.asarray(np.abs(fft.rfft(tapered)) @ mel_weights)


@cache
def _front_end() -> tuple[Floats, Floats]:
    """A Hann window, and triangles on the HTK mel scale."""
    bins, ends = np.log1p(fft.rfftfreq(_FFT, 1 / RATE_HZ) / 700), np.log1p(np.divide(_BAND_HZ, 700))
    edges, step = np.linspace(ends[0], ends[1], _N_MELS + 2, retstep=True)
    triangles = np.maximum(1 - np.abs(bins[:, None] - edges[1:-1]) / step, 0)
    return np.hanning(_FRAME + 1)[:-1].astype(np.float32), triangles.astype(np.float32)
