"""Sequences of types whose structure is known."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from harken.sequences.blocks import Layout

N_TYPES = 6
_STAY = 0.5


def independent(rng: Generator, length: int) -> np.ndarray:
    return rng.choice(N_TYPES, length, p=np.arange(1, N_TYPES + 1) / (N_TYPES * (N_TYPES + 1) / 2))


def first_order(rng: Generator, length: int) -> np.ndarray:
    """Half the time the next type in a cycle, else any."""
    return _chain(rng, length, lambda _, last: last + 1)


def second_order(rng: Generator, length: int) -> np.ndarray:
    """Half the time the sum of the last two, so that neither alone tells anything."""
    return _chain(rng, length, lambda earlier, last: earlier + last)


def template(rng: Generator, length: int) -> np.ndarray:
    """Each eighth of the sequence favours a type of its own, whatever came before."""
    favoured = ((np.arange(length) + 0.5) * 8 / length).astype(np.int64) % N_TYPES
    return np.where(rng.random(length) < 0.7, favoured, rng.integers(N_TYPES, size=length))


def inventories(rng: Generator, length: int) -> np.ndarray:
    """Each source has its own few favourites, in no order."""
    return rng.choice(N_TYPES, length, p=rng.dirichlet(np.full(N_TYPES, 0.4)))


def _chain(rng: Generator, length: int, rule: Callable[[int, int], int]) -> np.ndarray:
    types, is_ruled = rng.integers(N_TYPES, size=length).tolist(), (rng.random(length) < _STAY).tolist()
    for at in range(2, length):
        if is_ruled[at]:
            types[at] = rule(types[at - 2], types[at - 1]) % N_TYPES
    return np.array(types)


GRAMMARS = {one.__name__: one for one in (independent, first_order, second_order, template, inventories)}


def corpus(name: str, rng: Generator, n_sources: int = 16) -> tuple[np.ndarray, Layout]:
    """One sequence of 24 to 104 events from each source."""
    lengths = rng.integers(24, 105, n_sources)
    sources = np.arange(n_sources).repeat(lengths)
    return np.concatenate([GRAMMARS[name](rng, length) for length in lengths]), Layout(sources, sources)
