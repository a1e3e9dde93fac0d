import math
import zlib
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chisquare, spearmanr
from scipy.stats.contingency import association, crosstab
from sklearn.linear_model import Ridge

from benchmarks.peers import sequences as plain
from harken.sequences.blocks import Blocks, Layout, common_lengths
from harken.sequences.clusters import coarsened, consensus, points_of, types_of
from harken.sequences.continuous import area_under, coverage_curve, predict_next
from harken.sequences.entropy import accumulation, gains_bits
from harken.sequences.lz77 import lz_sizes, phrases
from harken.sequences.measures import deflate_sizes, permuted
from harken.sequences.ranks import agreement, ranks_of
from harken.sequences.repair import grammar, repair_sizes
from harken.sequences.resampling import Estimate, ratio_of
from harken.sequences.sorting import drift_of, repeats_nothing
from harken.sequences.sources import cramers_v, share_between

corpora = st.sampled_from([1, 2, 3, 40, 4095]).flatmap(
    lambda top: st.lists(st.lists(st.integers(0, top), min_size=1, max_size=16), min_size=1, max_size=12)
)
sizes = st.lists(st.integers(1, 60), min_size=1, max_size=12)


def arrays(blocks):
    return np.concatenate(blocks), np.concatenate([np.arange(len(block)) for block in blocks])


def layout(lengths):
    sequences = np.arange(len(lengths)).repeat(lengths)
    return Layout(sequences, sequences)


@given(corpora)
def test_repair_decodes_to_its_input_and_agrees_with_plain_python(blocks):
    types, steps = arrays(blocks)
    symbols, rules, first_rule = grammar(types, steps)

    def expanded(symbol):
        return (
            [symbol] if symbol < first_rule else [one for part in rules[symbol - first_rule] for one in expanded(part)]
        )

    pieces = list(map(expanded, symbols))
    assert [one for piece in pieces for one in piece] == types.tolist()
    assert set(np.cumsum(list(map(len, blocks)))) <= set(np.cumsum(list(map(len, pieces))))
    assert (symbols.tolist(), list(map(tuple, rules.tolist()))) == plain.repair(blocks)
    assert repair_sizes(np.array([types[::-1], types]), steps)[1] == len(symbols) + 2 * len(rules)


@given(corpora)
def test_lz77_decodes_to_its_input_and_agrees_with_plain_python(blocks):
    (types, steps), decoded = arrays(blocks), []
    found = phrases(types, steps)

    for start, length in found.tolist():
        for at in range(length):
            decoded.append(decoded[start + at])
        decoded += [start] * (length == 0)

    assert decoded == types.tolist()
    assert np.maximum(found[:, 1], 1).tolist() == plain.lz77(blocks)
    assert lz_sizes(np.array([types[::-1], types]), steps)[1] == len(found)


@given(corpora)
def test_the_gain_agrees_with_plain_python(blocks):
    types, steps = arrays(blocks)

    gain = gains_bits(np.array([types[::-1], types]), steps)[1]

    assert gain == pytest.approx(plain.gain_bits(blocks), abs=1e-9) if steps.any() else math.isnan(gain)


def test_a_cycle_of_four_tells_two_bits():
    assert gains_bits(np.arange(16_000)[None] % 4, np.arange(16_000) % 16)[0] == pytest.approx(2, abs=0.02)


def test_deflate_tells_types_apart_beyond_a_byte():
    types = np.random.default_rng(0).integers(2, size=(1, 2000))

    assert deflate_sizes(types)[0] == len(zlib.compress(bytes(types[0].tolist()))) - 6
    assert deflate_sizes(256 * types)[0] > 250


def test_beta_is_one_if_every_event_is_new_and_zero_if_none_is():
    lengths, rng = np.array([16, 3, 9, 16, 1]), np.random.default_rng(0)

    assert accumulation(np.arange(45), lengths, rng=rng) == pytest.approx(1)
    assert accumulation(np.zeros(45, np.int64), lengths, rng=rng) == 0


def test_shuffles_stay_in_their_groups_and_all_are_equally_likely():
    rows = permuted(np.arange(6), np.array([7, 2, 7, 2, 7, 5]), 12_000, rng=np.random.default_rng(0))

    counts = Counter(map(tuple, rows.tolist()))

    assert len(counts) == 12
    assert all({row[0], row[2], row[4]} == {0, 2, 4} and row[5] == 5 for row in counts)
    assert chisquare(list(counts.values())).pvalue > 0.01


@given(st.lists(sizes, min_size=2, max_size=4), st.integers(16, 400))
def test_matched_draws_have_the_same_lengths_and_neither_overlap_nor_cross(several, most):
    layouts = list(map(layout, several))
    lengths = common_lengths([one.blocks for one in layouts], most)

    for one in layouts:
        drawn = one.blocks.matched(lengths, rng=np.random.default_rng(most))
        assert sorted(drawn.lengths) == sorted(lengths)
        assert len(set(drawn.rows)) == lengths.sum() <= most
        assert (one.sequences[drawn.starts] == one.sequences[drawn.starts + drawn.lengths - 1]).all()


def test_a_rich_corpus_is_matched_to_the_small_ones_own_blocks():
    assert common_lengths([layout([35, 4]).blocks, layout([900]).blocks], 5000).tolist() == [16, 16, 4, 3]


def test_ranks_share_ties_skip_what_is_unknown_and_agree_as_spearmans():
    profiles = np.array([[0.1, 9, 0.5, 0.8, 0.8, 0.9], [0.3, 0, 0.5, 0.7, 0.7, 1], [0.2, *[np.nan] * 5]])
    first, second = (ranks_of(np.random.default_rng(seed).random((5, 6))) for seed in (1, 2))

    np.testing.assert_array_equal(ranks_of(profiles), [[3, 1.5, 2], [1, 1.5, 1], [2, np.nan, np.nan]])
    assert agreement(first[:, :2], second[:, :2]) == pytest.approx(spearmanr(first[:, :2], second[:, :2], axis=None)[0])


def test_half_samples_give_the_standard_error_of_a_mean():
    values = np.random.default_rng(0).normal(size=15)

    found = ratio_of(values, np.ones(15), rng=np.random.default_rng(0))

    assert found == pytest.approx(Estimate(values.mean(), values.std(ddof=1) / 15**0.5, 14), rel=0.08)
    assert math.isnan(ratio_of(values[:2], np.ones(2), rng=np.random.default_rng(0)).interval()[0])


def test_associations_agree_with_scipy_and_least_squares():
    rng = np.random.default_rng(0)
    first, second, values = rng.integers(3, size=90), 2 * rng.integers(5, size=90), rng.normal(size=(90, 1))

    assert cramers_v(first, second) == pytest.approx(association(crosstab(first, second).count))
    marks = np.eye(3)[first]
    assert share_between(values, first) == pytest.approx(Ridge(1e-9).fit(marks, values).score(marks, values))


def test_coverage_of_a_line_is_the_spacing_of_its_points():
    sizes, rng = np.array([100, 200, 400]), np.random.default_rng(0)

    curve = coverage_curve(rng.random((2000, 1), np.float32), 250, sizes, rng=rng, draws=30)

    np.testing.assert_allclose(curve, 1 / (2 * sizes), rtol=0.1)
    assert area_under(np.array([3.0, 2, 1]), sizes) == pytest.approx(2)


@pytest.mark.parametrize(("memory", "offsets", "r2", "over_null"), [(0.6, 0, 0.36, 0.36), (0, 1, 0.25, 0)])
def test_prediction_counts_memory_but_not_the_source(memory, offsets, r2, over_null):
    rng, order = np.random.default_rng(0), layout([256] * 40)
    values = rng.normal(size=(len(order), 3))
    for at in range(1, len(values)):
        values[at] += memory * values[at - 1]
    values += offsets * rng.normal(size=(40, 3))[order.sources]

    found = predict_next(values, order.blocks, order.sources, order.sources % 5, order.strata(8), rng=rng, shuffles=19)

    assert (found.r2, found.over_null.value) == pytest.approx((r2, over_null), abs=0.06)
    assert (found.p_value <= 0.05) == bool(memory)


def test_held_out_events_change_nothing_in_the_training_events_types():
    values, is_known = np.random.default_rng(0).normal(size=(200, 6)).astype(np.float32), np.arange(200) < 150

    def typed(values):
        points, rng = points_of(values, has_mixed_units=True, is_known=is_known), np.random.default_rng(0)
        typings = [types_of(points, 5, rng=rng, is_known=is_known) for _ in range(3)]
        return consensus(typings, 5, rng=rng, is_known=is_known)[is_known]

    np.testing.assert_array_equal(
        typed(values), typed(np.where(is_known[:, None], values, values * [50, 1, 1, 1, 1, 1] + 9))
    )


def test_coarsening_joins_the_nearest_types():
    types = coarsened(np.array([[0.0], [10], [1], [11]], np.float32), np.arange(4))

    assert types[0] == types[2] != types[1] == types[3]


def test_sorting_is_noticed_but_a_cycle_is_not():
    order, values = layout([60] * 5), np.random.default_rng(0).integers(6, size=(5, 60)).astype(float)
    ascending = np.sort(values).ravel()

    assert drift_of(ascending, order) == (25, 0)
    assert repeats_nothing(ascending, order)
    for unsorted in (values.ravel(), np.arange(300.0) % 6):
        assert drift_of(unsorted, order) is None
        assert not repeats_nothing(unsorted, order)


def test_blocks_keep_the_remainder():
    blocks = layout([33, 2]).blocks

    assert (blocks.starts.tolist(), blocks.lengths.tolist()) == ([0, 16, 32, 33], [16, 16, 1, 2])
    assert [Blocks(blocks.starts, blocks.lengths).count_runs(n) for n in (1, 2, 3)] == [35, 31, 28]
