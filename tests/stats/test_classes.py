import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest
from sklearn.metrics import confusion_matrix, f1_score

from harken.stats.classes import confusion, f1_scores, group_folds, share_interval


@given(st.integers(0, 999), st.integers(2, 7))
def test_a_group_lies_in_one_fold_and_folds_are_even(seed, n_folds):
    rng = np.random.default_rng(seed)
    groups, classes = rng.integers(20, size=200) * 3, rng.integers(4, size=200)

    folds = group_folds(groups, classes, n_folds, rng=rng)

    pairs = np.unique([groups, folds], axis=1)
    assert pairs.shape[1] == len(set(groups))
    assert np.ptp(np.bincount(pairs[1])) <= 1


def test_the_groups_of_a_class_fall_in_different_folds():
    groups = np.arange(30).repeat(4)

    folds = group_folds(groups, groups // 3, 5, rng=np.random.default_rng(0))

    assert all(len(set(folds[groups // 3 == one])) == 3 for one in range(10))


def test_confusion_and_f1_are_scikit_learns():
    true, predicted = np.random.default_rng(0).integers([[5], [4]], size=(2, 100))

    counts = confusion(true, predicted, 6)

    np.testing.assert_array_equal(counts, confusion_matrix(true, predicted, labels=range(6)))
    assert np.nanmean(f1_scores(counts)) == pytest.approx(f1_score(true, predicted, average="macro"))


@pytest.mark.parametrize("n_right", [0, 130, 200])
def test_independent_events_get_the_binomial_interval(n_right):
    interval = share_interval(np.arange(200) < n_right, np.arange(200))

    assert interval == pytest.approx(tuple(binomtest(n_right, 200).proportion_ci()), abs=0.002)


@pytest.mark.parametrize("n_groups", [6, 40])
def test_the_interval_covers_the_truth_when_groups_differ(n_groups):
    rng, covered = np.random.default_rng(0), 0
    for _ in range(400):
        groups = np.arange(n_groups).repeat(rng.integers(1, 30, n_groups))
        low, high = share_interval(rng.random(len(groups)) < rng.beta(2, 1, n_groups)[groups], groups)
        covered += low <= 2 / 3 <= high

    assert 0.92 <= covered / 400 <= 0.995
