"""One event as a card: a spectrogram with context, the event's box, and a sound."""

import math
from dataclasses import dataclass

from harken.audio.decode import AudioReader
from harken.core.errors import UnreadableAudioError
from harken.core.recordings import Header, Recording
from harken.core.sounds import loudest_channel
from harken.core.spans import to_sample
from harken.report.charts import Axis, frequency_axis, percent, time_axis
from harken.report.media import playback_speed, sound_url, spectrogram_url

Band = tuple[float, float]
Range = tuple[int, int]

_LONGEST_VIEW_SAMPLES = 1_500_000
_FEWEST_VIEW_CELLS = 500  # Seconds times hertz. With fewer, a picture is a blur.
_SHORTEST_SOUND_S = 1.0
_TICK_MARGIN = 6


@dataclass(frozen=True, slots=True)
class Event:
    recording: Recording
    channel: int | None
    start_s: float
    end_s: float
    band: Band | None
    label: str
    score: float | None = None
    rank: int | None = None


@dataclass(frozen=True, slots=True)
class Clip:
    picture_url: str
    sound_url: str
    x: Axis
    y: Axis
    box: tuple[float, float, float, float]
    """Left, right, bottom and top, in percent of the picture."""
    heard: tuple[float, float]
    """Where the sound starts and ends, in percent of the picture; it may reach beyond both edges."""
    speed: float
    is_partly_shown: bool
    is_partly_heard: bool
    seen_s: tuple[float, float]
    seen_hz: Band


@dataclass(frozen=True, slots=True)
class Card:
    event: Event
    clip: Clip | None
    problem: str | None = None


def make_card(event: Event, *, usual: Band | None, longest_sound_s: float) -> Card:
    """`usual` is the band of the event's label: its cards share it, so that they can be compared by eye."""
    try:
        return Card(event, _clip(event, usual, longest_sound_s))
    except UnreadableAudioError as error:
        return Card(event, None, str(error))


def _clip(event: Event, usual: Band | None, longest_sound_s: float) -> Clip:
    header, rate_hz = event.recording.header, event.recording.header.rate_hz
    focus = _focus(event.band, usual, nyquist_hz=header.nyquist_hz)
    margin_hz = max(0.3 * (focus[1] - focus[0]), 0.15 * focus[1])
    low_hz, high_hz = max(focus[0] - margin_hz, 0), min(focus[1] + margin_hz, header.nyquist_hz)
    speed = playback_speed(*focus)
    own = to_sample(event.start_s, rate_hz=rate_hz), to_sample(event.end_s, rate_hz=rate_hz)
    wanted = max(2 * (own[1] - own[0]), _FEWEST_VIEW_CELLS / (high_hz - low_hz) * rate_hz)
    seen = _around(own, min(wanted, _LONGEST_VIEW_SAMPLES), header)
    played_rate_hz = rate_hz * speed
    wanted = min(max(wanted, _SHORTEST_SOUND_S * played_rate_hz), longest_sound_s * played_rate_hz)
    heard = _around(own, min(wanted, _LONGEST_VIEW_SAMPLES), header)
    first = min(seen[0], heard[0])
    with AudioReader(event.recording.path, header) as reader:
        samples = reader.read(first, max(seen[1], heard[1]))
    inside = samples[max(own[0] - first, 0) : own[1] - first]
    samples = samples[:, loudest_channel(inside) if event.channel is None else event.channel]
    bottom, top = (percent(edge_hz, low_hz, high_hz) for edge_hz in event.band or (low_hz, high_hz))
    heard_from, heard_to = (round(100 * (edge - seen[0]) / (seen[1] - seen[0]), 2) for edge in heard)
    return Clip(
        spectrogram_url(samples[seen[0] - first : seen[1] - first], rate_hz=rate_hz, low_hz=low_hz, high_hz=high_hz),
        sound_url(samples[heard[0] - first : heard[1] - first], played_rate_hz=played_rate_hz),
        x=time_axis(
            (seen[0] - own[0]) / rate_hz, (seen[1] - own[0]) / rate_hz, margin=_TICK_MARGIN if own[0] > seen[0] else 0
        ),
        y=frequency_axis(low_hz, high_hz),
        box=(percent(own[0], *seen), percent(own[1], *seen), bottom, top),
        heard=(heard_from, heard_to),
        speed=speed,
        is_partly_shown=seen[1] < min(own[1], header.n_samples),
        is_partly_heard=heard[1] < min(own[1], header.n_samples),
        seen_s=(seen[0] / rate_hz, seen[1] / rate_hz),
        seen_hz=(low_hz, high_hz),
    )


def _focus(own: Band | None, usual: Band | None, *, nyquist_hz: float) -> Band:
    bands = [band for band in (own, usual) if band and band[0] < min(band[1], nyquist_hz)] or [(0, nyquist_hz)]
    return min(band[0] for band in bands), min(max(band[1] for band in bands), nyquist_hz)


def _around(own: Range, length: float, header: Header) -> Range:
    """That many samples within the file: centred on the event, or from just before it if it is longer."""
    n_samples = min(math.ceil(length), header.n_samples)
    spare = n_samples - (own[1] - own[0])
    start = min(max(own[0] - (spare // 2 if spare >= 0 else n_samples // 12), 0), header.n_samples - n_samples)
    return start, start + n_samples
