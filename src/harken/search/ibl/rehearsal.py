"""Trying settings quickly: instances and a part of the tagged audio are held in memory, and each fold is left out."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from harken.bands.forks import Forks
from harken.core.arrays import Doubles, Ints
from harken.core.recordings import Recording
from harken.search.engine import Request
from harken.search.examples import Example
from harken.search.ibl.engine import Workers, read_sample
from harken.search.ibl.features import View, describe
from harken.search.ibl.frames import count_frames
from harken.search.ibl.instances import NEGATIVE, POSITIVE, Draw, Sample, plan_draws
from harken.search.ibl.model import Model, holding, masks_of, view_of
from harken.search.ibl.passages import rises, runs_over, smoothed, snapped, tidied
from harken.search.ibl.settings import IblSettings
from harken.search.ibl.votes import intervals_of
from harken.search.judge import HIT, Hits
from harken.search.results import CUT
from harken.stats.folds import Cover, Tally, Truth, stacked
from harken.stats.matching import Intervals

_MOST_FRAMES, _WINDOW_FRAMES, _AROUND_TAG_FRAMES = 4_096, 128, 4
_MOST_FOLDS = 5


class Stage(NamedTuple):
    """What trials need that was read on one bank."""

    forks: Forks
    sample: Sample
    audio: Sample
    """The windows' frames: a draw for each channel of each."""
    windows: Ints
    """The recording's id, the first frame, the number of frames and of channels."""


def choose_windows(recordings: Sequence[Recording], truth: Truth, frame_rate_hz: float, seed: int) -> Intervals:
    """All the scored audio, or a share of it at random that does not grow with the tags. Half holds the sound."""
    length_s, around_s = _WINDOW_FRAMES / frame_rate_hz, _AROUND_TAG_FRAMES / frame_rate_hz
    scored, rows = stacked([truth.present, truth.absent]), []
    spans = Cover(Intervals(scored.group, scored.start_s - around_s, scored.end_s + around_s)).intervals
    for one in recordings:
        for start_s, end_s in np.clip([spans.start_s, spans.end_s], 0, one.header.duration_s).T[spans.group == one.id]:
            rows += [(one.id, at_s, min(at_s + length_s, end_s)) for at_s in np.arange(start_s, end_s, length_s)]
    ids, starts_s, ends_s = np.random.default_rng(seed).permutation(np.array(rows)).T
    every = Intervals(ids.astype(np.intp), starts_s, ends_s)
    has_sound = Cover(truth.present).within_s(every) > 0
    order = np.argsort(np.where(has_sound, has_sound.cumsum(), (~has_sound).cumsum()), kind="stable")
    return Cover(every[order[every.duration_s[order].cumsum() <= _MOST_FRAMES / frame_rate_hz]]).intervals


def read_stage(request: Request, windows: Intervals, settings: IblSettings, workers: Workers) -> Stage:
    """The windows are in the request's recordings. `settings` has the widest range and context of any trial."""
    draws, rows = [], []
    for one in request.recordings:
        own, n_channels = windows[windows.group == one.id], one.header.n_channels
        for start, stop in zip(own.start_s * settings.frame_rate_hz, own.end_s * settings.frame_rate_hz, strict=True):
            if len(frames := np.arange(int(start), min(math.ceil(stop), count_frames(one, settings)))):
                rows.append((one.id, frames[0], len(frames), n_channels))
                tags = [Example(one, 0, 0, "The tagged audio", channel) for channel in range(n_channels)]
                draws += [Draw(tag, frames, np.full(len(frames), NEGATIVE)) for tag in tags]
    instances = plan_draws(request.positives, request.negatives, request.recordings, settings, request.seed)
    sample, audio = (read_sample(some, settings, workers)[0] for some in (instances, draws))
    return Stage(settings.forks, sample, audio, np.array(rows))


@dataclass(frozen=True, slots=True)
class Rehearsal:
    stages: Mapping[tuple[float, float], Stage]
    """By damping and frame rate."""
    folds: Mapping[int, int]
    """By recording id."""
    truth: Truth
    """Within the windows."""

    def tallies(self, settings: IblSettings, thresholds: Sequence[float]) -> list[Tally]:
        stage = self.stages[settings.damping, settings.frame_rate_hz]
        view = view_of(stage.sample, stage.forks, settings, stage.audio.nyquists_hz.min())
        probabilities, curves, steps, at = self._held_out(stage, view, settings), [], [], 0
        parts_db = stage.audio.frames.parts_db[stage.audio.rows, :, view.forks]
        n_parts = parts_db.shape[1]
        for _, _, length, n_channels in stage.windows:
            own = slice(at, at := at + length * n_channels)
            channels = probabilities[own].reshape(n_channels, length)
            curves += [np.max([smoothed(one, settings.smoothing) for one in channels], axis=0), np.zeros(1)]
            steps += [rises(parts_db[own].reshape(n_channels, length, n_parts, -1)), np.zeros(n_parts)]
        curve, rises_db, tallies = np.concatenate(curves), np.concatenate(steps), []
        for threshold in thresholds:
            runs = runs_over(curve, settings.edge * threshold)
            runs = snapped(runs[runs[:, 2] >= threshold], rises_db, n_parts, settings.snap)
            tallies.append(self.truth.tally(intervals_of(_sure_hits(runs, stage.windows, settings))))
        return tallies

    def _held_out(self, stage: Stage, view: View, settings: IblSettings) -> Doubles:
        out = np.zeros(len(stage.audio.rows))
        if view.forks.stop <= view.forks.start:
            return out
        sample = holding(stage.sample, stage.forks, view)
        known, heard = (describe(one.frames, one.rows, view, settings) for one in (sample, stage.audio))
        masks, which = masks_of(sample, stage.forks.centers_hz[view.forks], known)
        own_folds, heard_folds = self._folds_of(sample), self._folds_of(stage.audio)
        for fold in np.unique(heard_folds):
            if (sample.classes[rest := own_folds != fold] == POSITIVE).any():
                model = Model.fit(known.values[rest], masks, which[rest], sample.take(rest), settings)
                out[heard_folds == fold] = model.probabilities(heard.values[heard_folds == fold])
        return out

    def _folds_of(self, sample: Sample) -> Ints:
        ids, which = np.unique(sample.recording_ids, return_inverse=True)
        return np.asarray(
            np.searchsorted(sorted(set(self.folds.values())), [self.folds[n] for n in ids.tolist()])[which]
            % _MOST_FOLDS
        )


def _sure_hits(runs: Doubles, windows: Ints, settings: IblSettings) -> Hits:
    """The `runs` count frames through the windows in turn, with a spare one after each."""
    hits = np.zeros(len(runs), HIT)
    ends = np.cumsum(windows[:, 2] + 1)
    owners = np.searchsorted(ends, runs[:, :2].mean(axis=1), side="right")
    hits["recording_id"], firsts, lengths, _ = windows[owners].T
    hits["start_s"], hits["end_s"] = (
        firsts + np.clip(runs[:, :2].T - (ends[owners] - lengths - 1), 0, lengths)
    ) / settings.frame_rate_hz
    hits["score"] = CUT + runs[:, 2] / 4
    hits = tidied(hits, settings)
    return hits[np.argsort(-hits["score"], kind="stable")[: np.sum(hits["score"] >= CUT)]]


def leave_one_frame_out(sample: Sample, settings: IblSettings) -> float:
    """The share of tagged frames that all the others class rightly, their neighbours among them, with no smoothing."""
    view = view_of(sample, settings.forks, settings)
    sample, plain = holding(sample, settings.forks, view), replace(settings, background=0)
    features = describe(sample.frames, sample.rows, view, plain)
    masks, which = masks_of(sample, settings.forks.centers_hz[view.forks], features)
    model = Model.fit(features.values, masks, which, sample, plain)
    is_claimed = model.probabilities(features.values, are_instances=True) >= settings.threshold
    return float(np.mean(is_claimed == (sample.classes == POSITIVE)))
