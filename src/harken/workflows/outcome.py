"""What `structure` and `compare` give, and the files that they write."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from harken.core.errors import InputError, Problem, as_records
from harken.core.output import PathName, check_output, check_table_outputs
from harken.formats.export import write_table
from harken.workflows.findings import MEASURES

OF_ONE = {
    "corpora": "corpus,all_events,events,",
    "findings": "corpus,analysis,measure,",
    "transitions": "corpus,current,next,",
    "accumulation": "corpus,events,types",
    "coverage": "corpus,measure,reference_events,",
}
"""Each table, and how its header begins, which tells it from a user's own file of that name."""
TABLES = OF_ONE | {
    "cells": "variant,encoder,k,",
    "ranks": "corpus,accumulation,dependence,",
    "stability": "variant,corpus,measure,",
    "agreement": "types_from,corpora,rho",
    "contrasts": "analysis,measure,corpus,",
}
_DECIMALS = 8


@dataclass(frozen=True)
class Outcome:
    tables: dict[str, pd.DataFrame]
    """Tidy, by their names in `TABLES`."""
    methods: str
    """A paragraph with the settings and the seed."""
    notes: list[str]
    problems: list[Problem]
    written: list[str]

    @property
    def findings(self) -> pd.DataFrame:
        return self.tables["findings"]

    def as_json(self) -> dict[str, Any]:
        """A lone corpus's sizes and profile stand at the top too. What cannot be estimated is null."""
        tables = {
            name: json.loads(table.to_json(orient="records")) for name, table in self.tables.items() if name in _PRINTED
        }
        alone = tables["corpora"][0] | {one["measure"]: one["value"] for one in tables["findings"][:6]}
        facts = {
            "methods": self.methods,
            "notes": self.notes,
            "problems": as_records(self.problems),
            "written": self.written,
        }
        return (alone if len(tables["corpora"]) == 1 else {}) | tables | facts


_PRINTED = ("corpora", "findings", "ranks", "stability", "agreement", "contrasts")


class Outputs(NamedTuple):
    out: PathName | None
    folder: PathName | None
    report: PathName | None
    headers: Mapping[str, str]

    def check(self, inputs: Sequence[Path]) -> None:
        check_table_outputs(self.out, self.report, inputs)
        if self.folder is not None and Path(self.folder).is_file():
            raise InputError(f"{self.folder} is a file. Name a folder for the tables.")
        for name, header in self.headers.items() if self.folder is not None else ():
            check_output(path := Path(self.folder or "", f"{name}.csv"), inputs)
            if path.is_file() and not path.read_bytes().startswith(header.encode()):
                raise InputError(f"{path} is not Harken's table, and would be overwritten. Name another folder.")

    def write(self, outcome: Outcome) -> Outcome:
        files = (
            {Path(self.folder, f"{name}.csv"): table for name, table in outcome.tables.items()}
            if self.folder is not None
            else {}
        )
        files |= {} if self.out is None else {Path(self.out): outcome.findings}
        for path, table in files.items():
            write_table(table.round(_DECIMALS), path)
        if self.report is not None:
            from harken.report.structure import write_structure_report

            write_structure_report(
                Path(self.report),
                outcome.tables,
                measures=MEASURES,
                methods=outcome.methods,
                notes=outcome.notes,
                problems=outcome.problems,
            )
        return replace(outcome, written=[str(path) for path in (*files, self.report) if path is not None])
