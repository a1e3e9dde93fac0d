"""Hours of one-minute WAV files, spliced from real field clips, with their true events."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import soundfile
import soxr

from harken.core.arrays import Floats
from harken.core.output import whole_file

RATE_HZ = 48_000
FILE_S = 60
LONG_NAME = "all.wav"

_GAINS_DB = (0, 12)  # The clips are quiet, and the added noise must stay below their own.
_NOISE = 2**-14  # Two steps of 16-bit PCM.
_MOST_WAV_BYTES = 2**32 - 2**10

Clip = tuple[Floats, pd.DataFrame]


@dataclass(frozen=True, slots=True)
class Archive:
    """The folders `minutes`, `fifth` (the first of those files) and `long` (all of them as one), and `events.csv`."""

    folder: Path
    n_files: int

    @property
    def names(self) -> list[str]:
        return [f"{index:05}.wav" for index in range(self.n_files)]

    @property
    def fifth_names(self) -> list[str]:
        return self.names[: -(-self.n_files // 5)]

    @property
    def pcm_bytes(self) -> int:
        return self.n_files * FILE_S * RATE_HZ * 2

    @property
    def truth(self) -> Path:
        return self.folder / "events.csv"


def in_long_file(events: pd.DataFrame) -> pd.DataFrame:
    """The same events, timed from the start of the long file."""
    offset_s = events["file"].str.removesuffix(".wav").astype(int) * FILE_S
    return events.assign(file=LONG_NAME, start_s=events["start_s"] + offset_s, end_s=events["end_s"] + offset_s)


def build_archive(source: Path, scratch: Path, *, hours: float) -> Archive:
    """Splice the set at `source`, unless `scratch` holds the result already."""
    n_files = round(hours * 3600 / FILE_S)
    archive = Archive(scratch / f"archive-{n_files}-minutes", n_files)
    if not archive.truth.exists():
        events = _write_audio(archive, source)
        for name in archive.fifth_names:
            (archive.folder / "fifth" / name).unlink(missing_ok=True)
            os.link(archive.folder / "minutes" / name, archive.folder / "fifth" / name)
        with whole_file(archive.truth) as path:  # Written last, so it marks a finished archive.
            events.to_csv(path, index=False, float_format="%.6f")
    return archive


def _write_audio(archive: Archive, source: Path) -> pd.DataFrame:
    for name in ("minutes", "fifth", "long"):
        (archive.folder / name).mkdir(parents=True, exist_ok=True)
    rng = np.random.default_rng(0)
    clips, tables = _shuffled_clips(source, rng), []
    kind = "WAV" if archive.pcm_bytes <= _MOST_WAV_BYTES else "RF64"
    with soundfile.SoundFile(archive.folder / "long" / LONG_NAME, "w", RATE_HZ, 1, "PCM_16", format=kind) as long:
        for name in archive.names:
            samples, events = _splice(clips, rng)
            soundfile.write(archive.folder / "minutes" / name, samples, RATE_HZ, "PCM_16")
            long.write(samples)
            tables.append(events.assign(file=name))
    return pd.concat(tables)


def _shuffled_clips(source: Path, rng: np.random.Generator) -> Iterator[Clip]:
    """Every clip once, in a new order each time round, without end."""
    events, paths = pd.read_csv(source / "events.csv"), sorted((source / "audio").iterdir())
    clips: dict[Path, Clip] = {}
    while True:
        for path in (paths[index] for index in rng.permutation(len(paths))):
            if path not in clips:
                samples, rate_hz = soundfile.read(path, dtype="float32")
                clips[path] = soxr.resample(samples, rate_hz, RATE_HZ), events[events["file"] == path.name]
            yield clips[path]


def _splice(clips: Iterator[Clip], rng: np.random.Generator) -> Clip:
    """One file. Its last clip is cut short, and an event there is kept if most of it is left."""
    samples = _NOISE * rng.standard_normal(FILE_S * RATE_HZ, np.float32)
    start, tables = 0, []
    while start < len(samples):
        clip, events = next(clips)
        samples[start : start + len(clip)] += clip[: len(samples) - start] * 10 ** (rng.uniform(*_GAINS_DB) / 20)
        offset_s = start / RATE_HZ
        tables.append(events.assign(start_s=events["start_s"] + offset_s, end_s=events["end_s"] + offset_s))
        start += len(clip)
    events = pd.concat(tables)
    events = events[(events["start_s"] + events["end_s"]) / 2 < FILE_S]
    return samples.clip(-1, 1), events.assign(end_s=events["end_s"].clip(upper=FILE_S))
