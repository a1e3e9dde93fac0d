import os
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from harken.core.errors import CollectionError
from harken.core.recordings import Header, Metadata
from harken.store import collection as module
from harken.store import schema
from harken.store.collection import DATABASE_NAME, Collection
from harken.store.recordings import add_recording


def add(folder, identity):
    with Collection(folder) as collection, collection.writing() as db:
        return add_recording(
            db, identity, name="a.wav", path="a.wav", header=Header(8000, 8000, 1), metadata=Metadata()
        )


def sql(folder, statement):
    with closing(sqlite3.connect(folder / DATABASE_NAME, isolation_level=None)) as db:
        return db.execute(statement).fetchall()


def test_a_new_collection_is_versioned_and_in_wal(tmp_path):
    add(tmp_path / "Jørn [2]?" / "c", "f")

    assert sql(tmp_path / "Jørn [2]?" / "c", "PRAGMA journal_mode") == [("wal",)]
    assert sql(tmp_path / "Jørn [2]?" / "c", "PRAGMA user_version") == [(len(schema.MIGRATIONS),)]


def test_a_migration_runs_once_and_keeps_the_data(tmp_path, monkeypatch):
    add(tmp_path, "f")
    step = ("ALTER TABLE recordings ADD COLUMN note", "UPDATE recordings SET note = 'old'")
    monkeypatch.setattr(schema, "MIGRATIONS", (*schema.MIGRATIONS, step))

    add(tmp_path, "g")
    add(tmp_path, "h")

    assert sql(tmp_path, "SELECT identity, note FROM recordings") == [("f", "old"), ("g", None), ("h", None)]


def test_a_migration_that_fails_changes_nothing(tmp_path, monkeypatch):
    add(tmp_path, "f")
    version = len(schema.MIGRATIONS)
    monkeypatch.setattr(schema, "MIGRATIONS", (*schema.MIGRATIONS, ("DROP TABLE recordings", "NOT SQL")))

    with pytest.raises(sqlite3.OperationalError):
        Collection(tmp_path)

    assert sql(tmp_path, "SELECT identity, user_version FROM recordings, pragma_user_version") == [("f", version)]


def test_a_newer_collection_is_refused_untouched(tmp_path):
    add(tmp_path, "f")
    sql(tmp_path, "PRAGMA user_version = 999")
    before = (tmp_path / DATABASE_NAME).read_bytes()

    with pytest.raises(CollectionError, match="newer Harken"):
        Collection(tmp_path)

    assert (tmp_path / DATABASE_NAME).read_bytes() == before


@pytest.mark.parametrize("damage", [lambda data: b"junk" * 999, lambda data: data[:5000]])
def test_a_damaged_collection_is_refused(tmp_path, damage):
    add(tmp_path, "f")
    path = tmp_path / DATABASE_NAME
    path.write_bytes(damage(path.read_bytes()))

    with pytest.raises(CollectionError, match="damaged"):
        add(tmp_path, "g")


def test_places_that_are_not_collections_are_refused(tmp_path):
    (tmp_path / "other").mkdir()
    sql(tmp_path / "other", "CREATE TABLE theirs (a)")
    (tmp_path / "a.wav").touch()

    for folder, cause in [(".", "other files"), ("a.wav", "is a file"), ("a.wav/c", "written"), ("other", "another")]:
        with pytest.raises(CollectionError, match=cause):
            Collection(tmp_path / folder)

    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.wav", "other"]


def test_a_read_only_collection_is_refused_on_opening(tmp_path, monkeypatch):
    add(tmp_path, "f")
    monkeypatch.setattr(os, "access", lambda path, _: path.name != DATABASE_NAME)  # Modes do not bind root.

    with pytest.raises(CollectionError, match="cannot be written"):
        Collection(tmp_path)


def test_a_full_disk_is_named_and_loses_nothing(tmp_path):
    def overfill(collection):
        with collection.writing() as db:
            db.execute("PRAGMA max_page_count = 1")
            db.execute("UPDATE recordings SET name = zeroblob(1000000)")

    add(tmp_path, "f")
    with Collection(tmp_path) as collection, pytest.raises(CollectionError, match="full disk"):
        overfill(collection)

    assert sql(tmp_path, "SELECT name FROM recordings") == [("a.wav",)]


def test_several_commands_may_create_and_write_one_collection_at_once(tmp_path):
    start = threading.Barrier(6)

    def command(identity):
        start.wait()
        return add(tmp_path / "c", identity)

    with ThreadPoolExecutor(6) as pool:
        assert sorted(pool.map(command, "abcdef")) == [1, 2, 3, 4, 5, 6]


def test_a_writer_holds_up_no_reader_and_is_named_to_another_writer(tmp_path, monkeypatch):
    monkeypatch.setattr(module, "BUSY_TIMEOUT_S", 0.01)
    add(tmp_path, "f")
    with Collection(tmp_path) as first, first.writing() as writer:
        writer.execute("DELETE FROM recordings")

        with Collection(tmp_path) as second, second.reading() as reader:
            assert reader.execute("SELECT count(*) FROM recordings").fetchone() == (1,)
        with pytest.raises(CollectionError, match="another program"):
            add(tmp_path, "g")
