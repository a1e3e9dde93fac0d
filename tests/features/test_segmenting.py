import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage, signal
from workflows.scenes import RATE_HZ, hiss, mix, spaced, sweep

from harken.features.hills import _widened
from harken.features.segmenting import IN_BOUTS, segment_samples


def edges_s(samples, rate_hz=RATE_HZ, **options):
    calls = segment_samples(samples, rate_hz=rate_hz, **options)
    return np.column_stack([calls["start_sample"], calls["stop_sample"]]) / rate_hz


def true_edges_s(sounds, rate_hz=RATE_HZ):
    return np.array([(start_s, start_s + len(sound) / rate_hz) for start_s, sound in sounds])


@pytest.mark.parametrize(
    ("rate_hz", "pitch_hz", "duration_s", "error_s"),
    [
        (200, 20, 1, 0.08),
        (48_000, 20, 1, 0.2),
        (8_000, 1_000, 0.2, 0.002),
        (44_100, 4_000, 0.05, 0.001),
        (250_000, 70_000, 0.03, 0.0003),
        (384_002, 45_000, 0.002, 0.0003),
    ],
)
def test_edges_and_band_are_right_from_whales_to_bats(rate_hz, pitch_hz, duration_s, error_s):
    tone = 0.1 * np.sin(2 * np.pi * pitch_hz * np.arange(round(duration_s * rate_hz)) / rate_hz)
    sounds = spaced(tone, count=8, step_s=4.13 * duration_s)
    samples = mix(sounds, 36 * duration_s, rate_hz=rate_hz)

    calls = segment_samples(samples, rate_hz=rate_hz)

    assert edges_s(samples, rate_hz) == pytest.approx(true_edges_s(sounds, rate_hz), abs=error_s)
    assert ((calls["low_hz"] <= pitch_hz) & (calls["low_hz"] >= pitch_hz / 4)).all()
    assert ((calls["high_hz"] >= pitch_hz) & (calls["high_hz"] <= pitch_hz * 2)).all()


NOISE = np.random.default_rng(0).standard_normal(60 * RATE_HZ)


@pytest.mark.parametrize(
    "samples",
    [
        0.01 * NOISE,
        0 * NOISE,
        0 * NOISE + 0.3,
        0.001 * signal.lfilter([1], [1, -0.999], NOISE),
        np.round(0.2 * NOISE) / 2**15,
        0.001 * NOISE + 0.5 * np.sin(0.1 * np.arange(len(NOISE))),
        0.01 * NOISE * np.linspace(0.2, 2, len(NOISE)),
        NOISE[:1],
        NOISE[:0],
    ],
    ids=["white", "silence", "offset", "rumble", "last bit", "hum", "swelling", "one sample", "none"],
)
def test_background_alone_has_no_calls(samples):
    assert len(edges_s(samples)) == 0


@pytest.mark.parametrize(("gain", "noise"), [(1e-4, 0.005), (3e4, 0.005), (1, 0)])
def test_neither_the_gain_nor_digital_silence_matters(gain, noise):
    sounds = spaced(sweep())

    assert edges_s(gain * mix(sounds, noise=noise)) == pytest.approx(true_edges_s(sounds), abs=0.012)


@pytest.mark.parametrize("sound", [sweep(), hiss(0.2)], ids=["tonal", "noisy"])
def test_a_distant_caller_counts_beside_a_near_one(sound):
    sounds = [(start_s, sound * (0.15 if at % 2 else 5)) for at, (start_s, _) in enumerate(spaced(sound))]

    assert edges_s(mix(sounds, noise=0.0005)) == pytest.approx(true_edges_s(sounds), abs=0.03)


def test_clicks_between_calls_are_not_calls():
    sounds, clicks = spaced(sweep()), [(start_s + 0.9, 0.1 * NOISE[:32]) for start_s, _ in spaced(sweep())]

    assert edges_s(mix(sounds + clicks)) == pytest.approx(true_edges_s(sounds), abs=0.02)


def test_a_deep_call_hides_no_whistle():
    moans, whistles = spaced(3 * sweep(50, 40, 1.5), count=4, step_s=4.5), spaced(sweep(duration_s=0.1), step_s=1.9)

    assert edges_s(mix(moans + whistles))[:, 0] == pytest.approx(sorted(at for at, _ in moans + whistles), abs=0.15)


def test_each_call_names_its_channel_and_opposite_phases_do_not_cancel():
    sounds = spaced(sweep())
    sides = np.column_stack([mix(sounds[::2], seed=1), mix(sounds[1::2], seed=2)])

    assert segment_samples(sides, rate_hz=RATE_HZ)["channel"].tolist() == [0, 1] * 5
    assert len(edges_s(np.column_stack([mix(sounds), -mix(sounds)]))) == 10


def test_barks_are_parted_although_the_room_never_goes_quiet():
    starts_s = 2 + 0.3 * np.arange(7)
    decay = 10 ** (-3 * np.maximum(np.arange(RATE_HZ) / RATE_HZ - 0.12, 0) / 0.8)  # 60 dB in 0.8 s.
    samples = mix([(start_s, 3 * hiss(1, seed) * decay) for seed, start_s in enumerate(starts_s)] + [(6, sweep())], 8)

    found_s = edges_s(samples, style=IN_BOUTS, within=(round(1.9 * RATE_HZ), 5 * RATE_HZ))

    assert found_s[:, 0] == pytest.approx(starts_s, abs=0.03)


@given(st.integers(0, 2**31), st.integers(1, 30_000), st.sampled_from([60, 1_000, 22_500, 312_500]), st.integers(1, 3))
def test_calls_lie_in_order_within_any_audio(seed, n_samples, rate_hz, n_channels):
    rng = np.random.default_rng(seed)
    gains = np.repeat(10.0 ** rng.integers(-4, 1, (40, n_channels)), n_samples // 40 + 1, axis=0)[:n_samples]
    start, stop = sorted(rng.integers(0, n_samples + 1, 2).tolist())

    calls = segment_samples(gains * rng.standard_normal(gains.shape), rate_hz=rate_hz, within=(start, stop))

    assert (np.diff(calls["start_sample"]) >= 0).all()
    assert ((start <= calls["start_sample"]) & (calls["start_sample"] < calls["stop_sample"])).all()
    assert (calls["stop_sample"] <= stop).all()
    assert ((calls["low_hz"] < calls["high_hz"]) & (calls["high_hz"] <= rate_hz / 2 + 1e-6)).all()


@given(st.lists(st.floats(-9, 9, width=32), min_size=1, max_size=60), st.integers(0, 80))
def test_the_running_maximum_equals_scipys(values, reach):
    values = np.array(values, np.float32)

    assert np.array_equal(_widened(values, reach), ndimage.maximum_filter1d(values, 2 * reach + 1, mode="nearest"))
