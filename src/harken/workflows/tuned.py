"""What tuning found, as values and as sentences."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from harken.core.errors import Problem, as_records
from harken.core.words import counted
from harken.stats.folds import Tally
from harken.workflows.studies import Outcome
from harken.workflows.tags import Tags

TITLES = {"tuned": "Tuned (nested)", "untuned": "Untuned", "arlo": "The ARLO paper's settings"}
_MEASURES = {"frame_accuracy": "accuracy", "event_f1": "f1", "precision": "precision", "recall": "recall"}
_COMPLETE = (
    "The tags are taken as complete: untagged time in their recordings counts as not {label}. "
    "If it may hold {label}, use --tags sparse."
)
_SPARSE = (
    "The tags are taken as sparse: only tagged time is scored, and each tag is one event. "
    "If every {label} is tagged, use --tags complete."
)
_FRAME_OUT = (
    "Leave-one-frame-out accuracy, the ARLO paper's measure, is {accuracy:.3f} with its settings. It covers tagged "
    "frames only and keeps each frame's neighbours as examples, so it says little of new recordings."
)


class Scores(NamedTuple):
    name: str
    tallies: list[Tally]
    """One for each fold."""

    def as_json(self, fold_names: Sequence[str]) -> dict[str, Any]:
        """The folds are pooled. A fold with no event and no hit has no F1."""
        folds = [{"fold": name, **_measures(one)} for name, one in zip(fold_names, self.tallies, strict=True)]
        known = {name: [fold[name] for fold in folds if fold[name] is not None] for name in _MEASURES}
        ranges = {name: [min(values), max(values)] if values else None for name, values in known.items()}
        return {**_measures(Tally.total(self.tallies)), "ranges": ranges, "folds": folds}


def _measures(tally: Tally) -> dict[str, Any]:
    shares = {
        name: None if math.isnan(value := getattr(tally, own)) else round(value, 4) for name, own in _MEASURES.items()
    }
    return shares | {"found": tally.found, "false": tally.false, "missed": tally.missed}


@dataclass(frozen=True, slots=True)
class Tuned:
    tags: Tags
    outcome: Outcome
    """Of the study on all folds."""
    group: str
    fold_names: list[str]
    scores: list[Scores]
    leave_one_frame_out: float | None
    seed: int
    notes: list[str]
    problems: list[Problem]
    written: list[str] = field(default_factory=list)

    @property
    def settings(self) -> dict[str, Any]:
        """For the `settings` of `find`."""
        return self.outcome.method.as_json()

    def about(self) -> dict[str, Any]:
        """What the settings were tuned on, and the nested scores."""
        nested = Tally.total(self.scores[0].tallies)
        return {
            "label": self.tags.label,
            "tags": "complete" if self.tags.truth.is_complete else "sparse",
            "positives": len(self.tags.positives),
            "negatives": len(self.tags.negatives),
            "recordings": len(self.tags.recordings),
            "group": self.group,
            "trials": len(self.outcome.merits),
            "seed": self.seed,
            **_measures(nested),
            "larger_class_share": round(nested.larger_class, 4),
        }

    def as_json(self) -> dict[str, Any]:
        return {
            **self.about(),
            "method": self.outcome.method.name,
            "settings": self.settings,
            "scores": {one.name: one.as_json(self.fold_names) for one in self.scores},
            "leave_one_frame_out_accuracy": self.leave_one_frame_out and round(self.leave_one_frame_out, 4),
            "trial_merits": [round(merit, 4) for merit in self.outcome.merits],
            "notes": self.notes,
            "problems": as_records(self.problems),
            "written": self.written,
        }

    def sentences(self) -> list[str]:
        """How the scores were measured."""
        sentences = [
            f"Whole recordings were left out, in {len(self.fold_names)} folds by {self.group}. "
            "Each fold was scored with examples, settings and a threshold from the others alone.",
            (_COMPLETE if self.tags.truth.is_complete else _SPARSE).format(label=self.tags.label),
        ]
        if self.leave_one_frame_out is not None:
            sentences.append(_FRAME_OUT.format(accuracy=self.leave_one_frame_out))
        return sentences + self.notes

    def lines(self) -> list[str]:
        about, method = self.about(), self.outcome.method.name
        rows = [["", "frame accuracy", "event F1", "precision", "recall"]]
        for one in self.scores:
            values = one.as_json(self.fold_names)
            spreads = [_share(values[name]) + _range(values["ranges"][name]) for name in ("frame_accuracy", "event_f1")]
            rows.append([TITLES[one.name], *spreads, _share(values["precision"]), _share(values["recall"])])
        rows.append(["Always the larger class", _share(about["larger_class_share"]), "", "", ""])
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        return [
            f"Tuned {method} for {self.tags.label} in {counted(about['trials'], 'trial')}, on {about['positives']:,} "
            f"tags of it and {about['negatives']:,} of other sounds in {about['recordings']:,} recordings.",
            "",
            *("  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows),
            "",
            "In brackets are the lowest and the highest fold.",
            *self.sentences(),
            *(f"{one.file}: {one.reason}" for one in self.problems[:10]),
            *(f"Wrote {path}." for path in self.written),
            "Give the settings to harken find with --settings."
            if any(path.lower().endswith(".json") for path in self.written)
            else "Add --out FILE.json to save the settings for harken find.",
        ]


def _share(value: float | None) -> str:
    return "-" if value is None else f"{value:.3f}"


def _range(ends: Sequence[float] | None) -> str:
    return f" ({ends[0]:.3f} to {ends[1]:.3f})" if ends else ""
