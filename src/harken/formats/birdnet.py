"""BirdNET-Analyzer's results. It writes the same detections as CSV, as a Raven table and as Audacity labels."""

import logging
import re
from collections import defaultdict
from collections.abc import Sequence

import pandas as pd

from harken.core.errors import InputError
from harken.formats.columns import key
from harken.formats.tables import Grid

NO_CALL = "nocall"
FIELD_NAMES = {"scientificname": "scientific_name", "speciescode": "species_code"}
"""Fields whose spelling changes with the version."""
SUFFIX = r"\.BirdNET\.(?:results(?:\.r)?|selection\.table)"

_PER_RECORDING = re.compile(rf"(.*){SUFFIX}\.\w+", re.IGNORECASE | re.DOTALL)
_COMBINED = re.compile(r"(.*)BirdNET_(?:CombinedTable|RTable|SelectionTable|AudacityLabels)\.\w+", re.IGNORECASE)
_SCORE = r"([01](?:[.,]\d+)?|\d(?:\.\d+)?e-\d+)"
_LABELS = [
    re.compile(rf"(?:([^,\t]*), )?([^\t]+)\t{_SCORE}"),
    re.compile(rf"([A-Z][^,\t]*), ([^\t]+), (?=0\.\d\d|1\.0){_SCORE}"),
]


def split_labels(grid: Grid) -> Grid:
    """Audacity labels that all hold a species and a confidence, with those in columns; others as they are."""
    width = len(grid.header)
    labels = grid.cells[2::width]
    form = next((form for form in _LABELS if labels and all(form.fullmatch(text.strip()) for text in labels)), None)
    if form is None:
        return grid
    split = Grid(grid.source, ("start_s", "end_s", "Scientific name", "Common name", "Confidence"), grid.separator)
    for number, start, end, text in zip(grid.rows, grid.cells[::width], grid.cells[1::width], labels, strict=True):
        split.add(number, [start, end, *form.findall(text.strip())[0]])
    return split


def repeated_tables(events: pd.DataFrame, sources: Sequence[str]) -> set[str]:
    """The tables of a folder that only repeat others' detections. Refuses outputs that should agree and do not."""
    singles, combined = _outputs(sources, _PER_RECORDING), _outputs(sources, _COMBINED)
    if not combined and all(len(tables) == 1 for tables in singles.values()):
        return set()
    detections: dict[str, list[tuple[float, str]]] = defaultdict(list)
    for source, start_s, label in zip(events["source_table"], events["start_s"].round(2), events["label"], strict=True):
        detections[source].append((start_s, label))
    claims = [(other, tables[:1]) for tables in singles.values() for other in tables[1:]]
    for folder, tables in combined.items():
        below = [found[0] for stem, found in singles.items() if stem.startswith(folder)]
        claims += [(other, below or tables[:1]) for other in tables[0 if below else 1 :]]
    for other, kept in claims:
        if sorted(detections[other]) != sorted(found for table in kept for found in detections[table]):
            raise InputError(
                f"{other} and {kept[0]} are BirdNET's results for the same audio, but they differ. "
                "Name the table that you mean, or move the other out of the folder."
            )
    if claims:
        notice = "Counted BirdNET's detections once: %s tables repeat others, such as %s."
        logging.getLogger("harken").info(notice, f"{len(claims):,}", claims[0][0])
    return {other for other, _ in claims}


def as_results(events: pd.DataFrame) -> pd.DataFrame:
    """The columns of BirdNET's CSV, and then any others that hold something."""
    own = {
        "start_s": "Start (s)",
        "end_s": "End (s)",
        "scientific_name": "Scientific name",
        "label": "Common name",
        "score": "Confidence",
        "file": "File",
    }
    events = events.rename(columns=lambda name: FIELD_NAMES.get(key(name), name))
    taken = {"verdict", *map(key, own.values())}
    others = [name for name in events if name not in own and key(str(name)) not in taken]
    filled = [name for name in others if (events[name].notna() & (events[name].astype(object) != "")).any()]
    return events.reindex(columns=[*own, *filled]).rename(columns=own)


def _outputs(sources: Sequence[str], pattern: re.Pattern[str]) -> dict[str, list[str]]:
    """Tables by what stands before BirdNET's part of their path. The CSV comes first, as it says the most."""
    found = defaultdict(list)
    for source in sources:
        if "birdnet" in source.lower() and (match := pattern.fullmatch(source)):
            found[match[1]].append(source)
    return {stem: sorted(tables, key=_rank) for stem, tables in found.items()}


def _rank(source: str) -> tuple[bool, bool]:
    name = source.lower()
    return not name.endswith(".csv"), not name.endswith("table.txt")
