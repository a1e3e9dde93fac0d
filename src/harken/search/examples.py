"""Examples on their sheets."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from harken.core.arrays import Doubles, Floats
from harken.core.errors import InputError, UnreadableAudioError
from harken.core.recordings import Recording
from harken.features.floors import DB
from harken.features.levels import index_bank, index_knee_hz
from harken.features.sheets import mean_spectra
from harken.search.grid import Grid
from harken.search.stretches import SHORTEST_TEXTURE_S, Ground, LevelReader, Stretch, read_ground, stretches_of

_USUAL_SHARE, _USUAL_WEIGHT, _MOST_WINDOWS = 0.7, 2, 512
_CLIP_SHARE = 0.6
_CLIP_RANGE_DB = 25
_STEADY_SALIENCE = 2.0
_TRIM_SHARE_OF_PEAK, _TRIM_CONTRAST, _TRIM_MOST_KEPT = 0.3, 3, 0.7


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
    label: str = ""


@dataclass(frozen=True, slots=True)
class Shown:
    """An example on its sheet. `interval` is in the sheet's frames."""

    stretch: Stretch
    channel: int
    ground: Ground
    interval: Doubles
    spectrum: Floats
    """What the example adds to its surroundings, within its bounds."""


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
        grounds = _read(reader, stretch, grid, examples[numbers[0]])
        for number in numbers:
            example = examples[number]
            channels = range(len(grounds)) if example.channel is None else [example.channel]
            options = [_show(example, grid, stretch, at, grounds[at]) for at in channels]
            yield number, max(options, key=lambda option: float(option.spectrum.sum()))


def _read(reader: LevelReader, stretch: Stretch, grid: Grid, example: Example) -> list[Ground]:
    try:
        return read_ground(reader, stretch, grid)
    except UnreadableAudioError as error:
        raise InputError(f"{example.origin}: {stretch.recording.name} cannot be read. {error}") from error


def _show(example: Example, grid: Grid, stretch: Stretch, channel: int, ground: Ground) -> Shown:
    start, stop = example.start_s * grid.clock_hz - stretch.start, example.end_s * grid.clock_hz - stretch.start
    length, n_bands = stop - start, len(grid.bands)
    may_be_texture = example.end_s - example.start_s >= SHORTEST_TEXTURE_S
    if length > _CLIP_SHARE * ground.sheet.n_frames or (may_be_texture and _is_featureless(ground, length)):
        ground = _under_clip(ground)
    starts, stops = np.array([start, start - 2 * length, stop]), np.array([stop, start, stop + 2 * length])
    inside, before, after = mean_spectra(ground.sheet, starts, stops)[:, :n_bands]
    spectrum = np.maximum(inside - np.minimum(before, after) / 2, 0)
    edges_hz = np.array(grid.bands.edges_hz)
    in_bounds = ~(edges_hz[1:] <= example.low_hz) & ~(edges_hz[:-1] >= example.high_hz)
    spectrum = np.maximum(spectrum - np.median(spectrum) / 2, 0) * in_bounds
    # What is often there anyway is more likely another sound that happens to overlap the example.
    windows = _window_spectra(ground, length)[:, :n_bands]
    usual = np.sort(windows, axis=0)[int(_USUAL_SHARE * (len(windows) - 1))]
    own = spectrum * (inside / (inside + _USUAL_WEIGHT * usual + np.float32(1e-6))) ** 2
    return Shown(
        stretch, channel, ground, np.array([[start, stop]]), own * spectrum.max() / (own.max() + np.float32(1e-9))
    )


def _is_featureless(ground: Ground, length: float) -> bool:
    """Whether nothing of that many frames stands out anywhere: the stretch is one steady sound."""
    return bool(_window_spectra(ground, length).max() <= _STEADY_SALIENCE)


def _window_spectra(ground: Ground, length: float) -> Floats:
    starts = np.arange(0, ground.sheet.n_frames, max(length / 2, ground.sheet.n_frames / _MOST_WINDOWS))
    return mean_spectra(ground.sheet, starts, starts + length)


def _under_clip(ground: Ground) -> Ground:
    """A clip has no quiet moment, so a held note or a steady texture would pass for its own background."""
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(ground.floor.rows[0], 6, mode="edge"), 13)
    smooth = ground.lowered_to(np.median(windows, axis=1))
    if not _is_featureless(smooth, smooth.sheet.n_frames):
        return smooth
    return ground.lowered_to(np.quantile(ground.floor.rows, [0.75]) - _CLIP_RANGE_DB * DB)


def own_spectra(reader: LevelReader, examples: Sequence[Example], grid: Grid) -> Floats:
    own = {number: one.spectrum for number, one in show(reader, examples, grid, float(durations_s(examples).max()))}
    return np.array([own[number] for number in range(len(examples))])


def trimmed(reader: LevelReader, example: Example) -> Example:
    """A clip without the background before and after its sound, if it clearly has any. Other examples stay as drawn."""
    header = example.recording.header
    if example.end_s - example.start_s < header.duration_s * (1 - 1e-9):
        return example
    index = index_bank(header.rate_hz)
    grid = Grid(index_knee_hz(header.rate_hz), index.bands, index.clock_hz, index.clock_hz)
    grounds = _read(reader, stretches_of(example.recording, grid, header.duration_s)[0], grid, example)
    frames = np.arange(float(grounds[0].sheet.n_frames))
    levels = 1 + np.max(
        [np.linalg.norm(mean_spectra(one.sheet, frames - 0.5, frames + 1.5), axis=1) for one in grounds], axis=0
    )
    rises = levels / np.quantile(levels, 0.25) - 1
    first, last = np.flatnonzero(rises >= _TRIM_SHARE_OF_PEAK * rises.max())[[0, -1]]
    if rises.max() < _TRIM_CONTRAST or last + 1 - first > _TRIM_MOST_KEPT * len(frames):
        return example
    return replace(example, start_s=first / grid.clock_hz, end_s=min((last + 1) / grid.clock_hz, header.duration_s))
