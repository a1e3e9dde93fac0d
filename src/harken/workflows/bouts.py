"""Bouts of barking, speech or any other class of YAMNet in whole recordings, and the barks in them."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np
import pandas as pd

from harken.calls.bouts import join_windows, sure_windows, tightened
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
from harken.workflows.barking import Bout, Passage, dog_bouts
from harken.workflows.calling import without_lost
from harken.workflows.cutting import Lost
from harken.workflows.hearing import ANY_CHANNEL, PLACE
from harken.workflows.scope import Scope, scope_of
from harken.workflows.scoring import Piece, Scored, pieces_of, score_pieces
from harken.workflows.workspace import Workspace

_WINDOW_FRAMES = round(yamnet.WINDOW_S / FRAME_S)
_LEAST_RATE_HZ = 8_000
_SURROUNDING_FRAMES = 3 * HOP_FRAMES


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
    passages, scope = _passages(workspace, scope, network, sought)
    dogs, recordings = [one for one in passages if one.bout.label == DOG], {one.id: one for one in scope.recordings}
    bouts = [one.bout for one in passages if one.bout.label != DOG]
    bouts += dog_bouts(workspace, dogs, recordings, network)
    table = _in_scope(_table(bouts), scope)
    parts = [np.empty(0, PLACE) if (own := bouts[at].barks) is None else own for at in table.index]
    barks = pd.DataFrame(np.frombuffer(b"".join(part.tobytes() for part in parts), PLACE))
    barks.insert(0, "bout", np.repeat(np.arange(len(parts)), list(map(len, parts))))
    return Heard(scope, table.reset_index(drop=True), barks, [*scope.notes, *_rate_notes(scope)])


def _listener(model: PathName | None, classes: Sequence[str]) -> tuple[yamnet.Yamnet, list[Sought]]:
    network = yamnet.load(str(model or ""))
    return network, sought_among(network.class_names, [classes] if isinstance(classes, str) else classes)


def _passages(
    workspace: Workspace, scope: Scope, network: yamnet.Yamnet, sought: list[Sought]
) -> tuple[list[Passage], Scope]:
    pieces, lost = list(_pieces_in(scope)), list[Lost]()

    def readable() -> Iterator[tuple[int, Piece, Scored]]:
        """Pieces that follow one another in a recording come with the same number."""
        results, number = score_pieces(pieces, network, cache=workspace.collection.cache, pool=workspace.pool), 0
        for at, (piece, result) in enumerate(zip(pieces, results, strict=True)):
            number += isinstance(result, str) or not piece.follows(pieces[at - 1])
            if isinstance(result, str):
                lost.append(Lost(at, piece.own, result))
            else:
                yield number, piece, result

    passages = [one for _, run in groupby(readable(), lambda item: item[0]) for one in _passages_in(run, sought)]
    problems = [Problem(pieces[one.place].recording.name, f"Not listened to: {one.reason}") for one in lost]
    if lost and len(lost) == len(pieces):
        raise InputError(f"Nothing could be listened to. {problems[0].file}: {lost[0].reason}")
    workspace.problems += dict.fromkeys(problems)
    return passages, without_lost(scope, np.array([one.recording.id for one in pieces]), lost)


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


def _passages_in(run: Iterable[tuple[int, Piece, Scored]], sought: list[Sought]) -> Iterator[Passage]:
    """Only the tracks that were asked for are kept of each piece: a few bytes for each second."""
    kept = [(piece, [one.tracks(got.scores)[got.rows] for one in sought], got.levels_db) for _, piece, got in run]
    levels_db = np.concatenate([levels for _, _, levels in kept], axis=1)
    for at, one in enumerate(sought):
        yield from _passages_of(
            one, kept[0][0], np.concatenate([tracks[at] for _, tracks, _ in kept], axis=1), levels_db
        )


def _passages_of(sought: Sought, piece: Piece, tracks: Floats, levels_db: Floats) -> Iterator[Passage]:
    """`tracks` has the shape (channels, windows, tracks), and begins with the `piece`."""
    number, header, best = piece.recording.id, piece.recording.header, tracks.max(axis=0)
    are_sure = sure_windows(best, sought)
    for first, last in join_windows(best, sought).tolist():
        scores = tracks[:, first : last + 1, SCORE]
        channel, is_in_several = int(scores.sum(axis=1).argmax()), (scores.max(axis=1) >= sought.hold).sum() > 1
        start, stop = first * HOP_FRAMES, last * HOP_FRAMES + _WINDOW_FRAMES
        tight = tightened(levels_db[channel], start, stop, window=_WINDOW_FRAMES)
        times_s = FRAME_S * np.array([*tight, start - _SURROUNDING_FRAMES, stop + _SURROUNDING_FRAMES, start])
        ends = (piece.own[0] + to_samples(times_s, rate_hz=header.rate_hz)).clip(0, header.n_samples).tolist()
        bout = Bout((number, channel, ends[0], ends[1], np.nan, np.nan), sought.label, float(scores.max()))
        surroundings = number, ANY_CHANNEL if is_in_several else channel, ends[2], ends[3], np.nan, np.nan
        yield Passage(bout, surroundings, ends[4], scores.max(axis=0), are_sure[first : last + 1].copy())


def _table(bouts: list[Bout]) -> pd.DataFrame:
    return pd.DataFrame(np.array([one.place for one in bouts], PLACE)).assign(
        label=np.array([one.label for one in bouts], object),
        score=np.round([one.score for one in bouts], 3),
        barks=pd.Series([None if one.barks is None else len(one.barks) for one in bouts], dtype="Int64"),
    )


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
