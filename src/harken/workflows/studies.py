"""The search for settings. A study is given the tags of some folds, and never sees the others."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from harken.jobs.runner import Pool
from harken.search.examples import durations_s, trimmed
from harken.search.grid import short_duration
from harken.search.ibl.defaults import reach_hz, settings_for
from harken.search.ibl.instances import can_hold
from harken.search.ibl.passages import cut_again
from harken.search.ibl.rehearsal import Rehearsal, choose_windows, read_stage
from harken.search.ibl.settings import Cut, IblSettings, LikenessSettings
from harken.search.ibl.space import Point, Space, lengths
from harken.search.ibl.votes import intervals_of
from harken.search.judge import Hits
from harken.search.results import best_of
from harken.stats.folds import Tally
from harken.stats.matching import Intervals
from harken.store.cache import Cache
from harken.workflows.methods import check_range, fork_workers, plain_reader, search_to
from harken.workflows.settings import IBL, Method
from harken.workflows.tags import Tags

S = TypeVar("S", bound=Cut)

_THRESHOLDS = [round(0.1 * step, 1) for step in range(1, 10)]
_AT_RANDOM_SHARE, _BEST_SHARE = 0.5, 0.2
_USABLE_SHARE_OF_NYQUIST = 0.9
_MOST_EXAMPLES = 40
"""Of each class, in a trial of the default search, whose time grows with them."""


class Study(NamedTuple):
    tags: Tags
    method: str
    trials: int
    seed: int
    cache_folder: Path
    cache_limit_bytes: int | None

    def open_cache(self) -> Cache:
        """A study may run in another process."""
        return Cache(self.cache_folder, self.cache_limit_bytes)


class Outcome(NamedTuple):
    method: Method
    merits: list[float]
    """Of each trial, on the study's own folds. The best is the best of many tries, and so flatters."""


class _Problem(NamedTuple, Generic[S]):
    names: list[str]
    settings: Callable[[Point], S]
    tallies: Callable[[S], list[Tally]]
    """At each of the thresholds."""


def run_study(study: Study) -> Outcome:
    return _solve(_ibl_problem(study), study) if study.method == IBL else _solve(_likeness_problem(study), study)


def _solve(problem: _Problem[S], study: Study) -> Outcome:
    points, merits = _optimise(problem, study.trials, study.seed)
    # With few tags the best trial is mostly the luckiest. The middle of the best few holds up better.
    best = np.argsort(-np.array(merits), kind="stable")[: max(round(_BEST_SHARE * len(merits)), 1)]
    settings = problem.settings({name: float(np.median([points[at][name] for at in best])) for name in problem.names})
    settings = replace(settings, threshold=_merit(problem.tallies(settings))[1])
    return Outcome(Method(study.method, asdict(settings)), merits)


def _optimise(problem: _Problem[S], trials: int, seed: int) -> tuple[list[Point], list[float]]:
    import optuna

    logging.getLogger("optuna").setLevel(logging.WARNING)
    sampler = optuna.samplers.TPESampler(seed=seed % 2**32, n_startup_trials=round(_AT_RANDOM_SHARE * trials))
    study = optuna.create_study(direction="maximize", sampler=sampler)
    cube = dict.fromkeys(problem.names, optuna.distributions.FloatDistribution(0, 1))
    study.enqueue_trial(dict.fromkeys(problem.names, 0.5))
    points: list[Point] = []
    merits = []
    for _ in range(trials):
        trial = study.ask(dict(cube))
        points.append(trial.params)
        merits.append(_merit(problem.tallies(problem.settings(points[-1])))[0])
        study.tell(trial, merits[-1])
    return points, merits


def _merit(tallies: Sequence[Tally]) -> tuple[float, float]:
    """The mean of frame and event F1 at the best threshold, and that threshold. Its neighbours count too, so that
    one in the middle of a good range wins."""
    merits = np.nan_to_num([(one.frame_f1 + one.f1) / 2 for one in tallies])
    steady = np.convolve(np.pad(merits, 1, mode="edge"), np.array([1, 2, 3, 2, 1]) / 9, "valid")
    best = np.flatnonzero(steady >= steady.max() - 1e-3)
    return float(steady.max()), _THRESHOLDS[1 + best[len(best) // 2]]


def _ibl_problem(study: Study) -> _Problem[IblSettings]:
    tags, cache, pool = study.tags, study.open_cache(), Pool(1)
    with plain_reader(cache) as reader:
        positives = [trimmed(reader, one) for one in tags.positives]
        base = settings_for(reader, positives, {})
    top_hz = _USABLE_SHARE_OF_NYQUIST * min(one.recording.header.nyquist_hz for one in positives)
    space, stages = Space(base, short_duration(durations_s(positives)), top_hz, tags.truth.is_complete), {}
    check_range(positives, space.banks[-1])
    able = [one for one in tags.recordings if can_hold(one, space.banks[-1])]
    windows = choose_windows(able, tags.truth, base.frame_rate_hz, study.seed)
    request = replace(tags.request(able, study.seed), positives=positives)
    for bank in space.banks:
        stages[bank.damping, bank.frame_rate_hz] = read_stage(
            request, windows, bank, fork_workers(bank, able, cache, pool)
        )
    rehearsal = Rehearsal(stages, tags.folds, tags.truth.within(windows))
    return _Problem(space.names, space.settings, lambda settings: rehearsal.tallies(settings, _THRESHOLDS))


def _likeness_problem(study: Study) -> _Problem[LikenessSettings]:
    """A search is slow, so there are two inner folds, and trials that differ only in their cut share its hits."""
    tags, searches, cache = study.tags, dict[Cut, Hits](), study.open_cache()
    with plain_reader(cache) as reader:
        low_hz, high_hz = reach_hz(reader, tags.positives)
    having = sorted({tags.folds[one.recording.id] for one in tags.positives})
    first = [*having[::2], *[one for one in tags.fold_numbers if one not in having][::2]]
    halves, short_s = (tags.among(first), tags.without(first)), short_duration(durations_s(tags.positives))

    def settings(at: Point) -> LikenessSettings:
        band = (
            {"low_hz": low_hz * 2**0.5, "high_hz": high_hz / 2**0.5}
            if at["band"] > 0.5 and high_hz > 3 * low_hz
            else {}
        )
        cut = lengths(at, short_s) if tags.truth.is_complete else {}
        return LikenessSettings(
            negatives=at["negatives"] >= 0.5, **{name: round(hz) for name, hz in band.items()}, **cut
        )

    def tallies(cut: LikenessSettings) -> list[Tally]:
        if (uncut := replace(cut, gap_s=0, shortest_s=0)) not in searches:
            searches[uncut] = np.concatenate(
                [_hits(*pair, uncut, study.seed, cache) for pair in (halves, halves[::-1])]
            )
        return [tags.truth.tally(sure(cut_again(searches[uncut], replace(cut, threshold=one)))) for one in _THRESHOLDS]

    return _Problem(["band", "negatives", *(["gap", "shortest"] if tags.truth.is_complete else [])], settings, tallies)


def _hits(shown: Tags, searched: Tags, settings: LikenessSettings, seed: int, cache: Cache) -> Hits:
    positives, negatives = (own[:: -(-len(own) // _MOST_EXAMPLES) or 1] for own in (shown.positives, shown.negatives))
    request = replace(shown.request(searched.recordings, seed), positives=positives, negatives=negatives)
    return search_to(_THRESHOLDS[0], request, settings, cache, Pool(1)).hits


def sure(hits: Hits) -> Intervals:
    """Those that `find` would keep, best first."""
    return intervals_of(best_of(hits, 0))
