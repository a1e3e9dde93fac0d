"""`transformers:MODEL[,window=SECONDS]`: an audio model of the transformers library, by hub name or folder."""

import logging
import re
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from harken.core.errors import InputError
from harken.encoders.arguments import number, split_argument
from harken.encoders.layered import SHORTEST_S, Network, layered_encoder
from harken.encoders.protocol import Encoder
from harken.encoders.weights import check_installed, digest, require

_SETTINGS = ("config.json", "preprocessor_config.json", "processor_config.json")
_WEIGHTS = (
    ("model.safetensors", "model.safetensors.index.json", "model-*-of-?????.safetensors"),
    ("pytorch_model.bin", "pytorch_model.bin.index.json", "pytorch_model-*-of-?????.bin"),
)
"""In order of preference. The second kind is read as tensors only."""
_HUB_NAME = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?", re.ASCII)
_LONGEST_WINDOW_S = 60


@dataclass(frozen=True, slots=True)
class _Folder:
    path: Path
    window_s: float | None
    version: str

    def open(self) -> Network:
        from harken.encoders.networks import open_network

        return open_network(self.path, self.window_s)


def load(argument: str, /, *, rate_hz: int) -> Encoder:
    name, settings = split_argument("transformers", argument, ["window"])
    if not name:
        raise InputError("Name the model by its hub name or folder, as in transformers:openai/whisper-tiny.")
    window_s = None
    if "window" in settings:
        window_s = number(settings["window"], "window", unit="seconds", least=SHORTEST_S, most=_LONGEST_WINDOW_S)
    check_installed("torch", "torch")
    check_installed("transformers", "torch")
    folder = _folder_of(name)
    source = _Folder(folder, window_s, f"transformers 1, {digest(*_files(folder))}, window {window_s}")
    return layered_encoder(source, library=version("transformers"), rate_hz=rate_hz)


def _folder_of(name: str) -> Path:
    path = Path(name).expanduser()
    if not path.exists() and _HUB_NAME.fullmatch(name):
        return _download(name)
    if not _files(path):
        raise InputError(
            f"{name} is not a model's folder, which holds config.json, preprocessor_config.json and model.safetensors."
        )
    return path.resolve()


def _settings(folder: Path) -> list[Path]:
    return [folder / name for name in _SETTINGS if (folder / name).is_file()]


def _files(folder: Path) -> list[Path]:
    """All that decides the vectors, or nothing if some of it is missing."""
    settings = _settings(folder)
    for patterns in _WEIGHTS:
        whole, index, shards = (sorted(folder.glob(pattern)) for pattern in patterns)
        if index and shards and shards[0].stem.endswith(f"-of-{len(shards):05}"):
            whole = whole or [*index, *shards]
        if whole and len(settings) > 1:
            return [*settings, *whole]
    return []


def _download(name: str) -> Path:
    """Only settings and weights are fetched, never code. A model in the hub's cache is used without the network."""
    hub = require("huggingface_hub", "torch")
    with suppress(ValueError):  # The hub refuses some names, and says so again below.
        cached = hub.try_to_load_from_cache(name, _SETTINGS[0])
        if isinstance(cached, str) and _files(Path(cached).parent):
            return Path(cached).parent
    logging.getLogger("harken").info(f"Downloading {name} from Hugging Face.")
    # The settings come first, so that a model for text is refused before its weights are fetched.
    if len(_settings(_snapshot(name, _SETTINGS))) > 1:
        for patterns in _WEIGHTS:
            if _files(folder := _snapshot(name, patterns)):
                return folder
    raise InputError(f"https://huggingface.co/{name} is not an audio model for transformers with PyTorch weights.")


def _snapshot(name: str, patterns: tuple[str, ...]) -> Path:
    hub = require("huggingface_hub", "torch")
    try:
        return Path(hub.snapshot_download(name, allow_patterns=list(patterns)))
    except Exception as error:  # The hub's, the HTTP client's and the disk's errors share no other base.
        raise InputError(
            f"There is no folder {name}, and no model of that name could be downloaded ({type(error).__name__}). "
            f"Check https://huggingface.co/{name}, or save its files in a folder and name that."
        ) from error
