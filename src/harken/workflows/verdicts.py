"""Telling which hits a verdict is about, although a new search or a spreadsheet has moved their edges a little."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from harken.core.arrays import Bools, Doubles, Ints
from harken.search.results import CUT
from harken.stats.matching import Intervals, Overlaps, find_overlaps

SAME_SOUND_IOU = 0.5


def as_truths(verdicts: ArrayLike) -> Doubles:
    """1 for present, 0 for absent, and NaN for unsure or not reviewed."""
    words = np.asarray(verdicts)
    return np.select([words == "present", words == "absent"], [1.0, 0.0], np.nan)


def same_sounds(events: pd.DataFrame, others: pd.DataFrame, *, least_iou: float = SAME_SOUND_IOU) -> Ints:
    """For each event, the position of the other of its label that it overlaps most, or -1."""
    found, best = np.full(len(events), -1, np.int64), np.zeros(len(events))
    for pairs in _overlaps(events, others):
        order = np.argsort(pairs.iou, kind="stable")
        order = order[pairs.iou[order] >= np.maximum(best[pairs.first[order]], least_iou)]
        found[pairs.first[order]], best[pairs.first[order]] = pairs.second[order], pairs.iou[order]
    return found


def are_repeats(events: pd.DataFrame) -> Bools:
    """Which events are the same sound as an earlier one."""
    repeats = np.zeros(len(events), bool)
    for pairs in _overlaps(events, events):
        repeats[pairs.first[(pairs.second < pairs.first) & (pairs.iou >= SAME_SOUND_IOU)]] = True
    return repeats


def with_verdicts(hits: pd.DataFrame, verdicts: pd.DataFrame) -> pd.DataFrame:
    """Hits without the rejected ones and with all the accepted ones, each under the id that it was reviewed by."""
    if verdicts.empty:
        return hits
    at = same_sounds(hits, verdicts)
    # What is given as an example now outranks an earlier rejection.
    at[(hits["score"] == 1).to_numpy() & (at >= 0) & (verdicts["verdict"] != "present").to_numpy()[at]] = -1
    reviewed = verdicts.iloc[at[at >= 0]].assign(score=hits["score"].to_numpy()[at >= 0])
    missed = verdicts.drop(index=reviewed.index).query("verdict == 'present'")
    missed = missed[~_mostly_within(missed, hits[hits["score"] >= CUT])]
    known = pd.concat([reviewed.drop_duplicates(["event_id", "label"]), missed]).query("verdict != 'absent'")
    known = known.assign(score=known["score"].mask(known["verdict"] == "present", 1.0))
    return pd.concat([hits[at < 0].assign(verdict=""), known[[*hits.columns, "verdict"]]], ignore_index=True)


def _mostly_within(events: pd.DataFrame, others: pd.DataFrame) -> Bools:
    within, halves_s = np.zeros(len(events), bool), (events["end_s"] - events["start_s"]).to_numpy() / 2
    for pairs in _overlaps(events, others):
        within[pairs.first[pairs.shared_s > halves_s[pairs.first]]] = True
    return within


def _overlaps(first: pd.DataFrame, second: pd.DataFrame) -> Iterator[Overlaps]:
    """Of one label in one recording, and not in separate bands."""
    keys = pd.concat([frame[["recording_id", "label"]].astype({"label": object}) for frame in (first, second)])
    groups = np.split(np.asarray(keys.groupby(list(keys), sort=False).ngroup(), np.intp), [len(first)])
    one, other = (
        Intervals(group, frame["start_s"].to_numpy(float), frame["end_s"].to_numpy(float))
        for group, frame in zip(groups, (first, second), strict=True)
    )
    (lows, highs), (other_lows, other_highs) = (
        frame[["low_hz", "high_hz"]].to_numpy(float).T for frame in (first, second)
    )
    for pairs in find_overlaps(one, other):
        is_apart = (lows[pairs.first] >= other_highs[pairs.second]) | (highs[pairs.first] <= other_lows[pairs.second])
        yield Overlaps(*(column[~is_apart] for column in (pairs.first, pairs.second, pairs.shared_s, pairs.iou)))
