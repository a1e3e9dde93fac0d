"""The vote between methods."""

from collections.abc import Sequence

import numpy as np

from harken.core.arrays import Doubles
from harken.search.engine import SPARE_HITS, Found, Request
from harken.search.judge import Hits
from harken.search.overlaps import strongest
from harken.search.results import best_of
from harken.stats.matching import Intervals, find_overlaps

_SAME_SOUND_SHARE = 0.5
"""Of the shorter of two hits."""
_BEST_VOTE = 0.999


def intervals_of(hits: Hits) -> Intervals:
    return Intervals(hits["recording_id"], hits["start_s"], hits["end_s"])


def vote(results: Sequence[Found], request: Request) -> Found:
    """A sound scores the mean of the methods that searched its recording, and lies where the surest of them put it."""
    hits = np.concatenate([found.hits for found in results])
    voters = [~np.isin(hits["recording_id"], [one.id for one in found.unsearched]) for found in results]
    means = np.sum([_support(hits, found.hits) for found in results], axis=0) / np.sum(voters, axis=0)
    is_example, bands_hz = hits["score"] == 1, np.column_stack([hits["low_hz"], hits["high_hz"]])
    ranks = (is_example + means + hits["score"] / 1_000).astype(np.float32)
    hits["score"] = np.where(is_example, 1, np.minimum(means, _BEST_VOTE))
    rows, _ = strongest(hits["recording_id"], hits["start_s"], hits["end_s"], ranks, bands_hz)
    # Examples may overlap each other, so all stay as the first method has them.
    rows = np.union1d(rows, np.flatnonzero(is_example[: len(results[0].hits)]))
    rows = rows[~is_example[rows] | (rows < len(results[0].hits)) | ~voters[0][rows]]
    left_out = set.intersection(*({one.id for one in found.unsearched} for found in results))
    return Found(
        best_of(hits[rows], request.top + SPARE_HITS),
        [grid for found in results for grid in found.grids],
        [one for one in results[0].unsearched if one.id in left_out],
        [problem for found in results for problem in found.problems],
        tuple(note for found in results for note in found.notes),
        tuple(version for found in results for version in found.encoders),
    )


def _support(hits: Hits, others: Hits) -> Doubles:
    """For each hit, the best score of the `others` that are the same sound."""
    first, second, best = intervals_of(hits), intervals_of(others), np.zeros(len(hits))
    for pairs in find_overlaps(first, second):
        is_same = pairs.shared_s > _SAME_SOUND_SHARE * np.minimum(
            first.duration_s[pairs.first], second.duration_s[pairs.second]
        )
        np.maximum.at(best, pairs.first[is_same], others["score"][pairs.second[is_same]])
    return best
