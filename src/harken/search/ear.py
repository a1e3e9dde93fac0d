"""What an encoder's vectors of the examples teach: how like them any other vector is."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from harken.core.arrays import Bools, Doubles, Floats, Ints

COLUMNS = ("like", "afar", "nearest", "raw", "taught", "rejected", "ordinary", "kin_like", "kin_evidence", "behind")
_COMMON_DIRECTIONS, _SHRINKAGE = 48, 12
"""A direction is damped once its variance is that many times the mean."""
_SAME_SCENE_S = 30
_WEAK_NEGATIVES = 300
_TARGETS, _NOISES, _SHARPNESS = (1.0, -0.3, 0.0), (0.2, 0.6, 1.0), 2.0
"""Of the regression: for a positive, a negative, and a sound of the collection, which is only probably wrong."""
_STRANGER = 0.2
"""Kin that are less alike than this hardly count."""
_SAME = np.float32(1.02)
"""Distances are this less the cosine, so that none is 0."""
_TINY = np.float32(1e-6)


class Heard(NamedTuple):
    """Vectors, and the middles of the sounds that they stand for."""

    vectors: Floats
    recording_ids: Ints
    times_s: Doubles

    def take(self, rows: Ints | slice) -> "Heard":
        return Heard(self.vectors[rows], self.recording_ids[rows], self.times_s[rows])

    def shares_scene(self, others: "Heard") -> Bools:
        """These x the others. Sounds that are close in time are alike by their background alone."""
        is_close = np.abs(self.times_s[:, None] - others.times_s) < _SAME_SCENE_S
        return np.asarray(is_close & (self.recording_ids[:, None] == others.recording_ids))


def condensed(values: Floats) -> Floats:
    """From sounds x layers x width. The square root keeps a few large values from deciding everything."""
    roots = np.sign(values) * np.sqrt(np.abs(values))
    return np.asarray(roots[:, 0] if roots.shape[1] == 1 else _unit(roots).mean(axis=1), np.float32)


def steadied(vectors: Floats) -> Floats:
    """Successive windows, each with half of its neighbours: a vector also depends on where a sound falls in it."""
    padded = np.pad(vectors, ((1, 1), (0, 0)))
    return np.asarray(vectors + (padded[:-2] + padded[2:]) / 2)


class _Space(NamedTuple):
    """Where what the collection's sounds share counts for little."""

    scales: Floats
    origin: Floats
    centre: Floats
    directions: Floats
    damping: Floats

    @classmethod
    def fit(cls, vectors: Floats, *, has_mixed_units: bool) -> Self:
        origin, scales = np.zeros_like(vectors[0]), np.ones_like(vectors[0])
        if has_mixed_units:
            origin, scales = (
                vectors.mean(axis=0),
                1 / np.where(vectors.std(axis=0) > _TINY, vectors.std(axis=0), np.inf),
            )
        plain = _unit((vectors - origin) * scales)
        centre = plain.sum(axis=0) / np.float32(len(plain) + 1)  # So that a lone vector keeps its direction.
        directions, variances = _main_directions(plain - centre)
        usual = _SHRINKAGE * np.mean((plain - centre) ** 2) + _TINY**2
        return cls(scales, origin, centre, directions, 1 - np.sqrt(usual / (usual + variances)))

    def plain(self, vectors: Floats) -> Floats:
        return _unit((vectors - self.origin) * self.scales)

    def whitened(self, plain: Floats) -> Floats:
        centred = plain - self.centre
        return _unit(centred - (centred @ self.directions * self.damping) @ self.directions.T)


@dataclass(frozen=True, slots=True)
class Ear:
    space: _Space
    positives: Heard
    negatives: Heard
    anchors: Floats
    """Whitened: the positives, the negatives, then the weak negatives."""
    weights: Floats
    """Of the anchors, in a Gaussian-process regression."""
    sample: Heard
    """Whitened."""
    opinions: Floats
    """For each of the sample, its likeness to the examples and the envelopes' evidence there."""
    spread: float
    """Of the collection's likeness to the examples."""
    facts: dict[str, float]

    @classmethod
    def fit(cls, positives: Heard, negatives: Heard, sample: Heard, evidence: Floats, *, has_mixed_units: bool) -> Self:
        """`evidence` is the envelopes', for each of the `sample`."""
        space = _Space.fit(np.concatenate([sample.vectors, positives.vectors]), has_mixed_units=has_mixed_units)
        good, bad, others = (space.whitened(space.plain(one.vectors)) for one in (positives, negatives, sample))
        likes = others @ good.mean(axis=0)
        # The likest twentieth may well be right.
        weak = others[np.argsort(-likes, kind="stable")[len(likes) // 20 :][:: len(likes) // _WEAK_NEGATIVES + 1]]
        anchors, counts = np.concatenate([good, bad, weak]), (len(good), len(bad), len(weak))
        noises = np.diag(np.repeat(_NOISES, counts))
        weights = np.linalg.solve(_kernel(anchors @ anchors.T) + noises, np.repeat(_TARGETS, counts))
        spread = float(np.std(np.append(likes, [-0.1, 0.1])))
        positives = positives._replace(vectors=space.plain(positives.vectors))
        facts = _agreement(positives, good) | {"log_spread": float(np.log(spread))}
        opinions = np.column_stack([likes, evidence - evidence.mean()]).astype(np.float32)
        sample = sample._replace(vectors=others)
        return cls(space, positives, negatives, anchors, weights.astype(np.float32), sample, opinions, spread, facts)

    @property
    def n_negatives(self) -> int:
        return len(self.negatives.vectors)

    def listen(self, heard: Heard) -> Floats:
        """A row of the COLUMNS for each vector."""
        plain, n_positives = self.space.plain(heard.vectors), len(self.positives.vectors)
        whitened = self.space.whitened(plain)
        cosines = whitened @ self.anchors.T
        good, bad = cosines[:, :n_positives], cosines[:, n_positives : n_positives + self.n_negatives]
        votes = np.where(heard.shares_scene(self.positives), np.float32(0.01), np.float32(1))
        # A rejected sound may share its window with right ones, so it speaks only against other scenes.
        worst = np.where(heard.shares_scene(self.negatives), -1, bad).max(axis=1, initial=-1)
        columns = {
            "behind": np.maximum(np.log((_SAME - good.max(axis=1)) / (_SAME - worst)), 0),
            "like": good.mean(axis=1),
            "afar": (good * votes).sum(axis=1) / votes.sum(axis=1),
            "nearest": good.max(axis=1),
            "raw": np.log(_SAME - (plain @ self.positives.vectors.T).max(axis=1)),
            "taught": _kernel(cosines) @ self.weights,
            "rejected": np.maximum(bad.max(axis=1, initial=-1) - good.max(axis=1), 0),
        } | self._by_kin(heard._replace(vectors=whitened))
        return np.column_stack([columns[name] for name in COLUMNS])

    def _by_kin(self, heard: Heard) -> dict[str, Floats]:
        """What is thought of the sample's sounds that resemble it: they lead to variants that no example shows."""
        kinship = np.maximum(heard.vectors @ self.sample.vectors.T, 0) * ~heard.shares_scene(self.sample)
        kinship = np.square(np.square(kinship))
        total = kinship.sum(axis=1) + np.float32(_STRANGER**4)
        like, evidence = (kinship @ self.opinions).T / total
        return {"ordinary": (total / len(self.opinions)) ** 0.25, "kin_like": like, "kin_evidence": evidence}


def _agreement(positives: Heard, whitened: Floats) -> dict[str, float]:
    """How alike the examples of different scenes are: what a true hit can be expected to reach."""
    is_pair = ~positives.shares_scene(positives)
    cosines = (whitened @ whitened.T)[is_pair]
    return {"has_pairs": float(is_pair.any()), "agreement": float(cosines.mean()) if is_pair.any() else 0.3}


def _main_directions(centred: Floats) -> tuple[Floats, Floats]:
    """By subspace iteration, since all the eigenvectors would take longer than the search."""
    basis = np.random.default_rng(0).standard_normal((centred.shape[1], _COMMON_DIRECTIONS), np.float32)
    for _ in range(3):
        basis = np.linalg.qr(centred.T @ (centred @ basis))[0]
    projected = centred @ basis
    variances, turn = np.linalg.eigh(projected.T @ projected / len(centred))
    return basis @ turn, np.maximum(variances, 0)


def _kernel(cosines: Floats) -> Floats:
    return np.asarray(np.exp(_SHARPNESS * (cosines - 1)))


def _unit(vectors: Floats) -> Floats:
    return np.asarray(vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + _TINY))
