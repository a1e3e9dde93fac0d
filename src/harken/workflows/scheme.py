"""The words that bouts are labelled with: a small table that the owner can change in a spreadsheet."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from harken.core.errors import InputError
from harken.core.output import PathName, check_table_outputs
from harken.core.words import some
from harken.formats.cells import map_cells
from harken.formats.columns import key
from harken.formats.export import write_table
from harken.formats.tables import Layout, read_grid, stack
from harken.workflows.feedback import CANNOT_TELL, MOST_LETTERS, folded

STARTER = Path(__file__).with_name("scheme.csv")
MOST_ROWS = 200
_KINDS = ("context", "action", "category")
_COLUMNS = ("kind", "name", "category", "description")
_LAYOUT = Layout(
    lambda header: {"kind", "name", "description"} <= set(map(key, header)),
    "A scheme has the columns kind, name, category and description. --copy-scheme FILE.csv writes one to start from.",
)


@dataclass(frozen=True, slots=True)
class Scheme:
    descriptions: dict[str, dict[str, str]]
    """By kind, then by name."""
    categories: dict[str, str]
    """Of each action; "" for one that has none."""


def read_scheme(path: PathName | None) -> Scheme:
    table = stack([read_grid(STARTER if path is None else Path(path), layout=_LAYOUT)])
    own = {key(name): name for name in table.cells.columns}
    cells = pd.DataFrame({name: table.text(own[name]) if name in own else "" for name in _COLUMNS})
    if len(cells) > MOST_ROWS:
        raise InputError(f"{table.source} has {len(cells):,} rows, and a scheme may have {MOST_ROWS}.")
    kinds, names, parents = (map_cells(cells[name], folded) for name in _COLUMNS[:3])
    table.refuse(~kinds.isin(_KINDS), own["kind"], "Write context, action or category.")
    is_unfit = names.isin(["", CANNOT_TELL]) | (names.map(len) > MOST_LETTERS)
    table.refuse(is_unfit, own["name"], f"Give a name of up to {MOST_LETTERS} letters, other than {CANNOT_TELL!r}.")
    table.refuse((kinds + " " + names).duplicated(), own["name"], "An earlier row has that name. Keep one of them.")
    table.refuse(cells["description"] == "", own["description"], "Say in a sentence what it means.")
    spelled = dict(zip(names[kinds == "category"], cells["name"][kinds == "category"], strict=True)) | {"": ""}
    if "category" in own:
        table.refuse((kinds != "action") & (parents != ""), own["category"], "Only an action has a category.")
        advice = f"Add a row for that category, or choose from {some(filter(None, spelled.values()))}."
        table.refuse(~parents.isin(spelled), own["category"], advice)
    if not (kinds == "context").any():
        raise InputError(f"{table.source} has no context. Add a row whose kind is context.")
    described = {kind: dict(cells.loc[kinds == kind, ["name", "description"]].to_numpy()) for kind in _KINDS}
    return Scheme(described, dict(zip(described["action"], parents[kinds == "action"].map(spelled), strict=True)))


def copy_starter(path: Path) -> None:
    check_table_outputs(path, None, [])
    if path.exists():
        raise InputError(f"{path} is there already, and may hold your changes. To use it, give --scheme {path}.")
    write_table(pd.read_csv(STARTER, keep_default_na=False, dtype=object), path)
