"""Sets made from real recordings, for checking only. Their authors are credited in each function."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import soundfile
import soxr
from numpy.random import Generator

from benchmarks.sets.scene import Event, Recording, Scene
from benchmarks.sets.signals import amplitude, fade, random_colour, unit_power
from harken.workflows.soundscape import Samples

RATE_HZ = 16_000
_CLICK_S = (-0.003, 0.017)  # Around the annotated time: the first pulse and the strongest of those that follow.


def meows(rng: Generator, data: Path) -> list[Recording]:
    """Ten minutes **spliced** from real clips. A meow's edges are set by an energy rule, not by a listener.

    Meows (CatMeows, Ludovico et al. 2021) lie between and over sentences (TIMIT, Garofolo et al. 1993), above
    coloured noise and, in every other recording, field clips of birds (NIPS4Bplus, audio by BIOTOPE). The meows were
    recorded at 8 kHz, so they hold nothing above 4 kHz, unlike the sounds around them.
    """
    cats, speech, birds = (sorted((data / name / "audio").iterdir()) for name in ("cats", "phones", "birds"))
    # Some sentences are damaged: stretches of them are noise at full scale.
    speech = [path for path in speech if np.abs(read_clip(path)).max() < 0.95]
    trimmed = (trim(read_clip(cats[index])) for index in rng.permutation(len(cats)))
    unused = (meow for meow in trimmed if len(meow) > 0.25 * RATE_HZ)  # In shorter ones the rule found a knock.
    recordings = []
    for index in range(10):
        colour = random_colour(rng, centre_hz=1_000, bumps_db=(-5, 7))
        scene = Scene(rng, colour, duration_s=60, rate_hz=RATE_HZ, centre_hz=1_000)
        if index % 2:
            clips = [unit_power(read_clip(birds[clip])) for clip in rng.permutation(len(birds))[:30]]
            field = np.resize(np.concatenate(clips), len(scene.samples))
            scene.samples += field * scene.samples.std() * amplitude(rng.uniform(0, 8))
        _splice(rng, scene, unused, speech=speech, birds=birds)
        recordings.append(scene.record())
    return recordings


def _splice(rng: Generator, scene: Scene, meows: Iterator[Samples], *, speech: list[Path], birds: list[Path]) -> None:
    time_s = rng.uniform(0, 2)
    while time_s < scene.duration_s - 5:
        if rng.random() < 0.4:
            sound, snr_db, pause_s = next(meows), rng.uniform(18, 40), rng.uniform(0.2, 1.2)
            scene.events.append(Event(time_s, time_s + len(sound) / RATE_HZ, "meow"))
        else:
            paths, most_db = (speech, 40) if rng.random() < 0.7 else (birds, 24)  # Loud field clips bring their hiss.
            sound = read_clip(paths[rng.integers(len(paths))])
            snr_db, pause_s = most_db - rng.uniform(0, 16), rng.uniform(-0.6, 0.8)
        scene.add(sound * fade(len(sound), rise=160, fall=160), start_s=time_s, snr_db=snr_db)
        time_s += len(sound) / RATE_HZ + pause_s


def read_clip(path: Path) -> Samples:
    samples, rate_hz = soundfile.read(path, always_2d=True)
    return np.asarray(soxr.resample(samples[:, 0] - samples[:, 0].mean(), rate_hz, RATE_HZ))


def trim(clip: Samples) -> Samples:
    """The run of 10 ms frames with most energy, among those within 25 dB of the loudest, bridging gaps of 0.1 s."""
    size = RATE_HZ // 100
    power = np.mean(np.diff(clip)[: (len(clip) - 1) // size * size].reshape(-1, size) ** 2, axis=1)
    loud = np.flatnonzero(power > max(power.max() / 10**2.5, min(4 * np.quantile(power, 0.1), power.max() / 4)))
    run = max(np.split(loud, np.flatnonzero(np.diff(loud) > 10) + 1), key=lambda frames: power[frames].sum())
    return clip[run[0] * size : (run[-1] + 1) * size]


def clicks(rng: Generator, data: Path) -> list[Recording]:
    """Sixty sperm whale codas (Dominica Sperm Whale Project; Sharma et al. 2024), with 20 ms around each click.

    Echoes and other whales' clicks are in the clips but not annotated, so no search can score perfectly. Both ends
    are cropped at random, because every published clip has its first click at 0.5 s.
    """
    recordings = []
    for _, coda in pd.read_csv(data / "whales" / "events.csv").sample(60, random_state=rng).iterrows():
        samples, rate_hz = soundfile.read(data / "whales" / "audio" / coda["file"])
        intervals_s = coda.filter(like="ICI").to_numpy(float)
        head, tail = (rng.uniform(0.02, 0.45, 2) * rate_hz).astype(int)
        times_s = 0.5 - head / rate_hz + np.cumsum([0, *intervals_s[intervals_s > 0]])
        events = [Event(time_s + _CLICK_S[0], time_s + _CLICK_S[1], "click") for time_s in times_s]
        recordings.append(Recording(samples[head:-tail], rate_hz, events))
    return recordings
