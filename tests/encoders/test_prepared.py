import numpy as np

from harken.core.sounds import Sound
from harken.encoders.prepared import Prepared
from harken.encoders.registry import load_encoder

SAMPLES = np.random.default_rng(0).normal(0, 0.1, 800).astype(np.float32)
MEL = load_encoder("mel", rate_hz=8000)


def whole(samples):
    return [Sound(samples, 8000, 0, len(samples))]


def test_short_events_are_padded_with_zeros_or_by_reflection():
    zeros, mirrored = np.pad(SAMPLES, (0, 600)), np.concatenate([SAMPLES[299::-1], SAMPLES, SAMPLES[:-301:-1]])

    np.testing.assert_array_equal(Prepared(MEL).encode(whole(SAMPLES)), MEL.encode(whole(zeros)))
    np.testing.assert_array_equal(Prepared(MEL, reflects=True).encode(whole(SAMPLES)), MEL.encode(whole(mirrored)))
    assert (
        len({one.facts.version for one in (MEL, Prepared(MEL), Prepared(MEL, True), Prepared(MEL, False, True))}) == 4
    )


def test_equalising_removes_the_gain_and_measurements_are_never_padded():
    level, measures = Prepared(MEL, equalises=True), load_encoder("descriptors:temporal", rate_hz=8000)

    np.testing.assert_allclose(level.encode(whole(SAMPLES)), level.encode(whole(SAMPLES / 8)), atol=1e-4)
    np.testing.assert_array_equal(Prepared(measures).encode(whole(SAMPLES)), measures.encode(whole(SAMPLES)))
