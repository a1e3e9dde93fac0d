"""A sound's band envelopes, summed up in a fixed number of values."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from harken.bands.envelopes import band_envelopes
from harken.bands.maps import BandMap
from harken.core.arrays import Floats
from harken.core.sounds import Sound

N_BANDS = 64
WIDTH = 8 * 32 + 1


def envelopes(sounds: Sequence[Sound], bands: BandMap, clock_hz: float) -> Iterator[tuple[Floats, int, int]]:
    """Each sound's power, and the frames of the event in it. The sounds share a rate."""
    rate_hz = sounds[0].rate_hz
    hop = max(round(rate_hz / clock_hz), 1)
    guard = math.ceil(2 * rate_hz / bands.widths_hz.min() / hop) + 2
    parts, spans, at = [], [], 0
    for one in sounds:
        lead = -one.start_sample % hop
        n = -(-(lead + len(one.samples)) // hop)
        x = one.samples - one.samples.mean()
        x = np.pad(x / max(x.std(), 1e-20), (guard * hop + lead, (guard + n) * hop - lead - len(x)), mode="reflect")
        start = (lead + one.start_sample) // hop
        spans.append((at + guard, n, start, min(start + max(round(len(one.own) / hop), 1), n)))
        parts.append(x)
        at += n + 2 * guard
    power = band_envelopes(np.concatenate(parts), rate_hz=rate_hz, bands=bands, clock_hz=rate_hz / hop, workers=1).power
    for at, n, start, stop in spans:
        yield power[at : at + n], start, stop


def portraits(sounds: Sequence[Sound], bands: BandMap, clock_hz: float) -> Floats:
    out = np.zeros((len(sounds), WIDTH), np.float32)
    for rate_hz in {one.rate_hz for one in sounds}:
        rows = [at for at, one in enumerate(sounds) if one.rate_hz == rate_hz]
        for at, (power, start, stop) in zip(rows, envelopes([sounds[at] for at in rows], bands, clock_hz), strict=True):
            clean = np.maximum(power[start:stop] - 3 * np.sort(power, axis=0)[len(power) // 7], 0)
            level = np.log1p(clean * (1e4 / max(clean.max(), 1e-20))) / 9.2
            level = level.reshape(len(level), 32, 2).mean(axis=2)
            places = (np.arange(len(level)) + 0.5) / len(level) * 8
            weights = np.exp(-2 * (places - np.arange(0.5, 8)[:, None]) ** 2) + 1e-12
            out[at, :-1] = (weights @ level / weights.sum(axis=1, keepdims=True)).ravel()
            out[at, -1] = 2 * math.log(sounds[at].duration_s)
    return out
