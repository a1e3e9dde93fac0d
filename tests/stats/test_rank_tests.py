from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import fisher_exact, mannwhitneyu, rankdata
from stats.nulls import applause, false_positives

from harken.stats import rank_tests
from harken.stats.rank_tests import can_be_significant, holm, mann_whitney, pairwise_tests

tied = st.lists(st.sampled_from([0, 0, 0, 1, 2, 2.5, 7]), min_size=1, max_size=6).map(np.array)


@given(tied, tied)
def test_p_values_are_those_of_dealing_tied_values_in_every_way(first, second):
    ranks = rankdata([*first, *second])
    sums, observed = np.sum(list(combinations(ranks, len(first))), axis=1), ranks[: len(first)].sum()

    found = mann_whitney(first, second)

    assert (found.p_greater, found.p_less) == pytest.approx((np.mean(sums >= observed), np.mean(sums <= observed)))
    assert found.u == mannwhitneyu(first, second, method="asymptotic").statistic


@pytest.mark.parametrize(
    ("sizes", "method", "error"), [((40, 40), "exact", 1e-9), ((300, 4), "exact", 1e-9), ((90, 70), "asymptotic", 0.01)]
)
def test_without_ties_p_values_are_scipys(sizes, method, error):
    rng = np.random.default_rng(0)
    first, second = rng.normal(0.4, 1, sizes[0]), rng.normal(0, 1, sizes[1])

    found = mann_whitney(first, second)

    expected = [mannwhitneyu(first, second, alternative=side, method=method).pvalue for side in ("greater", "less")]
    assert [found.p_greater, found.p_less] == pytest.approx(expected, rel=error)
    assert found.is_exact == (method == "exact")


@pytest.mark.parametrize(("ones", "zeros"), [((4, 6), (100, 9000)), ((90, 800), (2000, 24_000))])
def test_two_values_give_fishers_exact_test_at_any_size(ones, zeros):
    first, second = (np.repeat([1.0, 0.0], counts) for counts in zip(ones, zeros, strict=True))

    assert mann_whitney(first, second).p_greater == pytest.approx(fisher_exact([ones, zeros], "greater").pvalue)


def test_the_approximation_holds_far_out_in_the_tail_of_a_rare_sound(monkeypatch):
    rng = np.random.default_rng(0)
    first, second = applause(14, zeros=0.3, rng=rng), applause(4000, zeros=0.93, rng=rng)
    approximate = mann_whitney(first, second)
    monkeypatch.setattr(rank_tests, "_EXACT_SIZE", 10_000)

    exact = mann_whitney(first, second)

    assert (approximate.is_exact, exact.is_exact, exact.p_greater < 1e-3) == (False, True, True)
    assert approximate.p_greater == pytest.approx(exact.p_greater, rel=0.05)


def test_holm_steps_down_and_never_reverses_an_order():
    assert holm(np.array([0.04, 0.01, 0.03, 0.005, 0.9])) == pytest.approx([0.09, 0.04, 0.09, 0.025, 0.9])


def test_groups_that_do_not_differ_seldom_seem_to():
    of_tests, of_families = false_positives(400, (5, 12, 20), zeros=0.5)

    assert 0.03 < of_tests < 0.06
    assert of_families < 0.065


@pytest.mark.parametrize("sizes", [(3, 3), (3, 4), (3, 5), (1, 38), (1, 39), (25, 30)])
def test_a_pair_can_be_significant_if_the_widest_difference_is(sizes):
    table = pairwise_tests({"high": 100.0 + np.arange(sizes[0]), "low": np.arange(sizes[1])})

    assert can_be_significant(*sizes, n_tests=2) == table["significant"].any()
