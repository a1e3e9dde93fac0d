"""A model is a folder: model.json and weights.safetensors. Neither can hold code."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.numpy import load, save

from harken.core.errors import InputError
from harken.core.output import check_output, whole_folder

FORMAT = 1
FACTS, WEIGHTS = "model.json", "weights.safetensors"


def model_files(folder: Path) -> list[Path]:
    return [folder / FACTS, folder / WEIGHTS]


def check_model_folder(folder: Path) -> None:
    """Only an earlier model is ever replaced."""
    names = {path.name for path in folder.iterdir()} - {".DS_Store"} if folder.is_dir() else set()
    if folder.is_file() or (names and names != {FACTS, WEIGHTS}):
        raise InputError(f"{folder} exists and is not a model of Harken's. Name a new folder to save the model in.")
    check_output(folder / FACTS)


def save_model(folder: Path, kind: str, facts: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]) -> None:
    check_model_folder(folder)
    weights = save({name: np.ascontiguousarray(array) for name, array in arrays.items()})
    head = {"kind": kind, "format": FORMAT, "weights_sha256": hashlib.sha256(weights).hexdigest()}
    with whole_folder(folder) as partial:
        (partial / WEIGHTS).write_bytes(weights)
        (partial / FACTS).write_text(json.dumps(head | dict(facts), ensure_ascii=False), encoding="utf-8")


def load_model(folder: Path, kind: str) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
    if not (folder / FACTS).is_file():
        raise InputError(f"{folder} is not a model of Harken's: that is a folder with {FACTS} and {WEIGHTS}.")
    try:
        facts, weights = json.loads((folder / FACTS).read_bytes()), (folder / WEIGHTS).read_bytes()
        found, is_newer = facts["kind"], facts["format"] > FORMAT
        if not is_newer and facts["weights_sha256"] != hashlib.sha256(weights).hexdigest():
            raise damaged_model(folder)
        arrays = {} if is_newer else load(weights)
    except (ValueError, KeyError, TypeError, FileNotFoundError, SafetensorError) as error:
        raise damaged_model(folder) from error
    if is_newer:
        raise InputError(f"{folder} was saved by a later version of Harken. Upgrade to use it.")
    if found != kind:
        raise InputError(f"{folder} holds a {found}, but a {kind} is needed.")
    return facts, arrays


def damaged_model(folder: Path) -> InputError:
    return InputError(f"The model in {folder} is damaged or incomplete. Copy or save it again.")
