"""Vectors that the user computed: columns of the events, or a file."""

import zipfile
from fnmatch import fnmatchcase
from pathlib import Path

import numpy as np
import pandas as pd

from harken.catalogue.events import Events
from harken.core.arrays import Floats, Ints
from harken.core.errors import InputError
from harken.core.output import whole_file
from harken.core.words import counted, some
from harken.encoders.protocol import Facts
from harken.store.events import event_id

COLUMNS, FILE = "columns:", "vectors:"


def is_given(name: str) -> bool:
    return name.startswith((COLUMNS, FILE))


def vector_files(name: str | None) -> list[Path]:
    """Inputs, which no output may replace."""
    return [Path(name.removeprefix(FILE))] if name and name.startswith(FILE) else []


def given_vectors(events: Events, name: str) -> tuple[Floats, Facts]:
    raise NotImplementedError
