"""MFCC-80 by librosa."""

import librosa
import numpy as np
import scipy.signal


def pool(values: np.ndarray) -> np.ndarray:
    return np.concatenate([values.mean(1), values.std(1), values.min(1), values.max(1)])


def mfcc80(samples: np.ndarray, rate_hz: int) -> np.ndarray:
    """As its users call it."""
    window, hop = round(0.05 * rate_hz), round(0.01 * rate_hz)
    return pool(librosa.feature.mfcc(y=samples, sr=rate_hz, n_mfcc=20, n_fft=window, hop_length=hop, n_mels=128))


def prepared_mfcc80(rate_hz: int):
    """The same values at librosa's best: the filters and a float32 window are made once."""
    window, hop = round(0.05 * rate_hz), round(0.01 * rate_hz)
    filters = librosa.filters.mel(sr=rate_hz, n_fft=window, n_mels=128)
    taper = scipy.signal.get_window("hann", window).astype(np.float32)

    def encode(samples: np.ndarray) -> np.ndarray:
        power = np.abs(librosa.stft(samples, n_fft=window, hop_length=hop, window=taper)) ** 2
        return pool(librosa.feature.mfcc(S=librosa.power_to_db(filters @ power), n_mfcc=20))

    return encode
