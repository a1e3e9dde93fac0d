"""The verbs and their options. argparse, because `--help` and every search pay for the parser's imports."""

from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Callable
from pathlib import Path

from harken import __version__


def build_parser() -> ArgumentParser:
    parser = ArgumentParser(
        prog="harken",
        description="Find, count and compare the sounds in any collection of recordings.",
        epilog="Start with: harken demo. For a verb's options: harken VERB --help.",
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"harken {__version__}")
    verbs = parser.add_subparsers(dest="verb", metavar="VERB", required=True)
    for name, summary, add_options in (
        ("find", "Find every sound like the examples, best first.", _find_options),
        ("score", "Measure hits against true events: precision, recall and AP.", _score_options),
        ("demo", "Search a generated soundscape, and score the search against its known truth.", _demo_options),
    ):
        verb = verbs.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        add_options(verb)
        verb.add_argument("--json", action="store_true", help="print one JSON value and nothing else")
    return parser


def _find_options(verb: ArgumentParser) -> None:
    add = verb.add_argument
    add("audio", nargs="*", type=_path, metavar="AUDIO", help="files or folders (default: the whole collection)")
    add(
        "--examples",
        action="append",
        required=True,
        type=_path,
        metavar="TABLE_OR_CLIP",
        help="a table of events (CSV, XLSX, Raven, Audacity), a clip, or a folder of clips; repeatable",
    )
    add("--label", action="append", help="search for this label, with the others as negatives; repeatable")
    add("--top", type=_at_least(1), metavar="N", help="keep the best N hits (default: those that score 0.5 or more)")
    add("--out", type=_path, metavar="FILE", help="write the hits; the extension picks the format")
    add("--format", help="csv, tsv, xlsx, raven or audacity, where the extension leaves it open")
    add("--report", type=_path, metavar="FILE.html", help="write a page on which the hits play")
    add("--collection", type=_path, metavar="DIR", help="default: $HARKEN_COLLECTION, else ./harken-collection")
    _run_options(verb)


def _score_options(verb: ArgumentParser) -> None:
    add = verb.add_argument
    add("hits", type=_path, metavar="HITS", help="a table of hits")
    add("--truth", required=True, type=_path, metavar="TABLE", help="a table of all the true events")
    add("--examples", action="append", type=_path, metavar="TABLE", help="the search's examples, to leave out")
    add("--label", action="append", help="score this label (default: those of the hits); repeatable")
    add("--min-iou", type=float, default=0.3, metavar="SHARE", help="the overlap that makes a hit right (default: 0.3)")
    add("--threshold", type=float, default=0.5, metavar="SCORE", help="the cut for precision and recall (default: 0.5)")
    add("--out", type=_path, metavar="FILE", help="write the measures as CSV, TSV or XLSX")
    add("--report", type=_path, metavar="FILE.html", help="write a page with the curves")


def _demo_options(verb: ArgumentParser) -> None:
    verb.add_argument(
        "folder", nargs="?", type=_path, default="harken-demo", metavar="FOLDER", help="default: ./harken-demo"
    )
    _run_options(verb)


def _run_options(verb: ArgumentParser) -> None:
    verb.add_argument("--workers", type=_at_least(1), metavar="N", help="threads to use (default: all cores)")
    verb.add_argument("--seed", type=_at_least(0), default=0, metavar="N", help="seeds random choices (default: 0)")


def _path(text: str) -> Path:
    if not text:  # Most likely an unset shell variable, and Path("") is the current folder.
        raise ArgumentTypeError("the path is empty")
    return Path(text)


def _at_least(least: int) -> Callable[[str], int]:
    def whole_number(text: str) -> int:
        if not text.isdecimal() or int(text) < least:
            raise ArgumentTypeError(f"give a whole number, {least} or more, not {text!r}")
        return int(text)

    return whole_number
