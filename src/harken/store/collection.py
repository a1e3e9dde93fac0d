"""The collection folder: opening it, bringing it up to date, and transactions on it."""

import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Self

from harken.core.errors import CollectionError
from harken.store import schema
from harken.store.cache import Cache, limit_from_environment

DATABASE_NAME = "harken.sqlite"
BUSY_TIMEOUT_S = 60.0

_DESKTOP_LITTER = {".DS_Store", "Thumbs.db", "desktop.ini"}
_DAMAGED = "is damaged. Restore it from a backup, or name a new folder with --collection"
_UNWRITABLE = "cannot be written. Check its permissions, or name another folder with --collection"
_CAUSES = {
    sqlite3.SQLITE_BUSY: "is being written by another program. Try again when that has finished",
    sqlite3.SQLITE_CANTOPEN: _UNWRITABLE,
    sqlite3.SQLITE_CORRUPT: _DAMAGED,
    sqlite3.SQLITE_FULL: "is on a full disk. Free some space; its cache folder can be deleted",
    sqlite3.SQLITE_IOERR: "cannot be read or written. It needs a local disk with free space",
    sqlite3.SQLITE_NOTADB: _DAMAGED,
    sqlite3.SQLITE_READONLY: _UNWRITABLE,
}


class Collection:
    """An open collection, created if `folder` is absent or empty. Workers get only what its cache lends."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder.absolute()
        self.cache = Cache(self.folder / "cache", limit_from_environment())
        _prepare_folder(self.folder)
        with self._explained():
            self._db = sqlite3.connect(self.folder / DATABASE_NAME, timeout=BUSY_TIMEOUT_S, isolation_level=None)
        try:
            self._bring_up_to_date()
        except BaseException:
            self._db.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._db.close()

    def reading(self) -> AbstractContextManager[sqlite3.Connection]:
        """One consistent view, which neither waits for a writer nor holds one up."""
        return self._transaction("BEGIN")

    def writing(self) -> AbstractContextManager[sqlite3.Connection]:
        """Changes that are stored whole or not at all. Other writers wait, so keep it short."""
        return self._transaction("BEGIN IMMEDIATE")

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[sqlite3.Connection]:
        with self._explained(), self._db:
            self._db.execute(begin)
            yield self._db

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            if cause := _CAUSES.get(_primary_code(error)):
                raise CollectionError(f"The collection {self.folder} {cause}. (SQLite: {error}.)") from error
            raise

    def _bring_up_to_date(self) -> None:
        with self.reading():
            version = self._version()
        with self._explained():
            _use_wal(self._db)
            self._db.execute("PRAGMA cache_size = -65536")  # 64 MiB at most: event ids land all over their index.
        if version < len(schema.MIGRATIONS):
            self._migrate()
        # Only now, so that a migration is free to rebuild a table that others refer to.
        self._db.execute("PRAGMA foreign_keys = ON")

    def _migrate(self) -> None:
        with self.writing() as db:
            # Asked again under the lock: another command may have got there first.
            for step in schema.MIGRATIONS[self._version() :]:
                for statement in step:
                    db.execute(statement)
            db.execute(f"PRAGMA application_id = {schema.APPLICATION_ID}")
            db.execute(f"PRAGMA user_version = {len(schema.MIGRATIONS)}")

    def _version(self) -> int:
        application, version, tables = self._db.execute(
            "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_master)"
            " FROM pragma_application_id, pragma_user_version"
        ).fetchone()
        if application != schema.APPLICATION_ID and (application or version or tables):
            raise CollectionError(f"{self.folder / DATABASE_NAME} is another program's database, not a collection.")
        if version > len(schema.MIGRATIONS):
            raise CollectionError(
                f"The collection {self.folder} was made by a newer Harken (its format is {version}; "
                f"this one reads up to {len(schema.MIGRATIONS)}). Upgrade Harken to open it."
            )
        return int(version)


def _prepare_folder(folder: Path) -> None:
    if folder.is_file():
        raise CollectionError(f"{folder} is a file, but a collection is a folder. Name one with --collection.")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        names = {path.name for path in folder.iterdir()} - _DESKTOP_LITTER
    except OSError as error:
        raise CollectionError(f"The collection {folder} {_UNWRITABLE}. ({error.strerror}.)") from error
    if names and DATABASE_NAME not in names:
        raise CollectionError(
            f"{folder} holds other files and is not a collection. Name a new or empty folder with --collection."
        )
    # SQLite would open it read-only, and fail only when the work is done and is to be saved.
    if not os.access(folder, os.W_OK) or (names and not os.access(folder / DATABASE_NAME, os.W_OK)):
        raise CollectionError(f"The collection {folder} {_UNWRITABLE}.")


def _use_wal(db: sqlite3.Connection) -> None:
    """When two commands create a collection at once, SQLite fails one of them here instead of making it wait."""
    deadline = time.monotonic() + BUSY_TIMEOUT_S
    while True:
        try:
            db.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            if _primary_code(error) != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.01)


def _primary_code(error: sqlite3.Error) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF
