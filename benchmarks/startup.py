"""How long the command takes to answer."""

import sys
from statistics import median

from benchmarks.tables import print_table
from benchmarks.timing import HARKEN, run_process

REPEATS = 9
COMMANDS = {"harken --help": [str(HARKEN), "--help"], "python -c pass": [sys.executable, "-c", "pass"]}


def run() -> None:
    rows = []
    for name, command in COMMANDS.items():
        times_s = [run_process(command).wall_s for _ in range(REPEATS)]
        rows.append({"Command": f"`{name}`", "Best, s": f"{min(times_s):.3f}", "Median, s": f"{median(times_s):.3f}"})
    print_table("Start-up", f"Whole processes, {REPEATS} runs each.", rows)
