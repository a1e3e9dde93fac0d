"""Folds of whole groups for several classes, and how well predicted classes agree with true ones."""

import numpy as np

from harken.core.arrays import Bools, Doubles, Ints


def group_folds(groups: Ints, classes: Ints, n_folds: int, *, rng: np.random.Generator) -> Ints:
    """The fold of each event. Groups are dealt out class by class, so that a class's groups fall in different folds."""
    _, firsts, members = np.unique(groups, return_index=True, return_inverse=True)
    rarity = np.bincount(classes)[classes] * (classes.max() + 1) + classes
    rarest = rarity[firsts]
    np.minimum.at(rarest, members, rarity)
    return np.asarray(np.lexsort((rng.random(len(firsts)), rarest)).argsort()[members] % n_folds)


def confusion(true: Ints, predicted: Ints, n_classes: int) -> Ints:
    """Counts by true class (rows) and predicted class (columns)."""
    return np.bincount(true * n_classes + predicted, minlength=n_classes**2).reshape(n_classes, n_classes)


def f1_scores(counts: Ints) -> Doubles:
    """Of each class in a confusion matrix; NaN for one that is neither there nor predicted."""
    with np.errstate(invalid="ignore"):
        return np.asarray(2 * counts.diagonal() / (counts.sum(axis=0) + counts.sum(axis=1)))


def share_interval(is_right: Bools, groups: Ints) -> tuple[float, float]:
    """The 95% interval of a share, when events of one group are not independent.

    Clopper and Pearson's, at the number of independent events that the spread between groups amounts to, made
    smaller where the groups are few (Korn and Graubard 1998).
    """
    from scipy.special import betaincinv, stdtrit

    members = np.unique(groups, return_inverse=True)[1]
    sizes, share, n_groups = np.bincount(members), float(is_right.mean()), int(members.max()) + 1
    if n_groups < 2:
        return 0.0, 1.0
    without = (is_right.sum() - np.bincount(members, is_right)) / (len(members) - sizes)
    variance = (n_groups - 1) * without.var()
    count = min(share * (1 - share) / variance, len(members)) if variance > 0 else n_groups
    count = max(count * (stdtrit(len(members) - 1, 0.975) / stdtrit(n_groups - 1, 0.975)) ** 2, 1e-3)
    right, wrong = count * share, count * (1 - share)
    return float(betaincinv(right, wrong + 1, 0.025) if right else 0), float(
        betaincinv(right + 1, wrong, 0.975) if wrong else 1
    )
