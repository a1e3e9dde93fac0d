import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from harken.features.neighbours import nearest, nearest_others
from harken.features.sketches import Sketch

SCIPY_NAMES = {"l2": "euclidean", "l1": "cityblock", "cosine": "cosine"}


@pytest.mark.parametrize("metric", SCIPY_NAMES)
@given(
    n_queries=st.sampled_from([1, 4, 5, 33, 1_030]),
    n_references=st.integers(1, 300),
    width=st.sampled_from([2, 15, 16, 80, 301]),
    count=st.integers(1, 12),
)
def test_neighbours_are_those_of_scipys_distances(metric, n_queries, n_references, width, count):
    rng = np.random.default_rng([n_queries, n_references, width])
    queries, references = rng.normal(size=(n_queries, width)), rng.normal(size=(n_references, width))
    truth = cdist(queries, references, SCIPY_NAMES[metric])

    indices, distances = nearest(queries, references, count, metric=metric)

    np.testing.assert_allclose(distances, np.sort(truth)[:, :count], rtol=1e-5, atol=1e-6)
    np.testing.assert_allclose(np.take_along_axis(truth, indices, 1), distances, rtol=1e-5, atol=1e-6)
    assert (np.diff(np.sort(indices)) > 0).all()


@pytest.mark.parametrize("metric", SCIPY_NAMES)
@given(n_references=st.sampled_from([1, 7, 600, 21_000]), width=st.sampled_from([2, 16, 35]), count=st.integers(1, 9))
def test_a_sketch_gives_what_a_full_scan_does_though_outliers_make_it_coarse(metric, n_references, width, count):
    rng = np.random.default_rng([n_references, width, count])
    references = rng.standard_t(1.5, (n_references, width)).astype(np.float32)
    references[3::50], references[:, 0] = 0, references[:, 0] * (width == 2)
    sketch = Sketch(references, metric)

    for query in (rng.normal(size=width), references[-1], np.zeros(width)):
        indices, distances = nearest([query], references, count, metric=metric)

        np.testing.assert_equal(sketch.nearest(query, count), (indices[0], distances[0]))


def test_small_distances_far_from_the_origin_are_not_lost_to_rounding():
    references = 1_000 + np.arange(50)[:, None] * np.ones(64) / 128

    indices, distances = nearest(references, references, 2)

    assert indices[:, 0].tolist() == list(range(50))
    assert distances.tolist() == [[0, 8 / 128]] * 50


@pytest.mark.parametrize("n_queries", [1, 9])
def test_rows_of_zeros_are_at_cosine_distance_one_and_ties_go_to_the_earlier(n_queries):
    references = [[-1, 0], [0, 0], [0, 3], [0, 0], [2, 0], [0, 0], [0, 0], [0, 0]]

    indices, distances = nearest([[5, 0]] * n_queries, references, 4, metric="cosine")

    assert (indices[-1].tolist(), distances[-1].tolist()) == ([4, 1, 2, 3], [0, 1, 1, 1])


def test_no_row_is_its_own_neighbour_even_among_copies():
    indices, distances = nearest_others(np.zeros((6, 3), np.float32), 2)

    assert indices.shape == (6, 2)
    assert not (indices == np.arange(6)[:, None]).any()
    assert not distances.any()


def test_no_queries_or_no_references_give_empty_results():
    assert nearest(np.zeros((0, 3)), np.zeros((4, 3)), 2)[0].shape == (0, 2)
    assert nearest(np.zeros((4, 3)), np.zeros((0, 3)), 2)[0].shape == (4, 0)


def test_rows_of_different_widths_are_refused():
    with pytest.raises(ValueError, match="cannot be compared"):
        nearest(np.zeros((1, 3)), np.zeros((1, 4)))
