"""Fit the search's ranking formulas and write them into the package. docs/search.md describes the tasks."""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import harken.search
from benchmarks.tuning.lessons import fit_lessons
from benchmarks.tuning.rows import searches_of
from benchmarks.tuning.stages import Formula, comparison, fit_glance, fit_rest
from benchmarks.tuning.tasks import tuning_tasks
from harken.core.recordings import Recording
from harken.jobs.runner import Pool
from harken.search.ranker import Ranker, Rankers
from harken.workflows.forecast import lend_index
from harken.workflows.indexing import LevelReader
from harken.workflows.ingest import gather_recordings, open_collection

WEIGHTS = Path(harken.search.__file__).with_name("weights.json")


def write_weights(formulas: dict[str, Formula], path: Path = WEIGHTS) -> None:
    """One measure to a line, so that the file can be read and compared."""
    text = re.sub(r"\[([^\]]*)\]", lambda row: f"[{' '.join(row[1].split())}]", json.dumps(formulas, indent=1))
    path.write_text(text + "\n")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.tuning", description=__doc__)
    parser.add_argument("--data", type=Path, default=os.environ.get("HARKEN_DATA"), help="default: $HARKEN_DATA")
    parser.add_argument("--sets", type=Path, help="what `python -m benchmarks.sets` wrote (default: write it anew)")
    parser.add_argument("--without", nargs="*", default=[], metavar="SET", help="real sets to leave out of the fit")
    parser.add_argument("--only-lessons", action="store_true", help="keep the formulas that need no negatives")
    options = parser.parse_args()
    if options.data is None:
        parser.error("Name the folder of real recordings with --data or HARKEN_DATA.")
    with tempfile.TemporaryDirectory() as scratch, open_collection(Path(scratch, "collection")) as collection:
        sets = options.sets or Path(scratch, "sets")
        if options.sets is None:
            subprocess.run([sys.executable, "-m", "benchmarks.sets", sets], check=True)

        def recordings_in(folder: Path) -> dict[str, Recording]:
            return {one.name: one for one in gather_recordings(collection, [folder]).recordings}

        tasks = [
            task for task in tuning_tasks(options.data, sets, recordings_in) if task.set_name not in options.without
        ]
        recordings = {one for task in tasks for one in task.request.recordings}
        recordings |= {one.recording for task in tasks for one in task.request.positives}
        open_reader = partial(LevelReader, lend_index(collection.cache, recordings).shelf)
        print(f"Fitting on {len(tasks)} tasks.", flush=True)
        formulas = json.loads(WEIGHTS.read_text())
        if not options.only_lessons:
            searches = [search for task in tasks for search in searches_of(task, open_reader)]
            formulas["glance"] = fit_glance(searches[::2], open_reader)
            compare = partial(comparison, open_reader, Ranker.from_json(formulas["glance"]))
            formulas |= fit_rest(list(Pool().run(compare, searches, title="Comparing")))
        rankers = Rankers(*(Ranker.from_json(formulas[stage]) for stage in Rankers._fields))
        write_weights(formulas | {"lessons": fit_lessons(tasks, open_reader, rankers)})


if __name__ == "__main__":
    main()
