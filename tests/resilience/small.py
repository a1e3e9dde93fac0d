"""The command line with tasks so small that a few seconds of work have many commits and checkpoints."""

from harken.cli.main import main
from harken.search import batches, planning
from harken.workflows import registry

SETTINGS = [(planning, "_SAMPLE_CELLS", 900), (batches, "_SWEEP_CELLS", 500), (registry, "_FILES_PER_TASK", 10)]

if __name__ == "__main__":
    for setting in SETTINGS:
        setattr(*setting)
    main()
