"""Store a small collection of the current format, with what it gives: `python -m store.versions.make` in tests/.

Run it when a format is added, and never again once that format is released.
"""

import os
import sqlite3
import tempfile
from contextlib import chdir, closing
from pathlib import Path

from workflows.cards import audiomoth, table, wav, write

import harken
from harken.store.collection import DATABASE_NAME
from harken.store.labels import append_verdicts
from harken.store.members import read_members
from harken.store.schema import APPLICATION_ID, MIGRATIONS
from harken.workflows.ingest import open_collection


def main():
    target = Path(__file__).resolve().with_name(f"{len(MIGRATIONS)}.sql")
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        _fill()
        harken.export(set=["calls", "old"], out=target.with_suffix(".csv"), collection="c")
        with closing(sqlite3.connect(Path("c", DATABASE_NAME))) as db:
            dump = "\n".join(db.iterdump())
        here = str(Path.cwd())
    dump = dump.replace(here, "/archive").replace(os.fsencode(here).hex().upper(), b"/archive".hex().upper())
    marks = f"PRAGMA application_id = {APPLICATION_ID};\nPRAGMA user_version = {len(MIGRATIONS)};\n"
    target.write_text(f"{dump}\n{marks}", encoding="utf-8")


def _fill():
    wav("cards/north/Jørn.wav", rate_hz=8000, comment=audiomoth("03:00:00 02/01/2021"))
    wav("cards/south/20210105_220000.wav", rate_hz=8000)
    wav("cards/setup.wav"), write("cards/junk.wav", "not audio")
    rows = ["Jørn.wav,1,2.5,owl,300,900,0.75,loud", "Jørn.wav,4,5,owl,,,0.5,", "20210105_220000.wav,7,7,click,,,,"]
    calls = table("calls.csv", *rows, more=",low_hz,high_hz,score,note")
    sheet = write("sites.csv", "folder,site", "north,ridge", "south,river")
    harken.add("cards", events=calls, metadata=sheet, timezone="America/Lima", collection="c")
    harken.add(events=table("old.csv", "tape 3,0.123456,9,song"), collection="c")
    harken.remove("cards/setup.wav", collection="c")
    with open_collection("c") as collection:
        with collection.reading() as db:
            members = read_members(db, 1, range(9))
        append_verdicts(collection, members.assign(verdict=["present", "absent", "unsure"]), author="tester")


if __name__ == "__main__":
    main()
