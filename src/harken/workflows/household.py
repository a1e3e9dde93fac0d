"""All that is known of the bouts before any guess: what people said, how each bark sounds, and the other senses."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from harken.calls.contexts import time_of_day
from harken.calls.spaces import class_means
from harken.calls.voices import Bouts
from harken.catalogue.clocks import DAY_US, HOUR_US
from harken.catalogue.events import Events
from harken.catalogue.fields import Catalogue
from harken.core.arrays import Doubles, Floats, Ints
from harken.core.output import PathName
from harken.core.words import counted
from harken.encoders.endpoint import Endpoint
from harken.encoders.registry import load_encoder
from harken.stats.matching import Intervals, find_overlaps
from harken.store.events import PLACE_COLUMNS
from harken.workflows import feedback, ingest, senses
from harken.workflows.bouts import Heard, listen
from harken.workflows.encoding import encode_places
from harken.workflows.feedback import DOG, KEYS
from harken.workflows.hearing import places_of
from harken.workflows.places import place_stored
from harken.workflows.vectors import recordings_of
from harken.workflows.workspace import Workspace

ENCODER, LEAST_RATE_HZ = "bands:125-4000Hz,0.25s", 8000
"""Fixed, so that adding videos changes no vector. Every phone keeps this band, however hard it compresses."""
SPEECH, NEARBY_S = "speech", 10


@dataclass(frozen=True, slots=True)
class Household:
    workspace: Workspace
    """With the recordings that were not asked about, but hold answers to learn from."""
    bouts: pd.DataFrame
    """With `is_asked`, `verdict`, and for each of `KEYS` a person's answer, KEY_by and KEY_revision."""
    barks: pd.DataFrame
    """Those that have a vector, in the order of `sounds`. A bout with no clear bark stands for itself."""
    sounds: Bouts
    rows: Ints
    """The row in `bouts` of each bout of `sounds`."""
    notes: list[str]


def household_of(workspace: Workspace, heard: Heard, *, model: PathName | None, classes: Sequence[str]) -> Household:
    said = feedback.history(workspace.collection)
    workspace, bouts, barks = _with_teachers(workspace, heard, said, model, classes)
    bouts = Events.of(workspace.catalogue, bouts).table
    bouts["file"] = workspace.catalogue.fields["file"][bouts["row"].to_numpy(np.int64)]
    bouts[["verdict", "verdict_revision"]] = feedback.latest(said, bouts, "label")[["answer", "revision"]]
    for key in KEYS:
        bouts[[key, f"{key}_by", f"{key}_revision"]] = feedback.latest(said, bouts, key)
    is_wanted = (bouts["label"] == DOG) & ~bouts["verdict"].isin(["absent", "unsure"])
    barks, vectors = _encoded(workspace, bouts[is_wanted], barks)
    rows, owners = np.unique(barks["bout"].to_numpy(np.int64), return_inverse=True)
    sounds = Bouts(vectors, owners, bouts["recording_id"].to_numpy(np.int64)[rows])
    n_astray = feedback.count_astray(said[said["recording_id"].isin(list(workspace.gathered.held))], bouts)
    astray = f"Your answers on {counted(n_astray, 'place')} are kept but not used, as no dog was found there this time."
    return Household(workspace, bouts, barks, sounds, rows, [astray] * bool(n_astray))


def speech_nearby(household: Household, *, transcribe: bool) -> pd.DataFrame:
    """For each bout, `speech_nearby` and `transcript`. Only speech within `NEARBY_S` of a dog is written down."""
    bouts = household.bouts
    dogs, talks = (np.flatnonzero((bouts["label"] == one) & (bouts["verdict"] != "absent")) for one in (DOG, SPEECH))
    near, own = _near(bouts.iloc[dogs], bouts.iloc[talks])
    near, own, found = dogs[near], talks[own], pd.DataFrame({"speech_nearby": "", "transcript": ""}, index=bouts.index)
    found.loc[dogs.tolist(), "speech_nearby"] = np.where(np.isin(dogs, near), "yes", "no")
    if transcribe and len(near):
        whole, around = places_of(bouts.iloc[own]), places_of(bouts.iloc[near])
        places, reach = whole.copy(), NEARBY_S * household.workspace.catalogue.clocks.rates_hz[bouts["row"].iloc[own]]
        for edge in ("start_sample", "stop_sample"):
            places[edge] = whole[edge].clip(around["start_sample"] - reach, around["stop_sample"] + reach)
        edges = np.array([places[name] for name in ("recording_id", "start_sample", "stop_sample")])
        _, firsts, copies = np.unique(edges, axis=1, return_index=True, return_inverse=True)
        texts = pd.Series(senses.transcribe(household.workspace, places[firsts]), dtype=object).iloc[copies]
        joined = texts.groupby(near).agg(lambda parts: " ".join(filter(None, parts)))
        found.loc[joined.index, "transcript"] = joined
        is_whole = (places["start_sample"] == whole["start_sample"]) & (places["stop_sample"] == whole["stop_sample"])
        found.loc[own[is_whole], "transcript"] = texts.to_numpy()[is_whole]
    return found


def senses_of(
    household: Household, transcripts: "pd.Series[str]", *, video: bool, endpoint: Endpoint | None
) -> dict[str, NDArray[Any]]:
    """A row for each bout of `sounds`."""
    workspace, sounds, bouts = household.workspace, household.sounds, household.bouts.iloc[household.rows]
    found = {"sound": class_means(sounds.vectors, sounds.owners)}
    if any(texts := transcripts.iloc[household.rows].tolist()):
        found["words"] = senses.text_vectors(workspace, texts, endpoint=endpoint)
    if video:
        found["picture"] = senses.frame_vectors(workspace, places_of(bouts))
    rows, ticks = (bouts[name].to_numpy(np.int64) for name in ("row", "tick"))
    return found | {"time": time_of_day(local_hours(workspace.catalogue, rows, ticks))}


def local_hours(catalogue: Catalogue, rows: Ints, ticks: Ints) -> Doubles:
    """From 0 to 24, or NaN where the local time is not known."""
    clocks = catalogue.clocks
    return np.where(
        (clocks.is_known & ~clocks.is_only_utc)[rows], clocks.moments(rows, ticks).wall_us % DAY_US / HOUR_US, np.nan
    )


def _with_teachers(
    workspace: Workspace, heard: Heard, said: pd.DataFrame, model: PathName | None, classes: Sequence[str]
) -> tuple[Workspace, pd.DataFrame, pd.DataFrame]:
    """Answers on last month's videos teach, too, when only today's are named."""
    bouts, gathered = heard.bouts.assign(is_asked=True), workspace.gathered
    answered = said[said["key"] != "label"].drop_duplicates("recording_id")
    if not workspace.conditions:
        answered = answered[~answered["recording_id"].isin(list(gathered.held))]
    at_hand = place_stored(answered, collection=workspace.collection, gathered=gathered).recordings
    if not at_hand or not (bouts["label"] == DOG).any():
        return workspace, bouts, heard.barks
    stock = ingest.take_stock(workspace.collection).held | gathered.held
    held = {number: stock[number] for number in at_hand if number in stock}
    theirs = replace(workspace, gathered=replace(gathered, held=held), conditions=[])
    more = listen(theirs, model=model, classes=classes)
    both = pd.concat([bouts, more.bouts.assign(is_asked=False)], ignore_index=True)
    is_first = ~both.duplicated([*PLACE_COLUMNS, "label"]).to_numpy()
    barks = pd.concat([heard.barks, more.barks.assign(bout=more.barks["bout"] + len(bouts))], ignore_index=True)
    barks = barks[is_first[barks["bout"].to_numpy(np.int64)]]
    barks = barks.assign(bout=(np.cumsum(is_first) - 1)[barks["bout"].to_numpy(np.int64)])
    wider = replace(workspace, gathered=replace(gathered, held=held | gathered.held))
    return wider, both[is_first].reset_index(drop=True), barks


def _encoded(workspace: Workspace, bouts: pd.DataFrame, barks: pd.DataFrame) -> tuple[pd.DataFrame, Floats]:
    bouts = bouts[workspace.catalogue.clocks.rates_hz[bouts["row"].to_numpy(np.int64)] >= LEAST_RATE_HZ]
    whole = bouts.loc[~bouts.index.isin(barks["bout"]), PLACE_COLUMNS]
    parts = [barks[barks["bout"].isin(bouts.index)].assign(is_bark=True), whole.assign(bout=whole.index, is_bark=False)]
    barks = pd.concat([part for part in parts if len(part)] or parts[:1]).sort_values("bout", kind="stable")
    places, encoder = places_of(barks), load_encoder(ENCODER, rate_hz=LEAST_RATE_HZ)
    recordings = recordings_of(workspace, places)
    encoded = encode_places(places, recordings, encoder, cache=workspace.collection.cache, pool=workspace.pool)
    workspace.problems += encoded.problems
    barks = Events.of(workspace.catalogue, barks[encoded.is_read].reset_index(drop=True)).table
    return barks, encoded.values[encoded.is_read, 0]


def _near(dogs: pd.DataFrame, talks: pd.DataFrame) -> tuple[Ints, Ints]:
    """Pairs of positions, in time order."""
    around, spoken = (
        Intervals(one["row"].to_numpy(np.intp), one["start_s"].to_numpy() - reach_s, one["end_s"].to_numpy() + reach_s)
        for one, reach_s in ((dogs, NEARBY_S), (talks, 0))
    )
    found = [np.array([one.first, one.second])[:, one.shared_s > 0] for one in find_overlaps(around, spoken)]
    near, own = np.unique(np.hstack([np.empty((2, 0), np.int64), *found]), axis=1)
    return near, own
