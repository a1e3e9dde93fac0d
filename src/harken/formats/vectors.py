"""Files of vectors: NumPy's .npy and .npz, never with pickles."""

import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from harken.core.errors import InputError
from harken.core.output import whole_file
from harken.core.words import some

SUFFIXES = (".npy", ".npz")
VECTORS = "vectors"


def read_vectors(path: Path) -> dict[str, NDArray[Any]]:
    """The file's arrays. `VECTORS` holds finite float32, of shape (events, layers, width)."""
    if path.suffix.lower() not in SUFFIXES:
        raise InputError(
            f"Vectors come in a .npy or .npz file, which {path} is not. For vectors in a table, give it with --events "
            "and name its columns, as in --encoder 'columns:v*'."
        )
    try:
        with path.open("rb") as file:
            loaded = np.load(file)
            arrays = {VECTORS: loaded} if isinstance(loaded, np.ndarray) else dict(loaded)
    except (OSError, ValueError, EOFError, zipfile.BadZipFile) as error:
        reason = (
            getattr(error, "strerror", None) or "it is damaged, or holds Python objects instead of numbers and text"
        )
        raise InputError(f"{path} cannot be read: {reason}.") from error
    if len(arrays) > 1 and VECTORS not in arrays:
        raise InputError(f"{path} has no array named {VECTORS!r}. It has {some(arrays)}.")
    values = arrays.get(VECTORS, next(iter(arrays.values()), np.empty(0)))
    if values.ndim not in (2, 3) or values.dtype.kind not in "fiub" or not values.size:
        raise InputError(
            f"{path} must hold numbers of shape (events, width) or (events, layers, width), not {values.shape}."
        )
    with np.errstate(over="ignore"):
        values = values.astype(np.float32, copy=False).reshape(len(values), -1, values.shape[-1])
    if len(bad := np.flatnonzero(~np.isfinite(values).all(axis=(1, 2)))):
        raise InputError(f"{path}: row {bad[0] + 1} holds NaN or infinity.")
    return arrays | {VECTORS: values}


def write_vectors(path: Path, arrays: Mapping[str, Any]) -> None:
    """A .npy file takes only `VECTORS`."""
    with whole_file(path) as partial, partial.open("wb") as file:
        if path.suffix.lower() == ".npy":
            np.save(file, arrays[VECTORS])
        else:
            with zipfile.ZipFile(file, "w") as archive:  # np.savez cannot name an array "file".
                for name, array in arrays.items():
                    with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                        np.save(member, array)
