"""Small generated recordings whose true events are known, and a plain count of what a search got right."""

from pathlib import Path

import numpy as np
import pandas as pd
import soundfile

import harken

RATE_HZ = 16_000


def sweep(from_hz=2_000, to_hz=4_000, duration_s=0.3, rate_hz=RATE_HZ):
    count = round(duration_s * rate_hz)
    ramps = np.minimum(1, 10 * np.minimum(np.linspace(0, 1, count), np.linspace(1, 0, count)))
    return 0.1 * ramps * np.sin(2 * np.pi * np.cumsum(np.linspace(from_hz, to_hz, count)) / rate_hz)


def hiss(duration_s, seed=0, rate_hz=RATE_HZ):
    """A texture: noise from 1 to 5 kHz."""
    count = round(duration_s * rate_hz)
    in_band = np.abs(np.fft.rfftfreq(count, 1 / rate_hz) - 3_000) < 2_000
    return 0.1 * np.fft.irfft(np.fft.rfft(np.random.default_rng(seed).standard_normal(count)) * in_band, count)


def spaced(sound, count=10, step_s=1.83):
    return [(step_s * (number + 0.55), sound) for number in range(count)]


def mix(sounds, duration_s=20, *, rate_hz=RATE_HZ, noise=0.005, seed=0):
    samples = noise * np.random.default_rng(seed).standard_normal(round(duration_s * rate_hz), np.float32)
    for start_s, sound in sounds:
        samples[round(start_s * rate_hz) :][: len(sound)] += sound
    return samples


def save(name, samples, rate_hz=RATE_HZ, subtype="PCM_16"):
    path = Path("audio", name)
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, samples, rate_hz, subtype)


def events(name, sounds, rate_hz=RATE_HZ, label="call"):
    rows = [(name, start_s, start_s + len(sound) / rate_hz, label) for start_s, sound in sounds]
    return pd.DataFrame(rows, columns=["file", "start_s", "end_s", "label"])


def record(name, sounds, duration_s=20, *, rate_hz=RATE_HZ, noise=0.005, label="call"):
    """Write audio/NAME and return its true events."""
    save(name, mix(sounds, duration_s, rate_hz=rate_hz, noise=noise, seed=list(name.encode())), rate_hz)
    return events(name, sounds, rate_hz, label)


def find(examples, **options):
    return harken.find("audio", examples=examples, **{"workers": 1, "collection": "collection"} | options)


def overlaps(hits, truth):
    """Intersection over union in time, hits by true events."""
    starts, ends = hits[["start_s"]].to_numpy(), hits[["end_s"]].to_numpy()
    true_starts, true_ends = truth["start_s"].to_numpy(), truth["end_s"].to_numpy()
    shared = np.minimum(ends, true_ends) - np.maximum(starts, true_starts)
    same_file = hits[["file"]].to_numpy() == truth["file"].to_numpy()
    return same_file * shared.clip(0) / (np.maximum(ends, true_ends) - np.minimum(starts, true_starts))


def errors(hits, *truths, min_iou=0.5):
    """The counts of missed events and of extra hits. A second hit on one event is extra."""
    truth = pd.concat(truths)
    found = int((overlaps(hits, truth) >= min_iou).any(axis=0).sum())
    return len(truth) - found, len(hits) - found
