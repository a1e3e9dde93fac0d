"""Time and memory on hours of audio, against librosa + OpenCV template matching."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from statistics import mean, median

from benchmarks.accuracy import MEASURES, measure
from benchmarks.peers import script
from benchmarks.peers.templates import correlate
from benchmarks.recordings import FILE_S, Archive, build_archive
from benchmarks.searches import INDEX_FILES, Searches, plan_searches
from benchmarks.tables import print_table
from benchmarks.timing import Cost, best_times_s
from harken.jobs.local import usable_cores

REPEATS = 3
_FILES_PER_HOUR = 3600 // FILE_S


def run(data: Path, scratch: Path, work: Path, *, hours: float) -> None:
    archive = build_archive(data / "birds", scratch, hours=hours)
    labels = [task.stem for task in (data / "birds" / "tasks").glob("*.csv")]
    fifth, minutes, long = plan_searches(archive, labels, work)
    _compile(fifth)  # First, because it also leaves both tools compiled for the rest.
    _search(f"{archive.n_files} one-minute files", minutes, archive)
    _further_hour(fifth, minutes, archive)
    _search(f"One file of {archive.n_files} minutes", long, archive)


def _compile(fifth: Searches) -> None:
    fifth.read_through()
    task = fifth.tasks[0]
    costs = {
        "Templates": (fifth.templates(task), fifth.templates(task)),
        "Harken": (fifth.harken(task, fifth.work / "collection-cold"), fifth.harken(task)),
    }
    rows = [
        {
            "Tool": tool,
            "Very first run, s": f"{cold.wall_s:.1f}",
            "Once compiled, s": f"{warm.wall_s:.1f}",
            "Compiling, s": f"{cold.wall_s - warm.wall_s:.1f}",
            "Peak of very first run, MB": f"{cold.peak_mb:,.0f}",
        }
        for tool, (cold, warm) in costs.items()
    ]
    note = (
        "A first search of a fifth of the archive, with Numba's cache empty and then full. No other table counts this."
    )
    print_table("Compiling, once after installing", note, rows)


def _search(title: str, searches: Searches, archive: Archive) -> None:
    searches.read_through()
    task, *new_tasks = searches.tasks
    peer = searches.templates(task)
    rows = [_row("Templates, first search", peer, peer) | _scores(searches, task)]
    rows.append(_row("Harken, first search", searches.harken(task), peer) | _scores(searches, task))
    seconds = [searches.harken(new_task) for new_task in new_tasks]
    for name, pick in (("median", median), ("worst", max)):
        cost = Cost(pick([cost.wall_s for cost in seconds]), pick([cost.peak_mb for cost in seconds]))
        rows.append(_row(f"Harken, second search, {name} of {len(seconds)}", cost, peer))
    index_bytes = sum(path.stat().st_size for path in searches.collection.glob(INDEX_FILES))
    note = (
        f"Whole processes on 48 kHz 16-bit WAV. Harken's index is {index_bytes / archive.pcm_bytes:.1%} of the PCM. "
        "The measures are of one task's hits that score 0.5 or more. The archive repeats its clips, the examples' too, "
        "so they show that each tool did the work, not how accurate it is."
    )
    print_table(title, note, rows)


def _row(name: str, cost: Cost, peer: Cost) -> dict[str, str]:
    return {
        "Search": name,
        "Wall, s": f"{cost.wall_s:.2f}",
        "Speed against templates": f"{peer.wall_s / cost.wall_s:.2f}",
        "Peak, MB": f"{cost.peak_mb:,.0f}",
    }


def _scores(searches: Searches, task: Path) -> dict[str, str]:
    scores = measure(searches.hits, truth=searches.truth, examples=task)
    return {name: f"{scores[key]:.3f}" for key, name in MEASURES.items()}


def _further_hour(fifth: Searches, minutes: Searches, archive: Archive) -> None:
    small_s, large_s = [], []
    for small_task, large_task in zip(fifth.tasks[1:], minutes.tasks[1:], strict=True):
        pairs = [(fifth.harken(small_task).wall_s, minutes.harken(large_task).wall_s) for _ in range(REPEATS)]
        small_s.append(min(small for small, _ in pairs))
        large_s.append(min(large for _, large in pairs))
    more_hours = (archive.n_files - len(archive.fifth_names)) / _FILES_PER_HOUR
    harken_s, opencv_s = (mean(large_s) - mean(small_s)) / more_hours, _opencv_s_per_hour(minutes)
    rows = [
        {"Tool": tool, "Seconds per hour": f"{time_s:.3f}", "Share of OpenCV's": f"{time_s / opencv_s:.3f}"}
        for tool, time_s in (("OpenCV, spectrograms in memory", opencv_s), ("Harken, indexed", harken_s))
    ]
    note = (
        f"Harken: the slope between second searches of a fifth of the files ({mean(small_s):.2f} s) and of all "
        f"({mean(large_s):.2f} s). OpenCV: five correlations and no peak picking. "
        f"Both use all cores, and are means over {len(small_s)} tasks of the best of {REPEATS} runs."
    )
    print_table("Each further hour", note, rows)


def _opencv_s_per_hour(minutes: Searches) -> float:
    script.use_one_thread()
    spectrograms = [script.read_spectrogram(path) for path in sorted(minutes.audio.iterdir())[:_FILES_PER_HOUR]]
    templates = {task: script.read_templates(minutes.audio, task)[0] for task in minutes.tasks[1:]}
    with ThreadPoolExecutor(usable_cores()) as pool:  # OpenCV releases the GIL.

        def search(task: Path) -> None:
            list(pool.map(lambda whole: [correlate(whole, template) for template in templates[task]], spectrograms))

        times_s = best_times_s({task: partial(search, task) for task in templates}, repeats=REPEATS)
    return mean(times_s.values()) * _FILES_PER_HOUR / len(spectrograms)
