"""Tables of the DCASE few-shot task, which have a column per class that says POS, NEG or UNK."""

from collections.abc import Sequence

import pandas as pd

from harken.formats.columns import key
from harken.formats.tables import Table

_VERDICTS = {"POS": "present", "UNK": "unsure", "NEG": "absent"}


def class_columns(table: Table, names: Sequence[str]) -> list[str]:
    """Those of `names` that are classes. With DCASE's own header, one with a mistyped cell is refused."""
    is_dcase, classes = "audiofilename" in map(key, table.cells.columns), []
    for name in names:
        marks = table.text(name)
        distinct = {mark.upper() for mark in marks.unique()} - {""}
        if is_dcase and not distinct.isdisjoint(_VERDICTS):
            table.refuse(~marks.str.upper().isin(["", *_VERDICTS]), name, "Write POS, NEG or UNK.")
            classes.append(name)
    return classes


def by_class(events: pd.DataFrame, classes: Sequence[str]) -> pd.DataFrame:
    """An event for each POS and UNK. NEG beside those only says which class a sound is not; alone it is absent."""
    marks = events[list(classes)].apply(lambda column: column.str.upper())
    is_claimed, rest = marks.isin(["POS", "UNK"]).any(axis="columns"), events.drop(columns=list(classes))
    parts: list[pd.DataFrame] = [rest[(marks == "").all(axis="columns")]]
    for name in classes:
        kept = marks[name].isin(["POS", "UNK"]) | ((marks[name] == "NEG") & ~is_claimed)
        parts.append(rest[kept].assign(label=name, verdict=marks[name][kept].map(_VERDICTS)))
    return pd.concat(parts).sort_index(kind="stable")
