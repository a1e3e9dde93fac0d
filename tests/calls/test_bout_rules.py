import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from harken.calls.barks import judge_sounds
from harken.calls.bouts import join_windows, sure_windows, tightened
from harken.calls.sought import Sought
from harken.calls.windows import UNHEARD, choose_windows

PLAIN = Sought("plain", [0], [0])


def heard(samples, rate_hz):
    count = int((len(samples) / rate_hz - 1) / 0.48)
    samples = samples.astype(np.float32).reshape(len(samples), -1)
    proxies = choose_windows(samples, rate_hz=rate_hz, n_windows=count).proxies
    return proxies == np.arange(count), proxies


def noise(duration_s, rate_hz, seed=0):
    return 0.01 * np.random.default_rng(seed).standard_normal(duration_s * rate_hz)


def beep(rate_hz, power):
    return np.sqrt(2 * power) * np.sin(2 * np.pi * 700 * np.arange(rate_hz // 8) / rate_hz)


@pytest.mark.parametrize("rate_hz", [8_000, 11_025, 44_100, 192_000])
def test_steady_noise_is_skipped_but_a_beep_weaker_than_it_is_heard(rate_hz):
    samples = noise(20, rate_hz)
    samples[10 * rate_hz :][: rate_hz // 8] += beep(rate_hz, 0.5 / rate_hz)

    (is_heard,), (proxies,) = heard(samples, rate_hz)

    assert is_heard[[19, 20]].all()
    assert is_heard.sum() <= 5
    assert is_heard[proxies].all()


def test_a_sound_that_repeats_without_end_never_becomes_background():
    samples = noise(60, 8_000) + np.tile(np.pad(beep(8_000, 1e-3), (0, 920)), 250)

    assert heard(samples, 8_000)[0].all()


def test_a_new_steady_sound_is_not_answered_for_by_the_old_one():
    samples = noise(40, 8_000) * np.repeat([1, 3], 160_000)

    _, (proxies,) = heard(samples, 8_000)

    assert (proxies[:39] < 42).all()
    assert (proxies[42:] >= 40).all()


def test_a_second_channel_is_heard_only_for_a_sound_of_its_own():
    samples = np.c_[noise(12, 8_000), noise(12, 8_000, seed=1)]
    samples[16_000:17_000] += beep(8_000, 1e-2)[:, None] * [1, -0.8]
    samples[64_000:65_000, 0] += beep(8_000, 1e-1)
    samples[67_000:68_000, 1] += beep(8_000, 1e-2)

    _, proxies = heard(samples, 8_000)

    assert proxies[:, [3, 16]].tolist() == [[3, 16], [UNHEARD, 16]]


@given(st.lists(st.sampled_from([0, 0, 0, 0.2, 0.9]), min_size=1, max_size=60))
def test_bouts_hold_every_sure_window_and_lie_apart(scores):
    tracks = PLAIN.tracks(np.array(scores, np.float32)[:, None])

    bouts = join_windows(tracks, PLAIN)

    inside = {at for first, last in bouts for at in range(first, last + 1)}
    assert inside >= {at for at, score in enumerate(scores) if score == 0.9}
    assert all(max(scores[first : last + 1]) == 0.9 and scores[first] and scores[last] for first, last in bouts)
    assert (bouts[1:, 0] - bouts[:-1, 1] > PLAIN.reach).all()


def test_a_howl_between_crows_is_not_sure_but_a_bark_is():
    dog = Sought("dog", [0, 1], [0, 1], [1], [2], start=0.45)
    scores = np.array([[0, 0, 0.9], [0.7, 0, 0], [0, 0, 0.9], [0.9, 0.8, 0]], np.float32)

    assert sure_windows(dog.tracks(scores), dog).tolist() == [False, False, False, True]


@given(st.integers(100, 140), st.integers(260, 299))
def test_edges_move_to_the_sound_and_not_to_its_neighbours(onset, offset):
    levels_db = np.full(400, -70.0)
    levels_db[20:90] = levels_db[onset:offset] = levels_db[310:] = -20

    assert tightened(levels_db, 100, 300, window=49) == (onset, offset)


def test_a_doubtful_sound_counts_only_if_it_is_like_the_barks():
    bark, doubtful = [0.8, 0.8, 0.6, 0, 0.8], [0] * 5
    lone = np.array([[*bark, 1, 0], [*doubtful, 1, 0], [*doubtful, 0, 1], [*bark, 1, 0]], np.float32)
    times_s = np.array([0, 1, 2, 6])[:, None] + [0, 0.2]

    assert judge_sounds(lone, np.zeros(4, bool), times_s).bouts.tolist() == [0, 0, -1, 1]
