"""The report of call types. Its maps, dots and cards are bounded in number, whatever the number of calls."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from harken.calls.call_types import STABLE, CallType, Repertoire
from harken.calls.repertoires import N_EXEMPLARS
from harken.core.arrays import Floats, Ints
from harken.core.errors import Problem
from harken.core.recordings import Recording
from harken.report.cards import Card, make_card
from harken.report.gallery import LONGEST_SOUND_S, evenly, events_of, usual_band
from harken.report.page import write_page
from harken.report.problems import by_reason

_MOST_ROWS = 200
_MOST_MAPS = 24
_MOST_TYPES = 60
_MOST_CARDS = 200
_MOST_DOTS = 3_000
_FEWEST_DOTS_PER_TYPE = 20
_SOUND_BUDGET_S = 200
_MAP_SIDE = 1_000
_GOLDEN_ANGLE = 137.5


@dataclass(frozen=True, slots=True)
class _Shown:
    type: CallType
    colour: str
    dots: str
    """An SVG path."""
    name_place: tuple[int, int]
    cards: list[tuple[Card, tuple[int, int]]]
    """With their places on the map."""


def write_repertoire_report(
    path: Path,
    table: pd.DataFrame,
    found: Sequence[Repertoire],
    *,
    recording_of: Callable[[int], Recording],
    by: str | None,
    notes: Sequence[str],
    problems: Sequence[Problem],
    settings: Mapping[str, str],
) -> None:
    """`recording_of` takes a row of `table`. Where not all individuals fit, those with the most calls are shown."""
    ranked = sorted(found, key=lambda one: -len(one.rows))
    mapped = sorted(ranked[:_MOST_MAPS], key=lambda one: one.name)
    n_types = sum(min(len(one.types), _MOST_TYPES) for one in mapped)
    per_type = int(np.clip(_MOST_CARDS // n_types, 1, N_EXEMPLARS))
    n_heard = _MOST_TYPES if n_types <= _MOST_CARDS else _MOST_CARDS // len(mapped)
    longest_sound_s = min(_SOUND_BUDGET_S / min(n_types * per_type, _MOST_CARDS), LONGEST_SOUND_S)

    def cards(one: Repertoire, number: int) -> dict[int, Card]:
        rows = one.types[number].exemplars[: per_type * (number < n_heard)].tolist()
        heard = {row: recording for row in rows if (recording := recording_of(row)).has_audio}
        events = events_of(table.iloc[list(heard)], {recording.name: recording for recording in heard.values()})
        usual = usual_band([table.iloc[np.concatenate([kind.exemplars for kind in one.types])]])
        made = (make_card(event, usual=usual, longest_sound_s=longest_sound_s) for event in events)
        return dict(zip(heard, made, strict=True))

    write_page(
        path,
        "repertoire.html",
        by=by,
        found=found,
        listed=sorted(ranked[:_MOST_ROWS], key=lambda one: one.name),
        maps=[(one, [_shown(one, n, cards(one, n)) for n in range(len(one.types))[:_MOST_TYPES]]) for one in mapped],
        anchors={one.name: at for at, one in enumerate(mapped)},
        tally=lambda counts: sorted(Counter(counts).items()),
        stable=STABLE,
        notes=notes,
        problems=by_reason(problems),
        settings=settings,
    )


def _shown(one: Repertoire, number: int, cards: Mapping[int, Card]) -> _Shown:
    own = _on_page(one.sorting.places[one.sorting.types == number])
    n_dots = max(round(len(own) * _MOST_DOTS / len(one.rows)), _FEWEST_DOTS_PER_TYPE)
    dots = "".join(f"M{x} {y}h0" for x, y in own[evenly(0, len(own), n_dots)].tolist())
    places = _on_page(one.sorting.places[np.searchsorted(one.rows, list(cards))]).tolist()
    colour = f"hsl({(245 + number * _GOLDEN_ANGLE) % 360:.0f} 62% {(56, 46, 38)[number % 3]}%)"
    return _Shown(one.types[number], colour, dots, _above(own), list(zip(cards.values(), places, strict=True)))


def _above(places: Ints) -> tuple[int, int]:
    """A place for the name, over the middle of the dots."""
    middle = places[np.abs(places - np.median(places, axis=0)).sum(axis=1).argmin()]
    near = places[(np.abs(places - middle) < (30, 90)).all(axis=1)]
    return int(middle[0]), int(near[:, 1].min())


def _on_page(places: Floats) -> Ints:
    return np.asarray(np.rint(_MAP_SIDE * np.column_stack([places[:, 0], 1 - places[:, 1]])), np.int64)
