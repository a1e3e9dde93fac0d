"""Running the methods of `find` on a pool, and their vote."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, cast

import numpy as np
from threadpoolctl import threadpool_limits

from harken.core.errors import InputError
from harken.core.recordings import Recording
from harken.jobs.runner import Pool
from harken.search.engine import Found, Request
from harken.search.examples import Example, trimmed
from harken.search.ibl import engine
from harken.search.ibl.defaults import settings_for
from harken.search.ibl.features import check_weights
from harken.search.ibl.instances import can_hold
from harken.search.ibl.passages import cut_again
from harken.search.ibl.settings import IblSettings, LikenessSettings
from harken.search.ibl.votes import vote
from harken.search.results import CUT, best_of
from harken.store.cache import Cache, Shelf
from harken.workflows.forecast import lend_index
from harken.workflows.indexing import LevelReader
from harken.workflows.searching import PoolWorkers, search_labels
from harken.workflows.settings import IBL, PLAIN, Given, Method, Methods, choose_methods

__all__ = ["Given", "Methods", "choose_methods", "run_methods"]

_FIRST_DEPTH, _MOST_DEPTH = 1_000, 1_000_000


def run_methods(methods: Methods, requests: Mapping[str, Request], *, cache: Cache, pool: Pool) -> dict[str, Found]:
    def run(method: Method) -> dict[str, Found]:
        if methods.encoder is None or method != PLAIN:
            return run_method(method, requests, cache=cache, pool=pool)
        from harken.workflows.rescoring import search_with_encoder

        return search_with_encoder(methods.encoder, requests, cache=cache, pool=pool)

    results = [run(method) for method in methods.members]
    if len(results) == 1:
        return results[0]
    return {label: vote([found[label] for found in results], request) for label, request in requests.items()}


def run_method(
    method: Method, requests: Mapping[str, Request], *, cache: Cache, pool: Pool, only: Sequence[Example] | None = None
) -> dict[str, Found]:
    """With `only`, a method may pass over the audio that is far from those places."""
    if method.name == IBL:
        return {label: _match(request, method.given, cache, pool, only) for label, request in requests.items()}
    if not method.given:
        return search_labels(requests, cache=cache, pool=pool)
    settings = LikenessSettings(**method.given)
    found = {
        label: search_to(settings.threshold, request, settings, cache, pool) for label, request in requests.items()
    }
    return {
        label: replace(one, hits=best_of(cut_again(one.hits, settings), len(one.hits))) for label, one in found.items()
    }


def search_to(threshold: float, request: Request, settings: LikenessSettings, cache: Cache, pool: Pool) -> Found:
    """The default search on the settings' examples, deep enough to hold every hit that reaches the `threshold`."""
    positives = [_bounded(one, settings) for one in request.positives]
    request = replace(request, positives=positives, negatives=request.negatives if settings.negatives else [])
    depth = max(request.top, _FIRST_DEPTH * (threshold < CUT))
    while True:
        found = search_labels({"": replace(request, top=depth)}, cache=cache, pool=pool)[""]
        if (
            threshold >= CUT
            or (n_kept := int((found.hits["score"] >= threshold).sum())) < depth
            or depth >= _MOST_DEPTH
        ):
            return found
        depth = 4 * n_kept


def _bounded(example: Example, settings: LikenessSettings) -> Example:
    """Bounds that were drawn stay."""
    low_hz, high_hz = settings.low_hz, min(settings.high_hz, example.recording.header.nyquist_hz)
    if (settings.low_hz, settings.high_hz) == (LikenessSettings.low_hz, LikenessSettings.high_hz):
        return example
    if low_hz >= high_hz:
        raise InputError(
            f"{example.origin}: the recording holds nothing above {high_hz:g} Hz, but low_hz is {low_hz:g}."
        )
    return replace(example, low_hz=low_hz, high_hz=high_hz) if np.isnan(example.low_hz + example.high_hz) else example


def plain_reader(cache: Cache) -> LevelReader:
    """For a look at a few examples: it adds nothing to the cache, and decodes only what it is asked for."""
    return LevelReader(Shelf(cache.folder, ""), whole_pieces=False)


def fork_workers(settings: IblSettings, recordings: Sequence[Recording], cache: Cache, pool: Pool) -> engine.Workers:
    able = {one.id: one for one in recordings if can_hold(one, settings)}
    backlog = lend_index(cache, able.values(), settings.bank)
    open_reader = partial(LevelReader, backlog.shelf, settings.bank)
    return cast(engine.Workers, PoolWorkers(pool, cache, open_reader, backlog, labels_left=0))


def check_range(positives: Sequence[Example], settings: IblSettings) -> None:
    forks = f"The forks run from {settings.low_hz:g} to {settings.high_hz:g} Hz"
    for one in positives:
        if one.low_hz >= settings.high_hz or one.high_hz <= settings.low_hz:
            raise InputError(f"{one.origin}: the example lies outside the forks. {forks}: change low_hz and high_hz.")
        if not can_hold(one.recording, settings):
            raise InputError(
                f"{one.origin}: {one.recording.name} has too low a sample rate, {one.recording.header.rate_hz:,} Hz. "
                f"{forks}, and are read {settings.frame_rate_hz * settings.ticks:g} times a second."
            )


def _match(
    request: Request, given: Mapping[str, Any], cache: Cache, pool: Pool, only: Sequence[Example] | None
) -> Found:
    with threadpool_limits(limits=1, user_api="blas"):  # Else sums would differ with the number of cores.
        with plain_reader(cache) as reader:
            positives = [trimmed(reader, one) for one in request.positives]
            settings = settings_for(reader, positives, given)
        check_weights(settings)
        check_range(positives, settings)
        tagged = [one.recording for one in (*positives, *request.negatives)]
        workers = fork_workers(settings, [*request.recordings, *tagged], cache, pool)
        return engine.search(replace(request, positives=positives), settings, workers, only)
