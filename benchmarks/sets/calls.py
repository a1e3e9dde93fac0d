"""Random kinds of call, and renditions of them."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.interpolate import CubicSpline

from benchmarks.sets.signals import Colour, fade, log_uniform, random_colour, unit_power
from harken.workflows.soundscape import Samples

KINDS = ("whistle", "stack", "trill", "pulses", "phrase", "click", "bark", "repertoire")


class Syllable(NamedTuple):
    duration_s: float
    gap_s: float
    pitches_hz: Samples
    n_harmonics: int
    colour: Colour
    noise_share: float
    rise_share: float
    fall_share: float


class CallType(NamedTuple):
    """Syllables that are sung in order, `repeats` times over."""

    syllables: tuple[Syllable, ...]
    repeats: int = 1


def random_call_types(kind: str, rng: Generator, *, centre_hz: float, duration_s: float) -> list[CallType]:
    """The forms that one class of call takes: several for a repertoire, otherwise one."""
    if kind == "repertoire":
        return [
            random_call_types(part, rng, centre_hz=centre_hz, duration_s=duration_s * log_uniform(rng, 0.6, 1.5))[0]
            for part in rng.choice(["whistle", "whistle", "whistle", "stack", "trill"], rng.integers(2, 5))
        ]
    if kind == "phrase":
        parts = rng.choice(["whistle", "whistle", "stack"], rng.integers(2, 6))
        notes_s = 1.2 * duration_s * rng.dirichlet(np.full(len(parts), 4))
        return [CallType(tuple(_syllable(p, rng, centre_hz, s) for p, s in zip(parts, notes_s, strict=True)))]
    if kind in ("trill", "pulses"):
        repeats = int(np.clip(rng.integers(4, 15), 2, max(2, duration_s * centre_hz / 15)))  # Pulses need some cycles.
        period_s = 1.3 * duration_s / repeats
        sounding_s = period_s * (rng.uniform(0.5, 0.85) if kind == "trill" else rng.uniform(0.2, 0.5))
        syllable = _syllable("whistle" if kind == "trill" else "click", rng, centre_hz, sounding_s)
        return [CallType((syllable._replace(gap_s=period_s - sounding_s),), repeats)]
    return [CallType((_syllable(kind, rng, centre_hz, duration_s * (0.3 if kind == "click" else 1)),))]


def look_alike(call: CallType, rng: Generator) -> CallType:
    """The same rhythm, band and voice, with the last syllable's pitch turned upside down and tilted."""
    *first, last = call.syllables
    octaves = np.log2(last.pitches_hz)
    tilt = np.linspace(-1, 1, len(octaves)) * rng.uniform(0.1, 0.25) * np.sign(octaves[0] - octaves[-1])
    return call._replace(syllables=(*first, last._replace(pitches_hz=2 ** (2 * octaves.mean() - octaves + tilt))))


def _syllable(kind: str, rng: Generator, centre_hz: float, duration_s: float) -> Syllable:
    steps = np.cumsum(rng.normal(0, log_uniform(rng, 0.12, 0.5), rng.integers(2, 6)))
    pitches_hz = centre_hz * 2 ** np.clip(steps - steps.mean() + rng.normal(0, 0.12), -0.7, 0.7)
    times = (duration_s, duration_s * rng.uniform(0.1, 0.6))
    if kind == "whistle":
        colour = Colour(centre_hz, 0, ((float(pitches_hz.mean()), 0.6, rng.uniform(15, 40)),))
        return Syllable(*times, pitches_hz, int(rng.integers(1, 4)), colour, 0, *rng.uniform(0.05, 0.4, 2))
    colour = random_colour(rng, centre_hz=centre_hz * 0.8, bumps_db=(8, 20))._replace(slope_db_per_octave=-9)
    pitches_hz = pitches_hz / rng.uniform(1.5, 4)
    if kind == "stack":
        return Syllable(*times, pitches_hz, 12, colour, rng.uniform(0, 0.03), *rng.uniform(0.05, 0.3, 2))
    if kind == "bark":
        return Syllable(*times, pitches_hz, 8, colour, rng.uniform(0.4, 0.95), rng.uniform(0.03, 0.2), 0.7)
    return Syllable(*times, pitches_hz, 0, colour, 1, 0.02, 2)


def sing(call: CallType, rng: Generator, *, pitch: float, stretch: float, freedom: float, rate_hz: int) -> Samples:
    """One rendition. `freedom`, from 0 to 1, is how far its parts stray from the type."""
    parts = []
    for _ in range(max(min(call.repeats, 2), round(call.repeats * (1 + freedom * rng.uniform(-0.4, 0.4))))):
        for syllable in call.syllables:
            samples_per_s = rate_hz * stretch * rng.lognormal(0, 0.06 * freedom)
            strayed = syllable._replace(
                pitches_hz=pitch * syllable.pitches_hz * rng.lognormal(0, 0.025 * freedom, len(syllable.pitches_hz)),
                colour=syllable.colour.scaled(pitch**0.5),
            )
            sound = _voice(strayed, rng, max(8, round(syllable.duration_s * samples_per_s)), rate_hz=rate_hz)
            parts += [sound * rng.lognormal(0, 0.3 * freedom), np.zeros(round(syllable.gap_s * samples_per_s))]
    return unit_power(np.concatenate(parts[:-1]))


def _voice(syllable: Syllable, rng: Generator, n_samples: int, *, rate_hz: int) -> Samples:
    knots = np.linspace(0, n_samples, len(syllable.pitches_hz))
    pitch_hz = np.exp(CubicSpline(knots, np.log(syllable.pitches_hz), bc_type="natural")(np.arange(n_samples)))
    phase = 2 * np.pi * np.cumsum(pitch_hz) / rate_hz
    source = rng.standard_normal(n_samples) * np.sqrt(syllable.noise_share * rate_hz / (4 * pitch_hz.mean()))
    for harmonic in range(1, syllable.n_harmonics + 1):
        below_nyquist = np.clip(10 - 20 * harmonic * pitch_hz / rate_hz, 0, 1)
        source += np.sqrt(1 - syllable.noise_share) * below_nyquist * np.sin(harmonic * phase + rng.uniform(0, 6.3))
    window = fade(n_samples, rise=syllable.rise_share * n_samples, fall=syllable.fall_share * n_samples)
    return unit_power(syllable.colour.filter(source * window, rate_hz=rate_hz) * fade(n_samples, rise=4, fall=4))
