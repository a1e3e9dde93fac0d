import pickle

import numpy as np
import pytest
import soxr
from hypothesis import given
from hypothesis import strategies as st

from harken.core.errors import InputError
from harken.core.sounds import Sound
from harken.encoders.bands import fitted_argument, load
from harken.features.extent import sound_bands
from harken.features.ragged import Ragged

RATE_HZ = 16_000
ENCODER = load("250-7000Hz,0.125s", rate_hz=RATE_HZ)


def call(from_hz, to_hz, *, noise=0.0003, seed=0, duration_s=0.15, rate_hz=RATE_HZ):
    count = round(duration_s * rate_hz)
    phases = 2 * np.pi * np.cumsum(np.linspace(from_hz, to_hz, count)) / rate_hz
    tone = 0.1 * np.hanning(count) ** 0.5 * (np.sin(phases) + 0.3 * np.sin(2 * phases))
    samples = np.pad(tone, count) + noise * np.random.default_rng(seed).standard_normal(3 * count)
    return Sound(samples.astype(np.float32), rate_hz, count, 2 * count)


def changed(sound, samples, factor=1):
    edges = sound.start_sample * factor, sound.stop_sample * factor
    return Sound(samples.astype(np.float32), sound.rate_hz * factor, *edges)


def distances(first, *others):
    vectors = ENCODER.encode([first, *others])[:, 0]
    return np.linalg.norm(vectors[1:] - vectors[0], axis=1)


def test_level_and_offset_change_nothing():
    sound = call(1000, 2000)

    quiet, offset, other = distances(
        sound, changed(sound, sound.samples * 1e-4), changed(sound, sound.samples + 0.3), call(1000, 2400)
    )

    assert max(quiet, offset) < other / 100


def test_the_sample_rate_changes_far_less_than_a_tenth_in_pitch():
    sound = call(1000, 2000)

    resampled, higher = distances(sound, changed(sound, soxr.resample(sound.samples, 1, 3), 3), call(1100, 2200))

    assert resampled < higher / 10


def test_a_call_in_other_noise_is_nearer_than_another_call_in_the_same():
    noisy, reversed_ = distances(call(1000, 2000), call(1000, 2000, noise=0.003, seed=1), call(2000, 1000))

    assert noisy < reversed_ / 1.5


def test_a_vector_does_not_depend_on_its_batch():
    sound = call(1000, 2000)
    bang = Sound(np.random.default_rng(0).standard_normal(50).astype(np.float32), RATE_HZ, 0, 50)

    alone, among = ENCODER.encode([sound])[0], pickle.loads(pickle.dumps(ENCODER)).encode([bang, sound, bang])[1]

    np.testing.assert_allclose(among, alone, atol=2e-3)


@given(st.integers(1, 900), st.integers(0, 40), st.integers(0, 40), st.sampled_from([0, 1e-30, 1, 1e9]))
def test_any_stretch_gives_finite_values(length, before, after, gain):
    samples = gain * np.random.default_rng(length).standard_normal(before + length + after)

    values = ENCODER.encode([Sound(samples.astype(np.float32), RATE_HZ, before, before + length)] * 2)

    assert values.shape == (2, 1, ENCODER.facts.width)
    assert np.isfinite(values).all()


@pytest.mark.parametrize(
    ("from_hz", "to_hz", "duration_s", "rate_hz"), [(24, 17, 1, 250), (24, 17, 1, 48_000), (60e3, 40e3, 0.002, 384_002)]
)
def test_it_fits_itself_to_whales_and_bats(from_hz, to_hz, duration_s, rate_hz):
    shapes = [(from_hz, to_hz), (from_hz, to_hz), (to_hz, from_hz)]
    sounds = [call(*shape, seed=at, duration_s=duration_s, rate_hz=rate_hz) for at, shape in enumerate(shapes)]

    encoder = load(fitted_argument(*sound_bands(sounds, 0.02).T, [duration_s], rate_hz=rate_hz), rate_hz=rate_hz)
    first, twin, other = encoder.encode(sounds)[:, 0]

    assert encoder.low_hz < to_hz < from_hz < encoder.high_hz < 6 * from_hz
    assert np.linalg.norm(first - twin) < np.linalg.norm(first - other) / 3


@pytest.mark.parametrize("argument", ["500", "900-100Hz,1s", "0-100Hz,0s", "0-9000Hz,1s"])
def test_bad_settings_are_refused(argument):
    with pytest.raises(InputError):
        load(argument, rate_hz=RATE_HZ)


@given(st.lists(st.integers(1, 6), min_size=1, max_size=5))
def test_ragged_smoothing_is_that_of_each_sound_alone(counts):
    values = np.random.default_rng(0).random((sum(counts), 1), np.float32)
    parts = np.split(values[:, 0], np.cumsum(counts)[:-1])

    expected = np.concatenate([np.convolve(np.pad(part, 1, "edge"), [0.25, 0.5, 0.25], "valid") for part in parts])

    np.testing.assert_allclose(Ragged(np.array(counts)).smoothed(values)[:, 0], expected, atol=1e-6)
