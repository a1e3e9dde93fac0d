"""The main job on a generated soundscape, scored against its known truth."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from harken.core.errors import InputError
from harken.core.output import PathName
from harken.jobs.runner import Progress
from harken.workflows.find import find
from harken.workflows.score import Scores, score
from harken.workflows.soundscape import write_soundscape

_MARKER = "GENERATED.txt"


@dataclass(frozen=True, slots=True)
class DemoResult:
    hits: pd.DataFrame
    scores: Scores
    folder: Path
    report: Path


def demo(
    folder: PathName = "harken-demo", *, seed: int = 0, workers: int | None = None, progress: Progress | None = None
) -> DemoResult:
    """Generate recordings in `folder`, find their calls from five examples, and score the hits."""
    folder = Path(folder)
    _claim(folder)
    audio, truth, examples = write_soundscape(folder, seed=seed)

    def note(hits: pd.DataFrame) -> str:
        mean = score(hits, truth=truth, examples=examples).as_json()["mean"]
        return (
            f"This audio is generated, so the truth is known: besides the examples, the search found {mean['found']} "
            f"of {mean['truth']} calls, with {mean['false']} false."
        )

    report = folder / "hits.html"
    hits = find(
        audio,
        examples=examples,
        collection=folder / "collection",
        out=folder / "hits.csv",
        report=report,
        workers=workers,
        seed=seed,
        progress=progress,
        note=note,
    )
    return DemoResult(hits, score(hits, truth=truth, examples=examples), folder, report)


def _claim(folder: Path) -> None:
    """The demo replaces files, so it writes only where it has written before or where there is nothing."""
    if folder.exists() and not (folder / _MARKER).exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} is not empty, and the demo did not make it. Name a new folder.")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / _MARKER).write_text("`harken demo` generated this folder, and replaces its files when it runs again.\n")
