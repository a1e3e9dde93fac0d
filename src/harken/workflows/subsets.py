"""The filter, for tables that are scored without being imported."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from harken.catalogue.events import BUILT_IN, PLACE_FIELDS, Events
from harken.catalogue.fields import Catalogue, Held
from harken.catalogue.where import Condition, parse_where
from harken.core.errors import InputError
from harken.core.output import PathName
from harken.core.spans import to_samples
from harken.formats.cells import as_text, map_cells
from harken.formats.events import ORIGIN_COLUMNS
from harken.formats.names import NameIndex
from harken.store.metadata import Described, descriptions, stored_sheets
from harken.store.recordings import NO_AUDIO_RATE_HZ
from harken.workflows.ingest import collection_folder, open_collection, take_stock

RECORDING = "recording number"
"""The column with a number from 0 for each file."""
_OF_ANY_EVENT = ("label", "start_s", "end_s", "duration_s")


def filter_scored(
    hits: pd.DataFrame, truth: pd.DataFrame, *, where: str | Sequence[str], collection: PathName | None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Hits that fail are dropped. True events that fail become unsure: a hit on one is neither right nor wrong."""
    files = pd.concat([table[[RECORDING, "file"]] for table in (truth, hits)]).drop_duplicates(RECORDING)
    catalogue, ids = _catalogue(dict(files.to_numpy().tolist()), collection)
    found, true = (_events(catalogue, table, ids) for table in (hits, truth))
    conditions = [condition.among([*true.names, *found.names]) for condition in parse_where(where)]
    found, true = _lent(true, found, conditions), _lent(found, true, conditions)
    kept = [
        events.where([one for one in conditions if _can_judge(events, one.field)]).table.index
        for events in (found, true)
    ]
    if len(truth) and not len(kept[1]):
        raise InputError(f"No true event has {' and '.join(map(str, conditions))}.")
    verdicts = truth["verdict"].where(truth.index.isin(kept[1]) | (truth["verdict"] == "absent"), "unsure")
    return hits.loc[kept[0]], truth.assign(verdict=verdicts)


def _lent(lender: Events, events: Events, conditions: Sequence[Condition]) -> Events:
    """`events` with the other table's columns that describe recordings, or only one side would be filtered."""
    fields = events.fields
    for name in (one.field for one in conditions if one.field in lender.fields and one.field not in events.names):
        if (spread := lender.of_recordings(name)) is not None and np.isin(events.rows, lender.rows).all():
            fields = fields.assign(**{name: spread[events.rows]})
        elif spread is not None and name in PLACE_FIELDS:
            raise InputError(
                f"Only one of the tables has a {name}, and it lacks some of the other's recordings. "
                f"Name a --collection that knows the {name} of each, or give both tables that column."
            )
    return replace(events, fields=fields)


def _can_judge(events: Events, name: str) -> bool:
    """The truth has no scores, and the hits lack the truth's own columns."""
    if name in BUILT_IN and name not in _OF_ANY_EVENT:
        return name in events.table and bool(events.table[name].replace("", None).notna().any())
    return name in events.names


def _events(catalogue: Catalogue, table: pd.DataFrame, ids: dict[int, int]) -> Events:
    recording_ids = table[RECORDING].map(ids)
    rates_hz = catalogue.clocks.rates_hz[catalogue.rows_of(recording_ids)]
    starts, stops = (to_samples(table[name], rate_hz=rates_hz) for name in ("start_s", "end_s"))
    own = table.drop(columns=[*ORIGIN_COLUMNS, *BUILT_IN, RECORDING, "file"], errors="ignore")
    fields = pd.DataFrame({name: map_cells(own[name], as_text) for name in own}, index=table.index)
    return Events.of(
        catalogue, table.assign(recording_id=recording_ids, start_sample=starts, stop_sample=stops), fields
    )


def _catalogue(files: dict[int, str], collection: PathName | None) -> tuple[Catalogue, dict[int, int]]:
    """With each file's id in it. A file that no collection holds still has the clock time in its name."""
    held: list[Held] = []
    described, sheets = [], []
    if collection is not None and not collection_folder(collection).is_dir():
        raise InputError(f"There is no collection {collection}.")
    if collection_folder(collection).is_dir():
        with open_collection(collection) as store:
            stock = take_stock(store).held
            held = [Held(number, name, at.path, at.rate_hz, at.n_samples) for number, (name, at) in stock.items()]
            with store.reading() as db:
                described, sheets = descriptions(db, list(stock)), stored_sheets(db)
    by_path, ids = {one.path: one.id for one in held}, {}
    index = NameIndex(by_path)
    for number, file in files.items():
        if len(paths := index.find(file)) > 1:
            raise InputError(f"{file} could be {paths[0]} or {paths[1]}. Write enough of its path to tell them apart.")
        ids[number] = by_path[paths[0]] if paths else -1 - number
        if not paths:
            held.append(Held(ids[number], file, file, NO_AUDIO_RATE_HZ, 0))
            described.append(Described(file, None, None, None, {}, []))
    return Catalogue.of(held, described, sheets), ids
