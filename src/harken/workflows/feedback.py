"""What people say of bouts: telling it from the guesses in a table, storing it, and finding it again.

Each row that `barks` writes carries a digest of its cells as they were. So a table shows by itself what a person has
changed, however many runs ago it was written, and a search-and-replace over the whole sheet cannot hide a change.
"""

import re
from collections.abc import Iterable, Sequence
from hashlib import blake2b
from typing import Any

import numpy as np
import pandas as pd

from harken.core.arrays import Bools, Ints
from harken.core.errors import InputError
from harken.formats.cells import as_text, map_cells
from harken.formats.columns import key as column_key
from harken.stats.matching import Intervals, find_overlaps
from harken.store.collection import Collection
from harken.store.labels import append_labels, revisions
from harken.store.sets import Run
from harken.workflows.imports import Source

DOG = "dog"
KEYS = ("dog", "context", "action")
CANNOT_TELL, BY_MODEL = "cannot tell", "(model)"
AS_WRITTEN, CONFIRMED = "as_written", "confirmed"
MOST_LETTERS = 80
_DIGEST = re.compile(r"w(?:-[0-9a-f]{8}){4}(?:-(?P<check>[0-9a-f]{8})(?P<letters>.*))?")
_YES, _NO = {"yes", "y", "x", "true", "1", "ok"}, {"", "no", "n", "false", "0"}


def digests(table: pd.DataFrame) -> list[str]:
    """For the column `AS_WRITTEN`: each row's id and `KEYS`, and any letters of theirs that are not ASCII.

    A wrong encoding garbles those along with the names, which would otherwise pass for a person's changes.
    """
    letters = map_cells(table[KEYS[0]].str.cat(table[list(KEYS[1:])]), _fragile_letters)
    columns = [map_cells(table[name], _digest) for name in ("event_id", *KEYS)]
    return ["-".join(["w", *parts]) + own for own, *parts in zip(letters, *columns, strict=True)]


def folded(text: object) -> str:
    """Without what typing or a spreadsheet changes: case, spacing, and the zeros before a number."""
    return re.sub(r"^0+(?=\d+$)", "", " ".join(as_text(text).casefold().split()))


def spelled(answers: "pd.Series[Any]", known: Iterable[str]) -> "pd.Series[Any]":
    """Each as the first of `known` that is the same, or else as the first such answer."""
    spellings = {folded(name): name for name in reversed([*known, *answers.unique()])}
    return map_cells(answers, lambda answer: spellings[folded(answer)])


def are_same(first: "pd.Series[Any]", second: "pd.Series[Any]") -> Bools:
    return np.asarray(map_cells(first, folded).to_numpy() == map_cells(second, folded).to_numpy())


def is_of_bouts(source: Source) -> bool:
    events = source.annotations.events
    names = set(map(column_key, events.columns))
    if column_key(AS_WRITTEN) in names:
        return True
    if DOG in names and (events["label"] == DOG).any() and ("barks" in names or not events["verdict"].any()):
        raise InputError(
            f"{source.path or 'The table'} has no column {AS_WRITTEN}, so your answers cannot be told from Harken's "
            "guesses. Edit a table from harken barks --out, and keep that column. If you wrote every row yourself, "
            "add it and leave it empty."
        )
    return False


def answers_in(source: Source, *, withdraw: bool) -> pd.DataFrame:
    """A row for each thing that a person says: the bout's row, a `key` and an `answer`, which is "" to take one back.

    Under the key `label`, the answer is a verdict. With `withdraw`, all that would be stored is taken back instead.
    """
    events = _with_own_names(source.annotations.events)
    written, confirmed = _written(events), _confirmed(events)
    is_nameless = (events["label"] == "") & (events["event_id"] != "") & (written[DOG] == _digest(""))
    _refuse(events, is_nameless & (events["verdict"] != ""), "a verdict needs the label that it is about. Put it back.")
    events = events.assign(label=events["label"].mask(map_cells(events["label"], folded).isin(["", DOG]), DOG))
    parts = [events[events["verdict"] != ""].assign(key="label", answer=lambda rows: rows["verdict"])]
    for key in (key for key in KEYS if key in events):
        cells = map_cells(events[key], lambda cell: " ".join(as_text(cell).split()))
        is_changed = map_cells(cells, _digest) != written[key]
        is_guess = ~map_cells(cells, folded).isin(["", CANNOT_TELL])
        is_said = is_changed | (confirmed[key] & (cells != "")) | (confirmed["all"] & is_guess)
        _refuse(events, is_said & (events["label"] != DOG), f"only a bout with the label dog has a {key}.")
        _refuse(events, cells.str.len() > MOST_LETTERS, f"the {key} is longer than {MOST_LETTERS} letters.")
        parts.append(events.assign(key=key, answer=cells)[is_said])
    answers = pd.concat(parts, ignore_index=True)
    return answers.assign(answer="") if withdraw else answers


def store_answers(collection: Collection, answers: pd.DataFrame, *, by: str | Run) -> None:
    """Rows of a place, `label`, `key` and `answer`."""
    if len(answers):
        is_verdict, said = answers["key"] == "label", answers["answer"]
        verdicts = said.where(is_verdict | (said == ""), "present")
        append_labels(
            collection, answers.assign(value=said.mask(is_verdict, answers["label"]), verdict=verdicts), by=by
        )


def history(collection: Collection, *, of_people: bool = True) -> pd.DataFrame:
    """Oldest first, rows of a place, `label`, `key`, `answer` and `author`."""
    said = revisions(collection, ["label", *KEYS], of_people=of_people)
    is_verdict = said["key"] == "label"
    answers = said["value"].mask(is_verdict | (said["verdict"] == ""), said["verdict"])
    return said.assign(label=said["value"].where(is_verdict, DOG), answer=answers)


def latest(said: pd.DataFrame, bouts: pd.DataFrame, key: str | Sequence[str]) -> pd.DataFrame:
    """For each bout, the last `answer` under its key, the `author`, and the `revision`: its row in `said`, or -1."""
    rows, (own, others) = np.full(len(bouts), -1), _pairs(bouts.assign(key=key), said)
    np.maximum.at(rows, own, others)
    answers, authors = (np.append(said[name].to_numpy(object), "")[rows] for name in ("answer", "author"))
    found = {"answer": answers, "author": np.where(answers == "", "", authors), "revision": rows}
    return pd.DataFrame(found, index=bouts.index)


def said_before(collection: Collection, answers: pd.DataFrame) -> pd.DataFrame:
    return latest(history(collection), answers, answers["key"].tolist())


def were_said(collection: Collection, answers: pd.DataFrame) -> Bools:
    """Which answers were stored at some time, or would change nothing."""
    said = history(collection)
    own, others = _pairs(answers, said)
    is_stored = np.isin(
        np.arange(len(answers)), own[are_same(answers["answer"].iloc[own], said["answer"].iloc[others])]
    )
    return is_stored | are_same(answers["answer"], said_before(collection, answers)["answer"])


def count_astray(said: pd.DataFrame, bouts: pd.DataFrame) -> int:
    """The stretches that have an answer but no longer a bout."""
    place = ["recording_id", "start_sample", "stop_sample"]
    standing = said[said["key"] != "label"].drop_duplicates([*place, "key"], keep="last")
    stretches = standing[standing["answer"] != ""].drop_duplicates(place).assign(key="")
    return len(stretches) - len(np.unique(_pairs(bouts.assign(key=""), stretches)[1]))


def _pairs(bouts: pd.DataFrame, said: pd.DataFrame) -> tuple[Ints, Ints]:
    """What is said of a stretch holds for each bout that lies at least half in it, so edges may move a little."""
    about = pd.concat(
        [one[["recording_id", "label", "key"]].astype({"recording_id": "int64"}) for one in (bouts, said)]
    )
    groups = np.split(np.asarray(about.groupby(list(about), sort=False).ngroup(), np.intp), [len(bouts)])
    own, others = (
        Intervals(group, one["start_sample"].to_numpy(float), one["stop_sample"].to_numpy(float))
        for group, one in zip(groups, (bouts, said), strict=True)
    )
    found, lengths = [np.empty((2, 0), np.int64)], own.duration_s
    for pairs in find_overlaps(own, others):
        found.append(np.array([pairs.first, pairs.second])[:, 2 * pairs.shared_s >= lengths[pairs.first]])
    firsts, seconds = np.hstack(found)
    return firsts, seconds


def _digest(cell: object) -> str:
    return blake2b(folded(cell).encode(errors="replace"), digest_size=4).hexdigest()


def _fragile_letters(text: object) -> str:
    letters = ".".join(sorted({letter for letter in as_text(text) if letter > "~" and letter.strip()}))
    return letters and f"-{_digest(letters)}{letters}"


def _is_garbled(as_written: object) -> bool:
    found = _DIGEST.fullmatch(as_text(as_written))
    return bool(found and found["check"] and found["check"] != _digest(found["letters"]))


def _with_own_names(events: pd.DataFrame) -> pd.DataFrame:
    names = {column_key(name): name for name in (*KEYS, AS_WRITTEN, CONFIRMED)}
    events = events.rename(columns=lambda name: names.get(column_key(name), name))
    if events.columns.has_duplicates:
        raise InputError(f"The table has two columns called {events.columns[events.columns.duplicated()][0]}.")
    return events.assign(**{name: "" for name in ("event_id", CONFIRMED) if name not in events})


def _written(events: pd.DataFrame) -> pd.DataFrame:
    """The digests of `KEYS`. A row that a person added was written empty."""
    cells, ids = (map_cells(events[name], as_text) for name in (AS_WRITTEN, "event_id"))
    is_added = (cells == "") & (ids == "") & events["score"].isna()
    cells = cells.mask(is_added, "w" + f"-{_digest('')}" * 4)
    advice = "so your answers cannot be told from Harken's guesses. Undo that, or start from a new table."
    _refuse(events, ~map_cells(cells, _DIGEST.fullmatch).astype(bool), f"{AS_WRITTEN} was changed, {advice}")
    garbled = (
        "letters of a name were garbled on opening or saving. Answer in a table from harken barks --out bouts.xlsx."
    )
    _refuse(events, map_cells(cells, _is_garbled).astype(bool), garbled)
    parts = pd.DataFrame([cell.split("-")[1:5] for cell in cells], columns=["id", *KEYS], index=events.index)
    is_moved = (ids != "") & (map_cells(ids, _digest) != parts["id"])
    _refuse(events, is_moved, f"{AS_WRITTEN} is that of another row, as after sorting only some columns, {advice}")
    return parts


def _confirmed(events: pd.DataFrame) -> pd.DataFrame:
    """Which of `KEYS` each row names, and under `all` whether it says yes."""
    words = [set(re.split(r"[\s,;+]+", folded(cell))) for cell in map_cells(events[CONFIRMED], as_text)]
    advice = f"{CONFIRMED} should be yes, or empty, or name some of {', '.join(KEYS)}."
    _refuse(events, np.array([bool(own - _YES - _NO - set(KEYS)) for own in words], bool), advice)
    columns = {key: [key in own for own in words] for key in KEYS} | {"all": [bool(own & _YES) for own in words]}
    return pd.DataFrame(columns, events.index, dtype=bool)


def _refuse(events: pd.DataFrame, is_wrong: "Bools | pd.Series[bool]", problem: str) -> None:
    if is_wrong.any():
        table, row = events.loc[is_wrong, ["source_table", "row"]].iloc[0]
        raise InputError(f"{table}, row {row}: {problem}")
