"""The folder of a transformers model, by hub name or path. Only settings and weights are fetched, never code."""

import logging
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from harken.core.errors import InputError
from harken.encoders.transformers import _HUB_NAME, _WEIGHTS, _snapshot
from harken.encoders.weights import check_installed, digest, require


class Kind(NamedTuple):
    what: str
    needed: tuple[str, ...]
    optional: tuple[str, ...] = ()


class Model(NamedTuple):
    """It is pickled for workers, and opened where it is used."""

    folder: Path
    version: str
    """Of the weights and settings."""


def model_of(name: str, kind: Kind) -> Model:
    check_installed("torch", "torch")
    check_installed("transformers", "torch")
    folder = Path(name).expanduser()
    if not folder.exists() and _HUB_NAME.fullmatch(name):
        folder = _fetched(name, kind)
    if not (files := _files(folder, kind)):
        raise InputError(f"{name} is not {kind.what}, which has {', '.join(kind.needed)} and model.safetensors.")
    return Model(folder.resolve(), digest(*files))


def _has_settings(folder: Path, kind: Kind) -> bool:
    return all((folder / name).is_file() for name in kind.needed)


def _files(folder: Path, kind: Kind) -> list[Path]:
    """All that decides the results, or nothing if some of it is missing."""
    for patterns in _WEIGHTS if _has_settings(folder, kind) else ():
        whole, index, shards = (sorted(folder.glob(pattern)) for pattern in patterns)
        is_sharded = index and shards and shards[0].stem.endswith(f"-of-{len(shards):05}")
        if whole or is_sharded:
            settings = [folder / name for name in kind.needed + kind.optional]
            return [*filter(Path.is_file, settings), *(whole or index + shards)]
    return []


def _fetched(name: str, kind: Kind) -> Path:
    with suppress(ValueError):  # The hub refuses some names, and says so again below.
        cached = require("huggingface_hub", "torch").try_to_load_from_cache(name, kind.needed[0])
        if isinstance(cached, str) and _files(Path(cached).parent, kind):
            return Path(cached).parent
    logging.getLogger("harken").info(f"Downloading {name} from Hugging Face.")
    folder = _snapshot(name, kind.needed + kind.optional)
    for patterns in _WEIGHTS:
        if _has_settings(folder, kind) and not _files(folder, kind):
            _snapshot(name, patterns)
    return folder
