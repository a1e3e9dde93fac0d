from pathlib import Path

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from harken.core.recordings import Header, Recording
from harken.search.batches import lots, sweep_batches
from harken.search.grid import choose_grid
from harken.search.judge import HIT
from harken.search.results import pooled
from harken.search.stretches import Stretches

GRID = choose_grid(np.array([0.1]), rate_hz=48_000)


def stretches(lengths_s, numbers=None):
    recordings = [
        Recording(number, "", Path(), f"audio {number}", Header(48_000, round(48_000 * length_s), 1))
        for number, length_s in zip(numbers or range(len(lengths_s)), lengths_s, strict=True)
    ]
    return Stretches.of(recordings, GRID, 0.1)


@given(st.lists(st.floats(0.001, 5_000), max_size=30))
def test_the_batches_own_every_frame_once(lengths_s):
    reached = [0] * len(lengths_s)
    for batch in sweep_batches(stretches(lengths_s), GRID):
        for one in batch:
            assert one.start <= one.own_start == reached[one.recording.id] < one.own_stop <= one.stop
            reached[one.recording.id] = one.own_stop

    np.testing.assert_allclose(np.array(reached) / GRID.clock_hz, lengths_s, atol=1.01 / GRID.clock_hz)


def test_a_new_recording_changes_about_two_batches_of_a_hundred():
    def cut(numbers):
        table = stretches([60] * len(numbers), numbers)
        return {tuple(one.id for one in batch.recordings) for batch in sweep_batches(table, GRID)}

    whole = cut(range(2_000))
    changed = [len(whole - cut([*range(new), *range(new + 1, 2_000)])) for new in range(0, 2_000, 97)]

    assert 100 < len(whole) < 140
    assert np.mean(changed) < 2


def test_lots_are_even_within_and_between_recordings_and_differ_by_purpose():
    for table in (stretches([60] * 4_000), stretches([500_000])):
        first, second = lots(table, "a"), lots(table, "b")

        assert np.abs(np.sort(first) - np.linspace(0, 1, len(first))).max() < 0.03
        assert np.abs(np.corrcoef([first, second, np.roll(first, 1)]) - np.eye(3)).max() < 0.06


def test_pooling_keeps_the_sure_and_the_best_weaker_hits_whatever_their_order():
    hits = np.zeros(3_000, HIT)
    hits["score"] = np.random.default_rng(0).random(len(hits))
    parts, expected = np.split(hits, 300), np.sort(hits["score"])[::-1][: np.sum(hits["score"] >= 0.5) + 25]

    assert pooled(parts, 25)["score"].tolist() == pooled(parts[::-1], 25)["score"].tolist() == expected.tolist()
