"""The verbs and their options. argparse, because `--help` and every search pay for the parser's imports."""

from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Callable
from pathlib import Path

from harken import __version__

_METHODS = ["likeness", "ibl"]
_FORMATS = "csv, tsv, xlsx, raven, audacity, textgrid or birdnet"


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
        ("review", "Choose the hits to check next, or estimate the cut for a wanted precision.", _review_options),
        ("label", "Store a table's verdicts. The next search learns from them.", _label_options),
        ("tune", "Find the best settings of a method for your tags, with recordings held out.", _tune_options),
        ("summarize", "Count events by any field, hour or night, per recorded hour.", _summarize_options),
        ("export", "Write events in another tool's format, or as clips.", _export_options),
        ("add", "Add recordings, tables of events or sheets. With none, scan the added folders again.", _add_options),
        ("status", "Show the collection's recordings, sets and problems.", _status_options),
        ("remove", "Take recordings, sets or sheets out of the collection. No file is deleted.", _remove_options),
        ("score", "Measure hits against true events: precision, recall and AP.", _score_options),
        ("demo", "Search a generated soundscape, and score the search against its known truth.", _demo_options),
    ):
        verb = verbs.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        add_options(verb)
        verb.add_argument("--json", action="store_true", help="print one JSON value and nothing else")
    return parser


def _find_options(verb: ArgumentParser) -> None:
    add = verb.add_argument
    _audio(verb)
    add(
        "--examples",
        action="append",
        type=_path,
        metavar="TABLE_OR_CLIP",
        help="a table of events, a clip, or a folder of either; repeatable (default: the stored ones of --label)",
    )
    add("--label", action="append", help="search for this label, with the others as negatives; repeatable")
    add("--top", type=_at_least(1), metavar="N", help="keep the best N hits (default: those that score 0.5 or more)")
    add("--method", action="append", choices=_METHODS, help="default: likeness; several vote")
    add("--settings", action="append", metavar="FILE", help="what harken tune saved, or arlo; repeatable")
    add("--out", type=_path, metavar="FILE", help="write the hits; the extension picks the format")
    add("--format", help=f"{_FORMATS}, where the extension leaves it open")
    add("--report", type=_path, metavar="FILE.html", help="write a page on which the hits play")
    _seed(verb)
    _collection_options(verb)


def _review_options(verb: ArgumentParser) -> None:
    add = verb.add_argument
    _audio(verb)
    _events(verb)
    _set(verb)
    add("--label", action="append", help="review this label (default: each in turn); repeatable")
    add("--top", type=_at_least(1), default=20, metavar="N", help="how many hits to check (default: 20)")
    add("--precision", type=float, metavar="SHARE", help="draw across all scores, and estimate the cut that gives this")
    add("--out", type=_path, metavar="FILE", help="write the hits, with an empty verdict column")
    add("--format", help="csv, tsv, xlsx or raven, where the extension leaves it open")
    add("--report", type=_path, metavar="FILE.html", help="write a page on which to hear the hits and give verdicts")
    _seed(verb)
    _collection_options(verb)


def _label_options(verb: ArgumentParser) -> None:
    add = verb.add_argument
    add("table", nargs="+", type=_path, metavar="TABLE", help="events with a verdict column: yes, no or unsure")
    add("--author", metavar="NAME", help="whose verdicts they are (default: your login name)")
    add("--withdraw", action="store_true", help="take back the verdicts on these events")
    _collection_options(verb)


def _tune_options(verb: ArgumentParser) -> None:
    add = verb.add_argument
    _audio(verb)
    _events(verb)
    _set(verb)
    add("--examples", action="append", type=_path, metavar="TABLE", help="the tags, as for find; repeatable")
    add("--label", help="the label to find; the other tags are negatives")
    add("--method", choices=_METHODS, help="the method to tune")
    add("--group", metavar="FIELD", help="leave out whole groups of this field (default: the recording)")
    add("--tags", choices=["complete", "sparse"], help="whether every such sound is tagged (default: judged)")
    add("--trials", type=_at_least(1), default=100, metavar="N", help="settings to try (default: 100)")
    add("--out", type=_path, metavar="FILE.json", help="save the settings, for find --settings")
    add("--report", type=_path, metavar="FILE.html", help="write a page with the scores")
    _seed(verb)
    _collection_options(verb)


def _summarize_options(verb: ArgumentParser) -> None:
    add = verb.add_argument
    _audio(verb)
    _events(verb)
    _set(verb)
    add(
        "--by",
        action="append",
        metavar="FIELD",
        help="a field, or hour, date, night, month or year; repeatable (default: label)",
    )
    add("--test", action="store_true", help="test which groups have more of the sound than which")
    add(
        "--format",
        choices=["presence", "matrix"],
        help="the site-by-night table, or the p-values of --test as a matrix",
    )
    add("--out", type=_path, metavar="FILE", help="write the table as CSV, TSV or XLSX")
    add("--report", type=_path, metavar="FILE.html", help="write a page with plots")
    _collection_options(verb)


def _export_options(verb: ArgumentParser) -> None:
    add = verb.add_argument
    _audio(verb)
    _events(verb)
    _set(verb)
    add("--out", required=True, type=_path, metavar="FILE", help="the extension picks the format; a folder for clips")
    add("--format", help=f"clips, split or index; or {_FORMATS}, where the extension leaves it open")
    add("--margin", dest="margin_s", type=float, default=0, metavar="SECONDS", help="added to each end of a clip")
    _collection_options(verb)


def _add_options(verb: ArgumentParser) -> None:
    _audio(verb)
    _events(verb)
    verb.add_argument("--out", type=_path, metavar="FILE", help="write the recordings and their fields as a table")
    verb.add_argument("--report", type=_path, metavar="FILE.html", help="write a page with the time recorded each day")
    _collection_options(verb)


def _status_options(verb: ArgumentParser) -> None:
    _set(verb)
    _add_options(verb)


def _remove_options(verb: ArgumentParser) -> None:
    add = verb.add_argument
    add("audio", nargs="*", type=_path, metavar="AUDIO", help="files or folders, which need not exist any more")
    add("--set", action="append", metavar="NAME", help="remove this set of events; repeatable")
    add("--metadata", action="append", type=_path, metavar="SHEET", help="remove this sheet; repeatable")
    add("--undo", action="store_true", help="bring back what the last removal took out")
    _where(verb)
    _collection(verb)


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
    _where(verb)
    _collection(verb)


def _demo_options(verb: ArgumentParser) -> None:
    verb.add_argument(
        "folder", nargs="?", type=_path, default="harken-demo", metavar="FOLDER", help="default: ./harken-demo"
    )
    _seed(verb)
    _workers(verb)


def _collection_options(verb: ArgumentParser) -> None:
    add = verb.add_argument
    _where(verb)
    add("--metadata", action="append", type=_path, metavar="SHEET", help="join a CSV or XLSX sheet as fields")
    add("--timezone", metavar="ZONE", help="where the recordings were made, such as America/Lima or UTC-5")
    add("--date-order", choices=["day-first", "month-first"], help="how to read a sheet's 01/02/2024")
    _collection(verb)
    _workers(verb)
    add("--scheduler", metavar="ADDRESS", help="run on the workers of this Dask scheduler")


def _audio(verb: ArgumentParser) -> None:
    verb.add_argument(
        "audio", nargs="*", type=_path, metavar="AUDIO", help="files or folders (default: the whole collection)"
    )


def _events(verb: ArgumentParser) -> None:
    verb.add_argument(
        "--events", action="append", type=_path, metavar="TABLE", help="import a table, or a folder of them; repeatable"
    )


def _set(verb: ArgumentParser) -> None:
    verb.add_argument("--set", action="append", metavar="NAME", help="a set of the collection's events; repeatable")


def _where(verb: ArgumentParser) -> None:
    verb.add_argument(
        "--where",
        action="append",
        metavar="CONDITION",
        help="such as site=north,south or date=2024-05-01..2024-06-15 or hour=20..4; repeatable",
    )


def _collection(verb: ArgumentParser) -> None:
    verb.add_argument(
        "--collection", type=_path, metavar="DIR", help="default: $HARKEN_COLLECTION, else ./harken-collection"
    )


def _workers(verb: ArgumentParser) -> None:
    verb.add_argument("--workers", type=_at_least(1), metavar="N", help="cores to use (default: all)")


def _seed(verb: ArgumentParser) -> None:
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
