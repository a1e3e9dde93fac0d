"""`harken classify`."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Mapping
from typing import Any

import harken
from harken.cli import shared
from harken.cli.running import arguments_of, as_json, kernel_progress
from harken.cli.summaries import closing_lines, measure, more_line
from harken.cli.text import columns, plain
from harken.core.words import counted

SUMMARY = "Learn any field of the calls, score it on held-out groups, and label new calls."
METHODS = ["l1", "cosine", "svm", "ls-svm", "logistic", "lda"]
_SHOWN = 25


def add_options(verb: ArgumentParser) -> None:
    add = verb.add_argument
    shared.audio(verb)
    shared.events(verb)
    shared.sets(verb)
    add("--target", metavar="FIELD", help="what to learn, such as the animal or the context (default: label)")
    add("--group", metavar="FIELD", help="hold out whole groups of this field, or none (default: the recording)")
    shared.encoder(verb)
    add("--method", choices=METHODS, help="default: the best blend, chosen inside the training folds")
    add("--save", type=shared.path, metavar="MODEL", help="save the model in this folder")
    add("--model", type=shared.path, metavar="MODEL", help="label the events with a saved model")
    add("--out", type=shared.path, metavar="FILE", help="write the events and their predictions as CSV, TSV or XLSX")
    add("--report", type=shared.path, metavar="FILE.html", help="write a page with the scores and the evidence")
    shared.seed(verb)
    shared.collection_options(verb)


def run(options: Namespace) -> str:
    with kernel_progress() as progress:
        facts = harken.classify(**arguments_of(options), progress=progress).as_json()
    if options.json:
        return as_json(facts)
    return "\n".join([*_score_lines(facts), *_class_lines(facts), *_new_lines(facts), *closing_lines(facts)])


def _score_lines(facts: Mapping[str, Any]) -> Iterator[str]:
    size = f"{facts['events']:,} events of {facts['classes']:,} classes in {counted(facts['groups'], 'group')}"
    learned = "Learned" if "confusion" in facts else "The model learned"
    yield plain(f"{learned} the {facts['target']} from {size}, with {facts['encoder']}.")
    rows = [
        [f"Accuracy, {facts['split']}", measure(facts["accuracy"]), _interval(facts["accuracy_interval"])],
        ["Macro-F1", measure(facts["macro_f1"]), ""],
        ["Chance (the commonest class)", measure(facts["chance"]), ""],
        ["Random split, which leaks", measure(facts["random_split_accuracy"]), ""],
    ]
    if "background_accuracy" in facts:
        rows.append(
            ["Background alone", measure(facts["background_accuracy"]), _interval(facts["background_interval"])]
        )
    yield from ("", *columns(["", "score", "95% interval"], rows, text_columns=1))


def _class_lines(facts: Mapping[str, Any]) -> Iterator[str]:
    if "confusion" not in facts:
        return
    names, rows = [one["class"] for one in facts["per_class"]], []
    for at, (one, counts) in enumerate(zip(facts["per_class"][:_SHOWN], facts["confusion"], strict=False)):
        count, other = max(
            (count, name) for column, (count, name) in enumerate(zip(counts, names, strict=True)) if column != at
        )
        rows.append([one["class"], f"{one['events']:,}", f"{counts[at]:,}", f"{other} ({count:,})" if count else ""])
    yield from ("", *columns([facts["target"], "events", "right", "most often taken for"], rows, text_columns=1))
    yield from more_line(len(names), "--json and --report have the confusion matrix", _SHOWN)


def _new_lines(facts: Mapping[str, Any]) -> Iterator[str]:
    if facts["labelled"]:
        yield from ("", f"Labelled {counted(facts['labelled'], 'new event')}, saved as the set {plain(facts['set'])}.")
        rows = [[name, f"{count:,}"] for name, count in list(facts["predicted"].items())[:_SHOWN]]
        yield from ("", *columns(["predicted", "events"], rows, text_columns=1))
        yield from more_line(len(facts["predicted"]), "--json lists them all", _SHOWN)


def _interval(ends: list[float]) -> str:
    return f"{measure(ends[0])} to {measure(ends[1])}"
