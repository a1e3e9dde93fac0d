"""Long sounds with pauses in them, **spliced** from real clips, for fitting what an encoder adds to a search.

The clips are meows (CatMeows, Ludovico et al. 2021), sentences (TIMIT, Garofolo et al. 1993), sperm whale codas
(Dominica Sperm Whale Project), finch song (Nicholson, Queen and Sober 2017) and field clips (NIPS4Bplus).
"""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.random import Generator

from benchmarks.sets.real import RATE_HZ, read_clip, trim
from benchmarks.sets.scene import Event, Recording, Scene
from benchmarks.sets.signals import fade, random_colour
from harken.workflows.soundscape import Samples

_DURATION_S, _LONGEST_S = 120, 6


def bouts(rng: Generator, data: Path) -> list[Recording]:
    makers, recordings = _makers(rng, data), []
    for _ in range(5):
        colour = random_colour(rng, centre_hz=1_000, bumps_db=(-5, 7))
        scene, time_s = Scene(rng, colour, duration_s=_DURATION_S, rate_hz=RATE_HZ, centre_hz=1_000), 1.0
        while time_s < _DURATION_S - _LONGEST_S - 1:
            label = str(rng.choice(list(makers)))
            sound = makers[label]()[: _LONGEST_S * RATE_HZ]
            scene.add(sound * fade(len(sound), rise=160, fall=160), start_s=time_s, snr_db=rng.uniform(20, 45))
            scene.events.append(Event(time_s, time_s + len(sound) / RATE_HZ, label))
            time_s += len(sound) / RATE_HZ + rng.uniform(1, 3)
        recordings.append(scene.record())
    return recordings


def _makers(rng: Generator, data: Path) -> dict[str, Callable[[], Samples]]:
    files = {name: sorted((data / name / "audio").iterdir()) for name in ("cats", "phones", "whales", "birds")}
    syllables = pd.read_csv(data / "finches" / "events.csv")

    def clip(name: str) -> Samples:
        return read_clip(files[name][rng.integers(len(files[name]))])

    def bout(call: Callable[[], Samples]) -> Samples:
        parts = [
            part for _ in range(rng.integers(1, 6)) for part in (call(), np.zeros(int(rng.uniform(0.1, 0.9) * RATE_HZ)))
        ]
        fitting = int(np.searchsorted(np.cumsum([len(part) for part in parts]), _LONGEST_S * RATE_HZ))
        return np.concatenate(parts[: max(fitting - 1 + fitting % 2, 1)])

    def song() -> Samples:
        first = syllables.iloc[rng.integers(len(syllables))]
        samples = read_clip(data / "finches" / "audio" / first["file"])
        return samples[int(first["start_s"] * RATE_HZ) :][: int(rng.uniform(0.5, 4) * RATE_HZ)]

    return {
        "meows": lambda: bout(lambda: trim(clip("cats"))),
        "codas": lambda: bout(lambda: clip("whales")[int(0.45 * RATE_HZ) : -int(0.4 * RATE_HZ)]),
        "speech": lambda: clip("phones"),
        "song": song,
        "Unknown": lambda: clip("birds"),
    }
