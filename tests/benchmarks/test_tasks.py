import numpy as np
import pandas as pd
import pytest

from benchmarks.tasks import draw_examples


def events_in(sizes):
    rows = [(f"{number}.wav", float(start)) for number, size in enumerate(sizes) for start in range(size)]
    return pd.DataFrame(rows, columns=["file", "start_s"]).sample(frac=1, random_state=0)


@pytest.mark.parametrize(("sizes", "most"), [([9, 9, 9], 3), ([1, 2, 1, 7, 1], 3), ([9], 5), ([9, 1], 4)])
def test_examples_are_short_runs_of_consecutive_events(sizes, most):
    for seed in range(10):
        examples = draw_examples(events_in(sizes), np.random.default_rng(seed))

        assert len(examples) == examples.index.nunique() == 5
        assert examples.groupby("file").size().max() <= most
        assert (examples.groupby("file")["start_s"].diff().dropna() == 1).all()


def test_too_few_events_are_refused():
    with pytest.raises(ValueError, match="from 4 events"):
        draw_examples(events_in([2, 2]), np.random.default_rng(0))
