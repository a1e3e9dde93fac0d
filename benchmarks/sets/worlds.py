"""Random worlds of calls: classes that share a band, and differ in form, variation and habit."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from benchmarks.sets.calls import KINDS, CallType, look_alike, random_call_types, sing
from benchmarks.sets.scene import CLUTTER, Event, Recording, Scene
from benchmarks.sets.signals import Colour, log_uniform, random_colour
from harken.workflows.soundscape import Samples, _reverberate

MAX_SECONDS = 900
MAX_SAMPLES = 25_000_000
MIN_EVENTS = 15


class Scale(NamedTuple):
    """Ranges from which a world draws its band and its typical duration, and the rates of its recorders."""

    centre_hz: tuple[float, float]
    typical_s: tuple[float, float]
    rates_hz: tuple[int, ...]


SCALES = {
    "moans": Scale((35, 55), (2, 4), (1_000, 2_000)),
    "mammals": Scale((500, 1_300), (0.2, 0.8), (8_000, 11_025, 16_000)),
    "frogs": Scale((1_200, 2_800), (0.08, 0.4), (16_000, 22_050, 24_000)),
    "birds": Scale((3_000, 5_000), (0.04, 0.35), (32_000, 44_100, 48_000)),
    "bats": Scale((25_000, 42_000), (0.003, 0.008), (256_000, 300_000, 384_000)),
    "rodents": Scale((32_000, 42_000), (0.012, 0.022), (192_000, 250_000)),
}
# The share of recordings that a class lives in, its count of events, and the events in one bout.
_HABITS = {
    "bouts": (0.45, (25, 80), (4, 14)),
    "scattered": (1, (20, 70), (1, 1)),
    "sequence": (0.7, (20, 60), (1, 4)),
    "rare": (0.25, (15, 20), (1, 5)),
    "filling": (0.25, (60, 80), (80, 80)),
}


class World(NamedTuple):
    typical_s: float
    snr_db: tuple[float, float]
    looseness: float
    """How far the annotator's edges stray, as a share of the event's duration."""
    overlap_share: float
    echoes: bool
    distance: bool
    bounds: bool


class Caller(NamedTuple):
    label: str
    calls: list[CallType]
    freedom: float
    """From 0 (stereotyped) to 1 (pitch within 15 % and tempo within 25 %)."""


def make_scenes(rng: Generator, durations_s: Samples, rates_hz: list[int], *, centre_hz: float) -> list[Scene]:
    """Recordings share two or three sites, drawn apart from the classes, so a background gives no class away."""
    sites = [random_colour(rng, centre_hz=centre_hz, bumps_db=(-5, 7)) for _ in range(rng.integers(2, 4))]
    colours = [sites[index % len(sites)].scaled(rng.lognormal(0, 0.1)) for index in range(len(durations_s))]
    return [
        Scene(rng, colour, duration_s=duration_s, rate_hz=int(rng.choice(rates_hz)), centre_hz=centre_hz)
        for colour, duration_s in zip(colours, durations_s, strict=True)
    ]


def call_world(rng: Generator, scale: Scale, *, bounds: bool) -> list[Recording]:
    centre_hz, typical_s = log_uniform(rng, *scale.centre_hz), log_uniform(rng, *scale.typical_s)
    rates_hz = list(scale.rates_hz) if rng.random() < 0.3 else [int(rng.choice(scale.rates_hz))]
    total_s = min(typical_s * rng.uniform(1_500, 3_000), MAX_SECONDS, MAX_SAMPLES / max(rates_hz))
    scenes = make_scenes(rng, total_s * rng.dirichlet(np.full(rng.integers(4, 11), 12)), rates_hz, centre_hz=centre_hz)
    snr_db = (rng.uniform(10, 18), rng.uniform(26, 40))
    echoes, distance = rng.random(2) < 0.55
    world = World(typical_s, snr_db, log_uniform(rng, 0.015, 0.15), rng.uniform(0, 0.6), echoes, distance, bounds)
    for scene in scenes:
        for kind in rng.choice(CLUTTER, rng.integers(1, 4), replace=False):
            scene.add_clutter(kind, typical_s=typical_s)
    callers = _callers(rng, centre_hz=centre_hz, typical_s=typical_s)
    most = max(MIN_EVENTS, int(0.25 * total_s / typical_s / len(callers)))  # Long calls must leave some quiet.
    while callers:
        habit = str(rng.choice(list(_HABITS), p=[0.3, 0.3, 0.15, 0.13, 0.12]))
        size = int(rng.integers(2, 4)) if habit == "sequence" else 1
        _populate(rng, world, scenes, callers[:size], habit=habit, most=most)
        callers = callers[size:]
    return [scene.record() for scene in scenes]


def _callers(rng: Generator, *, centre_hz: float, typical_s: float) -> list[Caller]:
    callers: list[Caller] = []
    for kind in rng.choice(KINDS, rng.integers(3, 6), replace=False):
        # A trill's notes can be too short to show a contour, so it gets no look-alike.
        if callers and callers[-1].label in ("whistle", "stack", "phrase") and rng.random() < 0.4:
            model = callers[-1]
            callers.append(Caller(f"{model.label}-alike", [look_alike(model.calls[0], rng)], model.freedom))
            continue
        pitch, stretch = log_uniform(rng, 0.8, 1.25), log_uniform(rng, 0.6, 1.6)
        calls = random_call_types(kind, rng, centre_hz=centre_hz * pitch, duration_s=typical_s * stretch)
        callers.append(Caller(str(kind), calls, rng.uniform(0.05, 1)))
    return callers


def _populate(rng: Generator, world: World, scenes: list[Scene], group: list[Caller], *, habit: str, most: int) -> None:
    """Give each caller of a group the same count of events; a group of several always calls in the same order."""
    share, counts, bout_sizes = _HABITS[habit]
    homes = rng.permutation(len(scenes))[: max(1, round(share * len(scenes)))]
    count = left = min(most, int(rng.integers(*counts)))
    voices = rng.uniform(-1, 1, (len(scenes), 2))  # Each recording has its own individual.
    own_share, pause_s = rng.uniform(0.2, 0.8), world.typical_s * log_uniform(rng, 0.4, 4)
    for bout in range(1_000):
        # Homes that are full send the caller elsewhere.
        home = homes[bout % len(homes)] if bout < 100 else rng.integers(len(scenes))
        scene, bout_db = scenes[home], rng.uniform(*world.snr_db)
        size = min(left, int(rng.integers(bout_sizes[0], bout_sizes[1] + 1)))
        time_s = rng.uniform(0, scene.duration_s)
        if habit == "filling":
            size, time_s = min(left, -(-count // len(homes))), world.typical_s * rng.uniform(0.2, 1)
            pause_s = max(0.3 * world.typical_s, scene.duration_s / size - 1.3 * world.typical_s)
        for _ in range(size):
            snr_db = float(np.clip(rng.normal(bout_db, 2.5), *world.snr_db))
            for caller in group:
                voice = own_share * voices[home] + (1 - own_share) * rng.uniform(-1, 1, 2)
                time_s = _call(rng, world, scene, caller, voice=voice, wish_s=time_s, snr_db=snr_db)
                time_s += world.typical_s * rng.uniform(0.2, 0.4) * (len(group) > 1)
            time_s += pause_s * rng.lognormal(0, 0.25)
        labels = [event.label for scene in scenes for event in scene.events]
        left = count - min(labels.count(caller.label) for caller in group)
        if not left:
            return


def _call(
    rng: Generator, world: World, scene: Scene, caller: Caller, *, voice: Samples, wish_s: float, snr_db: float
) -> float:
    """Add one call, if there is room, and return the time at which it ends."""
    pitch, stretch = 1 + caller.freedom * voice * (0.15, 0.25)
    call, rate_hz = caller.calls[rng.integers(len(caller.calls))], scene.rate_hz
    sound = sing(call, rng, pitch=pitch, stretch=stretch, freedom=caller.freedom, rate_hz=rate_hz)
    duration_s, overlap = len(sound) / rate_hz, rng.random() < world.overlap_share
    start_s = scene.find_room(duration_s, caller.label, wish_s=wish_s, margin_s=0.15 * world.typical_s, overlap=overlap)
    if start_s is None:
        return wish_s
    if world.distance:
        sound = Colour(scene.centre_hz, 0.5 * (snr_db - world.snr_db[1])).filter(sound, rate_hz=rate_hz)
    band_hz = _drawn_band(sound, rng, world.looseness, rate_hz=rate_hz) if world.bounds else ()
    if world.echoes:
        # The demo's room suits calls of half a second; a false rate scales it to this world's.
        sound = _reverberate(sound, rng, rate_hz=round(rate_hz * world.typical_s * rng.uniform(2, 8)))
    scene.add(sound, start_s=start_s, snr_db=snr_db)
    early_s, late_s = duration_s * np.clip(world.looseness * rng.normal(0.6, 0.8, 2), -0.15, 0.4)
    end_s = min(start_s + duration_s + late_s, scene.duration_s)
    scene.events.append(Event(max(0, start_s - early_s), end_s, caller.label, *band_hz))
    return end_s


def _drawn_band(sound: Samples, rng: Generator, looseness: float, *, rate_hz: int) -> tuple[float, float]:
    """A box around 96 % of the energy, with a person's margins."""
    energy = np.cumsum(np.abs(np.fft.rfft(sound)) ** 2)
    low, high = np.searchsorted(energy, energy[-1] * np.array([0.02, 0.98])) * rate_hz / len(sound)
    below, above = 1.04 + 2 * looseness * rng.random(2)
    return low / below, min(high * above, rate_hz / 2)
