"""The folder of a transformers model, by hub name or path. Only settings and weights are fetched, never code."""

import logging
import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from harken.core.errors import InputError
from harken.encoders.weights import check_installed, digest, require

_WEIGHTS = (
    ("model.safetensors", "model.safetensors.index.json", "model-*-of-?????.safetensors"),
    ("pytorch_model.bin", "pytorch_model.bin.index.json", "pytorch_model-*-of-?????.bin"),
)
"""In order of preference. The second kind is read as tensors only."""
_HUB_NAME = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?", re.ASCII)


class Kind(NamedTuple):
    what: str
    needed: tuple[str, ...]
    optional: tuple[str, ...] = ()
    one_of: tuple[str, ...] = ()

    @property
    def settings(self) -> tuple[str, ...]:
        return self.needed + self.optional + self.one_of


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
        needed = ", ".join(kind.needed + kind.one_of[:1])
        raise InputError(f"{name} is not {kind.what}, which has {needed} and model.safetensors.")
    return Model(folder.resolve(), digest(*files))


def _has_settings(folder: Path, kind: Kind) -> bool:
    held = {name for name in kind.settings if (folder / name).is_file()}
    return held.issuperset(kind.needed) and not (kind.one_of and held.isdisjoint(kind.one_of))


def _files(folder: Path, kind: Kind) -> list[Path]:
    """All that decides the results, or nothing if some of it is missing."""
    for patterns in _WEIGHTS if _has_settings(folder, kind) else ():
        whole, index, shards = (sorted(folder.glob(pattern)) for pattern in patterns)
        is_sharded = index and shards and shards[0].stem.endswith(f"-of-{len(shards):05}")
        if whole or is_sharded:
            settings = [folder / name for name in kind.settings]
            return [*filter(Path.is_file, settings), *(whole or index + shards)]
    return []


def _fetched(name: str, kind: Kind) -> Path:
    with suppress(ValueError):  # The hub refuses some names, and says so again below.
        cached = require("huggingface_hub", "torch").try_to_load_from_cache(name, kind.needed[0])
        if isinstance(cached, str) and _files(Path(cached).parent, kind):
            return Path(cached).parent
    logging.getLogger("harken").info(f"Downloading {name} from Hugging Face.")
    folder = _snapshot(name, kind.settings)
    for patterns in _WEIGHTS:
        if _has_settings(folder, kind) and not _files(folder, kind):
            _snapshot(name, patterns)
    return folder


def _snapshot(name: str, patterns: tuple[str, ...]) -> Path:
    hub = require("huggingface_hub", "torch")
    try:
        return Path(hub.snapshot_download(name, allow_patterns=list(patterns)))
    except Exception as error:  # The hub's, the HTTP client's and the disk's errors share no other base.
        raise InputError(
            f"There is no folder {name}, and no model of that name could be downloaded ({type(error).__name__}). "
            f"Check https://huggingface.co/{name}, or save its files in a folder and name that."
        ) from error
