"""A recording being put together: its background, the sounds laid over it, and their annotations."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import soundfile
from numpy.random import Generator

from benchmarks.sets.signals import Colour, amplitude, fade, impacts, log_uniform, unit_power, wander
from harken.formats.export import write_table
from harken.workflows.soundscape import Samples

CLUTTER = ("clicks", "hum", "gusts", "insects", "rain")


class Event(NamedTuple):
    start_s: float
    end_s: float
    label: str
    low_hz: float = np.nan
    high_hz: float = np.nan


class Recording(NamedTuple):
    samples: Samples
    rate_hz: int
    events: list[Event]


class Scene:
    def __init__(self, rng: Generator, colour: Colour, *, duration_s: float, rate_hz: int, centre_hz: float) -> None:
        self.rng, self.colour, self.rate_hz, self.centre_hz = rng, colour, rate_hz, centre_hz
        n_samples = round(duration_s * rate_hz)
        self.duration_s = n_samples / rate_hz
        self.samples = colour.noise(rng, n_samples, rate_hz=rate_hz)
        self.samples *= wander(rng, n_samples, n_turns=20, depth=rng.uniform(0.02, 0.2))
        self.events: list[Event] = []

    def add(self, sound: Samples, *, start_s: float, snr_db: float) -> None:
        """Lay a sound down so that its spectrogram's ridge stands `snr_db` above the mean of the background.

        The background's own specks reach about 8 dB, so 10 dB is barely visible. A sound that the ones already there
        would hide is raised until it is barely visible, because nobody could have annotated it otherwise.
        """
        part = self.samples[round(start_s * self.rate_hz) :][: len(sound)]
        size = max(8, min(len(sound) // 2, round(32 * self.rate_hz / self.centre_hz)))
        power = _spectrogram(sound, size)
        background = self.colour.gain(np.fft.rfftfreq(size, 1 / self.rate_hz).astype(float)) ** 2
        present = _spectrogram(np.resize(part, len(sound)), size).mean(axis=0)
        visible = amplitude(min(snr_db, 10)) / _ridge(power / np.maximum(background, present))
        part += sound[: len(part)] * max(amplitude(snr_db) / _ridge(power / background), visible)

    def find_room(
        self, duration_s: float, label: str, *, wish_s: float, margin_s: float, overlap: bool
    ) -> float | None:
        """The first free start from `wish_s` on, going round once. A class never overlaps itself."""
        taken = sorted(event for event in self.events if event.label == label or not overlap)
        for start_s in (wish_s, margin_s):
            for event in taken:
                if event.start_s - margin_s < start_s + duration_s and start_s < event.end_s + margin_s:
                    start_s = event.end_s + margin_s * self.rng.uniform(1, 3)
            if start_s + duration_s < self.duration_s:
                return start_s
        return None

    def add_clutter(self, kind: str, *, typical_s: float) -> None:
        """Unlabelled sounds, anywhere, so also on top of events."""
        rng, rate_hz = self.rng, self.rate_hz
        for _ in range(1 if kind in ("hum", "insects", "rain") else int(rng.integers(3, 20))):
            lasts_s = {"clicks": 0.15 * typical_s, "gusts": 6 * typical_s}.get(kind, self.duration_s / 2)
            n_samples = min(len(self.samples), round(lasts_s * log_uniform(rng, 0.4, 2) * rate_hz) + 32)
            start_s = rng.uniform(0, self.duration_s - n_samples / rate_hz + 1e-9)
            snr_db = rng.uniform(8, 32 if kind == "clicks" else 20)
            self.add(self._clutter(kind, n_samples, typical_s=typical_s), start_s=start_s, snr_db=snr_db)

    def _clutter(self, kind: str, n_samples: int, *, typical_s: float) -> Samples:
        rng, rate_hz, pitch_hz = self.rng, self.rate_hz, self.centre_hz * log_uniform(self.rng, 0.5, 2)
        n_typical, index = n_samples / rate_hz / typical_s, np.arange(n_samples)
        if kind == "clicks":
            return np.asarray(rng.standard_normal(n_samples) * np.exp(-index / n_samples * rng.uniform(8, 30)))
        if kind == "rain":
            drops = impacts(rng, n_samples, count=int(n_typical) + 1, decay_samples=2 * rate_hz / pitch_hz)
            return Colour(pitch_hz, -6).filter(drops, rate_hz=rate_hz)
        if kind == "hum":
            period = Colour(1, -8).noise(rng, round(6 * rate_hz / pitch_hz), rate_hz=rate_hz)
            return np.resize(period - period.mean(), n_samples) * fade(n_samples, rise=1000, fall=1000)
        if kind == "gusts":
            noise = Colour(pitch_hz / 3, -10).noise(rng, n_samples, rate_hz=rate_hz)
            return noise * wander(rng, n_samples, n_turns=8, depth=0.5) * np.hanning(n_samples)
        noise = Colour(pitch_hz, 0, ((pitch_hz, rng.uniform(0.1, 0.3), 40),)).noise(rng, n_samples, rate_hz=rate_hz)
        noise *= wander(rng, n_samples, n_turns=n_typical * rng.uniform(1, 8), depth=0.5)
        return noise * fade(n_samples, rise=n_samples / 10, fall=n_samples / 10)

    def record(self) -> Recording:
        """The finished recording, at a gain of its own and never clipped."""
        samples = unit_power(self.samples)
        gain = min(0.1 * amplitude(-self.rng.uniform(0, 30)), 0.95 / float(np.abs(samples).max()))
        return Recording(samples * gain, self.rate_hz, self.events)


def _spectrogram(samples: Samples, size: int) -> Samples:
    """Power (frames, bins) in which unit white noise reads 1. A long sound is only sampled."""
    frames = np.lib.stride_tricks.sliding_window_view(samples, size)[:: max(size // 2, len(samples) // 200)]
    return np.asarray(np.abs(np.fft.rfft(frames * unit_power(np.hanning(size)))) ** 2 / size)


def _ridge(power: Samples) -> float:
    """The typical amplitude of the strongest bin, pauses left out."""
    peaks = np.sqrt(power.max(axis=1))
    return float(np.median(peaks[peaks > peaks.max() / 5]))


def write_set(recordings: list[Recording], folder: Path) -> None:
    (folder / "audio").mkdir(parents=True, exist_ok=True)
    rows = []
    for index, (samples, rate_hz, events) in enumerate(recordings):
        name = f"{index:02}.wav"
        soundfile.write(folder / "audio" / name, samples, rate_hz, subtype="PCM_16")
        rows += [{"file": name, **event._asdict()} for event in sorted(events)]
    table = pd.DataFrame(rows).dropna(axis="columns", how="all")
    write_table(table.round({"start_s": 6, "end_s": 6, "low_hz": 1, "high_hz": 1}), folder / "events.csv")
