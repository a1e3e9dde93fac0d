"""Small audio and video files for tests, written by libsndfile, FFmpeg or byte by byte."""

import struct

import av
import numpy as np
import soundfile

from harken.audio.decode import AudioReader
from harken.audio.header import read_header


def warble(duration_s, *, rate_hz, n_channels=1):
    """A sound that never repeats, with loud and quiet stretches, so that any shift shows."""
    time_s = np.arange(round(duration_s * rate_hz))[:, None] / rate_hz
    phase = 2 * np.pi * ((500 + 300 * np.arange(n_channels)) * time_s + 90 * np.sin(1.7 * time_s))
    noise = np.random.default_rng(0).normal(0, 0.03, phase.shape) * (time_s % 1.3 < 0.5)
    return (0.4 * np.sin(phase) + noise).astype(np.float32)


def write_sndfile(path, samples, *, rate_hz, **kind):
    with soundfile.SoundFile(path, "w", rate_hz, samples.shape[1], **kind) as file:
        for start in range(0, len(samples), 20_000):
            file.write(samples[start : start + 20_000])
    return path


def write_ffmpeg(path, samples, *, rate_hz, codec, video=False, options=None, codec_options=None, tags=None):
    with av.open(str(path), "w", options=options) as container:
        container.metadata.update(tags or {})
        if video:
            pictures = container.add_stream("mpeg4", rate=5, width=32, height=32)
        if samples is not None:
            layout = ("mono", "stereo")[samples.shape[1] - 1]
            sound = container.add_stream(codec, rate=rate_hz, layout=layout, options=codec_options)
            frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(samples.T), format="fltp", layout=layout)
            frame.rate, frame.pts = rate_hz, 0
        if video:
            for _ in range(10):
                container.mux(pictures.encode(av.VideoFrame.from_ndarray(np.zeros((32, 32, 3), np.uint8), "rgb24")))
            container.mux(pictures.encode(None))
        if samples is not None:
            container.mux([*sound.encode(frame), *sound.encode(None)])
    return path


def chunk(name, content, *, size=None):
    return name + struct.pack("<I", len(content) if size is None else size) + content + bytes(len(content) % 2)


def info(**tags):
    return chunk(b"LIST", b"INFO" + b"".join(chunk(key.encode(), text.encode() + b"\0") for key, text in tags.items()))


def wav_bytes(values, *, rate_hz=8000, n_channels=1, data_size=None, before=b"", after=b""):
    """16-bit WAV, with whatever length its header is told to claim."""
    shape = struct.pack("<HHIIHH", 1, n_channels, rate_hz, 2 * n_channels * rate_hz, 2 * n_channels, 16)
    data = chunk(b"data", np.asarray(values, "<i2").tobytes(), size=data_size)
    return chunk(b"RIFF", b"WAVE" + chunk(b"fmt ", shape) + before + data + after)


def decode_all(path):
    header = read_header(path)
    with AudioReader(path, header) as reader:
        return header, reader.read(0, header.n_samples)


def ffmpeg_decode(path):
    """FFmpeg's plain decode from start to end, for codecs that give planar floats."""
    with av.open(str(path)) as container:
        return np.concatenate([frame.to_ndarray().T for frame in container.decode(audio=0)])
