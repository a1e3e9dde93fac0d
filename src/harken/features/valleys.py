"""Whether two sets of points are two heaps with a valley between them, or parts of one."""

import numpy as np
from scipy.special import bdtr

from harken.core.arrays import Doubles, Floats

DEPTH = 0.4
"""A valley counts where the density is shown to be under this share of the lower of the peaks beside it."""
_RIDGE = 1.0
_MOST_EDGES = 32


def valley_p_value(first: Floats, second: Floats) -> float:
    """How easily chance would leave so few points between the sets, if no valley were deeper than `DEPTH`.

    It is that of the emptiest stretch between the peaks, uncorrected for the choice, and so a score, not a true level.
    """
    places = _held_out_places(first, second)
    (left, left_width, n_left), (right, right_width, n_right) = map(_peak, np.split(places, [len(first)]))
    between = np.sort(places[(places >= left) & (places <= right)])
    if len(between) < 2:
        return 1.0
    ranks = _edge_ranks(between)
    starts, stops = (ranks[side] for side in np.triu_indices(len(ranks), 1))
    n_inside, widths = stops - starts - 1, DEPTH * (between[stops] - between[starts])
    p_values = [
        bdtr(n_inside, n_inside + count, widths / (widths + width + 1e-9))
        for width, count in ((left_width, n_left), (right_width, n_right))
    ]
    return float(np.maximum(*p_values).min())


def _held_out_places(first: Floats, second: Floats) -> Doubles:
    """Each point's place on the line that best parts the sets, as fitted without that point.

    With more dimensions than points, any two sets lie far apart on a line that was fitted to them.
    """
    points = np.vstack([first, second], dtype=np.float64)
    points -= points.mean(axis=0)
    sides = np.repeat([-len(second), len(first)], [len(first), len(second)]) / len(points)
    scatter = points.T @ points
    apart = np.sum((sides @ points) ** 2) / (sides @ sides)
    ridge = _RIDGE * (np.trace(scatter) - apart) / min(points.shape) + 1e-6 * apart + 1e-30
    solved = points @ np.linalg.inv(scatter + ridge * np.eye(len(scatter)))
    leverages = np.einsum("ij,ij->i", solved, points) + 1 / len(points)
    places: Doubles = sides - (sides - solved @ (sides @ points)) / (1 - leverages)
    return places


def _peak(places: Doubles) -> tuple[float, float, int]:
    """The middle and the width of the shortest stretch that holds most of the points, and the gaps in it."""
    places, count = np.sort(places), len(places) // 2 + (2 < len(places) < 16)
    widths = places[count:] - places[: len(places) - count]
    first = int(widths.argmin())
    return places[first + count // 2], widths[first], count


def _edge_ranks(places: Doubles) -> np.typing.NDArray[np.intp]:
    """The points on either side of evenly spaced places, which include the ends of every wide gap."""
    after = np.searchsorted(places, np.linspace(places[0], places[-1], _MOST_EDGES))
    return np.unique(np.clip([after - 1, after], 0, len(places) - 1))
