"""The bouts that a dog owner gets to hear and answer on. Their number is bounded, and so is the page."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from harken.core.recordings import Recording
from harken.report.cards import Card, Event, make_card
from harken.report.words import day, in_order

MOST_BOUTS = 96
KEYS = ["dog", "context", "action"]
_PER_VOICE, _ANSWERED, _REJECTED, _OTHERS = 6, 18, 6, 12
_LONGEST_SOUND_S, _BARK_SOUND_S = 6, 0.8
_BAND_HZ = (0, 4000)


@dataclass(frozen=True, slots=True)
class Material:
    bouts: pd.DataFrame
    """With those that were rejected, and those that only teach."""
    barks: pd.DataFrame
    recording: Callable[[int], Recording]
    names: Mapping[str, list[str]]
    descriptions: Mapping[str, Mapping[str, str]]
    _barks: dict[int, Card] = field(default_factory=dict)

    def card(self, place: Mapping[Any, Any], longest_sound_s: float = _LONGEST_SOUND_S) -> Card:
        channel = None if pd.isna(place["channel"]) else int(place["channel"])
        event = Event(self.recording(int(place["recording_id"])), channel, place["start_s"], place["end_s"], None, "")
        return make_card(event, usual=_BAND_HZ, longest_sound_s=longest_sound_s)

    def bark(self, row: int) -> Card:
        if row not in self._barks:
            self._barks[row] = self.card(self.barks.iloc[row].to_dict(), _BARK_SOUND_S)
        return self._barks[row]


class Shown(NamedTuple):
    row: Mapping[Any, Any]
    card: Card
    nearest: Card | None
    when: str


class Shelf(NamedTuple):
    name: str
    total: int
    bouts: pd.DataFrame


def choose_shelves(bouts: pd.DataFrame) -> dict[str, list[Shelf]]:
    """By section of the page. No bout stands in two."""
    bouts = bouts[bouts["is_asked"]]
    dogs, others = bouts[bouts["label"] == "dog"], bouts[~bouts["label"].isin(["dog", "speech"])]
    is_rejected = dogs["verdict"].isin(["absent", "unsure"])
    rejected, dogs = dogs[is_rejected], dogs[~is_rejected]
    unknown = dogs[(dogs["dog_by"] == "") & (dogs["voice"] != "")]
    groups = [(name, unknown[unknown["voice"] == name]) for name in in_order(unknown["voice"].unique())]
    voices = [Shelf(name, len(own), _varied(own).head(_PER_VOICE)) for name, own in groups]
    dogs = dogs.drop(index=[row for shelf in voices for row in shelf.bouts.index])
    revisions = dogs[[f"{key}_revision" for key in KEYS]].max(axis="columns")
    is_answered = ~dogs[[f"{key}_by" for key in KEYS]].isin(["", "(model)"]).all(axis="columns")
    answered, open_ones = dogs.loc[revisions[is_answered].sort_values(ascending=False).index], dogs[~is_answered]
    shelves = {
        "voices": voices,
        "rejected": _shelf(rejected.sort_values("verdict_revision", ascending=False), _REJECTED),
        "others": _shelf(_varied(others[others["verdict"] != "absent"], "label"), _OTHERS),
    }
    room = MOST_BOUTS - sum(len(shelf.bouts) for own in shelves.values() for shelf in own)
    n_answered = min(len(answered), max(_ANSWERED, room - len(open_ones)))
    sureness = open_ones[[f"{key}_confidence" for key in KEYS[:2]]].fillna(0).sum(axis="columns")
    doubtful = _varied(open_ones.loc[sureness.sort_values(kind="stable").index])
    return shelves | {"answered": _shelf(answered, n_answered), "open": _shelf(doubtful, room - n_answered)}


def shown(material: Material, bouts: pd.DataFrame) -> list[Shown]:
    return [
        Shown(row, material.card(row), material.bark(row["nearest"]) if row["nearest"] >= 0 else None, _when(row))
        for row in bouts.astype({"barks": object}).fillna({"barks": 0}).to_dict("records")
    ]


def _shelf(bouts: pd.DataFrame, most: int) -> list[Shelf]:
    return [Shelf("", len(bouts), bouts.head(most))] if len(bouts) else []


def _varied(bouts: pd.DataFrame, by: str = "recording_id") -> pd.DataFrame:
    """One of each recording first: a model is tested on recordings, so answers on many are worth the most."""
    return bouts.iloc[np.argsort(bouts.groupby(by).cumcount().to_numpy(), kind="stable")]


def _when(row: Mapping[Any, Any]) -> str:
    if not (stamp := row["clock_time"]):
        return ""
    return f"{day(np.datetime64(stamp[:10]))}, {stamp[11:16]}" + " UTC" * stamp.endswith("+00:00")
