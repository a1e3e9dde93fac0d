"""A folder with one file per recording, for formats that cannot name a file."""

import hashlib
import json
import re
from collections.abc import Iterable, Mapping
from pathlib import Path, PurePosixPath

from harken.core.errors import InputError
from harken.core.output import check_output, whole_folder

_MANIFEST = ".harken-labels.json"


def write_label_folder(folder: Path, by_recording: Mapping[str, bytes], *, suffix: str) -> list[Path]:
    """Each file is at its recording's own name plus `suffix`. The folder is swapped in when complete."""
    check_label_folder(folder)
    contents = {_inside(name) + suffix: content for name, content in by_recording.items()}
    if len(contents) < len(by_recording):
        raise InputError(f"Two recordings would share a label file in {folder}. Write a Raven table or CSV instead.")
    _replace_folder(folder, contents)
    return [folder / name for name in contents]


def check_label_folder(folder: Path, inputs: Iterable[Path] = ()) -> None:
    """Only a folder that is still exactly as Harken wrote it may be replaced: people correct labels in place."""
    check_output(folder / _MANIFEST)
    if not folder.exists():
        return
    inside = folder.resolve()
    if any(given.resolve().is_relative_to(inside) for given in inputs):
        raise InputError(f"{folder} holds an input, and would be replaced. Choose another name for the output.")
    try:
        written = json.loads((folder / _MANIFEST).read_bytes())
    except (OSError, ValueError):
        written = {}
    for path in folder.rglob("*"):
        if path.is_file() and path.name not in (_MANIFEST, ".DS_Store"):
            digest = written.get(path.relative_to(folder).as_posix())
            if digest is None or digest != _digest(path.read_bytes()):
                raise InputError(f"{path} was added or edited, and would be lost. Choose another name for the output.")


def _inside(name: str) -> str:
    """The label file's place, kept within the folder even for a name that is absolute or climbs out."""
    parts = PurePosixPath(re.sub(r"^[A-Za-z]:/", "", name)).parts
    return "/".join(part for part in parts if part.strip("/") not in ("", ".."))


def _replace_folder(folder: Path, contents: dict[str, bytes]) -> None:
    manifest = json.dumps({name: _digest(content) for name, content in contents.items()}).encode()
    with whole_folder(folder) as partial:
        for name, content in (contents | {_MANIFEST: manifest}).items():
            (partial / name).parent.mkdir(parents=True, exist_ok=True)
            with (partial / name).open("xb") as file:  # Where the disk ignores case, two names may be one.
                file.write(content)


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
