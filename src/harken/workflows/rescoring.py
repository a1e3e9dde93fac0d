"""`find --encoder`: the envelopes propose far more candidates than are wanted, and an encoder helps to rank them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from harken.core.arrays import Ints
from harken.core.errors import InputError, Problem
from harken.core.recordings import Recording
from harken.core.spans import to_samples
from harken.encoders.protocol import Encoder
from harken.jobs.runner import Pool
from harken.search.ear import Ear, Heard, condensed
from harken.search.engine import SPARE_HITS, Found, Request
from harken.search.examples import Example
from harken.search.fusion import MARGIN_CELLS, Opinion, described_opinion, evidence_at, sliding_opinion
from harken.search.judge import HIT, Hits
from harken.search.planning import spectrum_of
from harken.search.results import EXAMPLE_SCORE, best_of, settle
from harken.store.cache import Cache, Shelf
from harken.workflows.encoding import MOST_EVENT_SAMPLES, encode_places
from harken.workflows.hearing import ANY_CHANNEL, PLACE, Places, readable_sounds
from harken.workflows.indexing import LevelReader
from harken.workflows.searching import search_labels
from harken.workflows.sliding import Slider
from harken.workflows.vectors import Choice, choose_encoder

DEPTH = 20_000
"""So many candidates get a second opinion, or twice the hits that are wanted."""
_SAMPLED, _DESCRIBED_AT_ONCE = 2_000, 10_000
_CHECKED_EXAMPLES, _NOTED_SHARE, _REFUSED_SHARE = 40, 0.4, 0.9
"""The shares are of the examples' sound, outside the encoder's band."""


class _Group(NamedTuple):
    """Recordings of which the encoder hears the same band."""

    choice: Choice
    ids: list[int]


def search_with_encoder(name: str, requests: Mapping[str, Request], *, cache: Cache, pool: Pool) -> dict[str, Found]:
    notes = {label: _check_encoder(name, request.positives, cache) for label, request in requests.items()}
    deep = {label: replace(request, top=max(DEPTH, 2 * request.top)) for label, request in requests.items()}
    results = {}
    for label, found in search_labels(deep, cache=cache, pool=pool).items():
        request, hearing = requests[label], Hearing(name, requests[label], found.hits, cache, pool)
        examples = found.hits[found.hits["score"] == 1]
        examples["score"] = EXAMPLE_SCORE
        with threadpool_limits(limits=1, user_api="blas"):  # Else sums would differ with the number of cores.
            hits = np.concatenate([examples, *(opinion.hits() for opinion in hearing.opinions())])
        results[label] = replace(
            found,
            hits=best_of(settle(hits, request.negatives, join=False), request.top + SPARE_HITS),
            problems=found.problems + hearing.problems,
            notes=notes[label],
            encoders=tuple(hearing.versions),
        )
    return results


@dataclass
class Hearing:
    """One label's candidates before one encoder."""

    name: str
    request: Request
    found: Hits
    cache: Cache
    pool: Pool

    def __post_init__(self) -> None:
        self.problems, self.versions = list[Problem](), list[str]()
        shown = [one.recording for one in (*self.request.positives, *self.request.negatives)]
        self._recordings = {one.id: one for one in (*shown, *self.request.recordings)}

    def opinions(self) -> Iterator[Opinion]:
        """Where a recording lacks some of the encoder's band, the examples are heard without it too."""
        candidates = self.found[self.found["score"] < 1]
        positives, negatives = self._placed(self.request.positives), self._placed(self.request.negatives)
        for choice, ids in self._groups(np.unique(candidates["recording_id"]).tolist()):
            self.versions.append(choice.encoder.facts.version)
            own = candidates[np.isin(candidates["recording_id"], ids)]
            able, rejected = (one[self._rates_hz(one) >= choice.rate_hz] for one in (candidates, negatives))
            listen = self._slide if choice.encoder.facts.window_s else self._describe
            yield listen(choice.encoder, own, positives, rejected, able)

    def _groups(self, ids: list[int]) -> list[_Group]:
        highest_hz = min(one.recording.header.rate_hz for one in self.request.positives)
        rates_hz = np.minimum([self._recordings[number].header.rate_hz for number in ids], highest_hz)
        groups: dict[str, _Group] = {}
        for rate_hz in np.unique(rates_hz).tolist():
            choice = _choose(self.name, self.request.positives, rate_hz)
            group = groups.setdefault(choice.encoder.facts.version, _Group(choice, []))
            group.ids.extend(np.array(ids)[rates_hz == rate_hz].tolist())
        return list(groups.values())

    def _slide(self, encoder: Encoder, own: Hits, positives: Hits, negatives: Hits, able: Hits) -> Opinion:
        are_short = bool((positives["end_s"] - positives["start_s"]).max() < (encoder.facts.window_s or 0))
        slider = Slider(encoder, self._recordings, self.cache, self.pool, are_short, self.problems)
        good, bad = slider.hear(positives), slider.hear(negatives)
        drawn = slider.sample(slider.pieces(able, MARGIN_CELLS), seed=self.request.seed)
        ear = self._ear(encoder, good, bad, drawn)
        track = slider.track(slider.pieces(np.concatenate([own, positives]), MARGIN_CELLS), ear)
        opinion = sliding_opinion(own, track, ear, positives)
        durations_s = [
            self._recordings[number].header.duration_s for number in opinion.candidates["recording_id"].tolist()
        ]
        opinion.candidates["end_s"] = np.minimum(opinion.candidates["end_s"], durations_s)
        return opinion

    def _describe(self, encoder: Encoder, own: Hits, positives: Hits, negatives: Hits, able: Hits) -> Opinion:
        def hear(hits: Hits) -> Heard:
            places = _as_places(hits, self._recordings)
            encoded = encode_places(places, self._recordings, encoder, cache=self.cache, pool=self.pool)
            self.problems += encoded.problems
            is_plain = encoder.facts.has_mixed_units or len(encoder.facts.layers) == 1
            vectors = encoded.values.mean(axis=1) if is_plain else condensed(encoded.values)
            return Heard(vectors, hits["recording_id"], (hits["start_s"] + hits["end_s"]) / 2)

        ear = self._ear(encoder, hear(positives), hear(negatives), [hear(able[:: len(able) // _SAMPLED + 1])])
        parts = [ear.listen(hear(own[at : at + _DESCRIBED_AT_ONCE])) for at in range(0, len(own), _DESCRIBED_AT_ONCE)]
        return described_opinion(own, np.concatenate(parts), ear, positives)

    def _ear(self, encoder: Encoder, positives: Heard, negatives: Heard, sample: list[Heard]) -> Ear:
        if not len(positives.vectors) or not sample:
            raise InputError(f"{self.problems[0].file}: {self.problems[0].reason}")
        joined = Heard(*map(np.concatenate, zip(*sample, strict=True)))
        evidence = evidence_at(joined, self.found, reach_s=(encoder.facts.window_s or 0.002) / 2)
        return Ear.fit(positives, negatives, joined, evidence, has_mixed_units=encoder.facts.has_mixed_units)

    def _placed(self, examples: Sequence[Example]) -> Hits:
        """One that names no channel is on that where the search found it, or else on its loudest."""
        hits, listed = _as_hits(examples), self.found[self.found["score"] == 1]
        for at in np.flatnonzero(hits["channel"] == ANY_CHANNEL).tolist():
            one = examples[at]
            is_it = (
                (listed["recording_id"] == one.recording.id)
                & (listed["end_s"] > one.start_s)
                & (listed["start_s"] < one.end_s)
            )
            hits["channel"][at] = listed["channel"][is_it.argmax()] if is_it.any() else _loudest_channel(one)
        return hits

    def _rates_hz(self, hits: Hits) -> Ints:
        return np.array([self._recordings[number].header.rate_hz for number in hits["recording_id"].tolist()])


def _check_encoder(name: str, examples: Sequence[Example], cache: Cache) -> tuple[str, ...]:
    """Before any long work: it loads, and it hears the examples. Returns what the user should know."""
    rate_hz = min(one.recording.header.rate_hz for one in examples)
    with LevelReader(Shelf(cache.folder, ""), whole_pieces=False) as reader:
        centres_hz, shares = spectrum_of(reader, examples[:: len(examples) // _CHECKED_EXAMPLES + 1], rate_hz=rate_hz)
    low_hz, high_hz = _choose(name, examples, rate_hz).encoder.facts.band_hz
    missed = shares[(centres_hz < low_hz) | (centres_hz > high_hz)].sum()
    if missed < _NOTED_SHARE:
        return ()
    from_hz, to_hz = np.interp([0.1, 0.9], shares.cumsum(), centres_hz)
    said = (
        f"The encoder {name.partition(':')[0]} hears {low_hz:,.0f} to {high_hz:,.0f} Hz, "
        f"but the examples lie at about {from_hz:,.0f} to {to_hz:,.0f} Hz."
    )
    if missed >= _REFUSED_SHARE:
        raise InputError(f"{said} Leave out --encoder, or take one that works in any band, such as bands.")
    return (f"{said} It misses much of them, so a search without it may do better.",)


def _choose(name: str, examples: Sequence[Example], rate_hz: int) -> Choice:
    recordings = {one.recording.id: one.recording for one in examples}
    return choose_encoder(name, _as_places(_as_hits(examples), recordings), recordings, rate_hz=rate_hz)


def _loudest_channel(example: Example) -> int:
    recordings = {example.recording.id: example.recording}
    if (n_channels := example.recording.header.n_channels) == 1:
        return 0
    places = _as_places(_as_hits([replace(example, channel=at) for at in range(n_channels)]), recordings)
    return int(np.argmax([one.own.var() for one in readable_sounds(places, recordings, context=0)] or [0]))


def _as_hits(examples: Sequence[Example]) -> Hits:
    hits = np.zeros(len(examples), HIT)
    hits["recording_id"] = [one.recording.id for one in examples]
    hits["channel"] = [ANY_CHANNEL if one.channel is None else one.channel for one in examples]
    for name in ("start_s", "end_s", "low_hz", "high_hz"):
        hits[name] = [getattr(one, name) for one in examples]
    return hits


def _as_places(hits: Hits, recordings: Mapping[int, Recording]) -> Places:
    """Of one that is too long for an encoder, the start."""
    headers = [recordings[number].header for number in hits["recording_id"].tolist()]
    rates_hz, n_samples = np.array([(one.rate_hz, one.n_samples) for one in headers], np.int64).reshape(-1, 2).T
    places = np.zeros(len(hits), PLACE)
    for name in ("recording_id", "channel", "low_hz", "high_hz"):
        places[name] = hits[name]
    starts = places["start_sample"] = np.clip(to_samples(hits["start_s"], rate_hz=rates_hz), 0, n_samples - 1)
    stops = to_samples(hits["end_s"], rate_hz=rates_hz)
    places["stop_sample"] = np.clip(stops, starts + 1, np.minimum(n_samples, starts + MOST_EVENT_SAMPLES))
    return places
