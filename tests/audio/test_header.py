import contextlib

import numpy as np
import pytest
import soundfile
from audio.sounds import chunk, decode_all, warble, wav_bytes, write_ffmpeg, write_sndfile

from harken.audio.decode import AudioReader
from harken.audio.header import read_header
from harken.core.errors import UnreadableAudioError

VALUES = np.random.default_rng(0).integers(-30_000, 30_000, 8000)
SOUND = warble(12, rate_hz=16_000)
KINDS = {
    "a.wav": {},
    "ulaw.wav": {"subtype": "ULAW"},
    "a.aiff": {},
    "adpcm.wav": {"subtype": "MS_ADPCM"},
    "a.flac": {},
    "a.mp3": {},
    "a.ogg": {},
    "a.opus": {"format": "OGG", "subtype": "OPUS"},
}


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    folder = tmp_path_factory.mktemp("whole")
    for name, kind in KINDS.items():
        write_sndfile(folder / name, SOUND, rate_hz=16_000, **kind)
    write_ffmpeg(folder / "a.m4a", SOUND, rate_hz=16_000, codec="aac", options={"movflags": "faststart"})
    return folder


@pytest.fixture
def saved(tmp_path):
    def save(content, name="a.wav"):
        (tmp_path / name).write_bytes(content)
        return tmp_path / name

    return save


@pytest.mark.parametrize("name", ["a.wav", "a.mp3", "a.flac", "a.ogg", "a.m4a", "a.mov"])
@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b"", "is empty"),
        (wav_bytes([]), "header but no audio"),
        (wav_bytes([], data_size=96_000), "header but no audio"),
        (wav_bytes([], after=chunk(b"LIST", b"INFO" * 9)), "header but no audio"),
        (wav_bytes([])[:30], "header is damaged"),
        (b"<html>Not found</html>", "not audio"),
        (b"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nother.mp3\n", "not audio"),
        (np.random.default_rng(1).bytes(50_000), "not audio"),
    ],
    ids=["empty", "header", "promise", "tags", "half-header", "page", "playlist", "noise"],
)
def test_a_file_without_audio_gives_its_reason_and_no_chatter(saved, name, content, reason, capfd):
    with pytest.raises(UnreadableAudioError, match=reason):
        read_header(saved(content, name))
    assert capfd.readouterr().err == ""


def test_a_soundless_video_and_a_missing_file_give_their_reasons(tmp_path):
    with pytest.raises(UnreadableAudioError, match="video has no sound"):
        read_header(write_ffmpeg(tmp_path / "a.mp4", None, rate_hz=0, codec=None, video=True))
    with pytest.raises(UnreadableAudioError, match="cannot be read"):
        read_header(tmp_path / "gone.wav")


@pytest.mark.parametrize("data_size", [0, 2000, 1_000_000, 0xFFFFFFFF])
def test_a_wav_with_a_wrong_length_is_used_whole_and_flagged(saved, data_size):
    header, samples = decode_all(saved(wav_bytes(VALUES, data_size=data_size) + b"\x01"))

    np.testing.assert_array_equal(samples[:, 0] * 32768, VALUES)
    assert "audio that is there is used" in header.flaw


def test_a_compressed_wav_that_was_never_finished_is_used_whole(whole, saved):
    content = (whole / "ulaw.wav").read_bytes()
    at = content.index(b"data") + 4
    header, samples = decode_all(saved(content[:at] + bytes(4) + content[at + 4 :]))

    np.testing.assert_array_equal(samples, decode_all(whole / "ulaw.wav")[1])
    assert "never finished" in header.flaw


@pytest.mark.parametrize("after", [chunk(b"LIST", bytes(9001)), b"ID3\3" + bytes(9000), bytes(500)], ids=len)
def test_tags_and_padding_around_the_audio_are_not_audio(saved, after):
    header = read_header(saved(wav_bytes(VALUES, before=chunk(b"note", b"odd"), after=after)))

    assert (header.n_samples, header.flaw) == (len(VALUES), None)


@pytest.mark.parametrize("name", [*KINDS, "a.m4a"])
def test_a_file_cut_short_is_used_as_far_as_it_goes_and_flagged(whole, saved, name, capfd):
    content = (whole / name).read_bytes()
    header, samples = decode_all(path := saved(content[: len(content) * 2 // 3], name))
    with AudioReader(path, header) as reader:
        end = reader.read(header.n_samples - 100, header.n_samples)

    assert header.flaw
    assert 0.5 < header.n_samples / len(SOUND) < 0.75
    np.testing.assert_array_equal(samples, decode_all(whole / name)[1][: header.n_samples])
    np.testing.assert_array_equal(end, samples[-100:])
    assert capfd.readouterr().err == ""


def test_a_flac_that_does_not_state_its_length_is_read_whole(whole, saved):
    content = (whole / "a.flac").read_bytes()
    _, samples = decode_all(saved(content[:22] + bytes(4) + content[26:], "a.flac"))

    np.testing.assert_array_equal(samples, soundfile.read(whole / "a.flac", always_2d=True)[0])


def with_hole(path):
    content = path.read_bytes()
    middle = len(content) // 2
    return content[:middle] + bytes(1500) + content[middle + 1500 :]


@pytest.mark.parametrize("name", ["a.flac", "a.m4a"])
def test_damage_that_shows_only_in_decoding_is_reported_and_the_rest_can_be_read(whole, saved, name):
    path = saved(with_hole(whole / name), name)

    with AudioReader(path, read_header(path)) as reader:
        with pytest.raises(UnreadableAudioError, match=r"damaged between \d"):
            reader.read(0, len(SOUND))
        np.testing.assert_array_equal(reader.read(180_000, 181_000), decode_all(whole / name)[1][180_000:181_000])


@pytest.mark.parametrize("name", ["a.ogg", "a.opus"])
def test_a_damaged_ogg_is_used_up_to_the_damage(whole, saved, name):
    header, samples = decode_all(saved(with_hole(whole / name), name))

    assert f"damaged at {header.duration_s:.1f} s" in header.flaw
    assert 3 < header.duration_s < 7
    np.testing.assert_array_equal(samples, decode_all(whole / name)[1][: header.n_samples])


def test_a_second_stream_in_an_ogg_is_flagged(whole, saved):
    header = read_header(saved((whole / "a.ogg").read_bytes() * 2, "a.ogg"))

    assert header.n_samples == len(SOUND)
    assert "second stream at 12.0 s" in header.flaw


def test_a_damaged_mp3_is_read_on_both_sides_of_the_damage(whole, saved, capfd):
    header, samples = decode_all(saved(with_hole(whole / "a.mp3"), "a.mp3"))
    clean = decode_all(whole / "a.mp3")[1]
    lost = -(-(len(clean) - len(samples)) // 576) * 576

    assert "damaged" in header.flaw
    np.testing.assert_array_equal(samples[:60_000], clean[:60_000])
    assert any(np.allclose(samples[150_000:160_000], clean[150_000 + n :][:10_000]) for n in range(0, lost + 2000, 576))
    assert capfd.readouterr().err == ""


def test_tags_around_and_between_mp3s_are_no_flaw_but_a_change_of_rate_is(whole, saved, tmp_path):
    one = (whole / "a.mp3").read_bytes()
    tagged = b"ID3\3\0\0\0\0\x40\0" + np.random.default_rng(0).bytes(8192) + one + b"TAG" + bytes(125)
    other = write_sndfile(tmp_path / "other.mp3", SOUND, rate_hz=44_100).read_bytes()
    joined = read_header(saved(tagged * 2, "joined.mp3"))

    assert (joined.flaw, joined.duration_s) == (None, pytest.approx(24, abs=0.3))
    assert "another sample rate" in read_header(saved(tagged + other, "mixed.mp3")).flaw


@pytest.mark.parametrize("name", [*KINDS, "a.m4a"])
def test_random_damage_gives_audio_or_a_reason(whole, saved, name, capfd):
    rng = np.random.default_rng(0)
    for trial in range(10):
        content = np.frombuffer((whole / name).read_bytes(), np.uint8).copy()
        content[rng.integers(4, (60, 600, len(content))[trial % 3], 3)] = rng.integers(0, 256, 3)
        with contextlib.suppress(UnreadableAudioError):
            header, samples = decode_all(saved(content.tobytes(), f"{trial}{name}"))
            assert samples.shape == (header.n_samples, header.n_channels)
            assert np.isfinite(samples).all()
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("name", [*KINDS, "a.m4a"])
def test_content_decides_the_format_whatever_the_name(whole, tmp_path, name):
    path = tmp_path / "Jørn" / "观鸟 [2] 100%.WAV"
    path.parent.mkdir()
    path.write_bytes((whole / name).read_bytes())

    np.testing.assert_array_equal(decode_all(path)[1], decode_all(whole / name)[1])


@pytest.mark.parametrize("rate_hz", [22_000, 22_500, 312_500, 384_002])
def test_odd_rates_are_kept(tmp_path, rate_hz):
    assert read_header(write_sndfile(tmp_path / "a.wav", SOUND[:99], rate_hz=rate_hz)).rate_hz == rate_hz


@pytest.mark.parametrize(
    ("stored_hz", "fields", "real_hz", "expansion"),
    [
        (38_400, "TE: 10", 384_000, 10),
        (38_400, "TE:10\r\nSamplerate:384002\r", 384_002, 10),
        (384_000, "TE: 10\nSamplerate: 384000", 384_000, 1),
        (400_000, "TE: 10\nLength: 0.02", 400_000, 1),
        (40_000, "TE: 10\nSamplerate: 40000\nLength: 0.02", 400_000, 10),
        (38_400, "TE: 1\nSamplerate: 38400", 38_400, 1),
        (38_400, "WA|TE: 10\nNote: TE: 10\nTE:", 38_400, 1),
    ],
)
def test_time_expansion_is_undone_once(saved, stored_hz, fields, real_hz, expansion):
    guano = chunk(b"guan", f"GUANO|Version: 1.0\n{fields}".encode())
    header = read_header(saved(wav_bytes(VALUES, rate_hz=stored_hz, after=guano)))

    assert (header.rate_hz, header.expansion, header.n_samples) == (real_hz, expansion, len(VALUES))


@pytest.mark.parametrize(("shape", "reason"), [({"n_channels": 80}, "limit is 64"), ({"rate_hz": 10**9}, "4,000,000")])
def test_a_file_past_a_limit_is_refused(saved, shape, reason):
    with pytest.raises(UnreadableAudioError, match=reason):
        read_header(saved(wav_bytes(VALUES, **shape)))
