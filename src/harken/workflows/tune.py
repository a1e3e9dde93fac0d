"""Tuning a method's settings, and scoring the whole procedure on recordings that it never saw."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Literal, Unpack

from threadpoolctl import threadpool_limits

from harken.core.errors import InputError, Problem
from harken.core.output import PathName, check_output, check_report, whole_file
from harken.formats.cells import as_text
from harken.search.ibl.engine import read_sample
from harken.search.ibl.instances import plan_draws
from harken.search.ibl.rehearsal import leave_one_frame_out
from harken.search.ibl.settings import IblSettings
from harken.stats.folds import Tally
from harken.workflows.imports import Tables, read_tables
from harken.workflows.inputs import inputs_of
from harken.workflows.methods import check_range, fork_workers, run_method
from harken.workflows.settings import ARLO, IBL, Method, as_file, choose_methods, method_named
from harken.workflows.studies import Study, run_study, sure
from harken.workflows.tags import Tags, gather_tags
from harken.workflows.tuned import TITLES, Scores, Tuned
from harken.workflows.workspace import Audio, Options, Workspace, check_seed, listed, open_workspace

MAX_TRIALS = 2_000


def tune(
    audio: Audio = (),
    *,
    events: Tables = None,
    set: str | Sequence[str] | None = None,
    examples: Tables = None,
    label: str | None = None,
    method: str | None = None,
    group: str | None = None,
    tags: Literal["complete", "sparse"] | None = None,
    trials: int = 100,
    out: PathName | None = None,
    report: PathName | None = None,
    seed: int = 0,
    **options: Unpack[Options],
) -> Tuned:
    """Find the settings of a `method` (default: "ibl") that tell `label` from the other tags, for `find` to use.

    The tags are tables (`events` or `examples`) or a `set`. `tags` says whether every such sound in their recordings
    is tagged; by default that is judged from how dense they are. Each `group` (default: the recording) is scored by
    a search whose examples and settings come from the others alone. `out` gets the settings tuned on all of them.
    """
    name, sources = method_named(method or IBL), read_tables([*listed(events), *listed(examples)])
    _check_options(tags=tags, trials=trials, seed=seed)
    _check_outputs(out, report, [file for source in sources for file in source.files])
    with open_workspace(audio, purpose="listen", **options) as workspace, threadpool_limits(limits=1, user_api="blas"):
        is_complete, asked = None if tags is None else tags == "complete", None if label is None else as_text(label)
        given, fold_names = gather_tags(
            workspace, sources, set, label=asked, group=group, is_complete=is_complete, seed=seed
        )
        _check_outputs(out, report, inputs_of(workspace, out))
        parts = [*(given.without([fold]) for fold in given.fold_numbers), given]
        cache = workspace.collection.cache
        studies = [Study(part, name, trials, seed, cache.folder, cache.limit_bytes) for part in parts]
        *inner, final = workspace.pool.apart().run(run_study, studies, title="Tuning")
        problems = workspace.all_problems()
        score = partial(_held_out, workspace, given, seed, problems)
        scores = [
            Scores("tuned", score([one.method for one in inner])),
            Scores("untuned", score([Method(name, {})] * len(inner))),
        ]
        arlo, frame_out, notes = _as_the_paper(workspace, given, seed, score)
    problems = list(dict.fromkeys(problems))
    tuned = Tuned(given, final, group or "recording", fold_names, [*scores, *arlo], frame_out, seed, notes, problems)
    if out is not None:
        with whole_file(Path(out)) as partial_file:
            partial_file.write_text(as_file(final.method, tuned.about()), encoding="utf-8")
    if report is not None:
        from harken.report.tuning import write_tuning_report

        write_tuning_report(
            Path(report), tuned.as_json(), titles=TITLES, sentences=tuned.sentences(), problems=tuned.problems
        )
    return replace(tuned, written=[str(path) for path in (out, report) if path is not None])


def _check_options(*, tags: str | None, trials: int, seed: int) -> None:
    if not 1 <= trials <= MAX_TRIALS:
        raise InputError(f"The number of trials must be from 1 to {MAX_TRIALS:,}, not {trials:,}.")
    check_seed(seed)
    if tags not in (None, "complete", "sparse"):
        raise InputError(f"The tags are complete or sparse, not {tags!r}.")


def _check_outputs(out: PathName | None, report: PathName | None, inputs: Sequence[Path]) -> None:
    if out is not None:
        check_output(Path(out), inputs)
        if Path(out).suffix.lower() != ".json":
            raise InputError(f"The settings are saved as JSON. End the name {out} with .json.")
    if report is not None:
        check_report(Path(report), inputs)


def _held_out(
    workspace: Workspace, tags: Tags, seed: int, problems: list[Problem], methods: Sequence[Method]
) -> list[Tally]:
    """Each fold as `find` searches it, with that fold's method and the other folds' tags as examples."""
    tallies = []
    for fold, method in zip(tags.fold_numbers, methods, strict=True):
        own = tags.among([fold])
        request = tags.without([fold]).request(own.recordings, seed)
        only = None if tags.truth.is_complete else [*own.positives, *own.negatives]
        found = run_method(method, {"": request}, cache=workspace.collection.cache, pool=workspace.pool, only=only)[""]
        problems += [
            *found.problems,
            *(
                Problem(one.name, "Its sample rate is too low, so its tags count as missed.")
                for one in found.unsearched
            ),
        ]
        tallies.append(own.truth.tally(sure(found.hits)))
    return tallies


def _as_the_paper(
    workspace: Workspace, tags: Tags, seed: int, score: Callable[[Sequence[Method]], list[Tally]]
) -> tuple[list[Scores], float | None, list[str]]:
    """The ARLO paper's settings on held-out folds and by its own measure, or a note on why they do not apply."""
    settings = IblSettings()
    try:
        check_range(tags.positives, settings)
        tallies = score(choose_methods(None, ARLO).members * len(tags.fold_numbers))
    except InputError as error:
        return [], None, [f"The ARLO paper's settings do not apply to these tags. {error}"]
    workers = fork_workers(settings, tags.recordings, workspace.collection.cache, workspace.pool)
    sample, _ = read_sample(plan_draws(tags.positives, tags.negatives, [], settings, seed), settings, workers)
    return [Scores(ARLO, tallies)], leave_one_frame_out(sample, settings), []
