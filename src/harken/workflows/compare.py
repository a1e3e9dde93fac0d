"""The structure of several corpora, each given the same number of events in blocks of the same lengths."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any, Unpack

import pandas as pd
from threadpoolctl import threadpool_limits

from harken.core.arrays import Ints
from harken.core.errors import InputError
from harken.core.output import PathName, whole_file
from harken.core.words import counted, some
from harken.formats.columns import key
from harken.jobs.runner import Pool
from harken.sequences.blocks import Blocks, common_lengths
from harken.sequences.clusters import consensus
from harken.workflows.analyses import examine
from harken.workflows.corpora import AS_IS, Corpus, Hearing, load_corpus
from harken.workflows.derived import field_of
from harken.workflows.findings import findings_table
from harken.workflows.given_vectors import vector_files
from harken.workflows.grid import Grid, measure_grid
from harken.workflows.imports import Tables
from harken.workflows.outcome import TABLES, Outcome, Outputs
from harken.workflows.paragraph import study_methods
from harken.workflows.portrayal import accumulation_curves, cluster_checks, coverage, sizes_table, transitions
from harken.workflows.rows import opened
from harken.workflows.samples import check_k, keyed, sample_of, source_notes
from harken.workflows.standings import contrasts_table, grid_findings, grid_tables
from harken.workflows.structure import Fields, plan_of
from harken.workflows.study import MOST_CORPORA, Plan, Study, read_study, study_from, study_text
from harken.workflows.vectors import check_encoder
from harken.workflows.workspace import Audio, Options, check_seed, listed

FEWEST_MATCHED = 64


def compare(
    study: PathName | Mapping[str, Any] | Audio = (),
    *,
    by: str | None = None,
    events: Tables = None,
    set: str | Sequence[str] | None = None,
    type: str | None = None,
    encoder: str | Sequence[str] | None = None,
    source: Fields = None,
    sequence: Fields = None,
    order: str | None = None,
    out: PathName | None = None,
    tables: PathName | None = None,
    report: PathName | None = None,
    seed: int | None = None,
    **options: Unpack[Options],
) -> Outcome:
    """Of the corpora in a `study`: a TOML file, or a dict of the same form.

    With `by`, the first argument is the audio, each value of that field is a corpus, and a study file is written.
    """
    outputs, written = Outputs(out, tables, report, TABLES), []
    outputs.check([])
    check_seed(seed or 0)
    if by is None:
        planned = _read(
            study, events=events, set=set, type=type, encoder=encoder, source=source, sequence=sequence, order=order
        )
    else:
        plan = plan_of(
            listed(study), events, set, type=type, encoder=None, source=source, sequence=sequence, order=order
        )
        where, sheets = tuple(listed(options.pop("where", None))), tuple(listed(options.pop("metadata", None)))
        planned = _split(replace(plan, where=where, metadata=sheets), by, listed(encoder), options)
    planned = planned if seed is None else replace(planned, seed=seed)
    for name in (*planned.encoders, *(plan.encoder for plan in planned.corpora), planned.descriptors):
        check_encoder(name)
    corpora = [_load(plan, planned, outputs, options) for plan in planned.corpora]
    with threadpool_limits(limits=1, user_api="blas"):  # Else sums would differ with the number of cores.
        outcome = compared(planned, corpora, Pool(options.get("workers"), None, options.get("progress")))
    if by is not None and not any(isinstance(one, pd.DataFrame) for one in (*listed(events), *sheets)):
        written.append(str(_save(planned, by)))
    outcome = outputs.write(outcome)
    return replace(outcome, written=written + outcome.written)


def compared(study: Study, corpora: Sequence[Corpus], pool: Pool) -> Outcome:
    draws, notes = _matched(study, corpora)
    grid, k = measure_grid(study, corpora, draws, pool), sorted(study.k)[len(study.k) // 2]
    samples = [
        sample_of(one, draws[one.name][0], _merged(grid, one, k), k=k, clusterings=study.clusterings) for one in corpora
    ]
    covered, curves = coverage(corpora, seed=study.seed)
    findings = [*grid_findings(grid, samples), *examine(samples, pool, seed=study.seed, with_profile=False), *covered]
    for corpus, sample in zip(corpora, samples, strict=True):
        findings += cluster_checks(corpus, sample.types)
        notes += [f"{corpus.name}: {note}" for note in (*corpus.notes, *source_notes(corpus, sample.blocks))]
    tables = {
        "corpora": sizes_table(corpora, samples),
        "findings": findings_table(findings),
        "transitions": transitions(samples, {one.name: one.type_names for one in corpora}),
        "accumulation": accumulation_curves(samples, seed=study.seed),
        "coverage": curves,
        **grid_tables(grid),
        "contrasts": contrasts_table(grid, findings),
    }
    if len(sizes := tables["corpora"]["types"]) and sizes.max() > 1.25 * sizes.min():
        notes.append(
            f"The corpora have {sizes.min()} to {sizes.max()} types. More types raise beta and the bits that an "
            "event can tell, so clusters at one K compare more fairly than labels do."
        )
    problems = list(dict.fromkeys(problem for one in corpora for problem in one.problems))
    return Outcome(tables, study_methods(grid, samples), notes, problems, [])


def _read(study: Any, **for_by: object) -> Study:
    if named := [name for name, value in for_by.items() if value is not None]:
        raise InputError(f"--{named[0]} goes with --by FIELD. With a study file, it is a setting in that file.")
    if isinstance(study, Mapping):
        return study_from(study, folder=Path(), origin="The study")
    if len(paths := listed(study)) != 1 or Path(paths[0]).suffix.lower() != ".toml":
        raise InputError(
            "Name one study file, which ends in .toml; or a field with --by, each value of which is a corpus."
        )
    return read_study(Path(paths[0]))


def _split(plan: Plan, by: str, encoders: Sequence[str], options: Options) -> Study:
    if plan.type is not None and encoders:
        raise InputError("Types come from a field or from an encoder's vectors. Give --type or --encoder, not both.")
    with opened(replace(plan, only={by: ""}), None, **options) as held:
        by, texts = field_of(held.events, by)
    if not 2 <= len(values := sorted({*texts} - {""})) <= MOST_CORPORA:
        raise InputError(
            f"A comparison takes 2 to {MOST_CORPORA} corpora, but {by} has {counted(len(values), 'value')}: "
            f"{some(values, 5)}."
        )
    return Study([replace(plan, name=value, only={by: value}) for value in values], tuple(dict.fromkeys(encoders)))


def _save(study: Study, by: str) -> Path:
    """In the current folder, and never over a study that differs, which may have been edited."""
    text = study_text(study).encode(errors="replace")
    paths = (Path(f"study-{key(by)}{f'-{number}' * (number > 1)}.toml") for number in count(1))
    path = next(path for path in paths if not path.exists() or (path.is_file() and path.read_bytes() == text))
    with whole_file(path) as partial:
        partial.write_bytes(text)
    return path


def _load(plan: Plan, study: Study, outputs: Outputs, options: Options) -> Corpus:
    # A table that stands alone may have the file names of another corpus's audio.
    is_offered = bool(plan.audio) or not plan.events or not any(one.audio for one in study.corpora)
    hearing = Hearing(study.encoders, study.variants, study.descriptors, study.pool, is_offered)
    try:
        with opened(plan, outputs.out, **options) as held:
            outputs.check(
                [*held.inputs, *(path for name in (plan.encoder, *study.encoders) for path in vector_files(name))]
            )
            return load_corpus(held, plan, hearing, seed=study.seed)
    except InputError as error:
        raise InputError(f"Corpus {plan.name}: {error}") from error


def _matched(study: Study, corpora: Sequence[Corpus]) -> tuple[dict[str, list[Blocks]], list[str]]:
    """A corpus that has just the common blocks has only one draw."""
    smallest = min(corpora, key=lambda one: len(one.layout))
    lengths, notes = common_lengths([one.layout.blocks for one in corpora], study.events), []
    choppiest = min(corpora, key=lambda one: len(one.layout) / len(one.layout.blocks))
    if (n_events := int(lengths.sum())) < min(FEWEST_MATCHED, study.events):
        cause = (
            f"{smallest.name} has {counted(len(smallest.layout), 'event')}"
            if len(smallest.layout) < FEWEST_MATCHED
            else f"the sequences of {choppiest.name} are very short"
        )
        raise InputError(
            f"Only {counted(n_events, 'event')} can be matched, since {cause}, and a comparison takes "
            f"{FEWEST_MATCHED}. Leave that corpus out, or join it to another. harken structure measures it alone."
        )
    if n_events < 0.9 * min(len(smallest.layout), study.events):
        notes.append(
            f"Each corpus is measured on {n_events:,} events, fewer than the smallest has, since the sequences of "
            f"{choppiest.name} are short."
        )
    draws = {}
    for corpus in corpora:
        try:
            check_k(corpus, max(study.k), n_events)
        except InputError as error:
            raise InputError(f"Corpus {corpus.name}: {error}") from error
        rng, n_draws = keyed(study.seed, corpus.name, "draws"), 1 if len(corpus.layout) == n_events else study.draws
        draws[corpus.name] = [corpus.layout.blocks.matched(lengths, rng=rng) for _ in range(n_draws)]
    return draws, notes


def _merged(grid: Grid, corpus: Corpus, k: int) -> Ints:
    """The one typing that the further tests use."""
    if corpus.types is not None:
        return corpus.types
    typings = [
        found.types
        for (name, one), found in grid.measured.items()
        if (name, one.variant, one.k) == (corpus.name, AS_IS, k)
    ]
    return consensus(typings, k, rng=keyed(grid.study.seed, corpus.name, "consensus"))
