import librosa
import numpy as np
import pytest
from encoders.signals import noise, tone, whole

from benchmarks.peers.mfcc import mfcc80
from harken.core.errors import InputError
from harken.core.sounds import Sound
from harken.encoders.registry import load_encoder

pytestmark = pytest.mark.filterwarnings("ignore:n_fft=", "ignore:Empty filters")


# Windows of 2^4 5^2, 19 29, 2 19 29, 3^2 5 7^2, 2^2 5^2 11, a prime, and 2^8 3 5^2 samples.
@pytest.mark.parametrize("rate_hz", [8_000, 11_025, 22_050, 44_100, 22_000, 8_020, 384_002])
def test_mfcc80_equals_librosa_at_any_rate_and_length(rate_hz):
    hop = round(rate_hz / 100)
    calls = [noise(count, count) for count in (1, hop - 1, hop, hop + 1, 7 * hop, 40 * hop + 3)]
    calls += [np.zeros(900, np.float32), tone(900, rate_hz=rate_hz, duration_s=0.1).astype(np.float32)]

    vectors = load_encoder("mfcc80", rate_hz=rate_hz).encode([whole(call, rate_hz) for call in calls])

    np.testing.assert_allclose(vectors[:, 0], [mfcc80(call, rate_hz) for call in calls], atol=0.005)


def test_mel_equals_librosa():
    call = noise(9_000) * np.linspace(0, 1, 9_000, dtype=np.float32) ** 8
    decibels = librosa.power_to_db(
        librosa.feature.melspectrogram(y=call, sr=16_000, n_fft=400, hop_length=160, n_mels=64)
    )

    vector = load_encoder("mel", rate_hz=16_000).encode([whole(call, 16_000)])[0, 0]

    np.testing.assert_allclose(vector, [*decibels.mean(axis=1), *decibels.std(axis=1)], atol=0.001)


@pytest.mark.parametrize("name", ["mfcc80", "mel"])
def test_neither_other_sounds_nor_context_change_a_single_bit(name):
    rng, encoder = np.random.default_rng(0), load_encoder(name, rate_hz=32_000)
    calls = [noise(rng.integers(1, 9_000), seed) * 10 ** rng.uniform(-6, 4) for seed in range(150)]
    in_context = [Sound(np.pad(call, 50, constant_values=1), 32_000, 50, 50 + len(call)) for call in calls]

    alone = np.concatenate([encoder.encode([whole(call, 32_000)]) for call in calls])

    np.testing.assert_array_equal(encoder.encode(in_context), alone)
    assert encoder.encode([]).shape == (0, 1, encoder.facts.width)


def test_a_faster_recorder_is_heard_as_the_slowest():
    def call(rate_hz, ultrasound):
        samples = (
            tone(1_000, rate_hz=rate_hz) + tone(2_500, rate_hz=rate_hz) + ultrasound * tone(21_000, rate_hz=rate_hz)
        )
        return whole(samples * np.hanning(len(samples)), rate_hz)

    slow, fast = load_encoder("mfcc80", rate_hz=16_000).encode([call(16_000, 0), call(48_000, 1)])

    np.testing.assert_allclose(fast, slow, atol=0.1)


def test_an_argument_is_refused():
    with pytest.raises(InputError, match="takes nothing"):
        load_encoder("mfcc80:40", rate_hz=8_000)
