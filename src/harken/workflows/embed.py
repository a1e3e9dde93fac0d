"""One vector for each event."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Unpack, get_args

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from harken.core.arrays import Floats
from harken.core.errors import InputError, Problem, as_records
from harken.core.output import PathName, check_output
from harken.features.neighbours import Metric
from harken.features.sketches import Sketch
from harken.formats.export import TIME_DECIMALS, write_table
from harken.formats.tables import MAX_CELLS
from harken.formats.vectors import SUFFIXES, VECTORS, write_vectors
from harken.workflows.derived import select_calls
from harken.workflows.export import event_table
from harken.workflows.given_vectors import vector_files
from harken.workflows.imports import Tables, read_tables
from harken.workflows.inputs import inputs_of
from harken.workflows.vectors import check_encoder, vectors_of
from harken.workflows.workspace import Audio, Options, open_workspace

_TABLES = (".csv", ".tsv")


@dataclass(frozen=True)
class Embedded:
    events: pd.DataFrame
    vectors: Floats
    """A row for each of `events`: of shape (events, width), or (events, layers, width) if there are several layers."""
    encoder: str
    """In full: this name gives comparable vectors for other events."""
    layers: tuple[str, ...]
    columns: tuple[str, ...]
    notes: list[str]
    problems: list[Problem]
    written: list[str]
    _sketches: dict[str, Sketch] = field(default_factory=dict, repr=False)

    @property
    def table(self) -> pd.DataFrame:
        """The events, followed by the vectors as columns."""
        names = (
            [f"{layer}_{name}" for layer in self.layers for name in self.columns] if self.layers[1:] else self.columns
        )
        values = pd.DataFrame(self.vectors.reshape(len(self.events), -1), columns=list(names))
        return pd.concat([self.events.drop(columns=values.columns, errors="ignore"), values], axis="columns")

    def nearest(self, vector: ArrayLike, count: int = 1, *, metric: Metric = "l2") -> pd.DataFrame:
        """The events whose vectors lie nearest, exactly, with their `distance`. Later calls are quicker."""
        asked, known = np.ravel(vector), self.vectors.reshape(len(self.events), -1)
        if metric not in get_args(Metric) or count < 1:
            raise InputError(f"Ask for 1 or more events, by {', '.join(get_args(Metric))}; not {count} by {metric!r}.")
        if len(asked) != known.shape[1] or not np.isfinite(asked).all():
            raise InputError(f"Give one vector of {known.shape[1]:,} finite values, from the encoder {self.encoder}.")
        if metric not in self._sketches:
            self._sketches[metric] = Sketch(known, metric)
        rows, distances = self._sketches[metric].nearest(asked, count)
        return self.events.iloc[rows].assign(distance=distances)

    def as_json(self) -> dict[str, Any]:
        facts = {"events": len(self.events), "encoder": self.encoder, "layers": self.layers, "width": len(self.columns)}
        return facts | {"notes": self.notes, "problems": as_records(self.problems), "written": self.written}


def embed(
    audio: Audio = (),
    *,
    events: Tables = None,
    set: str | Sequence[str] | None = None,
    encoder: str | None = None,
    out: PathName | None = None,
    **options: Unpack[Options],
) -> Embedded:
    """The vectors of the events of a `set`, or of tables. They are cached, so later verbs need not encode again."""
    check_encoder(encoder)
    sources = read_tables(events)
    _check_out(out, [*vector_files(encoder), *(file for source in sources for file in source.files)])
    with open_workspace(audio, purpose="look", **options) as workspace:
        selection = select_calls(workspace, sources, set, verb="embed")
        _check_out(out, inputs_of(workspace, out))
        found, problems = vectors_of(workspace, selection.survey.events, encoder), workspace.all_problems()
    facts, table = found.facts, event_table(found.events)
    columns = facts.columns or tuple(f"v{column}" for column in range(facts.width))
    vectors, written = found.values if facts.layers[1:] else found.values[:, 0], [str(out)] * (out is not None)
    result = Embedded(
        table, vectors, found.name, facts.layers, columns, selection.notes + found.notes, problems, written
    )
    if out is not None:
        _write(result, Path(out))
    return result


def _check_out(out: PathName | None, inputs: Sequence[Path]) -> None:
    if out is not None:
        check_output(Path(out), inputs)
        if Path(out).suffix.lower() not in (*SUFFIXES, *_TABLES):
            raise InputError(f"The extension of {out} names no format for vectors. Use .npz, .npy, .csv or .tsv.")


def _write(result: Embedded, path: Path) -> None:
    if path.suffix.lower() not in _TABLES:
        texts = {name: result.events[name].to_numpy(str) for name in ("file", "label", "event_id")}
        times = {name: result.events[name].to_numpy(float) for name in ("start_s", "end_s")}
        names = {
            "encoder": np.array(result.encoder),
            "layers": np.array(result.layers),
            "columns": np.array(result.columns),
        }
        write_vectors(path, {VECTORS: result.vectors, **texts, **times, **names})
    elif result.vectors.size > MAX_CELLS:
        raise InputError(
            f"{result.vectors.size:,} numbers are too many for a table. Write a .npz file; they are cached."
        )
    else:
        table = result.table.round(TIME_DECIMALS)
        narrow = table.select_dtypes(np.float32).columns  # As text, they keep their few digits.
        write_table(table.astype(dict.fromkeys(narrow, str)).astype(dict.fromkeys(narrow, float)), path)
