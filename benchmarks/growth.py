"""Larger archives, made quickly from the one-minute files of the first."""

import os
import shutil
from pathlib import Path

import numpy as np
import soundfile
import soxr

from benchmarks.recordings import FILE_S, RATE_HZ, Archive

LOW_RATE_HZ = 16_000
TIMES = 10
MP3_RATE_HZ, MP3_MINUTES = 44_100, 10
MP3_COUNTS = (6, 30)

_MP3_128_KBIT = {"compression_level": 0.67, "bitrate_mode": "CONSTANT"}


def build_tenfold(archive: Archive) -> tuple[Path, Path]:
    """The archive at a lower rate, and that with nine more versions of each file, each rotated in time."""
    folder = archive.folder / "tenfold"
    once, tenfold = folder / "once", folder / "tenfold"
    if not (folder / "finished").exists():
        _empty(once, tenfold)
        for name in archive.names:
            samples = soxr.resample(_minute(archive, name), RATE_HZ, LOW_RATE_HZ)
            for turn in range(TIMES):
                path = tenfold / (f"turned-{turn}-{name}" if turn else name)
                soundfile.write(path, np.roll(samples, turn * FILE_S * LOW_RATE_HZ // TIMES), LOW_RATE_HZ, "PCM_16")
            os.link(tenfold / name, once / name)
        (folder / "finished").touch()
    return once, tenfold


def build_mp3s(archive: Archive) -> list[Path]:
    """Folders of a few and of many stereo MP3s. Encoding is slow, so they are one file with different tags."""
    folders = [archive.folder / "mp3" / f"mp3-{count}" for count in MP3_COUNTS]
    if not (encoded := archive.folder / "mp3" / "finished").exists():
        _empty(*folders)
        mono = np.concatenate([_minute(archive, name) for name in archive.names[:MP3_MINUTES]])
        mono = soxr.resample(mono, RATE_HZ, MP3_RATE_HZ)
        partial = encoded.with_name("partial.mp3")
        with soundfile.SoundFile(partial, "w", MP3_RATE_HZ, 2, **_MP3_128_KBIT) as file:
            for part in np.array_split(np.column_stack([mono, mono // 2]), MP3_MINUTES * FILE_S):
                file.write(part)
        for folder, count in zip(folders, MP3_COUNTS, strict=True):
            for number in range(count):
                (folder / f"{number}.mp3").write_bytes(partial.read_bytes() + (b"TAG%d" % number).ljust(128, b"\0"))
        partial.replace(encoded)
    return folders


def _minute(archive: Archive, name: str) -> np.ndarray:
    return soundfile.read(archive.folder / "minutes" / name, dtype="int16")[0]


def _empty(*folders: Path) -> None:
    for folder in folders:
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
