import os
import sys
from pathlib import Path

import pytest

from harken.audio.fingerprint import full_hash
from harken.audio.probe import probe_file
from harken.audio.walk import find_audio_files
from harken.core.errors import InputError, UnreadableAudioError
from harken.store.collection import DATABASE_NAME

needs_links = pytest.mark.skipif(sys.platform == "win32", reason="links and pipes need POSIX")


def make(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()


def found(folder):
    return [Path(path).relative_to(folder).as_posix() for path in find_audio_files(folder)]


def test_audio_is_found_in_any_case_and_at_any_depth(tmp_path):
    audio = ["A.WAV", "Jørn/观鸟 [2]/Mäusebussard.Flac", "b.mp3", "c.wav/clip.MOV"]
    make(tmp_path, *audio, "notes.txt", "wav", "._A.WAV", ".DS_Store", ".Trashes/x.wav", "__MACOSX/x.wav")

    assert found(tmp_path) == audio


def test_a_collection_inside_the_audio_folder_is_not_entered(tmp_path):
    make(tmp_path, "a.wav", f"any-name/{DATABASE_NAME}", "any-name/cache/b.wav")

    assert found(tmp_path) == ["a.wav"]


def test_a_file_named_outright_is_listed_whatever_its_name(tmp_path):
    make(tmp_path, "a.wav", "take.1")

    assert find_audio_files(tmp_path / "take.1") == [str(tmp_path / "take.1")]


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(InputError, match="nowhere does not exist"):
        find_audio_files(tmp_path / "nowhere")


@needs_links
def test_links_are_followed_once_and_loops_are_passed_over(tmp_path):
    make(tmp_path, "root/z/a.wav", "elsewhere/b.wav", "beside.wav")
    root = tmp_path / "root"
    links = {"again": "z", "z/up": "..", "out": "..", "card": "../elsewhere", "self.wav": "self.wav"}
    for name, target in links.items():
        (root / name).symlink_to(target)

    assert found(root) == ["card/b.wav", "z/a.wav"]


@needs_links
def test_a_broken_link_and_a_pipe_are_listed_and_give_a_reason(tmp_path):
    (tmp_path / "gone.wav").symlink_to("nowhere.wav")
    os.mkfifo(tmp_path / "pipe.wav")

    assert found(tmp_path) == ["gone.wav", "pipe.wav"]
    for path in find_audio_files(tmp_path):
        with pytest.raises(UnreadableAudioError):
            probe_file(path)
        with pytest.raises(UnreadableAudioError):
            full_hash(Path(path))
