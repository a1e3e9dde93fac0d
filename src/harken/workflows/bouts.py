"""Bouts of barking, speech or any other class of YAMNet in whole recordings, and the barks in them."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np
import pandas as pd

from harken.calls.bouts import join_windows, leads, tightened
from harken.calls.sought import DOG, SCORE, Sought, sought_among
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
_HULL = {"start_sample": "min", "stop_sample": "max", "low_hz": "min", "high_hz": "max"}
_ROUGH = np.dtype(
    [(name, np.int64) for name in ("recording_id", "channel", "start_sample", "stop_sample")]
    + [("label", object), ("score", np.float64), ("lead", np.float64), ("least_lead", np.float64)]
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
    bouts, barks = _with_barks(workspace, rough, scope, network)
    bouts = _in_scope(bouts, scope)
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
    """`tracks` has the shape (channels, windows, tracks), and begins with the `piece`."""
    header, best = piece.recording.header, tracks.max(axis=0)
    ahead = leads(best)
    for first, last in join_windows(best, sought).tolist():
        scores, lead = tracks[:, first : last + 1, SCORE], ahead[first : last + 1].max()
        channel = int(scores.sum(axis=1).argmax())
        wide_channel = ANY_CHANNEL if (scores.max(axis=1) >= sought.start).sum() > 1 else channel
        start, stop = first * HOP_FRAMES, last * HOP_FRAMES + _WINDOW_FRAMES
        tight = tightened(levels_db[channel], start, stop, window=_WINDOW_FRAMES)
        times_s = FRAME_S * np.array([*tight, start - HOP_FRAMES, stop + HOP_FRAMES])
        ends = (piece.own[0] + to_samples(times_s, rate_hz=header.rate_hz)).clip(0, header.n_samples)
        judged = sought.label, round(float(scores.max()), 3), lead, sought.start
        yield piece.recording.id, channel, *ends[:2], *judged, wide_channel, *ends[2:]


def _with_barks(
    workspace: Workspace, rough: pd.DataFrame, scope: Scope, network: yamnet.Yamnet
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The bouts that stand, and barks by their index. A bout with barks runs from its first to its last."""
    dogs = rough[rough["label"] == DOG]
    wide = dogs.filter(regex="^wide_|recording_id").rename(columns=lambda name: name.removeprefix("wide_"))
    found = barks_in(workspace, places_of(wide), {one.id: one for one in scope.recordings}, network)
    counts = pd.Series(np.bincount(found.barks["bout"], minlength=len(dogs)), dogs.index, "Int64")
    barks = found.barks.assign(bout=dogs.index.to_numpy()[found.barks["bout"]])
    bouts = rough.assign(low_hz=np.nan, high_hz=np.nan, barks=counts[found.is_counted])
    for name, values in barks.groupby("bout").agg(_HULL).items():
        bouts.loc[values.index, str(name)] = values
    for name in ("lead", "score"):
        bouts.loc[dogs.index, name] = np.maximum(dogs[name], found.leads.round(3))
    return bouts.loc[bouts["lead"] >= bouts["least_lead"], [*(PLACE.names or ()), "label", "score", "barks"]], barks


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
