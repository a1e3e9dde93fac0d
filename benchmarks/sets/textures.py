"""Random worlds of textures: steady sounds told apart by spectrum and fine modulation, never by duration."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from benchmarks.sets.calls import random_call_types, sing
from benchmarks.sets.scene import Event, Recording, Scene
from benchmarks.sets.signals import Colour, fade, impacts, log_uniform, random_colour, unit_power, wander
from benchmarks.sets.worlds import MAX_SECONDS, MIN_EVENTS, make_scenes
from harken.workflows.soundscape import Samples

# Impacts, beats or cycles a second.
_PACES_HZ = {"applause": (40, 200), "drips": (6, 20), "steady": (1, 1), "chorus": (5, 45), "engine": (25, 130)}


class Texture(NamedTuple):
    label: str
    colour: Colour
    pace_hz: float
    freedom: float


def texture_world(rng: Generator) -> list[Recording]:
    """Three textures among unlabelled voices. The first few recordings are one texture from start to end."""
    centre_hz, rate_hz = log_uniform(rng, 700, 1_800), int(rng.choice([8_000, 11_025, 16_000]))
    whole_s = rng.uniform(15, 45, rng.integers(2, 4))
    mixed_s = (MAX_SECONDS - whole_s.sum()) * rng.dirichlet(np.full(rng.integers(4, 7), 20))
    scenes = make_scenes(rng, np.concatenate([whole_s, mixed_s]), [rate_hz], centre_hz=centre_hz)
    textures, mixed = _textures(rng, centre_hz), scenes[len(whole_s) :]
    for scene, texture in zip(scenes[: len(whole_s)], textures, strict=False):
        scene.add(_render(texture, rng, len(scene.samples), rate_hz=rate_hz), start_s=0, snr_db=rng.uniform(20, 35))
        scene.events.append(Event(0, scene.duration_s, texture.label))
    # From 1 to 60 s, alike for all classes. Without the lean to short ones, hardly any quiet would be left.
    shares = (np.arange(MIN_EVENTS)[::-1] + rng.random(MIN_EVENTS)) / MIN_EVENTS
    for duration_s in 60 ** (shares**1.6):
        for texture in textures:
            _add_passage(rng, mixed, texture, duration_s=max(1, duration_s * rng.uniform(0.8, 1)))
    over_share = rng.uniform(0.1, 0.5)
    for scene in mixed:
        _add_voices(rng, scene, over_share=over_share)
        scene.add_clutter(str(rng.choice(["clicks", "clicks", "gusts"])), typical_s=0.15)
    return [scene.record() for scene in scenes]


def _textures(rng: Generator, centre_hz: float) -> list[Texture]:
    colours = [random_colour(rng, centre_hz=centre_hz, bumps_db=(4, 16)) for _ in range(3)]
    if rng.random() < 0.5:
        colours[1] = colours[0]  # Only modulation tells these two apart.
    return [
        Texture(str(kind), colour, log_uniform(rng, *_PACES_HZ[kind]), rng.uniform(0.2, 1))
        for kind, colour in zip(rng.choice(list(_PACES_HZ), 3, replace=False), colours, strict=True)
    ]


def _render(texture: Texture, rng: Generator, n_samples: int, *, rate_hz: int) -> Samples:
    duration_s, pace_hz = n_samples / rate_hz, texture.pace_hz * rng.lognormal(0, 0.2 * texture.freedom)
    cycles = np.cumsum(wander(rng, n_samples, n_turns=duration_s / 2, depth=0.03)) * pace_hz / rate_hz
    source = rng.standard_normal(n_samples)
    if texture.label in ("applause", "drips"):
        hits = impacts(rng, n_samples, count=round(pace_hz * duration_s), decay_samples=0.003 * rate_hz)
        source = unit_power(hits) + 0.15 * source
    elif texture.label == "chorus":
        source *= (1.2 + np.sin(2 * np.pi * cycles)) ** 2
    elif texture.label == "engine":
        source = unit_power(np.diff(cycles % 1, prepend=0)) + 0.35 * source
    colour = texture.colour.scaled(rng.lognormal(0, 0.15 * texture.freedom))
    colour = colour._replace(slope_db_per_octave=colour.slope_db_per_octave + rng.normal(0, texture.freedom))
    return colour.filter(source, rate_hz=rate_hz) * wander(rng, n_samples, n_turns=duration_s / 2, depth=0.15)


def _add_passage(rng: Generator, scenes: list[Scene], texture: Texture, *, duration_s: float) -> None:
    for index in rng.permutation(len(scenes)):
        scene = scenes[index]
        wish_s = rng.uniform(0, scene.duration_s)
        start_s = scene.find_room(duration_s, texture.label, wish_s=wish_s, margin_s=1, overlap=False)
        if start_s is not None:
            sound = _render(texture, rng, round(duration_s * scene.rate_hz), rate_hz=scene.rate_hz)
            rise, fall = (scene.rate_hz * log_uniform(rng, 0.02, min(3, duration_s / 4)) for _ in range(2))
            scene.add(sound * fade(len(sound), rise=rise, fall=fall), start_s=start_s, snr_db=rng.uniform(15, 38))
            start_s, end_s = np.clip(rng.normal([start_s, start_s + duration_s], 0.06), 0, scene.duration_s)
            scene.events.append(Event(start_s, end_s, texture.label))
            return


def _add_voices(rng: Generator, scene: Scene, *, over_share: float) -> None:
    """Runs of speech-like or call-like syllables, which mostly stop for a passage and sometimes go on over it."""
    kinds = ["stack", "stack", "stack", "bark"] if rng.random() < 0.7 else ["whistle", "trill", "phrase"]
    calls = [
        random_call_types(kind, rng, centre_hz=scene.centre_hz * 0.7, duration_s=log_uniform(rng, 0.08, 0.35))[0]
        for kind in rng.choice(kinds, 10)
    ]
    syllables = [sing(call, rng, pitch=1, stretch=1, freedom=1, rate_hz=scene.rate_hz) for call in calls * 4]
    time_s, level_db = rng.uniform(0, 3), rng.uniform(22, 38)
    while time_s < scene.duration_s:
        over = rng.random() < over_share
        for index in rng.integers(len(syllables), size=rng.integers(4, 30)):
            if over or not any(event.start_s < time_s < event.end_s for event in scene.events):
                scene.add(syllables[index], start_s=time_s, snr_db=rng.normal(level_db, 3))
            time_s += len(syllables[index]) / scene.rate_hz + rng.exponential(0.05)
        time_s += log_uniform(rng, 0.3, 10)
