"""Which frames stand for each class, and reading them."""

import math
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import NamedTuple

import numpy as np

from harken.core.arrays import Bools, Doubles, Ints
from harken.core.errors import InputError, UnreadableAudioError
from harken.core.recordings import Recording
from harken.search.batches import content_of
from harken.search.examples import Example
from harken.search.ibl.defaults import is_long
from harken.search.ibl.features import margin
from harken.search.ibl.frames import Frames, Reader, count_frames, read_frames
from harken.search.ibl.settings import IblSettings

POSITIVE, NEGATIVE, BACKGROUND = range(3)
"""Background is untagged audio, which may hold the sound."""
_SPOTS, _SPOT_FRAMES = 48, 256
"""Background is drawn from this many places of this length, since each place must be decoded."""
_ENOUGH_NEGATIVES = 20

OpenReader = Callable[[], AbstractContextManager[Reader]]
Part = tuple[Frames, Ints, int]


class Draw(NamedTuple):
    """Frames of one tag, or of one place in the background, and their classes."""

    tag: Example
    frames: Ints
    classes: Ints

    @property
    def recording(self) -> Recording:
        return self.tag.recording


class Sample(NamedTuple):
    """Instances. Every field but the first has a value for each."""

    frames: Frames
    rows: Ints
    classes: Ints
    draws: Ints
    recording_ids: Ints
    places: Ints
    nyquists_hz: Doubles
    bounds_hz: Doubles

    def take(self, which: Bools) -> "Sample":
        return Sample(self.frames, *(column[which] for column in self[1:]))  # type: ignore[arg-type]


def places_of(recording: Recording, frames: Ints) -> Ints:
    """Frames on one line through all recordings."""
    return (recording.id << 36) + frames


def can_hold(recording: Recording, settings: IblSettings) -> bool:
    """Whether it has half of the forks, and a sample in every tick."""
    header = recording.header
    return (
        header.nyquist_hz > math.sqrt(settings.low_hz * settings.high_hz)
        and header.rate_hz >= settings.frame_rate_hz * settings.ticks
    )


def plan_draws(
    positives: Sequence[Example],
    negatives: Sequence[Example],
    recordings: Sequence[Recording],
    settings: IblSettings,
    seed: int,
) -> list[Draw]:
    """The tags' frames, and background from their recordings; with few negatives, from all `recordings` too."""
    negatives = [one for one in negatives if can_hold(one.recording, settings)]
    draws = [*_tagged(positives, POSITIVE, settings), *_tagged(negatives, NEGATIVE, settings)]
    if settings.background:
        tags = [*positives, *negatives]
        sources = [[one.recording for one in tags], *([recordings] if len(negatives) < _ENOUGH_NEGATIVES else [])]
        for number, source in enumerate(sources):
            rng = np.random.default_rng([seed, number])
            draws += _background(source, _spans_s(tags), settings, len(sources), rng)
    return sorted((one for one in draws if len(one.frames)), key=lambda one: (content_of(one.recording), one.frames[0]))


def _tagged(tags: Sequence[Example], kind: int, settings: IblSettings) -> list[Draw]:
    """What lies just before and after a short sound is not the sound, which teaches where its edges are."""
    flank = margin(settings) if kind == POSITIVE and settings.background and not is_long(tags) else 0
    every, spans_s, draws = [_frames_of(one, settings) for one in tags], _spans_s(tags), []
    most = _most_each([len(frames) for frames in every], settings.instances)
    for tag, own in zip(tags, every, strict=True):
        around = np.concatenate([own[0] - np.arange(flank, 0, -1), own[-1] + np.arange(1, flank + 1)])
        around = around[_are_free(around, tag.recording, spans_s, settings)]
        frames = np.union1d(_thinned(around, most), _thinned(own, most))
        draws.append(Draw(tag, frames, np.where((frames >= own[0]) & (frames <= own[-1]), kind, NEGATIVE)))
    return draws


def _frames_of(tag: Example, settings: IblSettings) -> Ints:
    """Those whose middles it holds, or else the one that holds its middle."""
    start, stop = tag.start_s * settings.frame_rate_hz, tag.end_s * settings.frame_rate_hz
    inside = np.arange(math.ceil(start - 0.5), math.ceil(stop - 0.5))
    return inside if len(inside) else np.array([int((start + stop) / 2)])


def _most_each(lengths: Sequence[int], total: int) -> int:
    """Long tags are thinned until all fit, so that short ones and rare classes keep their frames."""
    most = max(lengths, default=1)
    while most > 1 and np.minimum(lengths, most).sum() > total:
        most = most * 9 // 10
    return most


def _thinned(frames: Ints, most: int) -> Ints:
    return frames if len(frames) <= most else frames[((np.arange(most) + 0.5) * len(frames) / most).astype(int)]


def _spans_s(tags: Sequence[Example]) -> Doubles:
    """Rows of the recording's id, the start and the end."""
    return np.array([(one.recording.id, one.start_s, one.end_s) for one in tags]).reshape(-1, 3)


def _are_free(frames: Ints, recording: Recording, spans_s: Doubles, settings: IblSettings) -> Bools:
    _, starts_s, ends_s = spans_s[spans_s[:, 0] == recording.id].T
    middles_s = (frames[:, None] + 0.5) / settings.frame_rate_hz
    is_tagged = ((starts_s <= middles_s) & (middles_s < ends_s)).any(axis=1)
    return np.asarray(~is_tagged & (frames >= 0) & (frames < count_frames(recording, settings)))


def _background(
    recordings: Sequence[Recording],
    spans_s: Doubles,
    settings: IblSettings,
    n_sources: int,
    rng: np.random.Generator,
) -> list[Draw]:
    able = sorted({one.id: one for one in recordings if can_hold(one, settings)}.values(), key=content_of)
    ends_s, draws = np.cumsum([0, *(one.header.duration_s for one in able)]), []
    n_spots = min(_SPOTS, settings.background) // n_sources if able else 0
    for at_s in (np.arange(n_spots) + rng.random(n_spots)) / max(n_spots, 1) * ends_s[-1]:
        number = int(np.searchsorted(ends_s, at_s, side="right")) - 1
        recording, middle = able[number], int((at_s - ends_s[number]) * settings.frame_rate_hz)
        # In a short collection the places would else cover the same frames many times over.
        reach = math.ceil(min(_SPOT_FRAMES, ends_s[-1] * settings.frame_rate_hz / n_spots) / 2)
        frames = np.arange(middle - reach, middle + reach)
        frames = frames[_are_free(frames, recording, spans_s, settings)]
        frames = np.sort(rng.permutation(frames)[: settings.background // n_sources // n_spots])
        place = Example(recording, 0, 0, "The background", int(rng.integers(recording.header.n_channels)))
        draws.append(Draw(place, frames, np.full(len(frames), BACKGROUND)))
    return draws


def read_draws(open_reader: OpenReader, settings: IblSettings, draws: Sequence[Draw]) -> list[Part | None]:
    """Each draw's frames with their context, its rows among them, and its channel. Unreadable background has none."""
    parts: list[Part | None] = []
    with open_reader() as reader:
        for tag, frames, classes in draws:
            wanted = np.unique(frames[:, None] + np.arange(-margin(settings), margin(settings) + 1))
            try:
                channels = read_frames(reader, tag.recording, settings, wanted)
            except UnreadableAudioError as error:
                if classes[0] != BACKGROUND:
                    raise InputError(f"{tag.origin}: {tag.recording.name} cannot be read. {error}") from error
                parts.append(None)
                continue
            rows = np.searchsorted(wanted, frames)
            channel = (
                tag.channel
                if tag.channel is not None
                else _clearest(channels, rows[classes == classes.min()], tag, settings)
            )
            parts.append((channels[channel], rows, channel))
    return parts


def forks_within(centers_hz: Doubles, bounds_hz: Doubles) -> Ints:
    """For each row of bounds, the first and the last fork whose band it reaches. NaN is no bound."""
    edges_hz = np.sqrt(centers_hz[1:] * centers_hz[:-1])
    return np.column_stack(
        [np.searchsorted(edges_hz, np.nan_to_num(bounds_hz[:, 0])), np.searchsorted(edges_hz, bounds_hz[:, 1])]
    )


def _clearest(channels: Sequence[Frames], rows: Ints, tag: Example, settings: IblSettings) -> int:
    """The channel on which the tag is loudest, and rises most above what is around it."""
    first, last = forks_within(
        settings.bank(tag.recording.header.rate_hz).centers_hz, np.array([[tag.low_hz, tag.high_hz]])
    )[0]
    volumes_db = np.array([one.level_db[:, first : last + 1].max(axis=1) for one in channels])
    return int(
        np.argmax(
            2 * volumes_db[:, rows].mean(axis=1) - np.maximum(volumes_db.min(axis=1), volumes_db.max(axis=1) - 60)
        )
    )


def sample_of(draws: Sequence[Draw], parts: Sequence[Part | None]) -> Sample:
    read = [(draw, *part[:2]) for draw, part in zip(draws, parts, strict=True) if part is not None]
    offsets = np.cumsum([0, *(len(frames.level_db) for _, frames, _ in read)])
    numbers = np.repeat(np.arange(len(read)), [len(rows) for _, _, rows in read])
    tags = [draw.tag for draw, _, _ in read]
    return Sample(
        frames=Frames.joined([frames for _, frames, _ in read]),
        rows=np.concatenate([rows for _, _, rows in read]) + offsets[numbers],
        classes=np.concatenate([draw.classes for draw, _, _ in read]),
        draws=numbers,
        recording_ids=np.array([tag.recording.id for tag in tags])[numbers],
        places=np.concatenate([places_of(draw.recording, draw.frames) for draw, _, _ in read]),
        nyquists_hz=np.array([tag.recording.header.nyquist_hz for tag in tags])[numbers],
        bounds_hz=np.array([(tag.low_hz, tag.high_hz) for tag in tags])[numbers],
    )
