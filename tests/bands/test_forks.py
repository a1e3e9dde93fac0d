import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.peers.resonators import fork_energies
from harken import Forks, InputError, band_envelopes
from harken.bands.bank import Signal
from harken.bands.forks import ForkBank


def noise(count, seed=0):
    return np.random.default_rng(seed).standard_normal(count).astype(np.float32)


def power(samples, bank, start=0, stop=None):
    signal = Signal(lambda first, last: samples[first:last], len(samples))
    return bank.power(signal, start, stop or bank.n_frames(len(samples)))


def worst_db(samples, rate_hz, forks, clock_hz):
    ours = band_envelopes(samples, rate_hz=rate_hz, bands=forks, clock_hz=clock_hz).power
    return np.abs(20 * np.log10(ours / fork_energies(samples, rate_hz, forks, clock_hz))).max()


@pytest.mark.parametrize(
    ("rate_hz", "forks", "clock_hz"),
    [
        (44_100, Forks(), 2),
        (384_000, Forks(5, 200, 5, 0.001), 4),
        (500_000, Forks(10, 249_000, 9, 0.0005), 0.1),
        (8_000, Forks(20, 3_999, 70, 0.99), 250),
    ],
)
def test_energies_are_those_of_lfilter_in_double_precision(rate_hz, forks, clock_hz):
    hum = np.sin(2 * np.pi * forks.low_hz * np.arange(2 * rate_hz) / rate_hz)

    assert worst_db((0.3 + hum + 0.01 * noise(2 * rate_hz)).astype(np.float32), rate_hz, forks, clock_hz) < 0.02


@given(st.integers(4_000, 400_000), st.floats(1, 1_900), st.floats(0.001, 0.99), st.floats(1, 900))
def test_any_fork_on_any_clock_agrees_with_lfilter(rate_hz, low_hz, damping, clock_hz):
    samples = noise(int(np.ceil(np.ceil(0.05 * clock_hz) * rate_hz / clock_hz)))

    assert worst_db(samples, rate_hz, Forks(low_hz, 1_999, 3, damping), clock_hz) < 0.05


def test_forks_above_the_nyquist_frequency_are_absent():
    envelopes = band_envelopes(noise(8_000), rate_hz=8_000, bands=Forks(500, 16_000, 6, 0.1), clock_hz=2)

    assert envelopes.centers_hz[:3] == pytest.approx([500, 1_000, 2_000])
    assert envelopes.centers_hz.max() < 4_000
    assert envelopes.power.shape == (2, len(envelopes.centers_hz))


def test_silence_reads_zero_even_after_a_sound():
    samples = np.concatenate([noise(4_000), np.zeros(44_000)])

    assert not band_envelopes(samples, rate_hz=16_000, bands=Forks(), clock_hz=2).power[1:].any()


def test_pieces_have_no_seams():
    samples, bank = (
        noise(300_000) * np.linspace(1, 0.01, 300_000, dtype="f4"),
        ForkBank(22_050, Forks(40, 9e3, 9, 0.02), 64),
    )

    pieces = [power(samples, bank, start, stop) for start, stop in [(0, 401), (401, 700), (700, None)]]

    assert np.concatenate(pieces) == pytest.approx(power(samples, bank), rel=1e-3)


@pytest.mark.parametrize("rate_hz", [16_000, 44_100, 192_000])
def test_power_does_not_depend_on_the_rate(rate_hz):
    def chord(rate_hz, tones_hz):
        samples = np.sin(2 * np.pi * np.outer(np.arange(rate_hz) / rate_hz, tones_hz)).sum(axis=1).astype("f4")
        return power(samples, ForkBank(rate_hz, Forks(301, 4_816, 5, 0.1), 4))[2]

    assert chord(rate_hz, [1_204])[2] == pytest.approx(0.5, rel=0.01)
    assert np.abs(10 * np.log10(chord(rate_hz, [410, 1_530, 3_333]) / chord(48_000, [410, 1_530, 3_333]))).max() < 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((0, 100), "rise"),
        ((200, 100), "rise"),
        ((1, 2, 0), "number"),
        ((1, 2, 3, 1), "damping"),
        ((5e3, 6e3), "Nyquist"),
    ],
)
def test_impossible_forks_are_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        band_envelopes(noise(100), rate_hz=8_000, bands=Forks(*arguments))
