"""Bouts whose senses say as much about the context as is asked for."""

import numpy as np

from harken.calls.contexts import time_of_day

WIDTHS = {"sound": 80, "words": 384, "picture": 384}


def household(seed, n_groups, *, per_group=3, n_classes=3, missing=0.0, hours=None, **distances):
    """A group has one context and quirks of its own, so a split within groups would find the context in any sense.

    `distances` are those of each context's mean from the origin, and `hours` each context's usual time.
    """
    rng = np.random.default_rng(seed)
    groups = np.repeat(np.arange(n_groups), per_group)
    classes, senses = rng.integers(n_classes, size=n_groups)[groups], {}
    for name, width in WIDTHS.items():
        # Like real embeddings, they vary mostly in a few directions.
        points = 0.7 * rng.normal(size=(n_groups, 12))[groups] + 0.7 * rng.normal(size=(len(groups), 12))
        points[np.arange(len(groups)), classes] += distances.get(name, 0)
        senses[name] = points @ rng.normal(size=(12, width)) + rng.normal(size=(len(groups), width))
    clock = rng.uniform(0, 24, n_groups)[groups]
    senses["time"] = time_of_day(clock if hours is None else np.take(hours, classes) + (clock - 12) / 8)
    for name in ("words", "picture", "time"):
        senses[name][rng.random(len(groups)) < missing] = np.nan
    return senses, classes, groups


def part(senses, rows, names=None):
    return {name: vectors[rows] for name, vectors in senses.items() if names is None or name in names}
