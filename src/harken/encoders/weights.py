"""Getting a pretrained model: its package, its files, and a name for its weights."""

import hashlib
import importlib
import importlib.util
import os
import re
from contextlib import suppress
from pathlib import Path
from types import ModuleType

from harken.core.errors import InputError

_QUICKLY_HASHED_BYTES = 32 << 20
_SHA256 = re.compile(r"[0-9a-f]{64}")


def check_installed(module: str, extra: str) -> None:
    """Fail as `require` would, without the seconds that an import can take."""
    if importlib.util.find_spec(module.partition(".")[0]) is None:
        raise _not_installed(module, extra)


def require(module: str, extra: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise _not_installed(error.name or module, extra) from error


def _not_installed(module: str, extra: str) -> InputError:
    return InputError(f"This encoder needs {module}. In Harken's folder, run: pip install '.[{extra}]'")


def fetch(repository: str, file: str) -> Path:
    """A file from Hugging Face. Once it is in the hub's cache, the network is left alone."""
    hub = require("huggingface_hub", "models")
    try:
        cached = hub.try_to_load_from_cache(repository, file)
        return Path(cached if isinstance(cached, str) else hub.hf_hub_download(repository, file))
    except Exception as error:  # The hub's, the HTTP client's and the disk's errors share no other base.
        raise InputError(
            f"{file} could not be downloaded ({type(error).__name__}). Get it from "
            f"https://huggingface.co/{repository}/resolve/main/{file} and name your copy: --encoder NAME:FILE"
        ) from error


def digest(*paths: Path) -> str:
    """Of the contents of files, or of folders without their hidden files. Where they lie does not count."""
    hashes = [_file_hash(file) for path in paths for file in _files_of(path)]
    return hashlib.sha256("".join(hashes).encode()).hexdigest()[:16]


def _files_of(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    names = sorted(file.relative_to(path).parts for file in path.rglob("*") if file.is_file())
    return [path.joinpath(*parts) for parts in names if not any(part.startswith(".") for part in parts)]


def _file_hash(path: Path) -> str:
    """A large file is read once: its hash is noted in the user's cache, under what changes when the file does."""
    try:
        status = path.stat()
        if status.st_size <= _QUICKLY_HASHED_BYTES:
            return _sha256(path)
        state = repr((path.resolve(), status.st_size, status.st_mtime_ns, status.st_ctime_ns))
        return _noted_sha256(path, _notes_folder() / hashlib.sha256(state.encode()).hexdigest())
    except OSError as error:
        raise InputError(f"The model {path} cannot be read: {error.strerror}.") from error


def _noted_sha256(path: Path, note: Path) -> str:
    with suppress(OSError, ValueError):
        if _SHA256.fullmatch(noted := note.read_text()):
            return noted
    value = _sha256(path)
    with suppress(OSError):  # A home folder that cannot be written costs only time.
        note.parent.mkdir(parents=True, exist_ok=True)
        note.write_text(value)
    return value


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _notes_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "harken" / "digests"
