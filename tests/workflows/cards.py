"""Recorder cards with known clock times, at a rate so low that an hour is a few kilobytes."""

import struct
import zlib
from pathlib import Path

import numpy as np
import pandas as pd


def wav(name, duration_s=60, *, rate_hz=10, comment=None, guano=None):
    """A WAV file whose samples depend on its name."""
    samples = np.random.default_rng(zlib.crc32(str(name).encode())).integers(-9999, 9999, round(duration_s * rate_hz))
    chunks = _chunk(b"fmt ", struct.pack("<HHIIHH", 1, 1, rate_hz, 2 * rate_hz, 2, 16))
    if comment:
        chunks += _chunk(b"LIST", b"INFO" + _chunk(b"ICMT", comment.encode() + b"\0"))
    chunks += _chunk(b"data", samples.astype("<i2").tobytes())
    if guano:
        chunks += _chunk(b"guan", f"GUANO|Version: 1.0\n{guano}".encode())
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(_chunk(b"RIFF", b"WAVE" + chunks))
    return Path(name)


def audiomoth(when, zone="UTC", device="24F319055FDF2F5B"):
    return f"Recorded at {when} ({zone}) by AudioMoth {device} at medium gain while battery was 4.1V."


def write(name, *lines):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text("\n".join(lines) + "\n", encoding="utf-8")
    return name


def table(name, *rows, more=""):
    return write(name, "file,start_s,end_s,label" + more, *rows)


def cells(frame, *columns):
    return [[None if pd.isna(cell) else cell for cell in row] for row in frame[list(columns)].to_numpy(object)]


def _chunk(name, content):
    return name + struct.pack("<I", len(content)) + content + bytes(len(content) % 2)
