"""Nearest neighbours and K-means, against scikit-learn."""

import time
from functools import partial

import numpy as np
from sklearn.cluster import KMeans
from sklearn.neighbors import NearestNeighbors
from threadpoolctl import threadpool_limits

from benchmarks.tables import print_table
from benchmarks.timing import best_times_s
from harken.core.arrays import Floats
from harken.encoders.registry import DEFAULT, load_encoder
from harken.features.kmeans import kmeans
from harken.features.neighbours import Metric, nearest
from harken.features.sketches import Sketch

METRICS = ("l2", "l1", "cosine")


def run() -> None:
    rng, rows = np.random.default_rng(0), []
    with threadpool_limits(1):
        for width in (80, load_encoder(DEFAULT, rate_hz=32_000).facts.width):
            references, queries = rng.random((1_000_000, width), np.float32), rng.random((500, width), np.float32)
            rows += [_searches(queries, references, metric) for metric in METRICS]
        note = (
            "Exact, on random values; only the sketch is prepared. One query is among a million rows. "
            "500 queries are for the 5 nearest of 20,000 rows, on one core. scikit-learn's search is by brute force."
        )
        print_table("Nearest neighbours", note, rows)
        vectors = (rng.normal(size=(300, 64))[rng.integers(300, size=100_000)] + rng.normal(size=(100_000, 64))).astype(
            "f"
        )
        note = "100,000 rows of 64 columns, one start, one core."
        print_table("K-means", note, [_kmeans(vectors, count) for count in (16, 128, 512)])


def _searches(queries: Floats, references: Floats, metric: Metric) -> dict[str, object]:
    # scikit-learn takes its fast path for "euclidean", and not for "l2".
    peer = NearestNeighbors(n_neighbors=5, algorithm="brute", metric={"l2": "euclidean"}.get(metric, metric))
    peer.fit(references[:20_000])
    one = partial(nearest, queries[:1], references, metric=metric)
    start_s = time.perf_counter()
    sketch = Sketch(references, metric)
    prepared = {"Making the sketch (s)": f"{time.perf_counter() - start_s:.1f}"}
    calls = {
        "One query, sketch, 1 core (ms)": partial(sketch.nearest, queries[0]),
        "One query, 1 core (ms)": one,
        "500 queries (ms)": partial(nearest, queries, references[:20_000], 5, metric=metric),
        "scikit-learn, 500 queries (ms)": partial(peer.kneighbors, queries),
    }
    times = {name: f"{1000 * time_s:,.0f}" for name, time_s in best_times_s(calls, repeats=3).items()}
    return {"Metric": metric, "Columns": references.shape[1], **prepared, **times}


def _kmeans(vectors: Floats, count: int) -> dict[str, object]:
    peer, own = KMeans(count, n_init=1, random_state=0), []
    calls = {
        "Harken (s)": lambda: own.append(kmeans(vectors, count, rng=np.random.default_rng(0))),
        "scikit-learn (s)": partial(peer.fit, vectors),
    }
    times = {name: f"{time_s:.2f}" for name, time_s in best_times_s(calls, repeats=2).items()}
    return {"K": count, **times, "Sum of squares over scikit-learn's": f"{own[0].inertia / peer.inertia_:.3f}"}
