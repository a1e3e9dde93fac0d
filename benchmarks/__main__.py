"""Time and score Harken and its peers side by side, and print Markdown tables. Needs the `bench` extra."""

import os
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import accuracy, applause, archive, bank, collection, forks, review, scale, startup
from benchmarks.machine import describe_machine

PARTS = ("startup", "bank", "accuracy", "archive", "scale", "collection", "forks", "applause", "review")
LEAST_HOURS = 0.1


def main() -> None:
    options = _parse()
    print("# Harken and its peers", describe_machine(), sep="\n\n", end="\n\n", flush=True)
    if options.scratch:
        options.scratch.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix="harken-benchmarks-", dir=options.scratch) as name:
        work = Path(name)
        parts: dict[str, Callable[[], None]] = {
            "startup": startup.run,
            "bank": bank.run,
            "accuracy": lambda: accuracy.run(options.data, work),
            "archive": lambda: archive.run(options.data, options.scratch or work, work, hours=options.hours),
            "scale": lambda: scale.run(options.data, options.scratch or work, work, hours=options.hours),
            "collection": lambda: collection.run(work),
            "forks": forks.run,
            "applause": lambda: applause.run(options.data, work),
            "review": lambda: review.run(options.data, work),
        }
        for part in options.only or PARTS:
            parts[part]()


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
    needs_data = {"accuracy", "archive", "scale", "applause", "review"}.intersection(options.only or PARTS)
    if needs_data and not (options.data and (options.data / "birds" / "tasks").is_dir()):
        parser.error("set --data or HARKEN_DATA to the folder of annotated sets, which holds birds/ and the others")
    return options


def _folder(text: str) -> Path:
    return Path(text).resolve()  # The tools run in another folder.


if __name__ == "__main__":
    main()
