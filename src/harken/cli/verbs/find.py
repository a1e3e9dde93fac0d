"""`harken find`."""

import json
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import harken
from harken.cli import shared
from harken.cli.running import arguments_of, as_json, kernel_progress
from harken.cli.summaries import amount_of_audio, closing_lines, hit_lines
from harken.cli.text import plain
from harken.core.words import counted

if TYPE_CHECKING:
    from pandas import DataFrame

SUMMARY = "Find every sound like the examples, best first."


def add_options(verb: ArgumentParser) -> None:
    add = verb.add_argument
    shared.audio(verb)
    add(
        "--examples",
        action="append",
        type=shared.path,
        metavar="TABLE_OR_CLIP",
        help="a table of events, a clip, or a folder of either; repeatable (default: the stored ones of --label)",
    )
    add("--label", action="append", help="search for this label, with the others as negatives; repeatable")
    add(
        "--top",
        type=shared.at_least(1),
        metavar="N",
        help="keep the best N hits (default: those that score 0.5 or more)",
    )
    add("--method", action="append", choices=shared.METHODS, help="default: likeness; several vote")
    add("--encoder", metavar="NAME", help="also ask an encoder, such as birdnet or yamnet, what each candidate is")
    add("--settings", action="append", metavar="FILE", help="what harken tune saved, or arlo; repeatable")
    add("--out", type=shared.path, metavar="FILE", help="write the hits; the extension picks the format")
    add("--format", help=f"{shared.FORMATS}, where the extension leaves it open")
    add("--report", type=shared.path, metavar="FILE.html", help="write a page on which the hits play")
    shared.seed(verb)
    shared.collection_options(verb)


def run(options: Namespace) -> str:
    with kernel_progress() as progress:
        hits = harken.find(**arguments_of(options), progress=progress)
    return as_json(find_json(hits)) if options.json else "\n".join(find_lines(hits))


def find_json(hits: "DataFrame") -> dict[str, Any]:
    facts = {key: hits.attrs[key] for key in ("set", "recordings", "hours", "problems", "notes", "written")}
    return facts | {"events": len(hits), "hits": json.loads(hits.to_json(orient="records"))}


def find_lines(hits: "DataFrame") -> Iterator[str]:
    searched = amount_of_audio(hits.attrs["recordings"], hits.attrs["hours"])
    yield f"{counted(len(hits), 'hit')} in {searched}, saved as the set {plain(hits.attrs['set'])}."
    new = hits[hits["score"] < 1]  # Only the examples score 1.
    if len(new) < len(hits):
        accepted = ", given or accepted in a review," * ("verdict" in hits)
        yield f"That is {counted(len(hits) - len(new), 'example')}{accepted} and {len(new):,} more."
    if len(new):
        yield from ("", *hit_lines(new))
    else:
        yield f"Add --top {len(hits) + 20} to see the closest matches, or check that the examples mark the sound."
    yield from closing_lines(hits.attrs)
