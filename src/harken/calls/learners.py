"""The methods of classifying. What each learns is a few plain arrays, so that a saved model holds no code."""

import warnings
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cho_factor, cho_solve

from harken.calls.spaces import Points, class_means, squared_distances
from harken.core.arrays import Floats, Ints
from harken.features.neighbours import Metric, nearest

Arrays = Mapping[str, NDArray[Any]]

MOST_SVM_EVENTS = 10_000
_SVM_COST, _LOGISTIC_COST, _LOGISTIC_STEPS = 10, 100, 50
_VALUES_AT_ONCE = 2**22


class Learner(NamedTuple):
    """`classes` count from 0, and none is empty. Scores have a column for each, higher for a likelier one."""

    learn: Callable[[Points, Ints], Arrays]
    score: Callable[[Arrays, Points, Ints, Points], Floats]
    """From what was learned, the training points and their classes, and new points."""


def _nearest_scores(metric: Metric, _: Arrays, known: Points, classes: Ints, new: Points) -> Floats:
    distances = [
        nearest(new.scaled, known.scaled[classes == one], metric=metric)[1] for one in range(classes.max() + 1)
    ]
    return np.asarray(-np.log(np.hstack(distances) + 1e-6))


def _learn_discriminant(known: Points, classes: Ints) -> Arrays:
    return {"means": class_means(known.whitened, classes)}


def _discriminant_scores(learned: Arrays, _: Points, __: Ints, new: Points) -> Floats:
    """The log of the distance to each mean, so that a call far from all of them is sure of none."""
    return np.asarray(-np.log(squared_distances(new.whitened, learned["means"]) + 1e-6))


def _learn_logistic(known: Points, classes: Ints) -> Arrays:
    from sklearn.linear_model import LogisticRegression

    model = LogisticRegression(C=_LOGISTIC_COST, class_weight="balanced", max_iter=_LOGISTIC_STEPS, tol=1e-3)
    with warnings.catch_warnings(action="ignore"):  # Stopping early only regularises a little more.
        model.fit(known.directions, classes)
    weights, offsets = model.coef_.T, model.intercept_
    if classes.max() == 1:
        weights, offsets = np.hstack([-weights, weights]) / 2, np.hstack([-offsets, offsets]) / 2
    return {"weights": weights, "offsets": offsets}


def _logistic_scores(learned: Arrays, _: Points, __: Ints, new: Points) -> Floats:
    return np.asarray(new.directions @ learned["weights"] + learned["offsets"], np.float32)


def _learn_least_squares(known: Points, classes: Ints) -> Arrays:
    """One solve serves all classes, where the usual SVM needs one for each pair."""
    kernel = np.exp(known.directions @ known.directions.T - 1)
    kernel[np.diag_indices(len(kernel))] += 1 / _SVM_COST
    targets = np.eye(classes.max() + 1, dtype=np.float32)[classes]
    return {"duals": cho_solve(cho_factor(kernel, overwrite_a=True), targets / np.sqrt(targets.mean(axis=0)))}


def _least_squares_scores(learned: Arrays, known: Points, _: Ints, new: Points) -> Floats:
    return np.asarray(np.exp(new.directions @ known.directions.T - 1) @ learned["duals"], np.float32)


def _kernel(new: Floats, known: Floats) -> Floats:
    """Gaussian, as wide as standardised points are spread."""
    return np.asarray(np.exp(squared_distances(new, known) * (-1 / known.shape[1])))


def _learn_svm(known: Points, classes: Ints) -> Arrays:
    from sklearn.svm import SVC

    with warnings.catch_warnings(action="ignore"):  # That many small classes look like a regression.
        model = SVC(kernel="precomputed", C=_SVM_COST).fit(_kernel(known.scaled, known.scaled), classes)
    sign = -1 if classes.max() == 1 else 1  # scikit-learn turns a lone pair round.
    return {"rows": model.support_, "duals": sign * model.dual_coef_.T, "offsets": sign * model.intercept_}


def _svm_scores(learned: Arrays, known: Points, classes: Ints, new: Points) -> Floats:
    """Of the machines for each pair, a class scores its worst margin: one that wins all its pairs comes first."""
    count, supports, points = int(classes.max()) + 1, known.scaled[learned["rows"]], new.scaled
    owners, (firsts, seconds) = classes[learned["rows"]], np.triu_indices(count, 1)
    step, scores = max(_VALUES_AT_ONCE // max(count**2, len(supports)), 1), []
    for start in range(0, len(points), step):
        kernel = _kernel(points[start : start + step], supports)
        sums = np.stack([kernel[:, owners == one] @ learned["duals"][owners == one] for one in range(count)], axis=1)
        margins = np.full((len(kernel), count, count), np.inf)
        margins[:, firsts, seconds] = sums[:, firsts, seconds - 1] + sums[:, seconds, firsts] + learned["offsets"]
        margins[:, seconds, firsts] = -margins[:, firsts, seconds]
        scores.append(margins.min(axis=2))
    return np.concatenate(scores, dtype=np.float32)


LEARNERS = {
    "l1": Learner(lambda *_: {}, partial(_nearest_scores, "l1")),
    "cosine": Learner(lambda *_: {}, partial(_nearest_scores, "cosine")),
    "svm": Learner(_learn_svm, _svm_scores),
    "ls-svm": Learner(_learn_least_squares, _least_squares_scores),
    "logistic": Learner(_learn_logistic, _logistic_scores),
    "lda": Learner(_learn_discriminant, _discriminant_scores),
}
