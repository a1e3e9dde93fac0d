"""Log-mel spectrograms at 250 frames a second, in each of the ways that might be the fastest."""

from collections.abc import Callable
from functools import partial
from itertools import product

import librosa
import numpy as np
import torch

from benchmarks.peers.templates import Floats, hann, mel_filters

CLOCK_HZ = 250
FFT_SIZES = {16_000: (128, 160), 44_100: (384, 512), 48_000: (384, 512), 250_000: (2048, 2560)}
"""By sample rate: quick sizes that span 8 to 12 ms."""

_CHUNK_CELLS = {"small chunks": 2**16, "large chunks": 2**18, "whole": 2**40}
_FLOOR = 1e-10

Variants = dict[str, Callable[[], object]]


def torch_variants(samples: Floats, rate_hz: int, n_bands: int) -> Variants:
    """Ready calls by name. Windows and filters are made beforehand, so they are not timed."""
    signal, hop = torch.from_numpy(samples), round(rate_hz / CLOCK_HZ)
    variants: Variants = {}
    for n_fft, (name, cells) in product(FFT_SIZES[rate_hz], _CHUNK_CELLS.items()):
        window, filters = torch.hann_window(n_fft), torch.from_numpy(mel_filters(rate_hz, n_fft, n_bands).T.copy())
        variants[f"FFT {n_fft}, {name}"] = partial(_torch_log_mel, signal, window, filters, hop, cells // n_fft)
    return variants


def librosa_variants(samples: Floats, rate_hz: int, n_bands: int) -> Variants:
    hop = round(rate_hz / CLOCK_HZ)
    return {
        f"FFT {n_fft}": partial(_librosa_log_mel, samples, mel_filters(rate_hz, n_fft, n_bands), n_fft, hop)
        for n_fft in FFT_SIZES[rate_hz]
    }


@torch.inference_mode()
def _torch_log_mel(
    signal: torch.Tensor, window: torch.Tensor, filters: torch.Tensor, hop: int, chunk_frames: int
) -> torch.Tensor:
    n_fft = len(window)
    out = torch.empty(1 + (len(signal) - n_fft) // hop, filters.shape[1])
    for first in range(0, len(out), chunk_frames):
        rows = out[first : first + chunk_frames]
        chunk = signal[first * hop : (first + len(rows) - 1) * hop + n_fft]
        spectra = torch.stft(chunk, n_fft, hop, window=window, center=False, return_complex=True).T
        squares = torch.view_as_real(spectra).square_()
        torch.mm(squares[..., 0] + squares[..., 1], filters, out=rows).add_(_FLOOR).log_()
    return out


def _librosa_log_mel(samples: Floats, filters: Floats, n_fft: int, hop: int) -> Floats:
    spectra = librosa.stft(samples, n_fft=n_fft, hop_length=hop, window=hann(n_fft), center=False)
    log_mel: Floats = np.log(filters @ np.abs(spectra) ** 2 + _FLOOR)
    return log_mel
