"""The events of a corpus, whether a collection holds them or a plain table does."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Unpack

import numpy as np
import pandas as pd

from harken.catalogue.events import Events
from harken.catalogue.plain import Plain
from harken.catalogue.spans import satisfied
from harken.catalogue.where import parse_where
from harken.core.errors import InputError
from harken.core.output import PathName
from harken.formats.dates import DateOrder
from harken.formats.plain import ROW, is_plain, read_plain
from harken.workflows.given_vectors import COLUMNS
from harken.workflows.imports import read_tables
from harken.workflows.inputs import inputs_of
from harken.workflows.selection import select_events
from harken.workflows.study import Plan
from harken.workflows.workspace import Options, Workspace, listed, open_workspace


@dataclass(frozen=True)
class Opened:
    events: Events | Plain
    workspace: Workspace | None
    notes: list[str]
    inputs: list[Path]
    """What no output may replace."""


@contextmanager
def opened(plan: Plan, out: PathName | None, **options: Unpack[Options]) -> Iterator[Opened]:
    """A plain table needs no collection, and makes none."""
    tables = [one if isinstance(one, pd.DataFrame) else Path(one) for one in plan.events]
    options["where"] = [*listed(options.get("where")), *plan.where]
    if sheets := [*listed(options.get("metadata")), *plan.metadata]:
        options["metadata"] = sheets
    if any(map(is_plain, tables)):
        if len(tables) > 1 or plan.audio or plan.set or options.get("metadata") is not None:
            raise InputError(
                "A table with no start and end times stands alone: "
                "it cannot be joined to audio, sets, sheets or other tables."
            )
        yield Opened(
            _plain(tables[0], plan, listed(options["where"]), options.get("date_order")),
            None,
            [],
            [one for one in tables if isinstance(one, Path)],
        )
        return
    sources = read_tables(tables)
    with open_workspace(plan.audio, purpose="look", **options) as workspace:
        selection = select_events(workspace, sources, plan.set)
        inputs = [*inputs_of(workspace, out), *(file for source in sources for file in source.files)]
        yield Opened(selection.survey.events, workspace, selection.notes, inputs)


def _plain(table: Path | pd.DataFrame, plan: Plan, where: Sequence[str], date_order: DateOrder | None) -> Plain:
    patterns = (
        plan.encoder.removeprefix(COLUMNS).split(",") if plan.encoder and plan.encoder.startswith(COLUMNS) else []
    )
    named = [plan.type or ("" if plan.encoder else "label"), *patterns, *plan.source, *plan.sequence, *plan.only]
    rows = Plain(read_plain(table, [one.strip() for one in named if one not in ("", ROW)] or ["*"], date_order))
    for condition in (one.among(rows.names) for one in (parse_where(where) if where else [])):
        rows = rows.take(np.asarray(satisfied(condition, rows.values(condition.field))))
    return rows
