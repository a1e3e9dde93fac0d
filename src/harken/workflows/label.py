"""Storing what a person says of events."""

import getpass
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Unpack

import pandas as pd

from harken.catalogue.events import Events
from harken.core.errors import InputError
from harken.formats.cells import as_text
from harken.formats.files import NotATableError
from harken.store.events import EVENT_ID, PLACE_COLUMNS, event_id, numbered_places
from harken.store.labels import append_verdicts, current_verdicts
from harken.store.members import known_events
from harken.workflows import feedback
from harken.workflows.amending import amend_sets
from harken.workflows.imports import Source, Tables, read_tables
from harken.workflows.places import place_events
from harken.workflows.verdicts import same_sounds
from harken.workflows.workspace import Audio, Options, Workspace, open_workspace

_ROUNDING_S = 0.0051
"""How far a spreadsheet that shows two decimals moves a time."""
_BOUT_ROUNDING_S = 0.51
"""And one that shows none. Nobody redraws a bout, so its id counts for more than such times."""
_SAME_PLACE_IOU = 0.9


@dataclass(frozen=True, slots=True)
class Labelled:
    """Counts of what a table said. The first four are the verdicts and answers that were stored."""

    author: str
    present: int
    absent: int
    unsure: int
    withdrawn: int
    unchanged: int
    """Verdicts that this author had stored already."""
    blank: int
    overruled: int
    """Stored verdicts that differ from another person's."""
    answers: dict[str, int] = field(default_factory=dict)
    """From a table of `harken barks`: how many of those stored name a dog, a context and an action."""


def label(
    table: Tables, *, author: str | None = None, withdraw: bool = False, audio: Audio = (), **options: Unpack[Options]
) -> Labelled:
    """Store the `verdict` column of a table: present, absent or unsure, or empty for a row that was not reviewed.

    The rows of a table that has neither verdicts nor scores are present. `withdraw` takes their verdicts back.
    Of a table from `barks`, the dogs, contexts and actions that were changed or confirmed are stored too.
    """
    author = as_text(getpass.getuser() if author is None else author)
    if not author:
        raise InputError("Say whose verdicts these are, with --author NAME.")
    sources = read_tables(table)
    if not sources:
        raise InputError("Name the table of verdicts.")
    if any(map(feedback.is_of_bouts, sources)):
        return _label_bouts(sources, author, withdraw, audio, options)
    given = [_reviewed(source, withdraw=withdraw) for source in sources]
    with open_workspace(audio, purpose="look", **options) as workspace:
        workspace.save_sheets()
        rows = pd.concat([_place(workspace, *pair) for pair in zip(given, sources, strict=True)], ignore_index=True)
        rows = _agreed(_filtered(workspace, rows))
        earlier = current_verdicts(workspace.collection, list(rows["label"].unique()))
        before = rows[["event_id", "label"]].merge(earlier, how="left")[["verdict", "author"]].fillna("")
        is_same = before["verdict"].to_numpy() == rows["verdict"].to_numpy()
        is_own = before["author"].isin([author, ""]).to_numpy()
        append_verdicts(workspace.collection, rows[~(is_same & is_own)], author=author)
        amend_sets(workspace.collection)
    stored = Counter(rows["verdict"][~(is_same & is_own)])
    n_blank = sum(len(source.annotations.events) for source in sources) - sum(map(len, given))
    n_unchanged, n_overruled = int((is_same & is_own).sum()), int((~is_same & ~is_own).sum())
    return Labelled(
        author, stored["present"], stored["absent"], stored["unsure"], stored[""], n_unchanged, n_blank, n_overruled
    )


def _label_bouts(sources: list[Source], author: str, withdraw: bool, audio: Audio, options: Options) -> Labelled:
    if others := [source.path or "A table" for source in sources if not feedback.is_of_bouts(source)]:
        raise InputError(f"{others[0]} is not from harken barks, as the other table is. Store each by itself.")
    given = [feedback.answers_in(source, withdraw=withdraw) for source in sources]
    with open_workspace(audio, purpose="look", **options) as workspace:
        workspace.save_sheets()
        rows = pd.concat([_place(workspace, *pair) for pair in zip(given, sources, strict=True)], ignore_index=True)
        rows = _agreed(_filtered(workspace, rows), about=["key"], said="answer")
        before = feedback.said_before(workspace.collection, rows)
        is_same, is_own = feedback.are_same(rows["answer"], before["answer"]), before["author"].isin([author, ""])
        new = rows[~(is_same & (is_own | (rows["answer"] == "")))]
        feedback.store_answers(workspace.collection, new, by=author)
        amend_sets(workspace.collection)
    said = new[new["answer"] != ""]
    verdicts, keys = Counter(said["answer"].where(said["key"] == "label", "present")), Counter(said["key"])
    n_blank = sum(len(one.annotations.events) - own["row"].nunique() for one, own in zip(sources, given, strict=True))
    counts = verdicts["present"], verdicts["absent"], verdicts["unsure"], len(new) - len(said), len(rows) - len(new)
    return Labelled(
        author, *counts, n_blank, int((~is_same & ~is_own).sum()), {key: keys[key] for key in feedback.KEYS}
    )


def count_unstored(workspace: Workspace, path: Path) -> int:
    """The verdicts in a file on events that have no stored one."""
    with _kept_if_unclear(path):
        (source,) = read_tables(path)
        events = source.annotations.events
        rows = _place(workspace, events[events["verdict"] != ""], source)
    stored = current_verdicts(workspace.collection, list(rows["label"].unique()))
    return int(rows[["event_id", "label"]].merge(stored, how="left")["verdict"].isna().sum())


def count_unstored_answers(workspace: Workspace, path: Path) -> int:
    """The answers in a table of bouts that were never stored. Any other file has none."""
    with _kept_if_unclear(path), suppress(NotATableError):
        (source,) = read_tables(path)
        if feedback.is_of_bouts(source):
            rows = _place(workspace, feedback.answers_in(source, withdraw=False), source)
            return int((~feedback.were_said(workspace.collection, rows)).sum())
    return 0


@contextmanager
def _kept_if_unclear(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(
            f"{path} would be written over, and may hold verdicts. Choose another name. ({error})"
        ) from error


def _reviewed(source: Source, *, withdraw: bool) -> pd.DataFrame:
    events, name = source.annotations.events, source.path or "The table"
    if withdraw:
        events = events.assign(verdict="")
    elif events["verdict"].any():
        events = events[events["verdict"] != ""]
    elif events.empty or events["score"].notna().any() or "event_id" in events:
        raise InputError(f"{name} has no verdicts. Write yes, no or unsure in a column called verdict.")
    else:
        events = events.assign(verdict="present")
    if len(unlabelled := events[events["label"] == ""]):
        table, row = unlabelled[["source_table", "row"]].iloc[0]
        raise InputError(f"{table}, row {row}: a verdict needs the label that it is about. Fill it in.")
    return events


def _place(workspace: Workspace, rows: pd.DataFrame, source: Source) -> pd.DataFrame:
    """A row that is one of the collection's events gets that event's exact place, and so its id."""
    rows = rows.reset_index(drop=True)
    by_id = _by_id(workspace, rows)
    context = {"source": source.path, "collection": workspace.collection, "gathered": workspace.gathered}
    placed = place_events(rows.drop(index=by_id.index), **context).events  # type: ignore[arg-type]
    with workspace.collection.reading() as db:
        known = known_events(db, recording_ids=placed["recording_id"].unique().tolist())
    at = same_sounds(placed, known, least_iou=_SAME_PLACE_IOU)
    places = pd.concat([by_id, known.iloc[at[at >= 0]], placed[at < 0]])[PLACE_COLUMNS].astype(float)
    said = pd.concat([rows.loc[by_id.index], placed[at >= 0], placed[at < 0]])
    said = said.filter(["source_table", "row", "label", "verdict", "key", "answer"]).reset_index(drop=True)
    with workspace.collection.reading() as db:
        places = numbered_places(db, places.reset_index(drop=True))
    return said.join(places).assign(event_id=list(map(event_id, places["event_id"].tolist())))


def _by_id(workspace: Workspace, rows: pd.DataFrame) -> pd.DataFrame:
    """The places of the rows whose `event_id` is known and whose times have not been edited."""
    ids = rows["event_id"].map(as_text) if "event_id" in rows else pd.Series(dtype=object)
    numbers = {at: int(text[1:], 16) for at, text in ids.items() if EVENT_ID.fullmatch(text) and text[1] < "8"}
    with workspace.collection.reading() as db:
        known = known_events(db, event_numbers=list(numbers.values())).drop_duplicates("event_number")
    wanted = pd.Series(numbers, dtype="int64", name="event_number").to_frame()
    found = wanted.join(known.set_index("event_number"), on="event_number", how="inner")
    times, slack_s = ["start_s", "end_s"], _BOUT_ROUNDING_S if "answer" in rows else _ROUNDING_S
    return found[((found[times] - rows.loc[found.index, times]).abs() <= slack_s).all(axis="columns")]


def _filtered(workspace: Workspace, rows: pd.DataFrame) -> pd.DataFrame:
    if workspace.roots or workspace.conditions:
        rows = rows[rows["recording_id"].isin(list(workspace.gathered.held))]
    if workspace.conditions:
        events = Events.of(workspace.catalogue, rows.astype({"recording_id": "int64"}))
        rows = rows.loc[events.where([one.among(events.names) for one in workspace.conditions]).table.index]
    return rows


def _agreed(rows: pd.DataFrame, *, about: Sequence[str] = (), said: str = "verdict") -> pd.DataFrame:
    """One row for each event and label, and whatever else it is `about`."""
    rows = rows.drop_duplicates(["event_id", "label", *about, said]).reset_index(drop=True)
    if len(twice := rows[rows.duplicated(["event_id", "label", *about])]):
        table, row = twice[["source_table", "row"]].iloc[0]
        raise InputError(f"{table}, row {row}: another row gives this event a different {said}. Delete one of them.")
    return rows
