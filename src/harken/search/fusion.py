"""One ranking from the envelopes' candidates and an encoder's opinion of them."""

import json
import math
from functools import cache
from importlib.resources import files
from typing import NamedTuple

import numpy as np

from harken.core.arrays import Doubles, Floats, Ints
from harken.search.ear import COLUMNS, Ear, Heard
from harken.search.judge import Hits, log_odds_of, scores_of
from harken.search.ranker import Ranker, probability
from harken.search.tracks import CELLS_PER_WINDOW, LINE_SPACING_S, Track, cells_of, on_one_line, parts_of

SLIDING, DESCRIBED = "sliding", "described"
MARGIN_CELLS = 2 * CELLS_PER_WINDOW
"""So much of the track is wanted on either side of a candidate."""
_SMOOTHED_COLUMNS = ("like", "afar", "taught", "kin_like")
_LOG_ODDS_RANGE = (-14, 4)
_BEST_RANKS = 30
_PLAINLY_NEARER, _VETO = math.log(2), 8
"""A sound this much nearer to a negative than to any positive is that negative again."""
_SHORTEST_RUN = 1 / 3
"""Of the shortest example."""


class Opinion(NamedTuple):
    """Candidates, with all that the formula called `kind` weighs."""

    kind: str
    candidates: Hits
    measures: dict[str, Floats]
    behind: Floats
    """The logarithm of how many times nearer each is to a negative than to any positive."""

    def hits(self) -> Hits:
        hits = self.candidates.copy()
        veto = _VETO * np.maximum(self.behind - _PLAINLY_NEARER, 0)
        hits["score"] = scores_of(fitted_formulas()[self.kind].log_odds(self.measures) - veto)
        return hits


@cache
def fitted_formulas() -> dict[str, Ranker]:
    """`python -m benchmarks.tuning.encoders` fits them."""
    stored = json.loads(files("harken.search").joinpath("fusion.json").read_text())
    return {kind: Ranker.from_json(formula) for kind, formula in stored.items()}


def evidence_at(heard: Heard, found: Hits, reach_s: float) -> Floats:
    """How good the candidates are that have their middles near those places."""
    middles_s, wanted_s = _middles_s(found), heard.recording_ids * LINE_SPACING_S + heard.times_s
    order = np.argsort(middles_s, kind="stable")
    total = np.append(0, np.cumsum(_strengths(found)[order]))
    firsts, lasts = np.searchsorted(middles_s[order], [wanted_s - reach_s, wanted_s + reach_s])
    return np.asarray(np.log(total[lasts] - total[firsts] + 0.03), np.float32)


def described_opinion(candidates: Hits, columns: Floats, ear: Ear, examples: Hits) -> Opinion:
    """Where the encoder has described each candidate."""
    own = dict(zip(COLUMNS, columns.T, strict=True))
    return Opinion(DESCRIBED, candidates, _measures(candidates, own, ear, examples, len(candidates)), own["behind"])


def sliding_opinion(found: Hits, track: Track, ear: Ear, examples: Hits) -> Opinion:
    """Where it has slid a window. Sounds longer than that are also proposed where its opinion stays high."""
    candidates = np.concatenate([found, _passages(found, track, ear, examples)])
    starts, stops = cells_of(candidates, track.cell_s)
    own = dict(zip(COLUMNS, track.means(starts, stops).T, strict=True))
    measures = _measures(candidates, own, ear, examples, len(found))
    for name, reach in (("around", 1), ("wide", MARGIN_CELLS)):
        means = dict(zip(COLUMNS, track.means(starts - reach, stops + reach).T, strict=True))
        measures |= {f"{name}_{column}": means[column] for column in _SMOOTHED_COLUMNS}
        measures[f"{name}_standing"] = np.arcsinh((means["like"] + means["kin_like"]) / np.float32(2 * ear.spread))
    sides = [track.means(starts - 4, starts - 1)[:, 0], track.means(stops + 1, stops + 4)[:, 0]]
    is_run = (np.arange(len(candidates)) >= len(found)).astype(np.float32)
    # The window can tell whether a sound goes on beyond a candidate only if such sounds are long.
    length = np.float32(np.clip(np.log(np.median(_durations_s(examples)) / track.cell_s / 2), 0, 1))
    beyond = np.maximum(np.maximum(*sides), 0) / (np.maximum(own["like"], 0) + np.float32(0.1))
    measures |= {
        "length": np.full_like(is_run, length),
        "long_like": length * own["like"],
        "long_envelopes": length * measures["envelopes"],
        "beyond": length * np.minimum(beyond, 1.5),
        "is_run": is_run,
        "run_too_short": is_run * measures["too_short"],
        "run_too_long": is_run * measures["too_long"],
    }
    return Opinion(SLIDING, candidates, measures, own["behind"])


def _measures(candidates: Hits, own: dict[str, Floats], ear: Ear, examples: Hits, n_found: int) -> dict[str, Floats]:
    envelopes = np.clip(log_odds_of(candidates["score"]), *_LOG_ODDS_RANGE)
    standing = own["afar"] / np.float32(ear.spread)
    # An encoder that rates the envelopes' best candidates highly knows this kind of sound.
    best = np.argsort(-envelopes[:n_found], kind="stable")[:_BEST_RANKS]
    votes = probability(envelopes[best].astype(float))
    support = float(np.average(own["afar"][best], weights=votes))
    facts = ear.facts | {
        "support": support,
        "best_like": float(np.sort(own["afar"][:n_found])[-_BEST_RANKS:].mean()),
        "best_envelopes": float(envelopes[best].mean()),
        "log_negatives": math.log(ear.n_negatives + 1),
        "log_positives": math.log(len(examples)),
    }
    measures = {
        "envelopes": envelopes,
        "glance": np.clip(np.nan_to_num(candidates["glance"]), -12, 4),
        "standing": np.arcsinh(standing),
        "supported": own["afar"] * support,
        "agreed": own["afar"] * facts["agreement"],
        "taught_more": own["taught"] * facts["log_negatives"],
        **{name: values for name, values in own.items() if name != "behind"},
        **_fit_to_examples(candidates, examples),
        **_neighbours(candidates, own["afar"], n_found),
    }
    measures |= {name: np.full(len(candidates), value) for name, value in facts.items()}
    return {name: values.astype(np.float32) for name, values in measures.items()}


def _fit_to_examples(candidates: Hits, examples: Hits) -> dict[str, Doubles]:
    """Coarse traits, which count for more where the encoder is sure, as the finer ones vary between individuals."""
    lengths, shown = np.log(_durations_s(candidates)), np.log(_durations_s(examples))
    middles_s, shown_s = _middles_s(candidates), np.sort(_middles_s(examples))
    return {
        "too_short": np.clip(shown.min() - lengths, 0, 2),
        "too_long": np.clip(lengths - shown.max(), 0, 1),
        "longer": np.clip(lengths - np.median(shown), -2, 1),
        "by_example": 1 / (1 + (np.abs(middles_s - _nearest(shown_s, middles_s)) / 10) ** 2),
    }


def _neighbours(candidates: Hits, like: Floats, n_found: int) -> dict[str, Doubles]:
    """A window may hold several sounds. The encoder's opinion is then most likely about the best of them."""
    starts_s, ends_s = (on_one_line(candidates, candidates[name]) for name in ("start_s", "end_s"))
    middles_s = ((starts_s + ends_s) / 2)[:n_found]
    order, measures = np.argsort(middles_s, kind="stable"), dict[str, Doubles]()
    strengths = _strengths(candidates)
    odds = strengths[order]
    for name, reach_s in (("near", 1.5), ("far", 8)):
        firsts, lasts = np.searchsorted(middles_s[order], [starts_s - reach_s, ends_s + reach_s])
        total, liked = (np.append(0, np.cumsum(values)) for values in (odds, odds * like[order]))
        evidence = total[lasts] - total[firsts] + 1e-3
        measures |= {f"{name}_evidence": np.log(evidence), f"{name}_like": (liked[lasts] - liked[firsts]) / evidence}
        measures[f"{name}_lead"] = np.minimum(strengths / evidence, 1) * like
    return measures


def _passages(found: Hits, track: Track, ear: Ear, examples: Hits) -> Hits:
    """Each run that holds a candidate, as a copy of its best one, with its edges moved to those of candidates."""
    window_s, shown_s = CELLS_PER_WINDOW * track.cell_s, _durations_s(examples)
    if shown_s.max() < window_s:
        return found[:0]
    height = max(ear.facts["agreement"], 2 * ear.spread, 0.2)
    starts, stops = track.runs(height, examples)
    is_long = (stops - starts) * track.cell_s >= _SHORTEST_RUN * shown_s.min()
    starts, stops = starts[is_long], stops[is_long]
    best = _best_within(found, *cells_of(found, track.cell_s), starts, stops)
    runs, starts, stops = found[best[best >= 0]], starts[best >= 0], stops[best >= 0]
    for name, keys in (("start_s", starts), ("end_s", stops)):
        own_s = parts_of(keys)[2].astype(np.float64) * track.cell_s
        on_line_s = on_one_line(runs, own_s)
        shifts_s = _nearest(np.sort(on_one_line(found, found[name])), on_line_s) - on_line_s
        runs[name] = own_s + np.where(np.abs(shifts_s) <= window_s / 2, shifts_s, 0)
    return runs[_durations_s(runs) >= track.cell_s]


def _best_within(found: Hits, firsts: Ints, lasts: Ints, starts: Ints, stops: Ints) -> Ints:
    """For each run, the row of the best candidate that reaches into it, or -1."""
    order = np.argsort(firsts, kind="stable")
    froms = np.searchsorted(np.maximum.accumulate(lasts[order]), starts, side="right")
    spans, scores = (
        zip(froms.tolist(), np.searchsorted(firsts[order], stops).tolist(), strict=True),
        found["score"][order],
    )
    return np.array([order[a + scores[a:b].argmax()] if a < b else -1 for a, b in spans], np.int64)


def _nearest(rising: Doubles, values: Doubles) -> Doubles:
    return np.asarray(rising[np.searchsorted((rising[1:] + rising[:-1]) / 2, values)])


def _strengths(hits: Hits) -> Doubles:
    """The root of the odds, so that a sum is not all its best term."""
    return np.asarray(np.exp(0.5 * np.clip(log_odds_of(hits["score"]), *_LOG_ODDS_RANGE)), float)


def _middles_s(places: Hits) -> Doubles:
    return on_one_line(places, (places["start_s"] + places["end_s"]) / 2)


def _durations_s(places: Hits) -> Doubles:
    return np.asarray(places["end_s"] - places["start_s"])
