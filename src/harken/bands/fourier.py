"""Fourier transforms of sixteen signals at once, one in each vector lane.

A point is LANES real parts followed by LANES imaginary parts. Transforms run in place and leave their bins in
scrambled order: a point fills whole cache lines, so looking a bin up costs less than sorting them would.
"""

from functools import partial

import numpy as np

from harken.bands.lanes import LANES, Lanes, inner, inner_call, kernel, load, splat, store
from harken.core.arrays import Floats, Ints

POINT = 2 * LANES
Point = tuple[Lanes, Lanes]
SIZES = np.unique([8 * 2**twos * 3**threes for twos in range(24) for threes in range(4)])
"""The lengths that can be transformed."""

_POINTS_IN_FIRST_CACHE = 256


def twiddles(size: int) -> Floats:
    """exp(-2 pi j k / size) for each k, as (real, imaginary) pairs."""
    return np.asarray(np.exp(-2j * np.pi / size * np.arange(size)), np.complex64).view(np.float32)


@inner
def _radix(span: int) -> int:
    if span % 3 == 0:
        return 3
    # Eights come last. What is left over of the twos goes first.
    return 8 if span & 0x49249249 else 2 if span & 0x12492492 else 4


@kernel
def bin_places(size: int) -> Ints:
    """The point at which `transform` leaves each bin."""
    places = np.empty(size, np.int64)
    for k in range(size):
        span, rest, place = size, k, 0
        while span > 1:
            radix = _radix(span)
            span //= radix
            place += rest % radix * span
            rest //= radix
        places[k] = place
    return places


@inner
def get(data: Floats, point: int) -> Point:
    return load(data, point * POINT), load(data, point * POINT + LANES)


@inner
def put(data: Floats, point: int, value: Point) -> None:
    store(data, point * POINT, value[0])
    store(data, point * POINT + LANES, value[1])


@inner
def times(a: Point, b: Point) -> Point:
    return a[0] * b[0] - a[1] * b[1], a[0] * b[1] + a[1] * b[0]


@inner
def _twiddle(table: Floats, k: int) -> Point:
    return splat(table[np.uint64(2 * k)]), splat(table[np.uint64(2 * k + 1)])


@inner
def _cross(a: Point, b: Point) -> tuple[Point, Point]:
    """a + b and a - b."""
    return (a[0] + b[0], a[1] + b[1]), (a[0] - b[0], a[1] - b[1])


@inner
def _cross_turned(a: Point, b: Point) -> tuple[Point, Point]:
    """a - jb and a + jb."""
    return (a[0] + b[1], a[1] - b[0]), (a[0] - b[1], a[1] + b[0])


@inner
def _pass2(data: Floats, at: int, gap: int, table: Floats, step: int) -> None:
    for k in range(gap):
        total, difference = _cross(get(data, at + k), get(data, at + k + gap))
        put(data, at + k, total)
        put(data, at + k + gap, times(difference, _twiddle(table, k * step)))


@inner
def put_three(data: Floats, at: int, gap: int, points: tuple[Point, Point, Point], table: Floats, turn: int) -> None:
    """One butterfly of a pass of threes."""
    a, (total, difference), half, sine = points[0], _cross(points[1], points[2]), splat(0.5), splat(0.75**0.5)
    b, c = _cross_turned((a[0] - half * total[0], a[1] - half * total[1]), (sine * difference[0], sine * difference[1]))
    put(data, at, (a[0] + total[0], a[1] + total[1]))
    put(data, at + gap, times(b, _twiddle(table, turn)))
    put(data, at + 2 * gap, times(c, _twiddle(table, 2 * turn)))


@inner
def _pass3(data: Floats, at: int, gap: int, table: Floats, step: int) -> None:
    for k in range(gap):
        points = get(data, at + k), get(data, at + k + gap), get(data, at + k + 2 * gap)
        put_three(data, at + k, gap, points, table, k * step)


@inner
def _four(a: Point, b: Point, c: Point, d: Point) -> tuple[Point, Point, Point, Point]:
    (even_total, even_difference), (odd_total, odd_difference) = _cross(a, c), _cross(b, d)
    (first, third), (second, fourth) = _cross(even_total, odd_total), _cross_turned(even_difference, odd_difference)
    return first, second, third, fourth


@inner
def _pass4(data: Floats, at: int, gap: int, table: Floats, step: int) -> None:
    for k in range(gap):
        a, b, c, d = _four(
            get(data, at + k), get(data, at + k + gap), get(data, at + k + 2 * gap), get(data, at + k + 3 * gap)
        )
        put(data, at + k, a)
        put(data, at + k + gap, times(b, _twiddle(table, k * step)))
        put(data, at + k + 2 * gap, times(c, _twiddle(table, 2 * k * step)))
        put(data, at + k + 3 * gap, times(d, _twiddle(table, 3 * k * step)))


@inner
def eight(data: Floats, at: int, gap: int) -> tuple[Point, ...]:
    """The transform of eight points that lie `gap` apart."""
    a0, b0 = _cross(get(data, at), get(data, at + 4 * gap))
    a1, b1 = _cross(get(data, at + gap), get(data, at + 5 * gap))
    a2, b2 = _cross(get(data, at + 2 * gap), get(data, at + 6 * gap))
    a3, b3 = _cross(get(data, at + 3 * gap), get(data, at + 7 * gap))
    half, minus_half = splat(0.5**0.5), splat(-(0.5**0.5))
    b1 = (b1[0] + b1[1]) * half, (b1[1] - b1[0]) * half
    b3 = (b3[1] - b3[0]) * half, (b3[0] + b3[1]) * minus_half
    even, odd = _four(a0, a1, a2, a3), _four(b0, b1, (b2[1], splat(0) - b2[0]), b3)
    return even[0], odd[0], even[1], odd[1], even[2], odd[2], even[3], odd[3]


@inner
def _pass8(data: Floats, at: int, gap: int, table: Floats, step: int) -> None:
    for k in range(gap):
        points = eight(data, at + k, gap)
        put(data, at + k, points[0])
        for j in range(1, 8):
            put(data, at + k + j * gap, times(points[j], _twiddle(table, j * k * step)))


@partial(inner_call, _nrt=False)
def transform_to_eights(data: Floats, size: int, table: Floats, done: int) -> None:
    """All passes but the last, which leaves `eight` to be taken of each run of eight points.

    They go depth first, so that most of them stay in the processor's cache.
    `done` is the radix of a first pass that the caller has made, or 1.
    """
    leaf = size // done
    while leaf > _POINTS_IN_FIRST_CACHE:
        leaf //= _radix(leaf)
    for first in range(0, size, leaf):
        span, step = size // done, done
        while span > 8:
            radix = _radix(span)
            gap, at = span // radix, first
            if span <= leaf or first % span == 0:
                while at < first + leaf:
                    if radix == 8:
                        _pass8(data, at, gap, table, step)
                    elif radix == 4:
                        _pass4(data, at, gap, table, step)
                    elif radix == 3:
                        _pass3(data, at, gap, table, step)
                    else:
                        _pass2(data, at, gap, table, step)
                    at += span
            span, step = gap, step * radix


@inner
def transform(data: Floats, size: int, table: Floats) -> None:
    """Transform the first `size` points."""
    transform_to_eights(data, size, table, 1)
    for at in range(0, size, 8):
        for j, point in enumerate(eight(data, at, 1)):
            put(data, at + j, point)


@inner
def untangle(data: Floats, places: Ints, table: Floats) -> None:
    """Turn the transform of even + j odd samples into twice the spectrum of the real signal.

    `table` holds the twiddles of the real length. The bin at the Nyquist frequency goes in one more point at the end.
    """
    size = len(places)
    for k in range(size // 2 + 1):
        mirror = places[size - k] if k else 0
        a, b = get(data, places[k]), get(data, mirror)
        even = a[0] + b[0], a[1] - b[1]
        odd = times((a[1] + b[1], b[0] - a[0]), _twiddle(table, k))
        put(data, mirror if k else size, (even[0] - odd[0], odd[1] - even[1]))
        put(data, places[k], (even[0] + odd[0], even[1] + odd[1]))
