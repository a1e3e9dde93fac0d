"""The full description of an interval: its picture, spectrum, grain, outline and flutter."""

import math
from typing import NamedTuple

import numpy as np

from harken.bands.lanes import LANES, inner, kernel, load, root, splat, store, total
from harken.core.arrays import Doubles, Floats, Ints
from harken.features.sheets import BORDER, Sheet, mean_spectra, running_row
from harken.search.collage import Collage
from harken.search.focus import Focus, mean_level
from harken.search.stretches import SHORTEST_TEXTURE_S, Ground

COLUMNS = 6
"""Of the picture inside the interval. One more on either side shows what borders it."""
OUTLINE_PARTS = 8
_SIDE_SHARE = 0.4
_LAGS = np.array([
    (0, 0), (0, 1), (0, 2), (0, 4), (0, 7), (1, 0), (1, 1), (1, -1), (1, 2), (1, -2),
    (2, 0), (2, 1), (2, -1), (2, 3), (2, -3), (4, 0), (4, 1), (4, -1), (8, 0),
])  # fmt: skip
"""Frames and bands; the first stands for the mean square itself.

 The mean square change over these lags tells tones, sweeps, pulses and noise apart at any pitch.
"""
_FLUTTER_LAGS = (1, 2, 4, 8, 16)
_AROUND_DURATIONS = 6
_PAUSE_DURATIONS = 2
_INSET_SHARE = 0.15
_SPILL_FRAMES = 2
_LOUD_SHARE = 0.55
_MOST_GRAIN_FRAMES = 96


class Descriptors(NamedTuple):
    """A row for each interval."""

    picture: Floats
    """Columns x the focus's bands, weighted."""
    strong: Floats
    """The spectrum in the focus, stressing its loudest frames."""
    spectrum: Floats
    around: Floats
    """The spectrum of the wider surroundings."""
    absolute: Floats
    """The log spectrum with the background left in."""
    grain: Floats
    fast_grain: Floats
    outline: Floats
    """Mean levels: of OUTLINE_PARTS parts; just before and after; further before and after; then the mean square."""
    pauses: Floats
    """In frames: the longest within the interval, and those that part it from the sounds before and after."""
    flutter: Floats
    """The mean change of log power at each of several lags, then how even the changes are, and their skew."""
    duration: Floats

    def take(self, rows: Ints | slice) -> "Descriptors":
        return Descriptors(*(field[rows] for field in self))


def joined(parts: list[Descriptors]) -> Descriptors:
    return parts[0] if len(parts) == 1 else Descriptors(*map(np.concatenate, zip(*parts, strict=True)))


def describe(
    ground: Ground | Collage,
    running: Doubles,
    focus: Focus,
    intervals: Doubles,
    *,
    typical: float,
    passages: tuple[float, float] | None,
) -> Descriptors:
    """`typical` is the examples' duration in frames. `passages` is given for a texture.

    A passage's length says little, so one outside that range counts as its nearer end, and its surroundings not at all.
    """
    sheet, ticks = ground.sheet, ground.grid.ticks
    starts, stops, n_bands = intervals[:, 0].copy(), intervals[:, 1].copy(), sheet.n_bands
    lengths, reach = np.clip(stops - starts, *passages or (0, math.inf)), _AROUND_DURATIONS * typical
    spectrum, grain = mean_spectra(sheet, starts, stops)[:, :n_bands], _grains(sheet, focus, starts, stops)
    # A long sound's onset and end would swamp its flutter, and more so the shorter it is.
    insets = np.minimum(lengths, stops - starts) * (
        _INSET_SHARE if typical >= SHORTEST_TEXTURE_S * ground.grid.clock_hz else 0
    )
    fast = ground.fast_sheet, focus, (starts + insets) * ticks, (stops - insets) * ticks
    return Descriptors(
        picture=_pictures(sheet, focus, starts, stops, lengths),
        strong=_strong_spectra(sheet, focus, starts, stops),
        spectrum=spectrum,
        around=spectrum if passages else mean_spectra(sheet, starts - reach, stops + reach)[:, :n_bands],
        absolute=4 * np.log(1 + spectrum / 4) + ground.floor_at((starts + stops) / 2),
        grain=grain,
        fast_grain=_grains(*fast) if ticks > 1 else grain,
        outline=_outlines(running, starts, stops, lengths),
        pauses=_pauses(running, starts, stops, int(_PAUSE_DURATIONS * typical) + 2),
        flutter=_flutters(*fast),
        duration=lengths.astype(np.float32),
    )


@inner
def _frames(sheet: Sheet, start: float, stop: float) -> tuple[int, int]:
    """The frames that an interval mostly covers: at least one."""
    first = min(max(int(start + 0.3), 0), sheet.n_frames - 1)
    return first, min(max(int(stop + 0.7), first + 1), sheet.n_frames)


@kernel
def _pictures(sheet: Sheet, focus: Focus, starts: Doubles, stops: Doubles, lengths: Doubles) -> Floats:
    weights, running, width = focus.weights, sheet.running, len(focus.weights)
    out = np.empty((len(starts), COLUMNS + 2, width), np.float32)
    for row in range(len(starts)):
        step, side = (stops[row] - starts[row]) / COLUMNS, _SIDE_SHARE * lengths[row]
        # Columns of a long passage are samples of it, so that they are as noisy as the examples' are.
        span = min(step, lengths[row] / COLUMNS)
        for column in range(COLUMNS + 2):
            start, length = starts[row] + (column - 0.5) * step - span / 2, span
            if column in (0, COLUMNS + 1):
                start, length = stops[row] if column else starts[row] - side, side
            for band in range(0, width, LANES):
                before = running_row(running, sheet.stride, sheet.n_frames, start, focus.first_band + band)
                after = running_row(running, sheet.stride, sheet.n_frames, start + length, focus.first_band + band)
                mean = (after - before) * splat(1 / length)
                store(out, (row * (COLUMNS + 2) + column) * width + band, mean * load(weights, band))
    return out


@kernel
def _strong_spectra(sheet: Sheet, focus: Focus, starts: Doubles, stops: Doubles) -> Floats:
    weights, salience, width = focus.weights, sheet.salience, len(focus.weights)
    out = np.empty((len(starts), width), np.float32)
    for row in range(len(starts)):
        first, last = _frames(sheet, starts[row], stops[row])
        for band in range(0, width, LANES):
            fourths = splat(0)
            for frame in range(first, last):
                value = load(salience, (BORDER + frame) * sheet.stride + focus.first_band + band)
                fourths = fourths + (value * value) * (value * value)
            store(out, row * width + band, root(root(fourths * splat(1 / (last - first)))) * load(weights, band))
    return out


@kernel
def _grains(sheet: Sheet, focus: Focus, starts: Doubles, stops: Doubles) -> Floats:
    weights, salience, stride = focus.weights, sheet.salience, sheet.stride
    out = np.empty((len(starts), len(_LAGS)), np.float32)
    for row in range(len(starts)):
        first, last = _frames(sheet, starts[row], stops[row])
        step = (last - first - 1) // _MOST_GRAIN_FRAMES + 1
        count = (last - first) // step
        for lag in range(len(_LAGS)):
            offset, sums = _LAGS[lag, 0] * stride + _LAGS[lag, 1], splat(0)
            for band in range(0, len(weights), LANES):
                products = splat(0)
                at = (BORDER + first - _LAGS[lag, 0] // 2) * stride + focus.first_band + band
                for _ in range(count):
                    change = load(salience, at) - load(salience, at + offset) if lag else load(salience, at)
                    products = products + change * change
                    at += step * stride
                sums = sums + products * load(weights, band) * load(weights, band)
            out[row, lag] = total(sums) / count
    return out


@kernel
def _outlines(running: Doubles, starts: Doubles, stops: Doubles, lengths: Doubles) -> Floats:
    out = np.empty((len(starts), OUTLINE_PARTS + 5), np.float32)
    for row in range(len(starts)):
        start, stop, step = starts[row], stops[row], (stops[row] - starts[row]) / OUTLINE_PARTS
        for part in range(OUTLINE_PARTS):
            out[row, part] = mean_level(running, 1, start + part * step, start + (part + 1) * step)
        for at, side in enumerate((max(lengths[row] / 4, 1.0), lengths[row])):
            out[row, OUTLINE_PARTS + 2 * at] = mean_level(running, 1, start - side, start)
            out[row, OUTLINE_PARTS + 2 * at + 1] = mean_level(running, 1, stop, stop + side)
        out[row, -1] = mean_level(running, 2, start, stop)
    return out


@kernel
def _pauses(running: Doubles, starts: Doubles, stops: Doubles, most: int) -> Floats:
    out, levels = np.empty((len(starts), 3), np.float32), running[1, 1:-1] - running[1, :-2]
    for row in range(len(starts)):
        first = min(max(int(starts[row] + 0.5), 0), len(levels) - 1)
        last = min(max(int(stops[row] + 0.5), first + 1), len(levels))
        peak = longest = run = 0.0
        for frame in range(first, last):
            peak = max(peak, levels[frame])
        loud, first_loud, last_loud = _LOUD_SHARE * peak, -1, first
        for frame in range(first, last):
            if levels[frame] >= loud:
                longest, run, last_loud = (max(longest, run) if first_loud >= 0 else 0.0), 0.0, frame
                first_loud = frame if first_loud < 0 else first_loud
            else:
                run += 1
        # A sound spills a frame or two past its edges, which is not yet the next sound.
        before, after = first - 1 - _SPILL_FRAMES, last + _SPILL_FRAMES
        while before >= 0 and first_loud - before <= most and levels[before] < loud:
            before -= 1
        while after < len(levels) and after - last_loud <= most and levels[after] < loud:
            after += 1
        out[row, 0] = longest
        out[row, 1] = min(first_loud - before - 1, most) if before >= 0 else most
        out[row, 2] = min(after - last_loud - 1, most) if after < len(levels) else most
    return out


@kernel
def _flutters(sheet: Sheet, focus: Focus, starts: Doubles, stops: Doubles) -> Floats:
    out = np.zeros((len(starts), len(_FLUTTER_LAGS) + 2), np.float32)
    weights, salience, reach, end = focus.weights, sheet.salience, _FLUTTER_LAGS[-1] // 2, sheet.n_frames - 1
    levels, scale = np.full(sheet.n_frames, -1, np.float32), 1 / (4 * weights.sum())
    for row in range(len(starts)):
        first, last = _frames(sheet, starts[row], stops[row])
        for frame in range(max(first - reach, 0), min(last + reach, end + 1)):
            if levels[frame] < 0:
                sums = splat(0)
                for band in range(0, len(weights), LANES):
                    sums = sums + load(salience, (BORDER + frame) * sheet.stride + focus.first_band + band) * load(
                        weights, band
                    )
                levels[frame] = 4 * math.log(np.float32(1 + total(sums) * scale))
        for at, lag in enumerate(_FLUTTER_LAGS):
            changes = cubes = squares = 0.0
            for frame in range(first, last):
                change = (
                    levels[np.uint64(min(frame + lag - lag // 2, end))] - levels[np.uint64(max(frame - lag // 2, 0))]
                )
                changes, squares, cubes = changes + abs(change), squares + change**2, cubes + change**3
            out[row, at] = changes / (last - first)
            if lag == 2:
                spread = math.sqrt(squares / (last - first)) + 0.02
                out[row, -2], out[row, -1] = out[row, at] / spread, cubes / (last - first) / spread**3
    return out
