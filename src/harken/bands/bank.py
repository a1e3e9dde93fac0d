"""The SHARK filter bank on a stream: any frames of a signal, from only the samples that they need."""

import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from harken.bands.blocks import filter_blocks, scratch_for
from harken.bands.lanes import LANES, whole_lanes
from harken.bands.maps import BandMap
from harken.bands.plan import plan_for
from harken.core.arrays import Floats
from harken.core.errors import InputError

_SAMPLES_PER_READ = 2**18


@dataclass(frozen=True, slots=True)
class Signal:
    """One channel. `read(start_sample, stop_sample)` is asked for overlapping ranges that move forwards."""

    read: Callable[[int, int], Floats]
    n_samples: int

    def mirrored(self, start: int, stop: int) -> Floats:
        """Any range, with the signal reflected at its ends: zeros there would turn a hum or an offset into a click."""
        last = self.n_samples - 1
        if start >= 0 and stop <= self.n_samples:
            return np.ascontiguousarray(self.read(start, stop), np.float32)
        low, high = max(min(start, 2 * last - stop + 1), 0), min(max(stop, 1 - start), self.n_samples)
        before, after = max(-start, 0), max(stop - self.n_samples, 0)
        padded = np.pad(np.asarray(self.read(low, high), np.float32), (before, after), mode="reflect")
        return padded[start - low + before : stop - low + before]


@dataclass(frozen=True, slots=True)
class Bank:
    """Bands and a clock at one sample rate. Frame i is centred on (i + 1/2) / clock_hz seconds."""

    rate_hz: int
    bands: BandMap
    clock_hz: float

    def __post_init__(self) -> None:
        if not 0 < self.clock_hz <= self.rate_hz:
            raise InputError(f"The clock must be above 0 Hz and at most the sample rate, not {self.clock_hz:g} Hz.")

    def n_frames(self, n_samples: int) -> int:
        """The number of frames that hold a sample."""
        return math.floor((n_samples - 1) * self.clock_hz / self.rate_hz) + 1 if n_samples else 0

    def power(self, signal: Signal, start_frame: int, stop_frame: int, *, workers: int = 1) -> Floats:
        """Those frames x bands. With several workers, `signal.read` is called from as many threads."""
        n_frames = stop_frame - start_frame
        plan = plan_for(self.rate_hz, self.bands, self.clock_hz, n_frames)
        n_blocks = -(-n_frames // plan.block_frames)
        # Lanes left over at the end repeat the last block.
        blocks = np.minimum(np.arange(whole_lanes(n_blocks)), n_blocks - 1)
        exact_starts = (start_frame + blocks * plan.block_frames) * self.rate_hz / self.clock_hz - plan.lead_samples
        starts = np.floor(exact_starts).astype(np.int64)
        delays = exact_starts - starts
        out = np.empty((len(blocks) * plan.block_frames, len(self.bands)), np.float32)
        step = LANES * max(_SAMPLES_PER_READ // (LANES * plan.block_samples), 1)

        def fill(firsts: range) -> None:
            scratch = scratch_for(plan)
            for first in firsts:
                part = starts[first : first + step]
                samples = signal.mirrored(int(part[0]), int(part[-1]) + plan.block_samples)
                filter_blocks(samples, part - part[0], delays[first:], plan, scratch, out[first * plan.block_frames :])

        firsts = range(0, len(blocks), step)
        share = -(-len(firsts) // workers)
        if share == len(firsts):
            fill(firsts)
        else:
            with ThreadPoolExecutor(workers) as pool:
                list(pool.map(fill, [firsts[at : at + share] for at in range(0, len(firsts), share)]))
        return out[:n_frames]
