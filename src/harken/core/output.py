"""Output files: whole or not at all, and never in place of an input."""

import os
import secrets
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from harken.core.errors import InputError

PathName = str | os.PathLike[str]


def check_output(path: Path, inputs: Iterable[Path] = ()) -> None:
    """Refuse, before any work is done, a place that cannot be written or that holds one of the inputs."""
    try:
        if path.is_dir():
            raise InputError(f"{path} is a folder. Name a file to write.")
        if path.exists():
            _check_replaceable(path, inputs)
        folder = next(parent for parent in path.resolve().parents if parent.exists())
    except OSError as error:
        raise _unwritable(path, error) from error
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise InputError(f"{path} cannot be written: {folder} is not a folder that you can write to.")


def check_report(path: Path, inputs: Iterable[Path] = ()) -> None:
    check_output(path, inputs)
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"The report is a web page. End the name {path} with .html.")


def check_table_outputs(out: PathName | None, report: PathName | None, inputs: Sequence[Path]) -> None:
    """For a verb that can write a plain table and a page."""
    if out is not None:
        check_output(Path(out), inputs)
        table_format(Path(out))
    if report is not None:
        check_report(Path(report), inputs)


def table_format(path: Path) -> str:
    if path.suffix.lower() not in (".csv", ".tsv", ".xlsx"):
        raise InputError(f"The extension of {path} names no table format. Use .csv, .tsv or .xlsx.")
    return path.suffix.lower()[1:]


@contextmanager
def whole_file(path: Path) -> Iterator[Path]:
    """Give a temporary path to write to, which becomes `path` only if the block succeeds."""
    check_output(path)
    target = path.resolve()  # A link stays a link.
    partial = target.with_name(f".{secrets.token_hex(6)}.partial{path.suffix}")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield partial
            if target.exists():
                shutil.copymode(target, partial)  # A private file stays private.
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise _unwritable(path, error) from error


@contextmanager
def whole_folder(path: Path) -> Iterator[Path]:
    """Give an empty folder that replaces `path` if the block succeeds. The caller checks that the old one may go."""
    target = path.resolve()
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".", suffix=".partial", dir=target.parent) as scratch:
            partial = Path(scratch, "new")
            partial.mkdir()
            yield partial
            if target.exists():
                target.rename(Path(scratch, "old"))
            partial.rename(target)
    except OSError as error:
        raise _unwritable(path, error) from error


def _check_replaceable(path: Path, inputs: Iterable[Path]) -> None:
    if any(given.exists() and path.samefile(given) for given in inputs):
        raise InputError(f"{path} is one of the inputs, and would be overwritten. Choose another name for the output.")
    if not path.is_file() or not os.access(path, os.W_OK):
        raise InputError(f"{path} is read-only or not an ordinary file. Choose another name for the output.")


def _unwritable(path: Path, error: OSError) -> InputError:
    hint = " Is it open in another program?" if isinstance(error, PermissionError) else ""
    return InputError(f"{path} cannot be written: {error.strerror or error}.{hint}")
