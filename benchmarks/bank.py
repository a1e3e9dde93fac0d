"""The filter bank against log-mel spectrograms at the same frame rate."""

from functools import partial

import numpy as np
import torch
from threadpoolctl import threadpool_limits

import harken
from benchmarks.peers.logmel import Variants, librosa_variants, torch_variants
from benchmarks.tables import print_table
from benchmarks.timing import best_times_s
from harken.jobs.local import usable_cores

# The mel bands are about as many as Harken's. At 250 kHz that is more than people use, so the peers also get fewer.
MEL_BANDS = ((16_000, 32), (44_100, 88), (48_000, 95), (250_000, 500), (250_000, 95))
REPEATS_BY_DURATION_S = {5: 15, 60: 5}


def run() -> None:
    torch.set_num_threads(1)
    with threadpool_limits(1, user_api="blas"):
        rows = [
            compare(rate_hz, n_mels, duration_s, repeats=repeats)
            for rate_hz, n_mels in MEL_BANDS
            for duration_s, repeats in REPEATS_BY_DURATION_S.items()
        ]
    note = (
        "Multiples of real time on noise in memory, at 250 frames a second, on one core unless stated. "
        "Each is the best of interleaved repeats, and for a peer the best of its variants."
    )
    print_table("Filter bank", note, rows)


def compare(rate_hz: int, n_mels: int, duration_s: int, *, repeats: int) -> dict[str, object]:
    samples = np.random.default_rng(0).standard_normal(rate_hz * duration_s, np.float32)
    envelopes = partial(harken.band_envelopes, samples, rate_hz=rate_hz)
    tools: dict[str, Variants] = {
        "harken": {"one": partial(envelopes, workers=1), "all": partial(envelopes, workers=usable_cores())},
        "torch": torch_variants(samples, rate_hz, n_mels),
        "librosa": librosa_variants(samples, rate_hz, n_mels),
    }
    calls = {(tool, name): call for tool, variants in tools.items() for name, call in variants.items()}
    times_s = best_times_s(calls, repeats=repeats, in_a_row=3)
    speed = {tool: {name: duration_s / times_s[tool, name] for name in variants} for tool, variants in tools.items()}
    torch_speed, torch_variant = max((value, name) for name, value in speed["torch"].items())
    return {
        "Audio": f"{rate_hz / 1000:g} kHz, {duration_s} s",
        "Bands: Harken, mel": f"{len(envelopes().centers_hz)}, {n_mels}",
        "Harken": f"{speed['harken']['one']:,.0f}",
        "torch.stft": f"{torch_speed:,.0f}",
        "librosa": f"{max(speed['librosa'].values()):,.0f}",
        "Harken / torch": f"{speed['harken']['one'] / torch_speed:.2f}",
        "Harken, all cores": f"{speed['harken']['all']:,.0f}",
        "torch's best variant": torch_variant,
    }
