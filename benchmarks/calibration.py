"""Whether the tests and intervals of `structure` keep their promises, on sequences whose structure is known."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from benchmarks.sets.grammars import GRAMMARS, corpus
from benchmarks.tables import print_table
from harken.sequences.measures import PROFILE
from harken.workflows.analyses import ANALYSES, CONTEXT, SHUFFLED, STRICT
from harken.workflows.findings import LEVEL, Finding
from harken.workflows.samples import Sample

N_SIMULATIONS = 200
ANALYSED = (SHUFFLED, next(iter(STRICT)), CONTEXT)


class Quick(Sample):
    """A fifth of the shuffles and halves, which only makes the results noisier."""

    def effort(self, most: int, least: int) -> int:
        return max(most // 5, least)


class Rates(NamedTuple):
    mean: float
    rejected: float
    covered: float
    """Of the intervals, those that hold the mean over all the simulations, which is taken as 0 within 0.003."""
    contrasts_rejected: float
    """Between successive simulations, which do not differ."""


def simulate(name: str, count: int) -> dict[tuple[str, str], Rates]:
    rng, findings = np.random.default_rng(0), {}
    for _ in range(count):
        types, layout = corpus(name, rng)
        sample = Quick(name, layout, layout.blocks, types, True, [], 0, None, 1)
        for one in (one for analysis in ANALYSED for one in ANALYSES[analysis](sample, rng)):
            findings.setdefault((one.analysis, one.measure), []).append(one)
    return {key: _rates(own) for key, own in findings.items()}


def _rates(findings: list[Finding]) -> Rates:
    estimates = [one.estimate for one in findings]
    mean, (lows, highs) = np.mean([one.value for one in estimates]), np.transpose([one.interval() for one in estimates])
    truth = mean * (abs(mean) > 0.003)
    contrasts = [one.less(other).p_not_zero <= LEVEL for one, other in pairwise(estimates)]
    return Rates(
        mean,
        np.mean([one.p_value <= LEVEL for one in findings]),
        np.mean((lows <= truth) & (truth <= highs)),
        np.mean(contrasts),
    )


def run() -> None:
    results = {name: simulate(name, N_SIMULATIONS) for name in GRAMMARS}
    keys = [
        key for key in results["independent"] if key[0] == SHUFFLED or key[1] not in ("lz", "deflate", "order_3_bits")
    ]
    for title, field, note in (
        ("Known structure: tests", "rejected", "The share of simulations with p <= 0.05."),
        (
            "Known structure: intervals",
            "covered",
            "The share of 95% intervals that hold the mean over the simulations.",
        ),
        ("Known structure: differences", "contrasts_rejected", "The share of pairs of like corpora with p <= 0.05."),
    ):
        rows = [
            {
                "Measure": f"{measure}, {analysis}",
                **{name: f"{getattr(own[analysis, measure], field):.3f}" for name, own in results.items()},
            }
            for analysis, measure in keys
            if field != "rejected" or measure not in PROFILE[:2]
        ]
        print_table(title, f"{note} {N_SIMULATIONS} simulations of 16 sources with 24 to 104 events of 6 types.", rows)
