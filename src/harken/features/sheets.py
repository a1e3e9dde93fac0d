"""A stretch of band envelopes as salience: how far each cell stands out from its band's background."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from harken.bands.bank import Bank
from harken.bands.lanes import (
    LANES,
    Lanes,
    aligned_floats,
    inner,
    kernel,
    larger,
    load,
    root,
    splat,
    store,
    whole_lanes,
)
from harken.core.arrays import Bytes, Doubles, Floats, Ints
from harken.features.floors import Floor, noise_sd
from harken.features.levels import Levels, power_sum

BORDER = 9
"""Rows of zeros before and after the frames, and the least number of zeros after each row's bands."""


class Sheet(NamedTuple):
    """Salience is 4 ((power / threshold)^(1/4) - 1), or 0 under the threshold: one deviation of noise over the floor.

    It is near the log ratio for faint sounds. For loud ones it stresses the strongest parts, which a faint copy shares.
    """

    n_frames: int
    stride: int
    salience: Floats
    """Rows of `stride` floats, with a border."""
    running: Floats
    """Row t is the sum of the frames before t."""
    n_bands: int


def make_sheet(levels: Levels, bank: Bank, floor: Floor, *, pooled: int) -> Sheet:
    """Each frame is the mean of `pooled` frames of `levels`."""
    n_bands, n_frames = len(bank.bands), -(-levels.n_frames // pooled)
    stride = sheet_stride(n_bands)
    scales = np.zeros((len(floor.rows), stride), np.float32)
    scales[:, :n_bands] = np.exp(-floor.rows - noise_sd(bank, pooled)) / bank.bands.widths_hz
    salience, running = aligned_floats((n_frames + 2 * BORDER) * stride), aligned_floats((n_frames + 3) * stride)
    sheet = Sheet(n_frames, stride, salience, running, n_bands)
    _fill(sheet, levels.codes, levels.n_bands, levels.n_frames, levels.bias, pooled, scales, floor.hop)
    return sheet


def rows_of(sheet: Sheet, frames: Ints) -> Floats:
    """Frames past the end are zeros."""
    return sheet.salience.reshape(-1, sheet.stride).take(BORDER + frames, axis=0, mode="clip")


def sheet_of_rows(parts: Sequence[Floats], n_bands: int) -> Sheet:
    border = np.zeros((BORDER, sheet_stride(n_bands)), np.float32)
    rows = np.concatenate([border, *parts, border])
    return Sheet(len(rows) - 2 * BORDER, rows.shape[1], rows.ravel(), _summed(rows[BORDER - 1 : 2 - BORDER]), n_bands)


@kernel
def _summed(rows: Floats) -> Floats:
    """`numpy.cumsum` down the rows, flattened, at several times its speed."""
    out = rows.copy().ravel()
    for at in range(rows.shape[1], len(out), LANES):
        store(out, at, load(out, at) + load(out, at - rows.shape[1]))
    return out


def sheet_stride(n_bands: int) -> int:
    return whole_lanes(n_bands + BORDER)


@kernel
def _fill(
    sheet: Sheet, codes: Bytes, code_bands: int, code_frames: int, bias: int, pooled: int, scales: Floats, hop: int
) -> None:
    salience, running, stride, n_bands, zero = sheet.salience, sheet.running, sheet.stride, sheet.n_bands, splat(0)
    for at in range(0, BORDER * stride, LANES):
        store(salience, at, zero)
        store(salience, (BORDER + sheet.n_frames) * stride + at, zero)
    for band in range(0, stride, LANES):
        store(running, band, zero)
    row = 0
    for frame in range(sheet.n_frames + 2):
        start = frame * pooled
        stop = min(start + pooled, code_frames)
        row += start >= (row + 1) * hop and row < len(scales) - 1
        share = splat(np.float32(1) / np.float32(stop - start))
        for band in range(0, stride, LANES):
            value, at = zero, frame * stride + band
            if band < n_bands and start < stop:
                power = power_sum(codes, code_bands, bias, start, stop, band) * share
                value = larger(root(root(power * load(scales, row * stride + band))) * splat(4) - splat(4), zero)
            store(salience, BORDER * stride + at, value)
            store(running, at + stride, load(running, at) + value)


@inner
def running_row(running: Floats, stride: int, n_frames: int, time: float, band: int) -> Lanes:
    """The salience of LANES bands summed up to `time`, in frames. There is none outside the sheet."""
    inside = min(max(time, 0.0), float(n_frames))
    frame = int(inside)
    before = load(running, frame * stride + band)
    return before + (load(running, (frame + 1) * stride + band) - before) * splat(inside - frame)


@kernel
def mean_spectra(sheet: Sheet, starts: Doubles, stops: Doubles) -> Floats:
    """Intervals x `stride` bands."""
    running, stride, n_frames = sheet.running, sheet.stride, sheet.n_frames
    out = np.empty((len(starts), stride), np.float32)
    for row in range(len(starts)):
        for band in range(0, stride, LANES):
            before = running_row(running, stride, n_frames, starts[row], band)
            inside = running_row(running, stride, n_frames, stops[row], band) - before
            store(out, row * stride + band, inside * splat(1 / (stops[row] - starts[row])))
    return out
