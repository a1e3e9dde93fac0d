"""`harken barks`."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Mapping
from typing import Any

import harken
from harken.cli import shared
from harken.cli.running import arguments_of, as_json, kernel_progress
from harken.cli.summaries import amount_of_audio, cell, closing_lines, more_line
from harken.cli.text import columns, plain
from harken.core.words import counted, some

SUMMARY = "From phone videos to one page: when, how many barks, which dog, what kind."
_SHOWN = 10


def add_options(verb: ArgumentParser) -> None:
    add = verb.add_argument
    shared.audio(verb)
    add("--report", type=shared.path, metavar="FILE.html", help="write the page, on which you can also name the dogs")
    add("--out", type=shared.path, metavar="FILE", help="write a row for each bout, as CSV, TSV or XLSX")
    add("--model", type=shared.path, metavar="YAMNET_FILE", help="your copy of YAMNet (default: fetched on first use)")
    add("--transcribe", action="store_true", help="write down the speech near barks, and learn contexts from it too")
    add("--video", action="store_true", help="learn contexts from what the video shows too")
    add("--meanings", action="store_true", help="compare dogs by what their contexts' descriptions mean")
    add("--classes", action="append", metavar="NAMES", help="YAMNet's classes to find (default: dog,speech)")
    add("--scheme", type=shared.path, metavar="FILE", help="your own contexts, actions and categories")
    add("--copy-scheme", type=shared.path, metavar="FILE", help="write the starter scheme there, for you to change")
    add("--endpoint", metavar="URL", help="send frames and texts to this OpenAI-compatible server")
    add("--text-model", metavar="NAME", help="the endpoint's model for text embeddings")
    add("--vision-model", metavar="NAME", help="the endpoint's model that suggests contexts from frames")
    shared.seed(verb)
    shared.collection_options(verb)


def run(options: Namespace) -> str:
    with kernel_progress() as progress:
        bouts = harken.barks(**arguments_of(options), progress=progress)
    if options.json:
        return as_json({"events": len(bouts), **bouts.attrs})
    return "\n".join([*_lines(bouts.attrs, has_page=options.report is not None), *closing_lines(bouts.attrs)])


def _lines(facts: Mapping[Any, Any], *, has_page: bool) -> Iterator[str]:
    bouts, quiet = facts["bouts"], facts["without_barks"]
    place = amount_of_audio(facts["recordings"], facts["hours"])
    if facts["dogs"]:
        yield f"{counted(facts['barks'], 'bark')} in {counted(bouts['dog'], 'bout')}, in {place}."
        if quiet:
            yield plain(f"No barks were heard in {counted(len(quiet), 'recording')}: {some(quiet, 3)}.")
    else:
        yield f"No barks were heard in {place}." if "dog" in bouts else f"Listened to {place}."
    if others := [f"{counted(count, 'bout')} of {plain(label)}" for label, count in bouts.items() if label != "dog"]:
        yield f"Found {', '.join(others)}."
    yield f"Saved as the set {plain(facts['set'])}."
    if facts["dogs"]:
        yield from ("", *_dog_lines(facts, has_page=has_page))


def _dog_lines(facts: Mapping[Any, Any], *, has_page: bool) -> Iterator[str]:
    dogs = facts["dogs"]
    if not any(dog["bouts_by_people"] for dog in dogs) and dogs[0]["dog"] == "cannot tell":
        advice = "Open the page" if has_page else "Add --report dogs.html for a page on which"
        yield f"The bouts are in {counted(facts['voices'], 'group')} by voice. {advice} to listen and name the dogs."
        return
    rows = [
        [*(cell(dog[name]) for name in ("dog", "bouts", "barks", "barks_per_hour")), _types(dog)]
        for dog in dogs[:_SHOWN]
    ]
    yield from columns(["dog", "bouts", "barks", "an hour", "kinds of bark"], rows, text_columns=1)
    yield from more_line(len(dogs), "--json lists them all")
    for key, last in ((key, curve[-1]) for key, curve in facts["learning"].items() if curve):
        scores = f"{last['right']:.0%} right ({last['low']:.0%} to {last['high']:.0%}); chance is {last['chance']:.0%}"
        yield f"The {key}, on held-out recordings: {scores}."


def _types(dog: Mapping[str, Any]) -> str:
    if dog["dog"] == "cannot tell":
        return "-"
    return str(dog["repertoire"]["types"]) if dog["repertoire"] else "too few barks"
