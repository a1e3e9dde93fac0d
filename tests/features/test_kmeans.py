import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.datasets import load_digits, make_blobs
from sklearn.metrics import silhouette_score

from harken.features.kmeans import count_by_silhouette, kmeans, silhouette


@pytest.mark.parametrize("count", [1, 10, 60])
def test_the_fit_is_as_tight_as_scikit_learns_and_each_row_has_its_nearest_centre(count):
    vectors = load_digits().data

    labels, centres, inertia = kmeans(vectors, count, rng=np.random.default_rng(0), starts=4)

    squares = cdist(vectors, centres, "sqeuclidean")
    assert labels.tolist() == squares.argmin(axis=1).tolist()
    assert inertia == pytest.approx(squares.min(axis=1).sum(), rel=1e-5)
    assert inertia < 1.02 * KMeans(count, n_init=4, random_state=0).fit(vectors).inertia_


def test_there_are_no_more_centres_than_distinct_rows():
    vectors = np.tile(np.random.default_rng(0).normal(size=(3, 20)), (9, 1))

    labels, centres, inertia = kmeans(vectors, 8, rng=np.random.default_rng(0))

    assert np.bincount(labels).tolist() == [9, 9, 9]
    assert len(centres) == 3
    assert inertia == pytest.approx(0, abs=1e-9)


def test_the_silhouette_is_scikit_learns_also_with_a_row_alone():
    vectors, labels = make_blobs(80, centers=3, cluster_std=3, random_state=0)
    labels[0] = 3

    assert silhouette(cdist(vectors, vectors), labels) == pytest.approx(silhouette_score(vectors, labels))


def test_the_silhouette_picks_the_number_of_round_blobs():
    vectors = make_blobs(300, 20, centers=6, random_state=0)[0].astype(np.float32)

    assert count_by_silhouette(vectors, 12, rng=np.random.default_rng(0), starts=2) == 6
