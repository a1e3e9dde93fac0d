"""The .not.mat files of evsonganaly: onsets and offsets in milliseconds, and one character per syllable."""

import io
import zlib

import numpy as np

from harken.core.errors import InputError
from harken.formats.tables import Grid

_VARIABLES = ("onsets", "offsets", "labels")


def parse_notmat(data: bytes, *, source: str) -> Grid:
    """Rows are the syllables, counted from 1."""
    from scipy.io.matlab import MatReadError, loadmat

    try:
        found = loadmat(io.BytesIO(data), variable_names=_VARIABLES)  # type: ignore[arg-type, unused-ignore]
        starts_s, ends_s = (np.ravel(found[name]).astype(float) / 1000 for name in _VARIABLES[:2])
        # Labels that were edited in MATLAB are often saved as character codes.
        labels = "".join(cell if isinstance(cell, str) else chr(int(cell)) for cell in np.ravel(found["labels"]))
    except (MatReadError, LookupError, NotImplementedError, OSError, TypeError, ValueError, zlib.error) as error:
        raise InputError(
            f"{source} is not a MATLAB file with onsets, offsets and labels. In MATLAB, save it again with -v7."
        ) from error
    if not len(starts_s) == len(ends_s) == len(labels):
        raise InputError(
            f"{source} has {len(starts_s)} onsets, {len(ends_s)} offsets and {len(labels)} labels. Make them agree."
        )
    grid = Grid(source, ("start_s", "end_s", "label"))
    for number, row in enumerate(zip(starts_s.tolist(), ends_s.tolist(), labels, strict=True), start=1):
        grid.add(number, row)
    return grid
