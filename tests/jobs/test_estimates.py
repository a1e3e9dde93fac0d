import logging

import pytest

from harken.jobs.estimates import Estimate


@pytest.mark.parametrize(("n_tasks", "said"), [(6, []), (101, ["Work should take about 55 s, and up to 3 MB."])])
def test_long_work_is_announced_once_at_its_steady_pace(n_tasks, said, caplog):
    caplog.set_level(logging.INFO, "harken")
    times_s = iter([0, *(5 + 0.5 * task for task in range(n_tasks))])
    estimate = Estimate(n_tasks, "Work", 3_000_000, lambda: next(times_s))

    for done in range(1, n_tasks + 1):
        estimate.note(done)

    assert caplog.messages == said
