"""Each verb calls one workflow and returns what is to be printed."""

import json
import sys
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import harken
from harken.cli import summaries
from harken.cli.progress import ProgressLine
from harken.core.errors import InputError


def _find(options: Namespace) -> str:
    with _search_progress() as progress:
        hits = harken.find(
            options.audio,
            examples=options.examples,
            label=options.label,
            top=options.top,
            collection=options.collection,
            out=options.out,
            format=options.format,
            report=options.report,
            workers=options.workers,
            seed=options.seed,
            progress=progress,
        )
    return _json(summaries.find_json(hits)) if options.json else "\n".join(summaries.find_lines(hits))


def _score(options: Namespace) -> str:
    examples, *others = options.examples or [None]
    if others:
        raise InputError("score takes --examples once. Put the tables in one folder, and name that.")
    scores = harken.score(
        options.hits,
        truth=options.truth,
        examples=examples,
        label=options.label,
        min_iou=options.min_iou,
        threshold=options.threshold,
        out=options.out,
        report=options.report,
    )
    written = [str(path) for path in (options.out, options.report) if path]
    if options.json:
        return _json(scores.as_json() | {"written": written})
    return "\n".join([*summaries.score_lines(scores), *summaries.written_lines(written)])


def _demo(options: Namespace) -> str:
    with _search_progress() as progress:
        demo = harken.demo(options.folder, seed=options.seed, workers=options.workers, progress=progress)
    if options.json:
        places = {"folder": str(demo.folder), "report": str(demo.report)}
        return _json({"generated": True, **places, **summaries.find_json(demo.hits), "scores": demo.scores.as_json()})
    return "\n".join(summaries.demo_lines(demo))


@contextmanager
def _search_progress() -> Iterator[ProgressLine]:
    from harken.cli.compiling import announce_compiling  # Scoring needs no Numba.

    with ProgressLine(sys.stderr) as progress, announce_compiling(progress.say):
        yield progress


def _json(value: object) -> str:
    return json.dumps(value, allow_nan=False)


VERBS: dict[str, Callable[[Namespace], str]] = {"find": _find, "score": _score, "demo": _demo}
