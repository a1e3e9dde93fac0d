"""Write the generated and the held-out sets, each as `audio/` and `events.csv`."""

import argparse
from pathlib import Path

from benchmarks.sets.catalogue import catalogue, make_set

parser = argparse.ArgumentParser(prog="python -m benchmarks.sets", description=__doc__)
parser.add_argument("out", type=Path, metavar="OUT_FOLDER")
parser.add_argument("--data", type=Path, metavar="HARKEN_DATA", help="also make the sets that need real recordings")
options = parser.parse_args()
if options.data and not all((options.data / name).is_dir() for name in ("birds", "cats", "phones", "whales")):
    parser.error(f"{options.data} must hold the sets birds, cats, phones and whales")
for name, maker in catalogue(options.data).items():
    make_set(maker, options.out / name)
    print(options.out / name, flush=True)
