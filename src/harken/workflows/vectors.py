"""The vectors of the events that a verb works on, from an encoder that suits them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from harken.catalogue.events import Events
from harken.core.arrays import Bools, Doubles, Floats
from harken.core.errors import InputError
from harken.core.recordings import Recording
from harken.core.words import counted
from harken.encoders.protocol import Encoder, Facts
from harken.encoders.registry import DEFAULT, full_name, load_encoder
from harken.features.extent import sound_bands
from harken.workflows.encoding import MOST_EVENT_SAMPLES, encode_places
from harken.workflows.given_vectors import given_vectors, is_given
from harken.workflows.hearing import Places, places_of, readable_sounds
from harken.workflows.workspace import Workspace

_SAMPLED_EVENTS = 96
_LEFT_OUT_SHARE = 0.02
_NOTED_SHARE = 0.1


@dataclass(frozen=True, slots=True)
class Choice:
    name: str
    """In full: with `rate_hz`, it gives the same encoder again."""
    rate_hz: int
    encoder: Encoder
    notes: list[str]


@dataclass(frozen=True, slots=True)
class Vectors:
    events: Events
    values: Floats
    """Of shape (events, layers, width)."""
    name: str
    facts: Facts
    notes: list[str]
    choice: Choice | None = None
    """None where the user gave the vectors."""

    def flat(self) -> Floats:
        """The mean of the layers, each at unit spread, with columns of mixed units standardised."""
        if len(self.facts.layers) == 1 and not self.facts.has_mixed_units:
            return self.values[:, 0]
        spreads = self.values.std(axis=0)
        spreads = spreads if self.facts.has_mixed_units else np.sqrt(np.mean(spreads**2, axis=1, keepdims=True))
        layers = (
            (layer - layer.mean(axis=0)) / np.where(spread > 0, spread, 1)
            for layer, spread in zip(self.values.swapaxes(0, 1), spreads, strict=True)
        )
        return np.asarray(sum(layers) / len(spreads), np.float32)


def check_encoder(name: str | None) -> None:
    """Refuse a misspelled name before any work."""
    if name is not None and not is_given(name):
        full_name(name)


def vectors_of(
    workspace: Workspace, events: Events, name: str | None, *, rate_hz: int | None = None, version: str | None = None
) -> Vectors:
    """Of the events that nobody rejected and that can be read. `rate_hz` and `version` are those of a saved model."""
    is_standing, notes = _standing(events)
    if name is not None and is_given(name):
        values, facts = given_vectors(events, name, is_standing, version)
        _check_version(name, facts, version)
        forget_missing_audio(workspace)
        return Vectors(events.take(is_standing), values, name, facts, notes)
    events = events.take(is_standing)
    places = places_of(events.table)
    recordings = recordings_of(workspace, places)
    choice = choose_encoder(name, places, recordings, rate_hz=rate_hz)
    _check_version(choice.name, choice.encoder.facts, version)
    encoded = encode_places(places, recordings, choice.encoder, cache=workspace.collection.cache, pool=workspace.pool)
    if not encoded.is_read.any():
        raise InputError(f"No event can be read. {encoded.problems[0].file}: {encoded.problems[0].reason}")
    workspace.problems += encoded.problems
    if n_lost := int((~encoded.is_read).sum()):
        notes.append(f"{counted(n_lost, 'event')} could not be encoded: see the problems.")
    values = encoded.values[encoded.is_read] if n_lost else encoded.values
    return Vectors(
        events.take(encoded.is_read), values, choice.name, choice.encoder.facts, notes + choice.notes, choice
    )


def forget_missing_audio(workspace: Workspace) -> None:
    """Given vectors and types need none."""
    catalogue, gathered = workspace.catalogue, workspace.gathered
    names = set(catalogue.fields["file"][catalogue.n_samples == 0])
    workspace.gathered = replace(gathered, problems=[one for one in gathered.problems if one.file not in names])


def recordings_of(workspace: Workspace, places: Places) -> dict[int, Recording]:
    return {number: workspace.gathered.recording(number) for number in np.unique(places["recording_id"]).tolist()}


def choose_encoder(
    name: str | None, places: Places, recordings: Mapping[int, Recording], *, rate_hz: int | None = None
) -> Choice:
    """The default encoder takes its band and pace from the events, unless its name gives them."""
    rates_hz = {number: one.header.rate_hz for number, one in recordings.items() if one.has_audio}
    if not rates_hz:
        raise InputError(
            "These events have no audio. Name the recordings, or give vectors with --encoder columns:GLOB."
        )
    name, lowest_hz = full_name(name or DEFAULT), rate_hz or min(rates_hz.values())
    sample = _sample(places[np.isin(places["recording_id"], list(rates_hz))])
    sounds = list(readable_sounds(sample, recordings, context=1))
    low_hz, high_hz = sound_bands(sounds, _LEFT_OUT_SHARE).T
    if name == DEFAULT and sounds:
        from harken.encoders.bands import fitted_argument

        name += ":" + fitted_argument(low_hz, high_hz, [one.duration_s for one in sounds], rate_hz=lowest_hz)
    encoder = load_encoder(name, rate_hz=lowest_hz)
    notes = _rate_notes(encoder.facts, {recordings[number].name: rate for number, rate in rates_hz.items()}, lowest_hz)
    unheard = unheard_note(name, encoder.facts, low_hz, high_hz)
    return Choice(name, lowest_hz, encoder, [unheard, *notes] if unheard else notes)


def unheard_note(name: str, facts: Facts, low_hz: Doubles, high_hz: Doubles) -> str | None:
    """If many of the events, whose bands these are, lie mostly outside what the encoder hears."""
    is_known = np.isfinite(low_hz + high_hz)
    low_hz, high_hz = low_hz[is_known], high_hz[is_known]
    heard_hz = np.minimum(high_hz, facts.band_hz[1]) - np.maximum(low_hz, facts.band_hz[0])
    is_unheard = heard_hz < (high_hz - low_hz) / 2
    if is_unheard.sum() <= _NOTED_SHARE * len(is_unheard):
        return None
    return (
        f"The encoder {name} hears {facts.band_hz[0]:,.0f} to {facts.band_hz[1]:,.0f} Hz, but about "
        f"{is_unheard.mean():.0%} of the events lie mostly outside that, typically at "
        f"{np.median(low_hz[is_unheard]):,.0f} to {np.median(high_hz[is_unheard]):,.0f} Hz. "
        "Their vectors say little about them."
    )


def _check_version(name: str, facts: Facts, version: str | None) -> None:
    if version is not None and facts.version != version:
        raise InputError(
            f"The vectors of {name} are not those that the model learned from: the weights, settings or columns "
            "differ. Name the model's own encoder with --encoder, or train it again."
        )


def _rate_notes(facts: Facts, rates_hz: Mapping[str, int], rate_hz: int) -> list[str]:
    """`rates_hz` is by recording, and `rate_hz` is what the encoder was made for."""
    slowest = min(rates_hz, key=rates_hz.__getitem__)
    if rates_hz[slowest] / 2 < min(facts.band_hz[1], rate_hz / 2):
        raise InputError(
            f"The model listens up to {min(facts.band_hz[1], rate_hz / 2):,g} Hz, but {slowest} holds nothing above "
            f"{rates_hz[slowest] / 2:,g} Hz. Leave such recordings out, or train with some of them."
        )
    if max(rates_hz.values()) == rate_hz or facts.band_hz[1] < rate_hz / 2:
        return []
    return [
        f"The sample rates differ, so only what lies under {rate_hz / 2:,g} Hz is compared: all recordings hold that."
    ]


def _standing(events: Events) -> tuple[Bools, list[str]]:
    verdicts = events.values("verdict") if "verdict" in events.table else np.full(len(events), "")
    n_doubted = int((is_doubted := np.isin(verdicts, ["absent", "unsure"])).sum())
    if n_doubted == len(events):
        raise InputError("There are no events to work on" + ": all are rejected or unsure" * bool(n_doubted) + ".")
    return ~is_doubted, [f"Left out {counted(n_doubted, 'event')} marked as wrong or unsure."] * bool(n_doubted)


def _sample(places: Places) -> Places:
    """Evenly through the lengths, so that neither the order of the rows nor the files' names matter."""
    lengths = places["stop_sample"] - places["start_sample"]
    order = np.lexsort((places["start_sample"], lengths))
    order = order[(lengths[order] > 0) & (lengths[order] <= MOST_EVENT_SAMPLES)]
    count = min(_SAMPLED_EVENTS, len(order), MOST_EVENT_SAMPLES * len(order) // max(int(lengths[order].sum()), 1))
    return np.asarray(places[order[(2 * np.arange(count) + 1) * len(order) // max(2 * count, 1)]])
