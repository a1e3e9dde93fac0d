"""Fields of the events that a verb works on, and the set that it makes by adding more."""

import json
from collections.abc import Mapping

import pandas as pd

from harken import __version__
from harken.catalogue.events import Events
from harken.catalogue.fields import Texts
from harken.catalogue.where import field_among
from harken.formats.cells import as_text, map_cells
from harken.formats.columns import key
from harken.store.sets import Run, save_set
from harken.workflows.export import event_table
from harken.workflows.imports import packed_fields
from harken.workflows.ingest import canonical_path
from harken.workflows.selection import Selection
from harken.workflows.workspace import Workspace


def field_of(events: Events, name: str) -> tuple[str, Texts]:
    """The field as the events spell it, and its values as text: "" where there is none."""
    name = field_among(name, events.names)
    values = events.values(name)
    return name, values if values.dtype.kind == "O" else map_cells(pd.Series(values), as_text).to_numpy(object)


def derived_table(
    selection: Selection, events: Events, added: pd.DataFrame, *, verb: str
) -> tuple[pd.DataFrame, list[str]]:
    """The events with the `added` columns, and the names of their own other fields.

    A column that the user's table already had under such a name is kept, as NAME_in_table.
    """
    taken, columns = {key(name) for name in added.columns}, event_table(events)
    clashing = [name for name in columns.columns if key(name) in taken]
    # What an earlier run added is replaced.
    renamed = {} if all(one.verb == verb for one in selection.sets) else {name: f"{name}_in_table" for name in clashing}
    table = columns.drop(columns=[*renamed.values()], errors="ignore").rename(columns=renamed)
    table = table.drop(columns=clashing, errors="ignore")
    own = [name for name in dict.fromkeys([*events.fields, *renamed.values()]) if name in table]
    return pd.concat([table, added.reset_index(drop=True)], axis="columns"), own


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
    kept = [name for name in dict.fromkeys([*own, *from_table, *added]) if name in table]
    members = events.table.assign(fields=packed_fields(table[kept])).drop(columns="verdict", errors="ignore")
    sets, where = sorted(one.name for one in selection.sets), list(map(str, workspace.conditions))
    audio = sorted(str(canonical_path(root)) for root in workspace.roots)
    inputs, parameters = {"audio": audio, "sets": sets}, {**parameters, "where": where}
    run = Run(verb, json.dumps([audio, sets, sorted(where)]), inputs, parameters, seed, __version__)
    with workspace.collection.writing() as db:
        return save_set(db, family, members, run=run, searched=_searched(selection)).name, table


def _searched(selection: Selection) -> pd.DataFrame:
    """What was looked through for the events still was."""
    catalogue = selection.survey.events.catalogue
    parts = [
        pd.DataFrame(
            {
                "recording_id": catalogue.ids[spans.rows],
                "label": label,
                "start_tick": spans.starts,
                "stop_tick": pd.Series(spans.stops, dtype=object).mask(
                    spans.stops == catalogue.n_ticks[spans.rows], None
                ),
            }
        )
        for (_, label), spans in selection.survey.searched.items()
    ]
    return pd.concat(parts).drop_duplicates()
