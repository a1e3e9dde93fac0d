import numpy as np
import pytest
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from harken.calls.classifier import Fitted
from harken.calls.learners import LEARNERS
from harken.calls.recipes import choose_recipe, methods_for
from harken.calls.validation import Labelled, held_out


def voices(n_classes, count, *, apart=1.0, session=0.0, seed=0, width=12):
    """Calls of each class in five sessions, each of which may shift them."""
    rng = np.random.default_rng(seed)
    groups = np.arange(count) % (5 * n_classes)
    classes = groups % n_classes
    means = apart * np.random.default_rng(99).standard_normal((n_classes, width))
    vectors = (
        means[classes] + session * rng.standard_normal((count, width))[groups] + rng.standard_normal((count, width))
    )
    return Labelled((vectors * np.geomspace(0.01, 100, width)).astype(np.float32)[:, None], classes, groups)


def accuracy(calls, method=None):
    return (
        held_out(calls, methods_for(calls.classes, method), seed=0, run=map, most_folds=5).opinions.classes
        == calls.classes
    ).mean()


def trained(calls, method=None):
    recipe = choose_recipe(*calls, methods_for(calls.classes, method), rng=np.random.default_rng(0))
    return Fitted.of(calls.vectors[:, recipe.layer], calls.classes, recipe.weights), recipe


@pytest.mark.parametrize("n_classes", [2, 5])
@pytest.mark.parametrize(
    ("method", "peer", "agreement"),
    [
        ("l1", KNeighborsClassifier(1, metric="manhattan"), 1),
        ("cosine", KNeighborsClassifier(1, metric="cosine"), 1),
        ("svm", SVC(C=10), 0.94),  # Where no class wins all its pairs, they differ.
    ],
)
def test_the_published_methods_agree_with_scikit_learn(n_classes, method, peer, agreement):
    known, new = (voices(n_classes, 200, apart=0.5, seed=seed) for seed in (0, 1))
    fitted, recipe = trained(known, method)

    expected = make_pipeline(StandardScaler(), peer).fit(known.vectors[:, 0], known.classes).predict(new.vectors[:, 0])

    assert (fitted.judge(new.vectors[:, 0], recipe).classes == expected).mean() >= agreement


@pytest.mark.parametrize("method", [None, *LEARNERS])
def test_each_method_learns_clear_classes(method):
    assert accuracy(voices(2, 80, apart=2), method) > 0.95


def test_sessions_that_differ_fool_only_a_random_split():
    calls = voices(4, 300, apart=0, session=2)

    assert accuracy(calls) < 0.45
    assert accuracy(calls._replace(groups=np.arange(300))) > 0.9


def test_choosing_among_many_layers_of_noise_gains_nothing():
    rng = np.random.default_rng(0)
    calls = voices(2, 200)._replace(vectors=rng.standard_normal((200, 12, 20), np.float32))

    assert accuracy(calls) < 0.58


def test_the_telling_layer_is_chosen():
    calls = voices(3, 150)
    noise = np.random.default_rng(1).standard_normal(calls.vectors.shape, np.float32)

    assert trained(calls._replace(vectors=np.concatenate([noise, calls.vectors, noise], axis=1)))[1].layer == 1


def test_evidence_comes_from_other_groups():
    calls = voices(3, 90, session=3)

    evidence = held_out(calls, ["lda"], seed=0, run=map).opinions.evidence

    assert (calls.groups[evidence] != calls.groups[:, None]).all()


@pytest.mark.parametrize("method", [None, "l1", "svm"])
def test_confidence_is_the_chance_of_being_right(method):
    (fitted, recipe), new = trained(voices(5, 600, apart=0.5), method), voices(5, 4000, apart=0.5, seed=1)

    opinions = fitted.judge(new.vectors[:, 0], recipe)

    for rows in np.array_split(np.argsort(opinions.confidences), 4):
        assert (opinions.classes == new.classes)[rows].mean() == pytest.approx(
            opinions.confidences[rows].mean(), abs=0.08
        )


def test_strangers_are_unknown_and_few_others_are():
    calls, new = voices(6, 600, apart=2), voices(6, 1200, apart=2, seed=1)
    fitted, recipe = trained(calls.take(calls.classes < 4))

    is_stranger = fitted.judge(new.vectors[:, 0], recipe).is_stranger

    assert is_stranger[new.classes >= 4].mean() > 0.9
    assert is_stranger[new.classes < 4].mean() < 0.08


@pytest.mark.parametrize("vectors", [np.zeros((4, 1, 3)), np.array([0, 9, 1, 8]).reshape(4, 1, 1)])
def test_four_calls_give_no_certainty(vectors):
    calls = Labelled(vectors.astype(np.float32), np.array([0, 1, 0, 1]), np.arange(4))

    confidences = held_out(calls, methods_for(calls.classes, None), seed=0, run=map).opinions.confidences

    assert ((confidences > 0) & (confidences < 0.95)).all()
