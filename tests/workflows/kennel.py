"""Synthetic dogs at known places and a stand-in for YAMNet, so that the flow is tested without a model."""

from pathlib import Path

import numpy as np
import pandas as pd
import soundfile

from harken.workflows import barks, household
from harken.workflows.bouts import Heard
from harken.workflows.scope import scope_of

RATE_HZ = 8000
PITCHES_HZ = {"Rex": 230, "Bella": 520, "stranger": 1150}
BARK, STEP, FIRST, N_BARKS = 1200, 2400, 4000, 4
_PLACE = {"channel": 0, "low_hz": np.nan, "high_hz": np.nan}


def record(folder, dogs, *, stamp=lambda at: f"20240501_{7 + at % 2 * 11:02}0000"):
    """A file of 3 s with one bout for each of `dogs`, in name order. By default they take turns at 07:00 and 18:00."""
    Path(folder).mkdir(exist_ok=True)
    for at, dog in enumerate(dogs):
        rng, times_s = np.random.default_rng([at, *folder.encode()]), np.arange(BARK) / RATE_HZ
        samples = rng.normal(0, 0.002, 3 * RATE_HZ)
        for start in range(FIRST, FIRST + N_BARKS * STEP, STEP):
            phases = 2 * np.pi * PITCHES_HZ[dog] * rng.uniform(0.96, 1.04) * times_s
            samples[start : start + BARK] += 0.2 * np.hanning(BARK) * sum(np.sin(n * phases) / n for n in (1, 2, 3))
        soundfile.write(f"{folder}/{at:02}_{stamp(at)}.wav", samples, RATE_HZ)


def stand_in_for_yamnet(monkeypatch, *, shift=0, copies=1):
    """`shift` moves every edge by that many samples. `copies` makes that many bouts of each, a sample apart."""

    def listen(workspace, **_):
        scope = scope_of(workspace)
        ids = np.repeat([one.id for one in scope.recordings], copies)
        starts = FIRST + shift + np.arange(len(ids)) % copies
        edges = {"start_sample": starts, "stop_sample": starts + (N_BARKS - 1) * STEP + BARK}
        bouts = pd.DataFrame({"recording_id": ids, **edges, **_PLACE, "label": "dog", "score": 0.9, "barks": N_BARKS})
        owners, starts = np.repeat(bouts.index, N_BARKS), (starts[:, None] + STEP * np.arange(N_BARKS)).ravel()
        edges = {"start_sample": starts, "stop_sample": starts + BARK}
        own = pd.DataFrame({"bout": owners, "recording_id": ids[owners], **edges, **_PLACE})
        return Heard(scope, bouts.astype({"barks": "Int64"}), own, [])

    monkeypatch.setattr(barks, "_labels_sought", lambda *_: ["dog", "speech"])
    for module in (barks, household):
        monkeypatch.setattr(module, "listen", listen)


def sheet(path):
    return pd.read_csv(path, dtype=str, keep_default_na=False)


def edited(table, **columns):
    """With the first cells of each column replaced. None leaves a cell alone."""
    table = table.copy()
    for name, cells in columns.items():
        for row, cell in enumerate(cells):
            if cell is not None:
                table.loc[table.index[row], name] = cell
    return table
