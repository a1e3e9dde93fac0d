"""How a search grows with the archive and with workers, and what 5,400 hours would cost."""

import shutil
from dataclasses import replace
from pathlib import Path
from statistics import mean

import pandas as pd

from benchmarks import growth
from benchmarks.cluster import loopback_cluster
from benchmarks.recordings import FILE_S, Archive, build_archive, in_long_file
from benchmarks.searches import INDEX_FILES, Searches, plan_searches
from benchmarks.tables import print_table
from harken.core.words import duration
from harken.features.levels import index_bank
from harken.jobs.local import usable_cores
from harken.search.grid import choose_grid

PROJECTED_HOURS = 5_400
_REPEATS = 2


def run(data: Path, scratch: Path, work: Path, *, hours: float) -> None:
    archive = build_archive(data / "birds", scratch, hours=hours)
    (work := work / "scale").mkdir()
    labels = [task.stem for task in (data / "birds" / "tasks").glob("*.csv")]
    fifth, minutes, _ = plan_searches(archive, labels, work)
    indexed = [task for task in minutes.tasks if _fits_index(task)]
    once, tenfold = (replace(minutes, audio=folder, tasks=indexed) for folder in growth.build_tenfold(archive))
    few_mp3s, many_mp3s = _mp3_searches(archive, minutes)
    fifth.harken(fifth.tasks[0])  # Compiles.
    _projection({"48 kHz mono WAV": (fifth, minutes), "44.1 kHz stereo MP3, 128 kbit/s": (few_mp3s, many_mp3s)})
    _workers({"48 kHz": minutes, "16 kHz": tenfold}, warm_up=fifth)
    _growth(once, tenfold)


def _fits_index(task: Path) -> bool:
    """Shorter sounds are measured on the audio, however well it is indexed."""
    examples, rate_hz = pd.read_csv(task), growth.LOW_RATE_HZ
    grid = choose_grid((examples["end_s"] - examples["start_s"]).to_numpy(), rate_hz=rate_hz)
    return grid.bank(rate_hz) == index_bank(rate_hz)


def _mp3_searches(archive: Archive, minutes: Searches) -> list[Searches]:
    """The examples are the first five of the label that is commonest in the MP3."""
    events = pd.read_csv(archive.truth)
    events = events[events["file"].isin(archive.names[: growth.MP3_MINUTES])]
    task = minutes.work / "mp3.csv"
    examples = events[events["label"] == events["label"].mode()[0]].head(5)
    in_long_file(examples).assign(file="0.mp3").to_csv(task, index=False)
    return [replace(minutes, audio=folder, tasks=[task]) for folder in growth.build_mp3s(archive)]


def _hours(searches: Searches) -> float:
    return sum(growth.MP3_MINUTES * 60 if path.suffix == ".mp3" else FILE_S for path in searches.audio.iterdir()) / 3600


def _first_s(searches: Searches, *options: str) -> float:
    shutil.rmtree(searches.collection, ignore_errors=True)
    searches.read_through()
    return searches.harken(searches.tasks[0], options=options).wall_s


def _projection(pairs: dict[str, tuple[Searches, Searches]]) -> None:
    rows = []
    for name, pair in pairs.items():
        first_s = [min(_first_s(searches) for _ in range(_REPEATS)) for searches in pair]
        again_s = [mean(searches.harken(task).wall_s for task in searches.tasks) for searches in pair]
        small_h, large_h = map(_hours, pair)
        first, again = ((large_s - small_s) / (large_h - small_h) for small_s, large_s in (first_s, again_s))
        sizes = [sum(path.stat().st_size for path in folder.glob(at)) for folder, at in _folders(pair[1])]
        audio_gb, index_gb = (size / large_h * PROJECTED_HOURS / 1e9 for size in sizes)
        rows.append(
            {
                "Audio (hours measured)": f"{name} ({small_h:g} and {large_h:g})",
                "First search, s per hour": f"{first:.2f}",
                "Indexed, s per hour": f"{again:.3f}",
                "First search": duration(first * PROJECTED_HOURS),
                "Each later search": duration(again * PROJECTED_HOURS),
                "Audio, GB": f"{audio_gb:,.0f}",
                "Index, GB": f"{index_gb:,.0f}",
            }
        )
    note = (
        f"The slope between two sizes, on {usable_cores()} cores with the audio in the system's file cache, "
        f"times {PROJECTED_HOURS:,}. A first search cannot be faster than the disk delivers the audio."
    )
    print_table(f"Projected to {PROJECTED_HOURS:,} hours", note, rows)


def _folders(searches: Searches) -> list[tuple[Path, str]]:
    return [(searches.audio, "*"), (searches.collection, INDEX_FILES)]


def _workers(archives: dict[str, Searches], *, warm_up: Searches) -> None:
    times_s: dict[str, list[float]] = {name: [] for name in archives}
    with loopback_cluster(warm_up.work) as cluster:
        for count in (1, 2):
            cluster.add_worker(env=warm_up.environment("harken"))
            cluster.wait_for_workers(count)
            _first_s(warm_up, "--scheduler", cluster.address)
            for name, searches in archives.items():
                times_s[name].append(_first_s(searches, "--scheduler", cluster.address))
    rows = [
        {
            "Archive": f"{_hours(archives[name]):g} hours at {name}",
            "One worker, s": f"{one_s:.1f}",
            "Two workers, s": f"{two_s:.1f}",
            "Speed-up": f"{one_s / two_s:.2f}",
        }
        for name, (one_s, two_s) in times_s.items()
    ]
    note = (
        "The whole command on a new collection, one run each. The single-threaded workers have done one small search "
        f"before, and share {usable_cores()} cores with the scheduler and the command."
    )
    print_table("A first search on Dask workers", note, rows)


def _growth(once: Searches, tenfold: Searches) -> None:
    once.harken(once.tasks[0])  # The larger one is indexed already.
    costs = zip(*((once.harken(task), tenfold.harken(task)) for task in once.tasks[1:]), strict=True)
    rows = [
        {
            "Indexed hours": f"{_hours(searches):g}",
            "Wall, s": f"{mean(cost.wall_s for cost in own):.2f}",
            "Seconds per hour": f"{mean(cost.wall_s for cost in own) / _hours(searches):.3f}",
            "Peak, MB": f"{max(cost.peak_mb for cost in own):,.0f}",
        }
        for searches, own in zip((once, tenfold), costs, strict=True)
    ]
    note = f"Whole commands on one-minute files at 16 kHz: means of {len(once.tasks) - 1} labels, one run each."
    print_table("Ten times the hours", note, rows)
