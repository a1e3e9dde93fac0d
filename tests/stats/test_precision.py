import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import beta
from stats.reviews import SHAPES, trials

from harken.core.errors import InputError
from harken.stats.precision import audit_sample, threshold_for


def audited(scores, truth, count, wanted):
    rng, verdicts = np.random.default_rng(0), np.full(len(scores), np.nan)
    chosen = audit_sample(scores, np.zeros(len(scores), bool), count, rng=rng)
    verdicts[chosen] = truth[chosen]
    return threshold_for(scores, verdicts, wanted, rng=rng)


@given(st.lists(st.tuples(st.integers(0, 9), st.booleans()), min_size=1), st.sampled_from([0.5, 0.8, 1]))
def test_a_full_review_is_exact(hits, wanted):
    scores, truth = np.array(hits, float).T
    best = min((cut for cut in scores if truth[scores >= cut].mean() >= wanted), default=None)

    found = audited(scores, truth, len(hits), wanted)

    assert found.low == found.threshold == found.high == best
    if best is not None:
        assert found.precision_low == found.precision == found.precision_high == truth[scores >= best].mean()
        assert found.n_kept == (scores >= best).sum()


@pytest.mark.parametrize(("n_hits", "n_verdicts"), [(60, 30), (140, 40)])
def test_intervals_cover_and_the_threshold_delivers(n_hits, n_verdicts):
    means = trials(15, SHAPES, n_hits, n_verdicts, wanted=0.8).mean(numeric_only=True)

    assert means["precision_covered"] > 0.92
    assert means["threshold_covered"] > 0.92
    assert means["delivered"] == pytest.approx(0.8, abs=0.04)


def test_equal_scores_give_jeffreys_interval_for_a_proportion():
    verdicts = np.concatenate([np.ones(80), np.zeros(20), np.full(100_000, np.nan)])

    found = threshold_for(np.ones(len(verdicts)), verdicts, 0.7, rng=np.random.default_rng(0))

    assert (found.precision_low, found.precision_high) == pytest.approx(beta.interval(0.95, 80.5, 20.5), abs=0.01)


def test_a_densely_reviewed_range_does_not_outvote_the_rest():
    scores, verdicts = np.linspace(1, 0, 10_000), np.full(10_000, np.nan)
    verdicts[:500], verdicts[500::200] = 1, 0

    assert threshold_for(scores, verdicts, 0.5, rng=np.random.default_rng(0)).n_kept == 1000


def test_a_few_right_hits_atop_a_million_are_found():
    scores = np.random.default_rng(1).beta(1, 8, 1_000_000)
    truth = scores > np.sort(scores)[-2001]

    found = audited(scores, truth, 200, 0.9)

    assert found.precision_low <= truth[scores >= found.threshold].mean() <= found.precision_high
    assert found.n_kept == pytest.approx(2000 / 0.9, rel=0.2)


def test_all_right_keeps_all_without_claiming_certainty_and_all_wrong_keeps_none():
    scores = np.linspace(0, 1, 5000)

    right, wrong = audited(scores, np.ones(5000), 100, 0.9), audited(scores, np.zeros(5000), 100, 0.9)

    assert (right.threshold, right.high, right.n_kept, right.precision_high) == (0, 0, 5000, 1)
    assert 0.94 < right.precision_low < 0.99
    assert (wrong.threshold, wrong.high, wrong.n_kept) == (None, None, 0)


@pytest.mark.parametrize(("n_top", "wanted", "message"), [(19, 0.9, "at least 20"), (50, 0.9, "span"), (50, 90, "0.9")])
def test_a_review_that_cannot_tell_is_refused(n_top, wanted, message):
    verdicts = np.where(np.arange(500) < n_top, 1, np.nan)

    with pytest.raises(InputError, match=message):
        threshold_for(np.linspace(1, 0, 500), verdicts, wanted, rng=np.random.default_rng(0))


@given(st.lists(st.tuples(st.integers(0, 5), st.booleans())), st.integers(0, 30))
def test_an_audit_takes_unreviewed_hits_once_each(hits, count):
    scores, is_reviewed = np.array(hits, float).reshape(-1, 2).T

    chosen = audit_sample(scores, is_reviewed > 0, count, rng=np.random.default_rng(0))

    assert len(set(chosen)) == len(chosen) == min(count, (is_reviewed == 0).sum())
    assert not is_reviewed[chosen].any()


@pytest.mark.parametrize("power", [0.05, 1, 20])
def test_the_smallest_audit_spans_the_scores(power):
    assert audited(np.linspace(0, 1, 50_000) ** power, np.ones(50_000), 20, 0.5).n_kept == 50_000
