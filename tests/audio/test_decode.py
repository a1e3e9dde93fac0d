import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import av
import numpy as np
import pytest
import soundfile
from audio.sounds import decode_all, ffmpeg_decode, warble, wav_bytes, write_ffmpeg, write_sndfile
from hypothesis import given
from hypothesis import strategies as st

from harken.audio.container import ContainerSource
from harken.audio.decode import AudioReader
from harken.audio.header import read_header
from harken.audio.mp3 import Mp3Source
from harken.core.errors import UnreadableAudioError

RATE_HZ = 16_000
STEREO = warble(18.01, rate_hz=RATE_HZ, n_channels=2)
SNDFILE_KINDS = {
    "16.wav": {},
    "24.wav": {"subtype": "PCM_24"},
    "adpcm.wav": {"subtype": "IMA_ADPCM"},
    "a.flac": {},
    "vorbis.ogg": {},
    "a.opus": {"format": "OGG", "subtype": "OPUS"},
    "vbr.mp3": {"bitrate_mode": "VARIABLE", "compression_level": 0.5},
}
FFMPEG_KINDS = {
    "cbr.mp3": {"codec": "libmp3lame"},
    "thin.mp3": {"codec": "libmp3lame", "codec_options": {"b": "8000"}},
    "a.m4a": {"codec": "aac", "codec_options": {"aac_coder": "fast"}},
    "a.aac": {"codec": "aac", "codec_options": {"aac_coder": "fast"}},
    "alac.m4a": {"codec": "alac"},
    "pcm.mov": {"codec": "pcm_s16le", "video": True},
}


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kinds")
    for name, kind in SNDFILE_KINDS.items():
        write_sndfile(folder / name, STEREO, rate_hz=RATE_HZ, **kind)
    for name, kind in FFMPEG_KINDS.items():
        write_ffmpeg(folder / name, STEREO, rate_hz=RATE_HZ, **kind)
    for name in ("vbr.mp3", "cbr.mp3"):
        with av.open(str(folder / name)) as container:
            (folder / f"bare-{name}").write_bytes(b"".join(bytes(packet) for packet in container.demux(audio=0)))
    return folder


@pytest.mark.parametrize("name", [*SNDFILE_KINDS, *FFMPEG_KINDS, "bare-vbr.mp3", "bare-cbr.mp3"])
def test_any_window_equals_that_slice_of_a_full_decode(files, name, capfd):
    header, full = decode_all(files / name)
    starts = [*np.random.default_rng(0).integers(0, len(full) - 900, 8), len(full) - 900, 0, len(full) - 5000]

    with AudioReader(files / name, header) as reader:
        for start in starts:
            np.testing.assert_array_equal(reader.read(start, start + 900), full[start : start + 900])
    assert (header.rate_hz, header.n_channels, header.flaw, full.dtype) == (RATE_HZ, 2, None, np.float32)
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("name", ["16.wav", "24.wav", "adpcm.wav", "a.flac", "vorbis.ogg"])
def test_a_full_decode_equals_libsndfile(files, name):
    np.testing.assert_array_equal(decode_all(files / name)[1], soundfile.read(files / name, dtype="float32")[0])


@pytest.mark.parametrize("name", ["vbr.mp3", "cbr.mp3", "thin.mp3", "bare-vbr.mp3", "bare-cbr.mp3"])
def test_mp3_in_blocks_equals_ffmpeg_from_start_to_end(files, name):
    np.testing.assert_allclose(decode_all(files / name)[1], ffmpeg_decode(files / name), atol=1e-6)


@pytest.mark.parametrize("name", ["a.opus", "vbr.mp3", "cbr.mp3", "a.m4a", "alac.m4a", "pcm.mov"])
def test_the_encoders_delay_is_removed_to_the_sample(files, name):
    _, samples = decode_all(files / name)
    errors = [np.std(samples[100 + lag : 280_000 + lag] - STEREO[100:280_000]) for lag in (-1, 0, 1)]

    assert abs(len(samples) - len(STEREO)) < RATE_HZ / 1000
    assert np.argmin(errors) == 1
    assert errors[1] < 0.05


@pytest.mark.parametrize(
    ("name", "options"), [("a.MP4", {}), ("a.mov", {}), ("parts.mp4", {"movflags": "frag_keyframe+delay_moov"})]
)
def test_the_sound_of_a_video_equals_ffmpeg_from_start_to_end(tmp_path, name, options):
    # Without substituted noise, whose random numbers depend on where the decoder began.
    settings = {"codec": "aac", "codec_options": {"aac_pns": "0", "aac_coder": "fast"}}
    path = write_ffmpeg(tmp_path / name, STEREO[:150_000], rate_hz=48_000, video=True, options=options, **settings)
    header, samples = decode_all(path)

    assert (header.rate_hz, header.flaw) == (48_000, None)
    assert abs(header.n_samples - 150_000) <= 1024
    np.testing.assert_allclose(samples, ffmpeg_decode(path)[: len(samples)], atol=1e-6)


@pytest.mark.parametrize(("gap", "jitter"), [(16_000, 0), (0, 30)])
def test_a_gap_in_time_stamps_is_silence_but_jitter_is_ignored(files, tmp_path, gap, jitter):
    with av.open(str(files / "a.m4a")) as whole, av.open(str(tmp_path / "uneven.mp4"), "w") as uneven:
        stream = uneven.add_stream_from_template(whole.streams.audio[0])
        for number, packet in enumerate(list(whole.demux(audio=0))[:-1]):
            packet.pts = packet.dts = packet.pts + gap * (number > 50) + jitter * (number % 3 == 2)
            packet.stream = stream
            uneven.mux(packet)
    header, samples = decode_all(tmp_path / "uneven.mp4")

    assert bool(header.flaw) == bool(gap)
    assert not samples[50 * 1024 :][:gap].any()
    assert np.std(samples[60_000 + gap : 280_000 + gap] - STEREO[60_000:280_000]) < 0.05


@pytest.mark.parametrize("name", ["a.flac", "vorbis.ogg", "vbr.mp3", "a.m4a"])
@given(steps=st.lists(st.tuples(st.integers(-3000, 300), st.integers(0, 9000)), max_size=5))
def test_overlapping_reads_equal_slices_and_can_be_written_to(files, name, steps):
    with AudioReader(files / name, read_header(files / name)) as reader:
        full, stop = reader.read(0, 50_000), 0
        for shift, length in steps:
            start = max(stop + shift, 0)
            stop = start + length
            samples = reader.read(start, stop)
            np.testing.assert_array_equal(samples, full[start:stop])
            samples[:] = 9


@pytest.mark.parametrize(("name", "source"), [("bare-vbr.mp3", Mp3Source), ("a.m4a", ContainerSource)])
def test_a_window_decodes_one_block_and_a_stream_decodes_each_once(files, name, source, monkeypatch):
    decoded, decode_block = [], source.decode_block
    monkeypatch.setattr(source, "decode_block", lambda self, block: decoded.append(block) or decode_block(self, block))
    header = read_header(files / name)

    with AudioReader(files / name, header) as reader:
        reader.read(280_000, 280_100)
        (last,) = decoded
        for start in range(0, 260_000, 20_000):
            reader.read(start, start + 40_000)
    assert decoded[1:] == list(range(last + 1))
    assert last >= 2


def test_readers_in_several_threads_agree(files):
    paths = [files / name for name in ("vbr.mp3", "a.m4a", "a.flac", "16.wav")]
    with ThreadPoolExecutor(4) as pool:
        results = [samples for _, samples in pool.map(decode_all, paths * 2)]

    for first, second in zip(results[:4], results[4:], strict=True):
        np.testing.assert_array_equal(first, second)


def test_a_click_at_3599_s_is_found_there_in_little_memory(tmp_path):
    rate_hz, click = 384_002, 3599 * 384_002
    path = tmp_path / "hour.wav"
    with path.open("wb") as file:
        file.write(wav_bytes([], rate_hz=rate_hz, data_size=2 * 3600 * rate_hz))
        file.truncate(44 + 2 * 3600 * rate_hz)
        file.seek(44 + 2 * click)
        file.write(b"\0\x40")

    tracemalloc.start()
    with AudioReader(path, header := read_header(path)) as reader:
        window = reader.read(click - 2, click + 2)
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    path.unlink()

    assert (header.duration_s, window[:, 0].tolist()) == (3600, [0, 0, 0.5, 0])
    assert peak_bytes < 1e6


def test_the_end_of_a_long_mp3_is_where_arithmetic_puts_it_in_little_memory(files, tmp_path):
    one = decode_all(files / "bare-cbr.mp3")[1]
    path = tmp_path / "long.mp3"
    path.write_bytes((files / "bare-cbr.mp3").read_bytes() * 200)

    tracemalloc.start()
    with AudioReader(path, header := read_header(path)) as reader:
        window = reader.read(199 * len(one) + 50_000, 199 * len(one) + 60_000)
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()

    assert peak_bytes < path.stat().st_size / 3
    assert (header.n_samples, header.flaw) == (200 * len(one), None)
    np.testing.assert_allclose(window, one[50_000:60_000], atol=1e-6)


@pytest.mark.parametrize("name", ["a.wav", "a.aiff"])
@pytest.mark.parametrize("subtype", ["FLOAT", "DOUBLE"])
def test_what_is_not_a_usable_number_reads_as_zero(tmp_path, name, subtype):
    soundfile.write(tmp_path / name, [0.5, np.nan, np.inf, -np.inf, 1e30, -3], 8000, subtype)

    assert decode_all(tmp_path / name)[1][:, 0].tolist() == [0.5, 0, 0, 0, 0, -3]


def test_a_range_outside_the_file_is_refused(files):
    with AudioReader(files / "16.wav", read_header(files / "16.wav")) as reader, pytest.raises(ValueError, match="not"):
        reader.read(10, len(STEREO) + 1)


def test_a_file_that_shrank_after_its_header_was_read_is_reported(tmp_path):
    path = tmp_path / "a.wav"
    path.write_bytes(wav_bytes(range(100)))
    header = read_header(path)
    path.write_bytes(wav_bytes(range(50)))

    with pytest.raises(UnreadableAudioError, match="changed"):
        AudioReader(path, header)


def test_real_files_of_every_format_equal_libsndfile(data):
    paths = [*(data / "formats/audio").glob("*/*"), data / "piha/audio/03.mp3", data / "mice/audio/1.flac"]
    assert len(paths) > 30
    for path in paths:
        header, samples = decode_all(path)
        expected, rate_hz = soundfile.read(path, dtype="float32", always_2d=True)

        assert (header.rate_hz, header.flaw) == (rate_hz, None), path.name
        np.testing.assert_allclose(samples, expected, atol=1e-4, err_msg=path.name)


def test_windows_up_to_the_last_page_of_real_vorbis_are_exact(data):
    for path in sorted((data / "birds/audio").iterdir())[:4]:
        header, full = decode_all(path)
        with AudioReader(path, header) as reader:
            for start in range(len(full) - 500, 0, -9001):
                np.testing.assert_array_equal(reader.read(start, start + 500), full[start : start + 500])
