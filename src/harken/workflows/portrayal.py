"""What describes corpora beside the tests: coverage, what the clusters agree with, curves and transitions."""

import math
from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np
import pandas as pd
from numpy.random import Generator

from harken.core.arrays import Bools, Doubles, Floats, Ints
from harken.sequences.continuous import (
    FEWEST_COVERED,
    area_under,
    coverage_curve,
    coverage_sizes,
    less_means,
    standardised,
)
from harken.sequences.resampling import Estimate, resampled
from harken.sequences.sources import share_between
from harken.workflows.corpora import Corpus
from harken.workflows.findings import Finding, figure
from harken.workflows.ordering import as_numbers
from harken.workflows.samples import Sample, keyed

COVERAGE, CLUSTERS = "coverage", "clusters"
_DRAWS, _HALVES, _CURVE_POINTS = 20, 60, 24
_MOST_CATEGORIES = 1000


def coverage(corpora: Sequence[Corpus], *, seed: int) -> tuple[list[Finding], pd.DataFrame]:
    """Of those that have audio, on descriptors that are standardised over an equal number of events from each."""
    described = {one.name: (one.physical.values, one.layout.sources) for one in corpora if one.physical is not None}
    n_events, findings, curves = min((len(values) for values, _ in described.values()), default=0), [], []
    if n_events < FEWEST_COVERED:
        reason = f"Not estimated: it takes {FEWEST_COVERED} events of each corpus."
        findings = [Finding(name, COVERAGE, "coverage", Estimate(math.nan), reason) for name in described]
        return findings, pd.DataFrame(columns=["corpus", "measure", "reference_events", "distance"])
    joint = np.concatenate(
        [keyed(seed, name).permutation(values)[:n_events] for name, (values, _) in described.items()]
    )
    n_held, sizes = coverage_sizes(n_events)
    for name, (values, sources) in described.items():
        scaled, rng = standardised(values, joint), keyed(seed, name, COVERAGE)
        for measure, points, how in (
            ("coverage", scaled, ""),
            ("coverage_within_sources", less_means(scaled, sources), "With each source's mean removed, "),
        ):
            curve = coverage_curve(points, n_held, sizes, rng=rng, draws=_DRAWS)
            again = partial(_area_of_sources, points, sources, n_events, rng)
            (area,) = resampled(
                np.array([area_under(curve, sizes)]), again, np.bincount(sources), rng=rng, count=_HALVES
            )
            words = (
                f"{how}a new event lies {figure(area)} standard deviations from the nearest of {sizes[0]} to "
                f"{sizes[-1]:,} others."
            )
            findings.append(Finding(name, COVERAGE, measure, area, words[0].upper() + words[1:]))
            curves.append(
                pd.DataFrame({"corpus": name, "measure": measure, "reference_events": sizes, "distance": curve})
            )
    return findings, pd.concat(curves, ignore_index=True)


def _area_of_sources(points: Floats, sources: Ints, n_events: int, rng: Generator, is_kept: Bools) -> Doubles:
    """On smaller reference sets, which half of the sources can fill."""
    (n_held, sizes), own = coverage_sizes(max(n_events // 4, FEWEST_COVERED)), points[is_kept[sources]]
    if len(own) < n_held + sizes[-1]:
        return np.array([np.nan])
    return np.array([area_under(coverage_curve(own, n_held, sizes, rng=rng, draws=4), sizes)])


def cluster_checks(corpus: Corpus, types: Ints) -> list[Finding]:
    """Clusters against what the events' own fields say."""
    from sklearn.metrics import adjusted_mutual_info_score

    findings = []
    for name, texts in corpus.checks.items() if corpus.encoders else ():
        own, texts = types[texts != ""], texts[texts != ""]
        numbers, codes = as_numbers(texts), pd.factorize(texts)[0]
        if not codes.any():
            continue
        if name != "label" and not np.isnan(numbers).any():
            value, chance = (
                share_between(numbers[:, None].astype(np.float32), own),
                (len(np.unique(own)) - 1) / (len(own) - 1),
            )
            words = f"The clusters explain {value:.3f} of the variance of {name}, where chance gives {chance:.3f}."
        elif codes.max() < _MOST_CATEGORIES:
            value = float(adjusted_mutual_info_score(codes, own))
            words = (
                f"The clusters agree with {name} by an adjusted mutual information of {value:z.3f}, where "
                "chance gives 0."
            )
        else:
            continue
        findings.append(Finding(corpus.name, CLUSTERS, f"agreement with {name}", Estimate(value), words))
    return findings


def accumulation_curves(samples: Sequence[Sample], *, seed: int) -> pd.DataFrame:
    """The mean number of types among the first events, over random orders of the blocks."""
    parts = []
    for sample in samples:
        rng, seen = keyed(seed, sample.name, "curve"), []
        sizes = np.unique(np.geomspace(1, len(sample.blocks.rows), _CURVE_POINTS).round().astype(np.int64))
        for _ in range(sample.effort(100, 10)):
            firsts = np.unique(
                sample.types[sample.blocks.take(rng.permutation(len(sample.blocks))).rows], return_index=True
            )[1]
            seen.append(np.searchsorted(np.sort(firsts), sizes))
        parts.append(pd.DataFrame({"corpus": sample.name, "events": sizes, "types": np.mean(seen, axis=0)}))
    return pd.concat(parts, ignore_index=True)


def transitions(samples: Sequence[Sample], names: Mapping[str, Sequence[str]]) -> pd.DataFrame:
    """The pairs inside blocks. `share` is of those that begin with the same type. Clusters are numbered."""
    parts = []
    for sample in samples:
        seconds = sample.blocks.rows[(sample.blocks.steps > 0) & sample.is_ordered]
        called = np.array(names[sample.name] or [str(one + 1) for one in range(sample.types.max() + 1)], object)
        pairs = pd.DataFrame({"current": called[sample.types[seconds - 1]], "next": called[sample.types[seconds]]})
        counts = pairs.groupby(["current", "next"]).size().reset_index(name="pairs")
        counts.insert(0, "corpus", sample.name)
        parts.append(counts.assign(share=counts["pairs"] / counts.groupby("current")["pairs"].transform("sum")))
    return pd.concat(parts, ignore_index=True)


def sizes_table(corpora: Sequence[Corpus], samples: Sequence[Sample]) -> pd.DataFrame:
    rows = [
        {
            "corpus": corpus.name,
            "all_events": len(corpus.layout),
            "events": sample.blocks.count_runs(1),
            "blocks": len(sample.blocks),
            "pairs": sample.blocks.count_runs(2) * sample.is_ordered,
            "triples": sample.blocks.count_runs(3) * sample.is_ordered,
            "types": len(np.unique(sample.types[sample.blocks.rows])),
            "sources": int(sample.sources.max()) + 1,
            "source": corpus.source_name,
            "types_from": ", ".join(view.name for view in sample.views) or corpus.plan.type,
        }
        for corpus, sample in zip(corpora, samples, strict=True)
    ]
    return pd.DataFrame(rows)
