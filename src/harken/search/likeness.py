"""How like the examples each candidate is, in ways that discount what all sounds of the collection share."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from harken.core.arrays import Floats
from harken.search.descriptors import OUTLINE_PARTS, Descriptors, joined
from harken.search.focus import unit
from harken.search.glance import QUIET_LEVEL
from harken.search.glimpses import PLACE, Places
from harken.search.query import Query, centred
from harken.search.templates import Templates

_MOST_BACKGROUND = 3_000
_WHITENED = {"picture": (32, 3.0), "detail": (48, 0.5), "strong": (16, 1.0), "absolute": (16, 0.3), "grain": (16, 0.3)}
_WHITENED |= {"around": (16, 1.0), "fast_grain": (16, 0.3), "traits": (16, 1.0)}
"""Per view: the directions kept, and how far their variances are drawn towards the mean.

Those of the overall view come to whole vectors.
"""
_OVERALL = ("picture", "detail", "strong", "grain", "fast_grain", "traits", "around")
OVERALL_WIDTH = sum(_WHITENED[name][0] for name in _OVERALL)
_PLAIN_TRAITS = ("level", "before", "after", "far_before", "far_after", "hollow", "edge", "crest")
_PHRASED_SHARE = 0.4
_UNWHITENED = ("absolute", "fast_grain")
"""Also compared as they are, which does not depend on what else the collection holds."""
_PITCH_SHIFTS = (-2, -1, 1, 2)


def view_of(overall: Floats, name: str) -> Floats:
    """One of the views that make up the overall one, with rows of length 1 again."""
    start = sum(_WHITENED[other][0] for other in _OVERALL[: _OVERALL.index(name)])
    return overall[:, start : start + _WHITENED[name][0]] * np.float32(len(_OVERALL) ** 0.5)


class Whitener(NamedTuple):
    mean: Floats
    basis: Floats

    @classmethod
    def fit(cls, rows: Floats, examples: Floats, *, count: int, shrinkage: float) -> "Whitener":
        mean = rows.mean(axis=0)
        # A rare sound's own directions must be among those kept.
        spread = (rows - mean).T @ (rows - mean) / len(rows) + 0.1 * (examples - mean).T @ (examples - mean) / len(
            examples
        )
        # Subspace iteration, since only the leading directions are wanted.
        basis = np.random.default_rng(0).standard_normal((len(spread), min(count + 8, len(spread))), np.float32)
        for _ in range(2):
            basis = np.linalg.qr(spread @ basis)[0]
        variances, turn = np.linalg.eigh(basis.T @ spread @ basis)
        scales = np.maximum(variances[-count:], 0) + shrinkage * spread.trace() / len(spread) + 1e-9
        basis = (basis @ turn[:, -count:] / np.sqrt(scales)).astype(np.float32)
        return cls(mean, np.pad(basis, ((0, 0), (0, count - basis.shape[1]))))

    def apply(self, rows: Floats) -> Floats:
        return unit(rows @ self.basis - self.mean @ self.basis)


class Embedded(NamedTuple):
    views: dict[str, Floats]
    """Rows of length 1."""
    traits: dict[str, Floats]
    unwhitened: dict[str, Floats]


def _traits(described: Descriptors) -> dict[str, Floats]:
    """Single numbers, each of which a person could name."""
    outline, strong = described.outline.T.copy(), described.strong
    parts = outline[:OUTLINE_PARTS]
    level = parts.mean(axis=0) + np.float32(QUIET_LEVEL)
    before, after, far_before, far_after = np.minimum(outline[OUTLINE_PARTS:-1] / level, 1.5)
    bands = np.arange(strong.shape[1], dtype=np.float32)
    weight, pitch, squares = np.array([bands**0, bands, bands**2]) @ (strong**4 + np.float32(1e-9)).T
    grain, flutter = described.grain.T + np.float32(1e-3), np.log(described.flutter.T[:5] + np.float32(0.02))
    pauses = np.log(described.pauses.T + 1)
    in_focus = np.einsum("ncb->n", described.picture[:, 1:-1]) + np.float32(0.1)
    return {
        "duration": np.log(described.duration),
        "level": np.log(level),
        "before": before,
        "after": after,
        "far_before": far_before,
        "far_after": far_after,
        "crest": np.sqrt(np.maximum(outline[-1] / level**2 - 1, 0)),
        "hollow": parts[1:-1].min(axis=0) / level,
        "edge": np.minimum(parts[0], parts[-1]) / level,
        "pitch": pitch / weight,
        "bandwidth": np.log(np.maximum(squares / weight - (pitch / weight) ** 2, 0) + 0.25) / 2,
        "tonality": np.log((grain[1] + grain[2]) / grain[0]),
        "inner_pause": pauses[0],
        "outer_pause": pauses[1:].min(axis=0),
        "wider_pause": pauses[1:].max(axis=0),
        "in_focus": np.log(in_focus / (np.einsum("nb->n", described.spectrum) + np.float32(0.1))),
        "fast_flutter": flutter[0],
        "middle_flutter": flutter[2] - flutter[0],
        "slow_flutter": flutter[4] - flutter[2],
    }


def _log_shares(grain: Floats) -> Floats:
    return np.asarray(np.log(grain[:, 1:] / (grain[:, :1] + np.float32(1e-3)) + np.float32(0.005)))


def _views(described: Descriptors) -> dict[str, Floats]:
    changes, evenness, skew = np.split(described.flutter, [5, 6], axis=1)
    flutter = np.column_stack([np.log(changes + np.float32(0.02)), 3 * evenness, skew / 2])
    return {
        "picture": centred(described.picture),
        "detail": centred(np.log(1 + described.picture)),
        "strong": unit(described.strong),
        "absolute": described.absolute - described.absolute.mean(axis=1, keepdims=True),
        "grain": _log_shares(described.grain),
        "fast_grain": np.column_stack([_log_shares(described.fast_grain), flutter]),
        "around": unit(described.around),
    }


@dataclass(frozen=True, slots=True)
class Space:
    """Coordinates in which the candidates of a sample of the collection spread evenly."""

    trait_means: Floats
    trait_sds: Floats
    whiteners: dict[str, Whitener]

    @classmethod
    def fit(cls, described: Descriptors, n_examples: int) -> Self:
        """The examples come first."""
        traits = np.array(list(_traits(described).values()))
        means, sds = traits.mean(axis=1, keepdims=True), traits.std(axis=1, keepdims=True) + np.float32(0.05)
        views = _views(described) | {"traits": ((traits - means) / sds).T}
        whiteners = {
            name: Whitener.fit(views[name], views[name][:n_examples], count=kept, shrinkage=shrinkage)
            for name, (kept, shrinkage) in _WHITENED.items()
        }
        return cls(means, sds, whiteners)

    def embed(self, described: Descriptors) -> Embedded:
        traits = _traits(described)
        plain = _views(described) | {"traits": self.standardised(traits).T}
        views = {name: whitener.apply(plain[name]) for name, whitener in self.whiteners.items()}
        views["overall"] = np.concatenate([views[name] for name in _OVERALL], axis=1) / np.float32(len(_OVERALL) ** 0.5)
        return Embedded(
            views | {"plain_picture": plain["picture"], "spectrum": centred(described.spectrum)},
            traits,
            {name: plain[name] for name in _UNWHITENED},
        )

    def standardised(self, traits: dict[str, Floats]) -> Floats:
        return np.asarray((np.array(list(traits.values())) - self.trait_means) / self.trait_sds)


@dataclass(frozen=True)
class Likeness:
    space: Space
    described: Descriptors
    examples: Embedded
    templates: Templates
    transposed: Floats
    """The examples' pictures at other pitches."""
    agreement: dict[str, tuple[float, float]]
    """Per view, how like its nearest fellow and its mean fellow an example is."""
    facts: dict[str, float]

    @classmethod
    def fit(cls, query: Query, background: Sequence[Descriptors]) -> Self:
        step = sum(len(part.duration) for part in background) // _MOST_BACKGROUND + 1
        sample = joined([query.examples, *(part.take(slice(None, None, step)) for part in background)])
        count = len(query.examples.duration)
        space, templates = Space.fit(sample, count), Templates.of(query)
        examples = space.embed(query.examples)
        padded, width = np.pad(query.examples.picture, ((0, 0), (0, 0), (2, 2))), query.examples.picture.shape[2]
        transposed = np.concatenate([centred(padded[:, :, 2 + shift : 2 + shift + width]) for shift in _PITCH_SHIFTS])
        agreement = {name: _agreement(rows) for name, rows in examples.views.items()}
        facts = {
            "duration_spread": float(examples.traits["duration"].std()),
            "picture_agreement": agreement["plain_picture"][0],
            "overall_agreement": agreement["overall"][1],
        }
        facts |= {"fewness": 1 / count, "steadiness": query.steadiness, "is_texture": float(query.is_texture)}
        return cls(space, query.examples, examples, templates, transposed, agreement, facts)

    @cached_property
    def phrase_pause(self) -> float:
        """If the examples are phrases of several notes, the log of the pause that still lies within one; else 0."""
        pauses = self.described.pauses[:, 0]
        is_phrase = pauses >= np.maximum(3, 0.1 * self.described.duration)
        return float(np.quantile(np.log(1 + pauses), 0.75)) + 0.1 if is_phrase.mean() >= _PHRASED_SHARE else 0.0

    @cached_property
    def of_examples(self) -> tuple[dict[str, Floats], Floats]:
        return self.measure(np.zeros(len(self.described.duration), PLACE), self.described)

    def measure(self, places: Places, described: Descriptors) -> tuple[dict[str, Floats], Floats]:
        """The measures, and the overall view."""
        embedded = self.space.embed(described)
        measures = {name: np.full(len(places), value, np.float32) for name, value in self.facts.items()}
        measures |= {"glance": places["glance"], "is_window": places["is_window"]}
        measures["transposed_best"] = (self.transposed @ embedded.views["plain_picture"].T).max(axis=0)
        for name, rows in embedded.unwhitened.items():
            shown = self.examples.unwhitened[name]
            squares = np.vecdot(shown, shown)[:, None] - 2 * shown @ rows.T + np.vecdot(rows, rows)
            measures[f"{name}_apart"] = np.log(np.maximum(squares.min(axis=0), 0) / rows.shape[1] + np.float32(0.003))
        for name, rows in embedded.views.items():
            cosines = self.examples.views[name] @ rows.T
            best, mean = measures[f"{name}_best"], measures[f"{name}_mean"] = cosines.max(axis=0), cosines.mean(axis=0)
            measures[f"{name}_agreed"] = mean * np.float32(max(self.agreement[name][1], 0))
            if name in ("plain_picture", "picture", "detail", "overall", "spectrum"):
                nearest, usual = self.agreement[name]
                measures[f"{name}_distance"] = np.log(1.02 - best)
                measures[f"{name}_excess"] = np.maximum(np.log((1.02 - best) / np.float32(1.02 - nearest)), 0)
                measures[f"{name}_shortfall"] = np.minimum(mean - np.float32(usual), 0)
        return measures | self.templates.measure(described) | self._trait_measures(embedded.traits), embedded.views[
            "overall"
        ]

    def _trait_measures(self, traits: dict[str, Floats]) -> dict[str, Floats]:
        found, shown = self.space.standardised(traits), self.space.standardised(self.examples.traits)
        spread = 3 * (shown.var(axis=1, keepdims=True) + np.float32(0.1))
        # Heavy tails: one odd trait of five examples must not rule a candidate out.
        surprise = np.log(1 + (found - shown.mean(axis=1, keepdims=True)) ** 2 / spread)
        measures = {f"{name}_surprise": row for name, row in zip(traits, surprise, strict=True)}
        measures |= {name: traits[name] for name in _PLAIN_TRAITS}
        measures["rarity"] = np.log(1 + found**2 / 3).mean(axis=0)
        for name in ("level", "duration"):
            measures[f"{name}_gain"] = traits[name] - self.examples.traits[name].mean()
        bridged, parting = self.examples.traits["inner_pause"].max(), self.examples.traits["outer_pause"].min()
        # A pause that the examples bridge does not end an event, and one as long as those around them does.
        measures["unfinished"] = np.clip(bridged - traits["outer_pause"], -1, 2)
        measures["crowded"] = np.maximum(parting - traits["outer_pause"], 0)
        measures["cut_short"] = np.clip(2 * (self.phrase_pause - traits["outer_pause"]), 0, 1)
        measures["overjoined"] = np.maximum(traits["inner_pause"] - bridged, 0)
        measures["duration_gap"] = np.abs(traits["duration"] - self.examples.traits["duration"][:, None]).min(axis=0)
        return measures


def _agreement(rows: Floats) -> tuple[float, float]:
    if len(rows) == 1:
        return 0.7, 0.5
    others = (rows @ rows.T)[~np.eye(len(rows), dtype=bool)].reshape(len(rows), -1)
    return float(others.max(axis=1).mean()), float(others.mean())
