"""Fourier transforms of any length, sixteen at once: passes for the factors that `bands.fourier` lacks."""

from typing import NamedTuple

import numpy as np

from harken.bands.fourier import Point, bin_places, get, put, times, transform, twiddles
from harken.bands.lanes import LANES, inner, inner_call, splat
from harken.core.arrays import Floats, Ints


class Route(NamedTuple):
    radices: Ints
    """The prime factors that go first. What is left is the leaf: a length that `bands.fourier` takes, or 1."""
    table: Floats
    leaf_table: Floats
    places: Ints
    """The point at which each bin is left."""


def route_for(size: int) -> Route:
    factors = _prime_factors(size)
    radices = [factor for factor in factors if factor > 3 or size % 8]
    places, rest, span = np.zeros(size, np.int64), np.arange(size), size
    for radix in radices:
        span //= radix
        places += rest % radix * span
        rest = rest // radix
    return Route(np.array(radices, np.int64), twiddles(size), twiddles(span), places + bin_places(span)[rest])


def _prime_factors(number: int) -> list[int]:
    factor = next((trial for trial in range(2, int(number**0.5) + 1) if number % trial == 0), number)
    return [factor, *_prime_factors(number // factor)] if number > 1 else []


@inner
def _root(table: Floats, k: int) -> Point:
    return splat(table[np.uint64(2 * k)]), splat(table[np.uint64(2 * k + 1)])


@inner
def _even_pass(data: Floats, at: int, gap: int, table: Floats, step: int) -> None:
    for k in range(gap):
        a, b = get(data, at + k), get(data, at + k + gap)
        put(data, at + k, (a[0] + b[0], a[1] + b[1]))
        put(data, at + k + gap, times((a[0] - b[0], a[1] - b[1]), _root(table, k * step)))


@inner
def _odd_pass(data: Floats, at: int, gap: int, table: Floats, step: int, radix: int, spare: Floats) -> None:
    """Points j and radix - j meet the same cosine and opposite sines, so their sum and difference halve the work."""
    for k in range(gap):
        first = summed = get(data, at + k)
        for j in range(1, radix // 2 + 1):
            a, b = get(data, at + k + j * gap), get(data, at + k + (radix - j) * gap)
            put(spare, j, (a[0] + b[0], a[1] + b[1]))
            put(spare, radix - j, (a[0] - b[0], a[1] - b[1]))
            summed = summed[0] + (a[0] + b[0]), summed[1] + (a[1] + b[1])
        put(data, at + k, summed)
        for m in range(1, radix // 2 + 1):
            even, odd, turn = first, (splat(0), splat(0)), 0
            for j in range(1, radix // 2 + 1):
                turn = turn + m - radix if turn + m >= radix else turn + m
                (cosine, sine), a, b = _root(table, turn * gap * step), get(spare, j), get(spare, radix - j)
                even, odd = (
                    (even[0] + cosine * a[0], even[1] + cosine * a[1]),
                    (odd[0] + sine * b[0], odd[1] + sine * b[1]),
                )
            low, high = (even[0] - odd[1], even[1] + odd[0]), (even[0] + odd[1], even[1] - odd[0])
            put(data, at + k + m * gap, times(low, _root(table, m * k * step)))
            put(data, at + k + (radix - m) * gap, times(high, _root(table, (radix - m) * k * step)))


@inner_call
def transform_any(data: Floats, route: Route, spare: Floats) -> None:
    """Transform in place. `spare` holds as many points as the largest radix."""
    size = span = len(route.places)
    for radix in route.radices:
        gap, step = span // radix, size // span
        for at in range(0, size, span):
            if radix == 2:
                _even_pass(data, at, gap, route.table, step)
            elif radix == 5:  # Sample rates are full of fives, and a constant lets the compiler unroll the pass.
                _odd_pass(data, at, gap, route.table, step, 5, spare)
            else:
                _odd_pass(data, at, gap, route.table, step, radix, spare)
        span = gap
    if span > 1:
        for at in range(0, size, span):
            transform(data[2 * LANES * at :], span, route.leaf_table)
