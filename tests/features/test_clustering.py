import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import make_circles
from sklearn.metrics import adjusted_rand_score

from harken.features.clustering import MOST_SAMPLED, STRAY, find_groups
from harken.features.projection import neighbour_map
from harken.features.regrouping import regrouped


def heaps(sizes, *, width=40, apart=16, seed=0):
    """Gaussians of different spreads, each stretched in its own directions."""
    rng, truth = np.random.default_rng(seed), np.repeat(np.arange(len(sizes)), sizes)
    spreads = np.array([rng.permutation(np.arange(1, width + 1) ** -0.5) * rng.uniform(1, 2) for _ in sizes])
    points = rng.normal(size=(len(truth), width)) * spreads[truth] + apart / 2**0.5 * np.eye(width)[truth]
    return points.astype(np.float32), truth


def groups(points, **options):
    return find_groups(np.asarray(points, np.float32), rng=np.random.default_rng(0), **options)


@pytest.mark.parametrize("sizes", [(5, 4), (10, 9, 8), (1_000, 200, 50, 12), (30,) * 25, (MOST_SAMPLED, 3_000, 60)])
def test_heaps_of_any_size_are_found_and_numbered_by_size(sizes):
    points, truth = heaps(sizes)

    found = groups(points)

    assert adjusted_rand_score(truth, found) == 1
    assert np.bincount(found).tolist() == list(sizes)


def test_a_ring_inside_another_is_two_groups():
    points, truth = make_circles(1_000, noise=0.04, factor=0.5, random_state=0)

    assert adjusted_rand_score(truth, groups(points)) == 1


def test_heaps_that_touch_are_parted_at_the_valley():
    truth = np.arange(1_000) % 2
    points = np.random.default_rng(0).normal(size=(1_000, 10))
    points[:, 0] += 5.5 * truth

    assert adjusted_rand_score(truth, groups(points)) > 0.95


@pytest.mark.parametrize("count", [30, 1_000])
@pytest.mark.parametrize("width", [1, 2, 200])
def test_one_heap_is_one_group(count, width):
    assert not groups(np.random.default_rng(1).normal(size=(count, width))).any()


def test_a_peak_that_slides_through_a_spectrum_is_one_group_though_its_path_is_bent():
    rng = np.random.default_rng(0)
    spectra = np.exp(-(((rng.random((2_000, 1)) - np.linspace(0, 1, 60)) / 0.1) ** 2))

    assert not groups(spectra + rng.normal(0, 0.05, spectra.shape)).any()


def test_copies_of_a_sound_are_no_group_of_their_own():
    points, truth = heaps((40, 30))

    assert groups(np.tile(points, (25, 1))).tolist() == np.tile(truth, 25).tolist()


def test_a_few_sounds_repeated_exactly_are_a_group_each():
    truth = np.repeat([0, 1, 2], [60, 30, 10])

    assert groups(np.eye(3)[truth]).tolist() == truth.tolist()


def test_odd_rows_and_small_groups_may_stay_ungrouped():
    points, truth = heaps((200, 100, 8))
    odd = np.random.default_rng(1).normal(0, 6, (5, 40))

    found = groups(np.vstack([points, odd]), smallest=20, strays=True)

    assert (found[300:] == STRAY).all()
    assert np.mean(found[:300] == truth[:300]) > 0.98


def test_neither_the_order_of_the_rows_nor_their_unit_matters():
    points, _ = heaps((80, 50, 30), apart=5)

    assert groups(points[::-1] * 2.0**-40).tolist() == groups(points)[::-1].tolist()


@given(count=st.integers(1, 70), width=st.integers(1, 6), levels=st.sampled_from([1, 2, 5, 1_000]))
@pytest.mark.filterwarnings("error")
def test_any_rows_get_groups_and_places_however_few_or_tied(count, width, levels):
    rng = np.random.default_rng([count, width, levels])
    points = rng.integers(levels, size=(count, width)).astype(np.float32)

    found, places = groups(points), neighbour_map(points, rng=rng)

    sizes, copies = np.bincount(found), np.unique(points, axis=0, return_inverse=True)[1].ravel()
    assert sizes.all()
    assert sizes.tolist() == sorted(sizes, reverse=True)
    assert len(set(zip(copies, found, strict=True))) == copies.max() + 1
    assert ((places >= -1e-6) & (places <= 1 + 1e-6)).all()
    assert regrouped(points, np.zeros(count, int), 3, rng=rng).max() + 1 == min(3, copies.max() + 1)


def test_a_given_number_is_reached_by_joining_the_closest_groups_or_by_halving_the_widest():
    truth = np.repeat([0, 1, 2], [30, 20, 15])
    points = (np.array([0, 3, 20])[truth] + np.linspace(0, 0.5, 65))[:, None].astype(np.float32)
    rng = np.random.default_rng(0)

    assert regrouped(points, truth, 2, rng=rng).tolist() == (truth // 2).tolist()
    assert regrouped(points, truth // 2, 3, rng=rng).tolist() == truth.tolist()
