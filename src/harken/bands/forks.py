"""ARLO's filter bank: damped resonators, each followed by an energy detector."""

import math
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np

from harken.bands.bank import Signal, check_clock, count_frames
from harken.bands.lanes import LANES, Lanes, inner, kernel, load, magnitude, splat, store
from harken.core.arrays import Doubles, Floats, Ints
from harken.core.errors import InputError

MAX_FORKS = 4_096
_AT_ONCE = 4 * LANES
"""Four vectors hide the latency of one."""
_SAMPLES_PER_READ = 2**18
_SAMPLES_PER_SUM = 1_024
"""Longer sums in single precision would lose their small terms."""
_MOST_SAMPLES_PER_CYCLE = 20_000
"""A lower fork would add up the rounding errors of single precision."""
_WARM_UP_NEPERS = 16
_DITHER, _SILENCE = np.float32(1e-20), 1e-16
_STANDARD_RATE_HZ, _STANDARD_SAMPLES_PER_CYCLE = 44_100, 8


@dataclass(frozen=True)
class Forks:
    """`count` forks from `low_hz` to `high_hz`, spaced geometrically. The less `damping`, the longer they ring."""

    low_hz: float = 600
    high_hz: float = 5_000
    count: int = 64
    damping: float = 0.5

    def __post_init__(self) -> None:
        if not (isinstance(self.count, Integral) and 1 <= self.count <= MAX_FORKS):
            raise InputError(f"The number of forks must be a whole number from 1 to {MAX_FORKS:,}, not {self.count}.")
        if not 0 < self.low_hz <= self.high_hz < math.inf:
            raise InputError(f"Forks must rise from above 0 Hz, not run from {self.low_hz:g} to {self.high_hz:g} Hz.")
        if not 0 < self.damping < 1:
            raise InputError(f"The damping ratio must be above 0 and under 1, not {self.damping:g}.")

    @cached_property
    def centers_hz(self) -> Doubles:
        return np.geomspace(self.low_hz, self.high_hz, self.count)

    def count_below(self, high_hz: float) -> int:
        return int(np.searchsorted(self.centers_hz, high_hz))


@dataclass(frozen=True)
class ForkBank:
    """The forks under the Nyquist frequency of one rate. Frame i holds the samples from i to i + 1 over `clock_hz`."""

    rate_hz: int
    forks: Forks
    clock_hz: float

    def __post_init__(self) -> None:
        check_clock(self.clock_hz, self.rate_hz)
        if not len(self.centers_hz):
            raise InputError(
                f"No fork lies under the Nyquist frequency of {self.rate_hz / 2:g} Hz: "
                f"the lowest is at {self.forks.low_hz:g} Hz."
            )

    @cached_property
    def centers_hz(self) -> Doubles:
        return self.forks.centers_hz[: self.forks.count_below(self.rate_hz / 2)]

    def n_frames(self, n_samples: int) -> int:
        return count_frames(n_samples, self.rate_hz, self.clock_hz)

    def energies(self, signal: Signal) -> Floats:
        """Frames x forks of sum |y[n]| + sum |y[n] - y[n-1]|, from rest."""
        edges = self._edges(signal, 0, self.n_frames(signal.n_samples))
        return self._ring(signal, np.append(0, edges), np.ones(len(self.centers_hz)), before=0.0)

    def power(self, signal: Signal, start_frame: int, stop_frame: int) -> Floats:
        """Those frames' energies, squared and scaled so that they do not depend on the rate or on the clock.

        A unit sine at a fork's centre reads 0.5. The forks start early enough to forget that they were at rest.
        """
        edges = self._edges(signal, start_frame, stop_frame)
        first = max(edges[0] - math.ceil(_WARM_UP_NEPERS / self._decays[0]), 0)
        # The differences shrink as the rate grows, so they are weighted as at a standard rate.
        slopes = self.rate_hz / np.maximum(_STANDARD_RATE_HZ, _STANDARD_SAMPLES_PER_CYCLE * self.centers_hz)
        # An offset in the first sample is no click.
        energies = self._ring(signal, np.append(first, edges), slopes, before=float(signal.read(first, first + 1)[0]))
        energies *= (math.sqrt(0.5) / self._sine_readings(slopes)).astype(np.float32)
        energies /= np.maximum(np.diff(edges), 1).astype(np.float32)[:, None]
        return np.square(energies, out=energies)

    @cached_property
    def _decays(self) -> Doubles:
        """In nepers a sample."""
        return self.forks.damping * 2 * np.pi * self.centers_hz / self.rate_hz

    @cached_property
    def _coefficients(self) -> tuple[Doubles, Doubles, Doubles]:
        """With d[n] = y[n] - y[n-1], the recursion is d[n] = d[n-1] + c dx - friction d[n-1] - stiffness y[n-1].

        These stay exact in single precision, where 2 r cos(w T) and r^2 round to 2 and 1 for a low fork.
        """
        r, turns = np.exp(-self._decays), self._decays * math.sqrt(self.forks.damping**-2 - 1)
        stiffness = np.expm1(-self._decays) ** 2 + 4 * r * np.sin(turns / 2) ** 2
        return 2 * self._decays / turns * r * np.sin(turns), -np.expm1(-2 * self._decays), stiffness

    def _sine_readings(self, slopes: Doubles) -> Doubles:
        """The energy a sample of a unit sine at each fork's centre."""
        (gain, friction, stiffness), delay = self._coefficients, np.exp(-2j * np.pi * self.centers_hz / self.rate_hz)
        step = 1 - delay
        response = gain * step / (step**2 + delay * (friction * step + stiffness))
        return np.asarray(2 / np.pi * np.abs(response) * (1 + slopes * np.abs(step)))

    def _edges(self, signal: Signal, start_frame: int, stop_frame: int) -> Ints:
        exact = np.arange(start_frame, stop_frame + 1, dtype=float) * self.rate_hz / self.clock_hz
        return np.minimum(np.ceil(exact).astype(np.int64), signal.n_samples)

    def _ring(self, signal: Signal, edges: Ints, slopes: Doubles, *, before: float) -> Floats:
        """The energy between each two `edges`, but for the first two, where the forks warm up."""
        count, (gain, friction, stiffness) = len(slopes), self._coefficients
        is_slow = self.rate_hz > _MOST_SAMPLES_PER_CYCLE * self.forks.low_hz
        kind: Any = np.float64 if is_slow else np.float32
        table = np.zeros((6, -(-count // _AT_ONCE) * _AT_ONCE), kind)
        table[:2] = 0.5  # Spare lanes must not run away.
        table[:4, :count] = friction, stiffness, gain, gain * slopes
        out, past = np.zeros((len(edges) - 1, table.shape[1]), kind), np.full(2, before, np.float32)
        for start in range(edges[0], edges[-1], _SAMPLES_PER_READ):
            samples = np.concatenate([past, signal.read(start, min(start + _SAMPLES_PER_READ, edges[-1]))], dtype=kind)
            steps, past = samples[1:-1] - samples[:-2], samples[-2:]
            # In silence the states would decay to denormal numbers, which are a hundred times as slow.
            steps[::2] += _DITHER
            (_resonate_exactly if is_slow else _resonate)(steps, edges, start, table, out)
        out[out < _SILENCE * np.diff(edges).astype(np.float32)[:, None]] = 0
        return np.ascontiguousarray(out[1:, :count], np.float32)


@inner
def _step(fork: tuple[Lanes, ...], push: Lanes, table: Floats, at: int) -> tuple[Lanes, ...]:
    place, speed, places, speeds = fork
    speed = speed + (push - load(table, at) * speed - load(table, table.shape[1] + at) * place)
    place = place + speed
    return place, speed, places + magnitude(place), speeds + magnitude(speed)


@inner
def _taken(table: Floats, at: int) -> tuple[Lanes, ...]:
    return load(table, 4 * table.shape[1] + at), load(table, 5 * table.shape[1] + at), splat(0), splat(0)


@inner
def _put_back(fork: tuple[Lanes, ...], table: Floats, at: int, out: Floats, frame: int) -> None:
    width = table.shape[1]
    store(table, 4 * width + at, fork[0])
    store(table, 5 * width + at, fork[1])
    energy = fork[2] * load(table, 2 * width + at) + fork[3] * load(table, 3 * width + at)
    store(out, frame * width + at, load(out, frame * width + at) + energy)


@kernel
def _resonate(steps: Floats, edges: Ints, offset: int, table: Floats, out: Floats) -> None:
    """The rows of `table` are friction, stiffness, the weights of |y| and |d|, and the states y and d over c."""
    for at in range(0, table.shape[1], _AT_ONCE):
        start, frame = 0, int(np.searchsorted(edges, offset, side="right")) - 1
        while start < len(steps):
            stop = min(start + _SAMPLES_PER_SUM, edges[frame + 1] - offset, len(steps))
            a, b = _taken(table, at), _taken(table, at + LANES)
            c, d = _taken(table, at + 2 * LANES), _taken(table, at + 3 * LANES)
            for sample in range(np.uint64(start), np.uint64(stop)):
                push = splat(steps[sample])
                a, b = _step(a, push, table, at), _step(b, push, table, at + LANES)
                c, d = _step(c, push, table, at + 2 * LANES), _step(d, push, table, at + 3 * LANES)
            _put_back(a, table, at, out, frame)
            _put_back(b, table, at + LANES, out, frame)
            _put_back(c, table, at + 2 * LANES, out, frame)
            _put_back(d, table, at + 3 * LANES, out, frame)
            start, frame = stop, frame + (stop == edges[frame + 1] - offset)


@kernel
def _resonate_exactly(steps: Doubles, edges: Ints, offset: int, table: Doubles, out: Doubles) -> None:
    """The same in double precision."""
    frame = int(np.searchsorted(edges, offset, side="right")) - 1
    for sample, push in enumerate(steps):
        while offset + sample >= edges[frame + 1]:
            frame += 1
        for at in range(table.shape[1]):
            table[5, at] += push - table[0, at] * table[5, at] - table[1, at] * table[4, at]
            table[4, at] += table[5, at]
            out[frame, at] += table[2, at] * abs(table[4, at]) + table[3, at] * abs(table[5, at])
