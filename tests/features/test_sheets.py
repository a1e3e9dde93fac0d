import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from harken import band_envelopes
from harken.features.floors import DB, noise_floor
from harken.features.levels import Levels, index_bank
from harken.features.sheets import make_sheet, mean_spectra

RATE_HZ = 16_000
BANK = index_bank(RATE_HZ)


def levels_of(samples):
    return Levels.of(band_envelopes(samples, rate_hz=RATE_HZ, bands=BANK.bands, clock_hz=BANK.clock_hz).power)


def power_of(levels):
    bits = (levels.codes[: levels.n_frames * levels.n_bands].astype(np.int32) + levels.bias) << 21
    return bits.view(np.float32).reshape(levels.n_frames, -1)


def noise(seconds, sd):
    return sd * np.random.default_rng(0).normal(size=seconds * RATE_HZ)


@given(rate_hz=st.integers(100, 4_000_000))
def test_the_index_is_under_a_tenth_of_16_bit_pcm(rate_hz):
    bank = index_bank(rate_hz)

    assert len(bank.bands) * bank.clock_hz < 0.1 * 2 * rate_hz
    assert bank.bands.edges_hz[-1] <= rate_hz / 2


@pytest.mark.parametrize("peak", [1e-3, 1.0, 1e9])
def test_a_byte_holds_power_to_about_half_a_decibel_at_any_scale(peak):
    power = (peak * 10 ** np.random.default_rng(0).uniform(-12, 0, (50, 7))).astype(np.float32)
    stored = Levels.from_bytes(memoryview(Levels.of(power).to_bytes()))

    assert np.abs(10 * np.log10(power_of(stored) / power)).max() < 0.52


def test_pieces_on_different_scales_join():
    quiet, loud = np.full((3, 2), 0.25, np.float32), np.full((2, 2), 2.0**30, np.float32)

    assert np.array_equal(power_of(Levels.joined([Levels.of(quiet), Levels.of(loud)])), np.vstack([quiet, loud]))


def test_the_floor_follows_the_density_of_white_noise_through_a_step():
    floor = noise_floor(levels_of(np.concatenate([noise(20, 0.001), noise(20, 0.01)])), BANK, hop=125)
    errors_db = [(floor.rows[row, 2:] - np.log(sd**2 / (RATE_HZ / 2))) / DB for row, sd in ((4, 0.001), (15, 0.01))]

    assert np.abs(np.mean(errors_db, axis=1)).max() < 0.7


def test_a_dropout_does_not_become_the_floor():
    samples = np.concatenate([np.zeros(5 * RATE_HZ), noise(15, 0.01)])
    floor = noise_floor(levels_of(samples), BANK, hop=10_000)

    assert np.median(floor.rows) == pytest.approx(np.log(0.01**2 / (RATE_HZ / 2)), abs=DB)


def test_salience_shows_a_tone_in_its_own_band_whatever_the_gain():
    samples = noise(10, 0.001)
    samples[5 * RATE_HZ : 6 * RATE_HZ] += 0.01 * np.sin(
        2 * np.pi * BANK.bands.centers_hz[20] * np.arange(RATE_HZ) / RATE_HZ
    )
    spectra = []
    for levels in (levels_of(samples), levels_of(samples * 50)):
        sheet = make_sheet(levels, BANK, noise_floor(levels, BANK, hop=10_000), pooled=2)
        spectra.append(
            mean_spectra(sheet, np.array([5.1, 1.0]) * BANK.clock_hz / 2, np.array([5.9, 4.0]) * BANK.clock_hz / 2)
        )

    assert spectra[0][0].argmax() == 20
    assert spectra[0][0].max() > 50 * spectra[0][1].max()
    assert spectra[1][0, 20] == pytest.approx(spectra[0][0, 20], rel=0.08)
