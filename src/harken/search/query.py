"""What the examples of one label say about the sound, on one grid."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from harken.core.arrays import Doubles, Floats
from harken.core.errors import InputError, UnreadableAudioError
from harken.core.recordings import Recording
from harken.features.floors import DB
from harken.features.sheets import mean_spectra
from harken.search.descriptors import OUTLINE_PARTS, Descriptors, describe, joined
from harken.search.focus import Focus, curves, focus_on, prototypes, running_curves, unit
from harken.search.glance import QUIET_LEVEL, THIRDS, Sketches
from harken.search.grid import Grid
from harken.search.proposals import Extents, extents_for
from harken.search.spots import Stencils, column_steps
from harken.search.stretches import SHORTEST_TEXTURE_S, Ground, LevelReader, Stretch, read_ground, stretches_of

_CLIP_SHARE = 0.6
_CLIP_RANGE_DB = 25
_STEADY_SALIENCE = 2.0
_TEXTURE_STEADINESS = 0.8
_FEWEST_TEXTURE_BANDS = 7


@dataclass(frozen=True, slots=True)
class Example:
    """`origin` names it in messages. With no channel, the one where it stands out most is used."""

    recording: Recording
    start_s: float
    end_s: float
    origin: str
    channel: int | None = None
    low_hz: float = math.nan
    high_hz: float = math.nan


@dataclass(frozen=True, slots=True)
class Shown:
    """An example on its sheet. `interval` is in the sheet's frames."""

    stretch: Stretch
    channel: int
    ground: Ground
    interval: Doubles
    spectrum: Floats
    """What the example adds to its surroundings, within its bounds."""


@dataclass(frozen=True, slots=True)
class Query:
    grid: Grid
    focus: Focus
    extents: Extents
    sketches: Sketches
    stencils: Stencils
    typical: float
    """The examples' geometric mean duration, in frames."""
    longest_s: float
    steadiness: float
    is_texture: bool
    faintest: Floats
    floor: Floats
    """The examples' usual background."""
    examples: Descriptors
    spectra: Floats
    """What each example adds to its surroundings, by band."""
    channels: list[int]
    stretches: list[Stretch]
    intervals: Doubles
    """Like `channels` and `stretches`, per example: its start and stop in frames."""

    def describe(self, ground: Ground, running: Doubles, intervals: Doubles) -> Descriptors:
        return describe(ground, running, self.focus, intervals, typical=self.typical, longest=self.sketches.longest)


def centred(rows: Floats) -> Floats:
    """Flat rows of mean 0 and length 1, whose products are correlations."""
    flat = rows.reshape(len(rows), math.prod(rows.shape[1:]))
    return unit(flat - flat.mean(axis=1, keepdims=True))


def durations_s(examples: Sequence[Example]) -> Doubles:
    return np.array([example.end_s - example.start_s for example in examples])


def show(reader: LevelReader, examples: Sequence[Example], grid: Grid, longest_s: float) -> Iterator[tuple[int, Shown]]:
    """Each example with its number, stretch by stretch, so that only one stretch's sheets are held at a time."""
    by_stretch = defaultdict(list)
    for number, example in enumerate(examples):
        middle = (example.start_s + example.end_s) / 2 * grid.clock_hz
        stretches = stretches_of(example.recording, grid, longest_s)
        by_stretch[next((one for one in stretches if middle < one.own_stop), stretches[-1])].append(number)
    for stretch, numbers in by_stretch.items():
        try:
            grounds = read_ground(reader, stretch, grid)
        except UnreadableAudioError as error:
            raise InputError(
                f"{examples[numbers[0]].origin}: {stretch.recording.name} cannot be read. {error}"
            ) from error
        for number in numbers:
            example = examples[number]
            channels = range(len(grounds)) if example.channel is None else [example.channel]
            options = [_show(example, grid, stretch, at, grounds[at]) for at in channels]
            yield number, max(options, key=lambda option: float(option.spectrum.sum()))


def _show(example: Example, grid: Grid, stretch: Stretch, channel: int, ground: Ground) -> Shown:
    start, stop = example.start_s * grid.clock_hz - stretch.start, example.end_s * grid.clock_hz - stretch.start
    length, n_bands = stop - start, len(grid.bands)
    if length > _CLIP_SHARE * ground.sheet.n_frames:
        ground = _under_clip(ground)
    starts, stops = np.array([start, start - 2 * length, stop]), np.array([stop, start, stop + 2 * length])
    inside, before, after = mean_spectra(ground.sheet, starts, stops)[:, :n_bands]
    spectrum = np.maximum(inside - np.minimum(before, after) / 2, 0)
    edges_hz = np.array(grid.bands.edges_hz)
    in_bounds = ~(edges_hz[1:] <= example.low_hz) & ~(edges_hz[:-1] >= example.high_hz)
    spectrum = np.maximum(spectrum - np.median(spectrum) / 2, 0) * in_bounds
    return Shown(stretch, channel, ground, np.array([[start, stop]]), spectrum)


def _under_clip(ground: Ground) -> Ground:
    """A clip has no quiet moment, so a held note or a steady texture would pass for its own background."""
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(ground.floor.rows[0], 6, mode="edge"), 13)
    smooth = ground.lowered_to(np.median(windows, axis=1))
    if mean_spectra(smooth.sheet, np.zeros(1), np.full(1, float(smooth.sheet.n_frames))).max() > _STEADY_SALIENCE:
        return smooth
    return ground.lowered_to(np.quantile(ground.floor.rows, [0.75]) - _CLIP_RANGE_DB * DB)


def own_spectra(reader: LevelReader, examples: Sequence[Example], grid: Grid) -> Floats:
    own = {number: one.spectrum for number, one in show(reader, examples, grid, float(durations_s(examples).max()))}
    return np.array([own[number] for number in range(len(examples))])


def describe_examples(reader: LevelReader, examples: Sequence[Example], query: Query) -> Descriptors:
    """Further examples, such as negatives, in the query's terms."""
    parts = [query.examples.take(np.empty(0, np.int64))]
    for _, one in show(reader, examples, query.grid, query.longest_s):
        parts.append(query.describe(one.ground, running_curves(curves(one.ground.sheet, query.focus)), one.interval))
    return joined(parts)


def make_query(reader: LevelReader, examples: Sequence[Example], grid: Grid) -> Query:
    durations = durations_s(examples) * grid.clock_hz
    typical, longest_s = math.exp(np.log(durations).mean()), float(durations_s(examples).max())
    # The examples are read twice, since hundreds of their sheets would not fit in memory together.
    spectra = own_spectra(reader, examples, grid)
    focus = focus_on(spectra)
    rows, levels = {}, []
    for number, one in show(reader, examples, grid, longest_s):
        running = running_curves(curves(one.ground.sheet, focus))
        first, last = np.clip([one.interval[0, 0], one.interval[0, 1] + 1], 0, one.ground.sheet.n_frames).astype(int)
        levels.append((running[:2, last] - running[:2, first]) / max(last - first, 1))
        described = describe(one.ground, running, focus, one.interval, typical=typical, longest=math.inf)
        rows[number] = described, one.channel, one.stretch, one.ground.floor_at(one.interval[:, 0])[0]
    parts, channels, stretches, floors = zip(*(rows[number] for number in range(len(examples))), strict=True)
    described, (fit, both) = joined(list(parts)), np.median(levels, axis=0)
    steadiness = _steadiness(described)
    is_texture = steadiness >= _TEXTURE_STEADINESS and typical / grid.clock_hz >= SHORTEST_TEXTURE_S
    is_texture = is_texture and _n_effective_bands(described) >= _FEWEST_TEXTURE_BANDS
    return Query(
        grid=grid,
        focus=focus,
        extents=extents_for(durations, is_texture=is_texture),
        sketches=_sketches(described, longest=float(durations.max()) if is_texture else math.inf),
        stencils=_stencils(described),
        typical=typical,
        longest_s=longest_s,
        steadiness=steadiness,
        is_texture=is_texture,
        faintest=0.8 * np.array([fit, both - fit], np.float32),
        floor=np.median(floors, axis=0),
        examples=described,
        spectra=spectra,
        channels=list(channels),
        stretches=list(stretches),
        intervals=np.array([(example.start_s, example.end_s) for example in examples]) * grid.clock_hz,
    )


def _steadiness(examples: Descriptors) -> float:
    """Near 1 if every part of a typical example has the same spectrum and level, and lower the more they differ."""
    columns = examples.picture[:, 1:-1]
    mean = columns.mean(axis=1, keepdims=True)
    deviations = np.sqrt(((columns - mean) ** 2).mean(axis=(1, 2)) / ((mean**2).mean(axis=(1, 2)) + 1e-6))
    return float(1 - np.median(deviations) / 2)


def _n_effective_bands(examples: Descriptors) -> float:
    shares = unit(examples.strong) ** 2
    return float(np.median(1 / ((shares**2).sum(axis=1) + 1e-6)))


def _thirds(examples: Descriptors) -> Floats:
    count, _, width = examples.picture.shape
    return np.asarray(examples.picture[:, 1:-1].reshape(count, THIRDS, -1, width).mean(axis=2))


def _stencils(examples: Descriptors) -> Stencils:
    patterns = centred(np.concatenate([examples.picture[:, :1], _thirds(examples), examples.picture[:, -1:]], axis=1))
    return Stencils(patterns[prototypes(patterns)], column_steps(examples.duration.astype(float)))


def _sketches(examples: Descriptors, *, longest: float) -> Sketches:
    thirds = _thirds(examples)
    chosen = prototypes(centred(thirds))
    log_durations = np.log(examples.duration, dtype=float)
    return Sketches(
        spectra=centred(thirds[chosen].sum(axis=1)),
        sketches=centred(thirds[chosen]),
        log_durations=np.quantile(log_durations, np.linspace(0, 1, len(chosen))),
        longest=longest,
        log_level=float(np.log(examples.outline[:, :OUTLINE_PARTS].mean(axis=1) + QUIET_LEVEL).mean()),
    )
