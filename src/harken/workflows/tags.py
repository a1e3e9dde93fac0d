"""The tags that a search is tuned on: which label, which folds, and whether untagged time counts as absent."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from harken.catalogue.events import Events
from harken.catalogue.where import field_among
from harken.core.arrays import Ints
from harken.core.errors import InputError
from harken.core.recordings import Recording
from harken.core.words import counted, some
from harken.search.batches import content_of
from harken.search.engine import Request
from harken.search.examples import Example
from harken.stats.folds import Cover, Truth, assign_folds, stacked
from harken.stats.matching import Intervals
from harken.workflows.examples import FEWEST_EXAMPLE_SAMPLES, MAX_EXAMPLE_S, Examples
from harken.workflows.imports import Source
from harken.workflows.selection import select_events, survey_of
from harken.workflows.workspace import Workspace

MAX_TAGS = 5_000
FEWEST_TAGS, FEWEST_GROUPS = 5, 3
"""One group is scored, one chooses the settings, and one gives the examples."""
_MOST_SINGLY, _FOLDS_OF_MANY = 10, 5
_DENSE_SHARE, _LEAST_TAG_S, _SAME_LENGTH_SHARE = 0.5, 2.0, 0.8


@dataclass(frozen=True, slots=True)
class Tags:
    label: str
    positives: list[Example]
    negatives: list[Example]
    recordings: list[Recording]
    folds: dict[int, int]
    """By recording id."""
    truth: Truth

    @property
    def fold_numbers(self) -> list[int]:
        return sorted(set(self.folds.values()))

    def among(self, folds: Sequence[int]) -> "Tags":
        kept = {number: fold for number, fold in self.folds.items() if fold in folds}
        positives, negatives = (
            [one for one in tags if one.recording.id in kept] for tags in (self.positives, self.negatives)
        )
        recordings = [one for one in self.recordings if one.id in kept]
        return Tags(self.label, positives, negatives, recordings, kept, self.truth.within(_whole(recordings)))

    def without(self, folds: Sequence[int]) -> "Tags":
        return self.among([one for one in self.fold_numbers if one not in folds])

    def request(self, recordings: Sequence[Recording], seed: int) -> Request:
        return Request(self.positives, self.negatives, recordings, 0, seed)


def spans_of(tags: Sequence[Example]) -> Intervals:
    times_s = np.array([(one.start_s, one.end_s) for one in tags]).reshape(-1, 2)
    return Intervals(np.array([one.recording.id for one in tags], np.intp), *times_s.T)


def _whole(recordings: Sequence[Recording]) -> Intervals:
    ends_s = np.array([one.header.duration_s for one in recordings])
    return Intervals(np.array([one.id for one in recordings], np.intp), 0 * ends_s, ends_s)


def gather_tags(
    workspace: Workspace,
    sources: Sequence[Source],
    sets: str | Sequence[str] | None,
    *,
    label: str | None,
    group: str | None,
    is_complete: bool | None,
    seed: int,
) -> tuple[Tags, list[str]]:
    """With the name of each fold."""
    selection = select_events(workspace, sources, sets)
    events = selection.survey.events
    if len(events) > MAX_TAGS:
        raise InputError(f"There are {len(events):,} tags. Tuning takes up to {MAX_TAGS:,}: choose some with --where.")
    recordings = sorted(map(workspace.gathered.recording, set(events.table["recording_id"].tolist())), key=content_of)
    table = _checked(events.table, {one.id: one for one in recordings})
    label = _label(table, label)
    given = Examples(table[table["verdict"] != "unsure"], [label], {one.id: one for one in recordings}, [], table[:0])
    positives, negatives = given.positives(label), given.negatives(label)
    # What the filter left out may be the sound too.
    every = (
        survey_of(replace(workspace, conditions=[]), selection.sets)[0].events.table if workspace.conditions else table
    )
    is_doubted = (every["verdict"] == "unsure") | (
        ~every["event_number"].isin(table["event_number"]) & (every["label"] == label)
    )
    unsure = Intervals(*(every.loc[is_doubted, name].to_numpy() for name in ("recording_id", "start_s", "end_s")))
    groups = _groups(events, group, recordings)
    _check_enough(label, positives, negatives, groups, group or "recording", is_complete=bool(is_complete))
    if is_complete is None:
        is_complete = _look_complete(spans_of([*positives, *negatives]), recordings)
    absent = _gaps(unsure, recordings) if is_complete else spans_of(negatives)
    folds, names = _folds(groups, positives, seed)
    return Tags(label, positives, negatives, recordings, folds, Truth(spans_of(positives), absent, is_complete)), names


def _checked(table: pd.DataFrame, recordings: dict[int, Recording]) -> pd.DataFrame:
    if silent := [one.name for one in recordings.values() if not one.has_audio]:
        raise InputError(f"Tuning needs the audio, and there is none for {some(silent, 3)}. Name its folder.")
    names = table["recording_id"].map({number: one.name for number, one in recordings.items()})
    table = table.assign(
        origin=[f"The tag at {start_s:g} s in {name}" for start_s, name in zip(table["start_s"], names, strict=True)]
    )
    if len(points := table[table["stop_sample"] - table["start_sample"] < FEWEST_EXAMPLE_SAMPLES]):
        raise InputError(f"{points['origin'].iloc[0]} has next to no length. Mark the sound from its start to its end.")
    if len(long := table[table["duration_s"] > MAX_EXAMPLE_S]):
        raise InputError(
            f"{long['origin'].iloc[0]} lasts {long['duration_s'].iloc[0]:g} s. Mark at most {MAX_EXAMPLE_S} s."
        )
    return table


def _label(table: pd.DataFrame, asked: str | None) -> str:
    labels = sorted(table.loc[~table["verdict"].isin(["absent", "unsure"]), "label"].unique())
    if asked is not None and asked not in labels:
        raise InputError(f"No tag is labelled {asked!r}. The labels are {some(labels)}.")
    if asked is None and len(labels) != 1:
        raise InputError(f"Say with --label which sound to tune for. The labels are {some(labels)}.")
    return str(labels[0]) if asked is None else asked


def _groups(events: Events, field: str | None, recordings: Sequence[Recording]) -> dict[int, str]:
    """The group of each recording, by id."""
    names = {one.id: one.name for one in recordings}
    if field is None or field in ("recording", "file"):
        return names
    values = pd.Series(events.values(field_among(field, events.names))).fillna("").astype(str)
    groups = values.groupby(events.table["recording_id"].to_numpy()).unique().to_dict()
    for number, name in names.items():
        if len(groups[number]) > 1:
            raise InputError(
                f"{name} has more than one {field} ({some(groups[number], 3)}), but whole recordings are left out."
            )
        if not groups[number][0]:
            raise InputError(
                f"{name} has no {field}, so its group is not known. Fill it in, or leave it out with --where."
            )
    return {number: groups[number][0] for number in names}


def _check_enough(
    label: str,
    positives: Sequence[Example],
    negatives: Sequence[Example],
    groups: dict[int, str],
    unit: str,
    *,
    is_complete: bool,
) -> None:
    if not negatives and not is_complete:
        raise InputError(
            f"Every tag is {label!r}: with one class only, no setting can be wrong. Tag other sounds too, under any "
            f"other label. If every {label!r} in these recordings is tagged, say so with --tags complete."
        )
    for kind, tags in ((repr(label), positives), *([] if is_complete else [("other sounds", negatives)])):
        if (n_groups := len({groups[one.recording.id] for one in tags})) < FEWEST_GROUPS:
            raise InputError(
                f"The tags of {kind} come from only {'one ' + unit if n_groups == 1 else counted(n_groups, unit)}. "
                f"Tuning needs {FEWEST_GROUPS} or more: one for examples, one to choose settings, one to score them."
            )
        if len(tags) < FEWEST_TAGS:
            raise InputError(
                f"Too few tags: {len(tags)} of {kind}. Tuning needs {FEWEST_TAGS} or more, and gains from 20."
            )


def _look_complete(tags: Intervals, recordings: Sequence[Recording]) -> bool:
    """Someone who marks everything leaves little time far from a tag, and draws each as long as its sound."""
    spare_s = np.maximum(_LEAST_TAG_S - tags.duration_s, 0) / 2
    near, whole = Cover(Intervals(tags.group, tags.start_s - spare_s, tags.end_s + spare_s)), _whole(recordings)
    are_alike = np.isclose(tags.duration_s, np.median(tags.duration_s), rtol=0.005).mean() >= _SAME_LENGTH_SHARE
    return bool(near.within_s(whole).sum() >= _DENSE_SHARE * whole.duration_s.sum() and not are_alike)


def _gaps(unsure: Intervals, recordings: Sequence[Recording]) -> Intervals:
    """The recordings without the unsure time."""
    whole = _whole(recordings)
    walls = [Intervals(whole.group, at_s, at_s) for at_s in (whole.start_s, whole.end_s)]
    marks = Cover(stacked([unsure[np.isin(unsure.group, whole.group)], *walls])).intervals
    return Intervals(marks.group[1:], marks.end_s[:-1], marks.start_s[1:])[np.diff(marks.group) == 0]


def _folds(groups: dict[int, str], positives: Sequence[Example], seed: int) -> tuple[dict[int, int], list[str]]:
    names, having = sorted(set(groups.values())), {groups[one.recording.id] for one in positives}
    n_folds = len(names) if len(names) <= _MOST_SINGLY else _FOLDS_OF_MANY
    dealt: Ints = assign_folds(np.array([name in having for name in names]), n_folds, rng=np.random.default_rng(seed))
    fold_of = dict(zip(names, dealt.tolist(), strict=True))
    members = [[name for name in names if fold_of[name] == fold] for fold in range(n_folds)]
    titles = [own[0] if len(own) == 1 else f"{own[0]} and {len(own) - 1:,} more" for own in members]
    return {number: fold_of[name] for number, name in groups.items()}, titles
