import sqlite3
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest

import harken
from harken.store.collection import DATABASE_NAME, Collection
from harken.store.schema import MIGRATIONS

STORED = Path(__file__).parent / "versions"


def schema(folder):
    with closing(sqlite3.connect(folder / DATABASE_NAME)) as db:
        return sorted(db.execute("SELECT name, sql FROM sqlite_master"))


@pytest.mark.parametrize("version", range(1, len(MIGRATIONS) + 1))
def test_a_stored_collection_of_each_format_opens_whole(version, tmp_path):
    old, new = tmp_path / "old", tmp_path / "new"
    old.mkdir()
    with closing(sqlite3.connect(old / DATABASE_NAME)) as db:
        db.executescript((STORED / f"{version}.sql").read_text("utf-8"))

    harken.export(set=["calls", "old"], out=tmp_path / "events.csv", collection=old)

    expected = pd.read_csv(STORED / f"{version}.csv")
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "events.csv")[expected.columns], expected)
    assert harken.remove(undo=True, collection=old).files == 1
    with Collection(new):
        assert schema(old) == schema(new)
