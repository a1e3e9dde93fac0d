import itertools
import math

import numpy as np
import pytest
import soundfile
import soxr
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import fftconvolve

from harken import BandMap, InputError, band_envelopes
from harken.bands.bank import Bank, Signal


def by_definition(samples, rate_hz, bands, clock_hz):
    """docs/filter-bank.md, step by step at the full sample rate in double precision."""
    pad = math.ceil(rate_hz * (12 / bands.widths_hz.min() + 6 / clock_hz))
    padded = np.pad(samples.astype(float), pad, mode="reflect")
    times_s = (np.arange(len(padded)) - pad) / rate_hz
    centers_s = (np.arange(math.floor((len(samples) - 1) * clock_hz / rate_hz) + 1) + 0.5) / clock_hz
    reach = math.ceil(4 * rate_hz / clock_hz)
    near = np.round(centers_s * rate_hz).astype(int)[:, None] + pad + np.arange(-reach, reach + 1)
    weights = np.exp(-0.5 * ((times_s[near] - centers_s[:, None]) * 2 * clock_hz) ** 2)
    weights /= weights.sum(axis=1, keepdims=True)
    columns = []
    for center_hz, width_hz in zip(bands.centers_hz, bands.widths_hz, strict=True):
        response = 2 ** (-0.5 * (2 * np.fft.fftfreq(2 * pad + 1, 1 / rate_hz) / width_hz) ** 4)
        lowpass = np.fft.fftshift(np.fft.ifft(response).real)
        z = fftconvolve(padded * np.exp(-2j * np.pi * center_hz * times_s), lowpass, mode="same")
        columns.append((2 * np.abs(z) ** 2)[near] * weights)
    return np.column_stack([column.sum(axis=1) for column in columns])


def worst_db(power, expected):
    assert power.shape == expected.shape
    near_peak = expected > expected.max() * 1e-6
    return np.abs(10 * np.log10(power[near_peak] / expected[near_peak])).max()


def bursts(rng, n_samples):
    """Clicks, tone pips and noise, over 80 dB."""
    samples = 1e-4 * rng.normal(size=n_samples)
    samples[rng.integers(n_samples, size=3)] += 1
    for _ in range(4):
        start, stop = sorted(rng.integers(n_samples, size=2))
        samples[start:stop] += 10 ** rng.uniform(-3, 0) * np.sin(rng.uniform(0, np.pi) * np.arange(stop - start))
    return samples.astype(np.float32)


@pytest.mark.parametrize("rate_hz", [8_000, 22_050, 44_100, 312_500, 384_002])
def test_a_unit_sine_reads_a_half_at_a_centre_and_a_quarter_at_an_edge(rate_hz):
    times_s = np.arange(rate_hz) / rate_hz
    envelopes = band_envelopes(
        np.sin(2 * np.pi * 1_125 * times_s) + np.sin(2 * np.pi * 3_000 * times_s), rate_hz=rate_hz
    )

    assert envelopes.power.shape == (250, rate_hz // 500)
    assert (envelopes.power.dtype, envelopes.centers_hz[4], envelopes.clock_hz) == (np.float32, 1_125, 250)
    assert envelopes.power[125, [4, 11, 12]] == pytest.approx([0.5, 0.25, 0.25], rel=1e-3)
    assert envelopes.power[125, [2, 6]].max() < 0.5e-6


@pytest.mark.parametrize(("folder", "seconds"), [("birds", 1), ("finches", 1), ("readings", 2), ("bats", 0.02)])
def test_real_recordings_match_the_definition(data, folder, seconds):
    samples, rate_hz = soundfile.read(min((data / folder / "audio").iterdir()), dtype="float32", frames=2_000_000)
    start = max(np.abs(samples).argmax() - int(seconds * rate_hz / 2), 0)
    samples = samples[start : start + int(seconds * rate_hz)]
    expected = by_definition(samples, rate_hz, BandMap.shark(rate_hz / 2).below(rate_hz / 2), 250)

    assert worst_db(band_envelopes(samples, rate_hz=rate_hz).power, expected) < 0.1


@given(
    seed=st.integers(0, 2**32),
    rate_hz=st.integers(2_000, 12_000),
    n_samples=st.integers(2, 6_000),
    count=st.integers(8, 20),
    clock_hz=st.floats(20, 400),
    spacing=st.sampled_from([BandMap.linear, BandMap.geometric, BandMap.perceptual]),
)
def test_any_rate_map_and_clock_match_the_definition(seed, rate_hz, n_samples, count, clock_hz, spacing):
    samples, bands = bursts(np.random.default_rng(seed), n_samples), spacing(rate_hz / 20, rate_hz / 2, count)
    power = band_envelopes(samples, rate_hz=rate_hz, bands=bands, clock_hz=clock_hz).power

    assert worst_db(power, by_definition(samples, rate_hz, bands, clock_hz)) < 0.1


@pytest.mark.parametrize("rate_hz", [44_100, 48_000, 192_000])
def test_one_sound_reads_the_same_at_any_sample_rate(rate_hz):
    sound = np.pad(bursts(np.random.default_rng(1), 14_000), 1_000)
    stored = band_envelopes(soxr.resample(sound, 8_000, rate_hz, quality="VHQ"), rate_hz=rate_hz)
    shared = np.flatnonzero(stored.centers_hz < 0.8 * 4_000)

    assert worst_db(stored.power[:, shared], band_envelopes(sound, rate_hz=8_000).power[:, shared]) < 0.1


@given(cuts=st.sets(st.integers(1, 1_499), max_size=6))
def test_the_result_does_not_depend_on_where_the_stream_is_cut(cuts):
    samples = bursts(np.random.default_rng(2), 6 * 11_025)
    bank, signal = Bank(11_025, BandMap.shark(5_500), 250), Signal(lambda a, b: samples[a:b], len(samples))
    edges = [0, *sorted(cuts), 1_500]
    parts = [bank.power(signal, start, stop) for start, stop in itertools.pairwise(edges)]

    assert worst_db(np.concatenate(parts), band_envelopes(samples, rate_hz=11_025).power) < 0.05


def test_any_number_of_workers_gives_the_same_bits():
    samples = bursts(np.random.default_rng(3), 1_500_000)
    one, three = (band_envelopes(samples, rate_hz=16_000, workers=workers).power for workers in (1, 3))

    assert np.array_equal(one, three)


def test_a_click_after_an_hour_has_not_drifted():
    rate_hz, click = 44_101, round(3_599.002 * 44_101)
    signal = Signal(lambda start, stop: (np.arange(start, stop) == click).astype(np.float32), 3_600 * rate_hz)
    power = Bank(rate_hz, BandMap.shark(4_000), 250).power(signal, 899_700, 899_800)[:, 8]

    assert (899_700.5 + np.average(np.arange(100), weights=power)) / 250 == pytest.approx(click / rate_hz, abs=2e-5)


def test_an_offset_makes_no_click_at_the_ends():
    assert band_envelopes(np.full(8_000, 0.5), rate_hz=8_000).power[:, 2:].max() < 1e-9


def test_bands_above_nyquist_are_absent_and_no_samples_give_no_frames():
    envelopes = band_envelopes([], rate_hz=8_000, bands=BandMap.linear(0, 6_000, 4))

    assert envelopes.power.shape == (0, 2)


@pytest.mark.parametrize(
    ("samples", "options", "cause"),
    [
        (np.zeros((99, 2)), {}, "one channel"),
        (np.r_[np.zeros(9_000), np.nan, np.zeros(9_000)], {}, "NaN"),
        (np.zeros(99), {"rate_hz": 8_000.5}, "whole number"),
        (np.zeros(99), {"clock_hz": 0}, "clock"),
        (np.zeros(99), {"bands": BandMap.linear(5_000, 6_000, 2)}, "nothing above 4000 Hz"),
        (np.zeros(99), {"bands": BandMap.linear(0, 0.01, 2)}, "wider bands"),
    ],
)
def test_bad_input_names_its_cause(samples, options, cause):
    with pytest.raises(InputError, match=cause):
        band_envelopes(samples, **{"rate_hz": 8_000, **options})
