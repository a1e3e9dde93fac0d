from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from harken.stats import matching
from harken.stats.matching import Intervals, find_overlaps, match_intervals

TRIPLES = st.lists(st.tuples(st.integers(0, 1), st.integers(0, 20), st.sampled_from([1, 2, 5, 7, 9, 40])), max_size=25)


def intervals(triples):
    group, start_s, duration_s = np.array(triples, dtype=float).reshape(-1, 3).T
    return Intervals(group.astype(int), start_s, start_s + duration_s)


def match_by_sets(hits, truth, min_iou):
    def seconds(group, start, duration):
        return {(group, second) for second in range(start, start + duration)}

    free = {index: seconds(*event) for index, event in enumerate(truth)}
    for hit in (seconds(*hit) for hit in hits):
        ious = {index: len(hit & event) / len(hit | event) for index, event in free.items()}
        best = max((index for index in ious if ious[index] >= min_iou), key=ious.get, default=-1)
        free.pop(best, None)
        yield best


@pytest.mark.parametrize("batch", [3, 1000])
@given(hits=TRIPLES, truth=TRIPLES, min_iou=st.sampled_from([0.01, 0.3, 0.5, 1]))
def test_matching_equals_trying_all_pairs(batch, hits, truth, min_iou):
    with patch.object(matching, "_PAIRS_AT_ONCE", batch):
        matched = match_intervals(intervals(hits), intervals(truth), min_iou=min_iou)

    assert matched.tolist() == list(match_by_sets(hits, truth, min_iou))


def test_a_point_matches_only_the_same_point():
    hits, truth = intervals([(0, 1, 0), (0, 5, 0)]), intervals([(0, 0, 2), (0, 5, 0)])

    assert match_intervals(hits, truth, min_iou=0.3).tolist() == [-1, 1]


def test_one_long_event_does_not_bring_back_all_pairs():
    calls = [(0, second, 0.5) for second in range(5000)]

    pairs = sum(len(batch.iou) for batch in find_overlaps(intervals(calls), intervals([(0, 0, 5000), *calls])))

    assert pairs == 2 * len(calls)
