"""FFmpeg's decoders, and their frames as arrays."""

from collections.abc import Sequence
from itertools import groupby
from typing import cast

import av
import numpy as np

from harken.audio.source import Samples
from harken.core.errors import UnreadableAudioError


def new_decoder(name: str, like: av.AudioCodecContext | None = None) -> av.AudioCodecContext:
    """A decoder without history, which trims nothing: the caller knows where in the stream it is."""
    decoder = cast(av.AudioCodecContext, av.CodecContext.create(name, "r"))
    decoder.options = {"flags2": "+skip_manual"}
    decoder.thread_count = 1
    if like is not None:
        decoder.extradata, decoder.sample_rate, decoder.layout = like.extradata, like.sample_rate, like.layout
    return decoder


def join_frames(frames: Sequence[av.AudioFrame], *, n_channels: int) -> Samples:
    """The frames end to end. A mono stretch of a stereo file is heard on both sides."""
    parts = [np.empty((0, n_channels), np.float32)]
    for count, run in groupby(frames, key=lambda frame: frame.layout.nb_channels):
        queue = av.AudioFifo()
        for frame in run:
            frame.pts = None
            queue.write(frame)
        if count not in (1, n_channels):
            raise UnreadableAudioError("The number of channels changes within the file.")
        if (joined := queue.read()) is not None:
            parts.append(np.broadcast_to(_to_samples(joined), (joined.samples, n_channels)))
    return np.concatenate(parts)


def _to_samples(frame: av.AudioFrame) -> Samples:
    values = frame.to_ndarray()
    shaped = values.T if frame.format.is_planar else values.reshape(frame.samples, -1)
    samples = shaped.astype(np.float32, copy=False)
    if values.dtype.kind == "f":
        return samples
    return (samples - 128 * (values.dtype.kind == "u")) * np.float32(2.0 ** (1 - frame.format.bits))
