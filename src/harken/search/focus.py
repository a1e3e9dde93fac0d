"""Which bands the examples are in, and the curves that follow the sound in those bands through time."""

from typing import NamedTuple

import numpy as np

from harken.bands.lanes import LANES, inner, kernel, load, splat, total, whole_lanes
from harken.core.arrays import Doubles, Floats, Ints
from harken.features.sheets import BORDER, Sheet, sheet_stride

MOST_PROTOTYPES = 8
_LEAST_SHARE_OF_PEAK = 0.15
_SPARE_BANDS = 2
_MOST_KINDS, _SAME_KIND_COSINE = 3, 0.5
_OUTSIDE_PENALTY = 0.3


class Focus(NamedTuple):
    first_band: int
    stop_band: int
    weights: Floats
    """From `first_band` on, padded with zeros to whole vectors."""
    shapes: Floats
    """The spectra of a few unlike examples over the same bands, each adding up to 1."""
    kinds: Ints
    """Shapes in much the same bands are of one kind, and kinds count from 0."""
    outside: Floats
    """Weights of the other bands, from band 0."""


def unit(rows: Floats) -> Floats:
    return np.asarray(rows * (1 / (np.sqrt(np.vecdot(rows, rows)) + np.float32(1e-6)))[..., None])


def prototypes(rows: Floats) -> Ints:
    """A few rows that cover the rest: the most typical, then each time the one least like those chosen."""
    directions = unit(rows)
    chosen = [int(np.argmax(directions @ directions.mean(axis=0)))]
    while len(chosen) < min(len(rows), MOST_PROTOTYPES):
        chosen.append(int(np.argmin((directions @ directions[chosen].T).max(axis=1))))
    return np.array(chosen)


def blurred(spectra: Floats, sd_bands: float) -> Floats:
    bands = np.arange(spectra.shape[-1])
    spread = np.exp(-0.5 * ((bands[:, None] - bands) / sd_bands) ** 2)
    return np.asarray(spectra @ (spread / spread.sum(axis=0)), np.float32)


def focus_on(spectra: Floats) -> Focus:
    """From each example's own spectrum: what it adds to its surroundings, in each band."""
    n_bands, directions = spectra.shape[1], unit(spectra + np.float32(1e-6))
    shared = blurred(directions.mean(axis=0), 1.5)
    shared /= shared.max()
    inside = np.flatnonzero(shared > _LEAST_SHARE_OF_PEAK)
    first, stop = max(int(inside[0]) - _SPARE_BANDS, 0), min(int(inside[-1]) + 1 + _SPARE_BANDS, n_bands)
    weights = np.zeros(whole_lanes(stop - first), np.float32)
    weights[: stop - first] = np.sqrt(np.minimum(2 * shared[first:stop], 1))
    chosen = blurred(directions[prototypes(directions)], 1)[:, first:stop] + 1e-6
    shapes = np.zeros((len(chosen), len(weights)), np.float32)
    shapes[:, : stop - first] = chosen / chosen.sum(axis=1, keepdims=True)
    outside = np.zeros(sheet_stride(n_bands), np.float32)
    outside[:n_bands] = 1
    outside[first:stop] -= weights[: stop - first]
    return Focus(
        first,
        stop,
        weights,
        shapes,
        kinds_of(shapes, least_cosine=_SAME_KIND_COSINE),
        outside / max(outside.sum(), np.float32(4)),
    )


def kinds_of(spectra: Floats, *, least_cosine: float) -> Ints:
    """A number from 0 for each spectrum, the same for those in much the same bands."""
    cosines = unit(spectra) @ unit(spectra).T
    founders = [int(cosines.sum(axis=0).argmax())]
    while len(founders) < _MOST_KINDS and (nearest := cosines[founders].max(axis=0)).min() < least_cosine:
        founders.append(int(nearest.argmin()))
    return np.asarray(cosines[founders].argmax(axis=0))


def curves(sheet: Sheet, focus: Focus) -> Floats:
    """Log salience by frame: in the best-fitting example's bands, anywhere in the focus, then in each kind's bands."""
    rows = _weighted_sums(sheet, focus)
    np.log(rows, out=rows)
    rows[1] = np.maximum(rows[1] - np.float32(_OUTSIDE_PENALTY) * rows[-1], 0)
    return rows[:-1]


@kernel
def _weighted_sums(sheet: Sheet, focus: Focus) -> Floats:
    salience, stride, weights, shapes, outside = (
        sheet.salience,
        sheet.stride,
        focus.weights,
        focus.shapes,
        focus.outside,
    )
    kinds = focus.kinds
    out = np.ones((4 + kinds.max(), sheet.n_frames), np.float32)
    width, scale = len(weights), np.float32(1) / (weights * weights).sum()
    for frame in range(sheet.n_frames):
        row = (BORDER + frame) * stride
        best, squares, elsewhere = np.float32(0), splat(0), splat(0)
        for shape in range(len(shapes)):
            fit = splat(0)
            for band in range(0, width, LANES):
                fit = fit + load(salience, row + focus.first_band + band) * load(shapes, shape * width + band)
            mean = total(fit)
            best, out[2 + kinds[shape], frame] = max(best, mean), max(out[2 + kinds[shape], frame], 1 + mean)
        for band in range(0, width, LANES):
            value = load(salience, row + focus.first_band + band) * load(weights, band)
            squares = squares + value * value
        for band in range(0, stride, LANES):
            elsewhere = elsewhere + load(salience, row + band) * load(outside, band)
        out[0, frame], out[1, frame], out[-1, frame] = (
            1 + best,
            1 + np.sqrt(total(squares) * scale),
            1 + total(elsewhere),
        )
    return out


@kernel
def running_curves(rows: Floats) -> Doubles:
    """Sums before each frame: of the first curve, of both, and of the square of both."""
    out = np.empty((3, rows.shape[1] + 2))
    out[:, 0] = 0
    first = both = squares = 0.0
    for frame in range(rows.shape[1] + 1):
        if frame < rows.shape[1]:
            level = rows[0, frame] + rows[1, frame]
            first, both, squares = first + rows[0, frame], both + level, squares + level * level
        out[0, frame + 1], out[1, frame + 1], out[2, frame + 1] = first, both, squares
    return out


@inner
def running_at(running: Doubles, row: int, time: float) -> float:
    inside = min(max(time, 0.0), running.shape[1] - 2.0)
    frame = np.uint64(inside)
    before = running[row, frame]
    return float(before + (running[row, frame + np.uint64(1)] - before) * (inside - frame))


@inner
def mean_level(running: Doubles, row: int, start: float, stop: float) -> float:
    return (running_at(running, row, stop) - running_at(running, row, start)) / (stop - start)
