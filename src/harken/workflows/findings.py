"""A result of `structure` or `compare`: one number, with its interval, its test and its sentence."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import pandas as pd

from harken.sequences.resampling import Estimate

LEVEL = 0.05
MEASURES = {
    "beta": ("Accumulation, beta", None),
    "gain_bits": ("Gain from the event before, bits", None),
    "dependence_bits": ("Dependence, bits", 0),
    "repair": ("RePair size, over the null's", 1),
    "lz": ("LZ77 size, over the null's", 1),
    "deflate": ("DEFLATE size, over the null's", 1),
    **{f"order_{order}_bits": (f"Gain of order {order} over {order - 1}, bits", 0) for order in (1, 2, 3)},
    "next_r2": ("R² of the next event, over the null's", 0),
    "coverage": ("Coverage", None),
    "coverage_within_sources": ("Coverage, source means removed", None),
    "source_r2": ("R² of the sounds by source", None),
    "source_v": ("Cramér's V of types by source", None),
    "within_source_r2": ("R² of the sounds by type, within sources", None),
}
"""Each measure's title, and its value where there is no effect."""


@dataclass(frozen=True, slots=True)
class Finding:
    corpus: str
    analysis: str
    measure: str
    estimate: Estimate
    sentence: str
    p_value: float = math.nan


def figure(estimate: Estimate, unit: str = "") -> str:
    low, high = estimate.interval()
    return f"{estimate.value:z.3f}{unit}" + f" (95% interval {low:z.3f} to {high:z.3f})" * (not math.isnan(low))


def p_text(p_value: float) -> str:
    return "p < 0.0001" if p_value < 1e-4 else f"p = {p_value:.2g}"


def findings_table(findings: Iterable[Finding]) -> pd.DataFrame:
    """An estimate that cannot be made is empty, and its sentence says why."""
    rows = [
        (one.corpus, one.analysis, one.measure, one.estimate.value, *one.estimate.interval(), one.p_value, one.sentence)
        for one in findings
    ]
    return pd.DataFrame(rows, columns=["corpus", "analysis", "measure", "value", "low", "high", "p", "sentence"])
