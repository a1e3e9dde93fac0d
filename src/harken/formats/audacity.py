"""Audacity label files: `start TAB end TAB label`, each followed by `\\ TAB low TAB high` if it has a band."""

import hashlib
import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice, repeat
from pathlib import Path, PurePosixPath

import pandas as pd

from harken.core.errors import InputError
from harken.core.output import check_output, whole_folder
from harken.formats.cells import map_cells, one_line
from harken.formats.tables import Table, gather_rows, lines_of

_FIRST_LINE = re.compile(rb"\s*(?:\Z|[-+]?\d[\d.,:eE+-]* *\t(?![\t\r\n]{2}))")
_COLUMNS = ["start_s", "end_s", "label", "low_hz", "high_hz"]
_UNBOUNDED = re.compile(r"-1(?:[.,]0*)?")
_MANIFEST = ".harken-labels.json"


def is_audacity(text: bytes) -> bool:
    """Whether the text starts with a time and a tab. An empty file is a track without labels."""
    return bool(_FIRST_LINE.match(text))


def parse_audacity(text: bytes, *, source: str) -> Table:
    return Table(source, gather_rows(_COLUMNS, _rows(text, source), source=source, first_row=1), "\t")


def write_labels(events: pd.DataFrame, path: Path) -> None:
    path.write_bytes(_encode(_entries(events)))


def write_label_folder(events: pd.DataFrame, folder: Path, *, names: Iterable[str]) -> list[Path]:
    """One file per recording, at the recording's own name plus .txt. The folder is swapped in when complete."""
    check_label_folder(folder)
    entries: dict[str, list[str]] = {name: [] for name in names}
    for name, entry in zip(events["file"], _entries(events), strict=True):
        entries[name].append(entry)
    contents = {_inside(name): _encode(lines) for name, lines in entries.items()}
    if len(contents) < len(entries):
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


def _rows(text: bytes, source: str) -> Iterator[list[str]]:
    """One row per line, so that row numbers are line numbers; a band's line is emptied into its label's row."""
    label: list[str] = []
    held = 0  # The label's line and the emptied ones after it, kept back since a band may still follow.
    for number, line in enumerate(lines_of(text), start=1):
        first, second, rest = [*line.rstrip("\r\n").split("\t", 2), "", ""][:3]
        if first.strip() == "\\":
            if not label or any(label[3:]):
                raise InputError(f"{source}, row {number}: this frequency range follows no label. Delete the line.")
            label[3:] = ["" if _UNBOUNDED.fullmatch(bound.strip()) else bound for bound in (second, rest)]
        elif line.strip():
            yield from islice(chain([label], repeat([])), held)
            label, held = [first, second, rest, "", ""], 0
        held += 1
    yield label


def _entries(events: pd.DataFrame) -> Iterator[str]:
    rows = events.assign(label=map_cells(events["label"], one_line))[_COLUMNS].fillna({"low_hz": -1, "high_hz": -1})
    for start_s, end_s, label, low_hz, high_hz in rows.itertuples(index=False):
        band = f"\\\t{low_hz:.6f}\t{high_hz:.6f}\n" if max(low_hz, high_hz) >= 0 else ""
        yield f"{start_s:.7f}\t{end_s:.7f}\t{label}\n{band}"


def _encode(entries: Iterable[str]) -> bytes:
    return "".join(entries).encode(errors="replace")


def _inside(name: str) -> str:
    """The label file's place, kept within the folder even for a name that is absolute or climbs out."""
    parts = PurePosixPath(re.sub(r"^[A-Za-z]:/", "", name)).parts
    return "/".join(part for part in parts if part.strip("/") not in ("", "..")) + ".txt"


def _replace_folder(folder: Path, contents: dict[str, bytes]) -> None:
    manifest = json.dumps({name: _digest(content) for name, content in contents.items()}).encode()
    with whole_folder(folder) as partial:
        for name, content in (contents | {_MANIFEST: manifest}).items():
            (partial / name).parent.mkdir(parents=True, exist_ok=True)
            with (partial / name).open("xb") as file:  # Where the disk ignores case, two names may be one.
                file.write(content)


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
