"""A stretch of samples as a small picture and a small sound, each a data URL."""

import base64
import io
import math

import av
import numpy as np
import soxr
from PIL import Image

from harken.bands.envelopes import band_envelopes
from harken.bands.maps import BandMap
from harken.core.arrays import Bytes, Floats

_FRAMES = 300
_FEWEST_BANDS, _MOST_BANDS = 24, 160
_PICTURE_PIXELS = (420, 240)
_CONTRAST_DB = (30, 60)
_COLOURS = np.array([(10, 12, 32), (45, 24, 98), (132, 36, 124), (222, 76, 88), (251, 160, 72), (253, 246, 200)])
_PALETTE = np.column_stack([np.interp(range(256), np.linspace(0, 255, len(_COLOURS)), part) for part in _COLOURS.T])

_SOUND_RATE_HZ = 32_000
_SOUND_BITS_PER_S = 64_000
_LOWEST_HEARD_HZ = 60
_FADE_SAMPLES = 320
_PEAK = 0.6


def spectrogram_url(samples: Floats, *, rate_hz: int, low_hz: float, high_hz: float) -> str:
    """The band, with the picture's blur shared evenly between time and frequency."""
    duration_s = len(samples) / rate_hz
    n_bands = int(np.clip(0.8 * math.sqrt(duration_s * (high_hz - low_hz)), _FEWEST_BANDS, _MOST_BANDS))
    bands, clock_hz = BandMap.linear(low_hz, high_hz, n_bands), min(_FRAMES / duration_s, rate_hz)
    power = band_envelopes(samples - samples.mean(), rate_hz=rate_hz, bands=bands, clock_hz=clock_hz, workers=1).power
    shades = Image.fromarray(_shades(power[:_FRAMES]).T[::-1]).resize(_PICTURE_PIXELS, Image.Resampling.BICUBIC)
    shades.putpalette(_PALETTE.astype(np.uint8).tobytes())
    picture = io.BytesIO()
    shades.convert("RGB").save(picture, "JPEG", quality=72)
    return _data_url("image/jpeg", picture)


def _shades(power: Floats) -> Bytes:
    levels_db = 10 * np.log10(power + 1e-20)
    quiet_db, loud_db = np.percentile(levels_db, [35, 99.9])
    # A least contrast keeps mere noise dark instead of stretching it into a pattern.
    floor_db = max(quiet_db, loud_db - _CONTRAST_DB[1])
    scaled = (levels_db - floor_db) / max(loud_db - floor_db, _CONTRAST_DB[0])
    return np.asarray(255 * scaled.clip(0, 1), np.uint8)


def playback_speed(low_hz: float, high_hz: float) -> float:
    """1 for an audible band; otherwise a round factor that brings its middle to where ears and laptops work."""
    middle_hz = (low_hz + high_hz) / 2
    factors = (5, 10, 20, 50, 100, 200, 500)
    # Applause recorded at 96 kHz also reaches far up, but is heard well as it is.
    if middle_hz > 14_000 and (low_hz > 5000 or high_hz > 50_000):
        return 1 / next((factor for factor in factors if middle_hz / factor <= 5500), factors[-1])
    if middle_hz < 100:
        return next((factor for factor in factors if middle_hz * factor >= 200), factors[-1])
    return 1


def sound_url(samples: Floats, *, played_rate_hz: float) -> str:
    """An MP3 of the samples played at that rate, at a standard loudness."""
    sound = _without_rumble(soxr.resample(samples - samples.mean(), played_rate_hz, _SOUND_RATE_HZ))
    position = np.arange(len(sound))
    sound *= np.minimum(np.minimum(position, position[::-1]) / _FADE_SAMPLES, 1)
    sound *= _PEAK / max(float(np.abs(sound).max(initial=0)), 1e-9)
    frame = av.AudioFrame.from_ndarray(sound[None], format="fltp", layout="mono")
    frame.sample_rate = _SOUND_RATE_HZ
    encoded = io.BytesIO()
    with av.open(encoded, "w", format="mp3") as container:
        options = {"b": str(_SOUND_BITS_PER_S), "compression_level": "7"}
        stream = container.add_stream("mp3", rate=_SOUND_RATE_HZ, options=options, layout="mono")
        container.mux([*stream.encode(frame), *stream.encode(None)])
    return _data_url("audio/mpeg", encoded)


def _without_rumble(sound: Floats) -> Floats:
    """What is too low to hear, all the more once slowed, would otherwise set the loudness."""
    size = 1 << max(len(sound), _FADE_SAMPLES).bit_length()
    spectrum = np.fft.rfft(sound, size)
    edge = math.ceil(_LOWEST_HEARD_HZ * size / _SOUND_RATE_HZ)
    spectrum[: 2 * edge] *= np.linspace(-1, 1, 2 * edge).clip(0)
    return np.fft.irfft(spectrum, size)[: max(len(sound), _FADE_SAMPLES)].astype(np.float32)


def _data_url(kind: str, content: io.BytesIO) -> str:
    return f"data:{kind};base64,{base64.b64encode(content.getvalue()).decode()}"
