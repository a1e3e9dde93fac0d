import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from harken.stats.folds import Truth, assign_folds
from harken.stats.matching import Intervals

ROWS = st.lists(st.tuples(st.integers(0, 2), st.integers(0, 40), st.integers(1, 12)), max_size=8)


def intervals(rows):
    groups, starts, lengths = np.array(rows, int).reshape(-1, 3).T
    return Intervals(groups, starts.astype(float), (starts + lengths).astype(float))


def seconds(rows):
    return {(group, second) for group, start, length in rows for second in range(start, start + length)}


@given(ROWS, ROWS, ROWS, st.booleans())
def test_time_is_counted_as_second_by_second(present, absent, hits, is_complete):
    tally = Truth(intervals(present), intervals(absent), is_complete).tally(intervals(hits))

    true, scored, claimed = seconds(present), seconds(present + absent), seconds(hits)
    assert tally[:4] == (len(scored), len(claimed & scored - true), len(true - claimed), len(true & claimed))


def test_sparse_tags_are_excerpts_and_untagged_time_is_not_scored():
    truth = Truth(intervals([(0, 10, 3), (0, 50, 3)]), intervals([(0, 70, 3), (0, 80, 3)]), is_complete=False)

    tally = truth.tally(intervals([(0, 0, 30), (0, 60, 5), (0, 71, 4)]))

    assert (tally.found, tally.false, tally.missed) == (1, 1, 1)
    assert tally.accuracy == pytest.approx(7 / 12)


def test_complete_tags_need_a_hit_of_their_own():
    truth = Truth(intervals([(0, 10, 4), (0, 15, 4)]), intervals([(0, 0, 100)]), is_complete=True)

    tally = truth.tally(intervals([(0, 10, 9), (0, 60, 5), (1, 0, 5)]))

    assert (tally.found, tally.false, tally.missed, tally.f1) == (1, 1, 1, 0.5)
    assert tally.larger_class == pytest.approx(0.92)


def test_every_fold_gets_its_share_of_a_rare_class():
    has_class = np.arange(40) % 8 == 3

    folds = assign_folds(has_class, 5, rng=np.random.default_rng(0))

    assert sorted(folds[has_class]) == [0, 1, 2, 3, 4]
    assert np.bincount(folds).tolist() == [8] * 5
