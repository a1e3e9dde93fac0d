"""A generated soundscape with known truth, for the demo. Nothing in it is a recording of a real animal."""

import wave
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.random import Generator
from numpy.typing import NDArray

from harken.core.output import whole_file
from harken.formats.export import write_table

Samples = NDArray[np.float64]

LABEL = "warbler"


class Note(NamedTuple):
    """A whistle whose pitch passes smoothly through evenly spaced points."""

    start_s: float
    duration_s: float
    pitches_hz: tuple[float, ...]


class Site(NamedTuple):
    name: str
    rate_hz: int
    duration_s: int
    noise_slope: float
    """Background power falls as frequency to this exponent: 1 is pink noise, 2 is brown."""
    n_calls: int


class Soundscape(NamedTuple):
    audio: Path
    truth: Path
    examples: Path


_TARGET = (Note(0, 0.13, (2700, 3100, 4500)), Note(0.17, 0.06, (5200, 3900)), Note(0.27, 0.2, (3300, 4300, 3600, 2800)))
_LOOK_ALIKES = (
    (Note(0, 0.16, (4700, 3400, 2800)), Note(0.24, 0.16, (4700, 3400, 2800))),
    (Note(0, 0.13, (2700, 3100, 4500)), Note(0.22, 0.13, (2700, 3100, 4500))),  # The target's own first note, twice.
    (Note(0, 0.2, (4300, 4350, 4250)), Note(0.26, 0.22, (3350, 3300, 3300))),
    tuple(Note(0.06 * beat, 0.04, (4900, 3200)) for beat in range(8)),
)
_SITES = (
    Site("forest.wav", 32_000, 36, 1.2, 12),
    Site("meadow.wav", 48_000, 30, 0.8, 9),
    Site("marsh.wav", 22_050, 40, 1.0, 11),
    Site("roadside.wav", 44_100, 32, 1.7, 8),
    Site("stream.wav", 24_000, 34, 0.4, 0),
    Site("ridge.wav", 16_000, 38, 1.5, 0),
)
_SLOT_S = 1.4  # One call at most per slot, so that calls never hide each other.
_N_LOOK_ALIKES = 9
_N_EXAMPLES = 5
_BAND_HZ = (2500, 5500)
_NOISE_RMS = 0.004  # Within the band, against which every level is set.
_LEVELS_DB = (-3, 22)


def write_soundscape(folder: Path, *, seed: int) -> Soundscape:
    """Write `audio/`, `truth.csv` and `examples.csv` into a folder. One seed always gives the same files."""
    paths = Soundscape(folder / "audio", folder / "truth.csv", folder / "examples.csv")
    rng, calls = np.random.default_rng(seed), []
    for site in _SITES:
        samples, site_calls = _record(site, rng)
        _write_wav(samples, paths.audio / site.name, rate_hz=site.rate_hz)
        calls += site_calls
    truth = pd.DataFrame(calls).round(4).sort_values(["file", "start_s"], ignore_index=True)
    # A person would pick clear calls, though not the five very loudest.
    clear = truth.nlargest(len(truth) // 2, "level_db")
    write_table(truth, paths.truth)
    write_table(clear.sample(_N_EXAMPLES, random_state=rng).sort_index().drop(columns="level_db"), paths.examples)
    return paths


def _record(site: Site, rng: Generator) -> tuple[Samples, list[dict[str, object]]]:
    samples, calls = _background(site, rng), []
    slots = rng.permutation(int(site.duration_s / _SLOT_S) - 1)
    for index, slot in enumerate(slots[: site.n_calls + _N_LOOK_ALIKES]):
        is_target = index < site.n_calls
        notes = _vary(_TARGET if is_target else _LOOK_ALIKES[index % len(_LOOK_ALIKES)], rng)
        call, level_db = _sing(notes, rng, rate_hz=site.rate_hz), rng.uniform(*_LEVELS_DB)
        start = round((slot * _SLOT_S + rng.uniform(0.2, 0.9)) * site.rate_hz)
        _add(samples, _reverberate(call, rng, rate_hz=site.rate_hz), start=start, level_db=level_db)
        if is_target:
            times = {"start_s": start / site.rate_hz, "end_s": (start + len(call)) / site.rate_hz}
            calls.append({"file": site.name, **times, "label": LABEL, "level_db": round(level_db, 1)})
    _add_clutter(samples, rng, rate_hz=site.rate_hz)
    return samples, calls


def _vary(notes: Sequence[Note], rng: Generator) -> list[Note]:
    pitch, stretch = rng.uniform(0.92, 1.08), rng.uniform(0.87, 1.15)
    return [
        Note(start_s * stretch, duration_s * stretch, tuple(pitch * rng.normal(pitches_hz, 45)))
        for start_s, duration_s, pitches_hz in notes
    ]


def _sing(notes: Sequence[Note], rng: Generator, *, rate_hz: int) -> Samples:
    """The notes with a slight vibrato and a weak second harmonic, at unit power."""
    call = np.zeros(0)
    for start_s, duration_s, pitches_hz in notes:
        progress = np.linspace(0, 1, round(duration_s * rate_hz))
        contour = np.polyfit(np.linspace(0, 1, len(pitches_hz)), pitches_hz, len(pitches_hz) - 1)
        pitch_hz = np.polyval(contour, progress) + 35 * np.sin(2 * np.pi * rng.uniform(50, 70) * duration_s * progress)
        phase = 2 * np.pi * np.cumsum(pitch_hz) / rate_hz
        harmonic = 0.1 * np.sin(2 * phase) * np.clip((rate_hz / 2 - 2 * pitch_hz) / 500, 0, 1)  # Fades at Nyquist.
        note = (np.sin(phase) + harmonic) * np.sin(np.pi * progress) ** 0.7 * rng.uniform(0.7, 1)
        call = np.concatenate([call, np.zeros(round(start_s * rate_hz) - len(call)), note])
    return np.asarray(call / call.std())


def _reverberate(call: Samples, rng: Generator, *, rate_hz: int) -> Samples:
    time_s = np.arange(rate_hz // 4) / rate_hz
    response = rng.standard_normal(len(time_s)) * np.exp(-time_s / 0.04)
    response *= rng.uniform(0.15, 0.4) / np.linalg.norm(response)
    response[0] = 1
    length = len(call) + len(response) - 1
    size = 1 << length.bit_length()
    return np.fft.irfft(np.fft.rfft(call, size) * np.fft.rfft(response, size))[:length]


def _background(site: Site, rng: Generator) -> Samples:
    """Coloured noise that swells and fades like wind."""
    n_samples = site.duration_s * site.rate_hz
    frequencies_hz = np.fft.rfftfreq(n_samples, 1 / site.rate_hz)
    gain = (frequencies_hz + 150) ** (-site.noise_slope / 2)
    in_band = (frequencies_hz >= _BAND_HZ[0]) & (frequencies_hz <= _BAND_HZ[1])
    gain *= _NOISE_RMS * n_samples / (2 * np.linalg.norm(gain[in_band]))
    noise = np.fft.irfft(gain * rng.standard_normal(2 * len(gain)).view(complex), n_samples)
    gusts = rng.lognormal(0, 0.2, site.duration_s // 2)
    return np.asarray(noise * np.interp(np.linspace(0, len(gusts) - 1, n_samples), np.arange(len(gusts)), gusts))


def _add_clutter(samples: Samples, rng: Generator, *, rate_hz: int) -> None:
    """Clicks like twigs and bursts like leaves, anywhere, so also on top of calls."""
    for count, duration_s, level_db in ((14, 0.006, 32), (4, 0.6, 17)):
        for _ in range(count):
            progress = np.linspace(0, 1, round(duration_s * rng.uniform(0.6, 1.4) * rate_hz))
            noise = rng.standard_normal(len(progress)) * np.exp(-4 * progress) * np.sin(np.pi * progress) * 3
            start = int(rng.integers(len(samples) - len(noise)))
            _add(samples, noise, start=start, level_db=level_db - rng.uniform(0, 10))


def _add(samples: Samples, sound: Samples, *, start: int, level_db: float) -> None:
    samples[start : start + len(sound)] += sound * _NOISE_RMS * 10 ** (level_db / 20)


def _write_wav(samples: Samples, path: Path, *, rate_hz: int) -> None:
    with whole_file(path) as partial, wave.open(str(partial), "wb") as file:
        file.setparams((1, 2, rate_hz, len(samples), "NONE", ""))
        file.writeframes(np.round(np.clip(samples, -1, 1) * 32_767).astype(np.int16).tobytes())
