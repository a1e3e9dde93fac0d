"""Template matching at its fastest, as a program: `python -m benchmarks.peers.script AUDIO EXAMPLES OUT WORKERS`.

AUDIO is a folder of mono WAV files at 48 kHz. Each minute is a task for a pool of processes.
"""

import csv
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import soundfile
from threadpoolctl import threadpool_limits

from benchmarks.peers.templates import Floats, Grid, match

GRID = Grid(rate_hz=48_000, n_fft=1024, hop=750, noise_step=4)
PIECE_S = 60


def read_spectrogram(path: Path, start_s: int = 0) -> Floats:
    # NumPy converts to floats faster than libsndfile does.
    samples, _ = soundfile.read(path, PIECE_S * GRID.rate_hz, start_s * GRID.rate_hz, dtype="int16")
    return GRID.spectrogram(samples.astype(np.float32))


def read_templates(audio: Path, examples: Path) -> tuple[list[Floats], str]:
    """A template for each example, and their label."""
    with examples.open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    templates = []
    for row in rows:
        start_s, end_s = float(row["start_s"]), float(row["end_s"])
        piece_s = int(start_s // PIECE_S) * PIECE_S
        templates.append(GRID.cut(read_spectrogram(audio / row["file"], piece_s), start_s - piece_s, end_s - piece_s))
    return templates, rows[0]["label"]


def use_one_thread() -> None:
    """The pool fills the cores already, and more threads would only contend for them."""
    cv2.setNumThreads(1)
    threadpool_limits(1)


def _search(templates: list[Floats], label: str, piece: tuple[Path, int]) -> list[str]:
    path, piece_s = piece
    hits = match(read_spectrogram(path, piece_s), templates, GRID, least=0.5)
    return [
        f"{path.name},{piece_s + start:.4f},{piece_s + end:.4f},{label},{score:.4f}\n" for start, end, score in hits
    ]


def main(audio: Path, examples: Path, out: Path, workers: int) -> None:
    use_one_thread()
    search = partial(_search, *read_templates(audio, examples))
    paths = sorted(audio.glob("*.wav"))
    pieces = [(path, start_s) for path in paths for start_s in range(0, int(soundfile.info(path).duration), PIECE_S)]
    with ProcessPoolExecutor(workers, initializer=use_one_thread) as pool, out.open("w", encoding="utf-8") as file:
        file.write("file,start_s,end_s,label,score\n")
        for lines in pool.map(search, pieces, chunksize=2):
            file.writelines(lines)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), Path(sys.argv[3]), int(sys.argv[4]))
