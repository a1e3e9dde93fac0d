"""Predictions for every call from classifiers that never met its group."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from harken.calls.classifier import Fitted, Opinions, Recipe
from harken.calls.recipes import choose_recipe
from harken.core.arrays import Floats, Ints
from harken.stats.classes import group_folds

N_BLOCKS = 5
_FITTED_CALLS, _FEW_CLASSES = 60_000, 25
"""Summed over the folds: few calls of few classes get a fold for each group, and many get `N_BLOCKS`."""

Map = Callable[[Callable[[Any], Any], Sequence[Any]], Iterator[Any]]


class Labelled(NamedTuple):
    vectors: Floats
    """Of shape (calls, layers, width)."""
    classes: Ints
    groups: Ints

    def take(self, which: Any) -> "Labelled":
        return Labelled(*(part[which] for part in self))


class HeldOut(NamedTuple):
    opinions: Opinions
    recipes: list[Recipe]
    n_folds: int


def held_out(
    calls: Labelled,
    methods: Sequence[str],
    *,
    seed: int,
    run: Map,
    most_folds: int | None = None,
    recipes: Sequence[Recipe] = (),
) -> HeldOut:
    """A recipe is chosen without each block of folds, unless `recipes` are given, and then fitted without each fold."""
    work = len(calls.classes) * max((int(calls.classes.max()) + 1) / _FEW_CLASSES, 1)
    affordable = max(int(_FITTED_CALLS / work / N_BLOCKS), 1) * N_BLOCKS
    n_folds = min(len(np.unique(calls.groups)), affordable, most_folds or affordable)
    folds = group_folds(calls.groups, calls.classes, n_folds, rng=np.random.default_rng([seed, 0]))
    blocks = range(min(n_folds, N_BLOCKS))
    recipes = list(recipes or run(partial(_choose, calls, folds % N_BLOCKS, methods, seed), blocks))
    parts = run(partial(_judge, calls, folds, recipes), range(n_folds))
    return HeldOut(Opinions.joined(parts, folds), recipes, n_folds)


def _choose(calls: Labelled, blocks: Ints, methods: Sequence[str], seed: int, block: int) -> Recipe:
    return choose_recipe(*calls.take(blocks != block), methods, rng=np.random.default_rng([seed, 1, block]))


def _judge(calls: Labelled, folds: Ints, recipes: Sequence[Recipe], fold: int) -> Opinions:
    recipe, known = recipes[fold % len(recipes)], np.flatnonzero(folds != fold)
    vectors = calls.vectors[:, recipe.layer]
    opinions = Fitted.of(vectors[known], calls.classes[known], recipe.weights).judge(vectors[folds == fold], recipe)
    return opinions._replace(evidence=known[opinions.evidence])
