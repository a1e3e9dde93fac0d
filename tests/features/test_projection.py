import numpy as np
import pytest
from scipy.spatial import KDTree
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA
from sklearn.manifold import trustworthiness

from harken.features import projection
from harken.features.components import principal_components
from harken.features.projection import neighbour_map


def mapped(vectors, seed=0):
    return neighbour_map(vectors.astype(np.float32), rng=np.random.default_rng(seed))


@pytest.mark.parametrize("most_laid_out", [12_000, 700])
def test_digits_keep_their_neighbours_whether_laid_out_or_put_beside_a_sample(monkeypatch, most_laid_out):
    monkeypatch.setattr(projection, "_MOST_LAID_OUT", most_laid_out)
    vectors, digits = load_digits(return_X_y=True)

    places = mapped(vectors)

    # The first two principal components reach 0.83 and 0.59.
    assert trustworthiness(vectors, places) > 0.97
    assert np.mean(digits[KDTree(places).query(places, 2)[1][:, 1]] == digits) > 0.93


def test_the_seed_settles_the_map():
    vectors = np.random.default_rng(0).normal(size=(50, 5))

    assert np.array_equal(mapped(vectors), mapped(vectors))
    assert not np.array_equal(mapped(vectors), mapped(vectors, seed=1))


@pytest.mark.parametrize("shape", [(200, 70), (60, 300)])
def test_principal_components_are_scikit_learns_but_for_sign_and_unit(shape):
    vectors = np.random.default_rng(0).normal(5, np.linspace(1, 3, shape[1]), shape).astype(np.float32)
    expected = PCA(48, svd_solver="full").fit_transform(vectors.astype(float)) / np.sqrt(vectors.var(axis=0).sum())

    np.testing.assert_allclose(np.abs(principal_components(vectors)), np.abs(expected), atol=1e-5)
