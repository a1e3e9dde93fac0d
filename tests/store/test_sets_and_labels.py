import hashlib
import json
import sqlite3
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from harken.core.recordings import Header, Metadata, Recording
from harken.store.collection import Collection
from harken.store.events import event_id
from harken.store.labels import append_verdicts, current_verdicts
from harken.store.recordings import add_recording
from harken.store.sets import Run, save_set

RUN = Run("find", "audio", {"examples": [Path("five.csv")]}, {"top": 3}, seed=2**70, version="1.2")


@pytest.fixture
def collection(tmp_path):
    with Collection(tmp_path / "c") as collection:
        yield collection


def recording(collection, identity="f"):
    header = Header(8000, 80_000, 2)
    with collection.writing() as db:
        number = add_recording(db, identity, name="a", path="a", header=header, metadata=Metadata())
    return Recording(number, "a", Path("a"), identity, header)


def hits(recording, starts, **columns):
    starts = np.array(starts, dtype=int)
    place = {"recording_id": recording.id, "channel": 0, "start_sample": starts, "stop_sample": starts + 100}
    return pd.DataFrame(place | {"low_hz": 500.0, "high_hz": 900.0, "label": "wren", "score": 0.75} | columns)


def save(collection, table, name="find", searched=()):
    spans = pd.DataFrame(
        {"recording_id": [one.id for one in searched], "label": "", "start_tick": 0, "stop_tick": None}
    )
    with collection.writing() as db:
        return list(map(event_id, save_set(db, name, table, run=RUN, searched=spans).event_numbers))


def rows(collection, query):
    with collection.reading() as db:
        return db.execute(query).fetchall()


def test_an_event_id_depends_only_on_the_audio_and_the_place(collection):
    recording(collection, "added first")
    # Tables that users keep hold these ids, so the recipe may never change.
    number = int.from_bytes(hashlib.blake2b(b"f 0 7 107 500 900", digest_size=8).digest()) >> 1

    assert save(collection, hits(recording(collection), [7], low_hz=500.2, label="x")) == [f"e{number:016x}"]


def test_each_part_of_a_place_makes_another_event(collection):
    one, other = recording(collection), recording(collection, "g")
    changes = [{}, {"channel": 1}, {"stop_sample": 5}, {"low_hz": np.nan}, {"high_hz": 901}, {"recording_id": other.id}]

    assert len(set(save(collection, pd.concat(hits(one, [0], **change) for change in changes)))) == 6


def test_a_run_records_how_it_was_made_and_what_it_searched_even_with_no_hits(collection):
    searched, _ = recording(collection), recording(collection, "g")

    assert save(collection, hits(searched, []), searched=[searched]) == []

    ((verb, inputs, parameters, seed, version),) = rows(
        collection, "SELECT verb, inputs, parameters, seed, version FROM sets JOIN runs ON runs.id = run_id"
    )
    assert (verb, int(seed), version) == ("find", 2**70, "1.2")
    assert (json.loads(inputs), json.loads(parameters)) == ({"examples": ["five.csv"]}, {"top": 3})
    assert rows(collection, "SELECT recording_id, start_tick, stop_tick FROM searched") == [(searched.id, 0, None)]


def test_repeating_replaces_the_set_but_verdicts_and_other_sets_stay(collection):
    one = recording(collection)
    judged, *_ = save(collection, hits(one, [1, 2, 3, 4]), searched=[one])
    save(collection, hits(one, [2]), name="other")
    append_verdicts(collection, hits(one, [1], verdict="absent"), author="me")

    save(collection, hits(one, [5, 4]), searched=[one])

    starts = "SELECT start_sample FROM members ORDER BY set_id, position"
    assert rows(collection, starts) == [(2,), (5,), (4,)]
    assert rows(collection, "SELECT start_sample FROM events") == [(1,)]
    assert rows(collection, "SELECT count(*) FROM searched") == [(1,)]
    assert current_verdicts(collection, ["wren"])[["event_id", "verdict"]].to_numpy().tolist() == [[judged, "absent"]]


def test_a_save_that_fails_leaves_the_old_set(collection):
    one = recording(collection)
    save(collection, hits(one, [1, 2]))

    with pytest.raises(sqlite3.IntegrityError):
        save(collection, hits(one, [3, -1]))

    assert rows(collection, "SELECT count(*) FROM members") == [(2,)]


def test_the_current_verdict_is_the_latest_by_a_person_on_that_label(collection):
    one, label = recording(collection), "Mäuse'); --"
    append_verdicts(collection, hits(one, [1, 2, 3], label=label, verdict="present"), author="a")
    append_verdicts(collection, hits(one, [2, 3], label=label, verdict=["unsure", ""]), author="b")
    append_verdicts(collection, hits(one, [1], label="other", verdict="absent"), author="b")
    save(collection, hits(one, [1], label=label))
    with collection.writing() as db:
        db.execute(
            "INSERT INTO labels (event_id, key, value, verdict, run_id) SELECT id, 'label', ?, 'absent', 1 FROM events",
            [label],
        )

    current = current_verdicts(collection, [label]).sort_values("start_sample")

    assert current[["start_sample", "verdict", "author"]].to_numpy().tolist() == [
        [1, "present", "a"],
        [2, "unsure", "b"],
    ]


@pytest.mark.parametrize("change", ["DELETE FROM labels", "UPDATE labels SET verdict = 'absent'"])
def test_labels_cannot_be_rewritten(collection, change):
    append_verdicts(collection, hits(recording(collection), [1], verdict="present"), author="a")

    with pytest.raises(sqlite3.IntegrityError, match="append-only"), collection.writing() as db:
        db.execute(change)


def test_an_event_has_samples_or_only_an_order_in_a_recording_that_may_have_no_audio(collection):
    with collection.writing() as db:
        db.execute("INSERT INTO recordings (id, identity, name, path, rate_hz) VALUES (1, 'sheet', 'run 1', '', 1)")
        db.execute("INSERT INTO events (recording_id, position) VALUES (1, 0)")
        with pytest.raises(sqlite3.IntegrityError):
            db.execute("INSERT INTO events (recording_id) VALUES (1)")

    assert rows(collection, "SELECT position, start_sample FROM events") == [(0, None)]
