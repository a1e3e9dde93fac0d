"""Sequences of single real barks whose number is known, and a long quiet recording with a few real sounds in it.

barks.csv is model-labelled. It lists peaks of the dog clips' loudness that stand 20 dB clear on both sides, up to
four a clip, less seven whose spectrograms showed two barks or none. Harken's own segmenter had no part in it.
"""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import soundfile
import soxr
from scipy import signal

RATE_HZ = 22_050
DESIGN = ("reader-1688.mp3", "reader-2033.mp3", "reader-2609.mp3")
"""The readings on which the detector's limits were chosen."""


@dataclass(frozen=True)
class Setting:
    gaps_s: tuple[float, float] = (0.15, 0.8)
    spread_db: float = 6
    noise_db: float = -40
    """Pink noise, against the loudest bark."""
    decay_s: float = 0
    """The room's reverberation time. The echo has as much energy as the direct sound."""
    gain_db: float = 0
    rate_hz: int = RATE_HZ
    between: str = ""
    """What fills every third gap: "speech", "slam", or "dog" for another dog's bark, which counts."""


SETTINGS = {
    "Plain": Setting(),
    "Gaps of 0 to 0.1 s": Setting(gaps_s=(0, 0.1)),
    "Gaps of 1 to 4 s": Setting(gaps_s=(1, 4)),
    "Levels 20 dB apart": Setting(spread_db=20),
    "Noise 20 dB down": Setting(noise_db=-20),
    "Noise 10 dB down": Setting(noise_db=-10),
    "Room, 0.4 s": Setting(decay_s=0.4),
    "Hall, 1 s": Setting(decay_s=1),
    "40 dB quieter": Setting(gain_db=-40),
    "8 kHz": Setting(rate_hz=8_000),
    "Two dogs": Setting(between="dog"),
    "Speech between": Setting(between="speech"),
    "Slams between": Setting(between="slam"),
}


def clips(data: Path, table: pd.DataFrame) -> list[np.ndarray]:
    """The rows' samples, with 10 ms fades."""
    parts = [
        _reading(data, one.file)[round(one.start_s * RATE_HZ) : round(one.end_s * RATE_HZ)]
        for one in table.itertuples()
    ]
    return [part * signal.windows.tukey(len(part), 0.02 * RATE_HZ / len(part)) for part in parts]


def single_barks(data: Path, files: list[str]) -> list[list[np.ndarray]]:
    """The barks of each dog clip in these readings, all equally loud."""
    table = pd.read_csv(Path(__file__).with_suffix(".csv"))
    return [list(map(_levelled, clips(data, own))) for _, own in table[table["file"].isin(files)].groupby("clip")]


def words(data: Path, files: list[str]) -> list[np.ndarray]:
    """0.8 s from the middle of each clip of speech."""
    table = pd.read_csv(data / "readings" / "events.csv")
    table = table[table["file"].isin(files) & (table["label"] == "speech")]
    middles_s = (table["start_s"] + table["end_s"]) / 2
    return list(map(_levelled, clips(data, table.assign(start_s=middles_s - 0.4, end_s=middles_s + 0.4))))


def sequence(own: list, others: dict[str, list], setting: Setting, rng: np.random.Generator) -> tuple[np.ndarray, int]:
    """The samples of 6 to 15 of a dog's `own` barks, and how many barks they hold."""
    count, parts = int(rng.integers(6, 16)), [np.zeros(2 * RATE_HZ)]
    for at in range(count):
        for pool in [own, others[setting.between]] if setting.between and at % 3 == 1 else [own]:
            parts.append(pool[rng.integers(len(pool))] * 10 ** (-rng.uniform(0, setting.spread_db) / 20))
            parts.append(np.zeros(round(rng.uniform(*setting.gaps_s) * RATE_HZ)))
    samples = np.concatenate([*parts, parts[0]])
    if setting.decay_s:
        echo = _decaying_noise(setting.decay_s, rng)
        samples = (samples + signal.fftconvolve(samples, echo / np.linalg.norm(echo))[: len(samples)]) / np.sqrt(2)
    samples = 0.07 * 10 ** (setting.gain_db / 20) * (samples + pink(len(samples), rng) * 10 ** (setting.noise_db / 20))
    n_barks = (len(parts) - 1) // 2 if setting.between == "dog" else count
    return soxr.resample(samples, RATE_HZ, setting.rate_hz), n_barks


def slam(rng: np.random.Generator) -> np.ndarray:
    """A made-up door: a burst of noise, heavy in the bass, that dies in 0.3 to 0.6 s."""
    burst = _decaying_noise(rng.uniform(0.3, 0.6), rng)
    return _levelled(signal.lfilter([1], [1, -rng.uniform(0.8, 0.98)], burst))


def pink(count: int, rng: np.random.Generator) -> np.ndarray:
    """With a variance of 1."""
    noise = signal.lfilter(
        [1, -1.92236, 1.01406, -0.08832], [1, -2.49496, 2.01727, -0.52219], rng.standard_normal(count)
    )
    return noise / noise.std()


def write_day(data: Path, path: Path, *, hours: float, rate_hz: int) -> None:
    """Room noise that drifts by 12 dB. Every two minutes it has one of the readings' clips, 0 to 30 dB down."""
    rng, sounds = np.random.default_rng(0), clips(data, pd.read_csv(data / "readings" / "events.csv"))
    noise, order = pink(180 * rate_hz, rng).astype(np.float32), rng.permutation(len(sounds))
    with soundfile.SoundFile(path, "w", rate_hz, 1, "PCM_16", format="RF64") as file:
        for at in range(round(hours * 30)):
            gains = 0.001 * 2 ** np.sin([at / 5, (at + 1) / 5])
            samples = noise[rng.integers(60 * rate_hz) :][: 120 * rate_hz] * np.linspace(
                *gains, 120 * rate_hz, dtype="f4"
            )
            sound = soxr.resample(sounds[order[at % len(order)]], RATE_HZ, rate_hz) * 10 ** (-rng.uniform(0, 30) / 20)
            samples[rng.integers(len(samples) - len(sound)) :][: len(sound)] += sound
            file.write(samples)


@cache
def _reading(data: Path, name: str) -> np.ndarray:
    samples, rate_hz = soundfile.read(data / "readings" / "audio" / name)
    return soxr.resample(samples, rate_hz, RATE_HZ)


def _levelled(samples: np.ndarray) -> np.ndarray:
    """So that its loudest 100 ms have a power of 1."""
    return samples / np.sqrt(signal.fftconvolve(samples**2, np.ones(RATE_HZ // 10)).max() / (RATE_HZ // 10))


def _decaying_noise(decay_s: float, rng: np.random.Generator) -> np.ndarray:
    count = round(decay_s * RATE_HZ)
    return rng.standard_normal(count) * np.logspace(0, -3, count)
