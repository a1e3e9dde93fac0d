"""From one label's hits and verdicts to the hits whose verdicts would teach most."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from harken.core.arrays import Ints
from harken.core.errors import InputError, Problem
from harken.core.recordings import Recording
from harken.jobs.remote import edition
from harken.search.batches import content_of
from harken.search.examples import Example
from harken.search.lessons import Marks
from harken.search.likeness import OVERALL_WIDTH
from harken.search.results import CUT
from harken.search.review import chances, mark_sounds, pick
from harken.store.cache import Cache, cache_key
from harken.workflows.examples import FEWEST_EXAMPLE_SAMPLES, as_examples
from harken.workflows.forecast import lend_index
from harken.workflows.indexing import LevelReader
from harken.workflows.places import Placed
from harken.workflows.registry import is_unchanged
from harken.workflows.verdicts import as_truths, same_sounds
from harken.workflows.workspace import Workspace

_POOL, _MOST_KNOWN, _MOST_EXAMPLES, _STAND_INS = 1_500, 500, 30, 5


def most_doubtful(
    workspace: Workspace, hits: pd.DataFrame, verdicts: Placed, count: int, rng: np.random.Generator
) -> Ints:
    """Positions in `hits`, which are of one label and have their verdicts."""
    hits = hits.assign(score=hits["score"].fillna(CUT), at=np.arange(len(hits)), origin="A hit")
    said = verdicts.events[verdicts.events["label"] == hits["label"].iloc[0]]
    # These were given before the search, which has left the rejected ones out.
    earlier = said[same_sounds(said, hits) < 0].assign(score=1.0, at=-1, origin="A verdict")
    is_known = (hits["score"] == 1) | (hits["verdict"] != "")
    nearness = np.abs(hits["score"].to_numpy() - CUT) + 1e-9 * rng.random(len(hits))
    is_near = pd.Series(nearness, hits.index).mask(hits["score"] == 1).rank() <= _POOL + count
    if (is_near & ~is_known).sum() < count:  # Those near the cut have been seen.
        is_near = pd.Series(nearness, hits.index).mask(is_known).rank() <= _POOL + count
    pool = pd.concat([hits[is_near | (is_known & (is_known.cumsum() <= _MOST_KNOWN))], earlier.head(_MOST_KNOWN)])
    recordings = verdicts.recordings | _at_hand(workspace, pool["recording_id"][pool["at"] >= 0].unique().tolist())
    pool = pool[pool["recording_id"].isin(list(recordings))]
    is_seen = ((pool["score"] == 1) | (pool["verdict"] != "")).to_numpy()
    if is_seen.all():
        return np.empty(0, np.int64)
    sounds, scores = as_examples(pool, recordings), pool["score"].to_numpy(float)
    truths = as_truths(np.where((pool["verdict"] == "") & (scores == 1), "present", pool["verdict"]))
    with threadpool_limits(limits=1, user_api="blas"):
        marks = _marks(workspace.collection.cache, as_examples(_examples(pool), recordings), sounds)
        odds = chances(marks, sounds, scores, truths)
    return pool["at"].to_numpy(np.int64)[pick(odds, marks, pool["recording_id"].to_numpy(np.int64), is_seen, count)]


def _examples(pool: pd.DataFrame) -> pd.DataFrame:
    """The search's own, or else its best hits. Later verdicts change nothing here, so the marks stay cached."""
    usable = pool[(pool["at"] >= 0) & (pool["stop_sample"] - pool["start_sample"] >= FEWEST_EXAMPLE_SAMPLES)]
    own = usable[usable["score"] == 1]
    return own.head(_MOST_EXAMPLES) if len(own) else usable.nlargest(_STAND_INS, "score")


def _at_hand(workspace: Workspace, recording_ids: Sequence[int]) -> dict[int, Recording]:
    held, found = workspace.gathered.held, {}
    for number in recording_ids:
        if is_unchanged(held[number][1]):
            found[number] = workspace.gathered.recording(number)
        else:
            workspace.problems.append(
                Problem(held[number][0], "Not reviewed: its audio has changed or is not at hand.")
            )
    return found


def _marks(cache: Cache, examples: Sequence[Example], sounds: Sequence[Example]) -> Marks:
    places = [
        [(content_of(one.recording), one.start_s, one.end_s, one.channel) for one in part]
        for part in (examples, sounds)
    ]
    key = cache_key(edition(), "marks", places)
    if (entry := cache.get(key)) is None:
        recordings = {one.recording.id: one.recording for one in sounds}
        try:
            with LevelReader(lend_index(cache, recordings.values()).shelf) as reader:
                marks = mark_sounds(reader, examples, sounds) if examples else None
        except InputError:  # The hits are too faint or too short to describe, which does not stop a person.
            marks = None
        marks = marks or Marks(np.zeros((len(sounds), OVERALL_WIDTH), np.float32), np.zeros(len(sounds), np.float32))
        entry = memoryview(np.column_stack(marks).astype(np.float32).tobytes())
        cache.put(key, entry)
    table = np.frombuffer(entry, np.float32).reshape(len(sounds), -1)
    return Marks(table[:, :-1].copy(), table[:, -1].copy())
