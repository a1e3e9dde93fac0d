"""Template matching at its most accurate: the resolution, and in one variant the band, fitted to the examples."""

from collections.abc import Mapping
from pathlib import Path

import librosa
import numpy as np
import pandas as pd

from benchmarks.peers.templates import N_BANDS, Floats, Grid, match

# The best mean AP of some twenty settings tried on the bats, mice, piha and readings sets.
FRAMES_PER_EXAMPLE = 32
HOPS_PER_WINDOW = 4
MARGIN_SHARE, MOST_MARGIN_S = 0.4, 0.03


def load_folder(audio: Path) -> tuple[dict[str, Floats], int]:
    """Every recording by name, at the lowest of their sample rates, and that rate."""
    paths = sorted(audio.iterdir())
    rate_hz = int(min(librosa.get_samplerate(path) for path in paths))
    return {path.name: librosa.load(path, sr=rate_hz)[0] for path in paths}, rate_hz


def search(recordings: Mapping[str, Floats], rate_hz: int, examples: pd.DataFrame, top: int) -> dict[str, pd.DataFrame]:
    """The best hits of each variant, by its name."""
    duration_s = float((examples["end_s"] - examples["start_s"]).median())
    grid = _fit_grid(duration_s, rate_hz)
    margin_s = min(MARGIN_SHARE * duration_s, MOST_MARGIN_S)  # The quiet around a sound is part of its shape.
    spectrograms = {name: grid.spectrogram(samples) for name, samples in recordings.items()}
    rows = examples[["file", "start_s", "end_s"]].to_numpy()
    templates = [grid.cut(spectrograms[name], max(start - margin_s, 0), end + margin_s) for name, start, end in rows]
    variants = {}
    for variant, bands in {"whole band": slice(None), "fitted band": _fit_band(examples, templates, rate_hz)}.items():
        cuts = [template[bands] for template in templates]
        hits = [
            (name, *hit) for name, whole in spectrograms.items() for hit in match(whole[bands], cuts, grid, least=0)
        ]
        table = pd.DataFrame(hits, columns=["file", "start_s", "end_s", "score"]).nlargest(top, "score")
        table = table.assign(start_s=table["start_s"] + margin_s, end_s=table["end_s"] - margin_s)
        variants[variant] = table[table["end_s"] > table["start_s"]].assign(label=examples["label"].iloc[0])
    return variants


def _fit_grid(duration_s: float, rate_hz: int) -> Grid:
    hop = max(round(duration_s * rate_hz / FRAMES_PER_EXAMPLE), 1)
    return Grid(rate_hz, n_fft=max(2 ** round(np.log2(HOPS_PER_WINDOW * hop)), 256), hop=hop)


def _fit_band(examples: pd.DataFrame, templates: list[Floats], rate_hz: int) -> slice:
    """The examples' own bounds if they have them, else where they stand out from the noise."""
    if "low_hz" in examples and examples["low_hz"].notna().all():
        centers_hz = librosa.mel_frequencies(N_BANDS + 2, fmax=rate_hz / 2)[1:-1]
        low, high = np.searchsorted(centers_hz, [examples["low_hz"].min(), examples["high_hz"].max()])
    else:
        level_db = np.mean([template.mean(axis=1) for template in templates], axis=0)
        low, high = np.flatnonzero(level_db >= (level_db.min() + level_db.max()) / 2)[[0, -1]]
    return slice(max(low - 2, 0), high + 3)
