"""Choices that follow from the audio alone, so that a recording more or less changes only those near it."""

import hashlib
from collections.abc import Iterator

import numpy as np

from harken.core.arrays import Bools, Doubles, Ints
from harken.core.recordings import Recording
from harken.search.grid import Grid
from harken.search.stretches import Stretch, Stretches

# The least that a task holds of any of these. One of the sweep holds twice as much on average.
_SAMPLE_CELLS, _SWEEP_CELLS = 2**14, 2**16
_SAMPLES = 2**25
_STRETCHES = 32
_MOST_WEIGHT = 3

Content = tuple[str, float, int, int, int]


def content_of(recording: Recording) -> Content:
    """What a result can depend on: not the id, name or path."""
    header = recording.header
    return recording.fingerprint, float(header.expansion), header.rate_hz, header.n_samples, header.n_channels


def lots(stretches: Stretches, purpose: str) -> Doubles:
    """For each stretch, a random number from 0 to 1 that is a hash of its audio, its place and the `purpose`."""

    def digest(recording: Recording) -> int:
        hashed = hashlib.blake2b(f"{purpose} {recording.fingerprint}".encode(), digest_size=8)
        return int.from_bytes(hashed.digest(), signed=True)

    # SplitMix64, seeded by the recording and stepped to the stretch's first frame.
    state = stretches.each(digest).view(np.uint64) + stretches.own_starts.astype(np.uint64) * 0x9E3779B97F4A7C15
    state = (state ^ state >> 30) * 0xBF58476D1CE4E5B9
    state = (state ^ state >> 27) * 0x94D049BB133111EB
    return np.asarray((state ^ state >> 31) / 2.0**64)


def sweep_batches(stretches: Stretches, grid: Grid) -> list[Stretches]:
    """Each ends where a stretch's lot says so. After a new stretch, the cuts soon fall where they fell before."""
    weights = _weights(stretches.n_cells, stretches.each(lambda one: one.header.rate_hz), grid, _SWEEP_CELLS)
    return [stretches.take(rows) for rows in _cuts(weights, lots(stretches, "batch") < weights)]


def sample_batches(sample: list[Stretch], grid: Grid) -> list[list[Stretch]]:
    n_cells, rates_hz = np.array([(one.n_cells, one.recording.header.rate_hz) for one in sample]).T
    weights = _weights(n_cells, rates_hz, grid, _SAMPLE_CELLS)
    return [sample[rows] for rows in _cuts(weights, np.ones(len(sample), bool))]


def _weights(n_cells: Ints, rates_hz: Ints, grid: Grid, least_cells: int) -> Doubles:
    return np.asarray(
        np.maximum(n_cells * np.maximum(1 / least_cells, rates_hz / grid.clock_hz / _SAMPLES), 1 / _STRETCHES)
    )


def _cuts(weights: Doubles, may_end: Bools) -> Iterator[slice]:
    start, total = 0, 0.0
    for stop, (weight, ends) in enumerate(zip(weights.tolist(), may_end.tolist(), strict=True), start=1):
        total += weight
        if total >= (1 if ends else _MOST_WEIGHT) or stop == len(weights):
            yield slice(start, stop)
            start, total = stop, 0.0
