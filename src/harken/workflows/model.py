"""A classifier with all that it needs to label new calls, and its saved form."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from harken import __version__
from harken.calls.classifier import N_EVIDENCE, Fitted, Opinions, Recipe
from harken.calls.spaces import Space
from harken.core.arrays import Floats
from harken.store.models import damaged_model, load_model, save_model

KIND = "classifier"
UNKNOWN = "unknown"
REFERENCE_COLUMNS = ["file", "start_s", "end_s", "low_hz", "high_hz", "channel", "fingerprint"]
_CALLS_AT_ONCE = 8192


@dataclass(frozen=True)
class Model:
    target: str
    classes: list[str]
    encoder: str
    encoder_version: str
    rate_hz: int | None
    scores: dict[str, Any]
    """As measured on held-out groups."""
    recipe: Recipe
    fitted: Fitted
    references: pd.DataFrame
    """The training calls: `REFERENCE_COLUMNS`."""

    @property
    def stranger(self) -> str:
        """What is predicted for a call of no known class. It is never the name of one."""
        name, taken = UNKNOWN, {one.casefold() for one in self.classes}
        while name in taken:
            name += " to the model"
        return name

    def judge(self, vectors: Floats) -> Opinions:
        """`vectors` has the shape (calls, layers, width)."""
        parts = [
            self.fitted.judge(vectors[start : start + _CALLS_AT_ONCE, self.recipe.layer], self.recipe)
            for start in range(0, len(vectors), _CALLS_AT_ONCE)
        ]
        return Opinions.joined(parts)

    def columns(self, opinions: Opinions) -> pd.DataFrame:
        """What is added to the events. `best_guess` names a class even for a stranger."""
        names, first = np.array(self.classes, object), self.references.iloc[opinions.evidence[:, 0]]
        theirs = self.fitted.classes[opinions.evidence]
        return pd.DataFrame(
            {
                "predicted": np.where(opinions.is_stranger, self.stranger, names[opinions.classes]),
                "best_guess": names[opinions.classes],
                "confidence": opinions.confidences.astype(float).round(4),
                "nearest_class": names[theirs[:, 0]],
                "nearest_file": first["file"].to_numpy(object),
                "nearest_start_s": first["start_s"].to_numpy(float).round(6),
                "nearest_similarity": opinions.similarities[:, 0].astype(float).round(4),
                f"agreeing_of_{N_EVIDENCE}": (theirs == opinions.classes[:, None]).sum(axis=1),
            }
        )

    def save(self, folder: Path) -> None:
        fitted = self.fitted
        facts = {name: getattr(self, name) for name in _PLAIN} | {"recipe": asdict(self.recipe), "harken": __version__}
        references = self.references.astype(object).where(self.references.notna(), None).to_dict("list")
        arrays: dict[str, Any] = {"vectors": fitted.vectors, "classes": fitted.classes}
        for owner, parts in {"space": vars(fitted.space), **fitted.learned}.items():
            arrays |= {f"{owner}.{name}": array for name, array in parts.items()}
        save_model(folder, KIND, facts | {"references": references}, arrays)

    @classmethod
    def load(cls, folder: Path) -> Self:
        facts, arrays = load_model(folder, KIND)

        def owned(owner: str) -> dict[str, Any]:
            return {name.partition(".")[2]: array for name, array in arrays.items() if name.startswith(f"{owner}.")}

        try:
            recipe, references = Recipe(**facts["recipe"]), pd.DataFrame(facts["references"])[REFERENCE_COLUMNS]
            learned = {method: owned(method) for method in recipe.weights}
            fitted = Fitted(Space(**owned("space")), arrays["vectors"], arrays["classes"], learned)
            model = cls(*(facts[name] for name in _PLAIN), recipe, fitted, references)  # type: ignore[call-arg]
            model.columns(fitted.judge(fitted.vectors[-1:], recipe))  # Parts that do not fit together show at once.
        except (KeyError, TypeError, ValueError, IndexError, AttributeError) as error:
            raise damaged_model(folder) from error
        return model


_PLAIN = ("target", "classes", "encoder", "encoder_version", "rate_hz", "scores")
