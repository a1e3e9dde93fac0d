"""Each verb calls one workflow and returns what is to be printed."""

import json
import sys
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from typing import Any

import harken
from harken.cli import archives, reviews, summaries
from harken.cli.progress import ProgressLine, notices_to
from harken.cli.text import plain
from harken.core.errors import InputError


def _find(options: Namespace) -> str:
    with _search_progress() as progress:
        hits = harken.find(**_arguments(options), progress=progress)
    return _json(summaries.find_json(hits)) if options.json else "\n".join(summaries.find_lines(hits))


def _review(options: Namespace) -> str:
    with _search_progress() as progress:
        hits = harken.review(**_arguments(options), progress=progress)
    return _json(reviews.review_json(hits)) if options.json else "\n".join(reviews.review_lines(hits))


def _label(options: Namespace) -> str:
    with _progress() as progress:
        labelled = harken.label(**_arguments(options), progress=progress)
    return _json(asdict(labelled)) if options.json else "\n".join(reviews.label_lines(labelled))


def _tune(options: Namespace) -> str:
    with _search_progress() as progress:
        tuned = harken.tune(**_arguments(options), progress=progress)
    return _json(tuned.as_json()) if options.json else "\n".join(map(plain, tuned.lines()))


def _status(options: Namespace) -> str:
    with _progress() as progress:
        status = getattr(harken, options.verb)(**_arguments(options), progress=progress)
    lines = archives.add_lines if options.verb == "add" else archives.status_lines
    return _json(status.as_json()) if options.json else "\n".join(lines(status))


def _remove(options: Namespace) -> str:
    removed = harken.remove(**_arguments(options))
    return _json(asdict(removed)) if options.json else archives.removed_line(removed)


def _export(options: Namespace) -> str:
    with _progress() as progress:
        events = harken.export(**_arguments(options), progress=progress)
    return _json({"events": len(events), **events.attrs}) if options.json else "\n".join(archives.export_lines(events))


def _summarize(options: Namespace) -> str:
    with _progress() as progress:
        summary = harken.summarize(**_arguments(options), progress=progress)
    return _json(summary.as_json()) if options.json else "\n".join(archives.summary_lines(summary))


def _score(options: Namespace) -> str:
    examples, *others = options.examples or [None]
    if others:
        raise InputError("score takes --examples once. Put the tables in one folder, and name that.")
    scores = harken.score(**_arguments(options) | {"examples": examples})
    written = [str(path) for path in (options.out, options.report) if path]
    if options.json:
        return _json(scores.as_json() | {"written": written})
    return "\n".join([*summaries.score_lines(scores), *summaries.written_lines(written)])


def _demo(options: Namespace) -> str:
    with _search_progress() as progress:
        demo = harken.demo(**_arguments(options), progress=progress)
    if options.json:
        places = {"folder": str(demo.folder), "report": str(demo.report)}
        return _json({"generated": True, **places, **summaries.find_json(demo.hits), "scores": demo.scores.as_json()})
    return "\n".join(summaries.demo_lines(demo))


def _arguments(options: Namespace) -> dict[str, Any]:
    """An option and the workflow's argument have one name."""
    return {name: value for name, value in vars(options).items() if name not in ("verb", "json")}


@contextmanager
def _progress() -> Iterator[ProgressLine]:
    with ProgressLine(sys.stderr) as progress, notices_to(progress.say):
        yield progress


@contextmanager
def _search_progress() -> Iterator[ProgressLine]:
    from harken.cli.compiling import announce_compiling  # The other verbs need no Numba.

    with _progress() as progress, announce_compiling(progress.say):
        yield progress


def _json(value: object) -> str:
    return json.dumps(value, allow_nan=False)


VERBS: dict[str, Callable[[Namespace], str]] = {
    "add": _status,
    "demo": _demo,
    "export": _export,
    "find": _find,
    "label": _label,
    "remove": _remove,
    "review": _review,
    "score": _score,
    "status": _status,
    "summarize": _summarize,
    "tune": _tune,
}
