"""An input file's content, within the size limit and in one encoding."""

import io
import locale
import logging
import math
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

from harken.core.errors import InputError

MAX_BYTES = 256_000_000
# Five rows are too little text to tell a hundred encodings apart, so only those that Excel and Notepad write compete.
# On a tie the first wins. Excel writes its computer's own code page, so this computer's goes before these.
_CODE_PAGES = ("cp1252", "cp1251", "cp932", "gb18030", "cp949")


class NotATableError(InputError):
    """A file is not the kind of table that was asked for, as opposed to one with a fault in it."""


def read_text(path: Path) -> bytes:
    """A text file's content, as UTF-8."""
    from charset_normalizer import from_bytes

    encodings = ["utf_8", "utf_16", _library_name(locale.getencoding()), *_CODE_PAGES]
    matches = from_bytes(read_bytes(path), cp_isolation=encodings, threshold=math.inf, preemptive_behaviour=False)
    if not matches:
        raise NotATableError(f"{path} is not a text table. Save it as CSV UTF-8 or as .xlsx.")
    # The library's own ranking asks for prose, which a table is not. Valid UTF-8 is never an accident.
    best = min(matches, key=lambda match: (match.encoding != "utf_8", match.chaos, encodings.index(match.encoding)))
    if not best.encoding.startswith(("utf", "ascii")):
        _tell_guess(path.parent, best.encoding)
    return str(best).encode()


def lines_of(text: bytes) -> Iterator[str]:
    return io.TextIOWrapper(io.BytesIO(text), encoding="utf-8", newline="")


def read_bytes(path: Path) -> bytes:
    try:
        check_size(path, n_bytes := path.stat().st_size)
        with path.open("rb") as file:
            data = file.read(n_bytes or MAX_BYTES + 1)  # A pipe has no size until it is read.
    except FileNotFoundError as error:
        raise InputError(f"{path} does not exist. Check the name and the current folder.") from error
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from error
    check_size(path, len(data))
    return data


def check_size(path: Path, n_bytes: int) -> None:
    if n_bytes > MAX_BYTES:
        raise InputError(f"{path} holds more than {MAX_BYTES / 1e6:g} MB, the limit for one table. Split it.")


@lru_cache
def _library_name(encoding: str) -> str:
    from charset_normalizer.utils import iana_name

    return iana_name(encoding, strict=False)


@lru_cache(maxsize=1)  # Once for a run of tables.
def _tell_guess(folder: Path, encoding: str) -> None:
    notice = "A table in %s is not Unicode, and was read as %s. If its letters look wrong, save it as CSV UTF-8."
    logging.getLogger("harken").info(notice, folder, encoding)
