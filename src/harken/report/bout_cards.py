"""The bouts that a dog owner gets to hear and answer on. Their number is bounded, and so is the page."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from harken.audio.decode import AudioReader
from harken.core.errors import UnreadableAudioError
from harken.core.recordings import Recording
from harken.core.sounds import loudest_channel
from harken.core.spans import to_sample
from harken.report.cards import Card, Event, make_card
from harken.report.media import sound_url
from harken.report.words import day, in_order

MOST_BOUTS = 96
KEYS = ["dog", "context", "action"]
_PER_VOICE, _ANSWERED, _REJECTED, _OTHERS = 6, 18, 6, 12
_LONGEST_SOUND_S, _LONGEST_BARK_S, _MARGIN_S = 6, 1, 0.1
_BAND_HZ = (0, 4000)


@dataclass(frozen=True, slots=True)
class Material:
    bouts: pd.DataFrame
    """With those that were rejected, and those that only teach."""
    barks: pd.DataFrame
    recording: Callable[[int], Recording]
    names: Mapping[str, list[str]]
    descriptions: Mapping[str, Mapping[str, str]]
    _sounds: dict[int, str] = field(default_factory=dict)

    def card(self, bout: Mapping[Any, Any]) -> Card:
        channel = None if pd.isna(bout["channel"]) else int(bout["channel"])
        event = Event(self.recording(bout["recording_id"]), channel, bout["start_s"], bout["end_s"], None, "")
        return make_card(event, usual=_BAND_HZ, longest_sound_s=_LONGEST_SOUND_S)

    def bark_url(self, row: int) -> str:
        """The sound of one bark. Empty if there is none, or it cannot be read."""
        if row >= 0 and row not in self._sounds:
            bark = self.barks.iloc[row]
            with suppress(UnreadableAudioError):
                self._sounds[row] = _sound(self.recording(int(bark["recording_id"])), bark["start_s"], bark["end_s"])
        return self._sounds.get(row, "")


class Shown(NamedTuple):
    row: Mapping[Any, Any]
    card: Card
    nearest_url: str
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
        Shown(row, material.card(row), material.bark_url(row["nearest"]), _when(row))
        for row in bouts.astype({"barks": object}).fillna({"barks": 0}).to_dict("records")
    ]


def _sound(recording: Recording, start_s: float, end_s: float) -> str:
    header, edges_s = recording.header, (start_s - _MARGIN_S, min(end_s, start_s + _LONGEST_BARK_S) + _MARGIN_S)
    start, stop = (to_sample(edge_s, rate_hz=header.rate_hz) for edge_s in edges_s)
    with AudioReader(recording.path, header) as reader:
        samples = reader.read(max(start, 0), min(stop, header.n_samples))
    return sound_url(samples[:, loudest_channel(samples)], played_rate_hz=header.rate_hz)


def _shelf(bouts: pd.DataFrame, most: int) -> list[Shelf]:
    return [Shelf("", len(bouts), bouts.head(most))] if len(bouts) else []


def _varied(bouts: pd.DataFrame, by: str = "recording_id") -> pd.DataFrame:
    """One of each recording first: a model is tested on recordings, so answers on many are worth the most."""
    return bouts.iloc[np.argsort(bouts.groupby(by).cumcount().to_numpy(), kind="stable")]


def _when(row: Mapping[Any, Any]) -> str:
    if not (stamp := str(row["clock_time"])):
        return ""
    return f"{day(np.datetime64(stamp[:10]))}, {stamp[11:16]}" + " UTC" * stamp.endswith("+00:00")
