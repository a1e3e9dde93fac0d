"""The tuning forks against `scipy.signal.lfilter` on the same recursion."""

from collections import deque

import numpy as np

import harken
from benchmarks.peers.resonators import fork_energies, resonate
from benchmarks.tables import print_table
from benchmarks.timing import best_times_s

DURATION_S, CLOCK_HZ = 10, 2


def run() -> None:
    noise = np.random.default_rng(0).standard_normal(192_000 * DURATION_S, np.float32)
    rows = [
        compare("Noise", noise[: 44_100 * DURATION_S], harken.Forks()),
        compare(
            "Noise, then silence", noise[: 44_100 * DURATION_S] * np.repeat([1, 0], 22_050 * DURATION_S), harken.Forks()
        ),
        compare("Noise", noise, harken.Forks(10, 90_000, 64, 0.002)),
    ]
    note = (
        f"Multiples of real time for 64 forks on {DURATION_S} s in memory, on one core: the best of interleaved "
        "repeats. Harken's time includes the frames' energies, and lfilter's, one call a fork, does not. "
        "The difference is the largest in any frame with sound."
    )
    print_table("Tuning forks", note, rows)


def compare(sound: str, samples: np.ndarray, forks: harken.Forks) -> dict[str, object]:
    rate_hz, singles, doubles = len(samples) // DURATION_S, samples.astype(np.float32), samples.astype(float)
    calls = {
        "harken": lambda: harken.band_envelopes(singles, rate_hz=rate_hz, bands=forks, clock_hz=CLOCK_HZ),
        "lfilter": lambda: deque(resonate(doubles, rate_hz, forks), maxlen=0),
    }
    ours, exact = calls["harken"]().power, fork_energies(samples, rate_hz, forks, CLOCK_HZ)
    times_s, is_heard = best_times_s(calls, repeats=3), exact > 1e-6
    return {
        "Audio": f"{sound}, {rate_hz / 1000:g} kHz",
        "Forks": f"{forks.low_hz:,g} to {forks.high_hz:,g} Hz, damping {forks.damping:g}",
        "Harken": f"{DURATION_S / times_s['harken']:,.0f}",
        "lfilter": f"{DURATION_S / times_s['lfilter']:,.1f}",
        "Harken / lfilter": f"{times_s['lfilter'] / times_s['harken']:.0f}",
        "Difference (dB)": f"{np.abs(20 * np.log10(ours[is_heard] / exact[is_heard])).max():.4f}",
    }
