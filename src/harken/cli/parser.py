"""The list of verbs. argparse, because `--help` and every search pay for the parser's imports."""

from argparse import ArgumentParser
from importlib import import_module

from harken import __version__

_VERBS = (
    *("find", "review", "label", "tune"),
    *("segment", "embed", "classify", "repertoire", "discover", "barks"),
    *("structure", "compare"),
    *("summarize", "export", "add", "status", "remove", "score", "demo"),
)
VERBS = {name: import_module(f"harken.cli.verbs.{name}") for name in _VERBS}


def build_parser() -> ArgumentParser:
    parser = ArgumentParser(
        prog="harken",
        description="Find, count and compare the sounds in any collection of recordings.",
        epilog="Start with: harken demo. For a verb's options: harken VERB --help.",
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"harken {__version__}")
    verbs = parser.add_subparsers(dest="verb", metavar="VERB", required=True)
    for name, module in VERBS.items():
        verb = verbs.add_parser(name, help=module.SUMMARY, description=module.SUMMARY, allow_abbrev=False)
        module.add_options(verb)
        verb.add_argument("--json", action="store_true", help="print one JSON value and nothing else")
    return parser
