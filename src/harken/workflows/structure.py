"""How the types of one corpus accumulate and follow one another."""

from collections.abc import Sequence
from pathlib import Path
from typing import Unpack

import pandas as pd
from threadpoolctl import threadpool_limits

from harken.core.errors import InputError
from harken.core.output import PathName
from harken.jobs.runner import Pool
from harken.sequences.clusters import points_of, types_of
from harken.workflows.analyses import examine
from harken.workflows.corpora import AS_IS, Hearing, load_corpus
from harken.workflows.findings import findings_table
from harken.workflows.given_vectors import vector_files
from harken.workflows.imports import Tables
from harken.workflows.outcome import OF_ONE, Outcome, Outputs
from harken.workflows.paragraph import structure_methods
from harken.workflows.portrayal import accumulation_curves, cluster_checks, coverage, sizes_table, transitions
from harken.workflows.rows import opened
from harken.workflows.samples import check_k, keyed, sample_of, source_notes
from harken.workflows.study import MOST_K, Plan, Study
from harken.workflows.vectors import check_encoder
from harken.workflows.workspace import Audio, Options, check_seed, listed

DEFAULT_K = 24
Fields = str | Sequence[str] | None


def structure(
    audio: Audio = (),
    *,
    events: Tables = None,
    set: str | Sequence[str] | None = None,
    type: str | None = None,
    encoder: str | None = None,
    k: int | None = None,
    source: Fields = None,
    sequence: Fields = None,
    order: str | None = None,
    check: Fields = None,
    descriptors: str = Study.descriptors,
    out: PathName | None = None,
    tables: PathName | None = None,
    report: PathName | None = None,
    seed: int = 0,
    **options: Unpack[Options],
) -> Outcome:
    """Types come from the field `type` (default: the label), or from `k` clusters of an `encoder`'s vectors.

    Events follow each other within a `sequence` (default: the file). Intervals resample each whole `source`
    (default: the sequence).
    """
    check_seed(seed)
    check_encoder(encoder)
    if k is not None and (encoder is None or not 2 <= k <= MOST_K):
        raise InputError(f"--k is the number of clusters, from 2 to {MOST_K:,}, and goes with --encoder.")
    plan = plan_of(
        audio, events, set, type=type, encoder=encoder, source=source, sequence=sequence, order=order, check=check
    )
    outputs, k = Outputs(out, tables, report, OF_ONE), k or DEFAULT_K
    outputs.check([Path(one) for one in plan.events if not isinstance(one, pd.DataFrame)])
    with opened(plan, out, **options) as held:
        outputs.check([*held.inputs, *vector_files(encoder)])
        corpus = load_corpus(held, plan, Hearing((), (), descriptors, None), seed=seed)
    check_k(corpus, k, len(corpus.layout))
    with threadpool_limits(limits=1, user_api="blas"):  # Else sums would differ with the number of cores.
        types = corpus.types
        if types is None:
            view = corpus.views[corpus.encoders[0], AS_IS]
            types = types_of(
                points_of(view.values, has_mixed_units=view.facts.has_mixed_units), k, rng=keyed(seed, "types")
            )
        sample = sample_of(corpus, corpus.layout.blocks, types, k=k, clusterings=Study.clusterings)
        findings = examine(
            [sample], Pool(options.get("workers"), None, options.get("progress")), seed=seed, with_profile=True
        )
        covered, curves = coverage([corpus], seed=seed)
    parts = {
        "corpora": sizes_table([corpus], [sample]),
        "findings": findings_table([*findings, *covered, *cluster_checks(corpus, types)]),
        "transitions": transitions([sample], {corpus.name: corpus.type_names}),
        "accumulation": accumulation_curves([sample], seed=seed),
        "coverage": curves,
    }
    notes = corpus.notes + source_notes(corpus, sample.blocks)
    return outputs.write(Outcome(parts, structure_methods(corpus, sample, seed=seed), notes, corpus.problems, []))


def plan_of(
    audio: Audio,
    events: Tables,
    sets: Fields,
    *,
    type: str | None,
    encoder: str | None,
    order: str | None,
    **several: Fields,
) -> Plan:
    """Several fields may be given as a list, or joined by commas."""
    fields = {
        name: tuple(part.strip() for one in listed(value) for part in one.split(",")) for name, value in several.items()
    }
    paths = tuple(listed(audio)), tuple(listed(events))
    return Plan("", *paths, set=tuple(listed(sets)), type=type, encoder=encoder, order=order, **fields)  # type: ignore[arg-type]
