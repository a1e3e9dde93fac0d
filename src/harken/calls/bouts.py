"""From the scores of a classifier's windows to bouts, with edges that lie on the sound."""

import numpy as np
from scipy.ndimage import maximum_filter1d

from harken.calls.sought import DISTINCT, KIN, RIVAL, SCORE, SURE, Sought
from harken.core.arrays import Bools, Floats, Ints

_RIVAL_REACH_WINDOWS, _KIN_WORTH = 3, 0.25
_QUIET_FRAMES, _OVER_FLOOR_DB, _UNDER_PEAK_DB, _FLOOR_PERCENT = 5, 6, 35, 5


def sure_windows(tracks: Floats, sought: Sought) -> Bools:
    """Those that are well ahead of the rivals. The middle of a crow can pass for a dog, but its ends do not."""
    nearby = maximum_filter1d(tracks[:, RIVAL], 2 * _RIVAL_REACH_WINDOWS + 1)
    return np.asarray(np.maximum(tracks[:, DISTINCT] - tracks[:, RIVAL], tracks[:, SURE] - nearby) >= sought.start)


def join_windows(tracks: Floats, sought: Sought) -> Ints:
    """The first and the last window of each passage that may hold what is sought."""
    is_promising = np.maximum(tracks[:, SURE] - tracks[:, RIVAL], _KIN_WORTH * tracks[:, KIN]) >= sought.doubt
    runs = _runs(is_promising | (tracks[:, SCORE] >= sought.hold))
    n_promising = np.append(0, np.cumsum(is_promising))
    firsts, lasts = (runs[n_promising[runs[:, 1]] > n_promising[runs[:, 0]]] - [0, 1]).T
    is_apart = firsts[1:] - lasts[:-1] > sought.reach
    return np.column_stack([np.append(firsts[:1], firsts[1:][is_apart]), np.append(lasts[:-1][is_apart], lasts[-1:])])


def tightened(levels_db: Floats, start: int, stop: int, *, window: int) -> tuple[int, int]:
    """The frames where the sound rises from quiet and falls back. `start` and `stop` are those of its windows."""
    first, stop = max(start - 3 * window, 0), min(stop, len(levels_db))
    around = levels_db[first : stop + 3 * window]
    # The ends alone tell the background: a long sound would outvote it.
    floor_db = np.percentile(np.append(around[: 4 * window], around[-4 * window :]), _FLOOR_PERCENT)
    is_loud = around > max(floor_db + _OVER_FLOOR_DB, levels_db[start:stop].max() - _UNDER_PEAK_DB)
    end = first + len(around)
    onset, offset = first + _onset(is_loud, start - first, window), end - _onset(is_loud[::-1], end - stop, window)
    return (onset, offset) if onset < offset else (start, stop)


def _onset(is_loud: Bools, start: int, window: int) -> int:
    """The first rise in the window, or else the last shortly before it. Without one, the window's middle half."""
    runs = _runs(is_loud)
    rises = runs[runs[:, 0] - np.append(-_QUIET_FRAMES, runs[:, 1])[:-1] >= _QUIET_FRAMES, 0]
    if start == 0 and is_loud[:_QUIET_FRAMES].any():
        return int(rises[0])
    if len(inside := rises[(rises >= start) & (rises < start + window)]):
        return int(inside[0])
    before = rises[(rises < start) & (rises >= start - window)]
    return int(before[-1]) if len(before) else start and start + window // 4


def _runs(is_so: Bools) -> Ints:
    return np.flatnonzero(np.diff(is_so, prepend=False, append=False)).reshape(-1, 2)
