"""How well the hits of one label agree with the truth."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from harken.stats.matching import Floats, Indices, Intervals, covered, match_intervals
from harken.stats.ranking import Curve, average_precision, precision_recall_curve

TIGHT_IOU = 0.5
_EXAMPLE_IOU = 0.3
_SAME_EVENT_IOU = 0.99
_MOSTLY = 0.5


@dataclass(frozen=True, slots=True)
class Reference:
    """What is known of one label. Groups are recordings."""

    truth: Intervals
    unsure: Intervals
    examples: Intervals
    """What the search was shown. Finding it again proves nothing."""


def score_hits(
    hits: Intervals, scores: Floats | None, reference: Reference, *, min_iou: float, threshold: float
) -> tuple[dict[str, float], Curve]:
    """The measures that docs/score.md defines. `hits` come best first; without `scores` they have no ranking."""
    unseen = ~covered(hits, reference.examples, min_iou=_EXAMPLE_IOU, inside=_MOSTLY)
    hits, truth = hits[unseen], _unseen_truth(reference)
    counted, right = _judge(hits, truth, reference.unsure, min_iou=min_iou)
    ranked = scores[unseen][counted] if scores is not None else np.empty(0)
    curve = precision_recall_curve(ranked, right[: len(ranked)], wanted=len(truth))
    measures = {"truth": len(truth), "hits": len(right)}
    at_threshold = _at_threshold(right if scores is None else right[ranked >= threshold], wanted=len(truth))
    ranking = {
        "ap": average_precision(right, wanted=len(truth)),
        "tight_ap": average_precision(_judge(hits, truth, reference.unsure, min_iou=TIGHT_IOU)[1], wanted=len(truth)),
        "recording_ap": _recording_ap(hits.group, truth.group, reference),
        "best_f1": float(curve.f1.max(initial=0)) if len(truth) else math.nan,
        "best_threshold": float(curve.score[curve.f1.argmax()]) if curve.f1.any() else math.nan,
    }
    return measures | at_threshold | (dict.fromkeys(ranking, math.nan) if scores is None else ranking), curve


def _unseen_truth(reference: Reference) -> Intervals:
    """An example takes its true event with it, even if the two were drawn with different edges."""
    shown = covered(reference.truth, reference.examples, min_iou=_SAME_EVENT_IOU)
    matched = match_intervals(reference.examples, reference.truth, min_iou=_EXAMPLE_IOU)
    shown[matched[matched >= 0]] = True
    return reference.truth[~shown]


def _judge(
    hits: Intervals, truth: Intervals, unsure: Intervals, *, min_iou: float
) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """Which hits count, and which of those are right."""
    right = match_intervals(hits, truth, min_iou=min_iou) >= 0
    counted = right | ~covered(hits, unsure, min_iou=min_iou, inside=_MOSTLY)
    return counted, right[counted]


def _at_threshold(right: NDArray[np.bool_], *, wanted: int) -> dict[str, float]:
    found, kept = int(right.sum()), len(right)
    return {
        "found": found,
        "false": kept - found,
        "missed": wanted - found,
        "precision": found / kept if kept else 0.0,
        "recall": found / wanted if wanted else math.nan,
        "f1": 2 * found / (kept + wanted) if wanted else math.nan,
    }


def _recording_ap(hit_files: Indices, truth_files: Indices, reference: Reference) -> float:
    left_out = np.union1d(reference.examples.group, np.setdiff1d(reference.unsure.group, truth_files))
    holding = np.setdiff1d(truth_files, left_out)
    ranked = hit_files[np.sort(np.unique(hit_files, return_index=True)[1])]
    return average_precision(np.isin(ranked[~np.isin(ranked, left_out)], holding), wanted=len(holding))
