"""Generated singers whose call types are known."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import soundfile
from numpy.random import Generator

from benchmarks.sets.calls import CallType, look_alike, random_call_types, sing
from benchmarks.sets.signals import amplitude, log_uniform
from harken.workflows.soundscape import Samples

RATE_HZ = 32_000
Call = tuple[int, Samples]


def discrete_calls(rng: Generator, count: int, *, n_types: int) -> Iterator[Call]:
    """Types of unequal frequency, the rarest about a tenth as common as the commonest. One in four copies another."""
    types: list[CallType] = []
    for number in range(n_types):
        types.append(look_alike(types[-1], rng) if number % 4 == 3 else _random_type(rng))
    shares, freedom = rng.permutation(np.geomspace(1, 10, n_types)), rng.uniform(0.4, 1)
    for number in rng.choice(n_types, count, p=shares / shares.sum()):
        pitch, stretch = rng.lognormal(0, [0.02, 0.05])
        yield int(number), _heard(types[number], rng, pitch=pitch, stretch=stretch, freedom=freedom)


def graded_calls(rng: Generator, count: int) -> Iterator[Call]:
    """One type, whose pitch spans an octave and whose length varies with it or by itself."""
    call, is_coupled = _random_type(rng), rng.random() < 0.5
    for high, long in rng.uniform(-0.5, 0.5, (count, 2)):
        yield 0, _heard(call, rng, pitch=2**high, stretch=2 ** (high if is_coupled else long), freedom=0.5)


def write_calls(folder: Path, calls: Sequence[Call], rng: Generator, *, per_file: int) -> None:
    """As `audio/` and `events.csv`: in white noise, 40 ms apart, and with edges that are marked about 1.5 ms off."""
    (folder / "audio").mkdir(parents=True, exist_ok=True)
    tables, gap = [], round(0.04 * RATE_HZ)
    for first in range(0, len(calls), per_file):
        labels, sounds = zip(*calls[first : first + per_file], strict=True)
        lengths = np.array([len(sound) for sound in sounds])
        stops = np.cumsum(lengths + gap)
        samples = rng.standard_normal(stops[-1] + gap, np.float32)
        for stop, sound in zip(stops, sounds, strict=True):
            samples[stop - len(sound) : stop] += sound
        soundfile.write(folder / "audio" / f"{first}.wav", samples * amplitude(-52), RATE_HZ)
        start_s, end_s = np.array([stops - lengths, stops]) / RATE_HZ + rng.normal(0, 0.0015, (2, len(stops)))
        tables.append(pd.DataFrame({"file": f"{first}.wav", "start_s": start_s, "end_s": end_s, "label": labels}))
    pd.concat(tables).to_csv(folder / "events.csv", index=False)


def _random_type(rng: Generator) -> CallType:
    kind = rng.choice(["whistle", "stack", "stack", "bark", "phrase"])
    centre_hz, duration_s = log_uniform(rng, 2_500, 4_500), log_uniform(rng, 0.04, 0.12)
    return random_call_types(kind, rng, centre_hz=centre_hz, duration_s=duration_s)[0]


def _heard(call: CallType, rng: Generator, *, pitch: float, stretch: float, freedom: float) -> Samples:
    """10 to 30 dB above noise of unit power."""
    sound = sing(call, rng, pitch=pitch, stretch=stretch, freedom=freedom, rate_hz=RATE_HZ)
    return sound * amplitude(rng.uniform(10, 30))
