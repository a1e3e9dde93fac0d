import numpy as np
import pytest

from benchmarks.calibration import ANALYSED, simulate
from benchmarks.sets.grammars import corpus
from harken.sequences.measures import against_shuffles

SHUFFLED, STRICT, CONTEXT = ANALYSED
TESTS = {
    "pairs": (SHUFFLED, "dependence_bits"),
    "recurrence": (SHUFFLED, "lz"),
    "strict pairs": (STRICT, "dependence_bits"),
    "strict recurrence": (STRICT, "lz"),
    "order 1": (CONTEXT, "order_1_bits"),
    "order 2": (CONTEXT, "order_2_bits"),
    "order 3": (CONTEXT, "order_3_bits"),
}


@pytest.mark.parametrize(
    ("grammar", "present", "either"),
    [
        ("independent", set(), set()),
        ("inventories", set(), set()),
        ("first_order", {"pairs", "recurrence", "strict pairs", "strict recurrence", "order 1"}, set()),
        ("second_order", {"recurrence", "strict recurrence", "order 2"}, set()),
        # Earlier events do tell which part of the template this is.
        ("template", {"pairs", "recurrence", "order 1"}, {"order 2"}),
    ],
)
def test_each_measure_finds_what_is_there_and_nothing_else(grammar, present, either):
    rates = simulate(grammar, 4)

    for name in TESTS.keys() - either:
        assert rates[TESTS[name]].rejected == 1 if name in present else rates[TESTS[name]].rejected <= 0.25, name


@pytest.mark.parametrize(("grammar", "is_strict"), [("inventories", False), ("template", True)])
def test_a_true_null_is_rejected_about_one_time_in_twenty(grammar, is_strict):
    rng, p_values = np.random.default_rng(0), []
    for _ in range(200):
        types, layout = corpus(grammar, rng, 8)
        strata = layout.strata(8) if is_strict else None
        p_values.append(against_shuffles(types, layout.blocks, rng=rng, shuffles=39, strata=strata).p_values)

    rates = np.mean(np.array(p_values) <= 0.05, axis=0)

    assert 0.02 <= rates[0] <= 0.08
    assert (rates <= 0.08).all()  # Sizes are whole numbers, and ties make their tests cautious.
