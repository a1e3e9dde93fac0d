"""M4A, video, and whatever else libsndfile cannot read to its end, through FFmpeg."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, dropwhile, islice
from pathlib import Path

import av

from harken.audio.frames import join_frames
from harken.audio.packets import Mark, Packet, decode_packets, index_packets, open_container, read_packets
from harken.audio.source import BlockSource, Samples, damaged


class ContainerSource(BlockSource):
    def __init__(self, path: Path, version: tuple[int, int]) -> None:
        index = index_packets(path, version)
        self._path, self._marks, self.header = path, index.marks, index.header
        self.block_starts = [mark.start_sample for mark in index.marks]
        self._container, self._stream = open_container(path)
        self._packets = read_packets(self._container, self._stream)
        self._next_block = 0
        self._previous: list[Packet] = []

    def decode_block(self, block: int) -> Samples:
        mark = self._marks[block]
        if block == self._next_block:
            run_up = self._previous[len(self._previous) - mark.n_run_up :]
        else:
            self._packets = self._seek(mark)
            run_up = list(islice(self._packets, mark.n_run_up))
        packets = run_up + list(islice(self._packets, mark.n_packets))
        self._previous, self._next_block = packets, block + 1
        stop = self.block_starts[block + 1] if block + 1 < len(self._marks) else self.header.n_samples
        with suppress(av.FFmpegError, ValueError):
            frames = list(chain.from_iterable(decode_packets(self._stream, packets)[len(run_up) :]))
            samples = join_frames(frames, n_channels=self.header.n_channels)[: stop - mark.start_sample]
            if self.header.flaw or len(samples) == stop - mark.start_sample:
                return samples
        raise damaged(max(mark.start_sample, 0), stop, rate_hz=self.header.rate_hz)

    def _seek(self, mark: Mark) -> Iterator[Packet]:
        """Packets from the mark on. A seek is trusted only if it is seen to land no later than that."""
        with suppress(av.FFmpegError, StopIteration):
            self._container.seek(mark.timestamp, stream=self._stream)
            packets = self._packets_from(mark.position)
            if (first := next(packets)).pos == mark.position:
                return chain([first], packets)
        self._container.close()
        self._container, self._stream = open_container(self._path)
        return self._packets_from(mark.position)

    def _packets_from(self, position: int) -> Iterator[Packet]:
        return dropwhile(lambda packet: (packet.pos or 0) < position, read_packets(self._container, self._stream))

    def tags(self) -> dict[str, str]:
        return self._container.metadata

    def close(self) -> None:
        self._container.close()
