import os
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import soundfile

from harken.audio.probe import probe_file
from harken.core.errors import InputError, UnreadableAudioError
from harken.workflows import registry
from harken.workflows.ingest import gather_recordings, open_collection


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("HARKEN_COLLECTION", raising=False)


def wav(path, seed):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, np.random.default_rng(seed).uniform(-1, 1, 800), 8000)
    return path


def click(path, at):
    """Long silences that differ only between the blocks that a fingerprint samples."""
    soundfile.write(path, np.where(np.arange(1_000_000) == at, 0.5, 0), 8000)
    return path


def gather(*audio):
    with open_collection() as collection:
        return gather_recordings(collection, audio)


def names(gathered):
    return [recording.name for recording in gathered.recordings]


def reasons(gathered):
    return {problem.file: problem.reason for problem in gathered.problems}


def forbid_opening(monkeypatch, *functions):
    for function in functions:
        monkeypatch.setattr(registry, function, lambda path: pytest.fail(f"{path} was opened"))


def test_the_collection_is_the_argument_else_the_variable_else_the_default(tmp_path, monkeypatch):
    with open_collection() as default:
        monkeypatch.setenv("HARKEN_COLLECTION", "set")
        with open_collection() as from_variable, open_collection("given") as given:
            folders = [default.folder, from_variable.folder, given.folder]

    assert folders == [tmp_path / "harken-collection", tmp_path / "set", tmp_path / "given"]


def test_names_are_relative_to_the_folder_and_stay_those_of_the_collection(tmp_path):
    wav(tmp_path / "rec" / "Jørn" / "观鸟 [2].WAV", 1)
    single = wav(tmp_path / "else" / "one.wav", 2)

    assert names(gather(tmp_path / "rec", single, tmp_path / "rec" / "Jørn")) == ["Jørn/观鸟 [2].WAV", "one.wav"]
    assert names(gather(tmp_path / "rec" / "Jørn")) == ["观鸟 [2].WAV"]
    assert names(gather()) == ["Jørn/观鸟 [2].WAV", "one.wav"]


def test_equal_names_are_lengthened_until_they_differ(tmp_path):
    for seed, path in enumerate(["north/card/1.wav", "south/card/1.wav", "south/card/2.wav"]):
        wav(tmp_path / path, seed)
    expected = ["2.wav", "north/card/1.wav", "south/card/1.wav"]

    assert names(gather(tmp_path / "north" / "card", tmp_path / "south" / "card")) == expected
    assert names(gather()) == expected


@pytest.mark.skipif(sys.platform != "linux", reason="other systems allow only valid names")
def test_names_that_are_not_utf8_work(tmp_path):
    for seed, name in enumerate([b"J\xf8rn.wav", b"J\xe5rn.wav"]):
        wav(tmp_path / "rec" / "x.wav", seed).rename(tmp_path / "rec" / os.fsdecode(name))

    assert names(gather(tmp_path / "rec")) == names(gather()) == ["J\\xe5rn.wav", "J\\xf8rn.wav"]


def test_every_file_is_accounted_for_and_none_is_opened_again(tmp_path, monkeypatch):
    rec = tmp_path / "rec"
    shutil.copy(wav(rec / "a.wav", 1), rec / "a copy.wav")
    (rec / "cut.wav").write_bytes(wav(rec / "cut.wav", 2).read_bytes()[:-200])
    (rec / "empty.wav").touch()

    first = gather(rec)
    forbid_opening(monkeypatch, "probe_file", "full_hash")

    assert gather(rec) == first
    assert names(first) == ["a.wav", "cut.wav"]
    assert list(reasons(first)) == ["a copy.wav", "cut.wav", "empty.wav"]
    assert "duplicate of a.wav" in reasons(first)["a copy.wav"]


@pytest.mark.parametrize("together", [True, False])
def test_equal_fingerprints_are_not_taken_for_equal_bytes(tmp_path, together):
    one = click(tmp_path / "a.wav", 30_000)
    if not together:
        gather(one)
    other = click(tmp_path / "b.wav", 30_001)
    shutil.copy(other, tmp_path / "c.wav")
    assert probe_file(str(one))[0] == probe_file(str(other))[0]

    gathered = gather(tmp_path)

    assert names(gathered) == ["a.wav", "b.wav"]
    assert len({recording.fingerprint for recording in gathered.recordings}) == 2
    assert "duplicate of b.wav" in reasons(gathered)["c.wav"]


def test_an_edit_that_the_fingerprint_misses_keeps_the_recording_but_not_its_cache(tmp_path):
    (before,) = gather(click(tmp_path / "a.wav", 30_000)).recordings
    os.utime(click(tmp_path / "a.wav", 30_001), (1, 1))

    (after,) = gather(tmp_path / "a.wav").recordings

    assert after.id == before.id
    assert after.fingerprint != before.fingerprint


def test_a_moved_folder_keeps_its_recordings_and_their_cache(tmp_path, monkeypatch):
    (before,) = gather(wav(tmp_path / "old" / "a.wav", 1).parent).recordings
    (tmp_path / "old").rename(tmp_path / "new")
    forbid_opening(monkeypatch, "full_hash")

    (after,) = gather(tmp_path / "new").recordings

    assert (after.id, after.fingerprint) == (before.id, before.fingerprint)
    assert (gather().recordings, gather().problems) == ([after], [])


def test_new_audio_at_an_old_path_displaces_nothing(tmp_path):
    (old,) = gather(wav(tmp_path / "a.wav", 1)).recordings
    os.utime(wav(tmp_path / "a.wav", 2), (1, 1))

    (new,) = gather(tmp_path / "a.wav").recordings
    (restored,) = gather(wav(tmp_path / "backup.wav", 1)).recordings

    assert new.id != old.id
    assert restored.id == old.id


def test_the_whole_collection_lists_files_that_have_gone(tmp_path):
    gather(wav(tmp_path / "a.wav", 1), wav(tmp_path / "b.wav", 2))
    (tmp_path / "b.wav").unlink()

    assert names(gather()) == ["a.wav"]
    assert "no longer" in reasons(gather())["b.wav"]


def test_a_file_that_could_not_be_opened_is_tried_again(tmp_path, monkeypatch):
    def denied(path):
        raise UnreadableAudioError("Permission denied.") from PermissionError()

    with monkeypatch.context() as patch:
        patch.setattr(registry, "probe_file", denied)
        with pytest.raises(InputError, match="Permission denied"):
            gather(wav(tmp_path / "a.wav", 1))

    assert names(gather(tmp_path / "a.wav")) == ["a.wav"]


def test_having_nothing_to_read_is_an_error_that_says_why(tmp_path):
    (tmp_path / "rec").mkdir()
    for audio, cause in [([], "no audio files in the collection"), (["rec"], "no audio files"), (["x"], "not exist")]:
        with pytest.raises(InputError, match=cause):
            gather(*(tmp_path / name for name in audio))

    (tmp_path / "rec" / "a.wav").touch()
    (tmp_path / "rec" / "b.wav").touch()
    with pytest.raises(InputError, match=r"a\.wav and 1 more: .*empty"):
        gather(tmp_path / "rec")


def test_two_commands_at_once_agree_on_the_recordings(tmp_path):
    for seed in range(30):
        wav(tmp_path / "rec" / f"{seed}.wav", seed)

    with ThreadPoolExecutor(2) as pool:
        one, other = pool.map(gather, [tmp_path / "rec"] * 2)

    assert one == other
    assert (len(one.recordings), one.problems) == (30, [])
