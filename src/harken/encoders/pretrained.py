"""Opening the models for speech, text and pictures: once in a process, as tensors only, and with no code of theirs."""

import threading
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar, cast

import torch

from harken.core.errors import InputError
from harken.encoders.folders import Model
from harken.encoders.layered import device, refuse_missing
from harken.encoders.networks import LOCAL, quietly, reason_of

T = TypeVar("T")
_LOADING = threading.Lock()


def opened(make: Callable[[Path], T], model: Model) -> T:
    torch.set_num_threads(1)
    with _LOADING:
        return cast(T, _open(make, model))


@lru_cache(maxsize=3)
def _open(make: Callable[[Path], object], model: Model) -> object:
    try:
        with quietly():
            return make(model.folder)
    except InputError:
        raise
    except Exception as error:  # Each kind of damage to each kind of file has an error of its own.
        raise InputError(f"The model {model.folder} cannot be used: {reason_of(error)}.") from error


def settings(loader: Any, folder: Path) -> Any:
    return loader.from_pretrained(folder, **LOCAL)


def network(loader: Any, folder: Path) -> Any:
    model, loading = loader.from_pretrained(
        folder, dtype=torch.float32, weights_only=True, output_loading_info=True, **LOCAL
    )
    refuse_missing([key for key in loading["missing_keys"] if not key.startswith("pooler.")], folder)
    return model.eval().requires_grad_(False).to(device())
