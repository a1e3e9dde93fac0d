"""From the hits of separate stretches to one list in which no sound is counted twice."""

from collections.abc import Iterable, Sequence

import numpy as np

from harken.core.arrays import Bools
from harken.search.events import example_places
from harken.search.examples import Example
from harken.search.judge import HIT, Hits, as_hits
from harken.search.overlaps import strongest
from harken.search.query import Query

CUT = 0.5
_SAME_EVENT_IOU = 0.5
_MOST_PARTS = 64
EXAMPLE_SCORE = 2.0
"""Marks the examples until the list is settled."""
_BEST_HIT_SCORE = 0.999999
"""Only an example scores 1."""


def best_of(hits: Hits, top: int) -> Hits:
    """Best first: all that reach the cut, and at least `top`."""
    order = np.lexsort((hits["channel"], hits["end_s"], hits["start_s"], hits["recording_id"], -hits["score"]))
    return hits[order[: max(top, int(np.count_nonzero(hits["score"] >= CUT)))]]


def pooled(parts: Iterable[Hits], n_weaker: int) -> Hits:
    """All that reach the cut, and the best of the others, in an order that does not depend on that of the parts."""
    sure, weaker = [np.empty(0, HIT)], [np.empty(0, HIT)]
    for hits in parts:
        is_sure = hits["score"] >= CUT
        sure.append(hits[is_sure])
        weaker.append(hits[~is_sure])
        if len(weaker) > _MOST_PARTS:
            weaker = [best_of(np.concatenate(weaker), n_weaker)]
    return np.concatenate([best_of(np.concatenate(sure), 0), best_of(np.concatenate(weaker), n_weaker)])


def example_hits(query: Query, examples: Sequence[Example]) -> Hits:
    """The examples as hits, with their own bounds where they have any."""
    hits = as_hits(query, example_places(query), query.examples.strong, EXAMPLE_SCORE)
    for name in ("low_hz", "high_hz"):
        given_hz = np.array([getattr(example, name) for example in examples])
        hits[name] = np.where(np.isnan(given_hz), hits[name], given_hz)
    return hits


def settle(hits: Hits, negatives: Sequence[Example], *, join: bool) -> Hits:
    """Drop the hits that are a negative, or an example or a better hit seen again.

    With `join`, hits that overlap are parts of one passage.
    """
    hits = hits[~_are_among(hits, negatives) | (hits["score"] == EXAMPLE_SCORE)]
    if join:
        is_sure = hits["score"] >= CUT
        hits = np.concatenate([_passages(hits[is_sure]), hits[~is_sure]])
    bands_hz = np.column_stack([hits["low_hz"], hits["high_hz"]])
    rows, _ = strongest(hits["recording_id"], hits["start_s"], hits["end_s"], hits["score"].astype("f4"), bands_hz)
    hits = hits[np.union1d(rows, np.flatnonzero(hits["score"] == EXAMPLE_SCORE))]
    hits["score"] = np.where(hits["score"] == EXAMPLE_SCORE, 1, np.minimum(hits["score"], _BEST_HIT_SCORE))
    return hits


def _are_among(hits: Hits, events: Sequence[Example]) -> Bools:
    order = np.argsort(hits["recording_id"], kind="stable")
    ids, among = hits["recording_id"][order], np.zeros(len(hits), bool)
    for event in events:
        rows = order[np.searchsorted(ids, event.recording.id) : np.searchsorted(ids, event.recording.id, side="right")]
        near = hits[rows]
        shared = np.minimum(near["end_s"], event.end_s) - np.maximum(near["start_s"], event.start_s)
        either = np.maximum(near["end_s"], event.end_s) - np.minimum(near["start_s"], event.start_s)
        is_apart = (near["low_hz"] >= event.high_hz) | (near["high_hz"] <= event.low_hz)
        among[rows] |= (shared > _SAME_EVENT_IOU * either) & ~is_apart
    return among


def _passages(hits: Hits) -> Hits:
    passages: list[np.void] = []
    for hit in hits[np.lexsort((hits["start_s"], hits["recording_id"]))]:
        last = passages[-1] if passages else None
        if last is None or last["recording_id"] != hit["recording_id"] or hit["start_s"] >= last["end_s"]:
            passages.append(hit)
            continue
        if hit["score"] > last["score"]:
            last["score"], last["channel"] = hit["score"], hit["channel"]
        last["end_s"], last["high_hz"] = max(last["end_s"], hit["end_s"]), max(last["high_hz"], hit["high_hz"])
        last["low_hz"] = min(last["low_hz"], hit["low_hz"])
    return np.array(passages, hits.dtype)
