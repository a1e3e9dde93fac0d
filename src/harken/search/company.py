"""A second look at each event among its neighbours in time: sounds come in bouts, so good neighbours count."""

import numpy as np

from harken.bands.lanes import LANES, kernel, load, splat, total
from harken.core.arrays import Doubles, Floats, Ints

_NEAR_DURATIONS, _FAR_DURATIONS, _REACH_DURATIONS = 8, 60, 200
_NEGLIGIBLE = 0.03


def company(groups: Ints, times: Doubles, overall: Floats, votes: dict[str, Floats]) -> dict[str, Floats]:
    """For events in order of group and time, counted in typical durations: the support of each kind of voter."""
    measures: dict[str, Floats] = {}
    for voter, odds in votes.items():
        rows = _support(groups, times, odds.astype(np.float32), np.flatnonzero(odds > _NEGLIGIBLE), overall)
        names = [f"{reach}_{voter}_{pooling}" for reach in ("near", "far", "alike") for pooling in ("sum", "best")]
        measures |= dict(zip(names, np.log(rows + np.float32(_NEGLIGIBLE)), strict=True))
    return measures


@kernel
def _support(groups: Ints, times: Doubles, odds: Floats, voters: Ints, overall: Floats) -> Floats:
    out, first, width = np.zeros((6, len(times)), np.float32), 0, overall.shape[1]
    for row in range(len(times)):
        while first < len(voters) and (
            groups[voters[first]] < groups[row]
            or (groups[voters[first]] == groups[row] and times[voters[first]] < times[row] - _REACH_DURATIONS)
        ):
            first += 1
        for at in range(first, len(voters)):
            other = voters[at]
            if groups[other] != groups[row] or times[other] > times[row] + _REACH_DURATIONS:
                break
            if other == row:
                continue
            products = splat(0)
            for column in range(0, width, LANES):
                products = products + load(overall, row * width + column) * load(overall, other * width + column)
            square = (times[other] - times[row]) ** 2
            near, far = odds[other] / (1 + square / _NEAR_DURATIONS**2), odds[other] / (1 + square / _FAR_DURATIONS**2)
            for kind, vote in enumerate((near, far, far * max(total(products), 0.0) ** 3)):
                out[2 * kind, row] += vote
                out[2 * kind + 1, row] = max(out[2 * kind + 1, row], vote)
    return out
