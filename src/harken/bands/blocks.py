"""The filter bank's compiled core: sixteen overlapping blocks of one signal at a time, one in each vector lane."""

import math
import threading
from typing import cast

import numpy as np

from harken.bands.fourier import POINT, Point, eight, get, put_three, times, transform, transform_to_eights, untangle
from harken.bands.lanes import LANES, aligned_floats, inner, kernel, load, splat, store, transpose
from harken.bands.plan import Plan
from harken.core.arrays import Doubles, Floats, Ints

Scratch = tuple[Floats, Floats, Floats, Floats, Floats]


_MOST_KEPT_FLOATS = 2**22
_kept = threading.local()


def scratch_for(plan: Plan) -> Scratch:
    """This thread's working memory: the spectrum, the phase ramp, one band, its power, and a tile of output.

    It is kept for the next call, because fresh pages cost as much as filtering a short clip does.
    """
    if getattr(_kept, "plan", None) is plan:
        return cast(Scratch, _kept.scratch)
    longest = int(plan.rungs[-1, 0])
    scratch = (
        aligned_floats(plan.block_samples * LANES + POINT),
        aligned_floats(int(plan.bands[:, 1].max()) * POINT),
        aligned_floats(longest * POINT),
        aligned_floats(longest * LANES),
        aligned_floats(plan.block_frames * LANES * LANES),
    )
    if len(scratch[0]) <= _MOST_KEPT_FLOATS:
        _kept.plan, _kept.scratch = plan, scratch
    return scratch


@kernel
def filter_blocks(samples: Floats, starts: Ints, delays: Doubles, plan: Plan, scratch: Scratch, out: Floats) -> None:
    """Fill `out` from the blocks at `starts + delays` samples, LANES of them for each LANES * block_frames rows."""
    spectrum, ramp, signal, power, tile = scratch
    n_bands, n_frames = out.shape[1], plan.block_frames
    tile_rows, is_delayed = np.arange(LANES) * LANES, bool(delays.any())
    for first in range(0, len(starts), LANES):
        rows = starts[first : first + LANES]
        for at in range(0, plan.block_samples, LANES):
            transpose(samples, rows, at, spectrum, at * LANES, LANES)
        transform(spectrum, plan.block_samples // 2, plan.half_twiddles)
        untangle(spectrum, plan.places, plan.whole_twiddles)
        if is_delayed:
            _fill_ramp(ramp, delays[first : first + LANES], plan.block_samples)
        for group in range(0, n_bands, LANES):
            count = min(LANES, n_bands - group)
            for band in range(count):
                _band_power(spectrum, ramp, is_delayed, plan, group + band, signal, power)
                _smooth(power, plan, plan.bands[group + band, 2], tile, band * LANES)
            for frame in range(n_frames):
                row, at = first * n_frames + frame, frame * LANES * LANES
                if count == LANES:
                    transpose(tile, tile_rows, at, out, row * n_bands + group, n_frames * n_bands)
                else:
                    for lane in range(LANES):
                        for band in range(count):
                            out[row + lane * n_frames, group + band] = tile[at + band * LANES + lane]


@inner
def _fill_ramp(ramp: Floats, delays: Doubles, size: int) -> None:
    """Frames rarely start on a sample: a phase that grows with the bin moves each lane by its fraction of one."""
    for lane in range(LANES):
        angle = 2 * math.pi * delays[lane] / size
        turn, phase = complex(math.cos(angle), math.sin(angle)), complex(1, 0)
        for at in range(lane, len(ramp), POINT):
            ramp[at], ramp[at + LANES] = phase.real, phase.imag
            phase *= turn


@inner
def _bin(source: tuple[Floats, Floats, bool, Ints, Floats, int, int], k: int) -> Point:
    """A band's bin k, weighted by its response."""
    spectrum, ramp, is_delayed, bins, gains, first, count = source
    if k >= count:
        return splat(0), splat(0)
    row = np.uint64(first + k)
    real, imaginary = get(spectrum, bins[row])
    point = real * splat(gains[row, 0]), imaginary * splat(gains[row, 1])
    return times(point, get(ramp, k)) if is_delayed else point


@inner
def _band_power(
    spectrum: Floats, ramp: Floats, is_delayed: bool, plan: Plan, band: int, signal: Floats, power: Floats
) -> None:
    first, count, rung = plan.bands[band, 0], plan.bands[band, 1], plan.bands[band, 2]
    length, offset = plan.rungs[rung, 0], plan.rungs[rung, 2]
    source, moments = (spectrum, ramp, is_delayed, plan.bins, plan.gains, first, count), plan.rung_times
    table, gap = plan.rung_twiddles[2 * offset :], length // 3
    # The bins go straight into the first pass, which spares storing and loading them.
    for k in range(gap):
        put_three(signal, k, gap, (_bin(source, k), _bin(source, k + gap), _bin(source, k + 2 * gap)), table, k)
    transform_to_eights(signal, length, table, 3)
    for at in range(0, length, 8):
        points = eight(signal, at, 1)
        for j in range(8):
            real, imaginary = points[j]
            store(power, moments[np.uint64(offset + at + j)] * LANES, real * real + imaginary * imaginary)


@inner
def _smooth(power: Floats, plan: Plan, rung: int, tile: Floats, column: int) -> None:
    taps, offset, weights, last = plan.rungs[rung, 1], plan.rungs[rung, 3], plan.weights, plan.block_frames - 1
    # Four frames at once, because one sum would wait on its own additions.
    for frame in range(0, last + 1, 4):
        a, b, c, d = frame, min(frame + 1, last), min(frame + 2, last), min(frame + 3, last)
        firsts = plan.first_taps[rung, a], plan.first_taps[rung, b], plan.first_taps[rung, c], plan.first_taps[rung, d]
        sum_a = sum_b = sum_c = sum_d = splat(0)
        for tap in range(taps):
            sum_a = sum_a + load(power, (firsts[0] + tap) * LANES) * splat(weights[np.uint64(offset + a * taps + tap)])
            sum_b = sum_b + load(power, (firsts[1] + tap) * LANES) * splat(weights[np.uint64(offset + b * taps + tap)])
            sum_c = sum_c + load(power, (firsts[2] + tap) * LANES) * splat(weights[np.uint64(offset + c * taps + tap)])
            sum_d = sum_d + load(power, (firsts[3] + tap) * LANES) * splat(weights[np.uint64(offset + d * taps + tap)])
        store(tile, a * LANES * LANES + column, sum_a)
        store(tile, b * LANES * LANES + column, sum_b)
        store(tile, c * LANES * LANES + column, sum_c)
        store(tile, d * LANES * LANES + column, sum_d)
