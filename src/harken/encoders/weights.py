"""Getting a pretrained model: its package, its files, and a name for its weights."""

import hashlib
import importlib
import importlib.util
import json
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from types import ModuleType
from typing import TypeVar, cast

from harken.core.errors import InputError

_QUICKLY_HASHED_BYTES = 32 << 20
_Json = TypeVar("_Json")


def check_installed(module: str, extra: str) -> None:
    """Fail as `require` would, without the seconds that an import can take."""
    if importlib.util.find_spec(module.partition(".")[0]) is None:
        raise _not_installed(module, extra)


def require(module: str, extra: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise _not_installed(error.name or module, extra) from error
    except (ImportError, OSError) as error:
        raise InputError(
            f"{module.partition('.')[0]} is installed but does not load: {first_line(error)}. It may be built for "
            f"other versions of its libraries. In Harken's folder and a new environment, run: pip install '.[{extra}]'"
        ) from error


def _not_installed(module: str, extra: str) -> InputError:
    return InputError(f"This model needs {module}. In Harken's folder, run: pip install '.[{extra}]'")


def fetch(repository: str, file: str, *, naming: str = "--encoder NAME:FILE") -> Path:
    """A file from Hugging Face. Once it is in the hub's cache, the network is left alone."""
    hub = require("huggingface_hub", "models")
    try:
        cached = hub.try_to_load_from_cache(repository, file)
        return Path(cached if isinstance(cached, str) else hub.hf_hub_download(repository, file))
    except Exception as error:  # The hub's, the HTTP client's and the disk's errors share no other base.
        raise InputError(
            f"{file} could not be downloaded ({type(error).__name__}). Get it from "
            f"https://huggingface.co/{repository}/resolve/main/{file} and name your copy: {naming}"
        ) from error


def digest(*paths: Path) -> str:
    """Of the files' contents. Where they lie does not count."""
    return hashlib.sha256("".join(map(_file_hash, paths)).encode()).hexdigest()[:16]


def _file_hash(path: Path) -> str:
    """A large file is read once: its hash is noted under what changes when the file does."""
    try:
        status = path.stat()
        if status.st_size <= _QUICKLY_HASHED_BYTES:
            return _sha256(path)
        state = f"{path.resolve()!r} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
        return noted(state, lambda: _sha256(path))
    except OSError as error:
        raise InputError(f"The model {path} cannot be read: {error.strerror}.") from error


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def noted(key: str, work_out: Callable[[], _Json]) -> _Json:
    """A small fact that is slow to learn, kept in the user's cache folder. `key` is all that it depends on."""
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "harken" / "models"
    note = folder / f"{hashlib.sha256(ascii(key).encode()).hexdigest()[:32]}.json"
    with suppress(OSError, ValueError):
        return cast(_Json, json.loads(note.read_bytes()))
    value = work_out()
    with suppress(OSError):  # A home folder that cannot be written costs only time.
        folder.mkdir(parents=True, exist_ok=True)
        note.write_text(json.dumps(value))
    return value


def first_line(error: Exception) -> str:
    """Of another library's error, for a message of ours."""
    return (str(error).strip().splitlines() or [type(error).__name__])[0][:300].rstrip(". ")
