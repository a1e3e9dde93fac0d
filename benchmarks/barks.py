"""Finding bouts of barking and speech with YAMNet, counting barks, and the speed of it on a quiet day."""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import mkdtemp

import numpy as np
import pandas as pd
import soundfile
from threadpoolctl import threadpool_limits

from benchmarks.models import yamnet_file
from benchmarks.peers.yamnet import every_window, plain_interpreter
from benchmarks.sets.barks import DESIGN, SETTINGS, sequence, single_barks, slam, words, write_day
from benchmarks.tables import print_table
from harken.calls.bouts import join_windows, sure_windows
from harken.calls.sought import sought_among
from harken.core.sounds import Sound
from harken.encoders import yamnet
from harken.jobs.local import usable_cores
from harken.workflows.bouts import listen
from harken.workflows.workspace import open_workspace

_SEQUENCES_PER_DOG = 3


def run(data: Path, work: Path, day_hours: float = 24) -> None:
    names = sorted(path.name for path in (data / "readings" / "audio").iterdir())
    parts = {"Design": list(DESIGN), "Held out": [name for name in names if name not in DESIGN]}
    found = bouts_in(data, data / "readings" / "audio", work / "barks-readings")
    rows = [{"Readings": part, **detection(data, found, files)} for part, files in parts.items()]
    print_table("Bouts of barking and speech", "A clip and a bout match if they overlap.", rows)
    others = [other_animals(data, name, work) for name in ("cats", "birds", "finches", "piha")]
    print_table("Other animals", "These sets are of cats and birds, and none of their labels is a dog.", others)
    counts = {part: counting(data, work, files) for part, files in parts.items()}
    rows = [
        {"Sequences": name} | {f"{part}: {key}": value for part in parts for key, value in counts[part][name].items()}
        for name in SETTINGS
    ]
    print_table("Counting barks", "The error is the sum of each sequence's miscount, over all barks.", rows)
    speed(data, work, hours=day_hours, rate_hz=16_000)
    speed(data, work, hours=day_hours / 8, rate_hz=48_000)


def bouts_in(data: Path, audio: Path, collection: Path) -> pd.DataFrame:
    with open_workspace(audio, purpose="listen", collection=collection) as workspace:
        heard = listen(workspace, model=yamnet_file(data), classes=())
    bouts, recordings = heard.bouts, {one.id: one for one in heard.scope.recordings}
    rates_hz = bouts["recording_id"].map(lambda number: recordings[number].header.rate_hz)
    files = bouts["recording_id"].map(lambda number: recordings[number].name)
    return bouts.assign(file=files, start_s=bouts["start_sample"] / rates_hz, end_s=bouts["stop_sample"] / rates_hz)


def detection(data: Path, found: pd.DataFrame, files: list[str]) -> dict[str, str]:
    truth, cells = pd.read_csv(data / "readings" / "events.csv"), {}
    for label in ("dog", "speech"):
        clips, bouts = (one[one["file"].isin(files) & (one["label"] == label)] for one in (truth, found))
        cells |= {f"Clips of {label} found": _met(clips, bouts), f"Bouts of {label} right": _met(bouts, clips)}
    return cells


def _met(these: pd.DataFrame, those: pd.DataFrame) -> str:
    pairs = these.reset_index().merge(those, on=["file", "label"], suffixes=("", "_other"))
    pairs = pairs[(pairs["start_s"] < pairs["end_s_other"]) & (pairs["start_s_other"] < pairs["end_s"])]
    return f"{pairs['index'].nunique()} of {len(these)}"


def other_animals(data: Path, name: str, work: Path) -> dict[str, object]:
    found = bouts_in(data, data / name / "audio", work / f"barks-{name}")
    n_files = len(list((data / name / "audio").rglob("*.*")))
    return {"Set": name, "Files": n_files, "With a dog's bout": found.loc[found["label"] == "dog", "file"].nunique()}


def write_sequences(data: Path, folder: Path, files: list[str]) -> pd.DataFrame:
    rng, dogs, rows = np.random.default_rng(0), single_barks(data, files), []
    others = {"speech": words(data, files), "slam": [slam(rng) for _ in range(20)]}
    for name, setting in SETTINGS.items():
        for at in list(range(len(dogs))) * _SEQUENCES_PER_DOG:
            samples, count = sequence(dogs[at], others | {"dog": dogs[at - 1]}, setting, rng)
            rows.append({"file": f"{len(rows)}.wav", "setting": name, "dog": at, "truth": count})
            soundfile.write(folder / rows[-1]["file"], samples, setting.rate_hz)
    return pd.DataFrame(rows)


def counting(data: Path, work: Path, files: list[str]) -> dict[str, dict[str, str]]:
    folder = Path(mkdtemp(dir=work))
    table = write_sequences(data, folder, files)
    counts = bouts_in(data, folder, Path(mkdtemp(dir=work))).groupby("file")["barks"].sum()
    table["counted"] = table["file"].map(counts).fillna(0)
    totals = (
        table.assign(error=(table["counted"] - table["truth"]).abs())
        .groupby("setting")[["truth", "counted", "error"]]
        .sum()
    )
    return {
        name: {"counted": f"{one['counted']:.0f} of {one['truth']:.0f}", "error": f"{one['error'] / one['truth']:.1%}"}
        for name, one in totals.iterrows()
    }


def speed(data: Path, work: Path, *, hours: float, rate_hz: int) -> None:
    path, collection, model = work / "day.wav", Path(mkdtemp(dir=work)), yamnet.load(str(yamnet_file(data)))
    write_day(data, path, hours=hours, rate_hz=rate_hz)
    peers = {
        "Every window, plain LiteRT": plain_interpreter(model.path),
        "Every window, Harken's network": lambda samples: model.class_scores(Sound(samples, 16_000, 0, len(samples))),
    }
    ours, times = _timed(partial(bouts_in, data, path, collection))
    rows = [
        {"Method": "Harken, with barks counted", **times, "Its bouts that Harken has": "", "Harken's that it has": ""}
    ]
    rows.append({"Method": "Harken, a second time", **_timed(partial(bouts_in, data, path, collection))[1]})
    for name, score in peers.items():
        with threadpool_limits(limits=1):
            scores, times = _timed(partial(every_window, path, score, workers=usable_cores()))
        theirs = _joined(scores, model).assign(file=path.name)
        rows.append(
            {
                "Method": name,
                **times,
                "Its bouts that Harken has": _met(theirs, ours),
                "Harken's that it has": _met(ours, theirs),
            }
        )
    path.unlink()
    note = (
        f"{hours:g} h at {rate_hz / 1000:g} kHz on {usable_cores()} cores. Windows are joined by the same rule in all."
    )
    print_table("Listening to a quiet day", note, rows)


def _timed(call: Callable[[], object]) -> tuple[object, dict[str, str]]:
    start_s = time.perf_counter()
    return call(), {"Time (s)": f"{time.perf_counter() - start_s:.1f}"}


def _joined(scores: np.ndarray, model: yamnet.Yamnet) -> pd.DataFrame:
    rows = [
        (one.label, first * yamnet.HOP_S, last * yamnet.HOP_S + yamnet.WINDOW_S)
        for one in sought_among(model.class_names, ())
        for tracks in [one.tracks(scores)]
        for are_sure in [sure_windows(tracks, one)]
        for first, last in join_windows(tracks, one)
        if are_sure[first : last + 1].any()
    ]
    return pd.DataFrame(rows, columns=["label", "start_s", "end_s"])
