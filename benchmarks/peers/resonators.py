"""The tuning forks' stated recursion, by `scipy.signal.lfilter` in double precision."""

from collections.abc import Iterator

import numpy as np
from scipy.signal import lfilter

from harken import Forks


def resonate(samples: np.ndarray, rate_hz: int, forks: Forks) -> Iterator[np.ndarray]:
    for center_hz in np.geomspace(forks.low_hz, forks.high_hz, forks.count):
        w = 2 * np.pi * center_hz
        a, w_d = forks.damping * w, w * np.sqrt(1 - forks.damping**2)
        r = np.exp(-a / rate_hz)
        c = 2 * a / w_d * r * np.sin(w_d / rate_hz)
        yield lfilter([0, c, -c], [1, -2 * r * np.cos(w_d / rate_hz), r**2], samples)


def fork_energies(samples: np.ndarray, rate_hz: int, forks: Forks, clock_hz: float) -> np.ndarray:
    frames = (np.arange(len(samples)) * clock_hz / rate_hz).astype(int)
    outputs = resonate(samples.astype(float), rate_hz, forks)
    return np.column_stack([np.bincount(frames, np.abs(y) + np.abs(np.diff(y, prepend=0))) for y in outputs])
