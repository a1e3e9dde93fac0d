"""Formats, names and rates, from the folder to the hits."""

from pathlib import Path

import pytest
from audio.sounds import write_ffmpeg, write_sndfile
from workflows.scenes import RATE_HZ, errors, events, find, mix, record, spaced, sweep

FOLDER = "Jørn/观鸟 [2]"
SNDFILE_KINDS = {
    "8.WAV": {"subtype": "PCM_U8"},
    "wide.Wav": {"format": "WAVEX", "subtype": "PCM_32"},
    "big.wav": {"format": "RF64", "subtype": "FLOAT"},
    "a.FLAC": {},
    "a.MP3": {},
    "a.OGG": {},
    "a.Opus": {"format": "OGG", "subtype": "OPUS"},
    "a.AIFF": {},
    "a.CAF": {},
    "a.SPH": {"format": "NIST"},
}


@pytest.fixture(autouse=True)
def _in_a_new_folder_with_no_programs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", "")


def test_every_format_is_searched_and_every_other_file_is_listed_or_passed_over():
    calls, folder = spaced(sweep(), count=3), Path("audio", FOLDER)
    truth = record(f"{FOLDER}/a.wav", spaced(sweep()), label="Mäusebussard")
    sound = mix(calls, 6)[:, None]
    paths = [write_sndfile(folder / name, sound, rate_hz=RATE_HZ, **kind) for name, kind in SNDFILE_KINDS.items()]
    for name in ("a.M4A", "a.MP4", "a.MOV"):
        paths.append(write_ffmpeg(folder / name, sound, rate_hz=RATE_HZ, codec="aac", video=name != "a.M4A"))
    write_ffmpeg(folder / "mute.mp4", None, rate_hz=0, codec=None, video=True)
    for name in ("._a.wav", ".DS_Store", "garbage.wav"):
        (folder / name).write_bytes(b"\0\5\x16\7" + bytes(4000))

    hits = find(truth.head())

    assert errors(hits, truth, *(events(f"{FOLDER}/{path.name}", calls) for path in paths), min_iou=0.75) == (0, 0)
    assert set(hits["label"]) == {"Mäusebussard"}
    assert hits.attrs["recordings"] == 1 + len(paths)
    assert [problem["file"] for problem in hits.attrs["problems"]] == [f"{FOLDER}/garbage.wav", f"{FOLDER}/mute.mp4"]


def test_odd_rates_are_searched_together_and_no_hit_reaches_above_its_nyquist_frequency():
    rates_hz = {f"{rate_hz}.wav": rate_hz for rate_hz in (22_000, 22_500, 312_500, 384_002)}
    truths = [
        record(name, spaced(sweep(7_000, 10_800, 0.1, rate_hz), count=5, step_s=0.61), 4, rate_hz=rate_hz)
        for name, rate_hz in rates_hz.items()
    ]

    hits = find(truths[-1].assign(low_hz=6_500, high_hz=13_000))

    assert errors(hits, *truths) == (0, 0)
    assert (hits["high_hz"] <= hits["file"].map(rates_hz) / 2).all()
