"""From the grid to each corpus's profile and ranks, how stable those are, and the differences between corpora."""

import math
import warnings
from collections.abc import Mapping, Sequence
from itertools import combinations, groupby, product

import numpy as np
import pandas as pd

from harken.core.arrays import Doubles
from harken.sequences.measures import ORDER, PROFILE
from harken.sequences.ranks import RANKED, agreement, ranks_of
from harken.sequences.resampling import Estimate, errors_from, freedom_of
from harken.stats.rank_tests import holm
from harken.workflows.analyses import SHUFFLED, profile_findings
from harken.workflows.corpora import AS_IS, PHYSICAL, Corpus
from harken.workflows.findings import LEVEL, MEASURES, Finding, p_text
from harken.workflows.grid import METADATA, Grid, Setting
from harken.workflows.samples import Sample

_CONTRAST_COLUMNS = [
    "analysis",
    "measure",
    "corpus",
    "other",
    "difference",
    "low",
    "high",
    "p_holm",
    "settings",
    "settings_agreeing",
    "sentence",
]


def grid_findings(grid: Grid, samples: Sequence[Sample]) -> list[Finding]:
    """The mean over settings and draws. Its interval is that of one matched draw."""
    return [
        one
        for corpus, sample in zip(grid.corpora, samples, strict=True)
        for one in profile_findings(
            corpus.name, _estimates(grid, corpus, grid.settings(AS_IS)), [math.nan] * len(ORDER), sample.why_no_order
        )
    ]


def _estimates(grid: Grid, corpus: Corpus, settings: Sequence[Setting]) -> list[Estimate]:
    found, sizes = (
        [one for setting in settings if (one := grid.of(corpus, setting))],
        np.bincount(corpus.layout.sources),
    )
    values = np.mean([one.profiles.mean(axis=0) for one in found], axis=0)
    errors = errors_from(np.mean([one.deviations for one in found], axis=0), len(sizes))
    return [
        Estimate(value, error, freedom_of(sizes)) for value, error in zip(values.tolist(), errors.tolist(), strict=True)
    ]


def grid_tables(grid: Grid) -> dict[str, pd.DataFrame]:
    names, main = [one.name for one in grid.corpora], grid.profiles(grid.settings(AS_IS))
    variants = {
        one: settings for one in (AS_IS, *grid.study.variants, PHYSICAL, METADATA) if (settings := grid.settings(one))
    }
    ranks = ranks_of(main.mean(axis=(0, 1)))
    with warnings.catch_warnings(action="ignore"):  # A corpus may have no rank at all.
        mean_ranks = np.nanmean(ranks_of(main), axis=(0, 1, 3))
    is_whole = ~np.isnan(ranks).any(axis=1)
    table = pd.DataFrame(ranks, columns=list(RANKED)).assign(mean_rank=np.where(is_whole, mean_ranks, np.nan))
    table.insert(0, "corpus", names)
    stability = [
        _stability(names, one, grid.profiles(settings), ranks)
        for one, settings in variants.items()
        if one not in (PHYSICAL, METADATA)
    ]
    return {
        "cells": pd.concat(
            [_cells(names, settings, grid.profiles(settings)) for settings in variants.values()], ignore_index=True
        ),
        "ranks": table,
        "stability": pd.concat(stability, ignore_index=True),
        "agreement": _agreement(
            grid, [*variants.get(PHYSICAL, []), *variants.get(METADATA, [])], main.mean(axis=(0, 1))
        ),
    }


def _cells(names: Sequence[str], settings: Sequence[Setting], profiles: Doubles) -> pd.DataFrame:
    keys = [(*setting, draw + 1, name) for setting, draw, name in product(settings, range(profiles.shape[1]), names)]
    values = np.concatenate([profiles, ranks_of(profiles)], axis=-1).reshape(len(keys), -1)
    table = pd.DataFrame(keys, columns=[*Setting._fields, "draw", "corpus"])
    return table.join(pd.DataFrame(values, columns=[*PROFILE, *(f"{name}_rank" for name in RANKED)]))


def _stability(names: Sequence[str], variant: str, profiles: Doubles, ranks: Doubles) -> pd.DataFrame:
    cells = ranks_of(profiles).reshape(-1, *ranks.shape)
    rows = [
        (
            variant,
            name,
            measure,
            ranks[at],
            len(cells),
            np.mean(cells[:, *at] == ranks[at]),
            np.mean(cells[:, *at] <= 2),
        )
        for (name, measure), at in zip(product(names, RANKED), np.ndindex(ranks.shape), strict=True)
        if not np.isnan(ranks[at])
    ]
    return pd.DataFrame(
        rows, columns=["variant", "corpus", "measure", "rank", "cells", "share_same_rank", "share_top_two"]
    )


def _agreement(grid: Grid, settings: Sequence[Setting], main: Doubles) -> pd.DataFrame:
    rows = []
    for (variant, family), own in groupby(settings, key=lambda one: one[:2]):
        profile = grid.profiles(list(own)).mean(axis=(0, 1))
        rho = agreement(ranks_of(profile), ranks_of(np.where(np.isnan(profile), np.nan, main)))
        rows.append((family or variant, int((~np.isnan(profile[:, 0])).sum()), rho))
    return pd.DataFrame(rows, columns=["types_from", "corpora", "rho"])


def contrasts_table(grid: Grid, findings: Sequence[Finding]) -> pd.DataFrame:
    """For each measure, every pair of corpora. Intervals and p-values allow for the number of pairs."""
    families: dict[tuple[str, str], list[Finding]] = {}
    for one in (one for one in findings if not math.isnan(one.estimate.error)):
        families.setdefault((one.analysis, one.measure), []).append(one)
    by_setting = {
        corpus.name: [_estimates(grid, corpus, [one]) for one in grid.settings(AS_IS)] for corpus in grid.corpora
    }
    rows = []
    for (analysis, measure), own in families.items():
        pairs = list(combinations(sorted(own, key=lambda one: -one.estimate.value), 2))
        gaps = [first.estimate.less(second.estimate) for first, second in pairs]
        for (first, second), gap, p_value in zip(
            pairs, gaps, holm(np.array([one.p_not_zero for one in gaps])).tolist(), strict=True
        ):
            low, high = gap.interval(len(pairs))
            support = _support(by_setting, first, second) if analysis == SHUFFLED else (None, None)
            verdict = "is higher than" if p_value <= LEVEL else "cannot be told from"
            sentence = (
                f"{MEASURES[measure][0]}: {first.corpus} {verdict} {second.corpus} (by {gap.value:z.3f}, {low:z.3f} "
                f"to {high:z.3f}; {p_text(p_value)})."
            )
            rows.append(
                (analysis, measure, first.corpus, second.corpus, gap.value, low, high, p_value, *support, sentence)
            )
    return pd.DataFrame(rows, columns=_CONTRAST_COLUMNS).astype({"settings": "Int64", "settings_agreeing": "Int64"})


def _support(by_setting: Mapping[str, list[list[Estimate]]], first: Finding, second: Finding) -> tuple[int, int]:
    """The settings of encoder and K, and those in which the difference's own interval lies above zero."""
    at, pairs = PROFILE.index(first.measure), zip(by_setting[first.corpus], by_setting[second.corpus], strict=True)
    lows = [one[at].less(other[at]).interval()[0] for one, other in pairs]
    return len(lows), sum(low > 0 for low in lows)
