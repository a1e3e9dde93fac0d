"""The profile of every corpus for every encoder, K, draw and variant."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np

from harken.core.arrays import Bools, Doubles, Floats, Ints
from harken.features.descriptors import FAMILIES
from harken.jobs.runner import Pool
from harken.sequences.blocks import Blocks
from harken.sequences.clusters import coarsened, directions, points_of, types_of
from harken.sequences.examining import HALF_SHUFFLES, of_sources, over_draws
from harken.sequences.resampling import half_of
from harken.workflows.corpora import AS_IS, PHYSICAL, Corpus
from harken.workflows.samples import FEWEST_PAIRS, keyed
from harken.workflows.study import Study

METADATA = "metadata alone"
_VARIANT_DRAWS, _HALVES = 10, 40
_MOST_MARKED_SOURCES = 500


class Setting(NamedTuple):
    variant: str
    encoder: str
    """Or a family of descriptors, where the variant is `PHYSICAL`."""
    k: int


GIVEN = Setting(AS_IS, "", 0)
"""Of types that come from a field."""


class Measured(NamedTuple):
    types: Ints
    profiles: Doubles
    """By draw."""
    deviations: Doubles
    """Of the profile of half the sources from that of the whole draw. Each setting has the same halves."""


@dataclass(frozen=True)
class Grid:
    study: Study
    corpora: Sequence[Corpus]
    measured: Mapping[tuple[str, Setting], Measured]

    def settings(self, variant: str) -> list[Setting]:
        return _settings(self.study, self.corpora, variant)

    def of(self, corpus: Corpus, setting: Setting) -> Measured | None:
        own = _resolved(corpus, setting)
        return None if own is None else self.measured[corpus.name, own]

    def profiles(self, settings: Sequence[Setting]) -> Doubles:
        """Of shape (settings, draws, corpora, `PROFILE`); NaN for a corpus to which a setting does not apply."""
        n_draws = self.study.draws if settings[0].variant == AS_IS else min(self.study.draws, _VARIANT_DRAWS)
        out = np.full((len(settings), n_draws, len(self.corpora), 6), np.nan)
        for (row, setting), (column, corpus) in product(enumerate(settings), enumerate(self.corpora)):
            if found := self.of(corpus, setting):
                out[row, :, column] = found.profiles[np.arange(n_draws) % len(found.profiles)]
        return out


def measure_grid(study: Study, corpora: Sequence[Corpus], draws: Mapping[str, Sequence[Blocks]], pool: Pool) -> Grid:
    settings = [
        one for variant in (AS_IS, *study.variants, PHYSICAL, METADATA) for one in _settings(study, corpora, variant)
    ]
    wanted = dict.fromkeys(
        (at, own) for at, corpus in enumerate(corpora) for one in settings if (own := _resolved(corpus, one))
    )
    run = partial(pool.here().run, reads=lambda _: [])
    groups: dict[tuple[int, str, str], list[Setting]] = {}
    for at, own in wanted:
        groups.setdefault(
            (at, own.encoder, AS_IS if own.variant in ("coarsening", "geometry") else own.variant), []
        ).append(own)
    tasks = [(corpora[at].name, *_values(corpora[at], own[0]), own) for (at, _, _), own in groups.items()]
    typed = {
        (at, own): types
        for (at, _, _), part in zip(groups, run(partial(_cluster, study.seed), tasks, title="Clustering"), strict=True)
        for own, types in part
    }
    jobs = [_job(corpora[at], own, types, draws[corpora[at].name]) for (at, own), types in typed.items()]
    results = run(partial(_measure, study.seed, study.shuffles), jobs, title="Measuring")
    return Grid(study, corpora, {(job.corpus, job.setting): result for job, result in zip(jobs, results, strict=True)})


def _settings(study: Study, corpora: Sequence[Corpus], variant: str) -> list[Setting]:
    """None for a variant that changes nothing."""
    described = [one.physical for one in corpora if one.physical is not None]
    if variant == PHYSICAL:
        columns = set(described[0].facts.columns) if len(described) > 1 else set()
        return [
            Setting(variant, name, k)
            for name, family in FAMILIES.items()
            if columns >= set(family.columns)
            for k in study.k
        ]
    is_clustered = any(one.encoders for one in corpora)
    if variant == METADATA:
        return [Setting(variant, "", k) for k in study.k] * (is_clustered or len(described) > 1)
    shared = study.encoders if any(one.encoders and not one.plan.encoder for one in corpora) else [""]
    settings = [Setting(variant, encoder, k) for encoder in shared for k in (study.k if is_clustered else [0])]
    changes = any((own := _resolved(corpus, one)) and own.variant == variant for corpus in corpora for one in settings)
    return settings * changes


def _resolved(corpus: Corpus, setting: Setting) -> Setting | None:
    """What a setting comes to for one corpus."""
    if setting.variant in (PHYSICAL, METADATA):
        return None if setting.variant == PHYSICAL and corpus.physical is None else setting
    if corpus.types is not None:
        return GIVEN
    encoder = corpus.plan.encoder or setting.encoder
    applies = setting.variant in ("coarsening", "geometry") or (encoder, setting.variant) in corpus.views
    return Setting(setting.variant if applies else AS_IS, encoder, setting.k)


def _values(corpus: Corpus, setting: Setting) -> tuple[Floats | Ints, bool]:
    """What is clustered, and whether its units are mixed; or the types themselves."""
    if setting == GIVEN and corpus.types is not None:
        return corpus.types, False
    if setting.variant == METADATA:
        marks = np.eye(min(corpus.layout.sources.max() + 1, _MOST_MARKED_SOURCES), dtype=np.float32)
        return np.column_stack(
            [marks[corpus.layout.sources % len(marks)], corpus.layout.positions.astype(np.float32)]
        ), False
    if setting.variant == PHYSICAL:
        view = corpus.views[PHYSICAL, AS_IS]
        return view.values[:, np.isin(view.facts.columns, FAMILIES[setting.encoder].columns)], True
    view = corpus.views.get((setting.encoder, setting.variant), corpus.views[setting.encoder, AS_IS])
    return view.values, view.facts.has_mixed_units


def _cluster(seed: int, task: tuple[str, Floats | Ints, bool, list[Setting]]) -> list[tuple[Setting, Ints]]:
    name, values, has_mixed_units, settings = task
    if settings == [GIVEN]:
        return [(GIVEN, np.asarray(values, np.int64))]
    points = points_of(np.asarray(values, np.float32), has_mixed_units=has_mixed_units)
    typed: dict[Setting, Ints] = {}
    for one in settings:
        # A variant starts from the same seed, so that it differs by what it changes.
        own, rng = directions(points) if one.variant == "geometry" else points, keyed(seed, name, one.encoder, one.k)
        is_coarse = one.variant == "coarsening"
        typed[one] = (
            coarsened(points, typed[one._replace(variant=AS_IS)]) if is_coarse else types_of(own, one.k, rng=rng)
        )
    return list(typed.items())


class _Job(NamedTuple):
    corpus: str
    setting: Setting
    types: Ints
    draws: Sequence[Blocks]
    sources: Ints
    is_ordered: bool


def _job(corpus: Corpus, setting: Setting, types: Ints, draws: Sequence[Blocks]) -> _Job:
    """What cannot be estimated gets no cells, and so no rank."""
    has_order = corpus.plan.ordered and draws[0].count_runs(2) >= FEWEST_PAIRS and bool(np.ptp(types))
    return _Job(corpus.name, setting, types, draws, corpus.layout.sources, has_order)


def _measure(seed: int, shuffles: int, job: _Job) -> Measured:
    rng, is_main = keyed(seed, job.corpus, *job.setting), job.setting.variant == AS_IS
    draws = job.draws if is_main else job.draws[:_VARIANT_DRAWS]
    profiles, deviations = over_draws(job.types, draws, rng=rng, shuffles=shuffles * job.is_ordered), []
    profiles[:, 1] = profiles[:, 1] if job.is_ordered else np.nan
    for turn, is_kept in enumerate(_halves(job, seed) if is_main else ()):
        part = of_sources(
            job.types, draws[turn % len(draws)], is_kept, rng=rng, shuffles=HALF_SHUFFLES * job.is_ordered
        )
        deviations.append(part - profiles[turn % len(draws)])
    return Measured(job.types, profiles, np.array(deviations))


def _halves(job: _Job, seed: int) -> Iterator[Bools]:
    rng = keyed(seed, job.corpus, "halves")
    return (half_of(int(job.sources.max()) + 1, rng=rng)[job.sources] for _ in range(_HALVES))
