"""Which grid each recording is searched on, and which stretches the search learns the collection from."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from harken.core.arrays import Doubles, Floats
from harken.core.errors import InputError
from harken.core.recordings import Recording
from harken.search.batches import lots
from harken.search.examples import Example, durations_s, own_spectra, trimmed
from harken.search.focus import blurred, kinds_of, unit
from harken.search.grid import Grid, choose_grid
from harken.search.query import Query
from harken.search.stretches import LevelReader, Stretch, Stretches

_SAMPLE_CELLS = 200_000
_FAINTEST_SALIENCE, _CLEAR_SALIENCE = 0.3, 8
_OTHER_VOICE_COSINE = 0.3
_CONTEXT_ABOVE = 2.5
"""Bands up to this multiple of the sound's top frequency help to tell it from broader ones."""


@dataclass(frozen=True, slots=True)
class Plan:
    groups: dict[Grid, list[Recording]]
    voices: list[list[Example]]
    """All the examples, then each group of them that keeps to bands of its own, where the rest would drown it."""
    too_low: list[Recording]
    """Recordings whose Nyquist frequency lies under most of the sound."""


def plan_search(reader: LevelReader, examples: Sequence[Example], recordings: Sequence[Recording]) -> Plan:
    """A recording that lacks some of the sound's bands is compared with the examples on the bands that it has."""
    examples = [trimmed(reader, example) for example in examples]
    durations, rates_hz = durations_s(examples), {recording.header.rate_hz for recording in recordings}
    rate_hz = min(example.recording.header.rate_hz for example in examples)
    survey = choose_grid(durations, rate_hz=rate_hz)
    spectra = own_spectra(reader, examples, survey)
    if spectra.max() < _FAINTEST_SALIENCE:
        others = " Nor does any other example." * (len(examples) > 1)
        raise InputError(
            f"{examples[0].origin}: the example is silent: it does not stand out from the background.{others} "
            "Check the times, and the frequency bounds if there are any."
        )
    middle_hz, high_hz = _reach_hz(spectra, survey)
    top_rate_hz = max(rates_hz | {example.recording.header.rate_hz for example in examples})
    whole_hz = min([_CONTEXT_ABOVE * high_hz, rate_hz / 2] + [rate / 2 for rate in rates_hz if rate / 2 >= high_hz])
    grids = {
        rate: choose_grid(durations, rate_hz=min(rate, rate_hz), high_hz=high_hz, top_rate_hz=top_rate_hz).below(
            min(whole_hz, rate / 2)
        )
        for rate in rates_hz
        if rate / 2 >= middle_hz
    }
    by_grid, too_low = defaultdict(list), []
    for recording in recordings:
        if grid := grids.get(recording.header.rate_hz):
            by_grid[grid.knee_hz, grid.bands, grid.clock_hz].append(recording)
        else:
            too_low.append(recording)
    shared = [
        (min((grids[one.header.rate_hz] for one in group), key=lambda grid: grid.fast_clock_hz), group)
        for group in by_grid.values()
    ]
    return Plan(dict(shared), _voices(examples, spectra), too_low)


def spectrum_of(reader: LevelReader, examples: Sequence[Example], *, rate_hz: int) -> tuple[Doubles, Floats]:
    """The centres of some bands, and each one's share of what the examples add to their surroundings."""
    examples = [trimmed(reader, example) for example in examples]
    survey = choose_grid(durations_s(examples), rate_hz=rate_hz)
    powers, edges_hz = (own_spectra(reader, examples, survey) ** 2).sum(axis=0), np.array(survey.bands.edges_hz)
    return (edges_hz[:-1] + edges_hz[1:]) / 2, powers / (powers.sum() + np.float32(1e-9))


def _voices(examples: Sequence[Example], spectra: Floats) -> list[list[Example]]:
    kinds = kinds_of(blurred(unit(spectra + np.float32(1e-6)) ** 2, 1.5), least_cosine=_OTHER_VOICE_COSINE)
    groups = [np.flatnonzero(kinds == kind).tolist() for kind in range(kinds.max() + 1)] if kinds.any() else []
    # One faint example in other bands is more often another animal that overlaps it than a voice of its own.
    own = [rows for rows in groups if len(rows) > 1 or spectra[rows].max() >= _CLEAR_SALIENCE]
    return [list(examples), *([examples[row] for row in rows] for rows in own)]


def _reach_hz(spectra: Floats, grid: Grid) -> tuple[float, float]:
    """The frequencies under which a third and nearly all of the sound lie."""
    shares = np.cumsum((unit(spectra + np.float32(1e-6)) ** 2).mean(axis=0))
    middle, high = np.searchsorted(shares, np.array([1 / 3, 0.97]) * shares[-1])
    return grid.bands.edges_hz[middle + 1], grid.bands.edges_hz[high + 1]


def choose_sample(query: Query, every: Stretches, *, seed: int) -> list[Stretch]:
    """The examples' own stretches, then others by lot, up to a size that does not grow with the archive."""
    order = np.argsort(lots(every, f"sample {seed}"), kind="stable")
    drawn = order[: np.searchsorted(every.n_cells[order].cumsum(), _SAMPLE_CELLS) + 1]
    sample: dict[Stretch, None] = {}
    n_cells = 0
    for stretches, most in ((query.stretches, _SAMPLE_CELLS / 2), (every.take(drawn), _SAMPLE_CELLS)):
        for stretch in stretches:
            if n_cells >= most:
                break
            n_cells += stretch.n_cells * (stretch not in sample)
            sample[stretch] = None
    return sorted(sample, key=lambda stretch: (stretch.recording.id, stretch.start))
