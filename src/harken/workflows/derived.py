"""Fields of the events that a verb works on, and the set that it makes by adding more."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

import pandas as pd

from harken import __version__
from harken.catalogue.events import Events
from harken.catalogue.fields import Texts
from harken.catalogue.plain import Plain
from harken.catalogue.where import field_among
from harken.core.errors import InputError
from harken.core.words import some
from harken.formats.cells import as_text, map_cells
from harken.formats.columns import key
from harken.store.sets import Run, save_set
from harken.store.tallies import stored_sets, tally
from harken.workflows.export import event_table
from harken.workflows.imports import Source, packed_fields
from harken.workflows.ingest import canonical_path
from harken.workflows.selection import Selection, select_events
from harken.workflows.workspace import Workspace, listed


def select_calls(
    workspace: Workspace, sources: Sequence[Source], names: str | Sequence[str] | None, *, verb: str
) -> Selection:
    """With no set named, what the verb itself made is not meant, so that the same command works a second time."""
    if not sources and not listed(names):
        with workspace.collection.reading() as db:
            others = [one for one in stored_sets(db) if one.verb != verb]
            fitting = [one.name for one in others if tally(db, one.id, workspace.gathered.held).recordings]
        names = fitting if len(fitting) == 1 else None
    selection = select_events(workspace, sources, names)
    if not len(selection.survey.events):
        raise InputError(" ".join(["There are no events to work on.", *selection.notes]))
    return selection


def field_of(events: Events | Plain, name: str) -> tuple[str, Texts]:
    """The field as the events spell it, and its values as text: "" where there is none."""
    name = field_among(name, events.names)
    values = events.values(name)
    return name, values if values.dtype.kind == "O" else map_cells(pd.Series(values), as_text).to_numpy(object)


def plain_spelling(text: str) -> str:
    return "".join(text.casefold().split())


def spelling_notes(field: str, values: Iterable[str]) -> list[str]:
    """They are not joined, since songbirds' syllables a and A differ."""
    spellings = defaultdict(list)
    for value in values:
        spellings[plain_spelling(value)].append(value)
    alike = [value for group in spellings.values() if len(group) > 1 for value in group]
    note = f"Values of {field} that differ only in case or spaces are kept apart: {some(alike)}."
    return [f"{note} If they are the same, spell them alike."] * bool(alike)


def derived_table(
    selection: Selection, events: Events, added: pd.DataFrame, *, verb: str
) -> tuple[pd.DataFrame, list[str]]:
    """The events with the `added` columns, and the names of their own other fields.

    A column that the user's table already had under such a name is kept, as NAME_in_table.
    """
    taken, columns = {key(name) for name in added.columns}, event_table(events)
    clashing = [name for name in columns.columns if key(name) in taken]
    # What an earlier run added is replaced.
    is_again = all(one.verb == verb for one in selection.sets)
    renamed = {name: _free_name(name, columns) for name in clashing if not is_again}
    table = columns.rename(columns=renamed).drop(columns=clashing, errors="ignore")
    own = [name for name in dict.fromkeys([*events.fields, *renamed.values()]) if name in table]
    return pd.concat([table, added.reset_index(drop=True)], axis="columns"), own


def _free_name(name: str, table: pd.DataFrame) -> str:
    while name in table:
        name += "_in_table"
    return name


def _stored_names(workspace: Workspace, added: Iterable[str], verb: str) -> dict[str, str]:
    """For the added columns that a sheet's field of the same name would hide."""
    hiding = {key(name) for name in workspace.catalogue.sheet_fields}
    return {name: f"{verb}_{name}" for name in added if key(name) in hiding}


def renaming_notes(workspace: Workspace, added: Iterable[str], *, verb: str) -> list[str]:
    return [
        f"A sheet has a field {name}, so in the stored set this one is called {stored}."
        for name, stored in _stored_names(workspace, added, verb).items()
    ]


def save_derived(
    workspace: Workspace,
    selection: Selection,
    events: Events,
    added: pd.DataFrame,
    *,
    verb: str,
    family: str,
    parameters: Mapping[str, object],
    seed: int,
) -> tuple[str, pd.DataFrame]:
    """Store the events with the `added` columns as fields. Returns the set's name, and the table to write."""
    table, own = derived_table(selection, events, added, verb=verb)
    # Fields of the recordings may have come with the table, and no sheet would bring them back.
    from_table = [name for name in events.catalogue.sheet_fields if name not in workspace.catalogue.names]
    stored = _stored_names(workspace, added.columns, verb)
    kept = [name for name in dict.fromkeys([*own, *from_table, *added]) if name in table]
    fields = table[kept].drop(columns=[*stored.values()], errors="ignore").rename(columns=stored)
    members = events.table.assign(fields=packed_fields(fields)).drop(columns="verdict", errors="ignore")
    sets, where = sorted(one.name for one in selection.sets), list(map(str, workspace.conditions))
    audio = sorted(str(canonical_path(root)) for root in workspace.roots)
    inputs, parameters = {"audio": audio, "sets": sets}, {**parameters, "where": where}
    run = Run(verb, json.dumps([audio, sets, sorted(where)]), inputs, parameters, seed, __version__)
    with workspace.collection.writing() as db:
        return save_set(db, family, members, run=run, searched=_searched(selection)).name, table


def _searched(selection: Selection) -> pd.DataFrame:
    """What was looked through for the events still was."""
    catalogue = selection.survey.events.catalogue
    parts = [spans.as_searched(catalogue, label) for (_, label), spans in selection.survey.searched.items()]
    return pd.concat(parts).drop_duplicates()
