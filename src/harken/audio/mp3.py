"""MP3: Harken's own frame index, and FFmpeg's decoder."""

from io import FileIO
from itertools import islice
from pathlib import Path

import av
import numpy as np

from harken.audio.frames import join_frames, new_decoder
from harken.audio.mpeg import BLOCK_FRAMES, MpegIndex, split_frames
from harken.audio.source import BlockSource, Samples, read_at

_RESERVOIR_BYTES = 511  # How far back a frame's data may begin.
_OVERHEAD_BYTES = 38  # Header, checksum and side information, at most.
_OVERLAPPING_FRAMES = 2
_LOOK_AHEAD_BYTES = 8192


class Mp3Source(BlockSource):
    def __init__(self, path: Path, file: FileIO, index: MpegIndex) -> None:
        self._path, self._file, self._index = path, file, index
        self.header = index.header
        step = BLOCK_FRAMES * index.frame_samples
        self.block_starts = range(-index.skipped_samples, self.header.n_samples, step)

    def decode_block(self, block: int) -> Samples:
        run_up = self._run_up(block)
        decoder = new_decoder("mp3float")
        frames = [self._decode(decoder, frame) for frame in run_up + self._frames(block)]
        return join_frames(frames[len(run_up) :], n_channels=self.header.n_channels)

    def _frames(self, block: int) -> list[bytes]:
        start, stop = self._index.block_offsets[block : block + 2]
        data = read_at(self._file, start, stop - start + _LOOK_AHEAD_BYTES)
        return list(islice(split_frames(data, self._index.sizes), BLOCK_FRAMES))

    def _run_up(self, block: int) -> list[bytes]:
        earlier = self._frames(block - 1) if block else []
        first, reservoir = max(len(earlier) - _OVERLAPPING_FRAMES, 0), 0
        while first and reservoir < _RESERVOIR_BYTES:
            first -= 1
            reservoir += max(len(earlier[first]) - _OVERHEAD_BYTES, 0)
        return earlier[first:]

    def _decode(self, decoder: av.AudioCodecContext, frame: bytes) -> av.AudioFrame:
        try:
            return decoder.decode(av.Packet(frame))[0]
        except (av.FFmpegError, IndexError):
            # As in any player, a frame that is beyond repair is a moment of silence.
            silence = np.zeros((1, self._index.frame_samples), np.float32)
            return av.AudioFrame.from_ndarray(silence, format="fltp", layout="mono")

    def tags(self) -> dict[str, str]:
        # Without the limit, FFmpeg would decode seconds of sound to learn what the index already holds.
        options = {"probesize": "32", "protocol_whitelist": "file"}
        try:
            with av.open(
                f"file:{self._path}", format="mp3", container_options=options, metadata_errors="replace"
            ) as mp3:
                return mp3.metadata
        except av.FFmpegError:
            return {}

    def close(self) -> None:
        self._file.close()
