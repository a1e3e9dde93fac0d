"""The options that several verbs have, each defined once."""

from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Callable
from pathlib import Path

METHODS = ["likeness", "ibl"]
FORMATS = "csv, tsv, xlsx, raven, audacity, textgrid or birdnet"


def encoder(verb: ArgumentParser) -> None:
    verb.add_argument(
        "--encoder",
        metavar="NAME",
        help="bands (the default), mfcc80, mel, descriptors, yamnet, birdnet, a model, columns:GLOB or vectors:FILE",
    )


def collection_options(verb: ArgumentParser) -> None:
    add = verb.add_argument
    where(verb)
    add("--metadata", action="append", type=path, metavar="SHEET", help="join a CSV or XLSX sheet as fields")
    add("--timezone", metavar="ZONE", help="where the recordings were made, such as America/Lima or UTC-5")
    add("--date-order", choices=["day-first", "month-first"], help="how to read a sheet's 01/02/2024")
    collection(verb)
    workers(verb)
    add("--scheduler", metavar="ADDRESS", help="run on the workers of this Dask scheduler")


def audio(verb: ArgumentParser) -> None:
    verb.add_argument(
        "audio", nargs="*", type=path, metavar="AUDIO", help="files or folders (default: the whole collection)"
    )


def events(verb: ArgumentParser) -> None:
    verb.add_argument(
        "--events", action="append", type=path, metavar="TABLE", help="import a table, or a folder of them; repeatable"
    )


def sets(verb: ArgumentParser) -> None:
    verb.add_argument("--set", action="append", metavar="NAME", help="a set of the collection's events; repeatable")


def where(verb: ArgumentParser) -> None:
    verb.add_argument(
        "--where",
        action="append",
        metavar="CONDITION",
        help="such as site=north,south or date=2024-05-01..2024-06-15 or hour=20..4; repeatable",
    )


def collection(verb: ArgumentParser) -> None:
    verb.add_argument(
        "--collection", type=path, metavar="DIR", help="default: $HARKEN_COLLECTION, else ./harken-collection"
    )


def workers(verb: ArgumentParser) -> None:
    verb.add_argument("--workers", type=at_least(1), metavar="N", help="cores to use (default: all)")


def seed(verb: ArgumentParser) -> None:
    verb.add_argument("--seed", type=at_least(0), default=0, metavar="N", help="seeds random choices (default: 0)")


def path(text: str) -> Path:
    if not text:  # Most likely an unset shell variable, and Path("") is the current folder.
        raise ArgumentTypeError("the path is empty")
    return Path(text)


def at_least(least: int) -> Callable[[str], int]:
    def whole_number(text: str) -> int:
        if not text.isdecimal() or int(text) < least:
            raise ArgumentTypeError(f"give a whole number, {least} or more, not {text!r}")
        return int(text)

    return whole_number
