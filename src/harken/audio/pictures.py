"""What a video shows at given moments of its sound."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import av
from av.container import InputContainer
from av.stream import Discard, Disposition
from PIL.Image import Image

from harken.audio.packets import open_container
from harken.core.errors import UnreadableAudioError

_STILLS = Disposition.attached_pic | Disposition.timed_thumbnails | Disposition.still_image
_FIRST_BOXES = (b"ftyp", b"moov", b"mdat", b"wide", b"free", b"skip", b"pnot")
_SLACK_S = 0.5
"""How far outside the picture track a moment may lie. Phones start and stop the two tracks a little apart."""
_NEAR_S = 1.0
_DAMAGED = "The picture is damaged, or in an encoding that Harken cannot decode."


def read_pictures(path: Path, times_s: Sequence[float], *, longest: int) -> list[Image | None]:
    """Upright, and at most `longest` pixels a side. Times count from the first sample of the sound."""
    if not _may_have_pictures(path):
        return [None] * len(times_s)
    container, sound = open_container(path)
    with container:
        video = next((one for one in container.streams.video if not one.disposition & _STILLS), None)
        if video is None:
            return [None] * len(times_s)
        if video.codec_context is None:
            raise UnreadableAudioError(_DAMAGED)
        sound.discard, video.discard, video.codec_context.thread_count = Discard.all, Discard.default, 1
        origin_s, player = float((sound.start_time or 0) * (sound.time_base or 0)), _Player(container, video)
        try:
            frames = ((time_s, player.at(origin_s + time_s)) for time_s in sorted(set(times_s)))
            pictures = {time_s: _upright(frame, video, longest) for time_s, frame in frames if frame}
        except av.FFmpegError as error:
            raise UnreadableAudioError(_DAMAGED) from error
    return [pictures.get(time_s) for time_s in times_s]


def _may_have_pictures(path: Path) -> bool:
    """Of the formats that Harken reads, only MP4 and QuickTime do."""
    try:
        with path.open("rb") as file:
            return file.read(8)[4:] in _FIRST_BOXES
    except OSError as error:
        raise UnreadableAudioError(f"The file cannot be read: {error.strerror}.") from error


class _Player:
    """Goes forward only. It seeks, unless the next moment is near."""

    def __init__(self, container: InputContainer, video: av.VideoStream) -> None:
        self.container, self.video, self.tick_s = container, video, float(video.time_base or 1)
        self.frames: Iterator[av.VideoFrame] = iter(())
        self.shown: av.VideoFrame | None = None
        self.coming: av.VideoFrame | None = None

    def at(self, time_s: float) -> av.VideoFrame | None:
        start_s = (self.video.start_time or 0) * self.tick_s
        if time_s < start_s - _SLACK_S:
            return None
        if self.coming is None or time_s > self.coming.time + _NEAR_S:
            self._seek(max(time_s, start_s))
            # Seeks go by the time of decoding, so the key frame found may be shown a little too late.
            if self.coming is None or self.coming.time > max(time_s, start_s):
                self._seek(max(time_s - _NEAR_S, start_s))
        while self.coming is not None and (self.shown is None or self.coming.time <= time_s):
            self.shown, self.coming = self.coming, next(self.frames, None)
        if self.shown is None or self.coming is not None:
            return self.shown
        return self.shown if time_s <= self.shown.time + self.shown.duration * self.tick_s + _SLACK_S else None

    def _seek(self, time_s: float) -> None:
        self.container.seek(round(time_s / self.tick_s), stream=self.video)
        self.frames = (frame for frame in self.container.decode(self.video) if frame.pts is not None)
        self.shown, self.coming = None, next(self.frames, None)


def _upright(frame: av.VideoFrame, video: av.VideoStream, longest: int) -> Image:
    width, height = frame.width * float(video.sample_aspect_ratio or 1), frame.height
    scale = min(longest / max(width, height), 1)
    size = {"width": max(round(width * scale), 1), "height": max(round(height * scale), 1)}
    picture: Image = frame.to_image(**size, interpolation="AREA")  # type: ignore[no-untyped-call]
    return picture.rotate(frame.rotation, expand=True)
