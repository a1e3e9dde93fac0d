"""Saying what a long run of like tasks will cost, from the pace of its first seconds."""

import logging
import time
from collections.abc import Callable

from harken.core.words import duration

_WARM_UP_S, _TRIAL_S, _LONG_S = 2.0, 1.5, 8.0


class Estimate:
    """`work` begins the sentence, and `n_bytes` is the most that it will write."""

    def __init__(self, n_tasks: int, work: str, n_bytes: int, clock: Callable[[], float] = time.monotonic) -> None:
        self._n_tasks, self._work, self._n_bytes, self._clock = n_tasks, work, n_bytes, clock
        self._started_s = clock()
        self._warm: tuple[float, int] | None = None
        self._is_settled = False

    def note(self, done: int) -> None:
        """Call it after each task. The first ones are slow, while workers start."""
        spent_s = self._clock() - self._started_s
        if self._warm is None:
            self._warm = (spent_s, done) if spent_s >= _WARM_UP_S else None
        elif not self._is_settled and spent_s >= self._warm[0] + _TRIAL_S:
            self._is_settled = True
            all_s = spent_s + (self._n_tasks - done) * (spent_s - self._warm[0]) / (done - self._warm[1])
            if all_s >= _LONG_S:
                logging.getLogger("harken").info(
                    f"{self._work} should take about {duration(all_s)}, and up to {self._n_bytes / 1e6:,.0f} MB."
                )
