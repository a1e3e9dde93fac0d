"""The analyses of one corpus's blocks. Each is a pure task that gives its findings."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np
from numpy.random import Generator

from harken.core.arrays import Ints
from harken.jobs.runner import Pool
from harken.sequences.clusters import consensus, points_of, types_of
from harken.sequences.context import N_FOLDS, ORDERS, Step, context_steps, mean_gains_bits, source_folds
from harken.sequences.continuous import predict_next, standardised
from harken.sequences.entropy import accumulation
from harken.sequences.examining import HALF_SHUFFLES, with_intervals
from harken.sequences.measures import ORDER, PROFILE, against_shuffles
from harken.sequences.resampling import Estimate
from harken.sequences.sources import Association, across_sources, cramers_v, share_between, within_sources
from harken.workflows.findings import LEVEL, Finding, figure, p_text
from harken.workflows.samples import FEWEST_PAIRS, Sample, keyed

SHUFFLED, CONTEXT, CONTINUOUS, SOURCES = "shuffled blocks", "longer context", "continuous", "sources"
STRICT = {f"source and position, {n_bins} bins": n_bins for n_bins in (8, 4, 16)}
_COMPRESSORS = {"repair": "RePair", "lz": "LZ77", "deflate": "DEFLATE"}
_ASSOCIATIONS = {
    "source_v": "The types depend on the source with a Cramér's V of {:.3f}",
    "source_r2": "Sources differ by {:.3f} of the variance of the measurements",
    "within_source_r2": "Within sources, the types explain {:.3f} of the variance of the measurements",
}


Analysis = Callable[[Sample, Generator], list[Finding]]


def examine(samples: Sequence[Sample], pool: Pool, *, seed: int, with_profile: bool) -> list[Finding]:
    names = [name for name in ANALYSES if with_profile or name != SHUFFLED]
    tasks = [(sample, name) for sample in samples for name in names]
    return [
        one for part in pool.here().run(partial(_run, seed), tasks, title="Testing", reads=lambda _: []) for one in part
    ]


def _run(seed: int, task: tuple[Sample, str]) -> list[Finding]:
    sample, name = task
    return ANALYSES[name](sample, keyed(seed, sample.name, name))


def order_sentence(measure: str, estimate: Estimate, p_value: float, null: str) -> str:
    test = "" if math.isnan(p_value) else f"; {p_text(p_value)}" + ", which chance could give" * (p_value > LEVEL)
    if measure == "dependence_bits":
        return f"An event tells {figure(estimate, ' bits')} more of the next than {null}{test}."
    return f"{_COMPRESSORS[measure]} needs {figure(estimate)} of the room that it needs {null}{test}."


def profile_findings(
    name: str, estimates: Sequence[Estimate], p_values: Sequence[float], why_no_order: str | None
) -> list[Finding]:
    beta, gain, *others = estimates
    sentences = [
        f"The types seen grow with the events seen at a log-log slope of {figure(beta)}. "
        "With a fixed set of types, that "
        "measures how uneven and source-bound they are, not the growth of a vocabulary.",
        (
            f"Knowing an event takes {figure(gain, ' bits')} from the uncertainty of the next, through order and "
            "through who is calling."
        ),
        *(order_sentence(*parts, "in shuffled blocks") for parts in zip(ORDER, others, p_values, strict=True)),
    ]
    findings = []
    for measure, estimate, sentence, p_value in zip(
        PROFILE, estimates, sentences, [math.nan, math.nan, *p_values], strict=True
    ):
        reason = "it takes three blocks" * math.isnan(beta.value) if measure == "beta" else why_no_order
        parts = (Estimate(math.nan), f"Not estimated: {reason}.") if reason else (estimate, sentence, p_value)
        findings.append(Finding(name, SHUFFLED, measure, *parts))
    return findings


def _against_null(
    sample: Sample, rng: Generator, shuffles: int, strata: Ints | None, *, halves: int
) -> tuple[list[Estimate], list[float]]:
    types, blocks = sample.types, sample.blocks
    excess = against_shuffles(types, blocks, rng=rng, shuffles=shuffles, strata=strata)
    values = np.array([accumulation(types[blocks.rows], blocks.lengths, rng=rng), excess.gain_bits, *excess.values])
    each = sample.effort(HALF_SHUFFLES, 1)
    estimates = with_intervals(
        values, types, blocks, sample.layout.sources, rng=rng, halves=halves, shuffles=each, strata=strata
    )
    return estimates, excess.p_values.tolist()


def _profile(sample: Sample, rng: Generator) -> list[Finding]:
    estimates, p_values = _against_null(sample, rng, sample.effort(999, 49), None, halves=sample.effort(100, 24))
    return profile_findings(sample.name, estimates, p_values, sample.why_no_order)


def _strict(name: str, sample: Sample, rng: Generator) -> list[Finding]:
    if reason := sample.why_no_order:
        return sample.lacking(name, ORDER, reason)
    strata, is_main = sample.layout.strata(STRICT[name]), name == next(iter(STRICT))
    if np.unique(strata[sample.blocks.rows]).size > len(sample.blocks.rows) / 2:
        return sample.lacking(
            name, ORDER, "there are under two events for each source and position, so few could change places"
        )
    estimates, p_values = _against_null(
        sample, rng, sample.effort(500, 24), strata, halves=sample.effort(60, 24) * is_main
    )
    null = f"when types are shuffled within each source and 1/{STRICT[name]} of a sequence"
    return [
        Finding(sample.name, name, one, estimate, order_sentence(one, estimate, p_value, null), p_value)
        for one, estimate, p_value in zip(ORDER, estimates[2:], p_values, strict=True)
    ]


def _context(sample: Sample, rng: Generator) -> list[Finding]:
    n_clusterings, measures = sample.n_clusterings, [f"order_{order}_bits" for order in ORDERS]
    sample = sample.thinned(rng)
    if reason := sample.why_no_prediction:
        return sample.lacking(CONTEXT, measures, reason)
    folds, steps = source_folds(sample.sources, rng=rng), sample.blocks.steps
    first, *others = _typings(sample, folds, n_clusterings, rng)
    gains = np.array([mean_gains_bits(one, steps, sample.sources, folds) for one in others]).reshape(-1, len(ORDERS))
    findings = []
    for order, measure, step, repeats in zip(
        ORDERS,
        measures,
        context_steps(first, steps, sample.sources, folds, rng=rng, halves=sample.effort(60, 30)),
        gains.T,
        strict=True,
    ):
        if sample.blocks.count_runs(order + 1) < FEWEST_PAIRS:
            findings += sample.lacking(CONTEXT, [measure], f"too few runs of {order + 1} events")
            continue
        repeats = np.append(repeats, step.gain.value)
        step = Step(*(one._replace(value=one.value + repeats.mean() - step.gain.value) for one in step))
        test = f"; {p_text(step.p_value)} against both zero and shuffled blocks" * (not math.isnan(step.p_value))
        steady = f" It is positive in {(repeats > 1e-9).sum()} of {len(repeats)} clusterings." * bool(others)
        sentence = (
            f"In sources that were held out, the event {order} back adds {figure(step.gain, ' bits')} to the "
            f"prediction, which is {figure(step.over_shuffles)} more than in shuffled blocks{test}.{steady}"
        )
        findings.append(Finding(sample.name, CONTEXT, measure, step.gain, sentence, step.p_value))
    return findings


def _typings(sample: Sample, folds: Ints, count: int, rng: Generator) -> Iterator[list[Ints]]:
    """For each clustering, each fold's types. Scaling, axes and centres come from the other folds' sources alone."""
    if not sample.views:
        yield [sample.types[sample.blocks.rows]] * N_FOLDS
        return
    known = [folds != fold for fold in range(folds.max() + 1)]
    points = [
        [
            points_of(view.values[sample.blocks.rows], has_mixed_units=view.facts.has_mixed_units, is_known=one)
            for view in sample.views
        ]
        for one in known
    ]
    for _ in range(count):
        yield [
            consensus(
                [types_of(one, sample.k, rng=rng, is_known=is_known, starts=1) for one in own],
                sample.k,
                rng=rng,
                is_known=is_known,
                starts=1,
            )
            for is_known, own in zip(known, points, strict=True)
        ]


def _continuous(sample: Sample, rng: Generator) -> list[Finding]:
    if (features := sample.features) is None:
        return []
    sample = sample.thinned(rng)
    if reason := sample.why_no_prediction:
        return sample.lacking(CONTINUOUS, ["next_r2"], reason)
    rows, folds = sample.blocks.rows, source_folds(sample.sources, rng=rng)
    found = predict_next(
        features[rows],
        sample.blocks,
        sample.sources,
        folds,
        sample.layout.strata(8)[rows],
        rng=rng,
        shuffles=sample.effort(199, 39),
    )
    if math.isnan(found.r2):
        return sample.lacking(CONTINUOUS, ["next_r2"], "the measurements do not vary")
    sentence = (
        f"In sources that were held out, an event's measurements explain {found.r2:z.3f} of the variance of the "
        "next one's. "
        f"That is {figure(found.over_null)} more than when events keep only their source and position; "
        f"{p_text(found.p_value)}."
    )
    return [Finding(sample.name, CONTINUOUS, "next_r2", found.over_null, sentence, found.p_value)]


def _between_sources(sample: Sample, rng: Generator) -> list[Finding]:
    sample = sample.thinned(rng)
    rows, sources = sample.blocks.rows, sample.sources
    tests = {"source_v": partial(cramers_v, sample.types[rows])}
    if sample.features is not None:
        tests["source_r2"] = partial(share_between, standardised(sample.features[rows], sample.features[rows]))
    units, dealt = sample.layout.origins[rows], "sequences"
    if len(np.unique(units)) <= 2 * sources.max() + 1:
        units, dealt = np.cumsum(sample.blocks.steps == 0), "blocks"
    if len(sample.blocks) == sources.max() + 1 > 1:
        return sample.lacking(SOURCES, list(tests), "each source is one block, so the two cannot be told apart")
    across = partial(across_sources, sources=sources, units=units, rng=rng, shuffles=sample.effort(499, 99))
    null = f"dealing whole {dealt} to the sources at random"
    return [
        one
        for measure, statistic in (tests.items() if sources.any() else ())
        for one in _associated(sample, measure, across(statistic), null)
    ]


def _within_sources(sample: Sample, rng: Generator) -> list[Finding]:
    if (features := sample.features) is None or not np.ptp(sample.types):
        return []
    sample = sample.thinned(rng)
    rows = sample.blocks.rows
    values = standardised(features[rows], features[rows])
    found = within_sources(values, sample.types[rows], sample.sources, rng=rng, shuffles=sample.effort(499, 99))
    # Clusters explain the sounds that they were made from even where those are noise.
    return _associated(sample, "within_source_r2", found, None if sample.views else "chance")


def _sources(sample: Sample, rng: Generator) -> list[Finding]:
    return _between_sources(sample, rng) + _within_sources(sample, rng)


def _associated(sample: Sample, measure: str, found: Association, null: str | None) -> list[Finding]:
    if math.isnan(found.value):
        return []
    words = _ASSOCIATIONS[measure].format(found.value)
    if null is None:
        sentence = f"{words}. There is no test, since the types were clustered from these same sounds."
        return [Finding(sample.name, SOURCES, measure, Estimate(found.value), sentence)]
    sentence = f"{words}, where {null} gives {found.chance:.3f}; {p_text(found.p_value)}."
    return [Finding(sample.name, SOURCES, measure, Estimate(found.value), sentence, found.p_value)]


ANALYSES: dict[str, Analysis] = {
    SHUFFLED: _profile,
    **{name: partial(_strict, name) for name in STRICT},
    CONTEXT: _context,
    CONTINUOUS: _continuous,
    SOURCES: _sources,
}
