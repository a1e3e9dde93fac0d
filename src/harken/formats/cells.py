"""Text in cells: one spelling on the way in, and never a formula on the way out."""

import datetime as dt
import re
import unicodedata
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

# Apostrophes already in front count too, or "'=1" and "=1" would read back alike. A signed number is no formula.
_FORMULA = re.compile(r"""'*[\s"]*(?:[=@]|[-+](?!(?:\d+(?:\.\d+)?(?:e[-+]?\d+)?)?\Z))""")


def as_text(value: object) -> str:
    """What a cell shows, without spaces around it and with accents composed."""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, dt.datetime) and value.time() == dt.time():
        return value.date().isoformat()
    text = unicodedata.normalize("NFC", str(value)).replace("\0", "").strip()
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def inert(value: object) -> object:
    """Put an apostrophe before text that a spreadsheet would run. `as_text` takes it off again."""
    if not isinstance(value, str):
        return value
    text = value.replace("\r\n", "\n").replace("\r", "\n")
    return "'" + text if _FORMULA.match(text) else text


def kept_as_typed(text: str) -> str:
    """Text for formats that run no formulas. `as_text` takes one apostrophe off, whatever the format."""
    return str(inert(text)) if text.startswith("'") else text


def one_line(value: object) -> str:
    """Inert text for formats without quoting, where a tab or a line break would end the cell."""
    return str(inert(" ".join(str(value).replace("\t", " ").splitlines())))


def map_cells(column: "pd.Series[Any]", change: Callable[[Any], object]) -> "pd.Series[Any]":
    """Apply `change` once per distinct value, since most columns repeat a few. Missing cells become ""."""
    codes, distinct = pd.factorize(column)
    changed = np.array([*map(change, distinct.tolist()), ""], dtype=object)
    return pd.Series(changed[codes], index=column.index, dtype=object)
