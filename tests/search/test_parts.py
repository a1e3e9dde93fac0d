import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from harken.search.focus import running_curves
from harken.search.grid import choose_grid
from harken.search.overlaps import strongest
from harken.search.proposals import extents_for, propose
from harken.search.ranker import Ranker
from harken.search.spots import frames_near


@given(seed=st.integers(0, 2**32), count=st.integers(0, 60))
def test_the_strongest_intervals_are_those_of_a_plain_greedy_choice(seed, count):
    rng = np.random.default_rng(seed)
    groups, starts, merits = rng.integers(3, size=count), rng.uniform(0, 30, count), rng.normal(size=count).astype("f4")
    stops = starts + rng.exponential(2, count)
    expected = []
    for a in np.argsort(-merits):
        if not any(
            groups[a] == groups[b]
            and min(stops[a], stops[b]) - max(starts[a], starts[b])
            > 0.3 * min(stops[a] - starts[a], stops[b] - starts[b])
            for b in expected
        ):
            expected.append(a)

    assert sorted(strongest(groups, starts, stops, merits)[0]) == sorted(expected)


def test_sounds_at_once_in_separate_bands_both_stay():
    bands_hz = np.array([[100.0, 200], [300, 400], [150, 350]])
    rows, _ = strongest(np.zeros(3, int), np.zeros(3), np.ones(3), np.array([3, 2, 1], "f4"), bands_hz)

    assert sorted(rows) == [0, 1]


@given(seed=st.integers(0, 2**32), reach=st.integers(0, 9))
def test_the_frames_near_spots_are_a_dilation(seed, reach):
    spots = np.random.default_rng(seed).random(80, "f4")
    expected = np.convolve(spots >= 0.95, np.ones(2 * reach + 1))[reach:] > 0

    assert frames_near(spots, 0.95, reach).tolist() == np.flatnonzero(expected).tolist()


def test_both_a_phrase_and_its_notes_are_proposed():
    curves = np.zeros((3, 400), np.float32)
    curves[:, 100:112] = curves[:, 116:128] = 2
    extents = extents_for(np.array([14.0, 28.0]), shortest_passage=None)
    intervals = propose(curves, running_curves(curves), extents, faintest=np.ones(2, "f4"))[:, :2]

    for wanted in ((100, 112), (116, 128), (100, 128)):
        assert np.abs(intervals - wanted).max(axis=1).min() < 0.75


@given(duration_s=st.floats(0.001, 60), rate_hz=st.sampled_from([8_000, 22_050, 48_000, 384_000]))
def test_an_example_spans_enough_frames_to_have_a_shape(duration_s, rate_hz):
    frames = duration_s * choose_grid(np.array([duration_s]), rate_hz=rate_hz).clock_hz

    assert min(2.5, duration_s * rate_hz / 16) <= frames <= 16.001


def test_a_ranker_adds_its_hinges_to_its_plain_sum():
    ranker = Ranker.from_json({"offsets": [1, -1], "hinges": [10], "weights": {"a": [2, 0], "b": [0, 1]}})
    log_odds = ranker.log_odds({"b": np.array([0.0, 3.0]), "a": np.array([1.0, 1.0])})

    assert log_odds == pytest.approx([3, 23])
