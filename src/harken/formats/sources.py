"""Annotation files on disk: which reader a file needs, which recording it is named after, and what a folder holds."""

import logging
import os
import re
from collections.abc import Iterator
from pathlib import Path

from harken.core.errors import InputError
from harken.formats import audacity, birdnet, notmat, raven, sonic, tables, textgrid
from harken.formats.cells import as_text
from harken.formats.columns import names_times
from harken.formats.files import NotATableError, read_bytes, read_text
from harken.formats.tables import Grid, Layout

TABLE_SUFFIXES = (".csv", ".tsv", ".txt", *tables.WORKBOOK_SUFFIXES, ".textgrid", ".svl", ".xml", ".not.mat")
LAYOUT = Layout(
    is_header=names_times,
    advice="An event table needs the columns file, start_s and end_s. Raven tables and Audacity labels also work.",
    is_unquoted=raven.is_raven,
)

# Harken does not read .cbin audio, so its recording has been converted and has another extension.
_SUFFIX = re.compile(
    rf"(?:(?:\.Table\.\d+)?\.(?:selections|audacity|labels)|{birdnet.SUFFIX}|(?:\.cbin)?\.not)?\.\w+$", re.IGNORECASE
)
_NEVER_EVENTS = re.compile(
    r"\._|~\$|(?:readme|licen[cs]e|species_list)\.txt$|.*birdnet.*(?:params|kaleidoscope)\.csv$", re.IGNORECASE
)
_ABOUT_RECORDINGS = re.compile(r"(?:metadata|sheet|deployment|catalog(?:ue)?|site|summary|params|config)s?\.\w+$", re.I)
_TWO_TIMES = re.compile(rb"(?m)(?:^|[\t,;])\d[\d.,:]*+[ \t,;]+\d[\d.,:]*+(?:[\t,;]|\r?$)|^\d+\.\d+ +\d+\.\d+ ")


def read_file(path: Path) -> Grid:
    source = str(path)
    suffix = source.rpartition(".")[2].lower()
    if suffix == "textgrid":
        return textgrid.parse_textgrid(read_text(path), source=source)
    if suffix in ("xml", "svl"):
        return sonic.parse_layer(read_bytes(path), source=source)
    if suffix == "mat":
        return notmat.parse_notmat(read_bytes(path), source=source)
    if suffix != "txt":
        return tables.read_grid(path, layout=LAYOUT)
    text = read_text(path)
    if audacity.is_audacity(text):
        return birdnet.split_labels(audacity.parse_audacity(text, source=source))
    return tables.parse_text(text, source=source, layout=LAYOUT)


def read_folder(folder: Path) -> Iterator[tuple[Grid, str]]:
    """Each table below the folder, with its `stem`. Notes are passed over; what may be events is never."""
    passed, n_read = [], 0
    for path, name in _walk(folder):
        try:
            yield read_file(path), stem(name)
            n_read += 1
        except NotATableError as error:
            if _may_hold_events(path):
                raise InputError(f"{error} If it holds no events, move it out of {folder}.") from error
            passed.append(name)
    if not n_read:
        raise InputError(f"{folder} holds no tables of events ({', '.join(TABLE_SUFFIXES)}).")
    if passed:
        more = f" and {len(passed) - 3:,} more" if len(passed) > 3 else ""
        logging.getLogger("harken").info("Passed over in %s, as no events: %s%s.", folder, ", ".join(passed[:3]), more)


def stem(name: str) -> str:
    """The recording that a table of this name is about."""
    return as_text(_SUFFIX.sub("", name, count=1))


def _walk(folder: Path) -> Iterator[tuple[Path, str]]:
    def refuse(error: OSError) -> None:
        raise InputError(f"{error.filename} cannot be read: {error.strerror}.")

    for parent, subfolders, names in os.walk(folder, onerror=refuse):
        subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
        here = Path(parent)
        prefix = "".join(f"{part}/" for part in here.relative_to(folder).parts)
        for name in sorted(names):
            if name.lower().endswith(TABLE_SUFFIXES) and not _NEVER_EVENTS.match(name):
                yield here / name, prefix + name


def _may_hold_events(path: Path) -> bool:
    """Whether a file without a known header could be annotations all the same, which must not be lost unseen."""
    if path.suffix.lower() == ".xml" or _ABOUT_RECORDINGS.search(path.name):
        return False
    return path.suffix.lower() != ".txt" or bool(_TWO_TIMES.search(read_text(path)[:4096]))
