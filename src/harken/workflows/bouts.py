"""Bouts of barking, speech or any other class of YAMNet in whole recordings, and the barks in them."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np
import pandas as pd

from harken.calls.bouts import DOG, Sought, join_windows, sought_among, tightened
from harken.calls.windows import HOP_FRAMES
from harken.catalogue.events import Events
from harken.core.arrays import Floats
from harken.core.errors import InputError, Problem
from harken.core.output import PathName
from harken.core.spans import to_samples
from harken.core.words import counted
from harken.encoders import yamnet
from harken.features.stirring import FRAME_S
from harken.workflows.barking import barks_in
from harken.workflows.calling import _without
from harken.workflows.cutting import Lost
from harken.workflows.hearing import ANY_CHANNEL, PLACE, places_of
from harken.workflows.scope import Scope, scope_of
from harken.workflows.scoring import Piece, Scored, pieces_of, score_pieces
from harken.workflows.workspace import Workspace

_WINDOW_FRAMES = round(yamnet.WINDOW_S / FRAME_S)
_LEAST_RATE_HZ = 8_000
_ROUGH = np.dtype(
    [(name, np.int64) for name in ("recording_id", "channel", "start_sample", "stop_sample")]
    + [("label", object), ("score", np.float64)]
    + [(name, np.int64) for name in ("wide_channel", "wide_start_sample", "wide_stop_sample")]
)
"""A bout with the edges that its levels give, and the wider place in which its barks are looked for."""


class Heard(NamedTuple):
    scope: Scope
    """Without what could not be read."""
    bouts: pd.DataFrame
    """In time order: a place, `label`, `score`, and the number of `barks`, which only a dog's bout has."""
    barks: pd.DataFrame
    """`bout`, which is a position in `bouts`, and a place."""
    notes: list[str]


def check_listening(model: PathName | None, classes: Sequence[str]) -> None:
    """Refuse a missing extra, a bad model file or an unknown class before any work."""
    _listener(model, classes)


def listen(workspace: Workspace, *, model: PathName | None, classes: Sequence[str]) -> Heard:
    """The bouts of `classes`, by default dogs and speech. What cannot be read joins the workspace's problems."""
    (network, sought), scope = _listener(model, classes), scope_of(workspace)
    rough, scope = _rough_bouts(workspace, scope, network, sought)
    dogs = np.flatnonzero(rough["label"] == DOG)
    wide = rough.iloc[dogs].filter(regex="^wide_|recording_id").rename(columns=lambda name: name.removeprefix("wide_"))
    barks, uncounted = barks_in(workspace, places_of(wide), {one.id: one for one in scope.recordings}, network)
    barks = barks.assign(bout=dogs[barks["bout"]])
    bouts = _in_scope(_with_barks(rough, barks, np.delete(dogs, uncounted).tolist()), scope)
    barks = barks.assign(bout=bouts.index.get_indexer(pd.Index(barks["bout"])))
    barks = barks[barks["bout"] >= 0].sort_values(["bout", "start_sample"], kind="stable", ignore_index=True)
    return Heard(scope, bouts.reset_index(drop=True), barks, [*scope.notes, *_rate_notes(scope)])


def _listener(model: PathName | None, classes: Sequence[str]) -> tuple[yamnet.Yamnet, list[Sought]]:
    try:
        network = yamnet.load(str(model or ""))
    except InputError as error:
        advice = str(error).replace("--encoder NAME:FILE", "--model FILE").replace("This encoder", "YAMNet")
        raise InputError(advice) from error
    return network, sought_among(network.class_names, [classes] if isinstance(classes, str) else classes)


def _rough_bouts(
    workspace: Workspace, scope: Scope, network: yamnet.Yamnet, sought: list[Sought]
) -> tuple[pd.DataFrame, Scope]:
    pieces, lost = list(_pieces_in(scope)), list[Lost]()

    def readable() -> Iterator[tuple[int, Piece, Scored]]:
        """Pieces that follow one another in a recording come with the same number."""
        results, number = score_pieces(pieces, network, cache=workspace.collection.cache, pool=workspace.pool), 0
        for at, (piece, result) in enumerate(zip(pieces, results, strict=True)):
            number += isinstance(result, str) or piece.own[0] != pieces[at - 1].own[1]
            if isinstance(result, str):
                lost.append(Lost(at, piece.own, result))
            else:
                yield number, piece, result

    rows = [row for _, run in groupby(readable(), lambda item: item[0]) for row in _bouts_in(run, sought)]
    problems = [Problem(pieces[one.place].recording.name, f"Not listened to: {one.reason}") for one in lost]
    if lost and len(lost) == len(pieces):
        raise InputError(f"Nothing could be listened to. {problems[0].file}: {lost[0].reason}")
    workspace.problems += dict.fromkeys(problems)
    table = pd.DataFrame(np.array(rows, _ROUGH))
    return table, _without(scope, np.array([one.recording.id for one in pieces]), lost)


def _pieces_in(scope: Scope) -> Iterator[Piece]:
    """Those that reach into the hours asked for, and their neighbours, into which a bout may run."""
    catalogue, spans = scope.catalogue, scope.spans
    for recording in scope.recordings:
        if len(pieces := pieces_of(recording)) <= 2:
            yield from pieces
            continue
        rows = catalogue.rows_of(np.full(len(pieces), recording.id))
        starts, stops = (catalogue.clocks.ticks(rows, ends) for ends in np.array([one.own for one in pieces]).T)
        own = spans.take(spans.rows == rows[0])
        is_in = own.starts.searchsorted(stops) > own.stops.searchsorted(starts, "right")
        yield from (pieces[at] for at in np.flatnonzero(np.convolve(is_in, [1, 1, 1], "same")))


def _bouts_in(run: Iterable[tuple[int, Piece, Scored]], sought: list[Sought]) -> Iterator[tuple[object, ...]]:
    """Only the tracks that were asked for are kept of each piece: a few bytes for each second."""
    kept = [(piece, [one.tracks(got.scores)[got.rows] for one in sought], got.levels_db) for _, piece, got in run]
    levels_db = np.concatenate([levels for _, _, levels in kept], axis=1)
    for at, one in enumerate(sought):
        yield from _bouts_of(one, kept[0][0], np.concatenate([tracks[at] for _, tracks, _ in kept], axis=1), levels_db)


def _bouts_of(sought: Sought, piece: Piece, tracks: Floats, levels_db: Floats) -> Iterator[tuple[object, ...]]:
    """`tracks` has the shape (channels, windows, 2), and begins with the `piece`."""
    header = piece.recording.header
    for first, last in join_windows(tracks.max(axis=0), sought).tolist():
        own = tracks[:, first : last + 1]
        channel, is_in_several = (
            int(own[..., 0].sum(axis=1).argmax()),
            (own[..., 1] >= sought.start).any(axis=1).sum() > 1,
        )
        start, stop = first * HOP_FRAMES, last * HOP_FRAMES + _WINDOW_FRAMES
        frames = (
            *tightened(levels_db[channel], start, stop, window=_WINDOW_FRAMES),
            start - HOP_FRAMES,
            stop + HOP_FRAMES,
        )
        ends = (piece.own[0] + to_samples(np.multiply(frames, FRAME_S), rate_hz=header.rate_hz)).clip(
            0, header.n_samples
        )
        score, wide_channel = round(float(own[..., 0].max()), 3), ANY_CHANNEL if is_in_several else channel
        yield piece.recording.id, channel, *ends[:2], sought.label, score, wide_channel, *ends[2:]


def _with_barks(rough: pd.DataFrame, barks: pd.DataFrame, counted_rows: list[int]) -> pd.DataFrame:
    """A bout that has barks runs from its first to its last, and spans their band."""
    ends = {"start_sample": "min", "stop_sample": "max", "low_hz": "min", "high_hz": "max"}
    bouts = rough.assign(low_hz=np.nan, high_hz=np.nan)[[*(PLACE.names or ()), "label", "score"]]
    for name, values in barks.groupby("bout").agg(ends).items():
        bouts.loc[values.index, str(name)] = values
    counts = pd.Series(np.bincount(barks["bout"], minlength=len(bouts)), dtype="Int64")
    return bouts.assign(barks=counts.where(counts.index.isin(counted_rows)))


def _in_scope(bouts: pd.DataFrame, scope: Scope) -> pd.DataFrame:
    """In time order, and with their old index."""
    if scope.conditions:
        events = Events.of(scope.catalogue, bouts.assign(position=bouts.index)).where(scope.conditions)
        bouts = bouts.loc[events.table["position"].to_numpy()]
    rows = scope.catalogue.rows_of(bouts["recording_id"].to_numpy())
    return bouts.iloc[np.lexsort((bouts["stop_sample"], bouts["start_sample"], rows))]


def _rate_notes(scope: Scope) -> list[str]:
    if not (slow := [one.name for one in scope.recordings if one.header.rate_hz < _LEAST_RATE_HZ]):
        return []
    return [f"YAMNet may miss sounds in {counted(len(slow), 'recording')} sampled under 8 kHz, such as {slow[0]}."]
