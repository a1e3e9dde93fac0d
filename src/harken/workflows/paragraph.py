"""The methods of `structure` and `compare`, as a paragraph for a paper."""

from collections.abc import Sequence

from harken import __version__
from harken.core.words import counted, some
from harken.encoders.prepared import SHORTEST_S, is_paddable
from harken.sequences.blocks import BLOCK_EVENTS
from harken.sequences.context import N_FOLDS
from harken.sequences.resampling import FEWEST_SOURCES
from harken.workflows.corpora import AS_IS, Corpus
from harken.workflows.grid import Grid
from harken.workflows.samples import MOST_SAMPLED, Sample

_MEASURES = (
    "Accumulation is the slope of log types on log events at the ends of blocks, averaged over 100 random "
    "orders of the "
    "blocks. Gain is the mutual information of successive types within blocks, with the Miller-Madow correction; "
    "dependence is the gain less its mean over {shuffles} shuffles within blocks. Recurrence is the size under RePair "
    "(symbols left plus two per rule), LZ77 (phrases) and DEFLATE (bytes, level 6) over the mean size of "
    "those shuffles."
)
_STRICT = (
    "The strict null permuted types {strict} times within each source and eighth of a sequence, with quarters and "
    "sixteenths as checks."
)
_CONTEXT = (
    "Longer context is the gain in log likelihood of interpolated Markov models of orders 1 to 3, "
    f"in up to {N_FOLDS} folds of whole sources."
)
_INTERVALS = (
    "Intervals are 95% t intervals, with standard errors from random halves of the sources, drawn without replacement."
)
_VARIANTS = {
    "coarsening": "clusters joined to half their number",
    "geometry": "cosine distances",
    "level": "events at equal RMS level",
    "padding": "padding by reflection",
}


def structure_methods(corpus: Corpus, sample: Sample, *, seed: int) -> str:
    cut = f"The {_size(sample)} came from cutting each sequence into runs of {BLOCK_EVENTS} events and a remainder."
    measures = _MEASURES.format(shuffles=sample.effort(999, 49))
    return _joined([_types(corpus, sample, [sample.k]), cut, measures, *_further([corpus], [sample])], seed)


def study_methods(grid: Grid, samples: Sequence[Sample]) -> str:
    study, variants = grid.study, [_VARIANTS[one] for one in grid.study.variants if grid.settings(one)]
    whole = [one.name for one in samples if len(one.layout) == len(one.blocks.rows)]
    merged = ", and types merged over the encoders by co-association" * any(len(one.views) > 1 for one in samples)
    parts = [
        *(f"{one.name}: {_types(one, sample, study.k)}" for one, sample in zip(grid.corpora, samples, strict=True)),
        f"Sequences were cut into runs of up to {BLOCK_EVENTS} events, and each corpus gave "
        f"{counted(study.draws, 'draw')} of "
        f"non-overlapping spans with the same lengths: {_size(samples[0])}.",
        f"There was only one possible draw of {some(whole, len(whole))}." * bool(whole),
        f"At most {study.pool:,} events of a corpus were encoded, from sequences at random."
        * any(one.physical for one in grid.corpora),
        _MEASURES.format(shuffles=study.shuffles),
        (
            "Each corpus was ranked on the means over encoders, K and draws for accumulation, dependence and the "
            "mean of its three recurrence ranks."
        ),
        f"Ranks were also taken, on up to 10 draws, with {', '.join(variants)}." * bool(variants),
        "The further tests used the first draw"
        + f" at K = {samples[0].k}" * any(one.views for one in samples)
        + f"{merged}.",
        *_further(grid.corpora, samples),
        (
            "For each measure, differences between corpora have Welch's t tests with Holm's adjustment, and "
            "Bonferroni's simultaneous intervals."
        )
        * (sum(map(_has_intervals, samples)) > 1),
    ]
    return _joined(parts, study.seed)


def _size(sample: Sample) -> str:
    blocks = sample.blocks
    return (
        f"{counted(len(blocks), 'block')} ({blocks.count_runs(1):,} events, {blocks.count_runs(2):,} pairs, "
        f"{blocks.count_runs(3):,} triples)"
    )


def _types(corpus: Corpus, sample: Sample, ks: Sequence[int]) -> str:
    sources = (
        f"{counted(len(corpus.layout), 'event')} of {counted(int(corpus.layout.sources.max()) + 1, 'source')} "
        f"({corpus.source_name})"
    )
    unordered = " Their order was unknown, so it was made random and not measured." * (not sample.is_ordered)
    if not sample.views:
        return f"The {sources} had their types from the field {corpus.plan.type}.{unordered}"
    names = ", ".join(view.name for view in sample.views)
    return (
        f"The {sources} had their types from K-means (K = {', '.join(map(str, ks))}) on the principal "
        f"components of {names}.{unordered}"
    )


def _further(corpora: Sequence[Corpus], samples: Sequence[Sample]) -> list[str]:
    described = [one.physical for one in corpora if one.physical is not None]
    pads = any(is_paddable(one.views[name, AS_IS].facts) and one.physical for one in corpora for name in one.encoders)
    bands = " or ".join(dict.fromkeys("{:g} to {:g} Hz".format(*one.facts.band_hz) for one in described))
    ordered = [one for one in samples if not one.why_no_order]
    held_out = [one for one in ordered if one.sources.any()]
    return [
        _STRICT.format(strict=samples[0].effort(500, 24)) * bool(ordered),
        _CONTEXT * bool(held_out),
        (
            "For longer context, scaling, components and clusters were fitted on the training sources alone, "
            f"{counted(samples[0].n_clusterings, 'time')} over."
        )
        * any(one.views for one in held_out),
        f"Held-out prediction and the source controls used up to {MOST_SAMPLED:,} events, in random blocks."
        * (len(samples[0].blocks.rows) > MOST_SAMPLED),
        "Tests against a null are one-sided." * bool(ordered),
        _INTERVALS * any(map(_has_intervals, samples)),
        f"Events under {SHORTEST_S} s were padded with zeros on the right, except for bands and descriptors." * pads,
        f"Coverage, ridge prediction of the next event and the source controls used physical descriptors of {bands}."
        * bool(described),
    ]


def _has_intervals(sample: Sample) -> bool:
    return int(sample.layout.sources.max()) + 1 >= FEWEST_SOURCES


def _joined(parts: Sequence[str], seed: int) -> str:
    return " ".join([*filter(None, parts), f"The analysis was run with Harken {__version__} and the seed {seed}."])
