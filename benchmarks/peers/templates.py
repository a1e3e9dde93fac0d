"""Template matching: OpenCV's normalised correlation on librosa's mel spectrogram, less its noise."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import cv2
import librosa
import numpy as np
from numpy.typing import NDArray
from scipy.signal import find_peaks

Floats = NDArray[np.float32]
Hit = tuple[float, float, float]
"""Start and end in seconds, and the correlation."""

N_BANDS = 64
_ABOVE_MEDIAN_DB = 5


@dataclass(frozen=True, slots=True)
class Grid:
    """The resolution of a spectrogram. Sizes are in samples."""

    rate_hz: int
    n_fft: int
    hop: int
    noise_step: int = 1
    """The noise is measured on every this many frames."""

    def spectrogram(self, samples: Floats) -> Floats:
        """Decibels above each band's noise, as (bands, frames)."""
        # librosa.feature.melspectrogram, but for its costs: more imports, and new filters at each call.
        spectra = librosa.stft(samples, n_fft=self.n_fft, hop_length=self.hop, window=hann(self.n_fft))
        power = mel_filters(self.rate_hz, self.n_fft, N_BANDS) @ np.abs(spectra) ** 2
        level_db = librosa.power_to_db(power)
        noise_db = np.median(level_db[:, :: self.noise_step], axis=1, keepdims=True) + _ABOVE_MEDIAN_DB
        return np.ascontiguousarray(np.maximum(level_db - noise_db, 0), np.float32)

    def cut(self, spectrogram: Floats, start_s: float, end_s: float) -> Floats:
        first, last = (round(time_s * self.rate_hz / self.hop) for time_s in (start_s, end_s))
        return spectrogram[:, first : last + 1].copy()


@cache
def hann(n_fft: int) -> Floats:
    """librosa's own window is in double precision, which makes its whole transform so, and much slower."""
    return np.asarray(librosa.filters.get_window("hann", n_fft), np.float32)


@cache
def mel_filters(rate_hz: int, n_fft: int, n_bands: int) -> Floats:
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # Short windows leave low mel bands empty.
        return librosa.filters.mel(sr=rate_hz, n_fft=n_fft, n_mels=n_bands)


def correlate(spectrogram: Floats, template: Floats) -> Floats:
    """The correlation at each frame on which the template can start."""
    return np.asarray(cv2.matchTemplate(spectrogram, template, cv2.TM_CCOEFF_NORMED)[0], np.float32)


def match(spectrogram: Floats, templates: Sequence[Floats], grid: Grid, *, least: float) -> list[Hit]:
    """The peaks of the best template's correlation. A hit is as long as the template that made it."""
    widths = np.array([template.shape[1] for template in templates])
    scores = np.full((len(templates), spectrogram.shape[1]), -1, np.float32)
    for row, template, width in zip(scores, templates, widths, strict=True):
        if width <= len(row):
            row[width // 2 : len(row) - (width - 1) // 2] = correlate(spectrogram, template)
    best = scores.max(axis=0)
    peaks, _ = find_peaks(best, height=least, distance=max(0.4 * np.median(widths), 1))
    width = widths[scores[:, peaks].argmax(axis=0)]
    first, frame_s = peaks - width // 2, grid.hop / grid.rate_hz
    return list(zip(first * frame_s, (first + np.maximum(width - 1, 1)) * frame_s, best[peaks], strict=True))
