"""Events joined into passages that do not overlap, and recordings divided at them."""

import numpy as np
import pandas as pd

from harken.catalogue.events import Events
from harken.catalogue.fields import Catalogue
from harken.core.arrays import Ints

PASSAGE, BETWEEN = "passage", "between"
_SHORTEST_TAIL_S = 5


def counting(events: Events) -> Events:
    """Those that are neither rejected nor unsure."""
    return events.take(~np.isin(events.values("verdict"), ["absent", "unsure"]))


def passages_of(events: Events) -> pd.DataFrame:
    """`row`, `start_sample`, `stop_sample` and `label`, in order. Events that meet, on any channel, are one."""
    table = events.table[["row", "start_sample", "stop_sample", "label"]].sort_values(["row", "start_sample"])
    reach = table.groupby("row")["stop_sample"].cummax().groupby(table["row"]).shift(fill_value=-1)
    table["passage"] = (table["start_sample"] > reach).cumsum()
    passages = table.groupby("passage").agg({"row": "first", "start_sample": "first", "stop_sample": "max"})
    labels = table[["passage", "label"]].drop_duplicates().set_index("passage")["label"]
    is_mixed = labels.index.duplicated(keep=False)
    mixed = labels[is_mixed].sort_values().groupby("passage").agg(" + ".join)
    return passages.assign(label=pd.concat([labels[~is_mixed], mixed])).reset_index(drop=True)


def divided(catalogue: Catalogue, rows: Ints, passages: pd.DataFrame) -> pd.DataFrame:
    """Those recordings, each sample once, as passages and what lies between, with `kind` and `part`.

    Applause ends a performance, so a passage shares its `part` with the stretch before it. A moment of tape after
    the last is no performance, and stays in that part.
    """
    lengths = catalogue.n_samples[rows]
    ends = pd.DataFrame({"row": rows, "start_sample": lengths, "stop_sample": lengths, "label": "", "kind": ""})
    marks = pd.concat([passages.assign(kind=PASSAGE), ends]).sort_values("row", kind="stable", ignore_index=True)
    starts = marks.groupby("row")["stop_sample"].shift(fill_value=0)
    is_brief = marks["start_sample"] - starts < _SHORTEST_TAIL_S * catalogue.clocks.rates_hz[marks["row"]]
    marks["part"] = (marks.groupby("row").cumcount() + 1 - (is_brief & (marks["kind"] == ""))).clip(lower=1)
    between = marks.assign(start_sample=starts, stop_sample=marks["start_sample"], label="", kind=BETWEEN)
    stretches = [between[between["stop_sample"] > starts], marks[marks["kind"] == PASSAGE]]
    return pd.concat(stretches).sort_index(kind="stable", ignore_index=True)
