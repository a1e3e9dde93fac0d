"""One event from each heap of overlapping candidates."""

import math

import numpy as np

from harken.bands.lanes import kernel
from harken.core.arrays import Doubles, Floats, Ints

_MOST_OVERLAP = 0.3
"""Of the shorter of two events."""
_VOTER_IOU = 0.4
_VOTE_SHARPNESS = 2.0


def strongest(
    groups: Ints, starts: Doubles, stops: Doubles, log_odds: Floats, bands_hz: Doubles | None = None
) -> tuple[Ints, Doubles]:
    """The intervals that no better one of their group overlaps much, by group and time.

    Each comes with its start and stop as voted by its near copies, and the weight of those votes.
    With rows of low and high `bands_hz`, sounds in separate bands do not overlap.
    """
    order = np.lexsort((starts, groups))
    ranking = np.argsort(-log_odds[order], kind="stable")
    bands_hz = np.zeros((len(order), 2)) if bands_hz is None else bands_hz[order]
    votes = _suppress(groups[order], starts[order], stops[order], bands_hz, log_odds[order], ranking)
    kept = votes[:, 2] > 0
    return order[kept], votes[kept]


@kernel
def _suppress(
    groups: Ints, starts: Doubles, stops: Doubles, bands: Doubles, log_odds: Floats, ranking: Ints
) -> Doubles:
    votes, is_beaten, reach = np.zeros((len(starts), 3)), np.zeros(len(starts), np.bool_), stops.copy()
    for at in range(1, len(starts)):
        if groups[at] == groups[at - 1]:
            reach[at] = max(reach[at], reach[at - 1])
    for best in ranking:
        if is_beaten[best]:
            continue
        other, length = best, stops[best] - starts[best]
        while other and groups[other - 1] == groups[best] and reach[other - 1] > starts[best]:
            other -= 1
        start = stop = weights = 0.0
        while other < len(starts) and groups[other] == groups[best] and starts[other] < stops[best]:
            shared, other_length = (
                min(stops[best], stops[other]) - max(starts[best], starts[other]),
                stops[other] - starts[other],
            )
            is_apart = bands[best, 0] > bands[other, 1] or bands[other, 0] > bands[best, 1]
            if shared > _MOST_OVERLAP * min(length, other_length) and not is_apart:
                is_beaten[other] = True
            if shared > _VOTER_IOU * (length + other_length - shared):
                weight = math.exp(_VOTE_SHARPNESS * min(log_odds[other] - log_odds[best], 0))
                start, stop, weights = start + weight * starts[other], stop + weight * stops[other], weights + weight
            other += 1
        votes[best, 0], votes[best, 1], votes[best, 2] = start / weights, stop / weights, weights
    return votes
