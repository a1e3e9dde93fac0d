"""The SHARK filter bank on a stream: any frames of a signal, from only the samples that they need."""

import math
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from harken.bands.blocks import filter_blocks, scratch_for
from harken.bands.lanes import LANES, whole_lanes
from harken.bands.maps import BandMap
from harken.bands.plan import plan_for
from harken.core.arrays import Doubles, Floats
from harken.core.errors import InputError

_SAMPLES_PER_READ = 2**19
_SAMPLES_PER_THREAD = 2**20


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
        inside = np.asarray(self.read(low, high), np.float32)
        if max(before, after) < len(
            inside
        ):  # The usual case, where np.pad would cost as much as filtering a short clip.
            padded = np.concatenate([inside[before:0:-1], inside, inside[-2 : -after - 2 : -1]])
        else:
            padded = np.pad(inside, (before, after), mode="reflect")
        return padded[start - low + before : stop - low + before]


def check_clock(clock_hz: float, rate_hz: int) -> None:
    if not 0 < clock_hz <= rate_hz:
        raise InputError(f"The clock must be above 0 Hz and at most the sample rate, not {clock_hz:g} Hz.")


def count_frames(n_samples: int, rate_hz: int, clock_hz: float) -> int:
    """The number of frames that hold a sample."""
    return math.floor((n_samples - 1) * clock_hz / rate_hz) + 1 if n_samples else 0


@dataclass(frozen=True, slots=True)
class Bank:
    """Bands and a clock at one sample rate. Frame i is centred on (i + 1/2) / clock_hz seconds."""

    rate_hz: int
    bands: BandMap
    clock_hz: float

    def __post_init__(self) -> None:
        check_clock(self.clock_hz, self.rate_hz)

    @property
    def centers_hz(self) -> Doubles:
        return self.bands.centers_hz

    def n_frames(self, n_samples: int) -> int:
        return count_frames(n_samples, self.rate_hz, self.clock_hz)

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

        # The first and last lanes go on their own, since a signal's ends are copied to be mirrored.
        parts = list(pairwise(sorted({0, *range(LANES, len(blocks), step), len(blocks) - LANES, len(blocks)})))

        def fill(share: Sequence[tuple[int, int]]) -> None:
            scratch = scratch_for(plan)
            for first, last in share:
                part = starts[first:last]
                samples = signal.mirrored(int(part[0]), int(part[-1]) + plan.block_samples)
                filter_blocks(
                    samples, part - part[0], delays[first:last], plan, scratch, out[first * plan.block_frames :]
                )

        count = max(min(workers, len(blocks) * plan.block_samples // _SAMPLES_PER_THREAD), 1)
        if count == 1:
            fill(parts)
        else:
            with ThreadPoolExecutor(count) as pool:
                list(
                    pool.map(
                        fill, [parts[len(parts) * at // count : len(parts) * (at + 1) // count] for at in range(count)]
                    )
                )
        return out[:n_frames]
