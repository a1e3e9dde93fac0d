"""Time and score Harken and its peers side by side, and print Markdown tables. Needs the `bench` extra."""

import inspect
import os
from argparse import ArgumentParser, Namespace
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.machine import describe_machine

WITHOUT_DATA = ("startup", "bank", "forks", "collection", "neighbours", "senses", "calibration")
PARTS = (
    *WITHOUT_DATA,
    "archive",
    "scale",
    "accuracy",
    "applause",
    "review",
    "pretrained",
    "segment",
    "encoders",
    "classify",
    "repertoire",
    "discover",
    "barks",
    "voices",
    "structure",
)
LEAST_HOURS = 0.1


def main() -> None:
    options = _parse()
    print("# Harken and its peers", describe_machine(), sep="\n\n", end="\n\n", flush=True)
    if options.scratch:
        options.scratch.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix="harken-benchmarks-", dir=options.scratch) as name:
        for part in options.only or PARTS:
            _run(part, options, Path(name))


def _run(part: str, options: Namespace, work: Path) -> None:
    """With those of the arguments that it takes."""
    known = {"data": options.data, "scratch": options.scratch or work, "work": work, "hours": options.hours}
    run = import_module(f"benchmarks.{part}").run
    run(**{name: value for name, value in known.items() if name in inspect.signature(run).parameters})


def _parse() -> Namespace:
    parser = ArgumentParser(prog="python -m benchmarks", description=__doc__)
    add = parser.add_argument
    data = os.environ.get("HARKEN_DATA") or None
    add("--data", type=_folder, default=data, metavar="DIR", help="the annotated sets (default: $HARKEN_DATA)")
    add("--hours", type=float, default=10, help="the archive's length; an hour takes 1.9 GB of disk (default: 10)")
    add("--only", action="append", choices=PARTS, help="run this part; repeatable (default: all)")
    add("--scratch", type=_folder, metavar="DIR", help="keep the archive here for the next run (default: discard it)")
    options = parser.parse_args()
    if not options.hours >= LEAST_HOURS:
        parser.error(f"--hours must be {LEAST_HOURS} or more")
    needs_data = set(options.only or PARTS) - set(WITHOUT_DATA)
    if needs_data and not (options.data and (options.data / "birds" / "tasks").is_dir()):
        parser.error("set --data or HARKEN_DATA to the folder of annotated sets, which holds birds/ and the others")
    return options


def _folder(text: str) -> Path:
    return Path(text).resolve()  # The tools run in another folder.


if __name__ == "__main__":
    main()
