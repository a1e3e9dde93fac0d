"""The first step of every verb: open the collection, and add the audio, sheets and time zone that were named.

The catalogue and the table readers are imported where they are used, since `status` must answer without pandas.
"""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypedDict, Unpack

from harken.core.errors import InputError, Problem
from harken.core.output import PathName
from harken.core.words import printable
from harken.jobs.runner import Pool, Progress
from harken.store import metadata as store
from harken.store.collection import Collection
from harken.store.metadata import StoredSheet
from harken.store.recordings import last_recording_id
from harken.workflows import ingest
from harken.workflows.ingest import Gathered

if TYPE_CHECKING:
    from pandas import DataFrame

    from harken.catalogue.fields import Catalogue
    from harken.catalogue.where import Condition
    from harken.core.arrays import Ints

Audio = PathName | Sequence[PathName]


class Options(TypedDict, total=False):
    """What every verb that uses a collection takes. docs/commands.md describes each."""

    collection: PathName | None
    metadata: "PathName | DataFrame | Sequence[PathName | DataFrame] | None"
    timezone: str | None
    date_order: Literal["day-first", "month-first"] | None
    where: str | Sequence[str] | None
    workers: int | None
    scheduler: str | None
    progress: Progress | None


@dataclass
class Workspace:
    collection: Collection
    pool: Pool
    roots: list[Path]
    """AUDIO, as it was named."""
    gathered: Gathered
    conditions: "list[Condition]"
    last_old_id: int
    """Recordings with a higher id are new."""
    sheets: list[StoredSheet]
    """Those named now."""
    problems: list[Problem] = field(default_factory=list)
    """With the sheets and tables that were named."""

    @cached_property
    def catalogue(self) -> "Catalogue":
        from harken.catalogue.fields import Catalogue, Held

        with self.collection.reading() as db:
            sources = {sheet.source for sheet in self.sheets}
            sheets = [*(sheet for sheet in store.stored_sheets(db) if sheet.source not in sources), *self.sheets]
        # What a row of a sheet means must not depend on which recordings are asked about.
        others = ingest.take_stock(self.collection).held if sheets and self.roots else {}
        held = [
            Held(number, name, at.path, at.rate_hz, at.n_samples)
            for number, (name, at) in sorted((others | self.gathered.held).items(), key=lambda item: item[1][0])
        ]
        with self.collection.reading() as db:
            return Catalogue.of(held, store.descriptions(db, [one.id for one in held]), sheets)

    @property
    def rows(self) -> "Ints":
        """The gathered recordings in the catalogue, in order of their names."""
        rows = self.catalogue.rows_of(list(self.gathered.held))
        rows.sort()
        return rows

    @property
    def inputs(self) -> list[Path]:
        """The files besides tables of events that no output may replace."""
        with self.collection.reading() as db:
            return [*self.roots, *map(Path, store.sheet_sources(db))]

    @contextmanager
    def reopened(self) -> Iterator["Workspace"]:
        """For a result that works out a table only when it is asked for."""
        with Collection(self.collection.folder) as self.collection:
            yield self

    def take_stock_again(self) -> None:
        """After tables have brought recordings of their own."""
        self.gathered = ingest.take_stock(self.collection)
        self.__dict__.pop("catalogue", None)

    def save_sheets(self) -> None:
        """Store the sheets that were named and list their idle rows, or refuse them all."""
        sources = {sheet.source for sheet in self.sheets}
        remarks = [remark for remark in self.catalogue.remarks if remark.source in sources] if sources else []
        if unclear := next((remark for remark in remarks if remark.is_ambiguity), None):
            raise InputError(f"{unclear.source}, row {unclear.row}: {unclear.reason}")
        self.problems += [Problem(f"{Path(one.source).name}, row {one.row}", one.reason) for one in remarks]
        if sources:
            with self.collection.writing() as db:
                for sheet in self.sheets:
                    store.save_sheet(db, sheet)

    def all_problems(self) -> list[Problem]:
        """Rows of stored sheets that newer files have made ambiguous are among them, if any field was needed."""
        remarks = self.catalogue.remarks if "catalogue" in self.__dict__ else []
        unclear = [
            Problem(f"{Path(one.source).name}, row {one.row}", one.reason) for one in remarks if one.is_ambiguity
        ]
        return [*self.gathered.problems, *self.problems, *unclear]


@contextmanager
def open_workspace(
    audio: Audio, *, purpose: Literal["listen", "look", "rescan"], **options: Unpack[Options]
) -> Iterator[Workspace]:
    """With no `audio`, the recordings are those that can be read now, all that are stored, or those after a rescan.

    Everything that can be refused without the audio is refused before a collection is made.
    """
    if unknown := options.keys() - Options.__annotations__.keys():
        raise TypeError(f"There is no option {min(unknown)!r}.")
    roots = [Path(path) for path in listed(audio)]
    if missing := [path for path in roots if not os.path.lexists(path)]:
        raise InputError(f"There is no file or folder {missing[0]}.")
    conditions, zone, sheets = _conditions(options), _checked_zone(options), _read_sheets(options, roots)
    with (
        Pool(options.get("workers"), options.get("scheduler"), options.get("progress")) as pool,
        ingest.open_collection(options.get("collection")) as collection,
    ):
        with collection.reading() as db:
            last_old_id = last_recording_id(db)
        gathered = _gather(collection, roots, pool, purpose)
        if zone is not None:
            _save_zone(collection, zone, gathered, is_named=bool(roots))
        with collection.reading() as db:
            sheets = [store.with_earlier_folders(db, sheet) for sheet in sheets]
        yield Workspace(collection, pool, roots, gathered, conditions, last_old_id, sheets)


def check_seed(seed: int) -> None:
    if seed < 0:
        raise InputError(f"The seed must be 0 or more, not {seed}.")


def listed(value: object) -> list[Any]:
    """An option that may be given once or several times."""
    if isinstance(value, Sequence) and not isinstance(value, str):
        return list(value)
    return [] if value is None else [value]


def _gather(collection: Collection, roots: Sequence[Path], pool: Pool, purpose: str) -> Gathered:
    if purpose == "listen":
        return ingest.gather_recordings(collection, roots, pool)
    if roots:
        gathered = ingest.scan(collection, roots, pool)
        if not gathered.paths:
            raise ingest.nothing_readable(collection, roots, [])
        return gathered
    if purpose == "rescan":
        ingest.rescan(collection, pool)
    return ingest.take_stock(collection)


def _conditions(options: Options) -> "list[Condition]":
    if not options.get("where"):
        return []
    from harken.catalogue.where import parse_where

    return parse_where(options["where"])


def _checked_zone(options: Options) -> str | None:
    if (zone := options.get("timezone")) is not None:
        from harken.formats.dates import parse_zone

        parse_zone(zone)
    return zone


def _read_sheets(options: Options, roots: Sequence[Path]) -> list[StoredSheet]:
    sheets = []
    for given in listed(options.get("metadata")):
        from harken.formats.metadata import read_sheet

        path = Path(given) if isinstance(given, str | os.PathLike) else None
        table = read_sheet(path or given, date_order=options.get("date_order"))
        # Tables given in Python have no name, so one replaces another that has the same columns.
        source = printable(str(path.resolve())) if path else f"The table of {', '.join(table.columns[1:])}"
        folders = [str(ingest.canonical_path(root)) for root in roots if root.is_dir()]
        beside = [str(path.resolve().parent)] if path else []
        sheets.append(StoredSheet(source, folders or beside, {name: table[name].tolist() for name in table.columns}))
    return sheets


def _save_zone(collection: Collection, zone: str, gathered: Gathered, *, is_named: bool) -> None:
    with collection.writing() as db:
        if not is_named and len(zones := store.timezones(db)) > 1:
            raise InputError(
                f"The recordings are in several time zones ({', '.join(zones)}), and --timezone would put all in one. "
                "Name the folder that it is for."
            )
        folders = map(str, gathered.folders) if is_named else store.added_folders(db)
        store.save_timezone(db, zone, recording_ids=gathered.held, folders=folders)
