"""What the examples of one label say about the sound, on one grid."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from harken.core.arrays import Doubles, Floats
from harken.search.collage import Collage
from harken.search.descriptors import OUTLINE_PARTS, Descriptors, describe, joined
from harken.search.examples import Example, durations_s, own_spectra, show
from harken.search.focus import Focus, curves, focus_on, prototypes, running_curves, unit
from harken.search.glance import QUIET_LEVEL, THIRDS, Sketches
from harken.search.grid import Grid
from harken.search.proposals import Extents, extents_for
from harken.search.spots import Stencils, column_steps
from harken.search.stretches import SHORTEST_TEXTURE_S, Ground, LevelReader, Stretch

_EXCERPT_SHARE = 0.75
_TEXTURE_STEADINESS = 0.8
_FEWEST_TEXTURE_BANDS = 7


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
    passages: tuple[float, float] | None
    """For a texture: durations outside this range, in frames, count as its ends."""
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

    @property
    def is_texture(self) -> bool:
        return self.passages is not None

    def describe(self, ground: Ground | Collage, running: Doubles, intervals: Doubles) -> Descriptors:
        return describe(ground, running, self.focus, intervals, typical=self.typical, passages=self.passages)


def centred(rows: Floats) -> Floats:
    """Flat rows of mean 0 and length 1, whose products are correlations."""
    flat = rows.reshape(len(rows), math.prod(rows.shape[1:]))
    return unit(flat - flat.mean(axis=1, keepdims=True))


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
        described = describe(one.ground, running, focus, one.interval, typical=typical, passages=None)
        rows[number] = described, one.channel, one.stretch, one.ground.floor_at(one.interval[:, 0])[0]
    parts, channels, stretches, floors = zip(*(rows[number] for number in range(len(examples))), strict=True)
    described, (fit, both) = joined(list(parts)), np.median(levels, axis=0)
    steadiness = _steadiness(described)
    is_texture = steadiness >= _TEXTURE_STEADINESS and typical / grid.clock_hz >= SHORTEST_TEXTURE_S
    is_texture = is_texture and _n_effective_bands(described) >= _FEWEST_TEXTURE_BANDS
    if is_texture:
        described = _as_whole_passages(described, typical)
    return Query(
        grid=grid,
        focus=focus,
        extents=extents_for(durations, shortest_passage=SHORTEST_TEXTURE_S * grid.clock_hz if is_texture else None),
        sketches=_sketches(described, longest=float(durations.max()) if is_texture else math.inf),
        stencils=_stencils(described),
        typical=typical,
        longest_s=longest_s,
        steadiness=steadiness,
        passages=(float(durations.min()) / 1.5, float(durations.max())) if is_texture else None,
        faintest=0.8 * np.array([fit, both - fit], np.float32),
        floor=np.median(floors, axis=0),
        examples=described,
        spectra=spectra,
        channels=list(channels),
        stretches=list(stretches),
        intervals=np.array([(example.start_s, example.end_s) for example in examples]) * grid.clock_hz,
    )


def _as_whole_passages(examples: Descriptors, typical: float) -> Descriptors:
    """Where an example is an excerpt, more of the texture borders it. What is sought is passages that end."""
    picture, outline, pauses = examples.picture.copy(), examples.outline.copy(), examples.pauses.copy()
    level = outline[:, :OUTLINE_PARTS].mean(axis=1)
    for side, column in enumerate((0, -1)):
        goes_on = outline[:, OUTLINE_PARTS + side] > _EXCERPT_SHARE * level
        picture[goes_on, column] = outline[goes_on, OUTLINE_PARTS + side] = outline[
            goes_on, OUTLINE_PARTS + 2 + side
        ] = 0
        pauses[goes_on, 1 + side] = typical
    return examples._replace(picture=picture, outline=outline, pauses=pauses, around=examples.spectrum)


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
