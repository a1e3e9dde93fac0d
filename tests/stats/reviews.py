"""Simulated reviews. `python -m stats.reviews`, run in tests/, prints the table of docs/precision.md."""

import numpy as np
import pandas as pd

from harken.stats.precision import audit_sample, threshold_for

SHAPES = {
    "calibrated": lambda scores: scores,
    "sharp step": lambda scores: np.where(scores > 0.6, 0.99, 0.05),
    "overconfident": lambda scores: 0.97 * scores**4,
    "dip in the middle": lambda scores: np.where(abs(scores - 0.55) < 0.1, 0.3, np.where(scores > 0.2, 0.96, 0.1)),
    "wrong at the top": lambda scores: np.where(scores > 0.95, 0.3, np.where(scores > 0.4, 0.95, 0.2)),
    "flat, just short": lambda scores: np.full(len(scores), 0.75),
}


def trial(shape, n_hits, n_verdicts, *, wanted, is_uneven, rng):
    """With `is_uneven`, half of the verdicts crowd around one score, as a review of doubtful hits leaves them."""
    scores = np.sort(rng.beta(0.8, 1.2 if n_hits < 10_000 else 2.5, n_hits))[::-1]
    truth = rng.random(n_hits) < SHAPES[shape](scores)
    seen = np.zeros(n_hits, bool)
    if is_uneven:
        seen[np.argsort(abs(scores - 0.5 + rng.normal(0, 0.03, n_hits)))[: n_verdicts // 2]] = True
    seen[audit_sample(scores, seen, n_verdicts - seen.sum(), rng=rng)] = True
    found = threshold_for(scores, np.where(seen, truth, np.nan), wanted, rng=rng)
    precision = np.cumsum(truth) / np.arange(1, n_hits + 1)
    best = scores[precision >= wanted - 1e-9].min(initial=2)
    given = precision[found.n_kept - 1] if found.n_kept else np.nan
    return {
        "has_cut": found.n_kept > 0,
        "delivered": given,
        "promised": found.precision if found.n_kept else np.nan,
        "precision_covered": float(found.precision_low <= given <= found.precision_high) if found.n_kept else np.nan,
        "threshold_covered": (2 if found.low is None else found.low) <= best <= (found.high or 2),
    }


def trials(count, shapes, n_hits, n_verdicts, *, wanted=0.8, seed=0):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {"shape": shape} | trial(shape, n_hits, n_verdicts, wanted=wanted, is_uneven=at % 2, rng=rng)
        for shape in shapes
        for at in range(count)
    )


if __name__ == "__main__":
    for count, *size in ((200, 60, 30), (200, 2000, 100), (200, 20_000, 200), (25, 1_000_000, 200)):
        means = trials(count, SHAPES, *size, seed=1).groupby("shape").mean()
        print(size, means.round(3).to_string(), sep="\n", flush=True)
