from fractions import Fraction

import av
import numpy as np
import pytest
import soundfile

from harken.audio.pictures import read_pictures
from harken.core.errors import UnreadableAudioError


def film(path, *, sound_from_s=0, pictures_from_s=0, degrees=0, is_cover=False):
    """Six seconds of sound and four of pictures, whose left half is four times as bright as the frame's number."""
    with av.open(str(path), "w", "mp4" if is_cover else None) as container:
        sound = container.add_stream("alac", rate=8000, layout="mono")
        video = container.add_stream("mjpeg" if is_cover else "libx264", rate=10, width=64, height=32)
        if is_cover:
            video.pix_fmt, video.disposition = "yuvj420p", av.stream.Disposition.attached_pic
        else:
            video.options = {"g": "12", "bf": "2", "crf": "8", "x264-params": "b-adapt=0"}
        video.set_display_rotation(degrees)
        frame = av.AudioFrame.from_ndarray(np.zeros((1, 48_000), np.int16), format="s16p", layout="mono")
        frame.sample_rate, frame.pts, frame.time_base = 8000, 8000 * sound_from_s, Fraction(1, 8000)
        packets = [*sound.encode(frame), *sound.encode(None)]
        for number in range(1 if is_cover else 40):
            pixels = np.zeros((32, 64, 3), np.uint8)
            pixels[:, :32] = 4 * number
            frame = av.VideoFrame.from_ndarray(pixels, "rgb24")
            frame.pts, frame.time_base = number + 10 * pictures_from_s, Fraction(1, 10)
            packets += video.encode(frame)
        container.mux([*packets, *video.encode(None)])
    return path


def numbers(path, times_s):
    return [one and round(np.asarray(one)[:, :24].mean() / 4) for one in read_pictures(path, times_s, longest=64)]


@pytest.mark.parametrize("name", ["a.mp4", "观鸟.MOV"])
def test_each_moment_gets_the_frame_then_shown_in_any_order(tmp_path, name):
    path, order = film(tmp_path / name), np.random.default_rng(0).permutation(40).tolist()

    assert numbers(path, [at / 10 + 0.05 for at in order]) == order
    assert [numbers(path, [at / 10 + 0.05])[0] for at in order] == order
    assert numbers(path, [4.2, 5.5]) == [39, None]


def test_times_count_from_the_start_of_the_sound(tmp_path):
    assert numbers(film(tmp_path / "a.mp4", sound_from_s=1), [0.05, 2.05]) == [10, 30]
    assert numbers(film(tmp_path / "b.mp4", pictures_from_s=2), [0.5, 1.9, 3.05]) == [None, 0, 10]


@pytest.mark.parametrize("turns", [1, 2, -1])
def test_a_phone_held_another_way_gives_upright_pictures(tmp_path, turns):
    (plain,) = read_pictures(film(tmp_path / "a.mov"), [3], longest=32)
    (turned,) = read_pictures(film(tmp_path / "b.mov", degrees=90 * turns), [3], longest=32)

    assert plain.size == (32, 16)
    assert np.array_equal(turned, np.rot90(plain, turns))


def test_sound_alone_and_cover_art_give_no_picture(tmp_path):
    soundfile.write(tmp_path / "a.ogg", np.zeros(8000), 8000)
    with av.open(str(film(tmp_path / "a.m4a", is_cover=True))) as container:
        assert container.streams.video

    assert numbers(tmp_path / "a.ogg", [0]) == numbers(tmp_path / "a.m4a", [0]) == [None]


def test_an_unknown_encoding_is_named(tmp_path):
    path = film(tmp_path / "a.mov")
    path.write_bytes(path.read_bytes().replace(b"avc1", b"zzzz").replace(b"avcC", b"zzzz"))

    with pytest.raises(UnreadableAudioError, match="picture"):
        numbers(path, [1])
