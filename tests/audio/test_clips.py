import tracemalloc
from datetime import datetime
from zoneinfo import ZoneInfo

import guano
import numpy as np
import pytest
import soundfile
from audio.sounds import chunk, decode_all, warble, wav_bytes, write_sndfile
from hypothesis import given
from hypothesis import strategies as st

from harken.audio import clips
from harken.audio.decode import AudioReader
from harken.audio.header import read_header
from harken.audio.probe import probe_file

TIME = datetime(2024, 5, 1, 4, 30, 2, 250_000, ZoneInfo("America/St_Johns"))


def cut(source, start=0, stop=None, *, clock=None, fields=None):
    path = source.with_name("clip.wav")
    with AudioReader(source, header := read_header(source)) as reader:
        clips.write_clip(reader, path, start, stop or header.n_samples, clock=clock, fields=fields or {})
    return path


@pytest.fixture(scope="module")
def short(tmp_path_factory):
    path = tmp_path_factory.mktemp("clips") / "a.wav"
    path.write_bytes(wav_bytes([-32768, 32767, *range(99)]))
    return path


@pytest.mark.parametrize("is_rf64", [False, True])
@pytest.mark.parametrize(
    ("name", "subtype", "n_channels", "written"),
    [
        ("a.wav", "PCM_U8", 1, "PCM_16"),
        ("a.wav", "PCM_16", 5, "PCM_16"),
        ("a.flac", "PCM_24", 1, "PCM_24"),
        ("a.wav", "PCM_24", 4, "PCM_24"),
        ("a.wav", "PCM_32", 1, "FLOAT"),
        ("a.mp3", None, 2, "FLOAT"),
    ],
)
def test_a_clip_holds_the_decoded_samples_exactly(tmp_path, monkeypatch, name, subtype, n_channels, written, is_rf64):
    if is_rf64:
        monkeypatch.setattr(clips, "_MAX_RIFF_BYTES", 1000)
    sound = warble(4, rate_hz=22_050, n_channels=n_channels)
    header, samples = decode_all(source := write_sndfile(tmp_path / name, sound, rate_hz=22_050, subtype=subtype))

    path = cut(source, 1000, 80_001, clock=TIME)

    with soundfile.SoundFile(path) as clip:
        assert (clip.format, clip.subtype, clip.samplerate) == ("RF64" if is_rf64 else "WAV", written, 22_050)
        assert "(should be" not in clip.extra_info
        np.testing.assert_array_equal(clip.read(dtype="float32", always_2d=True), samples[1000:80_001])
    _, found, metadata = probe_file(str(path))
    assert (found.n_samples, found.flaw, metadata.clock.time) == (79_001, None, TIME)
    assert path.stat().st_size <= clips.clip_bytes(header, 79_001)


@pytest.mark.parametrize(("last", "written"), [(-1, "PCM_16"), (2**-23, "PCM_24"), (2**-24, "FLOAT"), (1, "FLOAT")])
def test_the_last_sample_of_a_long_clip_decides_its_format_in_little_memory(tmp_path, last, written):
    soundfile.write(tmp_path / "a.wav", np.append(np.zeros(4_000_000), last), 8000, "FLOAT")

    tracemalloc.start()
    path = cut(tmp_path / "a.wav")
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()

    assert (soundfile.info(path).subtype, soundfile.read(path, start=-1)[0].tolist()) == (written, [last])
    assert peak_bytes < 8e6


@pytest.mark.parametrize("stop", [1, 5000])
def test_a_clip_of_a_time_expanded_file_is_expanded_once(tmp_path, stop):
    expansion = chunk(b"guan", b"GUANO|Version: 1.0\nTE: 10\nSamplerate: 384002")
    (tmp_path / "a.wav").write_bytes(wav_bytes(range(8000), rate_hz=38_400, after=expansion))

    path = cut(tmp_path / "a.wav", 0, stop)

    header, reference = read_header(path), guano.GuanoFile(str(path), strict=True)
    assert (header.rate_hz, header.expansion, header.n_samples) == (384_002, 10, stop)
    assert (reference.wav_params.framerate, reference["TE"], reference["Samplerate"]) == (38_400, 10, 384_002)


@pytest.mark.parametrize("clock", [TIME, datetime(1965, 3, 12, 20)])
def test_the_guano_package_and_a_probe_read_a_clips_clock_and_fields(short, clock):
    fields = {"site": "Jørn 观鸟", "device": "S4A", "latitude": "-37.5", "longitude": "174.25"}

    path = str(cut(short, clock=clock, fields=fields | {"label": "Mäusebussard"}))

    reference, metadata = guano.GuanoFile(path, strict=True), probe_file(path)[2]
    assert (reference["Timestamp"], reference["Loc Position"]) == (clock, (-37.5, 174.25))
    assert (reference["Site Name"], reference["User|label"]) == ("Jørn 观鸟", "Mäusebussard")
    assert metadata.clock.time.isoformat() == clock.isoformat()
    assert metadata.fields == fields | {"user_label": "Mäusebussard"}


TEXT = st.lists(st.sampled_from(["\n", "\r", "\0", ":", "|", "TE: 10", "Timestamp", "é", "\ud800", " "])).map("".join)


@given(st.dictionaries(TEXT | st.sampled_from(["site", "latitude", "longitude", "elevation_m", "TE"]), TEXT))
def test_no_text_in_a_field_breaks_the_guano(short, fields):
    path = str(cut(short, clock=TIME, fields=fields))

    reference = guano.GuanoFile(path, strict=True)
    assert (reference["Timestamp"], reference["TE"]) == (TIME, 1)
    assert {key for key, _ in reference.well_known_items()} <= {"Timestamp", "TE", "Samplerate", "Length", "Site Name"}
    assert probe_file(path)[1] == read_header(short)
