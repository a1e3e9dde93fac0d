import librosa
import numpy as np
import pytest
from encoders.signals import noise, tone, whole
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx  # noqa: PT013

from harken.core.errors import InputError
from harken.core.sounds import Sound
from harken.encoders.registry import load_encoder


def measure(sound, name="descriptors", rate_hz=None):
    encoder = load_encoder(name, rate_hz=rate_hz or sound.rate_hz)
    return dict(zip(encoder.facts.columns, encoder.encode([sound])[0, 0], strict=True))


@pytest.mark.parametrize("rate_hz", [8_000, 44_100, 384_002])
def test_a_steady_tone_on_an_offset(rate_hz):
    found = measure(whole(0.2 + 0.5 * tone(1_125, rate_hz=rate_hz), rate_hz))

    assert [found[key] for key in ("duration_s", "centroid_s", "spread_s")] == approx([0.5, 0.25, 0.5 / 12**0.5], 0.01)
    assert [found[key] for key in ("peak_hz", "centroid_hz", "rolloff_hz")] == approx([1_125] * 3, abs=32)
    assert [found["rms_db"], found["peak_db"]] == approx([-9.03, -6.02], abs=0.15)
    assert max(found["flatness"], found["modulation_depth"], found["clipped_share"]) < 0.01


def test_amplitude_modulation_gives_its_rate_and_depth():
    samples = (1 + 0.6 * tone(30, rate_hz=32_000)) * tone(3_000, rate_hz=32_000)

    found = measure(whole(samples, 32_000), "descriptors:temporal")

    assert [found["modulation_hz"], found["modulation_depth"]] == approx([30, 0.6], rel=0.02)


def test_white_noise_is_flat_and_pink_noise_falls_3_db_an_octave():
    white = noise(96_000)
    pink = np.fft.irfft(np.fft.rfft(white) / np.sqrt(np.arange(48_001).clip(20)))

    flat, falling = (measure(whole(samples, 48_000)) for samples in (white, pink))

    expected = {"centroid_hz": 4_000, "bandwidth_hz": 8_000 / 12**0.5, "rolloff_hz": 6_800, "flatness": 1, "entropy": 1}
    assert {key: flat[key] for key in expected} == approx(expected, rel=0.02)
    assert flat["rms_db"] == approx(10 * np.log10(0.01 / 3), abs=0.1)
    assert [flat["slope_db_per_octave"], falling["slope_db_per_octave"]] == approx([0, -3.01], abs=0.1)


def test_the_spectral_measures_equal_librosas_on_the_mean_power_spectrum():
    samples = np.convolve(noise(8_000), [1, 0.9, 0.3], "same") + 0.1 * tone(2_000, rate_hz=16_000)
    samples -= samples.mean()
    power = np.mean(np.abs(librosa.stft(samples, n_fft=512)) ** 2, axis=1, keepdims=True)[1:-1]
    given = {"S": power, "freq": librosa.fft_frequencies(sr=16_000, n_fft=512)[1:-1]}
    expected = {
        "centroid_hz": librosa.feature.spectral_centroid(**given),
        "bandwidth_hz": librosa.feature.spectral_bandwidth(**given),
        "rolloff_hz": librosa.feature.spectral_rolloff(**given),
        "flatness": librosa.feature.spectral_flatness(S=power, power=1),
    }

    found = measure(whole(samples, 16_000), "descriptors:shape,location")

    assert {key: found[key] for key in expected} == approx({key: v.item() for key, v in expected.items()}, rel=1e-4)


def test_the_noise_comes_from_the_context_and_clipping_is_counted():
    samples = noise(48_000) / 10
    samples[16_000:32_000] += 0.1 * 2**0.5 * tone(1_000, rate_hz=16_000, duration_s=1)
    overdriven = np.clip(2 * tone(997, rate_hz=16_000), -1, 1)

    assert measure(Sound(samples, 16_000, 16_000, 32_000))["snr_db"] == approx(20, abs=0.6)
    assert measure(whole(overdriven, 16_000))["clipped_share"] == approx(2 / 3, abs=0.01)


def test_only_the_band_is_heard():
    def call(rate_hz, *tones_hz):
        samples = sum(tone(hz, rate_hz=rate_hz, duration_s=0.1) for hz in tones_hz) / 4
        return whole(samples * np.hanning(len(samples)), rate_hz)

    bat = measure(call(250_000, 3_000, 45_000), "descriptors:band=20000-120000")
    slow, fast = measure(call(8_000, 1_000)), measure(call(48_000, 1_000, 6_000), rate_hz=8_000)

    assert bat["centroid_hz"] == approx(45_000, rel=0.001)
    assert bat["peak_db"] == approx(-12.04, abs=0.1)
    assert fast == approx(slow, rel=0.02)


@given(st.integers(1, 700), st.sampled_from([0, 1e-30, 1, 2**31]), st.sampled_from([200, 8_000, 22_050]))
def test_every_value_is_finite(count, scale, rate_hz):
    assert np.isfinite(list(measure(whole(scale * noise(count), rate_hz)).values())).all()


@pytest.mark.parametrize(
    ("argument", "message"),
    [
        ("pitch", "no family"),
        ("band=20000-120000", "nothing above 8000 Hz"),
        ("band=20-120kHz", "number of hertz"),
        ("band=3000-1000", "too narrow"),
        ("level,low=5", "no setting 'low'"),
    ],
)
def test_a_wrong_argument_is_explained(argument, message):
    with pytest.raises(InputError, match=message):
        load_encoder(f"descriptors:{argument}", rate_hz=16_000)
